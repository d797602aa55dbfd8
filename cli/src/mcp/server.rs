//! The MCP server's process.

use std::io::{self, PipeReader};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use modrail::services::ProcessGroup;
use tokio::process::{Child, Command};

use rmcp::model::{ErrorCode, ErrorData};
use serde_json::{Value as Json, json};

use crate::rpc::{Outbox, Peer};

/// How long it has to exit after its input is closed, and again after SIGTERM.
const GRACE: Duration = Duration::from_secs(1);

/// It has a process group of its own, since a command such as `npx` is only a wrapper.
pub struct ServerProcess {
    pub child: Child,
    group: ProcessGroup,
}

impl ServerProcess {
    pub fn start(program: &str, arguments: &[String]) -> io::Result<(Self, Outbox, PipeReader)> {
        let (its_input, input) = io::pipe()?;
        let (output, its_output) = io::pipe()?;
        // A large result then crosses in one piece. The system may refuse, which only costs time.
        #[cfg(target_os = "linux")]
        let _ = rustix::pipe::fcntl_setpipe_size(&output, 1 << 20);
        let mut command = Command::new(program);
        command.args(arguments).stdin(its_input).stdout(its_output).stderr(Stdio::inherit());
        let (child, group) = ProcessGroup::spawn(&mut command)?;
        // That the server has gone is left for its reader to find.
        Ok((Self { child, group }, Outbox::new(input.into(), drop)?, output))
    }

    /// Call this once its input is closed.
    pub async fn stop(mut self) -> io::Result<ExitStatus> {
        let _ = tokio::time::timeout(GRACE, self.child.wait()).await;
        self.group.terminate();
        let gone = async {
            while self.child.try_wait().is_ok() && self.group.is_alive() {
                tokio::time::sleep(GRACE / 50).await;
            }
        };
        let _ = tokio::time::timeout(GRACE, gone).await;
        drop(self.group);
        self.child.wait().await
    }
}

/// The hidden subcommand that runs [`serve_nothing`].
pub const EMPTY_SERVER: &str = "empty-mcp-server";

/// A server with no tools, until its input closes.
pub async fn serve_nothing() -> anyhow::Result<()> {
    let client = Peer::new("the proxy", Outbox::standard_output()?, super::CANCELLED);
    let answer = async |message: Json, _| {
        let answer = match message["method"].as_str() {
            _ if message["id"].is_null() => return,
            Some("initialize") => Ok(json!({
                "protocolVersion": message["params"]["protocolVersion"],
                "capabilities": { "tools": { "listChanged": true }, "prompts": { "listChanged": true } },
                "serverInfo": { "name": "modrail", "version": env!("CARGO_PKG_VERSION") },
            })),
            Some("ping") => Ok(json!({})),
            _ => Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, "no Mod offers that", None)),
        };
        client.respond(&message["id"], answer);
    };
    client.listen(answer).await;
    Ok(())
}
