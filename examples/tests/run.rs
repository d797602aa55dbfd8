//! Runs each example from the root of the checkout.

use std::path::Path;
use std::process::Command;

/// What it prints, and its notices.
fn run(command: &mut Command, home: &Path) -> (String, String) {
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
    let output = command.current_dir(root).env("MODRAIL_HOME", home).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn a_typical_mod_works_in_the_embedding_example() {
    let home = tempfile::tempdir().unwrap();
    let settings = r#"{ "pluginConfigs": { "meter": { "grants": { "env": ["METER_PLACE"] } } } }"#;
    std::fs::write(home.path().join("settings.json"), settings).unwrap();
    for turns in 0..2 {
        let mut embed = Command::new(env!("CARGO_BIN_EXE_embed"));
        embed.args(["examples/secret-redactor", "examples/tests/meter"]).env("METER_PLACE", "CI");
        let (answer, notices) = run(&mut embed, home.path());
        let expected = [
            r#""env" printed DB_PASSWORD=[redacted]"#.to_owned(),
            format!(r#"{turns} before "WHAT IS IN THE ENVIRONMENT?", in CI"#),
        ];
        assert_eq!(answer.lines().collect::<Vec<_>>(), expected, "{notices}");
        assert!(notices.contains("1% full"), "{notices}");
    }
}

#[test]
fn the_embedding_example_is_short() {
    assert!(include_str!("../src/embed.rs").lines().count() <= 60);
}

#[test]
fn the_agent_loop_is_redacted_and_guarded() {
    let expected = [
        r#"approved {"command":"env"}, since it is a command"#,
        r#""env" printed DB_PASSWORD=[redacted]"#,
        "shell-guard blocked this command: it overwrites a remote branch",
    ];
    let home = tempfile::tempdir().unwrap();
    let (printed, notices) = run(&mut Command::new(env!("CARGO_BIN_EXE_agent-loop")), home.path());
    assert_eq!((printed.lines().collect::<Vec<_>>(), &*notices), (expected.to_vec(), ""));
}
