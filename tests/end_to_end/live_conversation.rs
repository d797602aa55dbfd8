//! What Mods see of the conversation and do to it: steps, compacting, commands and skills.

use serde_json::json;

use crate::live::Live;
use crate::model::{calls, says};
use crate::{assert_has, machine_with};

#[test]
fn a_hook_on_a_step_reads_its_reply_and_outlives_its_failure() {
    let hook = "on('turn.step', async function* ($, e, next) {
        const result = yield* next({ ...e, model: 'haiku' });
        seen.push([result.stopReason, (await $.session.messages()).at(-1).text]);
        return result;
    });";
    let mut live = Live::start(hook, vec![says(&["first"]), (400, String::new())]);
    live.host.ask("one").unwrap();
    assert_has(&live.host.ask("two").unwrap_err(), "400");
    assert_eq!(live.seen(), json!([["end_turn", "first"], [null, "two"]]));
    assert_ne!(live.model.requests.lock().unwrap()[0]["model"], "haiku");
}

#[test]
fn what_a_hook_takes_out_is_not_sent_to_be_summarised() {
    let hook =
        "on('session.compact', ($, e, next) => next({ ...e, messages: e.messages.slice(-2) }));";
    let mut live = Live::start(hook, ["a", "b", "the gist"].map(|text| says(&[text])).to_vec());
    for line in ["apples", "pears", "/compact"] {
        live.host.ask(line).unwrap();
    }
    let sent = &live.sent()[2];
    assert!(sent.contains("pears") && !sent.contains("apples"), "{sent}");
}

#[test]
fn a_mod_waits_for_its_clear_and_can_hand_over_to_the_new_conversation() {
    let hook = "on('turn.complete', ($, e, next) => {
        if (e.answer === 'full') $.command.run({ command: 'clear' })
          .then(() => $.session.append({ message: { type: 'user', content: 'the handover' } }))
          .then(() => $.prompt.submit({ text: 'go on' }));
        return $.clock.sleep(20).then(() => next(e));
    });";
    let mut live = Live::start(hook, vec![says(&["full"]), says(&["fresh"])]);
    live.host.ask("apples").unwrap();
    while live.host.result().as_deref() != Ok("fresh") {}
    let sent = &live.sent()[1];
    assert!(sent.contains("the handover") && !sent.contains("apples"), "{sent}");
}

#[test]
fn a_prompt_of_a_mods_timer_runs_while_no_input_comes() {
    let hook = "on('session.start', { cwd: /./ }, ($, e, next) => (setTimeout(() => $.prompt.submit({ text: 'wake' }), 5), next(e)));";
    assert_eq!(Live::start(hook, vec![says(&["awake"])]).host.result().as_deref(), Ok("awake"));
}

#[test]
fn a_hook_that_awaits_a_queued_command_does_not_hold_its_turn_for_ever() {
    let hook = "on('turn.start', async ($, e, next) => (await $.command.run({ command: 'clear' }), next(e)));";
    assert_eq!(Live::start(hook, vec![says(&["done"])]).host.ask("one").as_deref(), Ok("done"));
}

#[test]
fn hooks_on_prompts_hear_a_markdown_command_as_it_was_typed() {
    let machine = machine_with(
        "on('prompt.submit', ($, e, next) => next({ ...e, text: e.text.replace(/^(\\/mod:review) secret/, '$1 hidden') }));",
    );
    let command =
        "---\ndescription: >\n  Reviews\n  files\n---\n$0 then $ARGUMENTS[1] for $5 or $$";
    machine.scratch.write("mod/commands/review.md", command);
    let mut live = Live::on(machine, vec![says(&["fine"])]);
    assert_has(&live.host.ask("/help").unwrap(), "Reviews files");
    live.host.ask("/mod:review secret '$0 b'").unwrap();
    assert_has(&live.sent()[0], "hidden then $0 b for $5 or $$");
}

#[test]
fn the_user_and_the_model_can_each_use_a_skill() {
    let machine =
        machine_with("on('skill.prompt', ($, e, next) => next({ ...e, text: `${e.text}!` }));");
    machine
        .scratch
        .write("mod/skills/tidy/SKILL.md", "---\ndescription: Tidies\n---\nSweep $ARGUMENTS");
    machine
        .scratch
        .write("mod/skills/own/SKILL.md", "---\ndisable-model-invocation: true\n---\nMine");
    let uses = calls(&[
        ("Skill", json!({ "skill": "mod:tidy", "args": "up" })),
        ("Skill", json!({ "skill": "own" })),
    ]);
    let mut live = Live::on(machine, vec![uses, says(&["done"])]);
    live.host.ask("/tidy down").unwrap();
    assert_has(&live.sent()[0], "Sweep down!");
    assert_has(&live.model.requests.lock().unwrap()[0]["tools"].to_string(), "mod:tidy: Tidies");
    let results = live.model.tool_results();
    assert_has(&results[0], "Sweep up!");
    assert_has(&results[1], "no skill own");
}

#[test]
fn shell_hooks_beside_modules_are_named_as_not_run() {
    let machine = machine_with("");
    let hooks = json!({ "modules": ["./register.js"], "hooks": { "Stop": [{ "hooks": [] }] } });
    machine.scratch.write("mod/hooks/hooks.json", hooks.to_string());
    assert_has(&machine.run(&["--plugin-dir", "../mod", "-p", "/help"]).err, "shell hooks of mod");
}
