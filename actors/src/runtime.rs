//! What sessions share: the control thread, and the choice of isolation.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};

use crate::error::Error;
use crate::process::{self, Spawned};

/// Where guest code runs. There is no default, since the two promise different things.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Isolation {
    /// In a child process for each session, which can always be killed and has almost no system
    /// calls. The child is this same program: see [`run_worker_if_asked`](crate::run_worker_if_asked).
    Process,
    /// The same, but the child is the `modrail` binary at this path, of this crate's version.
    ProcessAt(PathBuf),
    /// On a thread for each session. Code that cannot be interrupted ends its session but goes on
    /// using a core, and a crash of QuickJS is a crash of the host. Use it for Mods that you trust.
    Thread,
}

type Job = Box<dyn FnOnce() + Send>;

/// The threads that sessions share. They end when its last clone has been dropped.
#[derive(Clone)]
pub struct Runtime {
    isolation: Isolation,
    jobs: mpsc::UnboundedSender<Job>,
    /// Starting a program waits for the disk, which the control thread must not. On Linux a worker
    /// dies with the thread that started it, so that is one which lives as long as the engine.
    spawner: crossbeam_channel::Sender<Job>,
    /// A worker that was started before any session asked for it.
    spare: Arc<parking_lot::Mutex<Option<Spawning>>>,
}

type Spawning = oneshot::Receiver<std::io::Result<Spawned>>;

impl std::fmt::Debug for Runtime {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Runtime").field("isolation", &self.isolation).finish_non_exhaustive()
    }
}

impl Runtime {
    /// Starts the control thread.
    pub fn new(isolation: Isolation) -> Result<Self, Error> {
        if isolation == Isolation::Process && !process::can_be_worker() {
            return Err(Error::NoWorkerEntry);
        }
        let cannot_start = |error: std::io::Error| Error::CannotStart(error.to_string());
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(cannot_start)?;
        // If the thread does not start, the runtime is dropped here. That may be inside the host's own
        // runtime, where an ordinary drop would panic.
        let runtime = BackgroundDrop(Some(runtime));
        let (jobs, mut queue) = mpsc::unbounded_channel::<Job>();
        let serve = async move {
            while let Some(job) = queue.recv().await {
                job();
            }
        };
        let run = move || runtime.run(serve);
        std::thread::Builder::new()
            .name("modrail-control".into())
            .spawn(run)
            .map_err(cannot_start)?;
        let (spawner, spawns) = crossbeam_channel::unbounded::<Job>();
        if isolation != Isolation::Thread {
            std::thread::Builder::new()
                .name("modrail-spawner".into())
                .spawn(move || spawns.into_iter().for_each(|job| job()))
                .map_err(cannot_start)?;
        }
        Ok(Self { isolation, jobs, spawner, spare: Arc::default() })
    }

    fn begin_spawning(&self) -> Option<Spawning> {
        let program = match &self.isolation {
            Isolation::Thread => return None,
            Isolation::Process => None,
            Isolation::ProcessAt(path) => Some(path.clone()),
        };
        let (reply, spawned) = oneshot::channel();
        let spawn = move || drop(reply.send(Spawned::start(program.as_deref())));
        let _ = self.spawner.send(Box::new(spawn));
        Some(spawned)
    }

    /// Starts the next session's worker now, so that it comes up while the settings are read.
    pub fn start_worker_early(&self) {
        let mut spare = self.spare.lock();
        *spare = spare.take().or_else(|| self.begin_spawning());
    }

    /// Starts a worker process, unless workers are threads.
    pub(crate) async fn spawn_worker(&self) -> Result<Option<Spawned>, Error> {
        let spare = self.spare.lock().take();
        let Some(spawned) = spare.or_else(|| self.begin_spawning()) else { return Ok(None) };
        let spawned = spawned.await.unwrap_or_else(|error| Err(std::io::Error::other(error)));
        spawned.map(Some).map_err(|error| Error::CannotStart(error.to_string()))
    }

    /// Runs `job` on the control thread, where it can spawn local tasks.
    pub fn on_control_thread(&self, job: impl FnOnce() + Send + 'static) {
        // If the thread has gone, the job's reply channel is dropped, and that is the error.
        let _ = self.jobs.send(Box::new(job));
    }
}

struct BackgroundDrop(Option<tokio::runtime::Runtime>);

impl BackgroundDrop {
    fn run(self, serve: impl Future<Output = ()>) {
        if let Some(runtime) = &self.0 {
            tokio::task::LocalSet::new().block_on(runtime, serve);
        }
    }
}

impl Drop for BackgroundDrop {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(tokio::runtime::Runtime::shutdown_background);
    }
}
