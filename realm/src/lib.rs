//! One Mod's JavaScript world, with its own heap and limits.
//!
//! Guest code runs only inside a *slice*: one delivery, and the promise jobs that follow from it.
//! What it does is collected as acts. Nothing that comes out is trusted, so a guest that tampers
//! with its own prototypes or with the prelude can only break itself.
//!
//! This crate knows no actor, and no realm knows another.

#![forbid(clippy::print_stdout, clippy::print_stderr)]

mod binding;
mod calls;
mod errors;
mod fast;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod kit;
mod natives;
mod optional_natives;
mod parts;
mod promises;
mod registration;
mod rejections;
mod run;
mod runner;
mod shared;
mod slice;
mod status;
mod web;

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use modrail_bus::chain::{Act, Delivery, Payer};
use modrail_bus::failure::{Cause, Failure};
use modrail_bus::hooks::Hook;
use modrail_bus::profile::Limits;
use modrail_bus::{ModIndex, Time, Value};
use modrail_compiler::{LoadError, LoadStage, PlannedMod, Program};
use rustc_hash::FxHashMap;

use self::binding::{Converter, Ctx, Function, Js, Linker, Object, Stop, Vm, Watch};
use self::natives::Prelude;
pub use self::natives::nouns;
use self::promises::Promises;
use self::registration::Registrations;
use self::run::Runs;
pub use self::runner::{RejectionLog, Runner, TestOrder};
pub use self::shared::WorkerShared;
pub use self::status::{Clock, SharedStatus, WorkerStatus};
pub use self::web::prepare;

/// One Mod's JavaScript runtime.
pub struct Realm {
    /// Before the VM, so that every value is dropped first.
    state: Rc<RealmState>,
    _vm: Vm,
}

/// Native functions re-enter this, so no borrow of a cell is held while guest code runs.
struct RealmState {
    ctx: Ctx,
    shared: Rc<WorkerShared>,
    plugin: ModIndex,
    /// See [`Runner::plays_host`].
    plays_host: bool,
    watch: Rc<Watch>,
    linker: Rc<Linker>,
    converter: Rc<Converter>,
    fast: Rc<fast::FastPaths>,
    prelude: OnceCell<Prelude>,
    parts: RefCell<FxHashMap<&'static str, Js>>,
    registrations: RefCell<Registrations>,
    runs: RefCell<Runs>,
    promises: RefCell<Promises>,
    /// The promises that have rejected without a handler so far, and their reasons.
    unhandled: RefCell<Vec<(Js, Js)>>,
    acts: RefCell<Vec<Act>>,
    /// The layer that pays for the running slice, and when that began.
    paying: RefCell<Option<(Payer, Time)>>,
}

impl RealmState {
    fn limits(&self) -> &Limits {
        &self.shared.profile.limits
    }

    fn undefined(&self) -> Js {
        Js::new_undefined(self.ctx.clone())
    }

    fn outward(&self, value: &Js) -> binding::Result<Value> {
        self.converter.outward(value, self.limits())
    }
}

impl Realm {
    /// Runs the program's modules, and the `register` of each entry.
    pub fn load(
        shared: &Rc<WorkerShared>,
        plugin: ModIndex,
        planned: &PlannedMod,
        program: Rc<Program>,
    ) -> Result<Self, LoadError> {
        let fail = |failure: Failure| {
            LoadError::new(planned.name(), LoadStage::Register, &failure.message)
                .at(failure.place().cloned())
        };
        let cannot_make =
            |error| fail(Failure::threw(format!("its realm cannot be made: {error}")));
        let vm = Vm::new(
            Watch::new(Rc::clone(shared), plugin),
            Linker::new(program, shared.runner.reloads_programs())
                .located_at(shared.profile.rules.has_web_globals.then(|| planned.root())),
        )
        .map_err(cannot_make)?;
        let state = Rc::new(RealmState {
            ctx: vm.ctx.clone(),
            shared: Rc::clone(shared),
            plugin,
            plays_host: shared.runner.plays_host(plugin),
            watch: Rc::clone(&vm.watch),
            linker: Rc::clone(&vm.linker),
            converter: Converter::new(
                vm.ctx.clone(),
                Rc::clone(&shared.strings),
                Rc::clone(&vm.watch),
                &shared.profile.limits,
            )
            .map_err(cannot_make)?,
            fast: fast::FastPaths::new(&vm.ctx, &vm.watch).map_err(cannot_make)?,
            prelude: OnceCell::new(),
            parts: RefCell::default(),
            registrations: RefCell::default(),
            runs: RefCell::default(),
            promises: RefCell::default(),
            unhandled: RefCell::default(),
            acts: RefCell::default(),
            paying: RefCell::default(),
        });
        if shared.runner.rejections().is_some() || shared.rules().calls_outlive_hooks {
            vm.track_rejections(state.rejection_tracker());
        }
        let realm = Self { state, _vm: vm };
        let limit = realm.state.limits().slice;
        let (registered, stop) =
            realm.state.watched(shared.clock.now() + limit, None, || realm.state.register(planned));
        match (registered, stop) {
            (_, Some(Stop::OutOfMemory)) => {
                Err(fail(Failure::new(Cause::OutOfMemory, "it ran out of memory while loading")))
            }
            (_, Some(_)) => Err(fail(Failure::new(
                Cause::TimedOut,
                format!("it ran for more than {limit:?} while loading"),
            ))),
            (Err(failure), None) => Err(fail(failure)),
            (Ok(()), None) => Ok(realm),
        }
    }

    /// Parses a program's modules, and runs nothing. What is wrong with them is for [`Self::load`]
    /// to say.
    pub fn make_bytecode(shared: &Rc<WorkerShared>, plugin: ModIndex, program: Rc<Program>) {
        let (watch, limits) = (Watch::new(Rc::clone(shared), plugin), &shared.profile.limits);
        let Ok(vm) = Vm::new(watch, Linker::new(program, true)) else { return };
        vm.watch.begin(shared.clock.now() + limits.slice, None);
        for entry in vm.linker.program.entries() {
            let _ = vm.linker.link(&vm.ctx, entry.path());
        }
        vm.watch.end();
    }

    /// Its Mod's place in the chain.
    pub fn plugin(&self) -> ModIndex {
        self.state.plugin
    }

    /// What guest code has done outside a delivery.
    pub fn take_acts(&self) -> Vec<Act> {
        self.state.acts.take()
    }

    /// Forgets its timers and its pending calls, and gives the acts that say so.
    pub fn give_up_all(&self) -> Vec<Act> {
        self.state.promises.borrow_mut().abandon(|_| true)
    }

    /// All its hooks, if any were added since this was last asked.
    pub fn take_changed_hooks(&self) -> Option<Vec<Hook>> {
        let has_changed = std::mem::take(&mut self.state.registrations.borrow_mut().has_changed);
        has_changed.then(|| self.hooks())
    }

    /// Its registrations, in order.
    pub fn hooks(&self) -> Vec<Hook> {
        self.state.registrations.borrow().hooks.clone()
    }

    /// Whether a hook's matcher accepts any of these names as its tool.
    pub fn matches_any_tool(&self, hook: usize, names: &[String]) -> bool {
        let mut is_match = true;
        self.state.background_slice(|| match self.state.matches_any_tool(hook, names) {
            Ok(found) => is_match = found,
            Err(error) => drop(self.state.take_exception(error)),
        });
        is_match
    }

    /// Runs one slice, and gives what guest code did in it.
    pub fn deliver(&self, delivery: Delivery) -> Vec<Act> {
        self.state.deliver(delivery)
    }
}

impl RealmState {
    fn register(self: &Rc<Self>, planned: &PlannedMod) -> Result<(), Failure> {
        let caught = |error| self.caught(error);
        let on = self.install_prelude(planned).map_err(caught)?;
        let options = self.converter.inward(&planned.options).map_err(caught)?;
        for entry in self.linker.program.entries() {
            let path = entry.path();
            let evaluation = self.linker.evaluate(&self.ctx, path);
            let evaluation = evaluation.map_err(|error| self.at_its_import(caught(error)))?;
            self.finish_now(&evaluation.promise, &format!("the top-level await of {path}"))?;
            if self.plays_host {
                return Ok(());
            }
            let exports = evaluation
                .export("entry")
                .and_then(|entry| entry.get::<Object>())
                .map_err(caught)?;
            let register = exports.get::<_, Js>("register").map_err(caught)?.into_function();
            let register: Function = register.ok_or_else(|| {
                Failure::threw(format!("{path} must `export function register(on, options)`"))
            })?;
            let returned: Js = register.call((on.clone(), options.clone())).map_err(caught)?;
            let promise = binding::settled_promise(Ok(&returned)).map_err(caught)?;
            self.finish_now(&promise, &format!("register() of {path}"))?;
        }
        self.registrations.borrow_mut().is_closed = true;
        Ok(())
    }

    /// QuickJS names the module that lacks an export, but not the one that wants it.
    fn at_its_import(&self, mut failure: Failure) -> Failure {
        let quoted: Vec<_> = failure.message.split('\'').collect();
        if let (true, [_, name, _, path, ""]) = (failure.stack.is_empty(), &quoted[..]) {
            failure.stack.extend(self.linker.program.place_of_import(path, name));
        }
        failure
    }

    /// Nothing outside the realm can settle a promise during loading, so there is no use in waiting.
    fn finish_now(&self, promise: &Js, what: &str) -> Result<(), Failure> {
        while let Some(ran) = binding::run_job(&self.ctx) {
            if let Some(thrown) = ran.err().filter(Js::is_uncatchable_error) {
                return Err(self.failure_of(&thrown));
            }
        }
        match binding::settlement(promise) {
            Some(Ok(_)) => Ok(()),
            Some(Err(thrown)) => Err(self.failure_of(&thrown)),
            None => {
                Err(Failure::threw(format!("{what} waits for a promise that nothing can settle")))
            }
        }
    }
}
