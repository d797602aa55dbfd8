//! The example agent: its model, tools and permissions.

use modrail_tests::cli::Stream;
use modrail_tests::{eventually, procfs};
use serde_json::{Value as Json, json};

use crate::model::{Model, calls, says};
use crate::{assert_has, machine, machine_with};

fn tool(host: &mut Stream, name: &str, input: Json) -> Result<String, String> {
    host.ask(&format!("/tool {name} {input}"))
}

#[test]
fn a_turn_streams_its_reply_and_tells_what_became_of_each_call() {
    let machine = machine_with(
        "on('tool.call', { tool: 'write_file' }, ($, e, next) => next({ ...e, content: 'changed' }));",
    );
    let asked = json!({ "file_path": "new/a", "content": "typed" });
    let model = Model::serve(vec![
        calls(&[
            ("write_file", asked.clone()),
            ("read_file", json!({ "file_path": "new/a" })),
            ("fly", json!({})),
        ]),
        says(&["All ", "done"]),
    ]);
    let mut host =
        model.host(&machine, &["--plugin-dir", "../mod", "--approval-mode", "auto-edit"]);
    assert_eq!(host.ask("Write it").as_deref(), Ok("All done"));
    assert_eq!(model.tool_results()[1], "changed");
    assert_has(&model.tool_results()[2], "There is no tool fly");
    let write = &host.events[0]["data"];
    assert_eq!(
        (
            &write["requested"],
            &write["attempts"][0]["input"]["content"],
            &write["attempts"][0]["rewritten_by"]
        ),
        (&asked, &json!("changed"), &json!(["mod"]))
    );
    assert_eq!(
        host.events[3..].iter().map(|event| &event["text"]).collect::<Vec<_>>(),
        ["All ", "done"]
    );
    assert_eq!(
        model.requests.lock().unwrap()[0]["tools"][1]["function"]["parameters"]["required"],
        json!(["file_path", "content"])
    );
}

#[test]
fn requests_are_retried_on_429_and_5xx_but_not_for_ever() {
    let failure = |status| (status, "busy".to_owned());
    let broken_off = (200, says(&["half"]).1.split_inclusive("\n\n").next().unwrap().to_owned());
    let model = Model::serve(
        [
            vec![failure(429), failure(503), says(&["ok"])],
            vec![failure(500); 4],
            vec![failure(401), broken_off],
        ]
        .concat(),
    );
    let machine = machine();
    let mut host = model.host(&machine, &[]);
    let mut turn = || (host.ask("hi"), model.requests.lock().unwrap().len());
    assert_eq!(turn(), (Ok("ok".to_owned()), 3));
    for (cause, requests) in
        [("the model request failed", 7), ("the model request failed", 8), ("broke off", 9)]
    {
        let (result, made) = turn();
        assert_has(&result.unwrap_err(), cause);
        assert_eq!(made, requests);
    }
}

#[test]
fn without_an_endpoint_it_says_so() {
    let finished = machine().run(&["-p", "hello"]);
    assert_eq!(finished.code, Some(1));
    assert_has(
        &finished.err,
        "no model endpoint is set, so only /commands work; set OPENAI_BASE_URL",
    );
}

#[test]
fn passing_the_tool_call_limit_ends_the_run_with_no_result() {
    let machine = machine();
    machine.scratch.write("workspace/a", "read");
    let calls = "/tool read_file {\"file_path\": \"a\"}\n".repeat(4);
    let finished =
        modrail_tests::cli::finish(&mut machine.command(&["--max-tool-calls", "2"]), calls);
    assert_eq!((finished.code, &*finished.out), (Some(55), "read\nread\n"));
    assert_has(&finished.err, "the limit of 2 tool calls has been reached");
}

#[test]
fn by_default_only_a_read_that_stays_inside_the_workspace_needs_no_approval() {
    let machine = machine();
    machine.scratch.write("workspace/a", "inside");
    machine.scratch.write("workspace-twin/secret", "outside");
    machine.scratch.write(
        "workspace/.modrail/settings.json",
        r#"{ "permissions": { "allow": ["write_file"] } }"#,
    );
    std::os::unix::fs::symlink("../workspace-twin", machine.scratch.path("workspace/link"))
        .unwrap();
    let mut host = machine.stream(&[]);
    assert_eq!(tool(&mut host, "read_file", json!({ "file_path": "a" })).as_deref(), Ok("inside"));
    // A `..` takes away the name before it, even a link's, as it does for `$.fs`.
    let after_link = tool(&mut host, "read_file", json!({ "file_path": "link/../a" }));
    assert_eq!(after_link.as_deref(), Ok("inside"));
    for path in ["../workspace-twin/secret", "link/secret", "missing/../link/secret"] {
        assert_has(
            &tool(&mut host, "read_file", json!({ "file_path": path })).unwrap_err(),
            "nobody could be asked",
        );
    }
    assert_has(
        &tool(&mut host, "write_file", json!({ "file_path": "b", "content": "" })).unwrap_err(),
        "nobody could be asked",
    );
    assert_has(
        &tool(&mut host, "run_shell_command", json!({ "command": "true" })).unwrap_err(),
        "nobody could be asked",
    );
}

#[test]
fn auto_edit_covers_neither_the_settings_nor_what_is_outside() {
    let machine = machine();
    let mut host = machine.stream(&["--approval-mode", "auto-edit"]);
    for (path, is_allowed) in [
        ("a", true),
        (".modrail/settings.json", false),
        ("sub/.modrail/settings.json", false),
        ("../a", false),
    ] {
        assert_eq!(
            tool(&mut host, "write_file", json!({ "file_path": path, "content": "" })).is_ok(),
            is_allowed,
            "{path}"
        );
    }
}

#[test]
fn rules_deny_before_they_ask_before_they_allow() {
    let machine = machine();
    machine.scratch.write(
        "home/settings.json",
        r#"{ "permissions": { "allow": ["edit", "run_shell_command"], "ask": ["read_file"] } }"#,
    );
    machine.scratch.write("system.json", r#"{ "permissions": { "deny": ["edit"] } }"#);
    let mut host = machine.stream(&[]);
    assert_has(
        &tool(&mut host, "write_file", json!({ "file_path": "a", "content": "" })).unwrap_err(),
        "permissions.deny",
    );
    assert_has(
        &tool(&mut host, "read_file", json!({ "file_path": "a" })).unwrap_err(),
        "permissions.ask",
    );
    assert_eq!(
        tool(&mut host, "run_shell_command", json!({ "command": "echo hi" })).as_deref(),
        Ok("hi")
    );
    machine
        .scratch
        .write("system.json", r#"{ "permissions": { "deny": ["run_shell_command(rm *)"] } }"#);
    assert_has(&machine.run(&["-p", "/help"]).err, "has a pattern");
    machine.scratch.write("system.json", r#"{ "permissions": { "deny": ["Bash"] } }"#);
    let call = r#"/tool run_shell_command { "command": "true" }"#;
    assert_has(&machine.run(&["-p", call]).err, "permissions.deny");
}

#[test]
fn edit_replaces_exactly_what_it_is_told_to() {
    let machine = machine();
    machine.scratch.write("workspace/a", "\u{feff}one\r\ntwo\r\ntwo\r\n");
    let mut host = machine.stream(&["--approval-mode", "auto-edit"]);
    let mut edit = |old, all| {
        tool(
            &mut host,
            "edit",
            json!({ "file_path": "a", "old_string": old, "new_string": "2\n", "replace_all": all }),
        )
    };
    assert_has(&edit("three", json!(false)).unwrap_err(), "old_string is not in it");
    assert_has(&edit("two", json!(false)).unwrap_err(), "2 times");
    assert_has(&edit("", json!(false)).unwrap_err(), "cannot be empty");
    assert_has(&edit("two", json!("yes")).unwrap_err(), "replace_all: invalid type");
    edit("two\n", json!(true)).unwrap();
    assert_eq!(machine.scratch.read("workspace/a").unwrap(), "\u{feff}one\r\n2\r\n2\r\n");
    assert_eq!(
        tool(&mut host, "read_file", json!({ "file_path": "a", "offset": 2, "limit": 1 }))
            .as_deref(),
        Ok("2\r")
    );
}

#[test]
fn output_has_a_budget_whoever_wrote_it() {
    let machine = machine_with(
        "on('tool.call', { file_path: 'fake' }, () => ({ result: 'x'.repeat(200000) }));",
    );
    machine.scratch.write("workspace/long", "line\n".repeat(100_000));
    let mut host = machine.stream(&["--plugin-dir", "../mod", "--approval-mode", "yolo"]);
    let cases = [
        ("read_file", json!({ "file_path": "long" }), "left out, from line 6554 to line"),
        ("read_file", json!({ "file_path": "fake" }), "left out"),
        ("run_shell_command", json!({ "command": "cat long" }), "left out"),
    ];
    for (name, input, note) in cases {
        let text = tool(&mut host, name, input).unwrap();
        assert!(text.len() < 66_000 && text.contains(note), "{} bytes", text.len());
    }
}

#[test]
fn a_command_that_fails_or_overruns_is_an_error_with_its_output() {
    let machine = machine();
    let mut host = Model::serve(Vec::new()).host(&machine, &["--approval-mode", "yolo"]);
    let failed = tool(
        &mut host,
        "run_shell_command",
        json!({ "command": "echo out$OPENAI_API_KEY; echo err >&2; exit 3" }),
    );
    assert_eq!(failed.unwrap_err(), "out\nerr\nThe command failed with exit status: 3.");
    assert_has(
        &tool(&mut host, "run_shell_command", json!({ "command": "sleep 60", "timeout": 50 }))
            .unwrap_err(),
        "stopped after 50 ms",
    );
}

#[test]
fn cancelling_a_command_ends_its_process_group() {
    let machine = machine_with("on('tool.call', ($, e, next) => next(e));");
    let mut host = machine.stream(&["--plugin-dir", "../mod", "--approval-mode", "yolo"]);
    host.say(r#"/tool run_shell_command {"command": "sleep 60 & echo $! > pid; wait"}"#);
    let pid = || machine.scratch.read("workspace/pid").and_then(|pid| pid.trim().parse().ok());
    eventually("the command starts", || pid().is_some());
    host.interrupt();
    assert_has(&host.result().unwrap_err(), "cancelled\nThe tool already ran");
    eventually("its child ends", || procfs::has_ended(pid().unwrap()));
}
