//! `modrail init`, `test` and `validate`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use modrail_tests::checkout;
use modrail_tests::cli::{Finished, Machine};
use serde_json::{Value as Json, json};

use crate::{assert_has, machine, machine_with};

/// Each `(pass) name` or `(fail) name`.
fn verdicts(out: &str) -> Vec<&str> {
    let lines = out.lines().filter(|line| line.starts_with('('));
    lines.map(|line| line.rsplit_once(" [").unwrap().0).collect()
}

/// Runs one test file, whose body starts on line 2.
fn run_tests(machine: &Machine, body: &str, flags: &[&str]) -> Finished {
    let imports = "import { expect, test } from 'claude-code/testing';";
    machine.scratch.write("mod/a.test.ts", format!("{imports}\n{body}"));
    machine.run(&[&["test", "../mod"], flags].concat())
}

#[test]
fn the_suites_come_out_as_they_do_on_claude_code() {
    let suites = checkout().join("tests/suites");
    let expected = std::fs::read_to_string(suites.join("expected.txt")).unwrap();
    let expected: Vec<_> = expected.lines().map(|line| line.split_once(' ').unwrap()).collect();
    for topic in expected.chunk_by(|a, b| a.0 == b.0) {
        let (folder, lines): (_, Vec<_>) =
            (topic[0].0, topic.iter().map(|(_, line)| *line).collect());
        let finished = machine().run(&["test", suites.join(folder).to_str().unwrap()]);
        assert_eq!(verdicts(&finished.out), lines, "{}", finished.out);
        assert_eq!(finished.code, Some((folder == "must-fail").into()));
    }
}

#[test]
fn a_new_mod_validates_passes_its_test_and_runs() {
    let machine = machine();
    assert_eq!(machine.run(&["init", "Grüße mod"]).code, Some(0));
    assert_has(&machine.run(&["validate", "Grüße mod"]).out, "calls: command.register");
    assert_has(
        &machine.run(&["test", "Grüße mod"]).out,
        "1 pass\n 0 fail\nRan 1 test across 1 file.",
    );
    assert_eq!(machine.run(&["--plugin-dir", "Grüße mod", "-p", "/greet"]).out, "Hello, world!\n");
    assert_has(&machine.run(&["init", "Grüße mod"]).err, "already has something in it");
}

#[test]
fn a_failure_has_a_diff_and_the_line_of_typescript() {
    let body = "type Unused = number;\ntest('differs', () => {\n  expect({ a: 1, b: 2 }).toEqual({ a: 1, b: 3 });\n});";
    let finished = run_tests(&machine_with(""), body, &[]);
    assert_has(&finished.out, "  -  b: 3,\n  +  b: 2,\n");
    assert_has(&finished.out, "a.test.ts:4:");
    assert_eq!(finished.code, Some(1));
}

#[test]
fn a_test_that_spins_is_stopped_and_the_rest_run() {
    let body = "test('loops', { timeoutMs: 50 }, () => { for (;;); });
        test('cannot be interrupted', { timeoutMs: 50 }, () => { for (;;) Array(2 ** 32 - 1).reverse(); });
        test('its Mod loops', { timeoutMs: 500 }, ($) => $.command.run({ command: 'go', args: '' }));
        test('is calm', () => expect(1).toBe(1));";
    let finished = run_tests(&machine_with("on('command.run', () => { for (;;); });"), body, &[]);
    let expected =
        ["(fail) loops", "(fail) cannot be interrupted", "(fail) its Mod loops", "(pass) is calm"];
    assert_eq!(verdicts(&finished.out), expected);
}

#[test]
fn a_fault_of_the_file_is_a_failure_of_its_own() {
    let machine = machine_with("");
    let cases: [(&str, &[&str]); 3] = [
        ("throw new Error('early');", &["(fail) the file did not load"]),
        ("", &["(fail) the file did not load"]),
        (
            "test('a', () => void Promise.reject(new Error('lost')));",
            &["(pass) a", "(fail) the file ran to its end"],
        ),
    ];
    for (body, expected) in cases {
        let finished = run_tests(&machine, body, &[]);
        assert_eq!(
            (verdicts(&finished.out), finished.code),
            (expected.to_vec(), Some(1)),
            "{body}"
        );
    }
    assert_eq!(machine.run(&["test", "missing"]).code, Some(1));
}

#[test]
fn the_filter_picks_tests_and_junit_escapes_them() {
    let (machine, body) =
        (machine_with(""), "test('a <b>', () => expect(1).toBe(2)); test('c', () => {});");
    assert_eq!(verdicts(&run_tests(&machine, body, &["-t", "c"]).out), ["(pass) c"]);
    assert_has(&run_tests(&machine, body, &["-t", "z"]).err, "no test's name contains");
    let xml = run_tests(&machine, body, &["--reporter", "junit"]).out;
    assert!(xml.starts_with("<?xml"), "{xml}");
    for part in [r#"tests="2""#, r#"failures="1""#, r#"name="a &lt;b&gt;""#] {
        assert_has(&xml, part);
    }
}

#[test]
fn watch_runs_again_after_a_change() {
    let machine = machine_with("");
    run_tests(&machine, "test('first', () => {});", &[]);
    let mut command = machine.command(&["test", "../mod", "--watch"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let saw_first = lines.any(|line| line.starts_with("(pass) first"));
    run_tests(&machine, "test('second', () => {});", &[]);
    let saw_second = lines.any(|line| line.starts_with("(pass) second"));
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(saw_first && saw_second);
}

#[test]
fn validate_fails_only_for_what_stops_a_load() {
    let body =
        "on('sesion.start', () => {}); on('tool.call', { tool: [] }, ($) => $.fs.raed('a'));";
    let finished = machine_with(body).run(&["validate", "../mod", "--json"]);
    let report: Json = serde_json::from_str(&finished.out).unwrap();
    assert_eq!((finished.code, &report["loads"]), (Some(1), &json!(false)));
    assert_has(report["errors"][0].as_str().unwrap(), "did you mean `session.start`?");
    for (at, part) in ["can never fire", "did you mean `fs.read`?"].iter().enumerate() {
        assert_has(report["warnings"][at].as_str().unwrap(), part);
    }
    let warned = machine_with("on('tool.call', { tool: [] }, ($) => $.process.run(['git']));");
    let listed = warned.run(&["validate", "../mod"]);
    assert_eq!(
        [listed.code, warned.run(&["validate", "../mod", "--strict"]).code],
        [Some(0), Some(1)]
    );
    assert_has(&listed.out, "tool.call { tool: [] }");
    assert_has(&listed.out, "programs: git");
    let importing = crate::machine();
    let source =
        "import { A } from './types'; import { b } from './gone'; export function register() {}";
    importing.scratch.mod_with_entry("mod", "register.ts", source);
    importing.scratch.write("mod/hooks/types.d.ts", "export type A = 1;");
    let refused = importing.run(&["validate", "../mod"]);
    assert_eq!((refused.code, refused.err.lines().count()), (Some(1), 1), "{}", refused.err);
    assert_has(&refused.err, "./gone");
    let source = "import type { B } from './gone'; export function register() {}";
    importing.scratch.mod_with_entry("mod", "register.ts", source);
    let warned = importing.run(&["validate", "../mod"]);
    assert_eq!(warned.code, Some(0));
    assert_has(&(warned.out + &warned.err), "./gone");
    let misspelt = machine_with("on('tool.cal', () => {});").run(&["validate", "../mod"]);
    assert_has(&misspelt.err, "hooks/register.js:2:1");
    assert_has(&misspelt.err, "did you mean `tool.call`?");
    let wide = machine_with("on('turn.start', () => {});");
    let codes = ["core", "full"]
        .map(|profile| wide.run(&["validate", "../mod", "--profile", profile]).code);
    assert_eq!((misspelt.code, codes), (Some(1), [Some(1), Some(0)]));
}

#[test]
fn a_test_can_act_on_what_it_has_rendered_and_dispose_of_a_command() {
    let machine = machine_with(
        "on('ui.render', ($, e) => $.ui.resolve(e).Button({ key: 1, label: 'One', onPress: async () =>
           (await $.command.register({ name: 'a', description: 'A' })).dispose() }));",
    );
    let body = "test('presses', async ($, on) => {
        on('command.register', () => ({ value: { command: 'a' } }));
        await $.ui.render({ surface: 'terminal', component: 'Pane', requestId: 'r', props: {} });
        expect(await $.ui.press({ plugin: 'mod', key: '1' })).toEqual({ element: '1' });
        await expect($.ui.press({ plugin: 'mod', key: '2' })).rejects.toThrow('no Button');
        expect(undefined).not.toContain('a');
    });";
    let finished = run_tests(&machine, body, &[]);
    assert_eq!(verdicts(&finished.out), ["(pass) presses"], "{}", finished.out);
}

#[test]
fn common_slips_are_given_a_place_or_a_hint() {
    let body = "on('command.run', { command: '/go' }, ($) => $.fs.readFile('a'));";
    let machine = machine_with(body);
    let said = machine.run(&["validate", "../mod"]).out;
    assert_has(&said, "hooks/register.js:2:1: the hook on `command.run` can never fire");
    assert_has(&said, "did you mean `fs.read`?");
    machine.scratch.write("mod/hooks/lib.js", "export const one = 1;");
    let entry = "\nimport { two } from './lib.js'; export const register = () => two;";
    machine.scratch.write("mod/hooks/register.js", entry);
    assert_has(&machine.run(&["validate", "../mod"]).err, "hooks/register.js:2:21: SyntaxError");
}

#[test]
fn a_misspelt_matcher_on_tools_is_a_warning_and_an_unknown_argument_is_none() {
    let validate = |matcher: &str| {
        let body = format!("on('tool.call', {matcher}, () => ({{ deny: 'no' }}));");
        machine_with(&body).run(&["validate", "../mod", "--strict"])
    };
    for (matcher, hint) in [
        ("{ tool: 'Bash', comand: /rm/ }", "did you mean `command`?"),
        ("{ tool: ['Read', 'Write'], filepath: /env/ }", "did you mean `file_path`?"),
        ("{ tol: 'Bash' }", "did you mean `tool`?"),
        ("{ tool: 'bash' }", "which Mods know as `Bash`"),
    ] {
        let finished = validate(matcher);
        assert_has(&finished.out, hint);
        assert_eq!(finished.code, Some(1));
    }
    for matcher in [
        "{ tool: ['bash', 'Bash'] }",
        "{ tool: 'Grep', multiline: true }",
        "{ tool: 'mcp__a__b', tools: 1 }",
    ] {
        assert_eq!(validate(matcher).code, Some(0), "{matcher}");
    }
}

#[test]
fn validate_refuses_unclear_tool_names_until_the_settings_choose() {
    let machine = machine_with(
        "on('tool.call', ($, e, next) => (e.tool === 'run_shell_command' ? { deny: 'no' } : next(e)));",
    );
    assert_has(&machine.run(&["validate", "../mod"]).err, "it is not clear by which names");
    machine
        .scratch
        .write("home/settings.json", r#"{ "pluginConfigs": { "mod": { "toolNames": "host" } } }"#);
    assert_eq!(machine.run(&["validate", "../mod"]).code, Some(0));
}
