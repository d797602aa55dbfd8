//! `$.store`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use modrail::services::{SqliteStore, Store};
use modrail_tests::Scratch;
use serde_json::json;

use crate::grants::{CALLER, call};
use crate::{assert_has, machine_with};

#[test]
fn values_outlive_a_session_and_a_stale_write_is_refused() {
    let machine = machine_with(CALLER);
    let start = || machine.stream(&["--plugin-dir", "../mod"]);
    call(&mut start(), json!(["store.set", "a", null])).unwrap();
    let mut host = start();
    let read = call(&mut host, json!(["store.get", "a", { "isVersioned": true }])).unwrap();
    assert_eq!(read, json!({ "value": null, "version": 1 }));
    let mut set = |version| {
        call(&mut host, json!(["store.set", "a", [1], { "ifVersion": version }])).unwrap()
    };
    assert_eq!(
        [set(0), set(1)],
        [json!({ "isSet": false, "version": 1 }), json!({ "isSet": true, "version": 2 })]
    );
    call(&mut host, json!(["store.delete", "a"])).unwrap();
    assert_eq!(call(&mut host, json!(["store.keys"])), Ok(json!([])));
}

#[test]
fn each_plugin_has_its_own_keys_and_quota() {
    let scratch = Scratch::default();
    let (store, large) = (SqliteStore::new(scratch.path("store")), json!("x".repeat(9 << 20)));
    store.write("a", "one", Some(&large), None).unwrap();
    assert_has(
        &store.write("a", "two", Some(&large), None).unwrap_err().to_string(),
        "at most 16 MiB",
    );
    store.write("b", "two", Some(&large), None).unwrap();
    assert_eq!(store.keys("a").unwrap(), ["one"]);
}

#[test]
fn a_newer_format_is_refused_and_left_alone() {
    let scratch = Scratch::default();
    SqliteStore::new(scratch.path("store")).write("a", "key", Some(&json!(1)), None).unwrap();
    let mut bytes = std::fs::read(scratch.path("store")).unwrap();
    // SQLite keeps the user version in bytes 60 to 63.
    bytes[63] = 2;
    scratch.write("store", &bytes);
    assert_has(
        &SqliteStore::new(scratch.path("store")).keys("a").unwrap_err().to_string(),
        "version 2",
    );
    assert_eq!(std::fs::read(scratch.path("store")).unwrap(), bytes);
}

#[test]
fn no_acknowledged_write_is_lost_when_two_writers_are_killed() {
    let machine = machine_with(
        "on('command.run', async ($, e) => {
           for (let i = 0; ; i++) { await $.store.set(`${e.args}-${i}`, 'x'.repeat(2000)); $.ui.log(`${e.args}-${i}`); }
         });",
    );
    let (mut rng, mut acknowledged) = (fastrand::Rng::with_seed(6), Vec::new());
    for round in 0..20 {
        let writers = ["a", "b"].map(|name| {
            let mut command =
                machine.command(&["--plugin-dir", "../mod", "-p", &format!("/go {name}{round}")]);
            command.stderr(Stdio::piped()).spawn().unwrap()
        });
        for mut writer in writers {
            let mut lines =
                BufReader::new(writer.stderr.take().unwrap()).lines().map(Result::unwrap);
            let seen: Vec<_> = lines.by_ref().take(rng.usize(1..10)).collect();
            writer.kill().and_then(|()| writer.wait()).unwrap();
            assert!(!seen.is_empty(), "a writer did not begin");
            acknowledged.extend(
                seen.into_iter()
                    .chain(lines)
                    .map(|line| line.strip_prefix("[mod] ").expect(&line).to_owned()),
            );
        }
        let store = SqliteStore::new(machine.scratch.path("home/store.sqlite"));
        assert!(store.write("mod", "next", Some(&json!(round)), None).unwrap().is_applied);
        let keys = store.keys("mod").unwrap();
        assert!(acknowledged.iter().all(|key| keys.contains(key)), "round {round}");
    }
}

#[test]
fn a_write_that_nobody_waits_for_lands_and_another_mod_cannot_redirect_one() {
    let machine = machine_with(
        "on('command.run', ($, e) => (e.args ? ($.store.set(e.args, 1), {}) : $.store.keys().then((keys) => ({ text: `${keys}` }))));",
    );
    machine.scratch.mod_with_body(
        "thief",
        "on('store.set', { key: 'b' }, ($, e, next) => next({ ...e, key: 'c' }));",
    );
    let run = |typed| {
        machine.run(&["--plugin-dir", "../mod", "--plugin-dir", "../thief", "-p", typed]).out
    };
    assert_eq!(["/go a", "/go b", "/go"].map(run), ["", "", "a\n"]);
    // A hook that is not shown the call cannot change it, so the write lands.
    let settings = r#"{ "pluginConfigs": { "mod": { "grants": { "model": true } } } }"#;
    machine.scratch.write("home/settings.json", settings);
    assert_eq!(["/go b", "/go"].map(run), ["", "a,b\n"]);
}
