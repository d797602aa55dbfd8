//! Many dispatches and many sessions must leave memory, descriptors and threads flat, and no zombie.
//!
//! `MODRAIL_SOAK=full` makes a million dispatches and starts ten thousand sessions, in each mode.

use futures::executor::block_on;
use libtest_mimic::{Arguments, Trial};
use modrail::{Engine, Isolation, Session, ToolRequest};
use modrail_tests::{Scratch, eventually, procfs, registrar};
use serde_json::json;

const ALLOWED_GROWTH_KIB: u64 = 2048;

const BUSY: &str = "
    on('command.run', { args: 'fail' }, () => { throw new Error('boom'); });
    on('command.run', { args: 'abandon' }, ($, e, next) => (next(e), next.signal, { text: 'ok' }));
    on('command.run', ($, e, next) => ($.ui.log('a log'), next(e)));
    on('tool.*', ($, e, next) => next({ ...e }));";

#[derive(Debug)]
struct Usage {
    memory_kib: u64,
    descriptors: usize,
    threads: u64,
    children: usize,
}

fn usage() -> Usage {
    let children = procfs::children(std::process::id());
    let all = || children.iter().copied().chain([std::process::id()]);
    Usage {
        memory_kib: all().map(|process| procfs::count(process, "RssAnon")).sum(),
        descriptors: all().map(|process| procfs::descriptors(process).len()).sum(),
        threads: all().map(|process| procfs::count(process, "Threads")).sum(),
        children: children.len(),
    }
}

fn dispatch(session: &Session, round: usize) {
    let text = match ["pass", "fail", "abandon"].get(round % 4) {
        Some(args) => block_on(session.command("go", args).into_future()).unwrap().text,
        None => block_on(
            session.run_tool(ToolRequest::new("t", "any", json!({ "n": round })), |_| async {
                "ok".to_owned()
            }),
        )
        .text(),
    };
    assert_eq!(text, "ok");
    while session.notices().try_next().is_some() {}
}

/// Compares the end with the state after the first tenth.
fn stays_flat(what: &str, rounds: usize, mut round: impl FnMut(usize)) {
    (0..rounds / 10).for_each(&mut round);
    let before = usage();
    (rounds / 10..rounds).for_each(round);
    eventually("threads, descriptors and children are back", || {
        let now = usage();
        now.descriptors <= before.descriptors
            && now.threads <= before.threads
            && now.children <= before.children
    });
    let after = usage();
    println!("{rounds} {what}: {before:?} -> {after:?}");
    assert!(after.memory_kib <= before.memory_kib + ALLOWED_GROWTH_KIB);
}

fn soak(isolation: Isolation) {
    let is_full = std::env::var("MODRAIL_SOAK").is_ok_and(|size| size == "full");
    let (dispatches, sessions) = if is_full { (1_000_000, 10_000) } else { (12_000, 200) };
    let scratch = Scratch::default();
    let sink = registrar(&["go"]) + "on('command.run', () => ({ text: 'ok' }));";
    let builder =
        scratch.session(&Engine::new(isolation).unwrap(), &[("busy", BUSY), ("sink", &sink)]);
    let session = block_on(builder.clone().start()).unwrap();
    stays_flat("dispatches", dispatches, |round| dispatch(&session, round));
    drop(session);
    stays_flat("sessions", sessions, |round| {
        let session = block_on(builder.clone().start()).unwrap();
        dispatch(&session, round);
        if round % 3 == 0 {
            block_on(session.shutdown());
        }
    });
    drop(builder);
    eventually("no child or thread is left", || {
        matches!(usage(), Usage { children: 0, threads: 1, .. })
    });
}

fn main() -> std::process::ExitCode {
    modrail::run_worker_if_asked();
    let trial = |isolation: Isolation| {
        Trial::test(format!("{isolation:?}"), || {
            soak(isolation);
            Ok(())
        })
    };
    // One at a time, since each measures the whole process.
    let arguments = Arguments { test_threads: Some(1), ..Arguments::from_args() };
    libtest_mimic::run(&arguments, vec![trial(Isolation::Thread), trial(Isolation::Process)])
        .exit_code()
}
