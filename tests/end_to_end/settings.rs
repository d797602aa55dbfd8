//! Settings and state as people really write them.

use crate::{assert_has, machine};

#[test]
fn a_slip_that_would_lose_a_rule_stops_the_start_and_names_its_cause() {
    for (settings, cause) in [
        (
            "{ \"permissions\": {},\n\"permissions\": {} }",
            "\"permissions\" a second time in line 2",
        ),
        (r#"{ "pluginConfig": {} }"#, "did you mean `pluginConfigs`?"),
        (r#"{ "pluginConfigs": { "a": { "require": true } } }"#, "did you mean `required`?"),
        (r#"{ "permissions": { "denied": [] } }"#, "unknown field `denied`"),
        (r#"{ "pluginConfigs": { "a": { "grants": { "read": ["~/notes"] } } } }"#, "`~` or `*`"),
        (r#"{ "pluginConfigs": { "a": { "grants": { "write": ["out/**"] } } } }"#, "`~` or `*`"),
    ] {
        let machine = machine();
        machine.scratch.write("home/settings.json", settings);
        let finished = machine.run(&["-p", "/help"]);
        assert_eq!(finished.code, Some(1), "{settings}");
        assert_has(&finished.err, cause);
    }
}

#[test]
fn a_required_guard_cannot_be_missing_unnoticed() {
    let machine = machine();
    let settings = r#"{ "theme": "dark", "pluginConfigs": { "guard": { "required": true } } }"#;
    machine.scratch.write("system.json", settings);
    assert_has(&machine.run(&["-p", "/help"]).err, "pluginConfigs.guard is required, but no such");
    machine.scratch.mod_with_body("guard", "");
    let run = || machine.run(&["--plugin-dir", "../guard", "-p", "/help"]);
    assert_eq!(run().err, "");
    machine.scratch.write("guard/hooks/hooks.json", r#"{ "module": ["./register.js"] }"#);
    assert_has(&run().err, "guard cannot load: it is `required`, but it has no modules");
}

#[test]
fn state_that_was_edited_by_hand_is_read_or_comes_with_a_remedy() {
    let machine = machine();
    machine.scratch.write("home/state.json", "\u{feff}// mine\r\n{ \"version\": 1, }\r\n");
    assert_eq!(machine.run(&["trust"]).code, Some(0));
    machine.scratch.write("home/state.json", "");
    assert_has(&machine.run(&["trust"]).err, "it has no version; mend it, or remove it");
}
