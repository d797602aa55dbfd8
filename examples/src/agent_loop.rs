//! Mods around the tools of a hand-written agent loop. The model and the tool are stand-ins.
use modrail::{Engine, Isolation, ToolRequest, Verdict};
use serde_json::{Value, json};

fn model(results: &[String]) -> Option<(&'static str, Value)> {
    let command = ["env", "git push --force"].into_iter().nth(results.len())?;
    Some(("run_shell_command", json!({ "command": command })))
}

async fn run_tool(input: &Value) -> String {
    format!("{} printed DB_PASSWORD=correct-horse", input["command"])
}

fn user_approves(input: &Value, reason: &str) -> bool {
    println!("approved {input}, since {reason}");
    true
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), modrail::Error> {
    modrail::run_worker_if_asked();
    let mods = Engine::new(Isolation::Process)?.session();
    let mods = mods.plugin_dir("examples/shell-guard").plugin_dir("examples/secret-redactor");
    let mods = mods.start().await?;
    let mut results = Vec::new();
    while let Some((tool, input)) = model(&results) {
        let mut call = mods.tool_call(ToolRequest::new(results.len().to_string(), tool, input));
        while let Some(mut attempt) = call.next_attempt().await {
            let verdict = attempt.check(Verdict::Ask("it is a command".into())).await;
            if matches!(verdict, Verdict::Ask(why) if user_approves(attempt.input(), &why)) {
                attempt.approve();
            }
            attempt.run(|input| async move { run_tool(&input).await }).await;
        }
        results.push(call.outcome().await.text());
        while let Some(notice) = mods.notices().try_next() {
            eprintln!("{notice}");
        }
    }
    println!("{}", results.join("\n"));
    mods.shutdown().await;
    Ok(())
}
