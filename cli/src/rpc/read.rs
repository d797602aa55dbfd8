//! Lines of JSON from the other side, and what can still be told of one that is not readable.

use std::io::Read;

use rmcp::model::ErrorData;
use rmcp::transport::async_rw::{JsonRpcMessageCodec, JsonRpcMessageCodecError};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Value as Json, json};
use tokio::sync::mpsc;
use tokio_util::bytes::BytesMut;
use tokio_util::codec::Decoder;

const LONGEST_LINE: usize = 64 << 20;

pub enum Line {
    Message(Json),
    /// With its id, if it is a request that has one.
    Unreadable(Json, ErrorData),
    /// It may have been the answer to any open request.
    TooLong(ErrorData),
}

pub type Incoming = mpsc::UnboundedReceiver<Line>;

#[derive(Deserialize, Default)]
struct Envelope {
    #[serde(default)]
    id: Json,
    method: Option<IgnoredAny>,
}

impl Line {
    /// Well-formed JSON is still refused for a lone surrogate, or for deep nesting. Its id is
    /// recovered, so that nobody is left waiting.
    fn of(text: &str) -> Self {
        let why = match serde_json::from_str::<Json>(text) {
            Ok(message) if message.is_object() => return Self::Message(message),
            Ok(_) => {
                let why = "a message must be one JSON object; send a batch as separate lines";
                return Self::Unreadable(Json::Null, ErrorData::invalid_request(why, None));
            }
            Err(why) => why,
        };
        let error = ErrorData::parse_error(format!("a message cannot be read: {why}"), None);
        match serde_json::from_str(text).unwrap_or_default() {
            Envelope { id, method: None } if !id.is_null() => {
                Self::Message(json!({ "jsonrpc": "2.0", "id": id, "error": error }))
            }
            Envelope { id, .. } => Self::Unreadable(id, error),
        }
    }

    fn of_error(error: &JsonRpcMessageCodecError) -> Self {
        let parse_error = |why: String| ErrorData::parse_error(why, None);
        match error {
            JsonRpcMessageCodecError::MaxLineLengthExceeded => Self::TooLong(parse_error(format!(
                "a message is longer than {} MiB",
                LONGEST_LINE >> 20
            ))),
            why => Self::Unreadable(Json::Null, parse_error(format!("a line is not JSON: {why}"))),
        }
    }
}

impl<'de> Deserialize<'de> for Line {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&RawValue>::deserialize(deserializer).map(|raw| Self::of(raw.get()))
    }
}

/// Reads on a thread that never waits for us, so that the other side cannot block while we write.
pub fn read(mut source: impl Read + Send + 'static) -> Incoming {
    let (sender, incoming) = mpsc::unbounded_channel();
    std::thread::spawn(move || {
        let mut codec = JsonRpcMessageCodec::<Line>::new_with_max_length(LONGEST_LINE);
        let (mut buffer, mut piece) = (BytesMut::new(), vec![0; 64 << 10]);
        loop {
            let length = source.read(&mut piece).unwrap_or(0);
            // The last line need not end in a newline.
            buffer.extend_from_slice(if length == 0 { b"\n" } else { &piece[..length] });
            while let Some(decoded) = codec.decode(&mut buffer).transpose() {
                let _ = sender.send(decoded.unwrap_or_else(|error| Line::of_error(&error)));
            }
            if length == 0 {
                return;
            }
        }
    });
    incoming
}
