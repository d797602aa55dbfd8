//! Turns from standard input: plain lines, or `stream-json` messages.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::anyhow;
use serde_json::{Value as Json, json};
use tokio::sync::mpsc;

use super::host::Host;
use super::printer::Printer;
use super::{Signals, take_turn};
use crate::args::InputFormat;
use crate::lines::{self, Line};

const LONGEST_LINE: usize = 16 << 20;
/// How far input is read ahead of the running turn, in search of an interrupt.
const MOST_QUEUED: usize = 256;
const MOST_QUEUED_BYTES: usize = 16 << 20;

enum Input {
    /// A prompt, or why its line cannot be read. Either gets a result.
    Turn(Result<String, String>),
    Control {
        id: Json,
        subtype: Json,
    },
}

fn parse_message(line: &str) -> Result<Input, String> {
    let mut message: Json =
        serde_json::from_str(line).map_err(|error| format!("it is not JSON: {error}"))?;
    match (message["type"].as_str(), &message["message"]["content"]) {
        (Some("user"), Json::String(text)) => Ok(Input::Turn(Ok(text.clone()))),
        (Some("user"), Json::Array(blocks)) => {
            let texts: Option<Vec<_>> = blocks.iter().map(|block| block["text"].as_str()).collect();
            Ok(Input::Turn(Ok(texts.ok_or("only text blocks are supported")?.join("\n"))))
        }
        (Some("user"), _) => {
            Err("message.content must be a string or a list of text blocks".to_owned())
        }
        (Some("control_request"), _) => Ok(Input::Control {
            subtype: message["request"]["subtype"].clone(),
            id: message["request_id"].take(),
        }),
        _ => Err(r#"its type must be "user" or "control_request""#.to_owned()),
    }
}

async fn read_input(format: InputFormat, inputs: &mpsc::Sender<Input>) -> std::io::Result<()> {
    let mut stdin = lines::Source::open(std::io::stdin())?;
    for number in 1_u64.. {
        let parsed = match lines::read(&mut stdin, LONGEST_LINE).await? {
            None => break,
            Some(Line::TooLong(_)) => Err("it is longer than 16 MiB".to_owned()),
            Some(Line::Whole(bytes)) => match str::from_utf8(&bytes).map(str::trim) {
                Err(_) => Err("it is not UTF-8".to_owned()),
                Ok("") => continue,
                Ok(line) if format == InputFormat::Text => Ok(Input::Turn(Ok(line.to_owned()))),
                Ok(line) => parse_message(line),
            },
        };
        let input = parsed.unwrap_or_else(|why| {
            Input::Turn(Err(format!("line {number} of the input cannot be read: {why}")))
        });
        if inputs.send(input).await.is_err() {
            break;
        }
    }
    Ok(())
}

struct Inbox {
    inputs: mpsc::Receiver<Input>,
    queued: VecDeque<Result<String, String>>,
    printer: Arc<Printer>,
}

impl Inbox {
    /// Takes in one input, and tells whether it was an interrupt. Gives `None` at the end.
    async fn read(&mut self) -> Option<bool> {
        let (id, subtype) = match self.inputs.recv().await? {
            Input::Control { id, subtype } => (id, subtype),
            Input::Turn(turn) => {
                self.queued.push_back(turn);
                return Some(false);
            }
        };
        let is_interrupt = subtype == "interrupt";
        let response = if is_interrupt {
            json!({ "subtype": "success", "request_id": id })
        } else {
            json!({
                "subtype": "error",
                "request_id": id,
                "error": "the only control request is interrupt",
            })
        };
        self.printer.event(&json!({ "type": "control_response", "response": response }));
        Some(is_interrupt)
    }

    async fn next_turn(&mut self) -> Option<Result<String, String>> {
        while self.queued.is_empty() {
            self.read().await?;
        }
        self.queued.pop_front()
    }

    async fn interrupted(&mut self) {
        while self.queued.len() < MOST_QUEUED
            && self.queued.iter().flatten().map(String::len).sum::<usize>() < MOST_QUEUED_BYTES
        {
            match self.read().await {
                Some(true) => return,
                Some(false) => {}
                None => break,
            }
        }
        std::future::pending().await
    }
}

/// Tells whether the last turn succeeded.
pub async fn run(host: &mut Host, format: InputFormat, signals: &mut Signals) -> bool {
    let (sender, inputs) = mpsc::channel(1);
    tokio::task::spawn_local(async move {
        if let Err(error) = read_input(format, &sender).await {
            let _ =
                sender.send(Input::Turn(Err(format!("the input cannot be read: {error}")))).await;
        }
    });
    let mut inbox = Inbox { inputs, queued: VecDeque::new(), printer: Arc::clone(&host.printer) };
    let mut succeeded = true;
    while !host.wants_to_quit && !signals.must_exit && crate::stdio::lost().is_none() {
        let turn = tokio::select! {
            biased;
            () = signals.next() => {
                signals.must_exit = true;
                break;
            }
            () = host.queued() => Some(Ok(None)),
            turn = inbox.next_turn() => turn.map(|line| line.map(Some)),
        };
        succeeded = match turn {
            None => break,
            Some(Ok(line)) => take_turn(host, line.as_deref(), signals, inbox.interrupted()).await,
            Some(Err(why)) => {
                host.printer.result(&Err(anyhow!(why)));
                false
            }
        };
    }
    succeeded
}
