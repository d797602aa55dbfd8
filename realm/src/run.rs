//! One run of a hook or a catch: starting it, noticing its end, and what its `next` and `$` know.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::time::Duration;

use modrail_bus::catalogue::EventId;
use modrail_bus::chain::{Act, Finish, Id, Invocation, Payer, Role, Ticket};
use modrail_bus::failure::{Cause, Failure};
use modrail_bus::hooks::Tier;
use modrail_bus::{ModIndex, Value, record};
use rquickjs::atom::PredefinedAtom;
use rustc_hash::FxHashMap;

use super::RealmState;
use super::binding::{self, Ctx, Function, Handle, Handled, Js, Result};

pub type Next = Handle<Run, true>;
pub type Api = Handle<Run, false>;

/// Looking at this many promises after each job is cheaper than asking to be called back.
const MOST_POLLED: usize = 8;

/// What `next` and `$` stand for. It lives as long as guest code keeps either.
pub struct Run {
    state: Weak<RealmState>,
    pub call: Id,
    pub hook: usize,
    pub event: EventId,
    pub trace: RefCell<Value>,
    origin: Option<ModIndex>,
    role: Role,
    pub payer: Payer,
    settles: Option<Ticket>,
    abort_reason: Cell<Option<&'static str>>,
}

/// The values of a run that has not ended.
#[derive(Default)]
pub struct LiveRun {
    pub tickets: Vec<Ticket>,
    /// The one promise that `next` gives a catch which handles a re-entry.
    pub only_next: Option<Js>,
    on_abort: Option<Function>,
    answer: Option<Js>,
}

#[derive(Default)]
pub struct Runs {
    pub live: FxHashMap<Id, (Rc<Run>, LiveRun)>,
    polled: Vec<(Id, Js)>,
    called_back: Vec<Id>,
    /// The runs that may never end, each with the error of the job that was dropped.
    suspects: FxHashMap<Id, Js>,
}

impl Handled for Run {
    fn call(self: &Rc<Self>, ctx: &Ctx, input: Js) -> Result<Js> {
        RealmState::upgrade(&self.state, ctx)?.call_next(self, &input, Tier::Prepend)
    }
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

impl Run {
    pub fn is_reentry(&self) -> bool {
        matches!(&self.role, Role::Catch { failure, .. } if failure.cause == Cause::Reentry)
    }
}

impl RealmState {
    pub(super) fn invoke(self: &Rc<Self>, invocation: Invocation) {
        let Invocation { call, hook, role, must_match, event, input, origin, settles, payer } =
            invocation;
        let function = self.registrations.borrow().function(hook, &role);
        let run = Rc::new(Run {
            state: Rc::downgrade(self),
            call,
            hook,
            event,
            trace: RefCell::new(Value::Undefined),
            origin,
            role,
            payer,
            settles,
            abort_reason: Cell::default(),
        });
        self.runs.borrow_mut().live.insert(call, (Rc::clone(&run), LiveRun::default()));
        let start = || -> Result<Option<Js>> {
            let (Some(function), Some(prelude)) = (function, self.prelude.get()) else {
                return Ok(None);
            };
            if must_match && !self.matches(hook, &input)? {
                return Ok(None);
            }
            let (api, next) = (Api::make(&run, &prelude.api)?, Next::make(&run, &prelude.next)?);
            function.call((api, self.converter.inward(&input)?, next)).map(Some)
        };
        match start().and_then(|returned| {
            returned.map(|returned| self.await_answer(call, returned)).transpose()
        }) {
            Ok(Some(())) => {}
            Ok(None) => self.end(call, Finish::Missed),
            Err(error) => self.finish(call, Err(self.take_exception(error))),
        }
    }

    fn await_answer(self: &Rc<Self>, call: Id, returned: Js) -> Result<()> {
        let promise = match returned.as_object() {
            _ if returned.is_promise() => returned,
            Some(object) if object.get::<_, Js>(PredefinedAtom::Then)?.is_function() => {
                binding::settled_promise(Ok(&returned))?
            }
            _ => {
                self.finish(call, Ok(returned));
                return Ok(());
            }
        };
        // A promise that is only looked at would be logged as unhandled if it rejects.
        if self.runs.borrow().polled.len() < MOST_POLLED
            && self.shared.runner.rejections().is_none()
        {
            self.runs.borrow_mut().polled.push((call, promise));
            return Ok(());
        }
        let callback = self.native(move |state, _| {
            state.runs.borrow_mut().called_back.push(call);
            Ok(state.undefined())
        })?;
        binding::when_settled(&promise, &callback)?;
        if let Some((_, live)) = self.runs.borrow_mut().live.get_mut(&call) {
            live.answer = Some(promise);
        }
        Ok(())
    }

    /// Ends the runs whose promise has settled, and tells whether there were any.
    pub(super) fn finish_settled_runs(&self) -> bool {
        let next_settled = || {
            let runs = &mut *self.runs.borrow_mut();
            while let Some(call) = runs.called_back.pop() {
                let promise = runs.live.get(&call).and_then(|(_, live)| live.answer.as_ref());
                if let Some(result) = promise.and_then(binding::settlement) {
                    return Some((call, result));
                }
            }
            let mut polled = runs.polled.iter().enumerate();
            let (at, result) =
                polled.find_map(|(at, (_, promise))| Some((at, binding::settlement(promise)?)))?;
            Some((runs.polled.remove(at).0, result))
        };
        std::iter::from_fn(next_settled).map(|(call, result)| self.finish(call, result)).count() > 0
    }

    /// QuickJS drops an async function that runs out of memory. That may have been the hook's own.
    pub(super) fn suspect_paying_run(&self, thrown: Js) {
        let layer = self.paying.borrow().as_ref().map(|(payer, _)| payer.layer);
        let runs = &mut *self.runs.borrow_mut();
        let paying = runs.live.values().filter(|(run, _)| Some(run.payer.layer) == layer);
        if let Some(call) =
            paying.map(|(run, _)| run.call).max().filter(|_| self.watch.stop().is_none())
        {
            runs.suspects.entry(call).or_insert(thrown);
        }
    }

    /// Fails a suspect that has nothing left to wait for, and tells whether there was one.
    pub(super) fn fail_stranded_run(&self) -> bool {
        let stranded = {
            let Runs { live, suspects, polled, .. } = &mut *self.runs.borrow_mut();
            let is_stranded = |(run, live): &(Rc<Run>, LiveRun)| {
                live.tickets.is_empty() && !self.promises.borrow().has_any_made_by(run.payer.layer)
            };
            suspects.retain(|call, _| live.contains_key(call));
            let stranded = suspects.extract_if(|call, _| is_stranded(&live[call])).next();
            stranded.inspect(|(call, _)| polled.retain(|(other, _)| other != call))
        };
        stranded.map(|(call, thrown)| self.finish(call, Err(thrown))).is_some()
    }

    fn finish(&self, call: Id, result: std::result::Result<Js, Js>) {
        // The hook's own promise has no handler, but its failure is reported as the hook's.
        if let Err(thrown) = &result {
            self.unhandled.borrow_mut().retain(|(_, reason)| !reason.same_value(thrown));
        }
        let answer = result
            .and_then(|answer| self.outward(&answer).map_err(|error| self.take_exception(error)));
        let finish = match answer {
            Ok(answer) => Finish::Returned(answer),
            Err(thrown) => {
                let failure = self.failure_of(&thrown);
                let settles = self.runs.borrow().live.get(&call).and_then(|(run, _)| run.settles);
                self.promises.borrow_mut().keep_thrown(settles, thrown);
                Finish::Failed(failure)
            }
        };
        self.end(call, finish);
    }

    fn end(&self, call: Id, finish: Finish) {
        // What a stopped guest throws is not its failure. The chain times its layer out instead.
        if self.watch.stop().is_some() {
            return;
        }
        let Some((_, mut live)) = self.runs.borrow_mut().live.remove(&call) else { return };
        if self.shared.rules().calls_outlive_hooks {
            live.tickets.retain(|ticket| !self.promises.borrow().can_detach(*ticket));
        }
        // After a failure, a catch may yet be given the same event.
        if self.runs.borrow().live.is_empty() && !matches!(finish, Finish::Failed(_)) {
            self.converter.forget();
        }
        self.acts.borrow_mut().push(Act::Finish { call, finish });
        self.reject_all(live.tickets, "its hook has ended");
    }

    pub(super) fn abort(&self, call: Id, reason: &'static str) {
        let removed = {
            let mut runs = self.runs.borrow_mut();
            runs.polled.retain(|(polled, _)| *polled != call);
            runs.live.remove(&call)
        };
        let Some((run, live)) = removed else { return };
        run.abort_reason.set(Some(reason));
        if let Some(Err(error)) = live.on_abort.map(|listener| listener.call::<_, ()>((reason,))) {
            self.take_exception(error);
        }
        self.reject_all(live.tickets, reason);
    }

    /// Has `listener` called with the reason when the run is aborted, or now if it has been.
    pub(super) fn watch_abort(&self, run: &Run, listener: Function) -> Result<()> {
        if let Some(reason) = run.abort_reason.get() {
            return listener.call((reason,));
        }
        if let Some((_, live)) = self.runs.borrow_mut().live.get_mut(&run.call) {
            live.on_abort = Some(listener);
        }
        Ok(())
    }

    /// The data properties of `next`.
    pub(super) fn fact(&self, run: &Run, name: &str) -> Value {
        match (name, &run.role) {
            ("event", _) => self.shared.profile.catalogue[run.event].name.as_str().into(),
            ("origin", _) => match run.origin {
                Some(plugin) => self.shared.member(
                    plugin,
                    |member| record! { "plugin": &*member.name, "tier": member.tier.name() },
                ),
                None => record! { "plugin": "engine", "tier": "core" },
            },
            ("budget", _) => {
                let (budget, now) = (&run.payer.budget, self.shared.clock.now());
                let paying = self
                    .paying
                    .borrow()
                    .clone()
                    .filter(|(payer, _)| payer.layer == run.payer.layer);
                let unbilled =
                    paying.map_or(Duration::ZERO, |(_, start)| now.saturating_sub(start));
                let remaining = budget.remaining(now).saturating_sub(unbilled);
                record! { "ms": milliseconds(budget.limit()), "remainingMs": milliseconds(remaining) }
            }
            ("trace", _) => Value::list(run.trace.borrow().items().iter().cloned()),
            ("called", Role::Catch { was_called, .. }) => (*was_called).into(),
            ("error", Role::Catch { failure, .. }) => {
                let Failure { cause, message, .. } = &**failure;
                record! {
                    "kind": cause.guest_kind(),
                    "message": &**message,
                    "budget": milliseconds(self.limits().catch),
                }
            }
            _ => Value::Undefined,
        }
    }
}
