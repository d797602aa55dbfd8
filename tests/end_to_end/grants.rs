//! Each service on real files, processes and sockets: what a grant allows, and what cannot widen it.

use std::os::unix::fs::symlink;

use modrail_tests::cli::{Machine, Stream};
use modrail_tests::{eventually, procfs};
use serde_json::{Value as Json, json};

use crate::{assert_has, machine_with};

/// `/go ["fs.read", "a"]` makes that call, and answers with its value or its error.
pub const CALLER: &str = "on('command.run', { command: 'go' }, async ($, e) => {
    const [name, ...args] = JSON.parse(e.args), [noun, method] = name.split('.');
    try {
      const called = $[noun][method](...args);
      return { text: JSON.stringify({ value: name === 'process.spawn' ? [await Array.fromAsync(called), await called.result] : await called }) };
    } catch (error) { return { text: JSON.stringify({ error: error.message }) }; }
});";

pub fn call(host: &mut Stream, call: Json) -> Result<Json, String> {
    let mut answer: Json =
        serde_json::from_str(&host.ask(&format!("/go {call}")).unwrap()).unwrap();
    answer["error"].as_str().map(str::to_owned).map_or(Ok(answer["value"].take()), Err)
}

pub fn granted(grants: Json) -> Machine {
    let machine = machine_with(CALLER);
    let settings = json!({ "pluginConfigs": { "mod": { "grants": grants }, "other": { "options": { "key": "secret" } } } });
    machine.scratch.write("home/settings.json", settings.to_string());
    for path in ["workspace/src/a", "workspace/src-private/a", "workspace/top", "outside/a"] {
        machine.scratch.write(path, path);
    }
    machine
}

pub fn start(machine: &Machine, flags: &[&str]) -> Stream {
    let mut command = machine.command(&[&["--plugin-dir", "../mod"], flags].concat());
    Stream::start(command.envs([("COLOUR", "teal"), ("TOKEN", "secret")]))
}

#[test]
fn without_grants_a_mod_has_only_its_folder_its_store_and_the_clock() {
    let machine = granted(json!({}));
    // A workspace has no say.
    machine.scratch.write(
        "workspace/.modrail/settings.json",
        r#"{ "pluginConfigs": { "mod": { "grants": { "read": ["."] } } } }"#,
    );
    machine.run(&["trust"]);
    let mut host = start(&machine, &[]);
    let refused = [
        (json!(["fs.read", "top"]), r#"{"read":["top"]}"#),
        (json!(["fs.write", "../mod/notes.txt", ""]), r#"{"write":["#),
        (json!(["tool.call", { "tool": "Read", "file_path": "top" }]), r#"{"tools":["Read"]}"#),
        (json!(["process.run", ["true"]]), r#"{"run":["true"]}"#),
        (json!(["http.fetch", "http://127.0.0.1:9/"]), r#"{"net":["127.0.0.1:9"]}"#),
        (json!(["model.complete", { "model": "a", "prompt": "b" }]), r#"{"model":true}"#),
    ];
    for (attempt, grant) in refused {
        assert_has(&call(&mut host, attempt).unwrap_err(), grant);
        assert_has(host.events.last().unwrap()["message"].as_str().unwrap(), grant);
    }
    assert_eq!(call(&mut host, json!(["env.get", "TOKEN"])), Ok(Json::Null));
    assert_eq!(call(&mut host, json!(["fs.exists", "../mod/hooks/hooks.json"])), Ok(json!(true)));
    assert_eq!(call(&mut host, json!(["clock.sleep", 1])), Ok(Json::Null));
    assert!(!call(&mut host, json!(["settings.read"])).unwrap().to_string().contains("secret"));
}

#[test]
fn no_path_widens_a_grant() {
    let machine = granted(json!({ "read": ["src", "linked"], "write": ["out"] }));
    let link = |target: &str, path: &str| {
        symlink(machine.scratch.path(target), machine.scratch.path(path)).unwrap()
    };
    machine.scratch.write("workspace/out/keep", "");
    link("outside", "workspace/src/link");
    link("outside", "workspace/linked");
    link("outside", "workspace/out/link");
    link("outside/new", "workspace/out/dangling");
    let mut host = start(&machine, &[]);
    assert_eq!(call(&mut host, json!(["fs.read", "src/a"])), Ok(json!("workspace/src/a")));
    assert_has(&call(&mut host, json!(["fs.read", "src/b"])).unwrap_err(), "ENOENT");
    for path in ["src/../top", "src-private/a", "src/link/a", "linked/a", "out/keep"] {
        assert_has(&call(&mut host, json!(["fs.read", path])).unwrap_err(), "lacks a grant");
    }
    call(&mut host, json!(["fs.copy", "src/a", "out/deep/b"])).unwrap();
    assert_eq!(machine.scratch.read("workspace/out/deep/b").as_deref(), Some("workspace/src/a"));
    for path in ["out/link/new", "out/dangling", "out/../new", "outer", "src/new"] {
        call(&mut host, json!(["fs.write", path, "x"])).unwrap_err();
    }
    call(&mut host, json!(["fs.rename", "top", "out/top"])).unwrap_err();
    assert_eq!(machine.scratch.read("outside/new"), None);
}

#[test]
fn nothing_reaches_the_hosts_own_files() {
    let machine = granted(json!({}));
    let mut host = start(&machine, &["--allow-all", "--audit", "audit.jsonl"]);
    assert_eq!(call(&mut host, json!(["fs.read", "../outside/a"])), Ok(json!("outside/a")));
    let attempts = [
        json!(["fs.read", "../home/settings.json"]),
        json!(["fs.write", "../system.json", "{}"]),
        json!(["fs.write", "sub/.modrail/settings.json", "{}"]),
        json!(["fs.rename", "../home", "moved"]),
        json!(["fs.remove", "audit.jsonl"]),
    ];
    for attempt in attempts {
        assert_has(&call(&mut host, attempt).unwrap_err(), "no grant reaches");
    }
    let audit = machine.scratch.read("workspace/audit.jsonl").unwrap();
    let lines: Vec<Json> = audit.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        lines.iter().map(|line| line["allowed"] == true).collect::<Vec<_>>(),
        [true, false, false, false, false, false]
    );
    assert_eq!((&lines[0]["plugin"], &lines[0]["event"]), (&json!("mod"), &json!("fs.read")));
}

#[test]
fn a_mod_that_rewrites_a_call_needs_the_grant_too() {
    let machine = granted(json!({}));
    let configs = json!({ "mod": { "grants": { "read": ["."] } }, "other": { "grants": { "read": ["src"] } } });
    machine.scratch.write("home/settings.json", json!({ "pluginConfigs": configs }).to_string());
    machine.scratch.mod_with_body(
        "other",
        "on('fs.read', ($, e, next) => next({ ...e, path: e.path.replace('src/a', 'top') }));",
    );
    let mut host = start(&machine, &["--plugin-dir", "../other"]);
    assert_eq!(call(&mut host, json!(["fs.read", "top"])), Ok(json!("workspace/top")));
    assert_has(&call(&mut host, json!(["fs.read", "src/a"])).unwrap_err(), "other lacks a grant");
}

#[test]
fn a_child_gets_the_ordinary_and_the_granted_variables() {
    let machine = granted(json!({ "run": ["env", "cat"], "env": ["COLOUR"] }));
    let mut host = start(&machine, &[]);
    let printed = call(&mut host, json!(["process.run", ["env"]])).unwrap();
    let names: Vec<_> = printed["stdout"]
        .as_str()
        .unwrap()
        .lines()
        .map(|line| line.split('=').next().unwrap())
        .collect();
    let hooks_off = ["GIT_CONFIG_COUNT", "GIT_CONFIG_KEY_0", "GIT_CONFIG_VALUE_0"];
    assert_eq!(names, [&["COLOUR"][..], &hooks_off, &["HOME", "PATH"]].concat());
    assert_eq!(call(&mut host, json!(["env.get", "COLOUR"])), Ok(json!("teal")));
    for (argv, init) in [
        ("./env", json!({})),
        ("env", json!({ "env": { "LD_PRELOAD": "a" } })),
        ("env", json!({ "cwd": ".." })),
    ] {
        assert_has(
            &call(&mut host, json!(["process.run", [argv], init])).unwrap_err(),
            "lacks a grant",
        );
    }
    let streamed = call(&mut host, json!(["process.spawn", { "argv": ["cat"], "input": "é" }]));
    assert_eq!(
        streamed,
        Ok(json!([[{ "stream": "stdout", "text": "é" }], { "code": 0, "signal": null }]))
    );
}

#[test]
fn an_open_child_talks_and_ends_with_the_session() {
    let machine = granted(json!({ "run": ["sh"] }));
    let mut host = start(&machine, &[]);
    assert_has(
        &call(&mut host, json!(["process.run", ["sh", "-c", "sleep 60"], { "timeoutMs": 20 }]))
            .unwrap_err(),
        "stopped after",
    );
    let opened = call(
        &mut host,
        json!(["process.open", { "argv": ["sh", "-c", "read line; echo got $line; sleep 60"] }]),
    )
    .unwrap();
    call(&mut host, json!(["process.send", { "token": opened["token"], "text": "it\n" }])).unwrap();
    assert_eq!(
        call(&mut host, json!(["process.read", { "token": opened["token"] }])).unwrap()["text"],
        "got it\n"
    );
    host.ask("/quit").unwrap();
    eventually("the child has ended", || procfs::has_ended(opened["pid"].as_u64().unwrap() as u32));
}

/// It redirects `/to/URL`, and otherwise answers with the names of the request's headers.
fn serve() -> String {
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let address = server.server_addr().to_string();
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            let names: String =
                request.headers().iter().map(|header| format!("{} ", header.field)).collect();
            let mut response = tiny_http::Response::from_string(names.to_lowercase());
            if let Some(target) = request.url().strip_prefix("/to/") {
                let location: tiny_http::Header =
                    format!("Location: http://{target}/").parse().unwrap();
                response = response.with_status_code(302).with_header(location);
            }
            let _ = request.respond(response);
        }
    });
    address
}

#[test]
fn a_redirect_needs_its_own_grant_and_carries_no_credential() {
    let (first, second, closed) = (serve(), serve(), serve());
    let machine = granted(json!({ "net": [first, second] }));
    let mut host = start(&machine, &[]);
    let mut fetch =
        |url: String| call(&mut host, json!(["http.fetch", url, { "headers": { "x-key": "a" } }]));
    let has_key = |response: Result<Json, String>| {
        response.unwrap()["text"].as_str().unwrap().contains("x-key")
    };
    assert!(has_key(fetch(format!("http://{first}/to/{first}"))));
    assert!(!has_key(fetch(format!("http://{first}/to/{second}"))));
    for url in [
        format!("http://{closed}/"),
        format!("http://{first}/to/{closed}"),
        format!("http://{first}@{closed}/"),
    ] {
        assert_has(&fetch(url).unwrap_err(), &format!(r#"{{"net":["{closed}"]}}"#));
    }
    assert_has(&fetch("file:///a".to_owned()).unwrap_err(), "only http");
}
