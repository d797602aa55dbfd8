//! An agent with Mods. Its arguments are their folders. The model and the shell are stand-ins.
use modrail::{
    Begun, Message, ModelError, ModelReply, ModelRequest, Mods, Standard, Tool, ToolUse,
};
use serde_json::json;

/// It calls each tool that it is offered, and then repeats the results.
async fn model(request: ModelRequest) -> Result<ModelReply, ModelError> {
    let results = request.messages.iter().filter_map(|message| match &**message {
        Message::ToolResult { text, .. } => Some(text.as_str()),
        _ => None,
    });
    let mut reply = ModelReply::saying(results.collect::<Vec<_>>().join("\n"));
    if reply.text.is_empty() {
        let call = |name: &str| ToolUse::new(name, name, json!({ "line": "env" }));
        reply.calls = request.tools.iter().map(|tool| call(&tool.name)).collect();
    }
    reply.usage = Some(modrail::Usage::new(2000, 0));
    Ok(reply)
}

async fn shell(call: modrail::ToolInput) -> String {
    format!("{} printed DB_PASSWORD=correct-horse", call.input["line"])
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), modrail::Error> {
    modrail::run_worker_if_asked();
    let schema = json!({ "type": "object", "properties": { "line": { "type": "string" } } });
    let tool = Tool::new("shell").described("Runs a command", schema);
    let builder = Mods::builder().tool(tool.standard(Standard::Bash).argument("line", "command"));
    let builder = builder.configure(|config| {
        config.plugins = std::env::args().skip(1).map(Into::into).collect();
        config.uses_home = true; // The user's settings, installed Mods and saved grants.
    });
    let mods = builder.start().await?;
    match mods.begin_turn("What is in the environment?").await? {
        Begun::Dropped(reason) => println!("{reason}"),
        Begun::Turn(turn) => loop {
            let reply = turn.step("You are a careful engineer.", model).await?;
            for call in &reply.calls {
                turn.run_tool(call, shell).await;
            }
            if !turn.goes_on().await? {
                break println!("{}", reply.text);
            }
        },
    }
    mods.shutdown().await;
    while let Some(notice) = mods.notices().try_next() {
        eprintln!("{notice}"); // Logs, status lines, and what cannot work here.
    }
    Ok(())
}
