//! `run_shell_command`.

use std::collections::VecDeque;
use std::io;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use modrail::services::ProcessGroup;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::process::Command;

use super::OUTPUT_BUDGET;

/// The output, or the error.
type Output = Result<String, String>;
/// What Mods have set, or unset.
type Variables = Vec<(String, Option<String>)>;

const DEFAULT_TIMEOUT_MS: u64 = 120_000;
const LONGEST_TIMEOUT_MS: u64 = 600_000;
/// A process that has left the group can keep the pipe open.
const LAST_OUTPUT: Duration = Duration::from_millis(100);

/// Runs a command with `bash -c`, and gives what it printed. Nothing that it starts outlives it.
#[derive(Deserialize, JsonSchema)]
pub struct Shell {
    /// The command.
    pub command: String,
    /// Where to run it. The default is the workspace.
    pub directory: Option<PathBuf>,
    /// The most milliseconds that it may take: 120000 by default, and at most 600000.
    timeout: Option<u64>,
    /// Must be false.
    #[serde(default)]
    is_background: bool,
    /// Whether it is no failure when a program like `grep` only says no, as in Claude Code.
    #[serde(skip)]
    pub knows_plain_no: bool,
}

/// How much of its end is kept of an output that is too long.
const TAIL: usize = OUTPUT_BUDGET / 2;

/// The beginning and the end of an output of any length.
#[derive(Default)]
struct Capture {
    longest_head: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    left_out: usize,
}

impl Capture {
    async fn read(&mut self, pipe: &mut pipe::Receiver) {
        let mut buffer = vec![0; 16 << 10];
        while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
            let (head, tail) =
                buffer[..length].split_at(length.min(self.longest_head - self.head.len()));
            self.head.extend(head);
            self.tail.extend(tail);
            self.left_out += self.tail.drain(..self.tail.len().saturating_sub(TAIL)).len();
        }
    }

    fn into_text(mut self) -> String {
        if self.left_out > 0 {
            self.head.extend(format!("\n[{} bytes left out]\n", self.left_out).bytes());
        }
        self.head.extend(self.tail);
        String::from_utf8_lossy(&self.head).into_owned()
    }
}

/// A command without what it quotes or escapes.
fn without_quoted(command: &str) -> String {
    let (mut quote, mut is_escaped) = (None, false);
    let is_bare = |character: &char| {
        match (*character, quote) {
            _ if std::mem::take(&mut is_escaped) => {}
            ('\\', None | Some('"')) => is_escaped = true,
            ('"' | '\'', None) => quote = Some(*character),
            (_, None) => return true,
            (_, Some(open)) => quote = Some(open).filter(|open| open != character),
        }
        false
    };
    command.chars().filter(is_bare).collect()
}

/// Whether status 1 of a command can only be an answer of its last program, such as "no match".
fn ends_in_question(command: &str) -> bool {
    let bare = without_quoted(command);
    let statement = bare.rsplit([';', '\n']).find(|text| !text.trim().is_empty());
    let pipelines = statement.unwrap_or_default().rsplit("&&");
    let mut programs =
        pipelines.map(|pipeline| pipeline.rsplit('|').next()?.split_whitespace().next());
    // Before `&&`, any program may be the one that has failed. `cd` says so if it has.
    programs
        .next()
        .flatten()
        .is_some_and(|name| ["grep", "rg", "diff", "test", "["].contains(&name))
        && programs.all(|name| name == Some("cd"))
}

impl Shell {
    pub fn validated(self) -> Result<Self, String> {
        match self.timeout {
            _ if self.command.trim().is_empty() => Err("command is empty".to_owned()),
            _ if self.is_background => Err("is_background is not supported".to_owned()),
            Some(ms) if !(1..=LONGEST_TIMEOUT_MS).contains(&ms) => {
                Err(format!("timeout must be from 1 to {LONGEST_TIMEOUT_MS}"))
            }
            _ => Ok(self),
        }
    }

    pub async fn run(
        self,
        capture: usize,
        variables: Variables,
        cancelled: impl Future<Output = ()>,
    ) -> Output {
        let capture = Capture { longest_head: capture.saturating_sub(TAIL), ..Capture::default() };
        self.supervise(capture, variables, cancelled)
            .await
            .unwrap_or_else(|error| Err(format!("The command cannot be run: {error}")))
    }

    async fn supervise(
        self,
        mut capture: Capture,
        variables: Variables,
        cancelled: impl Future<Output = ()>,
    ) -> io::Result<Output> {
        // One pipe for both streams keeps their order.
        let (reader, writer) = io::pipe()?;
        let mut pipe = pipe::Receiver::from_owned_fd(reader.into())?;
        let mut command = Command::new("bash");
        for (name, value) in variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        let (mut child, group) = ProcessGroup::spawn(
            command
                .args(["-c", "--", &self.command])
                .current_dir(self.directory.unwrap_or_default())
                .env_remove("OPENAI_API_KEY")
                .stdin(Stdio::null())
                .stdout(writer.try_clone()?)
                .stderr(writer),
        )?;
        // It holds the writing ends of the pipe.
        drop(command);
        let timeout = self.timeout.unwrap_or(DEFAULT_TIMEOUT_MS);
        let read = async {
            capture.read(&mut pipe).await;
            std::future::pending().await
        };
        let is_failure = |status: &ExitStatus| match status.code() {
            Some(1) => !(self.knows_plain_no && ends_in_question(&self.command)),
            _ => !status.success(),
        };
        let failure = tokio::select! {
            status = child.wait() => Some(status?).filter(is_failure).map(|status| format!("The command failed with {status}.")),
            () = tokio::time::sleep(Duration::from_millis(timeout)) => Some(format!("The command was stopped after {timeout} ms.")),
            () = cancelled => Some("The command was cancelled.".to_owned()),
            never = read => never,
        };
        drop(group);
        child.wait().await?;
        let _ = tokio::time::timeout(LAST_OUTPUT, capture.read(&mut pipe)).await;
        let text = capture.into_text();
        Ok(match failure {
            Some(failure) => Err(format!(
                "{text}{}{failure}",
                if text.is_empty() || text.ends_with('\n') { "" } else { "\n" }
            )),
            None => Ok(text),
        })
    }
}
