//! The CLI with one Mod, and a scripted model.

use modrail_tests::cli::{Machine, Stream};
use serde_json::{Value as Json, json};

use crate::machine_with;
use crate::model::{Model, Response, calls, says};

pub struct Live {
    pub machine: Machine,
    pub model: Model,
    pub host: Stream,
}

impl Live {
    /// `/go` gives the JSON of `seen`, a list that the hooks can add to.
    pub fn start(hooks: &str, replies: Vec<Response>) -> Self {
        let body = format!(
            "const seen = []; {hooks}
             on('command.run', {{ command: 'go' }}, () => ({{ text: JSON.stringify(seen) }}));"
        );
        Self::on(machine_with(&body), replies)
    }

    pub fn on(machine: Machine, replies: Vec<Response>) -> Self {
        let model = Model::serve(replies);
        let host = model.host(&machine, &["--plugin-dir", "../mod", "--approval-mode", "yolo"]);
        Self { machine, model, host }
    }

    /// One turn in which the model runs a command.
    pub fn after_command(hooks: &str, command: &str) -> Self {
        let call = calls(&[("run_shell_command", json!({ "command": command }))]);
        let mut live = Self::start(hooks, vec![call, says(&["done"])]);
        let _ = live.host.ask("Do it");
        live
    }

    pub fn seen(&mut self) -> Json {
        serde_json::from_str(&self.host.ask("/go").unwrap()).unwrap()
    }

    /// The messages of each request, as JSON text.
    pub fn sent(&self) -> Vec<String> {
        let requests = self.model.requests.lock().unwrap();
        requests.iter().map(|request| request["messages"].to_string()).collect()
    }
}
