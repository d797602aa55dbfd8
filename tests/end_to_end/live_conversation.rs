//! What Mods see of the conversation and do to it: steps, compacting, commands and skills.

use serde_json::json;

use crate::live::Live;
use crate::model::{Model, calls, says};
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
fn a_hook_can_block_the_expansion_of_a_command_that_a_mod_runs() {
    let machine = machine_with(
        "let heard;
         on('command.run', { command: 'go' }, ($) => (setTimeout(() => $.command.run({ command: 'mod:tidy', args: 'up' }), 5), {}));
         on('prompt.submit', ($, e, next) => ((heard = e.origin.kind), next(e)));
         on('classic.UserPromptExpansion', ($, e) => ({ block: `${heard} ${e.command_args}` }));",
    );
    machine.scratch.write("mod/commands/tidy.md", "Sweep");
    let mut live = Live::on(machine, vec![]);
    live.host.ask("/go").unwrap();
    assert_has(&live.host.result().unwrap(), "blocked /mod:tidy up: plugin up");
    assert!(live.sent().is_empty());
}

#[test]
fn each_text_call_and_result_is_a_message_and_a_batchs_context_joins_the_last_result() {
    let hooks = "on('classic.PostToolBatch', () => ({ additionalContext: ['mind this'] }));
        on('turn.complete', async ($, e, next) => {
          seen.push((await $.session.messages()).map((said) => said.role[0] + said.toolUses.length).join(' '));
          seen.push((await $.session.messages({ as: 'api' })).map((said) => said.content.length));
          return next(e);
        });";
    let shell = |command: &str| ("run_shell_command", json!({ "command": command }));
    let both = calls(&[shell("echo a"), shell("echo b")]);
    let mut live = Live::start(hooks, vec![both, says(&["done"])]);
    live.host.ask("Do it").unwrap();
    assert_eq!(live.seen(), json!(["u0 a1 a1 u0 u0 a0", [1, 2, 2, 1]]));
    assert!(live.model.tool_results()[1].ends_with("\n\nmind this"));
}

#[test]
fn a_search_without_a_match_is_no_failure() {
    let hook = "on('tool.call', async ($, e, next) => { const answer = await next(e); return (seen.push(answer.isError ?? false), answer); });";
    for (command, is_error) in [
        ("echo a | grep b 2>&1", false),
        ("cd . && grep 'a;b|c' /dev/null", false),
        ("grep b missing", true),
        ("test -e .;false", true),
        ("false && grep b /dev/null", true),
    ] {
        assert_eq!(Live::after_command(hook, command).seen(), json!([is_error]), "{command}");
    }
}

#[test]
fn a_check_sees_a_call_that_the_mode_approves_as_allowed() {
    let hook = "on('tool.check', async ($, e, next) => (seen.push((await next(e)).decision), { decision: 'ask', reason: 'sure?' }));";
    let mut live = Live::after_command(hook, "touch ran");
    assert_eq!(live.seen(), json!(["allow"]));
    assert_eq!(live.machine.scratch.read("workspace/ran"), None);
}

#[test]
fn a_headless_run_into_a_pipe_prints_only_the_last_reply() {
    let machine = machine_with(
        "on('classic.Stop', ($, e) => (e.stop_hook_active ? {} : { block: 'again' }));",
    );
    let model = Model::serve(vec![says(&["first"]), says(&["la", "st"])]);
    let mut command = machine.command(&["--plugin-dir", "../mod", "-p", "Do it"]);
    let output = command.envs(model.variables()).output().unwrap();
    assert_eq!(output.stdout, b"last\n");
    assert_has(&String::from_utf8_lossy(&output.stderr), "first");
}

#[test]
fn shell_hooks_beside_modules_are_named_as_not_run() {
    let machine = machine_with("");
    let hooks = json!({ "modules": ["./register.js"], "hooks": { "Stop": [{ "hooks": [] }] } });
    machine.scratch.write("mod/hooks/hooks.json", hooks.to_string());
    assert_has(&machine.run(&["--plugin-dir", "../mod", "-p", "/help"]).err, "shell hooks of mod");
}

#[test]
fn a_summary_does_not_replace_what_was_said_while_it_was_made() {
    // The call is refused while a command's hook runs, so it is made until it is taken.
    let hooks = "let finish, compacted;
        const compact = ($) => $.session.compact({}).catch(() => $.clock.sleep(1).then(() => compact($)));
        on('session.compact', () => new Promise((answer) => {
          finish = () => answer({ messages: [{ role: 'user', text: 'the gist', toolUses: [] }] });
        }));
        on('command.run', { args: 'begin' }, ($) => ((compacted ??= compact($)), { text: typeof finish }));
        on('command.run', async () => (finish(), { text: (await compacted).skip }));";
    let machine = machine_with(hooks);
    let model = Model::serve(["a", "b", "c"].map(|text| says(&[text])).to_vec());
    let host = model.host(&machine, &["--plugin-dir", "../mod", "--allow-all"]);
    let mut live = Live { machine, model, host };
    live.host.ask("apples").unwrap();
    modrail_tests::eventually("the summary is being made", || {
        live.host.ask("/go begin").unwrap() == "function"
    });
    live.host.ask("pears").unwrap();
    assert_has(&live.host.ask("/go").unwrap(), "gone on");
    live.host.ask("plums").unwrap();
    assert_has(&live.sent()[2], "pears");
}

#[test]
fn a_mod_runs_no_disabled_command_and_no_skill_by_its_short_name() {
    let machine = machine_with(
        "on('prompt.submit', ($, e) => $.command.run({ command: e.text }).catch((error) => ({ drop: error.message })));",
    );
    machine.scratch.write("mod/skills/deploy/SKILL.md", "Deploy");
    machine.scratch.write("mod/skills/tidy/SKILL.md", "Sweep");
    machine.scratch.write(
        "home/settings.json",
        json!({ "slashCommands": { "disabled": ["deploy"] } }).to_string(),
    );
    let mut live = Live::on(machine, vec![]);
    assert_has(&live.host.ask("/mod:deploy").unwrap_err(), "disabled");
    assert_has(&format!("{:?}", live.host.ask("mod:deploy")), "disabled");
    assert_has(&format!("{:?}", live.host.ask("tidy")), "whole name, mod:tidy");
}

#[test]
fn lists_of_commands_that_are_made_at_once_are_all_described() {
    let machine = machine_with(
        "on('command.describe', async ($, e, next) => (await $.command.list(), next({ ...e, isHidden: e.command === 'mod:secret' })));
         on('command.run', async ($) => ({ text: JSON.stringify(await Promise.all([$.command.list(), $.command.list()])) }));",
    );
    machine.scratch.write("mod/commands/secret.md", "Hush");
    let lists = machine.run(&["--plugin-dir", "../mod", "-p", "/go"]).out;
    assert!(lists.contains("\"go\"") && !lists.contains("secret"), "{lists}");
}

#[test]
fn a_hook_makes_up_for_a_failed_request_by_giving_a_stop_reason() {
    let hook = "on('turn.step', async function* ($, e, next) {
        return { ...(yield* next(e)), answer: 'spare', stopReason: seen.push(1) > 1 ? 'end_turn' : null };
    });";
    let mut live = Live::start(hook, vec![(400, String::new()); 2]);
    assert_has(&live.host.ask("one").unwrap_err(), "400");
    assert_eq!(live.host.ask("two").as_deref(), Ok("spare"));
}

#[test]
fn a_permission_rule_may_name_the_skill_tool() {
    let machine = machine_with("on('command.run', () => ({}));");
    machine.scratch.write(
        "home/settings.json",
        json!({ "permissions": { "deny": ["Skill", "Skil"] } }).to_string(),
    );
    let errors = machine.run(&["--plugin-dir", "../mod", "-p", "/go"]).err;
    assert_has(&errors, "no tool \"Skil\"");
    assert!(!errors.contains("no tool \"Skill\""), "{errors}");
}
