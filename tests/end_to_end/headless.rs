//! `-p`, pipes and `stream-json`.

use modrail_tests::cli::{Finished, finish};
use serde_json::{Value as Json, json};

use crate::{assert_has, machine, machine_with, sample};

const TALKER: &str = "on('command.run', ($, e) => ($.ui.log('aside'), $.ui.log('detail', { to: 'debug' }), { text: e.args }));";

#[test]
fn each_output_format_has_the_result_and_the_logs() {
    let machine = machine_with(TALKER);
    let run = |more: &[&str]| {
        machine.run(&[&["--plugin-dir", "../mod", "-p", "/go word"], more].concat())
    };
    assert_eq!(
        run(&[]),
        Finished { code: Some(0), out: "word\n".into(), err: "[mod] aside\n".into() }
    );
    assert_eq!(
        run(&["--debug", "--isolation", "thread"]).err,
        "[mod] aside\n[mod] (debug) detail\n"
    );
    let log = json!({ "plugin": "mod", "text": "aside" });
    let lines = |format| {
        run(&["--output-format", format])
            .out
            .lines()
            .map(|line| line.parse().unwrap())
            .collect::<Vec<Json>>()
    };
    assert_eq!(
        lines("json"),
        [json!({ "type": "result", "is_error": false, "result": "word", "logs": [log] })]
    );
    let streamed = [
        json!({ "type": "system", "subtype": "ui_log", "data": log }),
        json!({ "type": "result", "is_error": false, "result": "word" }),
    ];
    assert_eq!(lines("stream-json"), streamed);
}

#[test]
fn a_pipe_gives_turns_until_quit_and_reload_resets_the_mods() {
    let input =
        "\u{feff}/hello a\r\n\r\n/clear\n/hello b\n/reload\n/hello c\n/help\n/quit\n/hello never";
    let finished = finish(&mut machine().command(&["--plugin-dir", &sample("hello-mod")]), input);
    let lines: Vec<_> = finished.out.lines().collect();
    assert_eq!(
        lines[..3],
        [
            "Hello, a! That is greeting number 1.",
            "Hello, b! That is greeting number 2.",
            "Hello, c! That is greeting number 1."
        ]
    );
    assert_eq!(
        (lines.last(), finished.code),
        (Some(&"/hello [name]      Greet someone (hello-mod)"), Some(0))
    );
}

#[test]
fn a_mods_text_cannot_control_the_terminal_or_pass_for_another_line() {
    let machine = machine_with(
        r"on('command.run', ($) => ($.ui.log('a\nmodrail: b\r'), { text: '\x1b[2J\x9b\u202e' }));",
    );
    let finished = machine.run(&["--plugin-dir", "../mod", "-p", "/go"]);
    assert_eq!(
        (&*finished.out, &*finished.err),
        ("\\u{1b}[2J\\u{9b}\\u{202e}\n", "[mod] a\n  modrail: b\\r\n")
    );
}

#[test]
fn a_failed_guard_stops_its_call_unless_it_is_optional_and_either_is_shown() {
    let machine = machine_with("on('tool.call', ($, e) => e.missing.field);");
    machine.scratch.write("workspace/a", "content");
    let run =
        || machine.run(&["--plugin-dir", "../mod", "-p", r#"/tool read_file {"file_path": "a"}"#]);
    let refused = run();
    assert_eq!((refused.code, &*refused.out), (Some(1), ""));
    assert_has(&refused.err, "mod failed on tool.call, which was therefore refused: TypeError");
    assert_has(&refused.err, "set pluginConfigs.mod.optional");
    let optional = r#"{ "pluginConfigs": { "mod": { "optional": true } } }"#;
    machine.scratch.write("home/settings.json", optional);
    let finished = run();
    assert_eq!(finished.out, "content\n");
    assert_has(
        &finished.err,
        "mod failed on tool.call and was skipped: TypeError: cannot read property 'field' of undefined (at hooks/register.js:2:",
    );
}

#[test]
fn an_interrupt_cancels_the_turn_which_still_has_a_result() {
    let machine = machine_with(
        "let n = 0; on('command.run', ($, e) => (n++, e.args ? new Promise(() => {}) : { text: `${n}` }));",
    );
    let mut host = machine.stream(&["--plugin-dir", "../mod"]);
    host.interrupt();
    assert_eq!(host.ask("/go").as_deref(), Ok("1"));
    host.say("/go hang");
    host.interrupt();
    assert_eq!(host.result(), Err("cancelled".to_owned()));
    assert_eq!(
        host.events,
        [
            json!({ "type": "control_response", "response": { "subtype": "success", "request_id": "1" } })
        ]
    );
    assert!(host.ask("/go").is_ok_and(|count| count != "1"), "the Mod keeps its state");
}

#[test]
fn a_line_that_cannot_be_read_gets_an_error_and_the_run_goes_on() {
    let machine = machine_with(TALKER);
    let mut host = machine.stream(&["--plugin-dir", "../mod"]);
    for (line, cause) in [
        ("{oops", "line 1 of the input cannot be read: it is not JSON"),
        (r#"{"type":"user"}"#, "message.content"),
        (&"x".repeat(17 << 20), "16 MiB"),
    ] {
        host.send(line);
        assert_has(&host.result().unwrap_err(), cause);
    }
    host.send(
        json!({ "type": "user", "message": { "content": [{ "type": "text", "text": "/go on" }] } }),
    );
    assert_eq!(host.result().as_deref(), Ok("on"));
}

#[test]
fn a_plugin_that_cannot_load_gives_one_message_and_a_failing_exit() {
    let machine = machine();
    let scratch = &machine.scratch;
    scratch.write("manifest/.claude-plugin/plugin.json", "{\n  \"name\": }");
    scratch.mod_with_entry("syntax", "a.ts", "// é\r\nconst é: = 1;");
    scratch.mod_with_entry("import", "a.js", "import './gone.js';");
    scratch.mod_with_entry("nested", "a.ts", "(".repeat(256 << 10));
    scratch.mod_with_entry("latin", "a.js", b"// caf\xe9");
    scratch.mod_with_body("cycle", "");
    scratch.plugin("cycle", &json!({ "dependencies": ["cycle"] }));
    let cases = [
        (
            "manifest",
            "../manifest cannot load: .claude-plugin/plugin.json is not valid JSON: Unexpected close brace on line 2 column 11",
        ),
        ("syntax", "syntax cannot load: hooks/a.ts:2:10: syntax error"),
        (
            "import",
            "import cannot load: hooks/a.js:1:8: it imports \"./gone.js\", but there is no hooks/gone.js",
        ),
        ("nested", "nested too deeply"),
        ("latin", "hooks/a.js is not valid UTF-8"),
        ("cycle", "cycle -> cycle"),
        ("absent", "../absent cannot load: the folder cannot be opened"),
    ];
    for ((name, message), isolation) in
        cases.into_iter().flat_map(|case| [(case, "process"), (case, "thread")])
    {
        let finished = machine.run(&[
            "--plugin-dir",
            &format!("../{name}"),
            "--isolation",
            isolation,
            "-p",
            "/help",
        ]);
        assert_eq!(
            (finished.code, &*finished.out, finished.err.lines().count()),
            (Some(1), "", 1),
            "{finished:?}"
        );
        assert_has(&finished.err, message);
    }
}

#[test]
fn files_load_as_people_save_them() {
    let machine = machine();
    let utf16 = |text: &str| {
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()
    };
    let field = json!({ "type": "string", "title": "T", "description": "D" });
    machine.scratch.write(
        "mód 日本/.claude-plugin/plugin.json",
        format!("\u{feff}{:#}", json!({ "name": "saved", "userConfig": { "word": field } }))
            .replace('\n', "\r\n"),
    );
    machine.scratch.write(
        "mód 日本/hooks/hooks.json",
        utf16("{ \"modules\": [\".\\\\señal.ts\",], /* mine */ }"),
    );
    let source = format!(
        "\u{feff}export function register(on, options) {{\r\n{}\r\non('command.run', () => ({{ text: `${{options.word}}\r\n\0` }})); }}",
        modrail_tests::registrar(&["go"])
    );
    machine.scratch.write("mód 日本/hooks/señal.ts", source);
    machine.scratch.write("home/settings.json", "\u{feff}// Mine.\r\n{ \"pluginConfigs\": { \"saved\": { \"options\": { \"word\": \"größe\", } } } }");
    machine.scratch.write("system.json", "");
    assert_eq!(
        machine.stream(&["--plugin-dir", "../mód 日本"]).ask("/go").as_deref(),
        Ok("größe\n\0")
    );
}

#[test]
fn a_named_pipe_in_a_plugin_is_refused_without_waiting() {
    let machine = machine();
    machine.scratch.mod_with_entry("piped", "a.js", "import './fifo.js';");
    assert!(machine.program("mkfifo").arg("../piped/hooks/fifo.js").status().unwrap().success());
    assert_has(
        &machine.run(&["--plugin-dir", "../piped", "-p", "/help"]).err,
        "it is not a regular file",
    );
}

#[test]
fn settings_that_are_wrong_name_the_file_and_the_key() {
    let machine = machine();
    machine
        .scratch
        .write("home/settings.json", r#"{ "pluginConfigs": { "guard": { "required": "yes" } } }"#);
    let finished = machine.run(&["-p", "/help"]);
    assert_eq!(finished.code, Some(1));
    assert_has(&finished.err, "home/settings.json: pluginConfigs.guard.required: invalid type");
}

#[test]
fn safe_mode_says_how_to_turn_mods_on_and_opens_no_plugin() {
    let finished = machine().run(&["--safe-mode", "--plugin-dir", "../absent", "-p", "/help"]);
    assert_eq!(finished.code, Some(0));
    assert_eq!(
        finished.err,
        "modrail: Mods are off because safe mode is on, so ../absent did not load; leave out --safe-mode\n"
    );
}

#[test]
fn a_workspace_cannot_switch_off_a_required_mod() {
    let machine = machine_with("on('command.run', () => ({ text: 'guarded' }));");
    machine.scratch.write("workspace/.modrail/settings.json", r#"{ "disableAllHooks": true }"#);
    machine.run(&["trust"]);
    let go = || machine.run(&["--plugin-dir", "../mod", "-p", "/go"]);
    assert_has(&go().err, "disableAllHooks is set");
    let required = r#"{ "pluginConfigs": { "mod": { "required": true } } }"#;
    machine.scratch.write("home/settings.json", required);
    assert_eq!(go().out, "guarded\n");
}

#[test]
fn a_session_end_hook_that_hangs_is_reported() {
    let machine = machine_with("on('session.end', () => new Promise(() => {}));");
    let finished = machine.run(&["--plugin-dir", "../mod", "-p", "/help"]);
    assert_has(&finished.err, "the session.end hooks did not finish");
}

#[test]
fn a_stale_or_damaged_cache_is_never_run() {
    let machine = machine();
    let write = |word: &str| {
        let body = format!(
            "on('command.run', () => ({{ text: '{word}' }})); {}",
            modrail_tests::registrar(&["go"])
        );
        machine.scratch.mod_with_entry(
            "mod",
            "a.ts",
            format!("export function register(on: any) {{ {body} }}"),
        );
    };
    let run = || machine.run(&["--plugin-dir", "../mod", "-p", "/go"]).out;
    for word in ["first", "other"] {
        write(word);
        assert_eq!([run(), run()], [format!("{word}\n"), format!("{word}\n")]);
    }
    let file =
        machine.scratch.path("home/cache").read_dir().unwrap().next().unwrap().unwrap().path();
    let whole = std::fs::read(&file).unwrap();
    let mut changed = whole.clone();
    changed[whole.windows(5).position(|bytes| bytes == b"other").unwrap()] = b'x';
    for damaged in [&changed[..], &whole[..whole.len() / 2], &[]] {
        std::fs::write(&file, damaged).unwrap();
        assert_eq!((run(), std::fs::read(&file).unwrap()), ("other\n".to_owned(), whole.clone()));
    }
}

#[test]
fn the_cache_makes_room_by_removing_its_oldest_files() {
    let machine = machine();
    for (name, age) in [("old.compiled", 2), ("new.compiled", 1), ("not-ours", 3)] {
        machine.scratch.write(&format!("home/cache/{name}"), "");
        let path = machine.scratch.path(&format!("home/cache/{name}"));
        let file = std::fs::File::options().write(true).open(path).unwrap();
        file.set_len(40 << 20).unwrap();
        file.set_modified(std::time::SystemTime::now() - std::time::Duration::from_secs(60 * age))
            .unwrap();
    }
    machine.run(&["--plugin-dir", &crate::sample("hello-mod"), "-p", "/hello"]);
    let is_there = |name| machine.scratch.path(&format!("home/cache/{name}")).exists();
    assert_eq!(["old.compiled", "new.compiled", "not-ours"].map(is_there), [false, true, true]);
}
