//! Runs each example from the root of the checkout.

fn output_of(program: &str) -> String {
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
    let output = std::process::Command::new(program).current_dir(root).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn embed_runs_a_command() {
    assert_eq!(
        output_of(env!("CARGO_BIN_EXE_embed")),
        "Hello, world! That is greeting number 1.\n"
    );
}

#[test]
fn the_agent_loop_is_redacted_and_guarded() {
    let expected = [
        r#"approved {"command":"env"}, since it is a command"#,
        r#""env" printed DB_PASSWORD=[redacted]"#,
        "shell-guard blocked this command: it overwrites a remote branch",
    ];
    assert_eq!(output_of(env!("CARGO_BIN_EXE_agent-loop")).lines().collect::<Vec<_>>(), expected);
}
