//! `modrail resident`: the process that keeps one session's Mods, behind the socket on its input.

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use anyhow::Context;
use modrail::home::Home;
use modrail::{CancellationToken, Engine, Isolation, ModsBuilder};
use serde_json::Value as Json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};
use tokio_util::task::TaskTracker;

use super::agents::Agent;
use super::attachment::{Attachment, agent_of};
use super::event::{Moment, Outcome};
use super::hook::{LONGEST_EVENT, lock_sockets};
use super::session::AttachedSession;
use crate::signals::Signals;

/// No event tells of a session that its user has left.
const IDLE_LIMIT: Duration = Duration::from_secs(30 * 60);
/// A tool that is running, or waiting for approval, still needs its hooks.
const IDLE_LIMIT_IN_CALL: Duration = Duration::from_secs(24 * 60 * 60);
const PATROL: Duration = Duration::from_secs(5);

struct Resident {
    agent: &'static Agent,
    record: PathBuf,
    engine: Engine,
    session: RefCell<Option<Rc<AttachedSession>>>,
    /// Events that come together must not each start a session.
    starting: tokio::sync::Mutex<()>,
    last_event: Cell<tokio::time::Instant>,
    ended: CancellationToken,
}

impl Resident {
    /// The session, which is started afresh if its worker has been lost.
    async fn session(&self, said: &Json) -> anyhow::Result<Rc<AttachedSession>> {
        let _starting = self.starting.lock().await;
        let earlier = self.session.borrow().clone();
        if let Some(session) = earlier.filter(|session| session.mods.session().ended().is_none()) {
            return Ok(session);
        }
        let home =
            Home::at(self.record.ancestors().nth(2).context("the attachment is in no home")?);
        let workspace =
            said["cwd"].as_str().map_or_else(std::env::current_dir, |folder| Ok(folder.into()))?;
        let config = Attachment::read(&self.record)?.config_beside_users(&home, workspace);
        let mods = ModsBuilder::from(config).engine(&self.engine).start().await?;
        let session = Rc::new(AttachedSession::new(mods, self.agent, home));
        self.session.replace(Some(Rc::clone(&session)));
        Ok(session)
    }

    async fn answer(&self, moment: Moment, said: &[u8]) -> anyhow::Result<Outcome> {
        let said = crate::rpc::parse_leniently(said)?;
        if moment == Moment::End {
            self.ended.cancel();
            self.end().await;
            return Ok(Outcome::default());
        }
        self.session(&said).await?.answer(moment, (self.agent.read)(moment, said)).await
    }

    async fn serve(self: Rc<Self>, mut stream: UnixStream) -> anyhow::Result<()> {
        stream.write_all(b"\n").await?;
        let mut request = Vec::new();
        (&mut stream).take(LONGEST_EVENT + 64).read_to_end(&mut request).await?;
        let (name, said) =
            request.split_at(request.iter().position(|byte| *byte == b'\n').context("no event")?);
        let moment: Moment = serde_json::from_value(String::from_utf8_lossy(name).into())?;
        let outcome = self
            .answer(moment, said)
            .await
            .unwrap_or_else(|error| Outcome::failure(moment, &format!("{error:#}")));
        self.last_event.set(tokio::time::Instant::now());
        let mut answer = serde_json::to_vec(&(self.agent.write)(moment, &outcome))?;
        answer.push(b'\n');
        Ok(stream.write_all(&answer).await?)
    }

    async fn end(&self) {
        if let Some(session) = self.session.take() {
            session.end().await;
        }
    }

    fn is_idle(&self) -> bool {
        let is_in_call =
            self.session.borrow().as_ref().is_some_and(|session| session.has_open_calls());
        self.last_event.get().elapsed() > if is_in_call { IDLE_LIMIT_IN_CALL } else { IDLE_LIMIT }
    }
}

fn has_ended(process: i32) -> bool {
    let process = rustix::process::Pid::from_raw(process.max(0));
    process.is_some_and(|process| {
        rustix::process::test_kill_process(process) == Err(rustix::io::Errno::SRCH)
    })
}

pub async fn reside(record: &Path, agent_process: Option<i32>) -> anyhow::Result<()> {
    use std::os::unix::fs::MetadataExt;
    let listener =
        std::os::unix::net::UnixListener::from(rustix::stdio::stdin().try_clone_to_owned()?);
    let socket = listener.local_addr()?.as_pathname().context("its input is no socket")?.to_owned();
    let identity = |socket: &Path| {
        socket.metadata().ok().map(|file| (file.ino(), file.ctime(), file.ctime_nsec()))
    };
    let own = identity(&socket);
    listener.set_nonblocking(true)?;
    let listener = UnixListener::from_std(listener)?;

    let resident = Rc::new(Resident {
        agent: agent_of(record)?,
        record: record.to_owned(),
        engine: Engine::new(Isolation::Process)?,
        session: RefCell::default(),
        starting: Default::default(),
        last_event: tokio::time::Instant::now().into(),
        ended: CancellationToken::new(),
    });
    let mut signals = Signals::listen()?;
    let mut patrol = tokio::time::interval(PATROL);
    let serving = TaskTracker::new();
    loop {
        tokio::select! {
            accepted = listener.accept() => drop(serving.spawn_local(Rc::clone(&resident).serve(accepted?.0))),
            _ = patrol.tick() => {
                let is_replaced = identity(&socket) != own;
                let is_unused = resident.is_idle() || agent_process.is_some_and(has_ended);
                if is_replaced || !record.exists() || (serving.is_empty() && is_unused) {
                    break;
                }
            }
            () = resident.ended.cancelled() => break,
            () = signals.next() => break,
        }
    }
    let lock = lock_sockets();
    if identity(&socket) == own {
        let _ = std::fs::remove_file(&socket);
    }
    drop(lock);
    resident.end().await;
    serving.close();
    let _ = tokio::time::timeout(PATROL, serving.wait()).await;
    Ok(())
}
