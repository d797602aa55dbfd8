//! Subagents: their types, what they are sent, and what hooks hear of them.

use serde_json::json;

use crate::live::Live;
use crate::model::{calls, says};
use crate::{assert_has, machine_with};

#[test]
fn a_guard_on_a_type_stops_a_mods_subagent_too() {
    let machine = machine_with(
        "on('command.run', async ($) => ({ text: (await $.agent.spawn({ prompt: 'Look' })).deny }));",
    );
    let guard = "on('agent.spawn', { subagentType: 'general-purpose' }, ($, e) => ({ deny: `not in the background: ${e.background}` }));";
    machine.scratch.mod_with_body("guard", guard);
    let finished = machine.run(&[
        "--plugin-dir",
        "../mod",
        "--plugin-dir",
        "../guard",
        "--allow-all",
        "-p",
        "/go",
    ]);
    assert_eq!(finished.out, "not in the background: true\n");
}

#[test]
fn a_subagent_of_a_plugins_type_has_its_instructions_its_tools_and_the_projects_rules() {
    let machine = machine_with(
        "on('prompt.compose', async ($, e, next) => ({ sections: [...(await next(e)).sections, { id: 'own', text: 'MAIN ONLY', scope: 'session' }] }));
         on('session.append', { door: 'prompt' }, ($, e, next) => next(e.agentId ? { ...e, message: { ...e.message, content: 'A safer task' } } : e));",
    );
    machine.scratch.write("workspace/CLAUDE.md", "Use tabs.");
    machine.scratch.write("mod/agents/reader.md", "---\ntools:\n  - Read\n---\nOnly read.");
    let task = json!({ "prompt": "The task", "subagent_type": "mod:reader" });
    let shell = calls(&[("run_shell_command", json!({ "command": "touch ran" }))]);
    let mut live =
        Live::on(machine, vec![calls(&[("Agent", task)]), shell, says(&["no"]), says(&["done"])]);
    assert_eq!(live.host.ask("Do it").as_deref(), Ok("done"));
    let sent = live.sent();
    for part in ["Only read.", "Use tabs.", "A safer task"] {
        assert_has(&sent[1], part);
    }
    assert!(sent[0].contains("MAIN ONLY") && !sent[1].contains("MAIN ONLY"));
    assert_eq!(live.model.requests.lock().unwrap()[1]["tools"].as_array().unwrap().len(), 1);
    assert_has(&sent[2], "withheld");
    assert_eq!(live.machine.scratch.read("workspace/ran"), None);
}

#[test]
fn the_result_of_a_subagent_counts_its_calls() {
    let hooks = "on('classic.PostToolUse', { tool_name: 'Bash' }, ($, e, next) => (seen.push(e.agent_type), next(e)));
        on('tool.call', { tool: 'Agent' }, async ($, e, next) => {
          const answer = await next(e);
          seen.push(answer.result.totalToolUseCount, await $.agent.list());
          return answer;
        });";
    let task = json!({ "prompt": "Look", "subagent_type": "Explore" });
    let shell = calls(&[("run_shell_command", json!({ "command": "true" }))]);
    let mut live =
        Live::start(hooks, vec![calls(&[("Agent", task)]), shell, says(&["no"]), says(&["done"])]);
    live.host.ask("Do it").unwrap();
    assert_eq!(live.seen(), json!(["Explore", 1, []]));
}

#[test]
fn a_subagents_limits_hold_however_its_front_matter_is_written() {
    for head in [
        "---\ndisallowedTools: Write # never",
        "---\ndisallowedTools:\n  # never\n  - Write # at all",
        "---\ndisallowedTools: Edit write_file",
        "--- \ntools: [\"Read\", Bash(git diff:*)] #not Write",
    ] {
        let machine = machine_with("");
        machine.scratch.write("mod/agents/reader.md", format!("{head}\nmaxTurns: 1\n---\nRead."));
        let task = calls(&[("Agent", json!({ "prompt": "Look", "subagent_type": "mod:reader" }))]);
        let write = calls(&[("write_file", json!({ "file_path": "made", "content": "" }))]);
        let mut live = Live::on(machine, vec![task, write, says(&["done"])]);
        live.host.ask("Do it").unwrap();
        let offered = live.model.requests.lock().unwrap()[1]["tools"].to_string();
        assert!(offered.contains("read_file") && !offered.contains("write_file"), "{head}");
        assert_has(&live.model.tool_results()[0], "stopped at step 1");
    }
}
