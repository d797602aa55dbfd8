//! Lines of JSON from the other side, and what can still be told of one that is not readable.

use std::io::{self, BufRead, BufReader, Read};

use rmcp::model::ErrorData;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value as Json;
use tokio::sync::mpsc;

const LONGEST_LINE: usize = 64 << 20;

pub enum Line {
    Message(Json),
    /// Its text, or as much of that as was kept, and what is wrong with it.
    Unreadable(String, ErrorData),
}

pub type Incoming = mpsc::UnboundedReceiver<Line>;

/// JSON that is refused for a lone surrogate, or for deep nesting, still has this much.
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

fn parse(bytes: &[u8]) -> Line {
    let error = match serde_json::from_slice::<Json>(bytes) {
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

/// Skips the rest of a line that is too long. Its two ends are kept, since its id is at one of them.
fn skip(mut ends: Vec<u8>, source: &mut impl BufRead) -> io::Result<Line> {
    const END: usize = 1 << 10;
    let mut has_ended = false;
    loop {
        ends.drain(END..ends.len().saturating_sub(END).max(END));
        if has_ended {
            let why = format!("a message is longer than {} MiB", LONGEST_LINE >> 20);
            let text = String::from_utf8_lossy(&ends).into_owned();
            return Ok(Line::Unreadable(text, ErrorData::parse_error(why, None)));
        }
        has_ended =
            source.take(1 << 20).read_until(b'\n', &mut ends)? == 0 || ends.ends_with(b"\n");
    }
}

fn next_line(source: &mut impl BufRead) -> io::Result<Line> {
    loop {
        let mut bytes = Vec::new();
        match source.take(LONGEST_LINE as u64).read_until(b'\n', &mut bytes)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            LONGEST_LINE if !bytes.ends_with(b"\n") => return skip(bytes, source),
            _ => {}
        }
        let line = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii();
        if !line.is_empty() {
            return Ok(parse(line));
        }
    }
}

/// Reads on a thread that never waits for us, so that the other side cannot block while we write.
pub fn read(source: impl Read + Send + 'static) -> Incoming {
    let (sender, incoming) = mpsc::unbounded_channel();
    std::thread::spawn(move || {
        let mut source = BufReader::with_capacity(64 << 10, source);
        while next_line(&mut source).is_ok_and(|line| sender.send(line).is_ok()) {}
    });
    incoming
}
