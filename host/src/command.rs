//! Listing and running the commands that Mods have registered.

use futures::future::BoxFuture;
use modrail_actors::control::Limit;
use modrail_bus::chain::{Root, RootEnd};
use modrail_bus::commands::Command;
use modrail_bus::{Value, record};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::Error;
use crate::session::Session;

/// What a command answered.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct CommandOutput {
    /// The text to show, which may be empty.
    pub text: String,
}

/// A command that runs when it is awaited. Dropping the future cancels it.
///
/// ```
/// # futures::executor::block_on(async {
/// # let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/hello-mod");
/// # let engine = modrail::Engine::new(modrail::Isolation::Thread)?;
/// # let session = engine.session().plugin_dir(folder).start().await?;
/// let interrupt = modrail::CancellationToken::new();
/// let output = session.command("hello", "world").cancel_on(interrupt.clone()).await?;
/// assert!(output.text.starts_with("Hello, world!"));
/// # Ok::<(), modrail::Error>(()) }).unwrap();
/// ```
#[derive(Debug)]
#[must_use = "a command runs only when it is awaited"]
pub struct CommandRun<'a> {
    session: &'a Session,
    name: &'a str,
    args: &'a str,
    cancel: Option<CancellationToken>,
}

impl Session {
    /// The registered commands, disabled ones included. This costs no message.
    pub fn commands(&self) -> Vec<Command> {
        self.shared().registered().commands.to_vec()
    }

    /// The `command.run` event, unless a plugin is no longer the one that was loaded.
    pub(crate) fn command_event(&self, command: &str, args: &str) -> Result<Value, Error> {
        let parts = &self.0.parts;
        if let Some(changed) = parts.participants.iter().find(|plugin| !plugin.is_current()) {
            return Err(Error::PluginChanged(changed.name().to_owned()));
        }
        Ok(record! {
            "command": command,
            "args": args.trim(),
            "origin": record! { "kind": if parts.is_interactive { "composer" } else { "sdk" } },
            "presentation": record! { "isFullscreen": false, "columns": 80.0 },
        })
    }

    /// Runs the command that a user types as `/name args`.
    pub fn command<'a>(&'a self, name: &'a str, args: &'a str) -> CommandRun<'a> {
        CommandRun { session: self, name, args, cancel: None }
    }
}

impl CommandRun<'_> {
    /// Cancels the command when `token` is. Unlike dropping it, this waits for the worker to stop,
    /// and so tells whether the session has survived.
    pub fn cancel_on(self, token: CancellationToken) -> Self {
        Self { cancel: Some(token), ..self }
    }

    fn registered_name(&self) -> Result<String, Error> {
        let registered = self.session.shared().registered();
        match registered.commands.iter().find(|command| command.name == self.name) {
            None => Err(Error::UnknownCommand(self.name.to_owned())),
            Some(command) if command.is_disabled => {
                Err(Error::DisabledCommand(command.name.clone()))
            }
            Some(command) => Ok(command.registered_name.clone()),
        }
    }

    /// The hooks' whole answer.
    pub(crate) async fn answer(self) -> Result<Value, Error> {
        let input = self.session.command_event(&self.registered_name()?, self.args)?;
        let event = self.session.shared().events.command_run;
        let root = Root { event, input, end: RootEnd::OfRow };
        Ok(self.session.dispatch(root, Limit::Root, self.cancel.as_ref()).await?.value)
    }

    async fn run(self) -> Result<CommandOutput, Error> {
        Ok(CommandOutput {
            text: self.answer().await?.get("text").as_str().unwrap_or_default().to_owned(),
        })
    }
}

impl<'a> IntoFuture for CommandRun<'a> {
    type Output = Result<CommandOutput, Error>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let span = tracing::info_span!("modrail.command", name = self.name);
        Box::pin(self.run().instrument(span))
    }
}
