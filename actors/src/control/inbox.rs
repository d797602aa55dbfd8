//! What the supervisor makes of the worker's messages. All of it is checked again here, since a
//! worker whose QuickJS has been subverted can send anything.

use std::sync::atomic::Ordering::Release;

use actix::{Context, Handler};
use modrail_bus::catalogue::{CatalogueLookup, End, EventId, Kind, Row, Wait};
use modrail_bus::chain::{ConversationId, Id, Outcome, Report, Request};
use modrail_bus::hooks::{Member, Roster};
use modrail_bus::profile::ProfileChecks;
use modrail_bus::{ModIndex, Value};
use tokio::sync::mpsc::error::TrySendError;

use super::clock::{ClockOrder, Timed};
use super::supervisor::{Conversation, Supervisor, Waiter};
use super::{Answer, Heard, Lost, registry, scheduler};
use crate::error::{Error, Loss};
use crate::link::{AuthoringReport, FromWorker};
use crate::notice::{LogLevel, Notice};

/// What the worker did that no honest one does.
type Breach = String;

impl Supervisor {
    pub(super) fn name(&self, plugin: ModIndex) -> Result<String, Breach> {
        self.shared.name(plugin).ok_or_else(|| format!("there is no Mod {plugin}"))
    }

    fn row(&self, event: EventId) -> Result<&Row, Breach> {
        self.shared
            .profile
            .catalogue
            .get(event)
            .ok_or_else(|| format!("there is no event {}", event.0))
    }

    fn publish_roster(&self) {
        let hooks = self.hooks.clone();
        let member =
            |(name, hooks): (&String, _)| Member { name: name.clone(), hooks, ..Member::default() };
        let members = self.shared.names.iter().zip(hooks).map(member).collect();
        *self.shared.roster.write() = Roster::new(members, &self.shared.profile.catalogue);
    }

    pub(super) fn finish_loading(&mut self) {
        self.publish_roster();
        self.addresses.clock.do_send(ClockOrder::Clear(Timed::Loading));
        if let Some(loaded) = self.loading.take() {
            let _ = loaded.send(());
        }
    }

    pub(crate) fn hear(&mut self, message: FromWorker) -> Result<(), Breach> {
        let registers_late = self.shared.profile.rules.registers_late;
        match (message, self.loading.is_some()) {
            (FromWorker::Panicked(message), _) => self.end(Error::Internal(message)),
            (FromWorker::Unconfined(why), true) => {
                self.shared.notices.push(Notice::Unconfined(why))
            }
            (FromWorker::Registered(plugin, hooks), is_loading) if is_loading || registers_late => {
                self.name(plugin)?;
                if hooks.len() > 2 * self.shared.profile.limits.registrations {
                    return Err("too many registrations".to_owned());
                }
                self.hooks[plugin] = hooks;
                if !is_loading {
                    self.publish_roster();
                }
            }
            (FromWorker::Calls(plugin, calls), is_loading)
                if is_loading || !self.reloads.is_empty() =>
            {
                self.name(plugin)?;
                self.shared.calls.write()[plugin] = calls;
            }
            (FromWorker::NotLoaded(plugin, mut error), true) => {
                error.plugin = self.name(plugin)?;
                if self.shared.mods.get(plugin).is_some_and(|planned| planned.is_optional) {
                    self.shared.notices.push(Notice::ModLeftOut(error));
                } else {
                    self.end(error.into());
                }
            }
            (FromWorker::Ready, true) => self.finish_loading(),
            (FromWorker::Idle, false) => drop(self.probes.pop_front().map(|probe| probe.send(()))),
            (FromWorker::Reloaded(result), false) => {
                let _ =
                    self.reloads.pop_front().ok_or("a reload that nobody asked for")?.send(result);
            }
            (FromWorker::Marked(bytes), _) => self.shared.backlog.remove(bytes),
            (FromWorker::MatchesNoTool(plugin, hook), false) => {
                let name = self.name(plugin)?;
                let place = self.hooks[plugin].get(hook).and_then(|hook| hook.place.clone());
                self.shared.notices.push_once(Notice::UnknownTool { plugin: name, place });
            }
            (FromWorker::Printed(plugin, text), _) => {
                self.shared.notices.push(Notice::Log {
                    plugin: self.name(plugin)?,
                    text,
                    level: LogLevel::Debug,
                });
            }
            (FromWorker::Unhandled(plugin, failure), _) => {
                let plugin = self.name(plugin)?;
                self.shared.notices.push_once(Notice::UnhandledRejection { plugin, failure });
            }
            (FromWorker::Invalidated(event), _) => {
                self.shared.notices.push(Notice::Invalidated(event))
            }
            (FromWorker::BackgroundStopped(plugin), _) => {
                self.shared.notices.push(Notice::BackgroundStopped(self.name(plugin)?))
            }
            (FromWorker::Authoring(news), true) => self.pass_on(news)?,
            // Hooks run during loading only for the events that assemble `$`.
            (FromWorker::Report(id, report), is_loading)
                if !is_loading || self.shared.profile.catalogue.takes_provided_nouns() =>
            {
                self.shared.traffic.fetch_add(1, Release);
                self.report(id, report)?;
            }
            _ => return Err("a message out of turn".to_owned()),
        }
        Ok(())
    }

    /// Each test has its own time. The worker is killed if it cannot keep to that by itself.
    fn pass_on(&self, news: AuthoringReport) -> Result<(), Breach> {
        let listener =
            self.shared.authoring_reports.as_ref().ok_or("a test's report in a session")?;
        if let AuthoringReport::Began { timeout, .. } = &news {
            let grace = 4 * self.shared.profile.limits.cancel_grace;
            let deadline = self.shared.clock.now().saturating_add(timeout.saturating_add(grace));
            self.addresses.clock.do_send(ClockOrder::Clear(Timed::Loading));
            self.addresses.clock.do_send(ClockOrder::Set(Timed::Loading, deadline));
        }
        let _ = listener.send(news);
        Ok(())
    }

    fn report(&mut self, id: ConversationId, report: Report) -> Result<(), Breach> {
        let notice = match report {
            Report::Settled(outcome) => return self.settled(id, outcome),
            Report::Ask(ask, _) | Report::WhoMaySee(ask, _) | Report::Withdraw(ask)
                if ask.conversation() != id =>
            {
                return Err("an ask of another conversation".to_owned());
            }
            Report::Pull(ask) => {
                self.serving.pull(ask);
                return Ok(());
            }
            Report::Chunk(chunk) => return self.hand_over(id, chunk),
            Report::Ask(ask, request) => return self.route(ask, request),
            Report::WhoMaySee(ask, request) => {
                self.check(&request)?;
                return self.find_who_may_see(ask, &request);
            }
            Report::Withdraw(ask) => {
                self.stop_serving(ask);
                self.end_wait(ask);
                self.addresses.scheduler.do_send(scheduler::Withdraw(ask));
                return Ok(());
            }
            Report::Notify(request) if matches!(self.check(&request)?.end, End::Log) => {
                self.log(&request)?
            }
            Report::Notify(request) => return self.notify(&request),
            Report::Dropped(plugin, event, reason) => {
                Notice::CallDropped { plugin: self.name(plugin)?, event, reason }
            }
            Report::Failed(plugin, event, failure, handling) => {
                let plugin = self.name(plugin)?;
                let span = self.conversations.get(&id).and_then(|open| open.span.id());
                tracing::warn!(parent: span, plugin, event, ?handling, cause = ?failure.cause, "a hook failed");
                Notice::HookFailed { plugin, event, failure, handling }
            }
            Report::Answered(request, answer) => {
                self.check(&request)?;
                let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
                Notice::CommandOutput {
                    plugin: self.name(request.origin.ok_or("an answer that no Mod asked for")?)?,
                    command: text(request.input.get("command")),
                    text: text(answer.get("text")),
                }
            }
            Report::Step(step) => Notice::Step(step),
        };
        self.shared.notices.push(notice);
        Ok(())
    }

    fn hand_over(&self, id: ConversationId, chunk: Value) -> Result<(), Breach> {
        let Some(Conversation { event, waiter: Waiter::Reader(_, reader), .. }) =
            self.conversations.get(&id)
        else {
            return Ok(());
        };
        self.shared.profile.check_chunk(*event, &chunk)?;
        match reader.try_send(chunk) {
            Err(TrySendError::Full(_)) => Err("a chunk that nobody pulled".to_owned()),
            _ => Ok(()),
        }
    }

    fn check(&self, request: &Request) -> Result<&Row, Breach> {
        let row = self.row(request.event)?;
        self.shared.profile.check_input(request.event, &request.input).map(|()| row)
    }

    fn log(&self, request: &Request) -> Result<Notice, Breach> {
        let (Kind::Notification, Some(origin)) = (self.check(request)?.kind, request.origin) else {
            return Err("a log that no Mod sent".to_owned());
        };
        let text = request.input.get("text").as_str().unwrap_or_default().to_owned();
        let level = if request.input.get("to").as_str() == Some("debug") {
            LogLevel::Debug
        } else {
            LogLevel::Transcript
        };
        Ok(Notice::Log { plugin: self.name(origin)?, text, level })
    }

    fn route(&mut self, ask: Id, request: Request) -> Result<(), Breach> {
        let row = self.check(&request)?;
        let may_be_detached =
            self.shared.profile.rules.calls_outlive_hooks && request.origin.is_some();
        let open = self.conversations.get(&ask.conversation());
        if open.map_or(!may_be_detached, |open| open.cancelled.is_some()) {
            return Ok(());
        }
        let is_root =
            open.is_some_and(|open| open.event == request.event) && request.origin.is_none();
        if let Some(ends) = open.and_then(|open| open.ends.clone()).filter(|_| is_root) {
            return self.hand_to_raiser(ask, request, &ends);
        }
        match (&row.end, request.origin) {
            (End::Registry, _) if self.shared.services.get(&row.name).is_some() => {
                return self.serve(ask, &request);
            }
            (End::Registry, Some(origin)) => {
                let register = registry::Register {
                    ask,
                    plugin: self.name(origin)?,
                    spec: request.input,
                    change: registry::Change::of(&row.name)
                        .ok_or("an unknown change of the registry")?,
                };
                self.addresses.registry.do_send(register);
            }
            (End::Scheduler, None) if request.rewritten_by.len() <= self.shared.names.len() => {
                let names = request.rewritten_by.iter().map(|plugin| self.name(*plugin));
                let rewritten_by = names.collect::<Result<_, _>>()?;
                self.addresses.scheduler.do_send(scheduler::Attempt {
                    ask,
                    event: request.input,
                    rewritten_by,
                });
                self.begin_wait(ask, Wait::Tool);
            }
            (End::Host, _) => return self.serve(ask, &request),
            (End::Scheduler, Some(_)) if row.kind == Kind::Shared => {
                return self.serve(ask, &request);
            }
            _ => return Err(format!("nothing serves {}", row.name)),
        }
        Ok(())
    }

    fn settled(
        &mut self,
        id: ConversationId,
        Outcome { result, by, refused_for, .. }: Outcome,
    ) -> Result<(), Breach> {
        let Some(conversation) = self.conversations.get(&id) else { return Ok(()) };
        let is_required = by.and_then(|at| self.shared.mods.get(at)).is_some_and(|m| m.is_required);
        let by = by.map(|plugin| self.name(plugin)).transpose()?;
        let result = match (result, conversation.cancelled.clone()) {
            // An answer that was only waiting for slow log hooks is not lost to the deadline.
            (Ok(value), None | Some(Error::TimedOut { .. })) => {
                self.shared.profile.check_answer(conversation.event, &value)?;
                Ok(Answer { value, by })
            }
            (_, Some(error)) => Err(error),
            (Err(failure), None) => Err(match by.zip(refused_for) {
                Some((plugin, failure)) if is_required => {
                    let message = format!("the required Mod {plugin} failed: {failure}");
                    Error::RequiredModFailed { plugin, message }
                }
                Some((plugin, failure)) => {
                    let event = self.shared.profile.catalogue[conversation.event].name.clone();
                    Error::GateClosed { plugin, event, failure: *failure }
                }
                None => Error::Rejected(failure),
            }),
        };
        self.settle(id, result);
        Ok(())
    }
}

impl Handler<Heard> for Supervisor {
    type Result = ();

    fn handle(&mut self, Heard(messages): Heard, _: &mut Context<Self>) {
        super::spin::stay_awake(self.shared.spin);
        for message in messages {
            if self.link.is_some()
                && let Err(breach) = self.hear(message)
            {
                self.lose(Loss::Protocol(breach));
            }
        }
    }
}

impl Handler<Lost> for Supervisor {
    type Result = ();

    fn handle(&mut self, Lost(loss): Lost, _: &mut Context<Self>) {
        if self.link.is_some() {
            self.lose(loss);
        }
    }
}
