//! Commands: the Mods' own, those in Markdown, and the host's that Mods can hook.

use modrail_bus::Value;
use serde::Serialize;
use serde_json::{Value as Json, json};
use tokio_util::sync::CancellationToken;

use super::events::{Happening, answer_with, text_of, texts_of};
use super::markdown::MarkdownCommand;
use super::tools::provider;
use super::{Mods, Prompt};
use crate::{Capability, Error, Notice};

const MOST_QUEUED: usize = 16;

/// A command that the user can type.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CommandInfo {
    /// What follows the slash.
    pub name: String,
    /// The plugin that has it.
    pub plugin: String,
    /// One line for a list of commands.
    pub description: String,
    /// What to type after the name.
    pub argument_hint: Option<String>,
}

/// What came of a command.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct CommandResult {
    /// The text to show, which may be empty.
    pub text: String,
    /// The exit status of a run that was only this command.
    pub exit_code: Option<u8>,
    /// The prompt to begin a turn with, if the command is one.
    pub prompt: Option<String>,
}

/// What a Mod has submitted, for the host to take up once it is idle.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Queued {
    /// Give it to [`Mods::begin_turn`].
    Prompt(Prompt),
    /// One of the host's commands, or one in Markdown.
    Command {
        /// Its name.
        name: String,
        /// What follows the name.
        args: String,
    },
}

impl Mods {
    fn markdown_commands(&self) -> &[MarkdownCommand] {
        self.shared.markdown_commands.get_or_init(|| {
            let is_expanded =
                self.session().shared().profile.catalogue.find("skill.prompt").is_some();
            let plugins = self.shared.plugins.iter().filter(|_| is_expanded);
            plugins.flat_map(MarkdownCommand::all_of).collect()
        })
    }

    fn markdown_command(&self, name: &str) -> Option<&MarkdownCommand> {
        self.markdown_commands().iter().find(|command| command.name == name)
    }

    pub(super) fn plugin_commands(&self) -> Vec<CommandInfo> {
        let registered =
            self.session().commands().into_iter().filter(|command| !command.is_disabled);
        let registered = registered.map(|command| CommandInfo {
            name: command.name,
            plugin: command.plugin,
            description: command.description,
            argument_hint: command.argument_hint,
        });
        let written = self
            .markdown_commands()
            .iter()
            .filter(|command| !self.settings().disables_command(&command.name));
        let written = written.map(|command| CommandInfo {
            name: command.name.clone(),
            plugin: command.plugin.clone(),
            description: command.field("description").unwrap_or_default(),
            argument_hint: command.field("argument-hint"),
        });
        registered.chain(written).collect()
    }

    /// The plugins' commands, as the `command.describe` hooks leave them.
    pub async fn commands(&self) -> Vec<CommandInfo> {
        let mut listed = Vec::new();
        for mut command in self.plugin_commands() {
            let input = || {
                let mut input = json!({
                    "command": command.name,
                    "description": command.description,
                    "isHidden": false,
                    "immediate": false,
                    "provider": provider(Some(&command.plugin)),
                });
                if let Some(hint) = &command.argument_hint {
                    input["argumentHint"] = hint.as_str().into();
                }
                input
            };
            if let Ok(Some(answer)) = self.pass("command.describe", input, None).await {
                if *answer.value.get("isHidden") == Value::Bool(true) {
                    continue;
                }
                command.description =
                    answer.text("description").map_or(command.description, str::to_owned);
                command.argument_hint = answer.text("argumentHint").map(str::to_owned);
            }
            listed.push(command);
        }
        listed
    }

    /// Whether the host layer is the end of this command's chain.
    pub(super) fn is_own_command(&self, name: &str) -> bool {
        let is_built_in = self.config().built_in_commands.iter().any(|own| own == name);
        (is_built_in && matches!(name, "clear" | "compact"))
            || self.markdown_command(name).is_some()
    }

    /// Runs `/clear`, `/compact` or a command in Markdown, past any `command.run` hooks.
    pub async fn run_own_command(&self, name: &str, args: &str) -> Result<CommandResult, Error> {
        let mut result = CommandResult::default();
        match (name, self.markdown_command(name)) {
            (_, Some(command)) => {
                let text = command.prompt(args);
                let input = || {
                    json!({
                        "skill": name,
                        "text": text,
                        "frontmatter": command.front_matter,
                        "source": "plugin",
                        "pluginName": command.plugin,
                        "path": command.path.to_string_lossy(),
                    })
                };
                let answer = self.pass("skill.prompt", input, None).await?;
                result.prompt =
                    Some(answer.map_or(text, |answer| text_of(answer.value.get("text"))));
            }
            ("clear", None) => self.clear().await?,
            ("compact", None) => result.text = self.compact(args).await?,
            _ => return Err(Error::UnknownCommand(name.to_owned())),
        }
        Ok(result)
    }

    /// Gives the hooks' answer, and the prompt if the command has come to one.
    async fn run_through_hooks(
        &self,
        name: &str,
        args: &str,
    ) -> Result<(Value, Option<String>), Error> {
        if self.settings().disables_command(name) {
            return Err(Error::DisabledCommand(name.to_owned()));
        }
        let session = self.session();
        // A Mod's own command of this name is `plugin.name`, and its hook must not get the host's.
        let is_shadowed = session.commands().iter().any(|command| command.registered_name == name);
        let opened = if is_shadowed || !session.shared().profile.rules.has_standard_tools {
            None
        } else {
            let event = session.command_event(name, args)?;
            self.open("command.run", || event.to_json())?
        };
        let answer_of =
            |text: &str| if text.is_empty() { json!({}) } else { json!({ "text": text }) };
        let Some(mut open) = opened else {
            let result = self.run_own_command(name, args.trim()).await?;
            return Ok((
                Value::from_json(&answer_of(&result.text)).unwrap_or_default(),
                result.prompt,
            ));
        };
        let mut prompt = None;
        loop {
            match open.next().await {
                Happening::End(end) => {
                    match self.run_own_command(name, &text_of(end.input.get("args"))).await {
                        Ok(result) => {
                            answer_with(&end, &answer_of(&result.text));
                            prompt = result.prompt;
                        }
                        Err(error) => end.answer(Err(error.to_string())),
                    }
                }
                Happening::Chunk(_) => {}
                Happening::Settled(answer) => return Ok((answer?.value, prompt)),
            }
        }
    }

    /// Runs the command that a user types as `/name args`. It also runs `/clear` and `/compact`, if
    /// they are among [the host's own](crate::Config::built_in_commands).
    pub async fn command(
        &self,
        name: &str,
        args: &str,
        cancel: &CancellationToken,
    ) -> Result<CommandResult, Error> {
        let registered =
            self.session().command(name, args).cancel_on(cancel.clone()).answer().await;
        let is_registered = !matches!(registered, Err(Error::UnknownCommand(_)));
        let (answer, prompt) = if is_registered || !self.is_own_command(name) {
            (registered?, None)
        } else {
            let ran =
                cancel.run_until_cancelled(Box::pin(self.run_through_hooks(name, args))).await;
            ran.ok_or(Error::Cancelled)??
        };
        let text = text_of(answer.get("text"));
        let is_for_model = is_registered
            && !text.is_empty()
            && *answer.get("isTextDisplayOnly") != Value::Bool(true);
        let mut notes = texts_of(answer.get("context"));
        if self.has(Capability::Turns) {
            if is_for_model && self.has(Capability::Conversation) {
                notes.insert(0, format!("The user ran /{name} {args}, which answered:\n{text}"));
            }
            self.add_notes(&self.transcript(), notes).await;
        } else if !notes.is_empty() {
            let why =
                format!("the `context` of /{name} has no effect, since this host has no turns");
            self.notify_once(Notice::WithoutEffect(why));
        }
        let exit_code = answer.get("exitCode").as_number().map(|code| code as u8);
        Ok(CommandResult { text, exit_code, prompt })
    }

    /// `$.command.list`.
    pub(super) fn commands_for_mods(&self) -> Json {
        let own = self
            .config()
            .built_in_commands
            .iter()
            .filter(|name| !self.settings().disables_command(name));
        let own = own.map(|name| json!({ "name": name, "description": "", "source": "builtin" }));
        let of_plugins = self.plugin_commands().into_iter().map(|command| {
            json!({ "name": command.name, "description": command.description, "source": "plugin", "plugin": command.plugin })
        });
        own.chain(of_plugins).collect()
    }

    pub(super) fn enqueue(&self, queued: Queued) -> Result<(), String> {
        if !self.has(Capability::QueuedPrompts) {
            return Err("this host does not serve it".to_owned());
        }
        let mut state = self.state();
        if state.queued.len() >= MOST_QUEUED {
            return Err(format!("{MOST_QUEUED} prompts are waiting already"));
        }
        state.queued.push_back(queued);
        self.notify(Notice::Queued);
        Ok(())
    }

    /// The next thing that a Mod has submitted. [`Notice::Queued`] tells when there is one.
    pub fn next_queued(&self) -> Option<Queued> {
        self.state().queued.pop_front()
    }
}
