//! A session while it runs: its notices are printed, and the calls that need this host are served.

use std::cell::RefCell;
use std::rc::Rc;

use anyhow::{Context, bail};
use futures::future::LocalBoxFuture;
use modrail::services::Authority;
use modrail::{Call, CancellationToken, Session};
use serde_json::{Value as Json, json};
use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;

use crate::agent::{Agent, Approver, Turn};
use crate::output::Printer;
use crate::recipe::Prepared;
use crate::screen::Screen;

/// The methods and events that end here, and not in the library's own services.
const SERVED: &str = "model.complete prompt.context prompt.section prompt.submit session.append tool.describe \
    session.messages session.model session.surface session.surfaces \
    session.turns session.usage tool.call tool.check tool.list turn.step ui.close ui.notice ui.notify ui.open ui.panes \
    ui.status ui.toast";

pub fn serves(event: &str) -> bool {
    SERVED.split_whitespace().any(|served| served == event)
}

/// What outlasts each session.
pub struct Common {
    pub agent: Agent,
    pub printer: Rc<Printer>,
    pub approver: Rc<dyn Approver>,
    pub is_interactive: bool,
}

pub type Request = (Call, oneshot::Sender<Result<Json, String>>);

/// A service that leaves each call to the main thread.
pub fn forward_to(
    sender: mpsc::UnboundedSender<Request>,
) -> impl Fn(Call) -> LocalBoxFuture<'static, Result<Json, String>> + Send + Sync {
    move |call| {
        let (reply, answer) = oneshot::channel();
        let _ = sender.send((call, reply));
        Box::pin(async { answer.await.unwrap_or_else(|_| Err("the session has ended".to_owned())) })
    }
}

pub struct Live {
    pub session: Session,
    pub screen: Screen,
    authority: Authority,
    _held_copies: crate::home::HeldCopies,
    common: Rc<Common>,
    requests: RefCell<mpsc::UnboundedReceiver<Request>>,
}

/// A session, and the task that attends to it until this is dropped.
pub struct Attended {
    live: Rc<Live>,
    _task: AbortOnDropHandle<()>,
}

impl std::ops::Deref for Attended {
    type Target = Rc<Live>;

    fn deref(&self) -> &Rc<Live> {
        &self.live
    }
}

impl Attended {
    pub async fn start(prepared: Prepared, common: &Rc<Common>) -> anyhow::Result<Self> {
        let Prepared { mut builder, authority, held_copies } = prepared;
        let (sender, requests) = mpsc::unbounded_channel();
        for event in SERVED.split_whitespace() {
            builder = builder.serve(event, forward_to(sender.clone()));
        }
        let (session, started) = builder.launch().await?;
        let live = Rc::new(Live {
            session,
            screen: Screen::default(),
            authority,
            _held_copies: held_copies,
            common: Rc::clone(common),
            requests: requests.into(),
        });
        let attended = Self {
            _task: AbortOnDropHandle::new(tokio::task::spawn_local(Rc::clone(&live).attend())),
            live,
        };
        let started = started.await;
        attended.catch_up();
        Ok(started.map(|()| attended)?)
    }
}

impl Live {
    async fn attend(self: Rc<Self>) {
        let notices = self.session.notices();
        loop {
            tokio::select! {
                biased;
                Some(notice) = notices.next() => self.common.printer.notice(&notice),
                Some(request) = std::future::poll_fn(|context| self.requests.borrow_mut().poll_recv(context)) => self.take(request),
                else => return,
            }
            tokio::task::consume_budget().await;
        }
    }

    /// Prints all that is due, so that it comes before a result.
    pub fn catch_up(self: &Rc<Self>) {
        let notices = self.session.notices();
        std::iter::from_fn(|| notices.try_next())
            .for_each(|notice| self.common.printer.notice(&notice));
        std::iter::from_fn(|| self.requests.borrow_mut().try_recv().ok())
            .for_each(|request| self.take(request));
    }

    fn take(self: &Rc<Self>, (call, mut reply): Request) {
        if let Some(kind @ ("status" | "toast" | "notice" | "notify")) =
            call.event.strip_prefix("ui.")
        {
            let text = call.input["text"].as_str().unwrap_or_default();
            self.common.printer.shown(kind, call.plugin.as_deref().unwrap_or_default(), text);
            return drop(reply.send(Ok(json!({ "isSent": true }))));
        }
        let live = Rc::clone(self);
        tokio::task::spawn_local(async move {
            let answer = tokio::select! {
                answer = live.serve(&call) => answer,
                () = reply.closed() => return,
            };
            let _ = reply.send(answer.map_err(|error| format!("{error:#}")));
        });
    }

    pub fn turn<'a>(&'a self, cancel: &'a CancellationToken) -> Turn<'a> {
        Turn {
            session: &self.session,
            authority: &self.authority,
            printer: &self.common.printer,
            approver: &*self.common.approver,
            cancel,
        }
    }

    async fn serve(&self, call: &Call) -> anyhow::Result<Json> {
        let (agent, cancel) = (&self.common.agent, CancellationToken::new());
        let text = |key: &str| call.input[key].as_str().with_context(|| format!("it has no {key}"));
        let surfaces = self.common.is_interactive.then_some("terminal");
        Ok(match &*call.event {
            "model.complete" => agent.complete(&self.authority, call).await?,
            // These end with the event as the hooks have passed it down.
            "prompt.context" | "prompt.section" | "tool.describe" => call.input.clone(),
            "prompt.submit" | "session.append" if call.plugin.is_none() => call.input.clone(),
            "session.append" => {
                bail!("this host lets no Mod add to the transcript; use `context` in prompt.submit")
            }
            "prompt.submit" => {
                agent.queue(&call.input).map(|()| json!({ "text": call.input["text"] }))?
            }
            "session.messages" => agent.transcript(),
            "session.model" => agent.model_name().into(),
            "session.surface" => surfaces.into(),
            "session.surfaces" => surfaces.into_iter().collect(),
            "session.turns" => agent.turns().into(),
            "session.usage" => agent.usage(),
            "tool.call" => agent.call_for_mod(&self.turn(&cancel), &call.input).await,
            "tool.check" => agent.verdict(text("tool")?, &call.input["input"]),
            "tool.list" => agent.list_tools(&self.session),
            "turn.step" => agent.step_for_hooks(call).await?,
            "ui.close" => text("id").map(|id| self.screen.close(id)).map(|()| Json::Null)?,
            "ui.open" => self
                .screen
                .open(text("id")?, text("title").unwrap_or_default())
                .map(|()| json!({ "isPlaced": true }))?,
            "ui.panes" => self.screen.panes(),
            other => bail!("nothing serves {other}"),
        })
    }
}
