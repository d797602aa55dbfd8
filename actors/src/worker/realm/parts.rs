//! The engine's own JavaScript. A realm loads each part when it is first needed, and so stays cheap.

use std::sync::OnceLock;

use rquickjs::Exception;

use super::State;
use super::binding::{Function, Js, Linker, Result};

struct Part {
    name: &'static str,
    code: &'static str,
    bytecode: OnceLock<Vec<u8>>,
}

macro_rules! parts {
    ($($name:literal),* $(,)?) => {
        static PARTS: [Part; [$($name),*].len()] =
            [$(Part { name: $name, code: include_str!(concat!("../guest/", $name, ".js")), bytecode: OnceLock::new() }),*];
    };
}

parts!(
    "prelude",
    "api",
    "abort",
    "full",
    "methods",
    "streams",
    "nouns",
    "elements",
    "state",
    "timers",
    "show",
    "url",
    "web",
    "intl",
    "kit/run",
    "kit/expect",
    "kit/equality",
    "kit/mock",
    "kit/mount"
);

impl State {
    /// What a part's default export returns when it is called, once, with `engine`.
    pub(super) fn part(&self, name: &str, engine: &Js) -> Result<Js> {
        if let Some(made) = self.parts.borrow().get(name) {
            return Ok(made.clone());
        }
        let part = PARTS.iter().find(|part| part.name == name);
        let part = part
            .ok_or_else(|| Exception::throw_reference(&self.ctx, "the engine has no such part"))?;
        let module =
            Linker::evaluate_own(&self.ctx, &format!("modrail:{name}"), part.code, &part.bytecode)?;
        let made: Js = module.export("default")?.get::<Function>()?.call((engine.clone(),))?;
        self.parts.borrow_mut().insert(part.name, made.clone());
        Ok(made)
    }
}
