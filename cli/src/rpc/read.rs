//! Lines of JSON from the other side, and what can still be told of one that is not readable.

use std::io;
use std::os::fd::AsFd;
use std::sync::Arc;

use rmcp::model::ErrorData;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value as Json;
use tokio::io::BufReader;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use crate::lines::{self, Source};

const LONGEST_LINE: usize = 64 << 20;
/// What a message takes beside its text.
const OVERHEAD: usize = 1 << 10;

pub enum Line {
    Message(Json),
    /// Its text, or as much of that as was kept, and what is wrong with it.
    Unreadable(String, ErrorData),
}

/// The lines that have been read ahead.
pub struct Incoming(mpsc::UnboundedReceiver<(Line, OwnedSemaphorePermit)>);

impl Incoming {
    /// The next line and its size, or `None` once the source has closed.
    pub async fn next(&mut self) -> Option<(Line, usize)> {
        self.0.recv().await.map(|(line, room)| (line, room.num_permits()))
    }
}

/// JSON that is refused for its deep nesting still has this much.
#[derive(Deserialize, Default)]
pub struct Envelope {
    #[serde(default)]
    pub id: Json,
    pub method: Option<IgnoredAny>,
}

impl Envelope {
    pub fn of(text: &str) -> Self {
        // serde would also read a batch as one, item by item.
        serde_json::from_str(text).ok().filter(|_| text.starts_with('{')).unwrap_or_default()
    }
}

/// Puts U+FFFD for each escaped half of a surrogate pair that stands alone. JavaScript writes one
/// when it cuts text inside a character.
fn without_lone_surrogates(text: &str) -> String {
    let unit_at = |rest: &str| u16::from_str_radix(rest.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut mended = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(at) = rest.find('\\') {
        mended += &rest[..at];
        rest = &rest[at..];
        let length = match (unit_at(rest), rest.get(6..).and_then(unit_at)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 12,
            (Some(0xD800..=0xDFFF), _) => {
                mended.push(char::REPLACEMENT_CHARACTER);
                rest = &rest[6..];
                continue;
            }
            _ => rest.ceil_char_boundary(2),
        };
        mended += &rest[..length];
        rest = &rest[length..];
    }
    mended + rest
}

/// Whether JSON is a request, a notification or an answer, and not a line of a server's log.
pub fn is_message(json: &Json) -> bool {
    let has_any = |keys: &[&str]| keys.iter().any(|key| json.get(key).is_some());
    if json["jsonrpc"].is_string() {
        return has_any(&["method", "result", "error"]);
    }
    // Some servers leave the version out of their answers, but a log has none of these.
    let is_result = ["content", "contents", "tools", "capabilities"]
        .iter()
        .any(|key| json["result"].get(key).is_some());
    has_any(&["id"]) && (is_result || json["error"]["code"].is_i64())
}

/// The message at the end of a line that begins with a server's stray output, and that output.
pub fn message_after_noise(text: &str) -> Option<(&str, Json)> {
    const MOST_TRIES: usize = 8;
    text.match_indices("{\"").take(MOST_TRIES).find_map(|(at, _)| {
        let message: Json = serde_json::from_str(&without_lone_surrogates(&text[at..])).ok()?;
        is_message(&message).then(|| (&text[..at], message))
    })
}

fn parse(bytes: &[u8]) -> Line {
    let error = match parse_leniently(bytes) {
        Ok(message) if message["id"].is_array() || message["id"].is_object() => {
            let why = "an id must be a string or a number";
            return Line::Unreadable(String::new(), ErrorData::invalid_request(why, None));
        }
        Ok(message) if message.is_object() => return Line::Message(message),
        Ok(_) => {
            let why = "a message must be one JSON object; send a batch as separate lines";
            ErrorData::invalid_request(why, None)
        }
        Err(why) => ErrorData::parse_error(format!("a message cannot be read: {why}"), None),
    };
    Line::Unreadable(String::from_utf8_lossy(bytes).into_owned(), error)
}

async fn next_line(source: &mut BufReader<Source>) -> io::Result<(Line, usize)> {
    loop {
        match lines::read(source, LONGEST_LINE).await?.ok_or(io::ErrorKind::UnexpectedEof)? {
            lines::Line::Whole(bytes) if bytes.is_empty() => {}
            lines::Line::Whole(bytes) => return Ok((parse(&bytes), bytes.len())),
            // Its id is at one of its ends.
            lines::Line::TooLong(ends) => {
                let why = format!("a message is longer than {} MiB", LONGEST_LINE >> 20);
                let text = String::from_utf8_lossy(&ends).into_owned();
                return Ok((Line::Unreadable(text, ErrorData::parse_error(why, None)), 0));
            }
        }
    }
}

/// JSON as another program has written it, which may have lone surrogates.
pub fn parse_leniently(bytes: &[u8]) -> serde_json::Result<Json> {
    let mended = || without_lone_surrogates(&String::from_utf8_lossy(bytes));
    serde_json::from_slice(bytes).or_else(|_| serde_json::from_str(&mended()))
}

/// Reads ahead on a task, so that the other side can go on writing while we do. A source that cannot
/// be read is one that has closed.
pub fn read(source: impl AsFd + 'static) -> Incoming {
    let (sender, incoming) = mpsc::unbounded_channel();
    let room = Arc::new(Semaphore::new(LONGEST_LINE + OVERHEAD));
    tokio::task::spawn_local(async move {
        let Ok(mut source) = Source::open(source) else { return };
        while let Ok((line, length)) = next_line(&mut source).await {
            let taken = Arc::clone(&room).acquire_many_owned((length + OVERHEAD) as u32);
            let Ok(taken) = taken.await else { return };
            if sender.send((line, taken)).is_err() {
                return;
            }
        }
    });
    Incoming(incoming)
}
