//! One line from the user, to its result: built-in commands, the Mods' commands, and prompts.

mod by_hand;

use std::io::IsTerminal;
use std::sync::Arc;

use anyhow::{Context, bail};
use modrail::home::Home;
use modrail::{
    Begun, CancellationToken, Capability, Config, Engine, Error, Mods, ModsBuilder, Prompt, Queued,
    Site, TurnEndReason, Usage,
};
use serde_json::Value as Json;
use tokio_util::task::AbortOnDropHandle;

use super::agent::ReplAgent;
use super::model::Model;
use super::printer::Printer;
use super::screen::Screen;
use super::terminal::Terminal;
use super::tools;
use crate::args::{HostArgs, HostName};
use crate::output;
use crate::watch::SourceWatch;

/// Each has its name, what follows the name, and what it does.
const BUILT_INS: [(&str, &str, &str); 12] = [
    ("help", "", "List the commands"),
    ("clear", "", "Begin a new conversation"),
    ("compact", "[TEXT]", "Replace the conversation with a summary"),
    ("reload", "", "Forget the conversation, and load the Mods afresh"),
    ("tool", "NAME JSON", "Make a tool call without a model"),
    ("fire", "EVENT JSON", "Raise an event"),
    ("press", "KEY", "Press a Mod's button"),
    ("type", "KEY TEXT", "Fill in a Mod's input"),
    ("select", "KEY VALUE", "Choose in a Mod's list"),
    ("close", "[PANE]", "Close a Mod's pane"),
    ("trace", "", "Start or stop showing what each Mod does"),
    ("quit", "", "Leave"),
];

/// Mods that keep submitting prompts are stopped after this many in a row.
const MOST_PROMPTS_OF_MODS: usize = 8;

/// A session, and the task that prints its notices.
struct Running {
    mods: Mods,
    _listener: AbortOnDropHandle<()>,
}

pub struct Host {
    config: Config,
    engine: Engine,
    agent: Arc<ReplAgent>,
    running: Running,
    screen: Screen,
    watch: Option<SourceWatch>,
    next_queued: Option<Queued>,
    calls_by_hand: u64,
    pub printer: Arc<Printer>,
    pub wants_to_quit: bool,
    pub has_passed_call_limit: bool,
    pub exit_code: Option<u8>,
}

async fn launch(builder: ModsBuilder, agent: &Arc<ReplAgent>) -> anyhow::Result<Running> {
    let (mods, started) = builder.agent(Arc::clone(agent) as _).launch().await?;
    let (notices, listener) = (mods.notices(), Arc::clone(agent));
    let listen = async move {
        while let Some(notice) = notices.next().await {
            listener.hear(&notice);
            tokio::task::consume_budget().await;
        }
    };
    let running =
        Running { mods, _listener: AbortOnDropHandle::new(tokio::task::spawn_local(listen)) };
    let started = started.await;
    agent.catch_up(&running.mods);
    Ok(started.map(|()| running)?)
}

fn split_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).unwrap_or((text, ""))
}

impl Host {
    pub async fn start(
        home: Home,
        args: HostArgs,
        terminal: Option<Arc<Terminal>>,
    ) -> anyhow::Result<Self> {
        let mut config = args.session.config();
        config.is_interactive = terminal.is_some();
        config.capabilities =
            if terminal.is_some() { HostName::Repl } else { HostName::Headless }.capabilities();
        config.tools = tools::definitions(config.profile.profile()?.rules.has_standard_tools);
        config.built_in_commands = BUILT_INS.iter().map(|(name, ..)| (*name).to_owned()).collect();
        config.model = Model::name().unwrap_or_default();
        config.permission_mode = args.approval_mode.name_for_mods().to_owned();
        config.max_result_bytes = Some(tools::OUTPUT_BUDGET);
        config.outlasts_changes = args.watch || args.prompt.is_some();
        let mut printer = Printer::new(args.output_format, args.debug, home);
        if args.prompt.is_some() && !std::io::stdout().is_terminal() {
            printer.print_only_last_reply();
        }
        let printer = Arc::new(printer);
        let agent = Arc::new(ReplAgent {
            printer: Arc::clone(&printer),
            terminal,
            mode: args.approval_mode,
            cancel: Default::default(),
            model: Default::default(),
            holds_back_text: Default::default(),
            command_outputs: Default::default(),
            has_new_options: Default::default(),
            changed: Default::default(),
        });
        let engine = Engine::new(args.session.isolation.isolation())?;
        let watch = args.watch.then(|| SourceWatch::new(&args.session.plugin_dir)).transpose()?;
        let running = launch(ModsBuilder::from(config.clone()).engine(&engine), &agent).await?;
        let mut host = Self {
            screen: Screen::new(config.is_interactive),
            config,
            engine,
            agent,
            running,
            watch,
            next_queued: None,
            calls_by_hand: 0,
            printer,
            wants_to_quit: false,
            has_passed_call_limit: false,
            exit_code: None,
        };
        host.draw(&CancellationToken::new()).await;
        Ok(host)
    }

    fn mods(&self) -> &Mods {
        &self.running.mods
    }

    /// What can follow a slash.
    pub async fn command_names(&self) -> Vec<String> {
        self.commands().await.into_iter().map(|(name, ..)| name).collect()
    }

    async fn commands(&self) -> Vec<(String, String, String)> {
        let built_in = BUILT_INS
            .map(|(name, hint, about)| (name.to_owned(), hint.to_owned(), about.to_owned()));
        let of_plugins = self.mods().commands().await.into_iter().map(|command| {
            let about = format!("{} ({})", command.description, command.plugin);
            (command.name, command.argument_hint.unwrap_or_default(), about)
        });
        built_in.into_iter().chain(of_plugins).collect()
    }

    async fn help(&self) -> String {
        let usage = |(name, hint, about)| (format!("/{name} {hint}"), about);
        let usages: Vec<_> = self.commands().await.into_iter().map(usage).collect();
        let width =
            usages.iter().map(|(usage, _)| usage.chars().count()).max().unwrap_or(0).min(40);
        let lines = usages
            .iter()
            .map(|(usage, about)| format!("{usage:width$}  {about}").replace('\n', " "));
        lines.collect::<Vec<_>>().join("\n")
    }

    async fn end_session(&self) {
        self.mods().shutdown().await;
        self.agent.catch_up(self.mods());
    }

    /// The present session is left as it is unless a new one starts.
    async fn replace_session(
        &mut self,
        keeps_conversation: bool,
        cancel: &CancellationToken,
    ) -> anyhow::Result<()> {
        let mut config = self.config.clone();
        // `--max-tool-calls` is for the whole run.
        config.max_tool_calls = config
            .max_tool_calls
            .map(|limit| limit.saturating_sub(self.mods().session().tool_calls()));
        let mut builder = ModsBuilder::from(config.clone()).engine(&self.engine);
        if keeps_conversation {
            builder = builder.continuing(self.mods());
        }
        let started = cancel.run_until_cancelled(launch(builder, &self.agent)).await;
        let running = started.ok_or(Error::Cancelled)?.context("a new session cannot start")?;
        self.end_session().await;
        self.running = running;
        self.config = config;
        Ok(())
    }

    /// Waits until a drawing is out of date, or a Mod has submitted something.
    pub async fn changed(&self) {
        self.agent.changed.notified().await;
    }

    /// Waits until a Mod has submitted something.
    pub async fn queued(&mut self) {
        while !self.has_queued() {
            self.changed().await;
        }
    }

    pub fn has_queued(&mut self) -> bool {
        self.next_queued = self.next_queued.take().or_else(|| self.mods().next_queued());
        self.next_queued.is_some() || !self.agent.command_outputs.lock().is_empty()
    }

    /// The band and the panes, for a terminal.
    pub async fn band(&mut self) -> String {
        self.screen.band(&self.running.mods).await
    }

    /// Without a terminal, a drawing is printed whenever its text has changed.
    async fn draw(&mut self, cancel: &CancellationToken) {
        let mut changed = None;
        if !self.config.capabilities.contains(&Capability::Terminal) {
            changed = cancel.run_until_cancelled(self.screen.changes(&self.running.mods)).await;
        }
        self.agent.catch_up(self.mods());
        for (title, text) in changed.into_iter().flatten() {
            self.printer.shown("drawing", &title, &text);
        }
    }

    async fn print_result(&mut self, result: &anyhow::Result<String>, cancel: &CancellationToken) {
        self.draw(cancel).await;
        match result.as_ref().map_err(anyhow::Error::downcast_ref) {
            Err(Some(limit @ Error::ToolCallLimit(_))) => {
                output::warn(&format!("{limit}; raise --max-tool-calls to allow more"));
                self.wants_to_quit = true;
                self.has_passed_call_limit = true;
            }
            _ => self.printer.result(result),
        }
        for text in std::mem::take(&mut *self.agent.command_outputs.lock()) {
            self.printer.result(&Ok(text));
        }
    }

    /// Handles one line, and then what Mods have submitted. Each gets its result. Tells whether the
    /// last succeeded. Without a line it is only what Mods have submitted.
    pub async fn turn(&mut self, line: Option<&str>, cancel: &CancellationToken) -> bool {
        self.agent.cancel.lock().clone_from(cancel);
        let mut succeeded = true;
        if let Some(line) = line {
            let result = self.answer(line.trim(), cancel).await;
            self.print_result(&result, cancel).await;
            succeeded = result.is_ok();
        }
        for count in 0.. {
            let Some(queued) = self.next_queued.take().or_else(|| self.mods().next_queued()) else {
                break;
            };
            if !succeeded || count >= MOST_PROMPTS_OF_MODS {
                let why = if succeeded {
                    "Mods have submitted too many in a row"
                } else {
                    "the turn has failed"
                };
                self.printer
                    .warning(&format!("a Mod's prompt was dropped, since {why}"), Json::Null);
                continue;
            }
            let result = self.take_queued(queued, cancel).await;
            self.print_result(&result, cancel).await;
            succeeded = result.is_ok();
        }
        for text in std::mem::take(&mut *self.agent.command_outputs.lock()) {
            self.printer.result(&Ok(text));
        }
        succeeded
    }

    async fn take_queued(
        &mut self,
        queued: Queued,
        cancel: &CancellationToken,
    ) -> anyhow::Result<String> {
        match queued {
            Queued::Prompt(prompt) => self.prompt(prompt, cancel).await,
            Queued::Command(command) => {
                let result = self.mods().run_queued(command).await?;
                match result.prompt {
                    Some(prompt) => self.prompt(prompt, cancel).await,
                    None => Ok(result.text),
                }
            }
            _ => bail!("a Mod has submitted something that this host does not know"),
        }
    }

    /// Makes sure that there is a session, with the Mods as they are now if they are watched.
    async fn refresh(&mut self, cancel: &CancellationToken) -> anyhow::Result<()> {
        if let Some(error) = self.mods().session().ended() {
            let message =
                format!("starting a new session, with the Mods' state reset, because {error}");
            self.printer.warning(&message, Json::Null);
            return self.replace_session(true, cancel).await;
        }
        let has_new_options = std::mem::take(&mut *self.agent.has_new_options.lock());
        let files = self.watch.as_mut().map(SourceWatch::take_changes).unwrap_or_default();
        let reloaded = match (has_new_options, &files[..]) {
            (false, []) => return Ok(()),
            (false, files) => self.mods().reload(files).await,
            (true, _) => None,
        };
        let describe = |(name, result)| match result {
            Ok(()) => format!("loaded afresh: {name}"),
            Err(Error::Load(error)) => format!("{name} stays as it was, since {error}"),
            Err(error) => format!("{name} has changed and did not start, since {error}"),
        };
        let messages = match reloaded {
            Some(results) => results.into_iter().map(describe).collect(),
            None => match self.replace_session(true, cancel).await {
                Ok(()) => vec!["the Mods have been loaded afresh".to_owned()],
                Err(error) => {
                    if let Some(watch) = &mut self.watch {
                        watch.put_back(files);
                    }
                    vec![format!("the Mods stay as they were, since {error:#}")]
                }
            },
        };
        self.agent.catch_up(self.mods());
        messages.iter().for_each(|message| self.printer.warning(message, Json::Null));
        Ok(())
    }

    async fn answer(&mut self, line: &str, cancel: &CancellationToken) -> anyhow::Result<String> {
        let Some((name, args)) = line.strip_prefix('/').map(split_word) else {
            self.refresh(cancel).await?;
            return self.prompt(line.into(), cancel).await;
        };
        if BUILT_INS.iter().any(|(own, ..)| *own == name)
            && self.mods().settings().disables_command(name)
        {
            bail!(Error::DisabledCommand(name.to_owned()));
        }
        match name {
            "quit" => self.wants_to_quit = true,
            "reload" => {
                self.end_session().await;
                self.replace_session(false, cancel).await?;
            }
            "trace" => {
                self.config.is_traced ^= true;
                self.mods().session().set_traced(self.config.is_traced);
                return Ok(format!(
                    "Tracing is {}.",
                    if self.config.is_traced { "on" } else { "off" }
                ));
            }
            _ => {
                self.refresh(cancel).await?;
                return self.command(line, name, args.trim(), cancel).await;
            }
        }
        Ok(String::new())
    }

    async fn command(
        &mut self,
        line: &str,
        name: &str,
        args: &str,
        cancel: &CancellationToken,
    ) -> anyhow::Result<String> {
        let mods = self.mods().clone();
        let result = match name {
            "help" => return Ok(self.help().await),
            "tool" => return self.call_by_hand(args, cancel).await,
            "fire" => return self.fire(args, cancel).await,
            "press" | "type" | "select" | "close" => {
                let acted = cancel.run_until_cancelled(self.screen.act(&mods, name, args)).await;
                return acted.context(Error::Cancelled)?.map(|()| String::new());
            }
            _ => match mods.command(name, args, cancel).await {
                Err(unknown @ Error::UnknownCommand(_)) if Model::endpoint().is_none() => {
                    bail!("{unknown}; /help lists them")
                }
                Err(Error::UnknownCommand(_)) => return self.prompt(line.into(), cancel).await,
                result => result?,
            },
        };
        self.exit_code = result.exit_code;
        if let Some(prompt) = result.prompt {
            return self.prompt(prompt, cancel).await;
        }
        let site = Site::CommandOutput(name, args, &result.text);
        self.printer.set_reply_shown(self.agent.draw_row(&mods, site, &result.text).await);
        Ok(result.text)
    }

    async fn prompt(&self, prompt: Prompt, cancel: &CancellationToken) -> anyhow::Result<String> {
        let mods = self.mods();
        let plugin = prompt.plugin().map(str::to_owned);
        let turn = match mods.begin_turn(prompt.cancel_on(cancel.clone())).await? {
            Begun::Turn(turn) => turn,
            Begun::Dropped(reason) => return Ok(reason),
        };
        let is_drawn = self
            .agent
            .draw_row(mods, Site::UserMessage(turn.prompt(), plugin.as_deref()), turn.prompt())
            .await;
        if let Some(plugin) = plugin.filter(|_| !is_drawn && self.config.is_interactive) {
            self.printer.shown("prompt", &plugin, turn.prompt());
        }
        let instructions = format!(
            "You are a coding agent. The workspace is {}. Use the tools to look and act, and answer briefly.",
            mods.workspace().display()
        );
        let end = turn.run(&instructions).await;
        let duration = format!("Worked for {:.1?}", end.duration);
        self.agent.draw_row(mods, Site::TurnDuration(end.duration), &duration).await;
        match end.reason {
            TurnEndReason::Failed(error) => Err(error.into()),
            TurnEndReason::Aborted if cancel.is_cancelled() => Err(Error::Cancelled.into()),
            TurnEndReason::Aborted if end.usage == Usage::default() && end.answer.is_empty() => {
                bail!("a Mod has aborted the turn before the model answered")
            }
            TurnEndReason::Aborted => {
                self.printer.warning("a Mod has aborted the turn", Json::Null);
                Ok(end.answer)
            }
            _ => Ok(end.answer),
        }
    }

    pub async fn shutdown(self) {
        self.end_session().await;
        self.printer.finish();
    }
}
