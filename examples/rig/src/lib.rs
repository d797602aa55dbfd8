//! Puts Mods around a Rig tool.

use std::sync::Mutex;

use modrail::{Ending, Mods, ToolInput, ToolRequest, ToolResponse};
use rig_core::message::ToolResultContent;
use rig_core::serde_json::Value as Json;
use rig_core::tool::{DynamicTool, ToolContext, ToolExecutionError, ToolOutput};

type RigResult = Result<ToolOutput, ToolExecutionError>;

async fn call(
    mods: &Mods,
    tool: &DynamicTool,
    context: &mut ToolContext,
    input: Json,
) -> RigResult {
    // A Mod may run the tool more than once, and all runs share the call's context.
    let context = futures::lock::Mutex::new(context);
    // Rig's own result of each run, which comes back whole if the Mods leave it alone.
    let results = Mutex::new(Vec::new());
    let run = async |call: ToolInput| {
        let result = tool.run_with(*context.lock().await, Json::clone(&call.input)).await;
        let response = match &result {
            Ok(output) => ToolResponse::text(output.render()),
            Err(error) => ToolResponse::error(error.model_output().render()),
        };
        results.lock().expect("no holder panics").push(result);
        response
    };
    let request = ToolRequest::new(uuid::Uuid::new_v4(), tool.name().to_string(), input);
    let report = mods.run_tool(request, &run).await;
    let result = match (&report.ending, report.run) {
        (Ending::Native, Some(run)) => results.lock().expect("no holder panics").remove(run),
        _ if report.is_error => Err(ToolExecutionError::refused(&report.text)),
        _ => Ok(ToolOutput::text(&report.text)),
    };
    let with_context = |output: &ToolOutput| {
        let more = report.context.iter().map(ToolResultContent::text);
        ToolOutput::content(output.as_content().iter().cloned().chain(more).collect())
    };
    match result {
        _ if report.context.is_empty() => result,
        Ok(output) => with_context(&output),
        Err(error) => {
            let output = with_context(error.model_output())?;
            Err(error.with_model_output(output))
        }
    }
}

/// The same tool, but each call goes through the Mods.
pub fn with_mods(mods: &Mods, tool: DynamicTool) -> DynamicTool {
    let (mods, definition, original) = (mods.clone(), tool.definition(), tool.clone());
    let (name, description, parameters) =
        (definition.name, definition.description, definition.parameters);
    DynamicTool::new_with_context(name, description, parameters, move |context, input| {
        let (mods, tool) = (mods.clone(), tool.clone());
        Box::pin(async move { call(&mods, &tool, context, input).await })
    })
    .with_annotations(definition.annotations)
    .with_liveness(move || original.is_live())
}
