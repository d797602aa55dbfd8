//! Tests of the binary and the library as their users meet them, in real time.

mod agent;
mod authoring;
mod containment;
mod declarations;
mod docs;
mod embedding;
mod extensions;
mod full_host;
mod grants;
mod headless;
mod installing;
mod live;
mod live_conversation;
mod live_session;
mod live_subagents;
mod load;
mod model;
mod proxy;
mod reach;
mod repl;
mod samples;
mod serve;
mod settings;
mod store;

use modrail_tests::cli::Machine;

const BINARY: &str = env!("CARGO_BIN_EXE_modrail-under-test");

const MCP_SERVER: &str = env!("CARGO_BIN_EXE_scripted-server");

fn machine() -> Machine {
    Machine::new(BINARY)
}

/// A machine with a Mod at `../mod`, which registers `/go`. The body starts on line 2.
fn machine_with(body: &str) -> Machine {
    let machine = machine();
    machine.scratch.mod_with_body("mod", &format!("{body}\n{}", modrail_tests::registrar(&["go"])));
    machine
}

fn sample(name: &str) -> String {
    modrail_tests::checkout().join("examples").join(name).display().to_string()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}
