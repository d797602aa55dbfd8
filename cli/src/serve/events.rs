//! The ends of chains that the host serves, and streams in both directions.

use std::rc::Rc;

use modrail::{CancellationToken, Error, Session};
use rmcp::model::ErrorData;
use serde_json::{Value as Json, json};

use super::{Server, engine_error, failed, text};
use crate::rpc::Answer;

/// A Mod's call that the host serves, and where its answer goes.
pub type Request = (modrail::Call, tokio::sync::oneshot::Sender<Result<Json, String>>);

impl Server {
    pub(super) async fn pass_on(self: Rc<Self>, session: String, (call, mut reply): Request) {
        let stream = self.next_number();
        let closed = CancellationToken::new();
        self.streams.borrow_mut().insert(stream, (call.chunks, closed.clone()));
        let mut params = json!({
            "session": session,
            "event": call.event,
            "plugin": call.plugin,
            "rewrittenBy": call.rewritten_by,
            "stream": stream,
        });
        params["input"] = call.input;
        tokio::select! {
            biased;
            answer = self.host.ask("host/serve", params) => {
                let _ = reply.send(answer.map_err(|error| error.message.into_owned()));
            }
            () = reply.closed() => {}
        }
        self.streams.borrow_mut().remove(&stream);
        closed.cancel();
    }

    pub(super) async fn send_chunk(&self, params: &Json) -> Answer {
        let stream = params["stream"].as_u64();
        let open = stream.and_then(|stream| self.streams.borrow().get(&stream).cloned());
        let unknown = || ErrorData::invalid_params("`stream` is of no open host/serve", None);
        let (chunks, closed) = open.ok_or_else(unknown)?;
        let sent = closed.run_until_cancelled(chunks.send(&params["chunk"])).await;
        sent.ok_or_else(unknown)?.map(|()| Json::Null).map_err(failed)
    }

    /// The next chunk is made only once the host has answered for the last. An error ends the stream.
    pub(super) async fn raise_stream(&self, session: &Session, params: &Json) -> Answer {
        let refused = CancellationToken::new();
        let hand_over = async |chunk| {
            let mut about = json!({ "session": params["session"], "id": params["id"] });
            about["chunk"] = chunk;
            if self.host.ask("host/chunk", about).await.is_err() {
                refused.cancel();
            }
        };
        let raised = session.raise_stream(text(params, "event")?, &params["input"], hand_over);
        let result = refused.run_until_cancelled(raised).await;
        result.unwrap_or(Err(Error::Cancelled)).map_err(engine_error)
    }
}
