//! The entry point of the fuzz target for the worker link.

use std::sync::Arc;

use actix::{AsyncContext, Context};
use modrail_bus::profile::Profile;
use modrail_realm::SharedStatus;

use crate::control::supervisor::Supervisor;
use crate::control::{Addresses, HostSide, SessionShared};
use crate::link::frame::{self, Decoder};
use crate::link::{FromWorker, Setup};

/// Has a supervisor read `bytes` as if a worker with two Mods had sent them.
pub fn hear_from_worker(bytes: &[u8]) {
    let setup = Setup { has_manual_clock: true, ..Setup::new(Profile::core()) };
    let Ok(mut shared) = SessionShared::new(&setup, SharedStatus::default(), HostSide::default())
    else {
        return;
    };
    shared.names = vec!["a".to_owned(), "b".to_owned()];
    let addresses = Addresses {
        supervisor: Context::new().address(),
        scheduler: Context::new().address(),
        registry: Context::new().address(),
        clock: Context::new().address(),
    };
    let mut supervisor =
        Supervisor::new(Arc::new(shared), addresses, None, tokio::sync::oneshot::channel().0);
    let mut decoder = Decoder::new(frame::longest_frame(&setup.profile.limits));
    for piece in bytes.chunks(61) {
        decoder.buffer().extend(piece);
        loop {
            match decoder
                .decode::<FromWorker>()
                .map(|message| message.map(|message| supervisor.hear(message)))
            {
                Ok(None) => break,
                Ok(Some(Ok(()))) => {}
                Ok(Some(Err(_))) | Err(_) => return,
            }
        }
    }
}
