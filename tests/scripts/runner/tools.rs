//! The host's side of one tool call, which does each step when the script says so.

use futures::StreamExt;
use futures::channel::mpsc;
use modrail::{
    Attempt, CancellationToken, Session, ToolOutcome, ToolOutput, ToolRequest, ToolResult, Verdict,
};
use serde_json::{Value as Json, json};

use crate::player::Voice;
use crate::setup::json;

/// Each is a verb, and what followed the call's id.
pub type Orders = mpsc::UnboundedReceiver<(String, String)>;

/// A host's own type. Hooks see all of it but the key `image`.
struct Output(Json);

impl ToolOutput for Output {
    fn record(&self) -> Json {
        let mut record = self.0.clone();
        record.as_object_mut().and_then(|fields| fields.shift_remove("image"));
        record
    }

    fn is_error(&self) -> bool {
        self.0.is_error()
    }

    fn is_unfinished(&self) -> bool {
        self.0["unfinished"] == true
    }
}

fn verdict(word: &str) -> Verdict {
    match word {
        "allow" => Verdict::Allow,
        "ask" => Verdict::Ask("the host asks".to_owned()),
        _ => Verdict::Deny("the host denies".to_owned()),
    }
}

/// `<300000>` stands for a string of that many bytes.
fn expand(text: &str) -> Json {
    let Some((before, (size, after))) =
        text.split_once("\"<").and_then(|(before, rest)| Some((before, rest.split_once(">\"")?)))
    else {
        return json(text);
    };
    json(&format!("{before}{}{after}", json!("x".repeat(size.parse().unwrap()))))
}

fn request(id: &str, words: &str) -> ToolRequest {
    match words.split_once(' ').expect("a tool and its input") {
        ("native-only", rest) => request(id, rest).native_only(),
        (word, rest) => match word.split_once('=') {
            Some(("child", agent)) => request(id, rest).by_child_agent(agent),
            Some(("wrapper", gate)) => request(id, rest).behind_wrapper(verdict(gate)),
            _ => ToolRequest::new(id, word, expand(rest)),
        },
    }
}

pub async fn play(
    session: Session,
    id: String,
    words: String,
    voice: Voice,
    cancel: CancellationToken,
    mut orders: Orders,
) {
    let mut call = session.tool_call(request(&id, &words).cancel_on(cancel));
    let (mut count, mut always) = (0, None::<Json>);
    while let Some(attempt) = call.next_attempt().await {
        count += 1;
        if let Some(record) = &always {
            attempt.run(|_| async { Output(record.clone()) }).await;
            continue;
        }
        voice.say(format!("{id}/{count} is with the host: {}", attempt.input()));
        play_attempt(attempt, &mut orders, &mut always, &|line| {
            voice.say(format!("{id}/{count} {line}"))
        })
        .await;
    }
    voice.say(format!("{id} ends: {}", describe(&call.outcome().await)));
}

async fn play_attempt(
    mut attempt: Attempt<'_, '_, Output>,
    orders: &mut Orders,
    always: &mut Option<Json>,
    say: &dyn Fn(String),
) {
    loop {
        let (verb, rest) = tokio::select! {
            biased;
            () = attempt.cancelled() => return say("is cancelled".to_owned()),
            order = orders.select_next_some() => order,
        };
        match verb.as_str() {
            "check" => say(format!("gets the verdict {:?}", attempt.check(verdict(&rest)).await)),
            "approve" => attempt.approve(),
            "rebuild" => attempt.rebuild(json(&rest)),
            "refuse" => return attempt.refuse(rest),
            "finish" => return attempt.run(|_| async { Output(expand(&rest)) }).await,
            "always" => {
                return attempt.run(|_| async { Output(always.insert(json(&rest)).clone()) }).await;
            }
            "begin" => {
                let cancelled = attempt.cancelled();
                let tool = async {
                    tokio::select! {
                        () = cancelled => say("is told to stop".to_owned()),
                        (_, record) = orders.select_next_some() => return Output(json(&record)),
                    }
                    Output(json(&orders.select_next_some().await.1))
                };
                return attempt.run_to_end(|_| tool).await;
            }
            _ => panic!("unknown order: {verb}"),
        }
    }
}

fn describe(outcome: &ToolOutcome<Output>) -> String {
    let result = match &outcome.result {
        ToolResult::Native(output) => format!("native {}", output.0),
        ToolResult::Supplied { by, .. } => {
            format!("{:?} from {}", outcome.text(), by.as_deref().unwrap_or("nobody"))
        }
        _ => format!("{:?}", outcome.text()),
    };
    let mut attempts: Vec<(String, usize)> = Vec::new();
    for attempt in &outcome.attempts {
        let rewriters =
            attempt.rewritten_by.iter().map(|plugin| format!(", rewritten by {plugin}"));
        let tightener =
            attempt.tightened_by.iter().map(|plugin| format!(", tightened by {plugin}"));
        let text = format!("{:?}{}", attempt.fate, rewriters.chain(tightener).collect::<String>());
        match attempts.last_mut() {
            Some((last, count)) if *last == text => *count += 1,
            _ => attempts.push((text, 1)),
        }
    }
    let attempts: String =
        attempts.iter().map(|(text, count)| format!("; {count} x {text}")).collect();
    format!("{}{result}{attempts}", if outcome.is_error() { "error " } else { "" })
}
