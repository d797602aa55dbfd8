//! Installing, enabling and trusting.

use modrail_tests::cli::Machine;
use modrail_tests::eventually;
use serde_json::{Value as Json, json};

use crate::{assert_has, machine, machine_with, sample};

fn ready() -> Machine {
    let machine = machine();
    machine.scratch.write("home/settings.json", r#"{ "experimental": { "mods": true } }"#);
    assert_eq!(machine.run(&["trust"]).code, Some(0));
    assert_eq!(
        machine.run(&["extensions", "install", &sample("hello-mod"), "--consent"]).out,
        "Installed hello-mod.\n"
    );
    machine
}

#[test]
fn each_shut_gate_is_named_with_its_remedy() {
    let machine = machine();
    assert_has(&machine.run(&["extensions", "install", &sample("hello-mod")]).err, "add --consent");
    assert_eq!(machine.run(&["extensions", "list"]).out, "No plugins are installed.\n");
    machine.run(&["extensions", "install", &sample("hello-mod"), "--consent"]);
    let hello = || machine.run(&["-p", "/hello"]);
    assert_has(
        &hello().err,
        r#"experimental.mods is not set to true, so hello-mod did not load; put { "experimental": { "mods": true } } in"#,
    );
    machine
        .scratch
        .write("workspace/.modrail/settings.json", r#"{ "experimental": { "mods": true } }"#);
    assert_has(&hello().err, "experimental.mods is not set");
    machine.scratch.write("home/settings.json", r#"{ "experimental": { "mods": true } }"#);
    assert_has(
        &hello().err,
        "the workspace is not trusted, so hello-mod did not load; run `modrail trust`",
    );
    machine.run(&["trust"]);
    assert_has(&hello().out, "Hello, stranger!");
    machine.run(&["trust", "--revoke"]);
    assert_eq!(hello().code, Some(1));
}

#[test]
fn a_running_session_refuses_commands_once_its_plugin_is_disabled_or_replaced() {
    let machine = ready();
    let mut host = machine.stream(&[]);
    assert!(host.ask("/hello").is_ok());
    machine.run(&["extensions", "disable", "hello-mod"]);
    assert_eq!(machine.run(&["extensions", "list"]).out, "hello-mod\t1.0.0\tmod\tdisabled\n");
    assert_has(&host.ask("/hello").unwrap_err(), "hello-mod has been changed, disabled or removed");
    machine.run(&["extensions", "enable", "hello-mod"]);
    assert!(host.ask("/hello").is_ok());
    machine.run(&["extensions", "install", &sample("hello-mod"), "--consent"]);
    assert!(host.ask("/hello").is_err());
    assert!(host.ask("/reload").and_then(|_| host.ask("/hello")).is_ok());
    machine.run(&["extensions", "uninstall", "hello-mod"]);
    host.ask("/quit").unwrap();
    host.child.wait().unwrap();
    assert_eq!(machine.scratch.path("home/extensions").read_dir().unwrap().count(), 0);
    assert_has(
        &machine.run(&["extensions", "uninstall", "hello-mod"]).err,
        "hello-mod is not installed",
    );
}

#[test]
fn an_interrupted_install_leaves_the_old_plugin_whole() {
    let machine = ready();
    machine.scratch.mod_with_body("hello-mod", "// The new one has no /hello.");
    (0..3000).for_each(|at| machine.scratch.write(&format!("hello-mod/data/{at}"), ""));
    let copies = || machine.scratch.path("home/extensions").read_dir().unwrap().count();
    let mut install =
        machine.command(&["extensions", "install", "../hello-mod", "--consent"]).spawn().unwrap();
    eventually("the copy begins", || copies() == 2);
    install.kill().unwrap();
    assert!(!install.wait().unwrap().success(), "the install ended before it could be interrupted");
    assert_has(&machine.run(&["-p", "/hello"]).out, "Hello, stranger!");
    machine.run(&["trust"]);
    assert_eq!(copies(), 1);
}

#[test]
fn installs_at_the_same_time_all_count() {
    let machine = machine();
    let machine = &machine;
    let names = ["hello-mod", "retry", "secret-redactor", "shell-guard"];
    std::thread::scope(|scope| {
        names
            .map(|name| {
                scope.spawn(move || {
                    machine.run(&["extensions", "install", &sample(name), "--consent"])
                })
            })
            .len()
    });
    let listed = machine.run(&["extensions", "list"]).out;
    assert_eq!(
        listed.lines().map(|line| line.split('\t').next().unwrap()).collect::<Vec<_>>(),
        names
    );
}

#[test]
fn state_of_a_later_format_is_neither_read_nor_overwritten() {
    let machine = machine();
    machine.scratch.write("home/state.json", r#"{ "version": 3 }"#);
    assert_has(&machine.run(&["trust"]).err, "its format is version 3");
    assert_eq!(machine.scratch.read("home/state.json").unwrap(), r#"{ "version": 3 }"#);
}

#[test]
fn a_broken_mod_replaces_no_working_one_and_can_be_got_past() {
    let machine = ready();
    let install = |folder| machine.run(&["extensions", "install", folder, "--consent"]);
    machine.scratch.mod_with_body("hello-mod", "x(");
    assert_has(&install("../hello-mod").err, "The installed hello-mod stays as it is");
    assert_has(&machine.run(&["-p", "/hello"]).out, "Hello, stranger!");
    machine.scratch.mod_with_body("other", "x(");
    assert_has(&install("../other").err, "other cannot load: hooks/register.js:3:1");
    assert_has(&machine.run(&["-p", "/hello"]).err, "run `modrail extensions disable other`");
}

#[test]
fn an_update_whose_copy_cannot_load_replaces_nothing() {
    let machine = ready();
    let write = |body| machine.scratch.mod_with_body("guard", body);
    write("");
    machine.run(&["extensions", "install", "../guard", "--consent"]);
    let refuses = |reason: &str| {
        let update = machine.run(&["extensions", "update", "guard", "--yes"]);
        assert_has(&update.err, reason);
        assert_has(&update.err, "The installed guard stays as it is");
        assert_has(&machine.run(&["-p", "/hello"]).out, "Hello, stranger!");
    };
    write("on('tool.chek', () => ({}));");
    refuses("`tool.chek` names no event");
    write("throw new Error('at the top');");
    refuses("at the top");
    write(
        "on('tool.call', ($, e, next) => (e.tool === 'run_shell_command' ? { deny: 'no' } : next(e)));",
    );
    refuses("it is not clear by which names");
    machine.scratch.write("guard/node_modules/d/i.js", "export const register = () => {};");
    machine
        .scratch
        .write("guard/hooks/register.js", "export { register } from '../node_modules/d/i.js';");
    refuses("bundle the package");
}

#[test]
fn what_keeps_an_installed_mod_from_working_is_named_with_its_command() {
    use std::os::unix::fs::PermissionsExt;
    let machine = ready();
    let run = |line: &str| machine.run(&line.split(' ').collect::<Vec<_>>());
    let body =
        "on('command.run', { command: 'go' }, async ($) => ({ text: await $.fs.read('a b') }));";
    machine
        .scratch
        .mod_with_body("peek", &format!("{body}\n{}", modrail_tests::registrar(&["go"])));
    let key = json!({ "type": "string", "title": "t", "description": "d", "required": true, "sensitive": true });
    let manifest = json!({ "name": "peek", "userConfig": { "key": key } });
    machine.scratch.write("peek/.claude-plugin/plugin.json", manifest.to_string());
    assert_has(&run("validate ../peek").out, "needs the options: key");
    for line in [
        "extensions install ../peek --consent",
        "extensions list",
        "extensions show peek",
        "-p /go",
    ] {
        assert_has(&run(line).err, "`modrail extensions config peek OPTION VALUE`");
    }

    let settings = machine.scratch.path("home/settings.json");
    std::fs::set_permissions(&settings, PermissionsExt::from_mode(0o644)).unwrap();
    run("extensions config peek key sekret");
    assert_eq!(settings.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(run("extensions list").err, "");
    assert_has(&run("-p /go").err, "`modrail extensions grant peek --read 'a b'`");

    assert_has(&run("extensions grant peek --net https://example.com").err, "takes one host");
    assert_has(&run("extensions grant peek --env A=b").err, "takes one variable's name");
    run("extensions grant peek --read docs/");
    assert_has(&run("extensions revoke peek --read ./docs").out, "may no longer read docs");

    machine.scratch.write("peek/.claude-plugin/plugin.json", r#"{ "name": "peek" }"#);
    run("extensions update peek --yes");
    assert_eq!(run("extensions config peek key").code, Some(0));
    assert!(!machine.scratch.read("home/settings.json").unwrap().contains("sekret"));
}

#[test]
fn a_start_that_overlaps_a_reinstall_works() {
    let machine = ready();
    std::thread::scope(|scope| {
        let installs = scope.spawn(|| {
            for _ in 0..12 {
                machine.run(&["extensions", "install", &sample("hello-mod"), "--consent"]);
            }
        });
        while !installs.is_finished() {
            let finished = machine.run(&["-p", "/hello"]);
            assert_eq!((finished.code, &*finished.err), (Some(0), ""));
        }
    });
}

#[test]
fn saved_grants_of_version_1_go_to_the_installation_and_to_no_namesake() {
    let machine = machine_with("on('command.run', async ($) => ({ text: await $.fs.read('a') }));");
    let source = machine.scratch.read("mod/hooks/register.js").unwrap();
    machine.scratch.mod_with_entry("home/extensions/copy-1", "register.js", &source);
    machine.scratch.plugin("home/extensions/copy-1", &json!({ "name": "mod" }));
    machine.scratch.write("home/settings.json", r#"{ "experimental": { "mods": true } }"#);
    machine.scratch.write("workspace/a", "granted");
    let state = json!({
        "version": 1,
        "extensions": { "mod": { "folder": "copy-1", "enabled": true } },
        "trusted": [machine.scratch.path("workspace")],
        "grants": { "mod": { "read": ["a"] }, "elsewhere": { "run": ["git"] } },
    });
    machine.scratch.write("home/state.json", state.to_string());
    for is_rewritten in [false, true] {
        if is_rewritten {
            machine.run(&["trust"]);
        }
        assert_eq!(machine.run(&["-p", "/go"]).out, "granted\n");
        assert_has(&machine.run(&["--plugin-dir", "../mod", "-p", "/go"]).err, "lacks a grant");
    }
    let state: Json =
        serde_json::from_str(&machine.scratch.read("home/state.json").unwrap()).unwrap();
    assert_eq!(
        (&state["version"], &state["grants"]),
        (&json!(2), &json!({ "elsewhere": { "run": ["git"] } }))
    );
    machine.scratch.mod_with_body("elsewhere", "");
    let named = machine.run(&["--plugin-dir", "../elsewhere", "-p", "/help"]);
    assert_has(&named.err, "was once allowed for a Mod named elsewhere");
    machine.run(&["extensions", "install", "../mod", "--consent"]);
    assert_has(&machine.run(&["-p", "/go"]).err, "lacks a grant");
}
