//! What a realm does only under test.

use modrail_bus::Value;

use super::Realm;
use super::binding::{Function, Object, Result};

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
