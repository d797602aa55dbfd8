//! The functions that the engine's own JavaScript is given, and what the prelude gives back.

use std::rc::{Rc, Weak};

use modrail_bus::catalogue::{Catalogue, CatalogueLookup, EventId, Kind};
use modrail_bus::pattern::Pattern;
use modrail_bus::{Value, record};
use modrail_compiler::PlannedMod;
use rquickjs::function::Rest;
use rquickjs::{Exception, IntoJs};

use super::RealmState;
use super::binding::{self, Ctx, Function, Js, Object, Result};
use super::calls::CallOptions;
use super::run::{Api, Next};

const COMPARE: &std::ffi::CStr = c"localeCompare";

/// Taken before any guest code has run.
pub struct Prelude {
    /// The prototype of each `$`.
    pub api: Object,
    /// The prototype of each `next`.
    pub next: Object,
    /// The original getter of `Error.prototype.stack`.
    pub compiled_stack: Function,
    pub regexp: Function,
    pub exec: Function,
}

/// The arguments of a native function. Those that are missing read as `undefined`.
pub struct Arguments {
    values: Vec<Js>,
    undefined: Js,
}

impl std::ops::Index<usize> for Arguments {
    type Output = Js;

    fn index(&self, at: usize) -> &Js {
        self.values.get(at).unwrap_or(&self.undefined)
    }
}

pub type Native = fn(&Rc<RealmState>, &Arguments) -> Result<Js>;

/// Their types are in `guest/engine.d.ts`.
const NATIVES: &[(&str, Native)] = &[
    ("addHook", |state, args| {
        let matcher = args[1].get::<bool>()?.then_some(&args[2]);
        state.add_hook(&args[0], matcher, &args[3])?.into_js(&state.ctx)
    }),
    ("addCatch", |state, args| state.add_catch(args[0].get()?, &args[1])?.into_js(&state.ctx)),
    ("fact", |state, args| {
        state.converter.inward(&state.fact(&*Next::target(&args[0])?, &binding::to_text(&args[1])?))
    }),
    ("selects", |state, args| {
        let event = &state.shared.profile.catalogue[Next::target(&args[0])?.event].name;
        Pattern::parse(&binding::to_text(&args[1])?)
            .is_ok_and(|pattern| pattern.selects(event))
            .into_js(&state.ctx)
    }),
    ("watchAbort", |state, args| {
        state.watch_abort(&*Next::target(&args[0])?, args[1].get()?)?.into_js(&state.ctx)
    }),
    ("methods", |state, args| {
        let noun = binding::to_text(&args[0])?;
        let catalogue = &state.shared.profile.catalogue;
        let is_there = |event| {
            catalogue.has_noun_of(&noun)
                || !state.shared.roster.borrow().chain_ends(event).is_empty()
        };
        let methods = methods(catalogue, state.plays_host)
            .filter(|(event, of, _)| *of == &*noun && is_there(*event));
        state
            .converter
            .inward(&Value::record(methods.map(|(event, _, method)| (method, event.0.into()))))
    }),
    ("call", |state, args| {
        let event = EventId(args[1].get()?);
        match state.shared.profile.catalogue.get(event) {
            Some(row) if row.kind != Kind::Engine || state.plays_host => {
                let run = if state.plays_host { None } else { Some(Api::target(&args[0])?) };
                let options = args[3].as_string().map(rquickjs::String::to_string).transpose()?;
                let is = |word| options.as_deref() == Some(word);
                let options = CallOptions { is_detached: is("detached"), is_raw: is("raw") };
                state.call_api(run.as_deref(), event, &args[2].get()?, options)
            }
            _ => Err(Exception::throw_type(&state.ctx, "that is no method of $")),
        }
    }),
    ("authorsStack", |state, args| {
        state.authors_stack(&binding::to_text(&args[0])?).into_js(&state.ctx)
    }),
    ("part", |state, args| state.part(&binding::to_text(&args[0])?, &args[1])),
];

/// Each method of `$`, or for a test each event: its id, its noun and its name.
fn methods(catalogue: &Catalogue, plays_host: bool) -> impl Iterator<Item = (EventId, &str, &str)> {
    let rows = catalogue.rows().filter(move |(_, row)| plays_host || row.kind != Kind::Engine);
    rows.filter_map(|(event, row)| {
        row.name.split_once('.').map(|(noun, method)| (event, noun, method))
    })
}

/// The nouns of `$` that the profile itself has.
pub fn nouns(catalogue: &Catalogue) -> Vec<&str> {
    let mut nouns: Vec<_> = methods(catalogue, false).map(|(_, noun, _)| noun).collect();
    nouns.dedup();
    nouns.sort_unstable();
    nouns.dedup();
    nouns.retain(|noun| catalogue.has_noun_of(noun));
    nouns
}

impl RealmState {
    pub(super) fn upgrade(state: &Weak<Self>, ctx: &Ctx) -> Result<Rc<Self>> {
        state.upgrade().ok_or_else(|| Exception::throw_message(ctx, "the Mod has been unloaded"))
    }

    pub(super) fn native(
        self: &Rc<Self>,
        body: impl Fn(&Rc<Self>, &Arguments) -> Result<Js> + 'static,
    ) -> Result<Function> {
        let state = Rc::downgrade(self);
        Function::new(self.ctx.clone(), move |ctx: Ctx, Rest(values): Rest<Js>| {
            let state = Self::upgrade(&state, &ctx)?;
            body(&state, &Arguments { values, undefined: state.undefined() })
        })
    }

    /// Runs the prelude, and gives `on`.
    pub(super) fn install_prelude(self: &Rc<Self>, planned: &PlannedMod) -> Result<Function> {
        let engine = Object::new_proto(self.ctx.clone(), None)?;
        let rules = self.shared.rules();
        let catalogue = &self.shared.profile.catalogue;
        let streams = || catalogue.rows().filter(|(_, row)| row.chunk.is_some());
        // The smallest profile needs none of them, and its realms start sooner without.
        let has_optional_parts = rules.has_web_globals
            || rules.has_jsx
            || rules.has_runtime_modules
            || rules.hooks_can_skip_ahead
            || rules.completes_arguments
            || catalogue.takes_provided_nouns()
            || streams().next().is_some();
        let more = if has_optional_parts { super::optional_natives::NATIVES } else { &[] };
        for (name, body) in NATIVES.iter().chain(more) {
            engine.set(*name, self.native(body)?)?;
        }
        let facts = record! {
            "nouns": Value::list(nouns(catalogue).into_iter().map(Value::from)),
            "streams": Value::list(streams().map(|(_, row)| Value::from(&*row.name))),
            "hasOptionalParts": has_optional_parts,
            "hasWebGlobals": rules.has_web_globals,
            "hasJsx": rules.has_jsx,
            "canSkipAhead": rules.hooks_can_skip_ahead,
            "completesArguments": rules.completes_arguments,
            "readsLastMatch": self.linker.program.uses.reads_last_match,
            "isTest": self.plays_host,
            "hasHost": self.shared.runner.has_host(),
            "name": planned.name(),
            "tier": planned.tier.name(),
            "root": &*planned.root().to_string_lossy(),
            "cwd": &*self.shared.cwd,
        };
        engine.set("facts", self.converter.inward(&facts)?)?;
        let has_regexp = self.linker.program.uses.has_regexp;
        self.fast.install(|global, name| name != COMPARE && (has_regexp || global != "RegExp"))?;
        if has_regexp {
            self.fast.note_original_regexp()?;
        }
        let made: Object = self.part("prelude", &engine)?.get()?;
        // The prelude has only now put in the method that knows locales.
        self.fast.install(|_, name| name == COMPARE && rules.has_web_globals)?;
        let prelude = Prelude {
            api: made.get("api")?,
            next: made.get("next")?,
            compiled_stack: made.get("compiledStack")?,
            regexp: made.get("RegExp")?,
            exec: made.get("exec")?,
        };
        self.prelude.get_or_init(|| prelude);
        made.get("on")
    }
}
