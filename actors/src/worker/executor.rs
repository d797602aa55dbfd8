//! Polls the worker's actors.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Poll, Wake, Waker};

use actix::{Actor, Addr, AsyncContext, Context};
use futures::StreamExt;
use futures::future::LocalBoxFuture;
use futures::stream::FuturesUnordered;

#[derive(Default)]
struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

#[derive(Default)]
pub struct Executor {
    actors: FuturesUnordered<LocalBoxFuture<'static, ()>>,
    woken: Arc<Woken>,
}

impl Executor {
    pub fn spawn<A: Actor<Context = Context<A>>>(&mut self, actor: A) -> Addr<A> {
        let context = Context::new();
        let address = context.address();
        self.actors.push(Box::pin(context.into_future(actor)));
        address
    }

    /// Delivers messages for one round and then up to `rounds` more, or until `must_pause`.
    /// Tells whether every mailbox is empty.
    pub fn run(&mut self, rounds: u32, must_pause: impl Fn() -> bool) -> bool {
        let waker = Waker::from(Arc::clone(&self.woken));
        let mut context = std::task::Context::from_waker(&waker);
        for _ in 0..=rounds {
            self.woken.0.store(false, Relaxed);
            let has_stopped_one =
                self.actors.poll_next_unpin(&mut context) == Poll::Ready(Some(()));
            if !has_stopped_one && !self.woken.0.load(Relaxed) {
                return true;
            }
            if must_pause() {
                break;
            }
        }
        false
    }
}
