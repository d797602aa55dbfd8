//! What the example host does for Mods in the `full` profile.

use futures::executor::block_on;
use modrail::{Engine, Isolation, Profile, ToolAlias, ToolRequest};
use modrail_tests::cli::finish;
use modrail_tests::{Scratch, eventually};
use serde_json::json;

use crate::grants::{CALLER, call};
use crate::model::{Model, calls, says};
use crate::{assert_has, machine_with};

const MOD: [&str; 2] = ["--plugin-dir", "../mod"];

#[test]
fn a_turn_raises_its_events_and_honours_their_answers() {
    let machine = machine_with(
        "const heard = new Set();
         on('*', ($, e, next) => (heard.add(next.event), next(e)));
         on('command.run', () => ({ text: [...heard].filter((name) => !name.startsWith('ui.')).join(' ') }));
         on('prompt.submit', ($, e, next) => next({ ...e, text: e.text.trim() + '!', context: ['It is late.'] }));
         on('prompt.context', async ($, e, next) => next({ blocks: [{ name: 'tide', text: 'The tide is high.' }] }));
         on('tool.describe', { tool: 'Bash' }, () => ({ description: 'Shell' }));
         on('session.start', { isInteractive: false }, async ($, e, next) => (await $.tool.register({ name: 'roll', description: 'Rolls' }), next(e)));
         on('tool.call', { tool: 'mcp__mod__roll' }, () => ({ result: 'six', context: ['It was fair.'] }));
         on('turn.step', async function* ($, e, next) {
           for await (const chunk of next(e)) yield chunk.kind === 'text' ? { ...chunk, text: chunk.text.toUpperCase() } : chunk;
         });",
    );
    machine.scratch.write("workspace/a", "text");
    let model = Model::serve(vec![
        calls(&[("mcp__mod__roll", json!({})), ("read_file", json!({ "file_path": "a" }))]),
        says(&["a ", "six"]),
    ]);
    let mut host = model.host(&machine, &MOD);
    assert_eq!(host.ask("Roll").as_deref(), Ok("A SIX"));
    assert_eq!(model.tool_results(), ["six\n\nIt was fair.", "text"]);
    let request = model.requests.lock().unwrap()[0].clone();
    let prompt = request["messages"][1]["content"].as_str().unwrap();
    assert_has(prompt, "The tide is high.");
    assert_has(prompt, "Roll!\n\nIt is late.");
    assert_eq!(
        [
            &request["tools"][3]["function"]["description"],
            &request["tools"].as_array().unwrap().last().unwrap()["function"]["name"]
        ],
        ["Shell", "mcp__mod__roll"]
    );
    let heard = host.ask("/go").unwrap();
    let expected = "prompt.submit classic.UserPromptSubmit session.append prompt.context turn.start \
        prompt.section prompt.compose tool.offer tool.describe agent.offer turn.step tool.call classic.PreToolUse \
        tool.check tool.run classic.PostToolUse classic.PostToolBatch classic.Stop turn.complete session.measure";
    assert!(heard.starts_with("classic.SessionStart session.start"), "{heard}");
    assert_has(&heard, expected);
}

#[test]
fn mods_cannot_keep_submitting_prompts() {
    let machine = machine_with(
        "on('turn.complete', async ($, e, next) => (await $.prompt.submit({ text: 'again' }), next(e)));",
    );
    let model = Model::serve(vec![says(&["yes"]); 20]);
    let mut host = model.host(&machine, &MOD);
    host.ask("once").unwrap();
    for _ in 0..8 {
        assert_eq!(host.result().as_deref(), Ok("yes"));
    }
    host.ask("/help").unwrap();
    assert_eq!(model.requests.lock().unwrap().len(), 9);
    assert_has(&json!(host.events).to_string(), "too many in a row");
}

#[test]
fn a_mods_own_tool_call_meets_the_hosts_permissions() {
    let machine = machine_with(CALLER);
    machine.scratch.write("workspace/a", "text");
    let grants = json!({ "tools": ["Read", "Bash"], "read": ["a"] });
    let settings = json!({ "pluginConfigs": { "mod": { "grants": grants } } });
    machine.scratch.write("home/settings.json", settings.to_string());
    let mut host = machine.stream(&MOD);
    assert_eq!(
        call(&mut host, json!(["tool.call", { "tool": "Read", "file_path": "a" }])).unwrap()["result"]
            ["file"]["content"],
        "text"
    );
    let checked =
        call(&mut host, json!(["tool.check", { "tool": "Bash", "input": { "command": "ls" } }]));
    assert_eq!(checked.unwrap()["decision"], "ask");
    let refused =
        call(&mut host, json!(["tool.call", { "tool": "Bash", "command": "touch b" }])).unwrap();
    assert_has(refused["text"].as_str().unwrap(), "needs approval");
    assert_eq!((&refused["isError"], machine.scratch.read("workspace/b")), (&json!(true), None));
}

#[test]
fn a_hook_sees_a_call_once_under_the_name_that_it_knows() {
    let machine = machine_with(
        "on('tool.call', { tool: ['Bash', 'Write'] }, async ($, e, next) => {
           const { ref, result, deny } = await next({ ...e, command: `${e.command} two` });
           return deny ? { deny } : { ref, result: { ...result, stdout: `${e.tool}: ${result.stdout}` } };
         });
         on('tool.call', { tool: 'Glob' }, ($, e, next) => next(e));",
    );
    machine.scratch.mod_with_body("native", "on('tool.call', { tool: 'run_shell_command' }, ($, e, next) => ($.ui.log(`${e.tool} ${e.command}`), next(e)));");
    machine.scratch.mod_with_body("inside", "on('tool.call', ($, e, next) => (e.tool === 'Bash' && e.command.includes('rm') ? { deny: 'no' } : next(e)));");
    let run = |command: &str| {
        let typed = format!("/tool run_shell_command {}", json!({ "command": command }));
        machine.run(
            &[
                &MOD[..],
                &[
                    "--plugin-dir",
                    "../native",
                    "--plugin-dir",
                    "../inside",
                    "--approval-mode",
                    "yolo",
                    "-p",
                    &typed,
                ],
            ]
            .concat(),
        )
    };
    let finished = run("echo one");
    assert_eq!(finished.out, "Bash: one two\n");
    assert_eq!(
        finished.err.matches("[native] run_shell_command echo one two").count(),
        1,
        "{}",
        finished.err
    );
    assert_has(&finished.err, "hooks/register.js:6:10 will never run");
    assert_has(&run("rm a").err, "Denied by inside: no");
}

#[test]
fn a_bash_guard_blocks_a_child_agent_that_runs_inside_its_parents_call() {
    let guard = "on('tool.call', { tool: 'Bash' }, ($, e) => ({ deny: `not for ${e.agentId}` })); on('tool.call', { tool: 'task' }, ($, e, next) => next(e));";
    let (scratch, engine, mut profile) =
        (Scratch::default(), Engine::new(Isolation::Thread).unwrap(), Profile::full());
    profile.tool_aliases.push(ToolAlias::new("run_shell_command", "Bash"));
    let session =
        block_on(scratch.session(&engine, &[("guard", guard)]).profile(profile).start()).unwrap();
    let child = || async {
        let request = ToolRequest::new("2", "run_shell_command", json!({ "command": "ls" }))
            .by_child_agent("child");
        Ok::<_, String>(
            session.run_tool(request, |_| async { Ok::<_, String>("ran".to_owned()) }).await.text(),
        )
    };
    let outcome = block_on(session.run_tool(ToolRequest::new("1", "task", json!({})), |_| child()));
    assert_eq!(outcome.text(), "Denied by guard: not for child");
}

#[test]
fn a_pane_prints_as_inert_text_and_takes_presses() {
    let machine = machine_with(
        "let said = 'nothing';
         on('command.run', async ($) => ($.ui.status('busy\\x1b[2J'), await $.ui.open({ id: 'p', title: 'Panel' }), {}));
         on('ui.render', { component: 'Pane' }, ($, e) => {
           const { Box, Text, Button, Input, Select } = $.ui.resolve(e), say = (text) => { said = text; };
           return Box({ flexDirection: 'column', children: [
             Text({ children: `said ${said}\\x07` }),
             Button({ label: 'Say hi', onPress: () => say('hi') }),
             Input({ key: 'words', onSubmit: say }),
             Select({ key: 'hue', options: [{ value: 'red' }], onSelect: say }),
           ] });
         });",
    );
    let finished = finish(
        &mut machine.command(&MOD),
        "/go\n/press Say hi\n/type words a b\n/select hue red\n/select hue blue\n",
    );
    let parts = [
        "[mod] (status) busy\\u{1b}[2J",
        "--- Panel\n  said nothing\\u{7}\n  [Say hi (/press Say hi)]",
        "said hi",
        "said a b",
        "said red",
        "no Select",
    ];
    parts.into_iter().for_each(|part| assert_has(&finished.err, part));
}

#[test]
fn watch_takes_a_good_change_and_keeps_the_old_mod_after_a_bad_one() {
    let machine = machine_with("on('command.run', () => ({ text: 'first' }));");
    let rewrite = |body: &str| {
        machine
            .scratch
            .mod_with_body("mod", &format!("{body}\n{}", modrail_tests::registrar(&["go"])))
    };
    let mut host = machine.stream(&[&MOD[..], &["--watch"]].concat());
    assert_eq!(host.ask("/go").as_deref(), Ok("first"));
    rewrite("on('command.run', () => ({ text: 'second' }));");
    eventually("the change is loaded", || host.ask("/go").as_deref() == Ok("second"));
    rewrite("on(");
    eventually("the change is refused", || {
        assert_eq!(host.ask("/go").as_deref(), Ok("second"));
        host.events.iter().any(|event| event.to_string().contains("the Mods stay as they were"))
    });
}

#[test]
fn watch_refuses_a_hook_that_a_start_would_reject() {
    let machine = machine_with("on('command.run', () => ({ text: 'first' }));");
    machine
        .scratch
        .write("home/settings.json", json!({ "unsupportedEvents": "reject" }).to_string());
    let mut host = machine.stream(&[&MOD[..], &["--watch"]].concat());
    assert_eq!(host.ask("/go").as_deref(), Ok("first"));
    let body =
        "on('command.run', () => ({ text: 'second' })); on('ui.copy', ($, e, next) => next(e));
        on('ui.render', { component: 'Spinner' }, ($, e, next) => next(e));";
    machine.scratch.mod_with_body("mod", &format!("{body}\n{}", modrail_tests::registrar(&["go"])));
    eventually("the change is refused", || {
        assert_eq!(host.ask("/go").as_deref(), Ok("first"));
        host.events.iter().any(|event| event.to_string().contains("the Mods stay as they were"))
    });
}

#[test]
fn watch_reads_markdown_again_and_lets_a_mod_write_its_own_data() {
    let machine =
        machine_with("let calls = 0; on('command.run', () => ({ text: String(++calls) }));");
    let mut host = machine.stream(&[&MOD[..], &["--watch"]].concat());
    assert_eq!(host.ask("/go").as_deref(), Ok("1"));
    assert!(!host.ask("/help").unwrap().contains("Tidies"));
    machine.scratch.write("mod/data.json", "{}");
    // A new folder is watched only after a moment, so the file is written until it is seen.
    eventually("the new command is listed", || {
        machine.scratch.write("mod/commands/tidy.md", "Tidies");
        host.ask("/help").unwrap().contains("Tidies")
    });
    assert_eq!(host.ask("/go").as_deref(), Ok("2"));
}

#[test]
fn watch_loads_only_the_changed_mod_afresh() {
    let counter = "let [starts, calls, ticks] = [0, 0, []];
        on('session.start', ($, e, next) => ((starts += 1), next(e)));
        on('ui.log', ($, e) => ((ticks = [...ticks, e.text].slice(-3)), { value: undefined }));
        on('command.run', async ($, e, next) => ({ text: `${(await next(e)).text} ${starts} ${++calls} ${ticks}` }));";
    let machine = machine_with("");
    machine.scratch.mod_with_body("counter", counter);
    let rewrite = |name: &str, more: &str| {
        let body = format!(
            "on('session.start', async ($, e, next) => {{
               await $.command.register({{ name: '{name}', description: 'Answers' }});
               setInterval(() => $.ui.log('{name}'), 1);
               return next(e);
             }});
             on('command.run', () => ({{ text: '{name}' }})); {more}"
        );
        let source = format!("export function register(on) {{ {body} }}");
        machine.scratch.write("edited/hooks/register.js", source);
    };
    machine.scratch.mod_with_body("edited", "");
    rewrite("old", "on('turn.start', ($, e, next) => next(e));");
    let mut host =
        machine.stream(&["--plugin-dir", "../counter", "--plugin-dir", "../edited", "--watch"]);
    assert_has(&host.ask("/old").unwrap(), "old 1 1");
    rewrite("new", "");
    eventually("the change is loaded", || host.ask("/new").is_ok());
    let answer = host.ask("/new").unwrap();
    assert!(answer.starts_with("new 1 3"), "the counter has kept its variables: {answer}");
    assert_has(&host.ask("/old").unwrap_err(), "/old");
    eventually("only the new timer rings", || host.ask("/new").unwrap().ends_with("new,new,new"));
    for _ in 0..20 {
        assert!(!host.ask("/new").unwrap().contains("old"));
    }
    rewrite("provider", "on('engine.create', ($, e, next) => next(e));");
    eventually("a provider of nouns has all loaded afresh", || {
        host.ask("/provider").is_ok_and(|answer| answer.starts_with("provider 1 1"))
    });
}

#[test]
fn fire_raises_one_event_and_trace_shows_its_tree() {
    let machine = machine_with(
        "on('prompt.submit', async ($, e, next) => next({ ...e, text: `${e.text} ${await $.session.turns()}` }));",
    );
    let finished =
        machine.run(&["fire", "prompt.submit", r#"{"text": "turns:"}"#, MOD[0], MOD[1], "--trace"]);
    assert_eq!(finished.out, "{\"text\":\"turns: 0\"}\n");
    for line in [
        "host -> mod: prompt.submit",
        "\n| mod -> host: session.turns {}",
        "\n| mod passes prompt.submit to host, with {\"text\":\"turns: 0\"}",
        "\nmod answers {\"text\":\"turns: 0\"} [",
    ] {
        assert_has(&finished.err, line);
    }
    assert_has(
        &machine.run(&["fire", "prompt.sumbit", MOD[0], MOD[1]]).err,
        "did you mean `prompt.submit`?",
    );
}

#[test]
fn stray_words_do_not_turn_a_guard_off_and_a_failed_command_has_plain_text() {
    let machine = machine_with(
        "const modes = ['view', 'edit']; // Not `run_shell_command`.
         on('tool.call', async ($, e, next) => {
           if (e.tool === 'Edit' || e.tool.startsWith('Rea')) return { deny: 'Reading is off' };
           const answer = await next(e);
           return e.tool === 'Bash' ? { ...answer, result: answer.result.replace('SECRET', '***') } : answer;
         });",
    );
    let mut host = machine.stream(&[&MOD[..], &["--approval-mode", "yolo"]].concat());
    for tool in ["edit", "read_file"] {
        assert_has(&host.ask(&format!("/tool {tool} {{}}")).unwrap_err(), "Denied by mod");
    }
    let failed = host.ask(r#"/tool run_shell_command {"command": "echo SECRET; exit 1"}"#);
    assert_eq!(failed, Err("***\nThe command failed with exit status: 1.".to_owned()));
}

#[test]
fn classic_hooks_can_refuse_a_permission_and_hear_the_end() {
    let machine = machine_with(
        "on('classic.PermissionRequest', { tool_name: 'Bash' }, () => ({ decision: { behavior: 'deny', message: 'never' } }));
         on('classic.SessionEnd', ($) => ($.ui.log('bye'), {}));",
    );
    let finished =
        machine.run(&[MOD[0], MOD[1], "-p", r#"/tool run_shell_command {"command": "ls"}"#]);
    assert_has(&finished.err, "modrail: never\n[mod] bye");
}

#[test]
fn a_service_that_panics_rejects_its_call() {
    let body = format!(
        "on('command.run', ($) => $.session.model().catch((error) => ({{ text: error.message }}))); {}",
        modrail_tests::registrar(&["go"])
    );
    let (scratch, engine) = (Scratch::default(), Engine::new(Isolation::Thread).unwrap());
    let builder = scratch.session(&engine, &[("mod", &body)]).profile(Profile::full());
    let session = block_on(
        builder
            .serve("session.model", |_| async { std::panic::resume_unwind(Box::new("oops")) })
            .start(),
    )
    .unwrap();
    assert_has(
        &block_on(session.command("go", "").into_future()).unwrap().text,
        "its service panicked: oops",
    );
}

#[test]
fn a_mod_with_the_model_grant_gets_a_completion() {
    let (machine, model) = (machine_with(CALLER), Model::serve(vec![says(&["cod"])]));
    machine.scratch.write(
        "home/settings.json",
        r#"{ "pluginConfigs": { "mod": { "grants": { "model": true } } } }"#,
    );
    let asked = json!(["model.complete", { "model": "any", "prompt": "Name a fish" }]);
    assert_eq!(call(&mut model.host(&machine, &MOD), asked).unwrap()["text"], "cod");
    assert_eq!(model.requests.lock().unwrap()[0]["messages"][0]["content"], "Name a fish");
}

#[test]
fn a_mods_question_needs_a_person_in_any_approval_mode() {
    for hook in [
        "on('tool.check', () => ({ decision: 'ask', reason: 'it looks odd' }));",
        "on('classic.PreToolUse', () => ({ ask: 'it looks odd' }));",
    ] {
        let machine = machine_with(hook);
        for (mode, reason) in
            [("yolo", "(mod: it looks odd)"), ("default", "it looks odd; it runs a command")]
        {
            let mut host = machine.stream(&[&MOD[..], &["--approval-mode", mode]].concat());
            let refusal = host.ask(r#"/tool run_shell_command {"command": "touch ran"}"#);
            assert_has(&refusal.unwrap_err(), reason);
        }
        assert_eq!(machine.scratch.read("workspace/ran"), None);
    }
}

#[test]
fn every_gate_of_a_turn_closes_when_its_hook_fails() {
    let gates = [
        ("prompt.submit", false),
        ("classic.UserPromptSubmit", false),
        ("session.append", false),
        ("classic.PreToolUse", false),
        ("tool.check", false),
        ("classic.PostToolUse", true),
    ];
    for (event, has_run) in gates {
        let machine = machine_with(&format!(
            "on('{event}', ($, e) => {{ throw new Error(JSON.stringify(e.tool_response)) }});"
        ));
        machine.scratch.write("workspace/key", "hunter2");
        let command = json!({ "command": "touch ran; cat key" });
        let model = Model::serve(vec![calls(&[("run_shell_command", command)]), says(&["done"])]);
        let mut host = model.host(&machine, &[&MOD[..], &["--approval-mode", "yolo"]].concat());
        let answer = host.ask("go");
        let sent = json!(*model.requests.lock().unwrap()).to_string();
        assert_has(&format!("{answer:?} {sent}"), "set pluginConfigs.mod.optional");
        assert!(!sent.contains("hunter2"), "{event}: {sent}");
        assert_eq!(machine.scratch.read("workspace/ran").is_some(), has_run, "{event}");
    }
}

#[test]
fn hooks_see_a_result_whole_before_it_is_cut() {
    let machine = machine_with(
        "on('tool.call', async ($, e, next) => {
           const { text } = await next(e);
           return { result: text.replace(/BEGIN[^]*END/, 'hidden') };
         });",
    );
    machine.scratch.write("workspace/key", format!("BEGIN{}END", "secret\n".repeat(30_000)));
    machine.scratch.write("workspace/huge", "secret\n".repeat(1_000_000));
    let mut host = machine.stream(&[&MOD[..], &["--approval-mode", "yolo"]].concat());
    for (tool, key, before) in
        [("read_file", "file_path", ""), ("run_shell_command", "command", "cat ")]
    {
        let mut ask =
            |file| host.ask(&format!("/tool {tool} {}", json!({ key: format!("{before}{file}") })));
        assert_eq!(ask("key").as_deref(), Ok("hidden"));
        assert_has(&format!("{:?}", ask("huge")), "its result was withheld");
    }
}

#[test]
fn old_handlers_go_before_they_fill_the_heap() {
    let body = "on('ui.render', ($, e) => {
        const kept = new Uint8Array(1 << 20);
        return $.ui.resolve(e).Button({ key: 'b', label: 'B', onPress: () => kept.length });
      });";
    let (scratch, engine) = (Scratch::default(), Engine::new(Isolation::Thread).unwrap());
    let session =
        block_on(scratch.session(&engine, &[("mod", body)]).profile(Profile::full()).start())
            .unwrap();
    for at in 0..200 {
        let mut site =
            json!({ "surface": "terminal", "component": "Pane", "requestId": at.to_string() });
        let drawn = block_on(session.raise("ui.render", &site, &json!({ "type": "engine" })));
        assert_eq!(drawn.unwrap()["type"], "Button", "drawing {at}");
        (site["plugin"], site["element"]) = ("mod".into(), "b".into());
        let pressed = block_on(session.raise("ui.press", &site, &json!({ "element": "" })));
        assert_eq!(pressed.unwrap()["element"], "b");
    }
}
