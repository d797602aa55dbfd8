//! The MCP server's process.

use std::io::{self, PipeReader};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;
use tokio::process::{Child, Command};
use tokio::sync::mpsc;

use crate::rpc::Output;

/// How long it has to exit after its input is closed, and again after SIGTERM.
const GRACE: Duration = Duration::from_secs(1);

/// It has a process group of its own, since a command such as `npx` is only a wrapper.
pub struct ServerProcess {
    pub child: Child,
    group: Option<Pid>,
}

impl ServerProcess {
    /// Its input is written on a task, so that a busy server holds nothing else up.
    pub fn start(program: &str, arguments: &[String]) -> io::Result<(Self, Output, PipeReader)> {
        let ((its_input, input), (output, its_output)) = (io::pipe()?, io::pipe()?);
        let child = Command::new(program)
            .args(arguments)
            .stdin(its_input)
            .stdout(its_output)
            .stderr(Stdio::inherit())
            .process_group(0)
            .spawn()?;
        let mut input = pipe::Sender::from_owned_fd(input.into())?;
        let (queue, mut lines) = mpsc::unbounded_channel::<Vec<u8>>();
        tokio::task::spawn_local(async move {
            while let Some(line) = lines.recv().await
                && input.write_all(&line).await.is_ok()
            {}
        });
        let group = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        Ok((Self { child, group }, Box::new(move |line| drop(queue.send(line))), output))
    }

    /// Call this once its input is closed.
    pub async fn stop(&mut self) -> io::Result<ExitStatus> {
        let _ = tokio::time::timeout(GRACE, self.child.wait()).await;
        if let Some(group) =
            self.group.filter(|group| kill_process_group(*group, Signal::TERM).is_ok())
        {
            let gone = async {
                while self.child.try_wait().is_ok() && test_kill_process_group(group).is_ok() {
                    tokio::time::sleep(GRACE / 50).await;
                }
            };
            if tokio::time::timeout(GRACE, gone).await.is_err() {
                let _ = kill_process_group(group, Signal::KILL);
            }
        }
        self.child.wait().await
    }
}
