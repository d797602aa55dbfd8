//! The supervisor's end of the worker link, for a thread and for a process.

use std::io;
use std::time::Duration;

use actix::Addr;
use crossbeam_channel::RecvTimeoutError;
use modrail_realm::SharedStatus;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::supervisor::Supervisor;
use crate::error::Loss;
use crate::link::{FromWorker, Setup, ToWorker};
use crate::process::{Spawned, WorkerProcess};
use crate::worker::{self, Disconnected, Port};

/// Messages from the worker.
pub struct Heard(pub Vec<FromWorker>);
/// The link has closed, or has carried something unreadable.
pub struct Lost(pub Loss);

messages!(Heard, Lost);

enum Transport {
    Thread(crossbeam_channel::Sender<ToWorker>),
    Process(WorkerProcess),
}

/// Dropping it kills a process. A thread is told to stop, and abandoned if it cannot.
pub struct LinkEnd {
    pub status: SharedStatus,
    transport: Transport,
    _reader: AbortOnDropHandle<()>,
}

impl LinkEnd {
    /// Links to a process, or else starts a thread. The reader waits for the supervisor after each
    /// batch, so that a worker which floods the link is slowed down.
    pub fn start(
        process: Option<Spawned>,
        setup: &Setup,
        supervisor: Addr<Supervisor>,
    ) -> io::Result<Self> {
        let Some(process) = process else { return Self::start_thread(setup.clone(), supervisor) };
        let (process, status, mut reader) = WorkerProcess::set_up(process, setup)?;
        let reader = tokio::task::spawn_local(async move {
            let loss = loop {
                match reader.next_batch().await {
                    Ok(Some(batch)) => drop(supervisor.send(Heard(batch)).await),
                    Ok(None) => break Loss::Died(reader.how_it_ended().await),
                    Err(breach) => break Loss::Protocol(breach.to_string()),
                }
            };
            supervisor.do_send(Lost(loss));
        });
        Ok(Self {
            status,
            transport: Transport::Process(process),
            _reader: AbortOnDropHandle::new(reader),
        })
    }

    fn start_thread(setup: Setup, supervisor: Addr<Supervisor>) -> io::Result<Self> {
        let (to_worker, inbox) = crossbeam_channel::unbounded();
        let (outbox, mut from_worker) = mpsc::channel(4);
        let status = SharedStatus::default();
        let workers_status = status.clone();
        let run = move || worker::run(setup, workers_status, &mut ThreadPort { inbox, outbox });
        std::thread::Builder::new()
            .name("modrail-worker".into())
            .stack_size(worker::STACK_SIZE)
            .spawn(run)?;
        let reader = tokio::task::spawn_local(async move {
            while let Some(batch) = from_worker.recv().await {
                let _ = supervisor.send(Heard(batch)).await;
            }
            supervisor.do_send(Lost(Loss::Died("its thread ended".to_owned())));
        });
        Ok(Self {
            status,
            transport: Transport::Thread(to_worker),
            _reader: AbortOnDropHandle::new(reader),
        })
    }

    /// Never blocks. That the worker has gone is left for the reader to report.
    pub fn send(&mut self, message: ToWorker) -> Result<(), Loss> {
        match &mut self.transport {
            Transport::Thread(sender) => drop(sender.send(message)),
            Transport::Process(process) => {
                process.send(&message).map_err(|error| Loss::Protocol(error.to_string()))?
            }
        }
        self.status.note_sent();
        Ok(())
    }

    pub fn process_id(&self) -> Option<u32> {
        match &self.transport {
            Transport::Thread(_) => None,
            Transport::Process(process) => process.id(),
        }
    }
}

impl Drop for LinkEnd {
    fn drop(&mut self) {
        self.status.close();
    }
}

struct ThreadPort {
    inbox: crossbeam_channel::Receiver<ToWorker>,
    outbox: mpsc::Sender<Vec<FromWorker>>,
}

impl Port for ThreadPort {
    fn receive(&mut self, patience: Option<Duration>) -> Result<Option<ToWorker>, Disconnected> {
        match patience.map(|patience| self.inbox.recv_timeout(patience)) {
            None => self.inbox.recv().map(Some).map_err(|_| Disconnected),
            Some(Err(RecvTimeoutError::Disconnected)) => Err(Disconnected),
            Some(received) => Ok(received.ok()),
        }
    }

    fn send(&mut self, messages: Vec<FromWorker>) -> Result<(), Disconnected> {
        self.outbox.blocking_send(messages).map_err(|_| Disconnected)
    }

    /// A thread shares its process's authority, and the host chose that.
    fn confine(&mut self, _: &Setup) -> Result<(), String> {
        Ok(())
    }
}
