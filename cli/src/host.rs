//! The example host: a session of Mods, its built-in commands, and the agent.

use std::rc::Rc;

use anyhow::{Context, bail, ensure};
use modrail::{CancellationToken, Error};
use serde_json::{Value as Json, json};

use crate::agent::{Agent, Approver};
use crate::args::HostArgs;
use crate::consent::GrantQuestions;
use crate::home::Home;
use crate::live::{self, Attended, Common};
use crate::output::{self, Printer};
use crate::recipe::Recipe;
use crate::watch::SourceWatch;

/// Each has its name, what follows the name, and what it does.
pub const BUILT_INS: [(&str, &str, &str); 9] = [
    ("help", "", "List the commands"),
    ("clear", "", "Forget the conversation, and load the Mods afresh"),
    ("tool", "NAME JSON", "Make a tool call without a model"),
    ("fire", "EVENT JSON", "Raise an event"),
    ("press", "KEY", "Press a Mod's button"),
    ("type", "KEY TEXT", "Fill in a Mod's input"),
    ("select", "KEY VALUE", "Choose in a Mod's list"),
    ("trace", "", "Start or stop showing what each Mod does"),
    ("quit", "", "Leave"),
];

/// Mods that keep submitting prompts are stopped after this many in a row.
const MOST_PROMPTS_OF_MODS: usize = 8;

const LAST_HOOKS: std::time::Duration = std::time::Duration::from_millis(1500);

pub struct Host {
    recipe: Recipe,
    common: Rc<Common>,
    live: Attended,
    watch: Option<SourceWatch>,
    earlier_tool_calls: u64,
    pub printer: Rc<Printer>,
    pub wants_to_quit: bool,
    pub has_passed_call_limit: bool,
}

impl Host {
    pub async fn start(
        home: Home,
        args: HostArgs,
        approver: Rc<dyn Approver>,
    ) -> anyhow::Result<Self> {
        let is_interactive = approver.is_present();
        let mut recipe = Recipe::new(home, args.session, is_interactive)?;
        recipe.is_watched = args.watch;
        recipe.is_one_turn = args.prompt.is_some();
        if is_interactive {
            recipe.questions =
                Some(GrantQuestions::start(recipe.home.clone(), Rc::clone(&approver)));
        }
        let Recipe { home, settings, workspace, profile, .. } = &recipe;
        let printer = Rc::new(Printer::new(args.output_format, args.debug, home.clone()));
        let agent = Agent::new(settings, args.approval_mode, workspace, profile)?;
        let common =
            Rc::new(Common { agent, printer: Rc::clone(&printer), approver, is_interactive });
        let watch = args.watch.then(|| SourceWatch::new(&recipe.args.plugin_dir)).transpose()?;
        let live = Attended::start(recipe.for_agent(0)?, &common)
            .await
            .map_err(|error| recipe.explain(error))?;
        let host = Self {
            recipe,
            common,
            live,
            watch,
            earlier_tool_calls: 0,
            printer,
            wants_to_quit: false,
            has_passed_call_limit: false,
        };
        for why in host.common.agent.rules_without_effect(&host.live.session) {
            host.printer.warning(&why, Json::Null);
        }
        let cancel = CancellationToken::new();
        host.common.agent.begin_session(&host.live.turn(&cancel), "startup").await?;
        host.draw(&cancel).await;
        Ok(host)
    }

    /// What can follow a slash.
    pub fn command_names(&self) -> Vec<String> {
        self.commands().map(|(name, ..)| name).collect()
    }

    fn commands(&self) -> impl Iterator<Item = (String, String, String)> {
        let built_in = BUILT_INS
            .into_iter()
            .map(|(name, hint, about)| (name.to_owned(), hint.to_owned(), about.to_owned()));
        let enabled =
            self.live.session.commands().into_iter().filter(|command| !command.is_disabled);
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

    async fn end_session(&self) {
        let cancel = CancellationToken::new();
        let turn = self.live.turn(&cancel);
        // A failed hook has given its notice, and the session ends either way.
        let _ = tokio::time::timeout(
            LAST_HOOKS,
            turn.classic("SessionEnd", json!({ "reason": "other" })),
        )
        .await;
        self.live.session.shutdown().await;
        self.live.catch_up();
    }

    /// The present session is left as it is unless a new one starts.
    async fn replace_session(&mut self, cancel: &CancellationToken) -> anyhow::Result<()> {
        let made = self.earlier_tool_calls + self.live.session.tool_calls();
        let started = cancel
            .run_until_cancelled(async {
                Attended::start(self.recipe.for_agent(made)?, &self.common).await
            })
            .await;
        let live = started.ok_or(Error::Cancelled)?.context("a new session cannot start")?;
        self.end_session().await;
        (self.live, self.earlier_tool_calls) = (live, made);
        Ok(())
    }

    async fn draw(&self, cancel: &CancellationToken) {
        let drawn = cancel.run_until_cancelled(self.live.screen.draw(&self.live.session)).await;
        self.live.catch_up();
        drawn.iter().flatten().for_each(|(title, text)| self.printer.shown("drawing", title, text));
    }

    /// Handles one line, and prints its result. Tells whether it succeeded.
    pub async fn turn(&mut self, line: &str, cancel: &CancellationToken) -> bool {
        let result = self.answer(line.trim(), cancel).await;
        let result = self.follow_up(result, cancel).await;
        self.draw(cancel).await;
        match result.as_ref().map_err(anyhow::Error::downcast_ref) {
            Err(Some(limit @ Error::ToolCallLimit(_))) => {
                output::warn(&format!("{limit}; raise --max-tool-calls to allow more"));
                (self.wants_to_quit, self.has_passed_call_limit) = (true, true);
            }
            _ => self.printer.result(&result),
        }
        result.is_ok()
    }

    /// Runs the prompts that Mods have submitted, as part of the turn that has just been taken.
    async fn follow_up(
        &self,
        mut result: anyhow::Result<String>,
        cancel: &CancellationToken,
    ) -> anyhow::Result<String> {
        for count in 0.. {
            let Some(submitted) = self.common.agent.next_queued() else { break };
            if result.is_err() || count >= MOST_PROMPTS_OF_MODS {
                let why = if result.is_err() {
                    "the turn has failed"
                } else {
                    "Mods have submitted too many in a row"
                };
                self.printer
                    .warning(&format!("a Mod's prompt was dropped, since {why}"), Json::Null);
                continue;
            }
            self.printer.between_replies(result.as_deref().unwrap_or_default());
            result = self.common.agent.run_turn(&self.live.turn(cancel), &submitted).await;
        }
        result
    }

    /// Makes sure that there is a session, with the Mods as they are now if they are watched.
    async fn refresh(&mut self, cancel: &CancellationToken) -> anyhow::Result<()> {
        if let Some(error) = self.live.session.ended() {
            self.printer.warning(
                &format!("starting a new session, with the Mods' state reset, because {error}"),
                Json::Null,
            );
            return self.replace_session(cancel).await;
        }
        if self.watch.as_mut().is_some_and(SourceWatch::take_change) {
            let message = match self.replace_session(cancel).await {
                Ok(()) => "the Mods have been loaded afresh".to_owned(),
                Err(error) => format!("the Mods stay as they were, since {error:#}"),
            };
            self.printer.warning(&message, Json::Null);
        }
        Ok(())
    }

    async fn answer(&mut self, line: &str, cancel: &CancellationToken) -> anyhow::Result<String> {
        let typed = line
            .strip_prefix('/')
            .map(|typed| typed.split_once(char::is_whitespace).unwrap_or((typed, "")));
        match typed {
            Some((name, _))
                if BUILT_INS.iter().any(|(own, ..)| *own == name)
                    && self.recipe.settings.disables_command(name) =>
            {
                bail!(Error::DisabledCommand(name.to_owned()));
            }
            Some(("quit", _)) => {
                self.wants_to_quit = true;
                return Ok(String::new());
            }
            Some(("clear", _)) => {
                self.common.agent.forget();
                self.end_session().await;
                self.replace_session(cancel).await?;
                return self
                    .common
                    .agent
                    .begin_session(&self.live.turn(cancel), "clear")
                    .await
                    .map(|()| String::new());
            }
            Some(("trace", _)) => {
                self.recipe.args.trace ^= true;
                self.live.session.set_traced(self.recipe.args.trace);
                return Ok(format!(
                    "Tracing is {}.",
                    if self.recipe.args.trace { "on" } else { "off" }
                ));
            }
            _ => self.refresh(cancel).await?,
        }
        let (turn, agent) = (self.live.turn(cancel), &self.common.agent);
        match typed {
            Some(("help", _)) => Ok(self.help()),
            Some(("tool", call)) => agent.call_by_hand(&turn, call).await,
            Some(("fire", event)) => {
                cancel.run_until_cancelled(self.fire(event)).await.context(Error::Cancelled)?
            }
            Some((act @ ("press" | "type" | "select"), typed)) => {
                let acted = cancel
                    .run_until_cancelled(self.live.screen.act(turn.session, act, typed))
                    .await;
                acted.context(Error::Cancelled)?.map(|()| String::new())
            }
            Some((name, args)) => {
                match turn.session.command(name, args).cancel_on(cancel.clone()).await {
                    Err(unknown @ Error::UnknownCommand(_)) if !agent.has_endpoint() => {
                        bail!("{unknown}; /help lists them")
                    }
                    Err(Error::UnknownCommand(_)) => agent.prompt(&turn, line).await,
                    ran => Ok(ran?.text),
                }
            }
            None => agent.prompt(&turn, line).await,
        }
    }

    /// Unless this host serves the event, the end of the chain gives it back, or else `{}`, if
    /// either is an answer.
    async fn fire(&self, typed: &str) -> anyhow::Result<String> {
        let (event, input) =
            typed.trim().split_once(char::is_whitespace).unwrap_or((typed.trim(), "{}"));
        let input: Json = serde_json::from_str(input).context("the event is not valid JSON")?;
        let catalogue = &self.recipe.profile.catalogue;
        ensure!(event != "tool.call", "use /tool NAME JSON for a tool call");
        ensure!(
            self.live.session.is_hooked(event),
            "no Mod hooks {event}{}",
            catalogue.hint(event)
        );
        let mut answer = Err(Error::Cancelled);
        for unhooked in [&input, &json!({}), &Json::Null].into_iter().skip(if live::serves(event) {
            2
        } else {
            0
        }) {
            answer = self.live.session.raise(event, &input, unhooked).await;
            if !matches!(answer, Err(Error::BadInput { .. })) {
                break;
            }
        }
        Ok(answer?.to_string())
    }

    pub async fn shutdown(self) {
        self.end_session().await;
        self.printer.finish();
    }
}
