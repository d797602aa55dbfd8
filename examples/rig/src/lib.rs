//! Puts a session's Mods around a Rig tool.

use modrail::{Session, ToolRequest, ToolResult};
use rig_core::message::ToolResultContent;
use rig_core::serde_json::{Value as Json, json};
use rig_core::tool::{DynamicTool, ToolExecutionError, ToolOutput};

/// Rig's own result, which comes back whole if the Mods leave it alone.
struct Ran(Result<ToolOutput, ToolExecutionError>);

impl modrail::ToolOutput for Ran {
    fn record(&self) -> Json {
        match &self.0 {
            Ok(output) => json!({ "output": output.render() }),
            Err(error) => json!({ "error": error.model_output().render() }),
        }
    }

    fn is_error(&self) -> bool {
        self.0.is_err()
    }
}

/// The same tool, but each call goes through the Mods.
pub fn with_mods(session: &Session, tool: DynamicTool) -> DynamicTool {
    let (session, definition) = (session.clone(), tool.definition());
    DynamicTool::new(definition.name, definition.description, definition.parameters, move |input| {
        let (session, tool) = (session.clone(), tool.clone());
        Box::pin(async move {
            let request = ToolRequest::new(uuid::Uuid::new_v4(), tool.name().to_string(), input);
            let run = async |input: Json| Ran(tool.execute(input).await);
            let mut outcome = session.run_tool(request, |input| run(Json::clone(&input))).await;
            let context = std::mem::take(&mut outcome.context);
            let result = match outcome.result {
                ToolResult::Native(Ran(result)) => result,
                _ if outcome.is_error() => Err(ToolExecutionError::refused(outcome.text())),
                _ => Ok(ToolOutput::text(outcome.text())),
            };
            let with_context = |output: &ToolOutput| {
                let more = context.iter().map(ToolResultContent::text);
                ToolOutput::content(output.as_content().iter().cloned().chain(more).collect())
            };
            match result {
                _ if context.is_empty() => result,
                Ok(output) => with_context(&output),
                Err(error) => {
                    let output = with_context(error.model_output())?;
                    Err(error.with_model_output(output))
                }
            }
        })
    })
}
