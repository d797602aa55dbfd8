//! Keeps the book's tables of hosts and agents the same as the code's.

use clap::ValueEnum;
use modrail::Capability;

use crate::args::HostName;
use crate::attach::agents::{self, Agent};

const MARK: &str = "<!-- generated -->\n";

fn table(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut rows: Vec<_> = rows.into_iter().collect();
    rows.insert(1, vec!["---".to_owned(); rows[0].len()]);
    rows.iter().map(|cells| format!("| {} |\n", cells.join(" | "))).collect()
}

fn yes(holds: bool) -> String {
    if holds { "yes" } else { "no" }.to_owned()
}

/// Compares what stands between the page's two marks.
fn assert_page_has(page: &str, table: &str) {
    let path = format!("{}/../book/src/{page}", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(&path).unwrap();
    let [before, written, after] = text.split(MARK).collect::<Vec<_>>()[..] else {
        panic!("{page} needs two marks");
    };
    let table = format!("\n{table}\n");
    if std::env::var_os("MODRAIL_REWRITE").is_some() {
        return std::fs::write(path, [before, &table, after].join(MARK)).unwrap();
    }
    assert!(written == table, "{page} is out of date; run this test with MODRAIL_REWRITE=1");
}

#[test]
fn the_table_of_hosts_is_their_capabilities() {
    let hosts = HostName::value_variants();
    let names = hosts.iter().map(|host| format!("{host:?}").to_lowercase());
    let head = ["Capability".to_owned(), "It brings".to_owned()].into_iter().chain(names);
    let row = |capability: Capability| {
        let raised = capability.raises().map(|event| format!("`{event}`"));
        let served = capability.serves().map(|method| format!("`$.{method}`"));
        let drawn = capability.draws().map(|site| format!("the site `{site}`"));
        let brings = raised.chain(served).chain(drawn).collect::<Vec<_>>().join(", ");
        let name = serde_json::json!(capability).as_str().unwrap().to_owned();
        let marks = hosts.iter().map(|host| yes(host.capabilities().contains(&capability)));
        [format!("`{name}`"), brings].into_iter().chain(marks).collect()
    };
    let rows = [head.collect()].into_iter().chain(Capability::ALL.map(row));
    assert_page_has("hosts.md", &table(rows));
}

#[test]
fn the_table_of_agents_is_theirs() {
    let has = |agent: &Agent, capability| yes(agent.host.capabilities().contains(&capability));
    let standard_tools = |agent: &Agent| {
        let tools = agent.tools().into_iter().filter_map(|tool| Some(tool.standard?.name()));
        Vec::from_iter(tools.collect::<std::collections::BTreeSet<_>>()).join(", ")
    };
    let row = |title: &str, cell: &dyn Fn(&Agent) -> String| {
        [title.to_owned()].into_iter().chain(agents::ALL.map(cell)).collect()
    };
    let rows = [
        row("", &|agent| agent.title.to_owned()),
        row("Its name for `attach`", &|agent| format!("`{}`", agent.name)),
        row("The file that `--project` changes", &|agent| format!("`{}`", agent.project_file)),
        row("Deny or rewrite a call, change a result", &|agent| has(agent, Capability::ToolCalls)),
        row("Tools under Claude Code's names", &standard_tools),
        row("Ask a person", &|agent| yes(agent.can_ask)),
        row("Drop a prompt, add context, hear turns", &|agent| has(agent, Capability::Turns)),
        row("Rewrite a prompt", &|agent| yes(agent.can_rewrite_prompt)),
        row("Change the system prompt", &|agent| has(agent, Capability::SystemPrompt)),
        row("Mods' tools without `modrail mcp`", &|agent| has(agent, Capability::ModTools)),
        row("Mods' commands without `modrail mcp`", &|agent| has(agent, Capability::Commands)),
    ];
    assert_page_has("agents.md", &table(rows));
}
