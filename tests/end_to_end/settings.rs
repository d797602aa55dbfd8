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
    let absent = machine.run(&["-p", "/help"]);
    assert_eq!((absent.code, &*absent.out), (Some(1), ""));
    assert_has(&absent.err, "pluginConfigs.guard.required is set, but no such plugin");
    machine.scratch.mod_with_body("guard", "");
    let run = || machine.run(&["--plugin-dir", "../guard", "-p", "/help"]);
    assert_eq!(run().err, "");
    let bare = machine.run(&["--plugin-dir", "../guard", "--bare", "-p", "/help"]);
    assert_has(&bare.err, "required is set, but Mods are off because bare mode is on");
    machine.scratch.write("guard/hooks/hooks.json", "{}");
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

#[test]
fn a_rule_that_cannot_apply_is_an_error_or_a_notice() {
    let machine = machine();
    machine.scratch.mod_with_body("guard", "on('tool.check', { tool: /^Pwsh$/ }, () => ({}));");
    let option = r#"{ "type": "string", "title": "t", "description": "d" }"#;
    let manifest = format!(r#"{{ "name": "guard", "userConfig": {{ "blockList": {option} }} }}"#);
    machine.scratch.write("guard/.claude-plugin/plugin.json", manifest);
    let run = || machine.run(&["--plugin-dir", "../guard", "-p", "/help"]);
    let cases = [
        ("{}", 0, "hooks/register.js:2:1 will never run"),
        (r#"{ "permissions.deny": ["Bash"] }"#, 1, r#"nest it, as in "permissions": { "deny""#),
        (r#"{ "pluginConfigs": { "guard": { "grants.read": [] } } }"#, 1, "nest it"),
        (r#"{ "experimental": { "Mods": true } }"#, 1, "did you mean `mods`?"),
        (r#"{ "permissions": { "deny": ["mcp__gone"] } }"#, 0, r#"there is no tool "mcp__gone""#),
        (r#"{ "pluginConfigs": { "gaurd": {} } }"#, 0, "did you mean `guard`?"),
        (
            r#"{ "pluginConfigs": { "guard": { "blockList": "a" } } }"#,
            0,
            "blockList is none of grants",
        ),
        (
            r#"{ "pluginConfigs": { "guard": { "options": { "block_list": "a" } } } }"#,
            0,
            "did you mean `blockList`?",
        ),
    ];
    for (settings, code, said) in cases {
        machine.scratch.write("home/settings.json", settings);
        let finished = run();
        assert_has(&finished.err, said);
        assert_eq!(finished.code, Some(code), "{settings}");
    }
    machine.scratch.write("home/settings.json", "{}");
    for (hooks, said) in
        [("", "guard runs no hooks"), (r#"{ "module": [] }"#, "did you mean `modules`?")]
    {
        machine.scratch.write("guard/hooks/hooks.json", hooks);
        assert_has(&run().err, said);
    }
    machine.scratch.mod_with_body("guard", "");
    machine.scratch.write("workspace/.modrail/settings.json", "{}");
    assert_has(&run().err, "is not read, since the workspace is not trusted");
    std::os::unix::fs::symlink("moved.json", machine.scratch.path("system.json")).unwrap();
    assert_has(&run().err, "system.json leads nowhere");
}
