//! The example host: a session of Mods, its built-in commands, and the agent.

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context, bail};
use modrail::{Activation, CancellationToken, Consent, Engine, Notices, Plugin, Session, Settings};
use serde_json::Value as Json;

use crate::agent::{Agent, Approver, Turn};
use crate::args::SessionArgs;
use crate::home::{self, Home, State, extensions};
use crate::output::Printer;

/// Each has its name, what follows the name, and what it does.
const BUILT_INS: [(&str, &str, &str); 4] = [
    ("help", "", "List the commands"),
    ("clear", "", "Forget the conversation, and load the Mods afresh"),
    ("tool", "NAME JSON", "Make a tool call without a model"),
    ("quit", "", "Leave"),
];

/// What a session is made from.
struct Recipe {
    args: SessionArgs,
    home: Home,
    workspace: PathBuf,
    settings: Settings,
    activation: Activation,
    engine: Engine,
    is_interactive: bool,
}

pub struct Host {
    recipe: Recipe,
    session: Session,
    agent: Agent,
    /// Those of earlier sessions, since `--max-tool-calls` is for the whole run.
    earlier_tool_calls: u64,
    pub printer: Rc<Printer>,
    pub wants_to_quit: bool,
    pub has_passed_call_limit: bool,
}

/// Runs `work`, printing notices as they come. All that are due come before its result.
async fn with_notices<T>(notices: &Notices, printer: &Printer, work: impl Future<Output = T>) -> T {
    let mut work = std::pin::pin!(work);
    let result = loop {
        tokio::select! {
            biased;
            result = &mut work => break result,
            Some(notice) = notices.next() => printer.notice(&notice),
        }
    };
    std::iter::from_fn(|| notices.try_next()).for_each(|notice| printer.notice(&notice));
    result
}

impl Recipe {
    async fn start(&self, earlier_tool_calls: u64, printer: &Printer) -> anyhow::Result<Session> {
        let mut builder = (self.engine.session())
            .profile(self.args.profile.profile())
            .settings(self.settings.clone())
            .activation(self.activation)
            .built_in_commands(BUILT_INS.map(|(name, ..)| name))
            .cwd(&self.workspace)
            .interactive(self.is_interactive);
        if let Some(limit) = self.args.max_tool_calls {
            builder = builder.max_tool_calls(limit.saturating_sub(earlier_tool_calls));
        }
        let may_load = |consent| self.activation.decide(&self.settings, consent).is_ok();
        let mut named = Vec::new();
        for folder in &self.args.plugin_dir {
            builder = if may_load(Consent::Named) {
                let plugin = Plugin::open(folder)?;
                named.push(plugin.name().to_owned());
                builder.plugin(plugin, Consent::Named)
            } else {
                builder.plugin_dir(folder)
            };
        }
        for plugin in extensions::enabled(&self.home, &State::read(&self.home)?) {
            builder = match plugin {
                // An author's working copy stands in for the installed one.
                Ok(plugin) if named.iter().any(|name| name == plugin.name()) => builder,
                Err(_) if !may_load(Consent::Installed) => builder,
                plugin => builder.plugin(plugin?, Consent::Installed),
            };
        }
        let (session, started) = builder.launch().await?;
        with_notices(&session.notices(), printer, started).await?;
        Ok(session)
    }
}

impl Host {
    pub async fn start(
        home: Home,
        args: SessionArgs,
        is_interactive: bool,
    ) -> anyhow::Result<Self> {
        let workspace = home::workspace()?;
        let is_trusted = State::read(&home)?.trusting(&workspace).is_some();
        let settings = home.settings((is_trusted && !args.safe_mode).then_some(&workspace))?;
        let printer = Rc::new(Printer::new(args.output_format, args.debug, home.clone()));
        let agent = Agent::new(&settings, args.approval_mode, &workspace, &home)?;
        let activation = Activation {
            is_trusted,
            is_safe_mode: args.safe_mode,
            is_bare: args.bare,
            ..Activation::default()
        };
        let engine = Engine::new(args.isolation.isolation())?;
        let recipe = Recipe { args, home, workspace, settings, activation, engine, is_interactive };
        let session = recipe.start(0, &printer).await?;
        Ok(Self {
            recipe,
            session,
            agent,
            earlier_tool_calls: 0,
            printer,
            wants_to_quit: false,
            has_passed_call_limit: false,
        })
    }

    /// What can follow a slash.
    pub fn command_names(&self) -> Vec<String> {
        self.commands().map(|(name, ..)| name).collect()
    }

    fn commands(&self) -> impl Iterator<Item = (String, String, String)> {
        let built_in = BUILT_INS
            .into_iter()
            .map(|(name, hint, about)| (name.to_owned(), hint.to_owned(), about.to_owned()));
        let enabled = self.session.commands().into_iter().filter(|command| !command.is_disabled);
        built_in.chain(enabled.map(|c| {
            (
                c.name,
                c.argument_hint.unwrap_or_default(),
                format!("{} ({})", c.description, c.plugin),
            )
        }))
    }

    fn help(&self) -> String {
        let usages: Vec<_> =
            self.commands().map(|(name, hint, about)| (format!("/{name} {hint}"), about)).collect();
        let width =
            usages.iter().map(|(usage, _)| usage.chars().count()).max().unwrap_or(0).min(40);
        let lines = usages
            .iter()
            .map(|(usage, about)| format!("{usage:width$}  {about}").replace('\n', " "));
        lines.collect::<Vec<_>>().join("\n")
    }

    /// If a new session cannot start, the old one stays ended, so that nothing runs unguarded.
    async fn replace_session(&mut self, cancel: &CancellationToken) -> anyhow::Result<()> {
        with_notices(&self.session.notices(), &self.printer, self.session.shutdown()).await;
        let made = self.earlier_tool_calls + self.session.tool_calls();
        let started = cancel.run_until_cancelled(self.recipe.start(made, &self.printer)).await;
        self.session =
            started.ok_or(modrail::Error::Cancelled)?.context("a new session cannot start")?;
        self.earlier_tool_calls = made;
        Ok(())
    }

    /// Handles one line, and prints its result. Tells whether it succeeded.
    pub async fn turn(
        &mut self,
        line: &str,
        approver: &dyn Approver,
        cancel: &CancellationToken,
    ) -> bool {
        let result = self.answer(line.trim(), approver, cancel).await;
        match result.as_ref().map_err(anyhow::Error::downcast_ref) {
            Err(Some(limit @ modrail::Error::ToolCallLimit(_))) => {
                crate::output::warn(&format!("{limit}; raise --max-tool-calls to allow more"));
                (self.wants_to_quit, self.has_passed_call_limit) = (true, true);
            }
            _ => self.printer.result(&result),
        }
        result.is_ok()
    }

    async fn answer(
        &mut self,
        line: &str,
        approver: &dyn Approver,
        cancel: &CancellationToken,
    ) -> anyhow::Result<String> {
        let typed = line
            .strip_prefix('/')
            .map(|typed| typed.split_once(char::is_whitespace).unwrap_or((typed, "")));

        match typed {
            Some((name, _))
                if BUILT_INS.iter().any(|(own, ..)| *own == name)
                    && self.recipe.settings.disables_command(name) =>
            {
                bail!(modrail::Error::DisabledCommand(name.to_owned()));
            }
            Some(("quit", _)) => {
                self.wants_to_quit = true;
                return Ok(String::new());
            }
            Some(("clear", _)) => {
                self.agent.forget();
                return self.replace_session(cancel).await.map(|()| String::new());
            }
            _ => {}
        }
        if let Some(error) = self.session.ended() {
            self.printer.warning(
                &format!("starting a new session, with the Mods' state reset, because {error}"),
                Json::Null,
            );
            self.replace_session(cancel).await?;
        }
        if matches!(typed, Some(("help", _))) {
            return Ok(self.help());
        }
        let turn = Turn { session: &self.session, printer: &self.printer, approver, cancel };
        let work = async {
            match typed {
                Some(("tool", call)) => self.agent.call_by_hand(&turn, call).await,
                Some((name, args)) => {
                    match turn.session.command(name, args).cancel_on(cancel.clone()).await {
                        Err(unknown @ modrail::Error::UnknownCommand(_))
                            if !self.agent.has_endpoint() =>
                        {
                            bail!("{unknown}; /help lists them")
                        }
                        Err(modrail::Error::UnknownCommand(_)) => {
                            self.agent.prompt(&turn, line).await
                        }
                        ran => Ok(ran?.text),
                    }
                }
                None => self.agent.prompt(&turn, line).await,
            }
        };
        with_notices(&turn.session.notices(), turn.printer, work).await
    }

    pub async fn shutdown(self) {
        with_notices(&self.session.notices(), &self.printer, self.session.shutdown()).await;
        self.printer.finish();
    }
}
