//! JSON-RPC 2.0, one message on each line. Messages stay JSON, so that a proxy loses no field.

mod read;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::io::Write;
use std::rc::Rc;
use std::time::Duration;

use modrail::CancellationToken;
use rmcp::model::ErrorData;
use serde_json::{Value as Json, json};
use tokio::sync::oneshot;
use tokio_util::task::TaskTracker;

use self::read::{Envelope, Line};
pub use self::read::{Incoming, read};

pub type Answer = Result<Json, ErrorData>;
/// Takes each line that is sent. That the peer has gone is left for its reader to find.
pub type Output = Box<dyn FnMut(Vec<u8>)>;

pub fn standard_output() -> Output {
    Box::new(|line| drop(std::io::stdout().write_all(&line)))
}

/// The other side of a connection.
pub struct Peer {
    name: String,
    /// It tells our ids from those that we relay, which may be another modrail's.
    id_prefix: String,
    output: RefCell<Option<Output>>,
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
    pub fn new(name: &str, output: Output, cancellation: &'static str) -> Rc<Self> {
        Rc::new(Self {
            name: name.to_owned(),
            id_prefix: format!("modrail-{}-", std::process::id()),
            output: Some(output).into(),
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
        if let (Some(output), Ok(mut line)) =
            (&mut *self.output.borrow_mut(), serde_json::to_vec(message))
        {
            line.push(b'\n');
            output(line);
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
        work: impl AsyncFnOnce(CancellationToken) -> Option<Answer> + 'static,
    ) {
        let (peer, cancel) = (Rc::clone(self), CancellationToken::new());
        self.answering.borrow_mut().insert(id.to_string(), cancel.clone());
        self.tasks.spawn_local(async move {
            let answer = work(cancel).await;
            peer.answering.borrow_mut().remove(&id.to_string());
            answer.into_iter().for_each(|answer| peer.respond(&id, answer));
        });
    }

    /// Gives `hear` each message on standard input that is not taken in, until that closes. A line
    /// that cannot be read is answered with its fault.
    pub async fn listen(&self, hear: impl Fn(Json)) {
        let mut lines = read(std::io::stdin());
        while let Some(line) = lines.recv().await {
            match self.take(line) {
                Some(Ok(message)) => hear(message),
                Some(Err((id, error))) => self.respond(&id, Err(error)),
                None => {}
            }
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
