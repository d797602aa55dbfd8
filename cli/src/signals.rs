//! The signals that cancel a turn, or end the run.

use tokio::signal::unix::{Signal, SignalKind, signal};

pub struct Signals {
    interrupt: Signal,
    endings: [Signal; 3],
    /// Set by SIGTERM, SIGHUP and SIGQUIT, which end the run and not just the turn.
    pub must_exit: bool,
}

impl Signals {
    pub fn listen() -> std::io::Result<Self> {
        let endings = [
            signal(SignalKind::terminate())?,
            signal(SignalKind::hangup())?,
            signal(SignalKind::quit())?,
        ];
        Ok(Self { interrupt: signal(SignalKind::interrupt())?, endings, must_exit: false })
    }

    pub async fn next(&mut self) {
        let [terminate, hang_up, quit] = &mut self.endings;
        self.must_exit |= tokio::select! {
            _ = self.interrupt.recv() => false,
            _ = terminate.recv() => true,
            _ = hang_up.recv() => true,
            _ = quit.recv() => true,
        };
    }
}
