//! An MCP server that does what its caller's arguments say.
//!
//! It answers with the request's `_meta.result` or `_meta.error`, which no hook sees, or else with
//! its arguments as text. Before that it writes `_meta.noise`, `_meta.times` times. It notes each
//! call in the file `calls`, and its process id in `server`.

use std::io::Write;

use serde_json::{Value as Json, json};

fn main() -> std::io::Result<()> {
    std::fs::write("server", std::process::id().to_string())?;
    let mut calls = std::fs::File::options().append(true).create(true).open("calls")?;
    let mut output = std::io::stdout().lock();
    for line in std::io::stdin().lines() {
        let request: Json = serde_json::from_str(&line?)?;
        let (params, script) = (&request["params"], &request["params"]["_meta"]);
        if request["id"].is_null() {
            continue;
        }
        calls.write_all(format!("{}\n", params["arguments"]).as_bytes())?;
        let id = request["id"].as_str().unwrap_or_default();
        let noise = script["noise"].as_str().unwrap_or_default().replace("<id>", id);
        for _ in 0..script["times"].as_u64().unwrap_or(1) {
            output.write_all(noise.as_bytes())?;
        }
        let echo =
            json!({ "content": [{ "type": "text", "text": params["arguments"].to_string() }] });
        let (key, value) = match (script.get("error"), script.get("result")) {
            (Some(error), _) => ("error", error),
            (None, result) => ("result", result.unwrap_or(&echo)),
        };
        if script["isUnanswered"] != true {
            writeln!(output, "{}", json!({ "jsonrpc": "2.0", "id": request["id"], key: value }))?;
        }
    }
    // A server that stays after its input has closed must be ended by the proxy.
    while std::path::Path::new("stay").exists() {
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    Ok(())
}
