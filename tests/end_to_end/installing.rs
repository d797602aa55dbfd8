//! Installing from git, a marketplace and Claude Code, and changing what a Mod is given.

use modrail_tests::cli::Machine;
use serde_json::json;

use crate::repl::Terminal;
use crate::{assert_has, machine};

fn git(machine: &Machine, line: &str) -> String {
    let mut command = machine.program("git");
    command.current_dir(machine.scratch.path("repo")).args([
        "-c",
        "user.name=a",
        "-c",
        "user.email=a@b",
    ]);
    let finished = command.args(line.split(' ')).output().unwrap();
    assert!(finished.status.success(), "{finished:?}");
    String::from_utf8(finished.stdout).unwrap().trim().to_owned()
}

/// Commits a Mod `tide` in the folder `mods/tide`, whose `/go` gives `answer`. Gives the commit.
fn commit(machine: &Machine, answer: &str) -> String {
    let option =
        json!({ "type": "number", "title": "t", "description": "d", "default": 2, "max": 9 });
    let manifest = json!({ "name": "tide", "userConfig": { "height": option } });
    let source = format!(
        "export function register(on, options) {{
           on('command.run', {{ command: 'go' }}, async ($) => ({{ text: `${{{answer}}}` }})); {} }}",
        modrail_tests::registrar(&["go"])
    );
    for (path, text) in [
        (".claude-plugin/plugin.json", &*manifest.to_string()),
        ("hooks/hooks.json", r#"{ "modules": ["./register.js"] }"#),
        ("hooks/register.js", &source),
        ("node_modules/large.js", ""),
    ] {
        machine.scratch.write(&format!("repo/mods/tide/{path}"), text);
    }
    for line in ["init -q", "add -Af", "commit -qm next"] {
        git(machine, line);
    }
    git(machine, "rev-parse HEAD")
}

fn url(machine: &Machine) -> String {
    format!("file://{}", machine.scratch.path("repo").display())
}

#[track_caller]
fn manage(machine: &Machine, line: &str) -> String {
    let finished =
        machine.run(&["extensions"].into_iter().chain(line.split(' ')).collect::<Vec<_>>());
    assert_eq!(finished.code, Some(0), "{}", finished.err);
    finished.out
}

#[track_caller]
fn refusal(machine: &Machine, line: &str) -> String {
    let finished =
        machine.run(&["extensions"].into_iter().chain(line.split(' ')).collect::<Vec<_>>());
    assert_eq!(finished.code, Some(1), "{}", finished.out);
    finished.out + &finished.err
}

fn go(machine: &Machine) -> String {
    machine.run(&["-p", "/go"]).out.trim().to_owned()
}

const READS_HOME: &str = "(await $.env.get('HOME') ? 'granted' : 'refused')";

#[test]
fn a_git_source_is_pinned_and_an_update_shows_what_more_it_asks_for() {
    let machine = machine();
    let first = commit(&machine, "'low'");
    let install = format!("install {} --subfolder mods/tide --yes", url(&machine));
    assert_has(&manage(&machine, &install), &format!("Installed tide at {first}."));
    assert_has(&manage(&machine, "update tide"), "up to date");
    commit(
        &machine,
        "'high' || $.process.run(['git', 'log']) || $.http.fetch('https://tides.example/a')",
    );
    assert_eq!(go(&machine), "low");
    let shown = refusal(&machine, "update tide");
    for more in ["run git", "fetch from tides.example", "add --yes"] {
        assert_has(&shown, more);
    }
    assert_eq!(go(&machine), "low");
    manage(&machine, "update tide --yes");
    assert_eq!(go(&machine), "high");
    assert_has(&manage(&machine, "show tide"), "may: none");
    manage(&machine, &format!("{install} --ref {first}"));
    assert_eq!(go(&machine), "low");
    let copies = walkdir::WalkDir::new(machine.scratch.path("home/extensions"));
    assert!(copies.into_iter().all(|entry| entry.unwrap().file_name() != "node_modules"));
}

#[test]
fn a_source_runs_nothing_and_reaches_nothing_outside_itself() {
    let machine = machine();
    machine.scratch.write("repo/.gitattributes", "* filter=mark\n");
    commit(&machine, "1");
    let ran = machine.scratch.path("ran");
    machine
        .scratch
        .write("gitconfig", format!("[filter \"mark\"]\nsmudge = touch {}\n", ran.display()));
    let mut install = machine.command(&[
        "extensions",
        "install",
        &url(&machine),
        "--subfolder",
        "mods/tide",
        "-y",
    ]);
    assert!(
        install
            .env("GIT_CONFIG_GLOBAL", machine.scratch.path("gitconfig"))
            .output()
            .unwrap()
            .status
            .success()
    );
    assert!(!ran.exists());
    assert_has(
        &refusal(&machine, &format!("install {} --subfolder .. -y", url(&machine))),
        "leads out",
    );
    assert_has(
        &refusal(&machine, &format!("install {} --ref nowhere -y", url(&machine))),
        "nowhere",
    );
}

#[test]
fn a_marketplace_names_folders_and_repositories() {
    let machine = machine();
    let first = commit(&machine, "'low'");
    let pinned =
        json!({ "source": "git-subdir", "url": url(&machine), "path": "mods/tide", "sha": first });
    let plugins = json!([
        { "name": "tide", "source": "./mods/tide", "description": "Tides" },
        { "name": "old", "source": pinned },
        { "name": "packed", "source": { "source": "npm", "package": "tide" } },
    ]);
    let listing = json!({ "name": "sea", "plugins": plugins });
    machine.scratch.write("repo/.claude-plugin/marketplace.json", listing.to_string());
    commit(&machine, "'high'");
    assert_has(&refusal(&machine, "install tide@sea -y"), "marketplace add");
    manage(&machine, &format!("marketplace add {}", url(&machine)));
    assert_has(&manage(&machine, "marketplace list sea"), "tide@sea\tTides");
    for (name, answer) in [("old", "low"), ("tide", "high")] {
        manage(&machine, &format!("install {name}@sea -y"));
        assert_eq!(go(&machine), answer);
    }
    assert_has(&refusal(&machine, "install packed@sea -y"), "install its folder");
    commit(&machine, "'higher'");
    manage(&machine, "update tide -y");
    assert_eq!(go(&machine), "higher");
}

#[test]
fn a_plugin_of_claude_code_is_imported() {
    let machine = machine();
    commit(&machine, "'low'");
    let with_claude_code = |args: &[&str], folder: &str| {
        let install = json!({ "scope": "user", "installPath": machine.scratch.path(folder) });
        let record = json!({ "version": 2, "plugins": { "tide@sea": [install] } });
        machine.scratch.write("claude/plugins/installed_plugins.json", record.to_string());
        let mut command = machine.command(&[&["extensions"], args, &["tide", "--yes"]].concat());
        command.env("CLAUDE_CONFIG_DIR", machine.scratch.path("claude")).output().unwrap();
    };
    std::fs::rename(machine.scratch.path("repo/mods/tide"), machine.scratch.path("first")).unwrap();
    with_claude_code(&["import"], "first");
    assert_eq!(go(&machine), "low");
    manage(&machine, "grant tide --env HOME");
    commit(&machine, READS_HOME);
    with_claude_code(&["update"], "repo/mods/tide");
    assert_eq!(go(&machine), "granted");
}

#[test]
fn grants_and_options_change_without_an_editor() {
    let machine = machine();
    commit(&machine, &format!("[options.height, {READS_HOME}]"));
    manage(&machine, "install ../repo/mods/tide --yes");
    assert_eq!(go(&machine), "2,refused");
    manage(&machine, "grant tide --env HOME");
    manage(&machine, "config tide height 7");
    assert_eq!(go(&machine), "7,granted");
    let shown = manage(&machine, "show tide");
    for line in [r#"command.run { command: "go" }"#, "height = 7", "may:\n  use the variable HOME"]
    {
        assert_has(&shown, line);
    }
    assert_has(&refusal(&machine, "config tide height 10"), "at most 9");
    assert_has(&refusal(&machine, "grant tide --read ~"), "cannot have");
    let settings = r#"{ "experimental": { "mods": true }, // Kept.
        "pluginConfigs": { "tide": { "grants": { "env": ["HOME"] } } } }"#;
    machine.scratch.write("home/settings.json", settings);
    manage(&machine, "revoke tide --env HOME");
    assert_eq!(go(&machine), "2,refused");
    assert_has(&machine.scratch.read("home/settings.json").unwrap(), "// Kept.");
    assert_has(&refusal(&machine, "revoke tide"), "no such grant");
}

#[test]
fn one_conversation_covers_the_opt_in_trust_and_grants() {
    let machine = machine();
    commit(&machine, &format!("{READS_HOME} || $.fs.read('a')"));
    let mut terminal =
        Terminal::run(&machine, &["extensions", "install", "../repo/mods/tide"], &[]);
    for (question, answer) in [
        ("Install it?", "y\r"),
        ("Switch them on?", "y\r"),
        ("Trust", "y\r"),
        ("read the workspace?", "n\r"),
        ("the variable HOME?", "y\r"),
    ] {
        terminal.sees(question).types(answer);
    }
    modrail_tests::eventually("the grant", || go(&machine) == "granted");
    assert_has(&manage(&machine, "show tide"), "also asks to:\n  read the workspace");
}

#[test]
fn a_shell_gets_completions() {
    assert_has(&machine().run(&["completions", "bash"]).out, "marketplace");
}
