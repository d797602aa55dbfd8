//! What only the host can do for the host layer.

use std::future::ready;

use futures::future::BoxFuture;
use modrail_compiler::Grants;
use tokio_util::sync::CancellationToken;

use super::{
    Approval, Decision, ModelReply, ModelRequest, Mods, ToolInput, ToolReport, ToolResponse,
};
use crate::{ModelError, Verdict};

/// The host's model, tools and user. Each method has the default of a host that lacks the thing.
///
/// When a Mod causes a call, it runs on a thread of modrail's on which it may block.
///
/// ```
/// use futures::future::BoxFuture;
///
/// struct ApprovesReads;
///
/// impl modrail::Agent for ApprovesReads {
///     fn approve<'a>(&'a self, asked: &'a modrail::Approval) -> BoxFuture<'a, Result<(), String>> {
///         let is_fine = asked.call.tool == "read" && !asked.needs_person;
///         Box::pin(async move { if is_fine { Ok(()) } else { Err("Not approved.".to_owned()) } })
///     }
/// }
/// let builder = modrail::Mods::builder().agent(std::sync::Arc::new(ApprovesReads));
/// ```
#[allow(unused_variables)]
pub trait Agent: Send + Sync + 'static {
    /// Asks the model. It needs [`Capability::Model`](crate::Capability::Model).
    fn complete(&self, request: ModelRequest) -> BoxFuture<'_, Result<ModelReply, ModelError>> {
        Box::pin(ready(Err(ModelError::new("this host has no model"))))
    }

    /// The host's own say on a tool's input, before the Mods have theirs.
    fn check<'a>(&'a self, mods: &'a Mods, call: &'a ToolInput) -> BoxFuture<'a, Decision> {
        Box::pin(ready(Verdict::Allow.into()))
    }

    /// Puts a call to a person. An error is the reason that the model is given.
    fn approve<'a>(&'a self, asked: &'a Approval) -> BoxFuture<'a, Result<(), String>> {
        Box::pin(ready(Err(asked.unanswered())))
    }

    /// Runs a tool, and stops early if the call's cancellation comes. It needs
    /// [`Capability::RunsTools`](crate::Capability::RunsTools).
    fn run_tool<'a>(&'a self, mods: &'a Mods, call: &'a ToolInput) -> BoxFuture<'a, ToolResponse> {
        Box::pin(ready(ToolResponse::error("This host runs no tool for a Mod.")))
    }

    /// Shows a piece of the model's reply, as the Mods have left it.
    fn show_text(&self, text: &str) {}

    /// Shows how far a turn or a call has come.
    fn show<'a>(&'a self, mods: &'a Mods, progress: Progress<'a>) -> BoxFuture<'a, ()> {
        Box::pin(ready(()))
    }

    /// Asks a person for a grant that a Mod lacks.
    fn ask_for_grant<'a>(&'a self, question: &'a GrantQuestion) -> BoxFuture<'a, GrantAnswer> {
        Box::pin(ready(GrantAnswer::Unanswered))
    }

    /// Puts a Mod's question to a person.
    fn ask<'a>(&'a self, question: &'a Question) -> BoxFuture<'a, Option<String>> {
        Box::pin(ready(None))
    }

    /// Puts text on the clipboard, and tells whether it could.
    fn copy(&self, text: &str) -> bool {
        false
    }

    /// What the person has typed so far.
    fn draft(&self) -> Draft {
        Draft::default()
    }

    /// Replaces that, and tells whether it could.
    fn set_draft(&self, draft: Draft) -> bool {
        false
    }

    /// Offers a prompt that the person can take, and tells whether it is shown.
    fn suggest(&self, text: &str) -> bool {
        false
    }
}

/// The agent of a host that gives none.
pub(super) struct NoAgent;

impl Agent for NoAgent {}

/// A moment in a turn that a host may want to show.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// The model is being asked.
    Asking,
    /// Its reply is complete.
    Replied(&'a ModelReply),
    /// A tool call has ended.
    Called(&'a ToolReport),
}

/// The line that a person is typing.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Draft {
    /// Its text.
    pub text: String,
    /// The byte before which the cursor stands.
    pub cursor: usize,
}

/// A Mod's question to the user.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Question {
    /// The Mod.
    pub plugin: String,
    /// The question.
    pub text: String,
    /// The answers to choose from.
    pub options: Vec<String>,
    /// Whether several can be chosen, joined by commas.
    pub takes_several: bool,
}

/// A grant that a Mod's call needs.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct GrantQuestion {
    /// The Mod.
    pub plugin: String,
    /// The least grant that would allow the call.
    pub grants: Grants,
    /// Whether the same grant on the whole workspace would allow it too.
    pub offers_workspace: bool,
}

/// What a person says to a [`GrantQuestion`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum GrantAnswer {
    /// This call may go on.
    Once,
    /// The grant is saved for this Mod.
    Always,
    /// The grant is saved for the whole workspace.
    Workspace,
    /// It is refused for the rest of the session.
    No,
    /// Nobody could be asked, so this call is refused.
    Unanswered,
}

/// Runs work that calls the agent away from the control thread, whose watchdog must keep running.
/// Dropping the future drops the work.
pub(super) async fn off_control_thread<T: Send + 'static>(
    work: impl Future<Output = T> + Send + 'static,
) -> Option<T> {
    let abandoned = CancellationToken::new();
    let _guard = abandoned.clone().drop_guard();
    let runtime = tokio::runtime::Handle::current();
    let run = move || runtime.block_on(abandoned.run_until_cancelled(work));
    tokio::task::spawn_blocking(run).await.ok().flatten()
}
