//! The signals that cancel a turn, or end the run.

use std::io;
use std::time::Duration;

use tokio::signal::unix::{Signal, SignalKind, signal};

/// The exit status after a signal that ends the run.
pub const INTERRUPTED: u8 = 130;
/// How long the run has to end in good order. It cannot while it is stuck writing its output.
const LAST_CHANCE: Duration = Duration::from_secs(7);

/// SIGTERM, SIGHUP and SIGQUIT, which end the run and not just the turn.
struct Endings([Signal; 3]);

impl Endings {
    fn listen() -> io::Result<Self> {
        let [terminate, hang_up, quit] =
            [SignalKind::terminate(), SignalKind::hangup(), SignalKind::quit()].map(signal);
        Ok(Self([terminate?, hang_up?, quit?]))
    }

    async fn next(&mut self) {
        let [terminate, hang_up, quit] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = hang_up.recv() => {}
            _ = quit.recv() => {}
        }
    }

    /// Ends the process from a thread of its own, whatever the main thread is doing.
    fn enforce() -> io::Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        let mut endings = {
            let _context = runtime.enter();
            Self::listen()?
        };
        let enforce = move || {
            runtime.block_on(endings.next());
            std::thread::sleep(LAST_CHANCE);
            std::process::exit(INTERRUPTED.into())
        };
        std::thread::Builder::new().name("modrail-signals".into()).spawn(enforce).map(drop)
    }
}

pub struct Signals {
    interrupt: Signal,
    endings: Endings,
    /// Whether a signal has come that ends the run.
    pub must_exit: bool,
}

impl Signals {
    pub fn listen() -> io::Result<Self> {
        Endings::enforce()?;
        let interrupt = signal(SignalKind::interrupt())?;
        Ok(Self { interrupt, endings: Endings::listen()?, must_exit: false })
    }

    pub async fn next(&mut self) {
        self.must_exit |= tokio::select! {
            _ = self.interrupt.recv() => false,
            () = self.endings.next() => true,
        };
    }
}
