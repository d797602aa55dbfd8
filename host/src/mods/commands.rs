//! Commands: the Mods' own, those in Markdown, and the host's that Mods can hook.

use modrail_actors::control::services::{Call, open_dispatch_of};
use modrail_bus::Value;
use serde::Serialize;
use serde_json::{Value as Json, json};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::events::{Happening, answer_with, text_of, texts_of};
use super::markdown::MarkdownFile;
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
    pub prompt: Option<Prompt>,
}

/// What a Mod has submitted, for the host to take up once it is idle.
#[derive(Debug)]
#[non_exhaustive]
pub enum Queued {
    /// Give it to [`Mods::begin_turn`].
    Prompt(Prompt),
    /// Give it to [`Mods::run_queued`].
    Command(QueuedCommand),
}

/// One of the host's commands, or one in Markdown, whose end a Mod is waiting for.
#[derive(Debug)]
pub struct QueuedCommand {
    plugin: String,
    name: String,
    args: String,
    done: oneshot::Sender<Result<Json, String>>,
}

fn answer_of(text: &str) -> Json {
    if text.is_empty() { json!({}) } else { json!({ "text": text }) }
}

impl Mods {
    pub(super) fn plugin_commands(&self) -> Vec<CommandInfo> {
        let registered =
            self.session().commands().into_iter().filter(|command| !command.is_disabled);
        let registered = registered.map(|command| CommandInfo {
            name: command.name,
            plugin: command.plugin,
            description: command.description,
            argument_hint: command.argument_hint,
        });
        let written =
            self.markdown_commands().filter(|file| file.is_for_user() && !self.is_disabled(file));
        let written = written.map(|command| CommandInfo {
            name: command.name.clone(),
            plugin: command.plugin.clone(),
            description: command.description(),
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

    /// The whole name of a command that the host layer runs, unless the settings disable it.
    fn enabled_name(&self, name: &str) -> Result<String, Error> {
        let (name, is_disabled) = match self.markdown_command(name) {
            Some(file) => (file.name.clone(), self.is_disabled(&file)),
            None => (name.to_owned(), self.settings().disables_command(name)),
        };
        if is_disabled { Err(Error::DisabledCommand(name)) } else { Ok(name) }
    }

    /// Refuses a Mod's call that no hook has answered, unless the host layer may run it.
    pub(super) fn admit_command(&self, name: &str) -> Result<(), String> {
        if !self.is_own_command(name) {
            return Err(format!("no hook answered command.run for /{name}"));
        }
        match self.enabled_name(name).map_err(|error| error.to_string())? {
            whole if whole == name => Ok(()),
            // Guards match the whole name, and have heard only the short one.
            whole => Err(format!("a Mod must run /{name} by its whole name, {whole}")),
        }
    }

    /// Whether the host layer is the end of this command's chain.
    fn is_own_command(&self, name: &str) -> bool {
        let is_built_in = self.config().built_in_commands.iter().any(|own| own == name);
        (is_built_in && matches!(name, "clear" | "compact"))
            || self.markdown_command(name).is_some()
    }

    /// Hooks on prompts hear what the user has typed, and then those on skills hear its text.
    async fn run_markdown(
        &self,
        file: &MarkdownFile,
        args: &str,
        plugin: Option<&str>,
    ) -> Result<CommandResult, Error> {
        let command = format!("/{}", file.name);
        let mut prompt = Prompt::typed(format!("{command} {args}").trim_end(), plugin);
        // Another agent is handed the text, and its hooks hear that.
        if self.has(Capability::Conversation)
            && let Err(text) = self.hear(&mut prompt).await?
        {
            return Ok(CommandResult { text, ..CommandResult::default() });
        }
        // A hook may have changed the arguments, or have made an ordinary prompt of it.
        if let Some(args) = prompt.text().strip_prefix(&command).map(str::trim) {
            let facts = || {
                json!({
                    "expansion_type": "slash_command",
                    "command_name": file.name,
                    "command_args": args,
                    "command_source": "plugin",
                    "prompt": prompt.text(),
                })
            };
            let answer = self.classic("UserPromptExpansion", facts, None).await?;
            answer.honours(&["block", "additionalContext"]);
            if let Some(why) = answer.text("block") {
                let text = format!("{} blocked {}: {why}", answer.plugin(), prompt.text());
                return Ok(CommandResult { text, ..CommandResult::default() });
            }
            let text = self.expand(file, args).await?;
            prompt = prompt.expanded_to(text, answer.context());
        }
        self.state().last_expanded = Some(prompt.clone());
        Ok(CommandResult { prompt: Some(prompt), ..CommandResult::default() })
    }

    /// Runs `/clear`, `/compact` or a command in Markdown, past any `command.run` hooks.
    async fn run_own_command(
        &self,
        name: &str,
        args: &str,
        plugin: Option<&str>,
    ) -> Result<CommandResult, Error> {
        let mut result = CommandResult::default();
        match (name, self.markdown_command(name)) {
            (_, Some(file)) => return self.run_markdown(&file, args, plugin).await,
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
    ) -> Result<(Value, Option<Prompt>), Error> {
        let name = &self.enabled_name(name)?;
        let session = self.session();
        // A Mod's own command of this name is `plugin.name`, and its hook must not get the host's.
        let is_shadowed = session.commands().iter().any(|command| command.registered_name == *name);
        let opened = if is_shadowed || !session.shared().profile.rules.has_standard_tools {
            None
        } else {
            let event = session.command_event(name, args)?;
            self.open("command.run", || event.to_json())?
        };

        let Some(mut open) = opened else {
            let result = self.run_own_command(name, args.trim(), None).await?;
            return Ok((
                Value::from_json(&answer_of(&result.text)).unwrap_or_default(),
                result.prompt,
            ));
        };
        let mut prompt = None;
        loop {
            match open.next().await {
                Happening::End(end) => {
                    match self.run_own_command(name, &text_of(end.input.get("args")), None).await {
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
    pub(super) async fn commands_for_mods(&self, call: &Call) -> Json {
        // A hook on `command.describe` may ask for the list itself, which would never end.
        let described = match open_dispatch_of(call).await {
            Some("command.describe") => self.plugin_commands(),
            _ => self.commands().await,
        };
        let own = self
            .config()
            .built_in_commands
            .iter()
            .filter(|name| !self.settings().disables_command(name));
        let own = own.map(|name| json!({ "name": name, "description": "", "source": "builtin" }));
        let of_plugins = described.into_iter().map(|command| {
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

    /// Queues a Mod's call of a command that no hook has answered. It gives what will come of it.
    pub(super) fn queue_command(
        &self,
        plugin: &str,
        name: &str,
        args: &str,
    ) -> Result<oneshot::Receiver<Result<Json, String>>, String> {
        let [plugin, name, args] = [plugin, name, args].map(str::to_owned);
        let (done, ended) = oneshot::channel();
        self.enqueue(Queued::Command(QueuedCommand { plugin, name, args, done })).map(|()| ended)
    }

    /// Runs a command that a Mod has asked for, and lets that Mod go on.
    pub async fn run_queued(&self, command: QueuedCommand) -> Result<CommandResult, Error> {
        let QueuedCommand { plugin, name, args, done } = command;
        let result = self.run_own_command(&name, &args, Some(&plugin)).await;
        let _ = done
            .send(result.as_ref().map(|result| answer_of(&result.text)).map_err(Error::to_string));
        // What it does next, such as submitting a prompt, is then queued before the host looks again.
        self.session().idle().await;
        result
    }

    /// The next thing that a Mod has submitted. [`Notice::Queued`] tells when there is one.
    pub fn next_queued(&self) -> Option<Queued> {
        self.state().queued.pop_front()
    }
}
