//! A real Rig agent, against a scripted model on the loopback interface.

use modrail::{Isolation, Mods};
use modrail_rig_example::with_mods;
use rig_agent::AgentBuilder;
use rig_core::message::ToolName;
use rig_core::providers::openai::wire::OpenAIConfig;
use rig_core::tool::{ContextValue, DynamicTool, ToolContext, ToolOutput};
use serde_json::{Value as Json, json};

/// It calls `echo` three times, and then answers with the results that it was given.
fn serve_model() -> String {
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", server.server_addr());
    std::thread::spawn(move || {
        for mut request in server.incoming_requests() {
            let asked: Json = serde_json::from_reader(request.as_reader()).unwrap();
            let results: Vec<_> = asked["messages"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|message| message["role"] == "tool")
                .collect();
            let call = |text| {
                json!({
                    "id": text,
                    "type": "function",
                    "function": { "name": "echo", "arguments": json!({ "text": text }).to_string() },
                })
            };
            let (message, reason) = if results.is_empty() {
                (
                    json!({
                        "role": "assistant",
                        "tool_calls": (["deny", "rewrite", "replace"].map(call)),
                    }),
                    "tool_calls",
                )
            } else {
                (json!({ "role": "assistant", "content": json!(results).to_string() }), "stop")
            };
            let choice = json!({ "index": 0, "message": message, "finish_reason": reason });
            let body = json!({
                "id": "1",
                "object": "chat.completion",
                "created": 0,
                "model": "scripted",
                "choices": [choice],
            });
            request.respond(tiny_http::Response::from_string(body.to_string())).unwrap();
        }
    });
    url
}

#[tokio::test]
async fn a_mod_denies_rewrites_and_replaces() {
    let home = tempfile::tempdir().unwrap();
    let builder = Mods::builder().isolation(Isolation::Thread).home(home.path());
    let mods = builder.plugin_dir("tests/mod").start().await.unwrap();
    let echo = DynamicTool::new(
        ToolName::new("echo").unwrap(),
        "Echoes",
        json!({ "type": "object" }),
        |input| {
            Box::pin(async move {
                Ok(ToolOutput::text(format!("echo {}", input["text"].as_str().unwrap())))
            })
        },
    );
    let model = OpenAIConfig::new("key").with_base_url(serve_model()).client().chat("scripted");
    let agent =
        AgentBuilder::new(model).default_max_turns(3).dynamic_tool(with_mods(&mods, echo)).build();
    let answer = agent.prompt("Go").await.unwrap().to_string();
    for result in ["Denied by picky: not that", "echo rewritten", "echo replace, replaced"] {
        assert!(answer.contains(result), "{result:?} is not in {answer}");
    }
    assert!(!answer.contains("echo deny"), "{answer}");
}

#[derive(serde::Serialize, serde::Deserialize)]
struct User(String);

impl ContextValue for User {
    const KEY: &'static str = "user";
}

#[tokio::test]
async fn a_tool_keeps_its_context_and_its_liveness() {
    let home = tempfile::tempdir().unwrap();
    let builder = Mods::builder().isolation(Isolation::Thread).home(home.path());
    let mods = builder.plugin_dir("tests/mod").start().await.unwrap();
    let name = ToolName::new("echo").unwrap();
    let greet = DynamicTool::new_with_context(name, "Greets", json!({}), |context, _| {
        Box::pin(async move { Ok(ToolOutput::text(context.require::<User>()?.0)) })
    });
    let greet = with_mods(&mods, greet.with_liveness(|| false));
    let mut context = ToolContext::new();
    context.insert(User("root".into())).unwrap();
    let output = greet.run_with(&mut context, json!({ "text": "rewrite" })).await.unwrap();
    assert_eq!(output.as_text(), Some("root"));
    assert!(!greet.is_live());
}
