//! A scripted chat endpoint on loopback.

use std::sync::{Arc, Mutex};

use modrail_tests::cli::{Machine, Stream};
use serde_json::{Value as Json, json};

/// An HTTP status and a body.
pub type Response = (u16, String);

pub struct Model {
    url: String,
    pub requests: Arc<Mutex<Vec<Json>>>,
}

fn streamed(deltas: impl IntoIterator<Item = Json>) -> Response {
    let choices = deltas
        .into_iter()
        .map(|delta| json!({ "delta": delta }))
        .chain([json!({ "delta": {}, "finish_reason": "stop" })]);
    (
        200,
        choices
            .map(|choice| format!("data: {}\n\n", json!({ "choices": [choice] })))
            .collect::<String>()
            + "data: [DONE]\n\n",
    )
}

pub fn says(pieces: &[&str]) -> Response {
    streamed(pieces.iter().map(|piece| json!({ "content": piece })))
}

/// Each call's arguments come in two pieces, as a real endpoint's do.
pub fn calls(calls: &[(&str, Json)]) -> Response {
    streamed(calls.iter().enumerate().flat_map(|(index, (name, input))| {
        let arguments = input.to_string();
        let (head, tail) = arguments.split_at(1);
        let first = json!({ "index": index, "id": format!("call{index}"), "function": { "name": name, "arguments": head } });
        [first, json!({ "index": index, "function": { "arguments": tail } })].map(|piece| json!({ "tool_calls": [piece] }))
    }))
}

impl Model {
    /// Gives these responses in order, and then stops.
    pub fn serve(responses: Vec<Response>) -> Self {
        let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
        let model =
            Self { url: format!("http://{}/v1/", server.server_addr()), requests: Arc::default() };
        let requests = Arc::clone(&model.requests);
        std::thread::spawn(move || {
            for ((status, body), mut request) in
                responses.into_iter().zip(server.incoming_requests())
            {
                requests
                    .lock()
                    .unwrap()
                    .push(serde_json::from_reader(request.as_reader()).unwrap());
                let kind: tiny_http::Header = "Content-Type: text/event-stream".parse().unwrap();
                let _ = request.respond(
                    tiny_http::Response::from_string(body)
                        .with_status_code(status)
                        .with_header(kind),
                );
            }
        });
        model
    }

    pub fn variables(&self) -> [(&str, &str); 3] {
        [("OPENAI_BASE_URL", &self.url), ("OPENAI_MODEL", "scripted"), ("OPENAI_API_KEY", "key")]
    }

    pub fn host(&self, machine: &Machine, args: &[&str]) -> Stream {
        Stream::start(machine.command(args).envs(self.variables()))
    }

    /// The tool messages of the last request.
    pub fn tool_results(&self) -> Vec<String> {
        let requests = self.requests.lock().unwrap();
        let messages = requests.last().unwrap()["messages"].as_array().unwrap().iter();
        messages
            .filter(|message| message["role"] == "tool")
            .map(|message| message["content"].as_str().unwrap().to_owned())
            .collect()
    }
}
