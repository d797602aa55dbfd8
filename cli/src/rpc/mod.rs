//! JSON-RPC 2.0, one message on each line. Messages stay JSON, so that a proxy loses no field.

mod outbox;
mod read;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use futures::future::OptionFuture;
use modrail::CancellationToken;
use rmcp::model::ErrorData;
use serde_json::{Value as Json, json};
use tokio::sync::oneshot;
use tokio_util::task::TaskTracker;

pub use self::outbox::Outbox;
use self::read::Envelope;
pub use self::read::{Incoming, Line, is_message, message_after_noise, parse_leniently, read};
use crate::signals::Signals;

pub type Answer = Result<Json, ErrorData>;

/// The bytes of the requests that are being answered. They cannot be made to wait in the input,
/// since the answers that they need come the same way.
const MOST_OPEN: usize = 256 << 20;

/// The other side of a connection.
pub struct Peer {
    name: String,
    /// It tells our ids from those that we relay, which may be another modrail's.
    id_prefix: String,
    output: RefCell<Option<Outbox>>,
    open_bytes: Cell<usize>,
    /// The method of the notification that cancels a request, whose `requestId` names it.
    cancellation: &'static str,
    last_id: Cell<u64>,
    /// Whether answers can no longer come.
    is_closed: Cell<bool>,
    asked: RefCell<HashMap<String, oneshot::Sender<Answer>>>,
    answering: RefCell<HashMap<String, CancellationToken>>,
    tasks: TaskTracker,
}

/// Tells the peer if a request is given up before its answer.
struct Asked<'a>(&'a Peer, String);

impl Drop for Asked<'_> {
    fn drop(&mut self) {
        if self.0.asked.borrow_mut().remove(&self.1).is_some() {
            self.0.notify(self.0.cancellation, json!({ "requestId": self.1 }));
        }
    }
}

impl Peer {
    pub fn new(name: &str, output: Outbox, cancellation: &'static str) -> Rc<Self> {
        Rc::new(Self {
            name: name.to_owned(),
            id_prefix: format!("modrail-{}-", std::process::id()),
            output: Some(output).into(),
            open_bytes: Cell::default(),
            cancellation,
            last_id: Cell::default(),
            is_closed: Cell::default(),
            asked: RefCell::default(),
            answering: RefCell::default(),
            tasks: TaskTracker::new(),
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn ended(&self) -> ErrorData {
        ErrorData::internal_error(format!("{} has ended", self.name), None)
    }

    pub fn send(&self, message: &Json) {
        if let (Some(output), Ok(mut line)) = (&*self.output.borrow(), serde_json::to_vec(message))
        {
            line.push(b'\n');
            output.send(line);
        }
    }

    /// Waits while the peer is behind with what it has been sent.
    pub async fn room(&self) {
        let room = self.output.borrow().as_ref().map(Outbox::room);
        OptionFuture::from(room).await;
    }

    /// Waits until all has been written. After a signal it waits only briefly.
    pub async fn flush(&self, signals: &mut Signals) {
        let flushed = self.output.borrow().as_ref().map(Outbox::flushed);
        let given_up = async {
            if !signals.must_exit {
                signals.next().await;
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        };
        tokio::select! {
            _ = OptionFuture::from(flushed) => {}
            () = given_up => crate::stdio::note_lost(std::io::Error::other("it was not read in time")),
        }
    }

    pub fn notify(&self, method: &str, params: Json) {
        let mut message = json!({ "jsonrpc": "2.0", "method": method });
        message["params"] = params;
        self.send(&message);
    }

    pub fn respond(&self, id: &Json, answer: Answer) {
        let mut message = json!({ "jsonrpc": "2.0", "id": id });
        match answer {
            Ok(result) => message["result"] = result,
            Err(error) => message["error"] = json!(error),
        }
        self.send(&message);
    }

    pub async fn ask(&self, method: &str, params: Json) -> Answer {
        self.room().await;
        if self.is_closed.get() {
            return Err(self.ended());
        }
        self.last_id.update(|id| id + 1);
        let (asked, (reply, answer)) =
            (Asked(self, format!("{}{}", self.id_prefix, self.last_id.get())), oneshot::channel());
        self.asked.borrow_mut().insert(asked.1.clone(), reply);
        let mut message = json!({ "jsonrpc": "2.0", "id": asked.1, "method": method });
        if !params.is_null() {
            message["params"] = params;
        }
        self.send(&message);
        answer.await.unwrap_or_else(|_| Err(self.ended()))
    }

    /// Answers a request on a task of its own. `work` gives `None` if it must have no answer.
    pub fn answer(
        self: &Rc<Self>,
        id: Json,
        size: usize,
        work: impl AsyncFnOnce(CancellationToken) -> Option<Answer> + 'static,
    ) {
        if self.open_bytes.get() + size > MOST_OPEN {
            let why =
                format!("{} MiB of requests are open; wait for some answers", MOST_OPEN >> 20);
            return self.respond(&id, Err(ErrorData::internal_error(why, None)));
        }
        self.open_bytes.update(|open| open + size);
        let (peer, cancel) = (Rc::clone(self), CancellationToken::new());
        self.answering.borrow_mut().insert(id.to_string(), cancel.clone());
        self.tasks.spawn_local(async move {
            let answer = work(cancel).await;
            peer.open_bytes.update(|open| open - size);
            peer.answering.borrow_mut().remove(&id.to_string());
            answer.into_iter().for_each(|answer| peer.respond(&id, answer));
        });
    }

    /// Gives `hear` each message on standard input that is not taken in, with its size, until that
    /// closes or the output breaks. A line that cannot be read is answered with its fault.
    pub async fn listen(&self, hear: impl AsyncFn(Json, usize)) {
        let mut lines = read(std::io::stdin());
        let hear_all = async {
            while let Some((line, size)) = lines.next().await {
                self.room().await;
                match self.take(line) {
                    Some(Ok(message)) => hear(message, size).await,
                    Some(Err((id, error))) => self.respond(&id, Err(error)),
                    None => {}
                }
            }
        };
        let broken = self.output.borrow().as_ref().map(Outbox::broken);
        tokio::select! {
            () = hear_all => {}
            _ = OptionFuture::from(broken) => {}
        }
    }

    /// Takes in an answer to [`Self::ask`], or the cancellation of what is being answered. Gives
    /// any other message back, or the id and the fault of one that cannot be read.
    pub fn take(&self, line: Line) -> Option<Result<Json, (Json, ErrorData)>> {
        let (text, error) = match line {
            Line::Message(message) => return self.take_message(message).map(Ok),
            Line::Unreadable(text, error) => (text, error),
        };
        let id = match Envelope::of(&text) {
            Envelope { id, method: Some(_) } => return Some(Err((id, error))),
            Envelope { id: Json::Null, .. } => self.answered_in(&text),
            Envelope { id, .. } => Some(id),
        };
        let Some(id) = id else { return Some(Err((Json::Null, error))) };
        // So that nobody is left waiting for the answer that this was.
        self.take_message(json!({ "jsonrpc": "2.0", "id": id, "error": error })).map(Ok)
    }

    /// The open request that a line which is not JSON seems to answer.
    fn answered_in(&self, text: &str) -> Option<Json> {
        let (_, rest) =
            text.split_once(&self.id_prefix).filter(|_| !text.contains("\"method\""))?;
        let id = format!("{}{}", self.id_prefix, rest.split('"').next()?);
        self.asked.borrow().contains_key(&id).then(|| id.into())
    }

    fn take_message(&self, mut message: Json) -> Option<Json> {
        if message["method"] == self.cancellation {
            let cancel =
                self.answering.borrow().get(&message["params"]["requestId"].to_string()).cloned();
            return cancel.map_or(Some(message), |cancel| {
                cancel.cancel();
                None
            });
        }
        let Some(id) = message["id"]
            .as_str()
            .filter(|id| id.starts_with(&self.id_prefix) && message["method"].is_null())
        else {
            return Some(message);
        };
        let reply = self.asked.borrow_mut().remove(id)?;
        let unreadable = |_| ErrorData::internal_error("the answer has a malformed error", None);
        let _ = reply.send(match message["error"].take() {
            Json::Null => Ok(message["result"].take()),
            error => Err(serde_json::from_value(error).unwrap_or_else(unreadable)),
        });
        None
    }

    /// Waits for what is being answered, and cancels what is still open after `patience`. The peer
    /// can be asked nothing more.
    pub async fn finish(&self, patience: Duration) {
        self.stop_asking();
        self.tasks.close();
        if tokio::time::timeout(patience, self.tasks.wait()).await.is_err() {
            self.answering.borrow().values().for_each(CancellationToken::cancel);
            self.tasks.wait().await;
        }
    }

    /// Fails all that has been asked, or will be.
    pub fn stop_asking(&self) {
        self.is_closed.set(true);
        self.asked.take();
    }

    pub fn close_output(&self) {
        self.output.take();
    }
}
