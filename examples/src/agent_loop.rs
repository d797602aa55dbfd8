//! Mods around the tools of a hand-written agent loop, with its own checks and approvals.
//! The model, the tool and the user are stand-ins.
use modrail::{Approval, CallStep, Capability, Mods, Standard, Tool, ToolRequest, Verdict};
use serde_json::{Value, json};

fn model(results: &[String]) -> Option<Value> {
    let command = ["env", "git push --force"].into_iter().nth(results.len())?;
    Some(json!({ "command": command }))
}

async fn run_tool(input: &Value) -> String {
    format!("{} printed DB_PASSWORD=correct-horse", input["command"])
}

fn user_approves(asked: &Approval) -> bool {
    println!("approved {}, since {}", asked.call.input, asked.reason);
    true
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), modrail::Error> {
    modrail::run_worker_if_asked();
    let mods = Mods::builder()
        .plugin_dir("examples/shell-guard")
        .plugin_dir("examples/secret-redactor")
        .tool(Tool::new("shell").standard(Standard::Bash).argument("command", "command"))
        .configure(|config| config.capabilities = vec![Capability::ToolCalls])
        .start()
        .await?;
    let mut results = Vec::new();
    while let Some(input) = model(&results) {
        let mut call = mods.call(ToolRequest::new(results.len().to_string(), "shell", input));
        let report = loop {
            match call.step().await {
                CallStep::Check(_) => call.decide(Verdict::Ask("it is a command".into())),
                CallStep::Approve(asked) if user_approves(&asked) => call.approve(),
                CallStep::Run(run) => call.finish(run_tool(&run.input).await),
                CallStep::Done(report) => break report,
                _ => call.refuse("The user said no."),
            }
        };
        results.push(report.text_with_context());
        while let Some(notice) = mods.notices().try_next() {
            eprintln!("{notice}");
        }
    }
    println!("{}", results.join("\n"));
    mods.shutdown().await;
    Ok(())
}
