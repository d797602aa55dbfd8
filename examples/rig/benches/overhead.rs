//! A Rig tool that echoes, called directly and through 8 Mods that pass the call on.

use std::time::Instant;

use modrail::Mods;
use modrail_rig_example::with_mods;
use rig_core::message::ToolName;
use rig_core::tool::{DynamicTool, ToolOutput};
use serde_json::json;

const MOD: &str = "export const register = (on) => on('tool.call', ($, e, next) => next(e));";

async fn median_ms(tool: &DynamicTool, size: usize) -> f64 {
    let mut times = Vec::new();
    for _ in 0..1001 {
        let (input, began) = (json!({ "text": "x".repeat(size) }), Instant::now());
        let output = tool.run(input).await.unwrap();
        times.push(began.elapsed());
        assert_eq!(output.render().len(), size);
    }
    times.sort();
    times[500].as_secs_f64() * 1e3
}

fn main() {
    modrail::run_worker_if_asked();
    let folder = tempfile::tempdir().unwrap();
    let mut builder = Mods::builder().home(folder.path().join("home"));
    for at in 0..8 {
        let root = folder.path().join(at.to_string());
        for (path, text) in [
            (".claude-plugin/plugin.json", &*json!({ "name": format!("m{at}") }).to_string()),
            ("hooks/hooks.json", r#"{ "modules": ["./register.js"] }"#),
            ("hooks/register.js", MOD),
        ] {
            std::fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
            std::fs::write(root.join(path), text).unwrap();
        }
        builder = builder.plugin_dir(root);
    }
    let echo = DynamicTool::new(ToolName::new("echo").unwrap(), "Echoes", json!({}), |input| {
        Box::pin(async move { Ok(ToolOutput::text(input["text"].as_str().unwrap())) })
    });
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
        let wrapped = with_mods(&builder.start().await.unwrap(), echo.clone());
        for size in [200, 200 << 10] {
            let (direct, through) = (median_ms(&echo, size).await, median_ms(&wrapped, size).await);
            println!("{size} B: directly {direct:.3} ms, through 8 Mods {through:.3} ms");
        }
    });
}
