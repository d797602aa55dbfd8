//! Whole turns against a scripted model: what hooks hear, and what their answers come to.

use serde_json::json;

use crate::live::Live;
use crate::model::{calls, says};
use crate::{assert_has, machine_with};

#[test]
fn each_gate_before_a_run_can_stop_it() {
    for hook in [
        "on('tool.call', () => ({ deny: 'no way' }));",
        "on('tool.run', () => ({ deny: 'no way' }));",
        "on('tool.check', () => ({ decision: 'deny', reason: 'no way' }));",
        "on('classic.PreToolUse', () => ({ deny: 'no way' }));",
        "on('tool.run', () => { throw new Error('no way'); });",
    ] {
        let live = Live::after_command(hook, "touch ran");
        assert_eq!(live.machine.scratch.read("workspace/ran"), None, "{hook}");
        assert_has(&live.model.tool_results()[0], "no way");
    }
}

#[test]
fn each_way_to_redact_a_result_keeps_it_from_the_model() {
    let hide =
        "const hide = (value) => JSON.parse(JSON.stringify(value).replaceAll('s3cret', 'hidden'));";
    for hook in [
        "on('tool.call', async ($, e, next) => ({ result: hide((await next(e)).result) }));",
        "on('classic.PostToolUse', ($, e) => ({ updatedToolOutput: hide(e.tool_response) }));",
        "on('session.append', ($, e, next) => next(hide(e)));",
    ] {
        let live = Live::after_command(&format!("{hide} {hook}"), "echo s3''cret");
        assert_eq!(live.model.tool_results(), ["hidden"], "{hook}");
        assert!(!live.sent()[1].contains("s3cret"), "{hook}");
    }
}

#[test]
fn a_classic_hook_rewrites_the_input_and_adds_context() {
    let hook = "on('classic.PreToolUse', () => ({ updatedInput: { command: 'touch new' }, additionalContext: ['Mind the gap'] }));";
    let live = Live::after_command(hook, "touch old");
    let read = |name| live.machine.scratch.read(&format!("workspace/{name}"));
    assert_eq!((read("old"), read("new")), (None, Some(String::new())));
    assert_has(&live.sent()[1], "Mind the gap");
}

#[test]
fn the_transcript_has_standard_names_and_usage_has_a_window() {
    let hook = "on('turn.complete', async ($, e, next) => {
        const [use] = (await $.session.messages()).flatMap((message) => message.toolUses);
        seen.push(use.tool, use.text, (await $.session.usage()).context.window);
        return next(e);
    });";
    assert_eq!(Live::after_command(hook, "echo hi").seen(), json!(["Bash", "hi", 200_000]));
}

#[test]
fn a_stop_hook_has_the_model_go_on() {
    let hook =
        "on('classic.Stop', ($, e) => (e.stop_hook_active ? {} : { block: 'Run the tests' }));";
    let mut live = Live::start(hook, vec![says(&["first"]), says(&["second"])]);
    assert_has(&live.host.ask("Do it").unwrap(), "second");
    assert_has(&live.sent()[1], "Run the tests");
}

#[test]
fn a_stopped_prompt_never_reaches_the_model() {
    for hook in [
        "on('prompt.submit', () => ({ drop: 'not now' }));",
        "on('classic.UserPromptSubmit', () => ({ block: 'not now' }));",
    ] {
        let mut live = Live::start(hook, vec![says(&["never"])]);
        assert_has(&format!("{:?}", live.host.ask("Do it")), "not now");
        assert_eq!(live.sent(), [""; 0]);
    }
}

#[test]
fn clear_keeps_the_mods_and_compact_keeps_a_summary() {
    let hook = "on('turn.start', ($, e, next) => (seen.push('turn'), next(e)));";
    let replies = ["one", "two", "the gist", "three"].map(|text| says(&[text]));
    let mut live = Live::start(hook, replies.to_vec());
    for line in ["apples", "/clear", "pears", "/compact", "plums"] {
        live.host.ask(line).unwrap();
    }
    let sent = live.sent();
    assert!(!sent[1].contains("apples"), "{}", sent[1]);
    assert!(sent[3].contains("the gist") && !sent[3].contains("pears"), "{}", sent[3]);
    assert_eq!(live.seen(), json!(["turn", "turn", "turn"]));
}

#[test]
fn a_subagent_is_heard_and_its_calls_are_guarded() {
    let hooks = "on('agent.spawn', ($, e, next) => (seen.push(e.prompt), next(e)));
        on('tool.call', { tool: 'Bash' }, ($, e) => (seen.push(typeof e.agentId), { deny: 'no' }));";
    let task = json!({ "description": "Look", "prompt": "Look around" });
    let shell = calls(&[("run_shell_command", json!({ "command": "touch ran" }))]);
    let replies = vec![calls(&[("Agent", task)]), shell, says(&["nothing here"]), says(&["done"])];
    let mut live = Live::start(hooks, replies);
    assert_eq!(live.host.ask("Do it").as_deref(), Ok("done"));
    assert_has(&live.model.tool_results()[0], "nothing here");
    assert_eq!(live.seen(), json!(["Look around", "string"]));
    assert_eq!(live.machine.scratch.read("workspace/ran"), None);
}

#[test]
fn instruction_files_and_markdown_commands_reach_the_model() {
    let machine = machine_with("");
    machine.scratch.write("workspace/CLAUDE.md", "Use tabs.");
    machine
        .scratch
        .write("mod/commands/review.md", "---\ndescription: Reviews\n---\nRead $ARGUMENTS.");
    let mut live = Live::on(machine, vec![says(&["fine"])]);
    assert_eq!(live.host.ask("/mod:review main.rs").as_deref(), Ok("fine"));
    assert_has(&live.sent()[0], "Use tabs.");
    assert_has(&live.sent()[0], "Read main.rs.");
}

#[test]
fn an_answer_that_cannot_be_honoured_and_a_hook_that_never_fires_are_named() {
    let hooks = "on('classic.PostToolBatch', () => ({ watchPaths: ['a'] }));
        on('classic.WorktreeCreate', ($, e, next) => next(e));";
    let live = Live::after_command(hooks, "true");
    let events = json!(live.host.events).to_string();
    assert_has(&events, "watchPaths");
    assert_has(&events, "classic.WorktreeCreate");
}

#[test]
fn a_method_that_cannot_be_honoured_gives_its_soft_answer() {
    let hook = "on('command.run', async ($, e, next) => {
        seen.push((await $.prompt.fill({ text: 'a' })).isFilled, (await $.ui.copy({ text: 'a' })).isCopied);
        return next(e);
    });";
    assert_eq!(Live::start(hook, Vec::new()).seen(), json!([false, false]));
}

#[test]
fn what_a_timers_callback_throws_is_reported() {
    let machine = machine_with(
        "on('command.run', ($) => (setTimeout(async () => { throw new Error('lost'); }), new Promise((answer) => setTimeout(answer, 1, {}))));",
    );
    let errors = machine.run(&["--plugin-dir", "../mod", "-p", "/go"]).err;
    assert_has(&errors, "nothing handles: lost (at hooks/register.js:2:");
}

#[test]
fn a_tool_call_is_fired_by_its_standard_name() {
    let machine =
        machine_with("on('tool.call', { tool: 'Bash' }, ($, e) => ({ deny: e.command }));");
    let event = r#"{"tool": "Bash", "command": "not this"}"#;
    assert_has(
        &machine.run(&["fire", "tool.call", event, "--plugin-dir", "../mod"]).err,
        "not this",
    );
}

#[test]
fn built_ins_behave_as_in_other_engines() {
    let hook = r"const day = new Date(Date.UTC(2025, 0, 6, 9, 5, 3, 250));
        'key=7;'.replace(/(\w+)=(\d)/, '');
        seen.push(RegExp.$2, RegExp.rightContext, new TypeError('odd').stack.split('\n')[0]);
        seen.push(import.meta.url.endsWith('/mod/hooks/register.js'), import.meta.dir.endsWith('/mod/hooks'));
        const show = (options) => day.toLocaleString('en-GB', { timeZone: 'UTC', ...options });
        seen.push(show({ weekday: 'narrow' }), show({ minute: '2-digit', second: '2-digit', fractionalSecondDigits: 2 }));
        seen.push(show({ timeZone: 'Asia/Tokyo', day: 'numeric', month: 'numeric', timeZoneName: 'longOffset' }));
        seen.push((-2500000).toLocaleString('en', { notation: 'compact', style: 'currency', currency: 'EUR' }));";
    let expected = json!([
        "7",
        ";",
        "TypeError: odd",
        true,
        true,
        "M",
        "05:03.25",
        "06/01, GMT+09:00",
        "-€2.5M"
    ]);
    assert_eq!(Live::start(hook, Vec::new()).seen(), expected);
}

#[test]
fn an_unhandled_rejection_is_reported_at_its_call_and_a_handled_one_is_not() {
    let machine = machine_with(
        "on('command.run', async ($) => {
           const late = Promise.reject(new Error('handled later'));
           $.fs.read('/etc/hostname');
           await $.clock.sleep(1).then(() => $.fs.read('/etc/hostname')).catch(() => {});
           await late.catch(() => {});
           throw new Error('of the hook');
         });",
    );
    let errors = machine.run(&["--plugin-dir", "../mod", "-p", "/go"]).err;
    let unhandled: Vec<_> =
        errors.lines().filter(|line| line.contains("nothing handles")).collect();
    assert_eq!(unhandled.len(), 1, "{errors}");
    assert_has(unhandled[0], "hooks/register.js:4:");
}
