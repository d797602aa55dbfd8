//! JSON-RPC 2.0, one message on each line. Messages stay JSON, so that a proxy loses no field.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::io::{Read, Write};
use std::rc::Rc;

use modrail::CancellationToken;
use rmcp::model::ErrorData;
use rmcp::transport::async_rw::JsonRpcMessageCodec;
use serde_json::{Value as Json, json};
use tokio::sync::{mpsc, oneshot};
use tokio_util::bytes::BytesMut;
use tokio_util::codec::Decoder;
use tokio_util::task::TaskTracker;

const LONGEST_MESSAGE: usize = 64 << 20;
/// A client's own ids cannot be told from ours unless ours are marked.
const OWN_ID: &str = "modrail-";

pub type Answer = Result<Json, ErrorData>;
pub type Incoming = mpsc::UnboundedReceiver<Answer>;

/// Reads on a thread that never waits for us, so that the other side cannot block while we write.
pub fn read(mut source: impl Read + Send + 'static) -> Incoming {
    let (sender, incoming) = mpsc::unbounded_channel();
    std::thread::spawn(move || {
        let mut codec = JsonRpcMessageCodec::<Json>::new_with_max_length(LONGEST_MESSAGE);
        let (mut buffer, mut piece) = (BytesMut::new(), vec![0; 64 << 10]);
        while let Ok(length @ 1..) = source.read(&mut piece) {
            buffer.extend_from_slice(&piece[..length]);
            while let Some(decoded) = codec.decode(&mut buffer).transpose() {
                let message = match decoded {
                    Ok(message) if message.is_object() => Ok(message),
                    Ok(_) => {
                        Err(ErrorData::invalid_request("a message must be one JSON object", None))
                    }
                    Err(why) => Err(ErrorData::parse_error(
                        format!("a message must be JSON, on one line of at most 64 MiB: {why}"),
                        None,
                    )),
                };
                let _ = sender.send(message);
            }
        }
    });
    incoming
}

/// The other side of a connection.
pub struct Peer {
    output: RefCell<Option<Box<dyn Write>>>,
    /// The method of the notification that cancels a request, whose `requestId` names it.
    cancellation: &'static str,
    last_id: Cell<u64>,
    /// Whether answers can no longer come.
    is_closed: Cell<bool>,
    asked: RefCell<HashMap<String, oneshot::Sender<Answer>>>,
    answering: RefCell<HashMap<String, CancellationToken>>,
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
    pub fn new(output: impl Write + 'static, cancellation: &'static str) -> Rc<Self> {
        let output = RefCell::new(Some(Box::new(output) as Box<dyn Write>));
        Rc::new(Self {
            output,
            cancellation,
            last_id: Cell::default(),
            is_closed: Cell::default(),
            asked: RefCell::default(),
            answering: RefCell::default(),
        })
    }

    /// That the peer has gone is left for its reader to find.
    pub fn send(&self, message: &Json) {
        if let (Some(output), Ok(mut line)) =
            (&mut *self.output.borrow_mut(), serde_json::to_vec(message))
        {
            line.push(b'\n');
            let _ = output.write_all(&line).and_then(|()| output.flush());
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
        let ended = || ErrorData::internal_error("the other side has ended", None);
        if self.is_closed() {
            return Err(ended());
        }
        self.last_id.update(|id| id + 1);
        let (asked, (reply, answer)) =
            (Asked(self, format!("{OWN_ID}{}", self.last_id.get())), oneshot::channel());
        self.asked.borrow_mut().insert(asked.1.clone(), reply);
        let mut message = json!({ "jsonrpc": "2.0", "id": asked.1, "method": method });
        if !params.is_null() {
            message["params"] = params;
        }
        self.send(&message);
        answer.await.unwrap_or_else(|_| Err(ended()))
    }

    /// Answers a request on a task of its own. `work` gives `None` if it must have no answer.
    pub fn answer(
        self: &Rc<Self>,
        id: Json,
        tasks: &TaskTracker,
        work: impl AsyncFnOnce(CancellationToken) -> Option<Answer> + 'static,
    ) {
        let (peer, cancel) = (Rc::clone(self), CancellationToken::new());
        self.answering.borrow_mut().insert(id.to_string(), cancel.clone());
        tasks.spawn_local(async move {
            let answer = work(cancel).await;
            peer.answering.borrow_mut().remove(&id.to_string());
            answer.into_iter().for_each(|answer| peer.respond(&id, answer));
        });
    }

    /// Takes in an answer to [`Self::ask`], or the cancellation of what is being answered. Gives any other message back.
    pub fn take(&self, mut message: Json) -> Option<Json> {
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
            .filter(|id| id.starts_with(OWN_ID) && message["method"].is_null())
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

    /// Cancels all that is being answered.
    pub fn cancel_all(&self) {
        self.answering.borrow().values().for_each(CancellationToken::cancel);
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed.get()
    }

    /// Fails all that has been asked, or will be.
    pub fn stop_asking(&self) {
        self.is_closed.set(true);
        self.asked.take();
    }

    /// The same, and closes the way out.
    pub fn close(&self) {
        self.stop_asking();
        self.output.take();
    }
}
