//! Process groups that end with their owner, even if the host is killed outright.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process_group};
use tokio::process::{Child, Command};

/// Each line that it reads lists the groups that are alive. Its input closes when the host has gone.
const KEEPER_SCRIPT: &str = r#"while read -r line; do groups=$line; done
[ -z "$groups" ] || { kill -s TERM -- $groups; sleep 1; kill -s KILL -- $groups; }"#;

/// No code of the host runs after a SIGKILL, so one small process waits to clean up for it.
struct Keeper {
    process: Option<std::process::Child>,
    groups: BTreeSet<i32>,
}

static KEEPER: Mutex<Keeper> = Mutex::new(Keeper { process: None, groups: BTreeSet::new() });

impl Keeper {
    fn start(&mut self) -> io::Result<()> {
        if self.process.as_mut().is_some_and(|process| matches!(process.try_wait(), Ok(None))) {
            return Ok(());
        }
        let process = std::process::Command::new("/bin/sh")
            .args(["-c", KEEPER_SCRIPT, "modrail-keeper"])
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .current_dir("/")
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        // Groups are also ended on the control thread, which must never wait.
        process.stdin.iter().try_for_each(|input| rustix::io::ioctl_fionbio(input, true))?;
        self.process = Some(process);
        Ok(())
    }

    fn report(&mut self) {
        let line: String = self.groups.iter().map(|group| format!("-{group} ")).collect();
        if let Some(input) = self.process.as_mut().and_then(|process| process.stdin.as_mut()) {
            let _ = input.write_all(format!("{line}\n").as_bytes());
        }
    }
}

/// A child process and all that it starts. Dropping it kills them.
#[derive(Debug)]
pub struct ProcessGroup(Pid);

impl ProcessGroup {
    /// Starts a command in a group of its own. It blocks until the program has been loaded.
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        // A system that has no shell still runs programs, only without this last resort.
        let _ = KEEPER.lock().start();
        let child = command.process_group(0).spawn()?;
        let id = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        let id = id.ok_or(io::ErrorKind::NotFound)?;
        let mut keeper = KEEPER.lock();
        keeper.groups.insert(id.as_raw_nonzero().get());
        keeper.report();
        Ok((child, Self(id)))
    }

    /// Asks its processes to end, with SIGTERM.
    pub fn terminate(&self) {
        self.signal(Signal::TERM, true);
    }

    /// Sends a signal to its processes, or only to the one that was started.
    pub(super) fn signal(&self, signal: Signal, is_for_all: bool) {
        let _ = if is_for_all {
            kill_process_group(self.0, signal)
        } else {
            kill_process(self.0, signal)
        };
    }

    /// Whether it has any process left.
    pub fn is_alive(&self) -> bool {
        test_kill_process_group(self.0).is_ok()
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.signal(Signal::KILL, true);
        let mut keeper = KEEPER.lock();
        keeper.groups.remove(&self.0.as_raw_nonzero().get());
        keeper.report();
    }
}
