//! The rules that `modrail serve` keeps for its host.

use modrail_tests::rpc::Client;
use serde_json::{Value as Json, json};

use crate::{assert_has, machine, machine_with, sample};

fn start(client: &mut Client, mut choices: Json) {
    choices["session"] = "s".into();
    let started = client.ask("session/start", choices);
    assert!(started["result"].is_object(), "{started}");
}

fn call_of(tool: &str) -> Json {
    json!({ "session": "s", "id": "1", "tool": tool, "input": {} })
}

#[test]
fn the_permissions_in_the_settings_hold() {
    let machine =
        machine_with("on('tool.call', { tool: 'drop' }, () => ({ result: 'from a Mod' }));");
    let mut client = Client::serve(&machine);
    let permissions = json!({ "deny": ["drop", "Bash", "mcp__db", "dorp"], "ask": ["send"] });
    start(
        &mut client,
        json!({
            "plugins": ["../mod"],
            "tools": ["drop", "shell", "send", "mcp__db__query"],
            "settings": { "permissions": permissions },
            "profile": { "toolAliases": { "shell": { "name": "Bash" } } },
        }),
    );
    assert_has(&json!(client.notifications).to_string(), r#"there is no tool \"dorp\""#);
    for tool in ["drop", "shell", "mcp__db__query"] {
        assert_eq!(client.ask("tool/call", call_of(tool))["result"]["kind"], "refused", "{tool}");
    }
    let declined = client.ask_serving("tool/call", call_of("send"), |request| {
        assert_eq!(request["method"], "host/approve");
        false.into()
    });
    assert_eq!(declined["result"]["kind"], "refused");
    let mut check = call_of("drop");
    check["verdict"] = json!({ "decision": "allow" });
    assert_eq!(client.ask("tool/check", check)["result"]["decision"], "deny");
}

#[test]
fn a_changed_output_keeps_the_structure_that_the_host_gave_it() {
    let machine = machine();
    let mut client = Client::serve(&machine);
    start(&mut client, json!({ "plugins": [sample("secret-redactor")] }));
    let rows = |password: &str| json!({ "output": { "rows": [{ "id": 1_234_567_890_123_456_789_u64, "password": password }] } });
    let outcome = client.ask_serving("tool/call", call_of("query"), |_| rows("hunter2"));
    assert_eq!(outcome["result"]["result"], rows("[redacted]"));
}

#[test]
fn a_hosts_own_event_and_method_work_in_core() {
    let machine = machine_with(
        "on('mine.ping', async ($, e, next) => next({ count: await $.mine.count({}) }));",
    );
    let mut client = Client::serve(&machine);
    let events = json!([{ "name": "mine.ping", "input": "{...}", "answer": "{...}" }, { "name": "mine.count", "input": "{}" }]);
    start(
        &mut client,
        json!({
            "plugins": ["../mod"],
            "serves": ["mine.ping", "mine.count"],
            "profile": { "isCore": true, "events": events },
        }),
    );
    let raise = json!({ "session": "s", "event": "mine.ping", "input": {} });
    let answer = client.ask_serving("event/raise", raise, |request| match &request["params"] {
        params if params["event"] == "mine.count" => 7.into(),
        params => params["input"].clone(),
    });
    assert_eq!(answer["result"], json!({ "count": 7 }));
}
