//! The engine's own JavaScript. A realm loads each part when it is first needed, and so stays cheap.

use rquickjs::Exception;

use super::RealmState;
use super::binding::{Function, Js, Linker, Result};

/// The name and the bytecode of each file in `guest`.
static PARTS: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/parts.rs"));

impl RealmState {
    /// What a part's default export returns when it is called, once, with `engine`.
    pub(super) fn part(&self, name: &str, engine: &Js) -> Result<Js> {
        if let Some(made) = self.parts.borrow().get(name) {
            return Ok(made.clone());
        }
        let Some((name, bytecode)) = PARTS.iter().find(|(known, _)| *known == name) else {
            return Err(Exception::throw_reference(&self.ctx, "the engine has no such part"));
        };
        let module = Linker::evaluate_own(&self.ctx, bytecode)?;
        let made: Js = module.export("default")?.get::<Function>()?.call((engine.clone(),))?;
        self.parts.borrow_mut().insert(name, made.clone());
        Ok(made)
    }
}
