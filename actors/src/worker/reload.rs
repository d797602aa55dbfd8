//! Putting a new version of one Mod in the place of the old, while the others keep their state.

use std::rc::Rc;

use modrail_bus::ModIndex;
use modrail_bus::catalogue::RowChecks;
use modrail_bus::hooks::Hook;
use modrail_compiler::{LoadError, PlannedMod, Program};

use super::conversation::LookFor;
use super::mod_actor::Retire;
use super::{ROUNDS_BETWEEN_CHORES, Worker};

impl Worker<'_> {
    /// What these hooks did as the session started has shaped the other Mods.
    fn shapes_others(&self, hooks: &[Hook], events: &[&str]) -> bool {
        let catalogue = &self.shared.profile.catalogue;
        let mut rows = events.iter().filter_map(|name| catalogue.find(name));
        rows.any(|event| hooks.iter().any(|hook| catalogue[event].is_selected_by(&hook.pattern)))
    }

    /// Whether no event is on its way through the Mod, and none is about to be.
    fn is_at_rest(&mut self, plugin: ModIndex) -> bool {
        if !self.executor.run(ROUNDS_BETWEEN_CHORES, || false) {
            return false;
        }
        let open: Vec<_> = self.router.conversations.borrow().keys().copied().collect();
        open.into_iter().for_each(|id| self.router.tell(id, LookFor(plugin)));
        let have_all_answered = self.executor.run(ROUNDS_BETWEEN_CHORES, || false);
        !self.router.has_found_mod.take() && have_all_answered
    }

    /// Gives `false` if it takes a new session. Then, and after an error, the old version stays.
    pub(super) fn reload(
        &mut self,
        at: ModIndex,
        planned: &PlannedMod,
        program: Program,
    ) -> Result<bool, LoadError> {
        let roster = self.shared.roster.borrow().clone();
        let is_judged = |hooks: &[Hook]| self.shapes_others(hooks, &["plugin.register"]);
        if roster.members().iter().any(|member| is_judged(&member.hooks))
            || self.shapes_others(&roster.members()[at].hooks, &["engine.create"])
            || !self.router.mods.borrow().contains_key(&at)
            || !self.is_at_rest(at)
        {
            return Ok(false);
        }
        let program = Rc::new(program);
        let realm = self.make_realm(at, planned, &program)?;
        let hooks = realm.hooks();
        if self.shapes_others(&hooks, &["plugin.register", "engine.create"]) {
            return Ok(false);
        }
        self.check_nouns(planned, &hooks)?;
        if let Some(old) = self.router.mods.borrow().get(&at) {
            old.do_send(Retire);
        }
        self.shared.change_members(|members| members[at].reads_trace = program.uses.reads_trace);
        self.router.set_hooks(at, hooks);
        self.set_running(&realm, &program);
        Ok(true)
    }
}
