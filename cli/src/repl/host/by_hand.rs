//! `/tool` and `/fire`, with which an author tries a Mod without a model.

use anyhow::{Context, ensure};
use modrail::{CancellationToken, Ending, Error, ToolRequest, ToolUse};
use serde_json::{Value as Json, json};

use super::{Host, split_word};

impl Host {
    /// `/tool NAME JSON`.
    pub(super) async fn call_by_hand(
        &mut self,
        typed: &str,
        cancel: &CancellationToken,
    ) -> anyhow::Result<String> {
        let (name, arguments) = split_word(typed);
        ensure!(
            !name.is_empty(),
            r#"give a tool and its arguments, as in /tool Read {{"file_path": "README.md"}}"#
        );
        self.calls_by_hand += 1;
        let call = ToolUse::parse(format!("typed_{}", self.calls_by_hand), name, arguments);
        let report =
            self.mods().call(ToolRequest::from(&call).cancel_on(cancel.clone())).run().await;
        if let Ending::Failed(limit @ Error::ToolCallLimit(_)) = &report.ending {
            return Err(limit.clone().into());
        }
        ensure!(!report.is_error, report.text_with_context());
        Ok(report.text_with_context())
    }

    /// The end of the chain gives the event back, or else `{}`, if either is an answer.
    pub(super) async fn fire(
        &mut self,
        typed: &str,
        cancel: &CancellationToken,
    ) -> anyhow::Result<String> {
        let (event, input) = split_word(typed);
        let input = if input.is_empty() { "{}" } else { input };
        let mut input: Json = serde_json::from_str(input).context("the event is not valid JSON")?;
        if event == "tool.call" {
            let tool = input.as_object_mut().and_then(|fields| fields.shift_remove("tool"));
            let tool = tool.as_ref().and_then(Json::as_str).unwrap_or_default();
            ensure!(
                !tool.is_empty(),
                r#"name the tool, as in {{"tool": "Bash", "command": "ls"}}"#
            );
            return self.call_by_hand(&format!("{tool} {input}"), cancel).await;
        }
        let session = self.mods().session();
        ensure!(
            session.is_hooked(event),
            "no Mod hooks {event}{}",
            self.config.profile.profile()?.catalogue.hint(event)
        );
        let is_echoed = ["prompt.submit", "session.append"].contains(&event);
        let mut answer = Err(Error::Cancelled);
        for unhooked in
            [&input, &json!({}), &Json::Null].into_iter().skip(if is_echoed { 2 } else { 0 })
        {
            answer = cancel
                .run_until_cancelled(session.raise(event, &input, unhooked))
                .await
                .unwrap_or(Err(Error::Cancelled));
            if !matches!(answer, Err(Error::BadInput { .. })) {
                break;
            }
        }
        Ok(answer?.to_string())
    }
}
