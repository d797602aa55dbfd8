//! What a realm does only under test.

use std::rc::Rc;

use modrail_bus::Value;
use modrail_bus::failure::Failure;

use super::binding::{self, Function, Js, Object, Result};
use super::promises::CANCELLED;
use super::{Realm, RealmState};

impl Realm {
    /// Calls a function of the kit in a test file's realm. Gives `undefined` if it is not in use.
    pub fn direct_kit(&self, name: &str, argument: &Value) -> Value {
        let (state, mut result) = (&self.state, Value::Undefined);
        let Some(kit) = state.parts.borrow().get("kit/run").cloned() else { return result };
        let call = || -> Result<Value> {
            let function: Function = kit.get::<Object>()?.get(name)?;
            state.outward(&function.call((state.converter.inward(argument)?,))?)
        };
        state.background_slice(|| match call() {
            Ok(value) => result = value,
            Err(error) => drop(state.take_exception(error)),
        });
        result
    }

    /// Forgets the hooks and pending work of the last test. The module's own state stays.
    pub fn forget(&self) {
        let state = &self.state;
        drop((state.registrations.take(), state.runs.take(), state.acts.take()));
        state.promises.borrow_mut().abandon(|_| true);
    }
}

impl RealmState {
    pub(super) fn rejection_tracker(self: &Rc<Self>) -> impl Fn(&Js, &Js, bool) + use<> {
        let state = Rc::downgrade(self);
        move |promise, reason, is_handled| {
            let Some(state) = state.upgrade() else { return };
            let Some(log) = state.shared.runner.rejections() else { return };
            let address = binding::address_of(promise);
            if is_handled {
                log.remove(address);
            } else if state.watch.stop().is_none() {
                let is_of_guest = |failure: &Failure| !failure.message.starts_with(CANCELLED);
                log.add(address, &|| Some(state.failure_of(reason)).filter(is_of_guest));
            }
        }
    }
}
