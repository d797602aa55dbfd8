//! A worker's start: compile, give up authority, run each Mod's `register`, and assemble `$`.

use std::rc::Rc;

use modrail_bus::catalogue::CatalogueLookup;
use modrail_bus::chain::{ConversationId, Root, RootEnd};
use modrail_bus::hooks::{Hook, Member, Tier};
use modrail_bus::profile::Profile;
use modrail_bus::{ModIndex, Value, record};
use modrail_compiler::{LoadError, LoadStage, PlannedMod, Program, Sources, compile_all};
use modrail_realm::Realm;

use super::conversation::{Cancel, Conversation};
use super::mod_actor::Mod;
use super::{Disconnected, Worker};
use crate::link::{FromWorker, Setup};

pub(super) type Compiled = Result<Rc<Program>, LoadError>;

/// Why loading stopped.
pub(super) enum Halt {
    Disconnected,
    NotLoaded(ModIndex, LoadError),
}

impl From<Disconnected> for Halt {
    fn from(_: Disconnected) -> Self {
        Self::Disconnected
    }
}

fn texts<T: AsRef<str>>(texts: impl IntoIterator<Item = T>) -> Value {
    Value::list(texts.into_iter().map(|text| text.as_ref().into()))
}

/// A hook that seems to compare `e.tool` with the host's names, where it would get Claude Code's.
fn ambiguous_hook<'a>(
    hooks: &'a [Hook],
    planned: &PlannedMod,
    program: &Program,
    profile: &Profile,
) -> Option<&'a Hook> {
    let is_unclear = planned.tool_names.is_none()
        && !profile.tool_aliases.is_empty()
        && program.uses.names_host_tool
        && !program.uses.names_claude_tool;
    let hears_every_tool =
        |hook: &&Hook| hook.tool_matcher().is_none() && hook.hears_tools(&profile.catalogue);
    hooks.iter().filter(|_| is_unclear).find(hears_every_tool)
}

impl Worker<'_> {
    pub(super) fn load(&mut self, setup: &Setup) -> Result<(), Disconnected> {
        let sources: Vec<_> = setup.mods.iter().map(|planned| &planned.sources).collect();
        let programs = self.compile_and_confine(setup, &sources)?;
        match self.admit(&setup.mods, &programs) {
            Ok(()) => {
                self.router.send(FromWorker::Ready);
                Ok(())
            }
            Err(Halt::Disconnected) => Err(Disconnected),
            Err(Halt::NotLoaded(at, error)) => {
                self.router.send(FromWorker::NotLoaded(at, error));
                self.flush().and(Err(Disconnected))
            }
        }
    }

    pub(super) fn compile_and_confine(
        &mut self,
        setup: &Setup,
        sources: &[&Sources],
    ) -> Result<Vec<Compiled>, Disconnected> {
        let status = self.shared.status.clone();
        let programs = compile_all(
            sources,
            &setup.profile,
            setup.cache.as_deref().map(AsRef::as_ref),
            &|| status.is_closed(),
        );
        if self.shared.rules().has_web_globals {
            modrail_realm::prepare();
        }
        if let Err(why) = self.port.confine(setup) {
            self.router.send(FromWorker::Unconfined(why));
            self.flush()?;
        }
        // No guest code has run yet, and none will while a cache file is open.
        let save = |(at, program): (ModIndex, Result<Program, LoadError>)| {
            let mut program = Rc::new(program?);
            if program.is_unsaved() {
                Realm::make_bytecode(&self.shared, at, Rc::clone(&program));
                Rc::get_mut(&mut program).into_iter().for_each(Program::save);
            }
            Ok(program)
        };
        Ok(programs.into_iter().enumerate().map(save).collect())
    }

    /// Gives a realm its actor, and its standing conversation.
    pub(super) fn add_actor(&mut self, realm: Rc<Realm>) {
        let plugin = realm.plugin();
        let standing = ConversationId::standing(plugin);
        let address = self.executor.spawn(Mod { realm, router: Rc::clone(&self.router) });
        self.router.mods.borrow_mut().insert(plugin, address);
        if self.shared.rules().calls_outlive_hooks
            && !self.router.conversations.borrow().contains_key(&standing)
        {
            Conversation::open(standing, None, &self.router, &mut self.executor);
        }
    }

    /// Loads Mods into the first places of the chain. One that is `optional` is left out if it fails.
    pub(super) fn admit(&mut self, mods: &[PlannedMod], programs: &[Compiled]) -> Result<(), Halt> {
        // No guest code runs in a session that is already known not to start.
        for (at, program) in programs.iter().enumerate() {
            if let (Err(error), false) = (program, mods[at].is_optional) {
                return Err(Halt::NotLoaded(at, error.clone()));
            }
        }
        self.shared.change_members(|members| {
            members.resize(members.len().max(mods.len()), Member::default());
            for (at, planned) in mods.iter().enumerate() {
                members[at] = Member {
                    name: planned.name().to_owned(),
                    is_required: planned.is_required,
                    tier: planned.tier,
                    reads_trace: programs[at]
                        .as_ref()
                        .is_ok_and(|program| program.uses.reads_trace),
                    is_optional: planned.is_optional,
                    tool_names: planned.tool_names.unwrap_or_default(),
                    hooks: Vec::new(),
                };
            }
        });
        let mut failures = Vec::new();
        for (at, (planned, program)) in mods.iter().zip(programs).enumerate() {
            let entered = match program {
                Ok(program) => self.enter(at, planned, program)?,
                Err(error) => Err(error.clone()),
            };
            match entered {
                Err(error) if !planned.is_optional => return Err(Halt::NotLoaded(at, error)),
                entered => failures.push(entered.err()),
            }
        }
        for (at, planned) in mods.iter().enumerate() {
            let lacking = planned.needs.iter().find_map(|need| failures[*need].as_ref());
            if let Some(error) = failures[at].clone().or(lacking.map(|cause| planned.lacks(cause)))
            {
                self.leave_out(at, planned, error)?;
            }
        }
        if self.shared.profile.catalogue.takes_provided_nouns() {
            self.assemble_nouns(mods)
        } else {
            Ok(())
        }
    }

    fn leave_out(
        &mut self,
        at: ModIndex,
        planned: &PlannedMod,
        error: LoadError,
    ) -> Result<(), Halt> {
        if !planned.is_optional {
            return Err(Halt::NotLoaded(at, error));
        }
        self.router.mods.borrow_mut().remove(&at);
        self.router.set_hooks(at, Vec::new());
        self.router.send(FromWorker::NotLoaded(at, error));
        Ok(())
    }

    /// Runs one Mod's `register`.
    pub(super) fn make_realm(
        &self,
        at: ModIndex,
        planned: &PlannedMod,
        program: &Rc<Program>,
    ) -> Result<Rc<Realm>, LoadError> {
        if self.shared.rules().hooks_can_skip_ahead
            && planned.tier == Tier::User
            && program.uses.calls_next_to
        {
            let why = "it uses next.to, which a plugin of the user tier may not; use next";
            return Err(LoadError::new(planned.name(), LoadStage::Register, why));
        }
        let realm = Rc::new(Realm::load(&self.shared, at, planned, Rc::clone(program))?);
        if let Some(hook) = ambiguous_hook(&realm.hooks(), planned, program, &self.shared.profile) {
            let name = planned.name();
            let why = format!(
                r#"it is not clear by which names this hook knows tools; set pluginConfigs.{name}.toolNames to "host" for names such as run_shell_command, or to "claude" for names such as Bash"#
            );
            return Err(LoadError::new(name, LoadStage::Register, why).at(hook.place.clone()));
        }
        Ok(realm)
    }

    pub(super) fn set_running(&mut self, realm: &Rc<Realm>, program: &Program) {
        let calls = program.uses.calls.iter().cloned().collect();
        self.router.send(FromWorker::Calls(realm.plugin(), calls));
        self.add_actor(Rc::clone(realm));
        self.router.pass_on(realm, realm.take_acts());
    }

    /// Loads one Mod, and lets the Mods before it refuse it.
    fn enter(
        &mut self,
        at: ModIndex,
        planned: &PlannedMod,
        program: &Rc<Program>,
    ) -> Result<Result<(), LoadError>, Disconnected> {
        let realm = match self.make_realm(at, planned, program) {
            Ok(realm) => realm,
            Err(error) => return Ok(Err(error)),
        };
        let uses = &program.uses;
        let candidate = || {
            record! {
                "name": planned.name(),
                "tier": planned.tier.name(),
                "root": &*planned.root().to_string_lossy(),
                "version": planned.version.as_deref().map_or(Value::Undefined, Value::from),
                "uses": record! {
                    "events": texts(realm.hooks().iter().map(|hook| hook.pattern.to_string())),
                    "calls": texts(&uses.calls),
                    "env": record! { "reads": texts(&uses.env_reads), "writes": texts(&uses.env_writes) },
                },
            }
        };
        if let Some(reason) =
            self.consult("plugin.register", candidate, RootEnd::OfRow)?.get("refuse").as_str()
        {
            let why = format!("an earlier plugin refused it: {reason}");
            return Ok(Err(LoadError::new(planned.name(), LoadStage::Register, why)));
        }
        self.set_running(&realm, program);
        Ok(Ok(()))
    }

    /// Refuses a hook on a noun that nobody has provided.
    pub(super) fn check_nouns(
        &self,
        planned: &PlannedMod,
        hooks: &[Hook],
    ) -> Result<(), LoadError> {
        let (catalogue, roster) = (&self.shared.profile.catalogue, self.shared.roster.borrow());
        let is_provided = |stem: &str| {
            catalogue.rows().any(|(event, row)| {
                row.name.starts_with(stem) && !roster.chain_ends(event).is_empty()
            })
        };
        let is_known =
            |stem: &str| stem.is_empty() || catalogue.has_noun_of(stem) || is_provided(stem);
        match hooks.iter().find(|hook| !is_known(hook.pattern.stem())) {
            Some(hook) if !self.router.mode.accepts_unknown_nouns() => {
                let (pattern, hint) = (&hook.pattern, catalogue.hint(hook.pattern.stem()));
                let why =
                    format!("it hooks `{pattern}`, but no plugin here provides that noun{hint}");
                Err(LoadError::new(planned.name(), LoadStage::Register, why).at(hook.place.clone()))
            }
            _ => Ok(()),
        }
    }

    /// Folds `engine.create`, and then refuses the hooks on nouns that nobody has provided.
    fn assemble_nouns(&mut self, mods: &[PlannedMod]) -> Result<(), Halt> {
        let shared = Rc::clone(&self.shared);
        let catalogue = &shared.profile.catalogue;
        let own = modrail_realm::nouns(catalogue);
        let plugins = || record! { "plugins": texts(mods.iter().map(PlannedMod::name)) };
        let built = self.consult(
            "engine.create",
            plugins,
            RootEnd::Fixed(record! { "nouns": texts(&own) }),
        )?;
        if let kept @ Value::List(_) = built.get("nouns") {
            let is_gone = |noun: &&str| !kept.items().contains(&Value::from(*noun));
            shared.withheld.replace(own.into_iter().filter(is_gone).map(str::to_owned).collect());
        }
        for (at, planned) in mods.iter().enumerate() {
            if let Err(error) = shared.member(at, |member| self.check_nouns(planned, &member.hooks))
            {
                self.leave_out(at, planned, error)?;
            }
        }
        Ok(())
    }

    /// Raises an event of loading and gives its answer, or `undefined` if nobody gave one.
    fn consult(
        &mut self,
        name: &str,
        input: impl FnOnce() -> Value,
        end: RootEnd,
    ) -> Result<Value, Disconnected> {
        let is_heard = |event: &_| !self.shared.roster.borrow().listeners(*event).is_empty();
        let Some(event) = self.shared.profile.catalogue.find(name).filter(is_heard) else {
            return Ok(Value::Undefined);
        };
        let root = Root { event, input: input(), end };
        Conversation::open(ConversationId::LOADING, Some(root), &self.router, &mut self.executor);
        self.run_until(|router, _| router.loading_outcome.borrow().is_some())?;
        // The next event of loading has the same id, so nothing of this one may go on.
        self.router.tell(ConversationId::LOADING, Cancel);
        self.run_until(|router, _| {
            !router.conversations.borrow().contains_key(&ConversationId::LOADING)
        })?;
        let outcome = self.router.loading_outcome.take();
        Ok(outcome.and_then(|outcome| outcome.result.ok()).unwrap_or(Value::Undefined))
    }
}
