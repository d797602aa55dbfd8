//! No Mod can hang, crash or exhaust its host.

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use futures::FutureExt;
use futures::executor::block_on;
use futures::future::join;
use modrail::{
    CancellationToken, Engine, Error, Isolation, Loss, Notice, Profile, Scope, Session, Settings,
};
use modrail_tests::cli::Stream;
use modrail_tests::hostile::{self, GUESTS, Interrupted};
use modrail_tests::{Scratch, eventually, procfs, registrar};
use rustix::process::Signal;
use serde_json::json;

use crate::{BINARY, assert_has, machine, machine_with};

const NATIVE_SPIN: &str = "for (;;) Array(2 ** 32 - 1).reverse();";

fn engine() -> Engine {
    Engine::new(Isolation::ProcessAt(BINARY.into())).unwrap()
}

fn worker_of(host: &mut Stream) -> u32 {
    host.ask("/help").unwrap();
    procfs::children(host.child.id())[0]
}

#[test]
fn after_any_guest_is_interrupted_the_host_answers_and_rests() {
    interrupt_each("core", GUESTS);
}

#[test]
fn timers_and_streams_are_contained_too() {
    interrupt_each("full", hostile::FULL_GUESTS);
}

fn interrupt_each(profile: &str, guests: &[(&str, &str)]) {
    for (name, guest) in guests {
        let machine = machine();
        let Interrupted { mut host, result, .. } = hostile::interrupt(&machine, profile, guest);
        println!("{name}: {result:?}");
        let is_named =
            |error: &String| error == "cancelled" || error.ends_with("while hostile was running");
        assert!(result.as_ref().map_or_else(is_named, |text| text == "pong"), "{name}: {result:?}");
        assert_eq!(host.ask("/ping").as_deref(), Ok("pong"), "{name}");
        hostile::wait_until_calm(&host);
    }
}

#[test]
fn every_shape_of_source_loads_or_is_refused_by_name() {
    let machine = machine();
    for ((name, source), entry) in
        hostile::shapes(256 << 10).flat_map(|shape| [(shape.clone(), "a.ts"), (shape, "a.js")])
    {
        machine.scratch.mod_with_entry("shape", entry, source);
        let finished = machine.run(&["--plugin-dir", "../shape", "-p", "/help"]);
        let is_refused =
            finished.code == Some(1) && finished.err.starts_with("modrail: shape cannot load: ");
        assert!(finished.code == Some(0) || is_refused, "{name} in {entry}: {finished:?}");
    }
}

#[test]
fn the_worker_has_no_environment_no_strays_a_memory_cap_and_a_filter() {
    let machine = machine_with("");
    machine.scratch.write("workspace/inherited", "");
    let mut host = Stream::start(machine.program("bash").args([
        "-c",
        r#"exec "$0" "$@" 7<inherited"#,
        BINARY,
        "--plugin-dir",
        "../mod",
    ]));
    let worker = worker_of(&mut host);
    assert_eq!(std::fs::read(format!("/proc/{worker}/environ")).unwrap(), b"");
    assert!(
        procfs::descriptors(host.child.id()).iter().any(|target| target.ends_with("inherited"))
    );
    let descriptors = procfs::descriptors(worker);
    assert!(
        descriptors.iter().all(|target| target == "/dev/null" || target.starts_with("socket:")),
        "{descriptors:?}"
    );
    assert_eq!([procfs::count(worker, "Seccomp"), procfs::count(worker, "NoNewPrivs")], [2, 1]);
    let limits = std::fs::read_to_string(format!("/proc/{worker}/limits")).unwrap();
    assert!(
        !limits
            .lines()
            .find(|line| line.starts_with("Max data size"))
            .unwrap()
            .contains("unlimited")
    );
}

#[test]
fn a_locked_worker_still_knows_the_hosts_time_zone() {
    let machine = machine_with("on('command.run', () => ({ text: `${new Date(0).getHours()}` }));");
    assert_eq!(
        Stream::start(machine.command(&["--plugin-dir", "../mod"]).env("TZ", "XXX-9"))
            .ask("/go")
            .as_deref(),
        Ok("9")
    );
}

#[test]
fn a_spinning_worker_dies_with_its_parent() {
    let machine = machine_with(&format!("on('command.run', () => {{ {NATIVE_SPIN} }});"));
    let mut host = machine.stream(&["--plugin-dir", "../mod"]);
    let worker = worker_of(&mut host);
    host.say("/go");
    eventually("the guest spins", || procfs::is_busy(worker));
    host.child.kill().unwrap();
    eventually("the worker ends", || procfs::has_ended(worker));
}

#[test]
fn when_the_worker_dies_the_cli_names_the_mod_and_starts_a_new_session() {
    let machine = machine_with(&format!(
        "let n = 0; on('command.run', ($, e) => {{ if (e.args) {NATIVE_SPIN} return {{ text: `${{++n}}` }}; }});"
    ));
    let mut host = machine.stream(&["--plugin-dir", "../mod"]);
    assert_eq!(host.ask("/go").as_deref(), Ok("1"));
    let worker = worker_of(&mut host);
    let ticks = || {
        std::fs::read_to_string(format!("/proc/{worker}/stat"))
            .unwrap()
            .split(' ')
            .nth(13)
            .unwrap()
            .parse::<u64>()
            .unwrap()
    };
    let before = ticks();
    host.say("/go spin");
    eventually("the guest spins", || ticks() > before + 2);
    procfs::signal(worker, Signal::ABORT);
    assert_eq!(
        host.result().unwrap_err(),
        "the Mod worker died (signal: 6 (SIGABRT)), while mod was running"
    );
    assert_eq!(host.ask("/go").as_deref(), Ok("1"));
    assert_has(host.events[0]["message"].as_str().unwrap(), "starting a new session");
}

fn cancel_once_running(session: &Session, plugin: &str, cancel: &CancellationToken) {
    eventually("the Mod runs", || session.running_mod().as_deref() == Some(plugin));
    cancel.cancel();
}

#[test]
fn a_thread_that_ignores_cancellation_ends_its_session_and_every_open_call() {
    let scratch = Scratch::default();
    // Long, but not endless: nothing can kill this thread.
    let stuck = "on('ui.log', () => Array(2 ** 28).reverse());";
    let caller = registrar(&["go"])
        + "on('command.run', ($, e) => (e.args && $.ui.log('go'), new Promise(() => {})));";
    let mods = [("caller", &*caller), ("stuck", stuck)];
    let session =
        block_on(scratch.session(&Engine::new(Isolation::Thread).unwrap(), &mods).start()).unwrap();
    let cancel = CancellationToken::new();
    let results = std::thread::scope(|scope| {
        scope.spawn(|| cancel_once_running(&session, "stuck", &cancel));
        block_on(join(
            session.command("go", "").into_future(),
            session.command("go", "spin").cancel_on(cancel.clone()).into_future(),
        ))
    });
    let lost = Error::WorkerLost {
        loss: Loss::IgnoredCancellation(Duration::from_millis(250)),
        plugin: Some("stuck".to_owned()),
    };
    assert_eq!((results, session.ended()), ((Err(lost.clone()), Err(lost.clone())), Some(lost)));
}

#[test]
fn a_session_answers_while_another_of_its_engine_spins() {
    for engine in [engine(), Engine::new(Isolation::Thread).unwrap()] {
        let scratch = Scratch::default();
        let body = registrar(&["go"])
            + "on('command.run', async ($, e) => { while (e.args); return { text: 'done' }; });";
        let start = || block_on(scratch.session(&engine, &[("mod", &body)]).start()).unwrap();
        let spinning = start();
        let mut spin = spinning.command("go", "spin").into_future();
        assert!((&mut spin).now_or_never().is_none());
        let other = start();
        for _ in 0..100 {
            assert_eq!(block_on(other.command("go", "").into_future()).unwrap().text, "done");
        }
        assert!(spin.now_or_never().is_none(), "the other session was kept waiting");
    }
}

#[test]
fn cancelling_one_call_spares_a_worker_that_is_computing_for_another() {
    let scratch = Scratch::default();
    let busy = "on('command.run', { args: '1000' }, ($, e) => { for (const end = Date.now() + Number(e.args); Date.now() < end;); return { text: 'done' }; });";
    let waiting = registrar(&["go"]) + "on('command.run', () => new Promise(() => {}));";
    let mods = [("busy", busy), ("waiting", &waiting)];
    let session = block_on(scratch.session(&engine(), &mods).start()).unwrap();
    let cancel = CancellationToken::new();
    let (waiting, computing) = std::thread::scope(|scope| {
        scope.spawn(|| cancel_once_running(&session, "busy", &cancel));
        block_on(join(
            session.command("go", "").cancel_on(cancel.clone()).into_future(),
            session.command("go", "1000").into_future(),
        ))
    });
    assert_eq!(
        (waiting, computing.unwrap().text, session.ended()),
        (Err(Error::Cancelled), "done".to_owned(), None)
    );
}

#[test]
fn a_slice_that_cannot_be_interrupted_is_killed_unasked_and_an_optional_mod_is_then_left_out() {
    let (scratch, mut profile) = (Scratch::default(), Profile::core());
    profile.limits.slice = Duration::from_millis(500);
    let builder = scratch
        .session(&engine(), &[("stuck", NATIVE_SPIN), ("registrar", &registrar(&["go"]))])
        .profile(profile);
    let lost = Error::WorkerLost {
        loss: Loss::Stuck(Duration::from_millis(500)),
        plugin: Some("stuck".to_owned()),
    };
    assert_eq!(block_on(builder.clone().start()).unwrap_err(), lost);
    let settings = Settings::default()
        .with(Scope::User, json!({ "pluginConfigs": { "stuck": { "optional": true } } }))
        .unwrap();
    let session = block_on(builder.settings(settings).start()).unwrap();
    assert!(
        matches!(session.notices().try_next(), Some(Notice::ModLeftOut(error)) if error.plugin == "stuck")
    );
    assert_eq!(session.commands().len(), 1);
}

#[test]
fn compiling_is_under_the_start_up_limit() {
    let (scratch, mut profile) = (Scratch::default(), Profile::core());
    profile.limits.start_up = Duration::from_millis(50);
    let folder = scratch.mod_with_entry("slow", "a.ts", "enum E{A}".repeat(29_000));
    let started = block_on(engine().session().profile(profile).plugin_dir(folder).start());
    assert!(matches!(started, Err(Error::StartUpTimedOut { .. })), "{started:?}");
}

#[test]
fn a_worker_that_lies_or_is_none_gets_a_typed_error() {
    let cases = [
        (r"printf '\xff\xff\xff\xff' >&0; sleep 60", "a message of 4294967295 bytes is too long"),
        (r"printf '\x03\0\0\0\x01\x09\0' >&0; sleep 60", "there is no Mod 9"),
        (r"printf '\x01\0\0\0\x7f' >&0; sleep 60", "broke the protocol"),
        ("exit 78", "its program is not modrail"),
    ];
    for (script, cause) in cases {
        let machine = machine();
        // Written by another process, since a file that this one has open cannot be run.
        let write = format!("#!/bin/bash\n{}\n", script.replace("sleep", "exec sleep"));
        modrail_tests::cli::finish(machine.program("tee").arg("worker"), write);
        let program = machine.scratch.path("workspace/worker");
        std::fs::set_permissions(&program, std::fs::Permissions::from_mode(0o755)).unwrap();
        let started = block_on(
            machine
                .scratch
                .session(&Engine::new(Isolation::ProcessAt(program)).unwrap(), &[("mod", "")])
                .start(),
        );
        assert_has(&started.unwrap_err().to_string(), cause);
    }
}
