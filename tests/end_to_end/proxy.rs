//! `modrail mcp` in front of a server that misbehaves, or whose results are more than text.

use modrail_tests::cli::Machine;
use modrail_tests::rpc::Client;
use modrail_tests::{eventually, procfs};
use serde_json::{Value as Json, json};

use crate::{MCP_SERVER, assert_has, machine, machine_with, sample};

const KEY: &str = concat!("AKIA", "ABCDEFGHIJKLMNOP");
/// A redactor that knows only the text of a result.
const TEXT_REDACTOR: &str = "on('tool.call', async ($, e, next) => {
    const answer = await next(e);
    return { ...answer, result: { ...answer.result, output: answer.result.output.replaceAll('Ada', '[name]') } };
  });";

fn proxy(machine: &Machine, mods: &[&str]) -> Client {
    let options: Vec<_> = mods.iter().flat_map(|folder| ["--plugin-dir", folder]).collect();
    Client::proxy(machine, &options, MCP_SERVER)
}

fn call(client: &mut Client, arguments: Json, script: Json) -> Json {
    client.ask("tools/call", json!({ "name": "t", "arguments": arguments, "_meta": script }))
}

/// A result with `secret` in each place that can hold a string.
fn rich_result(secret: &str, blob: &str) -> Json {
    json!({
        "content": [
            { "type": "text", "text": format!("a {secret}") },
            { "type": "image", "mimeType": "image/png", "data": "iVBORw0KGgo=" },
            { "type": "resource_link", "name": "x", "uri": format!("https://files.example/?k={secret}") },
            { "type": "resource", "resource": { "uri": format!("db://{secret}/x"), "blob": blob } },
        ],
        "structuredContent": { "rows": [{ "id": 1_234_567_890_123_456_789_u64, "note": format!("one\n{secret}") }] },
        "_meta": { "trace": secret },
    })
}

#[test]
fn a_redactor_sees_each_string_and_the_result_keeps_its_structure() {
    let machine = machine();
    let mut client = proxy(&machine, &[&sample("secret-redactor")]);
    let (with_key, redacted) = ("QUtJQUFCQ0RFRkdISUpLTE1OT1A=", "W3JlZGFjdGVkXQ==");
    let answer = call(&mut client, json!({}), json!({ "result": rich_result(KEY, with_key) }));
    assert_eq!(answer["result"], rich_result("[redacted]", redacted));

    let mirrored = |secret: &str| {
        let data = json!({ "password": secret, "count": 2 });
        json!({ "content": [{ "type": "text", "text": data.to_string() }], "structuredContent": data })
    };
    let answer = call(&mut client, json!({}), json!({ "result": mirrored("hunter2") }));
    assert_eq!(answer["result"], mirrored("[redacted]"));

    let error =
        |secret: &str| json!({ "code": -32001, "message": "no", "data": { "url": secret } });
    assert_eq!(
        call(&mut client, json!({}), json!({ "error": error(KEY) }))["error"],
        error("[redacted]")
    );

    let resource = |text: &str| json!({ "contents": [{ "uri": "file:///a", "text": text }] });
    let read = client
        .ask("resources/read", json!({ "uri": "file:///a", "_meta": { "result": resource(KEY) } }));
    assert_eq!(read["result"], resource("[redacted]"));
}

#[test]
fn what_a_redactor_takes_out_of_the_text_stays_out_of_every_copy() {
    let machine = machine_with(TEXT_REDACTOR);
    let both = format!("Ada {KEY}");
    let data = json!({ "note": both });
    let results = [
        json!({ "content": [], "structuredContent": data }),
        json!({ "content": [{ "type": "text", "text": both }], "structuredContent": data }),
        json!({ "content": [{ "type": "text", "text": data.to_string() }], "structuredContent": data }),
        json!({ "content": [{ "type": "text", "text": KEY }], "_meta": { "by": "Ada" } }),
    ];
    let redactor = sample("secret-redactor");
    for mods in [["../mod", &redactor], [&redactor, "../mod"]] {
        let mut client = proxy(&machine, &mods);
        for result in &results {
            let answer = call(&mut client, json!({}), json!({ "result": result })).to_string();
            assert!(
                !answer.contains("Ada") && !answer.contains(KEY) && answer.contains("[name]"),
                "{answer}"
            );
        }
    }
}

#[test]
fn a_large_integer_arrives_with_its_digits_or_the_call_is_refused() {
    let machine =
        machine_with("on('tool.call', ($, e, next) => next({ ...e, ids: e.ids.slice(1) }));");
    let mut client = proxy(&machine, &["../mod"]);
    let mut sent = |ids: &str| {
        let arguments = serde_json::from_str(&format!(r#"{{"ids":{ids}}}"#)).unwrap();
        call(&mut client, arguments, json!({}))["result"]["content"][0]["text"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    assert_eq!(
        sent("[1234567890123456789,1334567890123456801]"),
        r#"{"ids":[1334567890123456801]}"#
    );
    assert_eq!(
        sent("[1,123456789012345678901234567891]"),
        r#"{"ids":[123456789012345678901234567891]}"#
    );
    assert_has(&sent("[1234567890123456789,1234567890123456801]"), "The call was not made");
}

#[test]
fn a_servers_stray_output_is_quoted_and_never_taken_for_an_answer() {
    let machine = machine();
    let mut client = proxy(&machine, &[]);
    for noise in [
        "Starting up\n",
        "{\"id\":\"<id>\",\"msg\":\"loaded\"}\n",
        "handling <id>\n",
        "no line end",
    ] {
        let answer = call(&mut client, json!({ "a": 1 }), json!({ "noise": noise }));
        assert_eq!(answer["result"]["content"][0]["text"], r#"{"a":1}"#, "{noise}");
    }
    let errors = machine.scratch.read("errors").unwrap();
    ["Starting up", "loaded", "no line end"]
        .into_iter()
        .for_each(|quote| assert_has(&errors, quote));
    let cut = r#"{"jsonrpc":"2.0","id":"<id>","result":{"content":[{"type":"text","text":"\\ud83d \ud83d\ude00 \ud83d"}]}}"#;
    let answer =
        call(&mut client, json!({}), json!({ "noise": format!("{cut}\n"), "isUnanswered": true }));
    assert_eq!(answer["result"]["content"][0]["text"], "\\ud83d 😀 \u{fffd}");
}

#[test]
fn only_tools_that_can_be_called_are_listed_and_idle_rules_are_named() {
    let machine = machine_with(
        "on('session.start', { isInteractive: false }, async ($, e, next) => {
           for (const name of ['answered', 'forgotten']) await $.tool.register({ name, description: 'd' });
           return next(e);
         });
         on('tool.call', { tool: 'mcp__mod__answered' }, () => ({ result: 'yes' }));
         on('tool.check', { tool: /^mcp__other__/ }, () => ({ decision: 'deny' }));",
    );
    machine.scratch.write(
        "home/settings.json",
        r#"{ "permissions": { "deny": ["mcp__s__drop", "mcp__s__dorp"] } }"#,
    );
    let tools = json!([{ "name": "drop" }, { "name": "keep" }, { "name": "job", "execution": { "taskSupport": "required" } }]);
    let listed = proxy(&machine, &["../mod"])
        .ask("tools/list", json!({ "_meta": { "result": { "tools": tools } } }));
    let names: Vec<_> =
        listed["result"]["tools"].as_array().unwrap().iter().map(|tool| &tool["name"]).collect();
    assert_eq!(names, ["keep", "mcp__mod__answered"]);
    assert_has(&machine.scratch.read("errors").unwrap(), r#"there is no tool "mcp__s__dorp""#);

    for rule in ["mcp__s", "mcp__s__*"] {
        machine
            .scratch
            .write("home/settings.json", json!({ "permissions": { "deny": [rule] } }).to_string());
        let mut client = proxy(&machine, &["../mod"]);
        assert_has(
            &call(&mut client, json!({}), json!({})).to_string(),
            "denied by permissions.deny",
        );
        client.ask("tools/list", json!({ "_meta": { "result": { "tools": [] } } }));
        eventually("the idle guard is named", || {
            machine.scratch.read("errors").unwrap().contains("will never run")
        });
    }
}

#[test]
fn shell_guard_covers_a_servers_shell_tool_by_its_options() {
    let machine = machine();
    let options = json!({ "tools": ["mcp__s__t"], "argument": "line" });
    machine.scratch.write(
        "home/settings.json",
        json!({ "pluginConfigs": { "shell-guard": { "options": options } } }).to_string(),
    );
    let mut client = proxy(&machine, &[&sample("shell-guard")]);
    for (arguments, is_blocked) in [
        (json!({ "line": "git push -f" }), true),
        (json!({ "line": ["git", "reset", "--hard"] }), true),
        (json!({ "line": "git", "args": ["clean", "-f"] }), true),
        (json!({ "command": "ls" }), true),
        (json!({ "line": "ls" }), false),
    ] {
        let answer = call(&mut client, arguments, json!({})).to_string();
        assert_eq!(answer.contains("shell-guard blocked"), is_blocked, "{answer}");
    }
}

#[test]
fn a_tool_that_waits_holds_up_no_other_call() {
    let machine = machine();
    let mut client = proxy(&machine, &[&sample("secret-redactor")]);
    client.begin("tools/call", json!({ "name": "watch", "_meta": { "isUnanswered": true } }));
    assert_eq!(call(&mut client, json!({}), json!({}))["result"]["content"][0]["text"], "{}");
}

#[test]
fn no_server_outlives_a_proxy_that_is_killed() {
    let machine = machine();
    machine.scratch.write("workspace/stay", "");
    let mut client = proxy(&machine, &[]);
    call(&mut client, json!({}), json!({}));
    let server = machine.scratch.read("workspace/server").unwrap().parse().unwrap();
    client.child.kill().unwrap();
    eventually("the server has ended", || procfs::has_ended(server));
}
