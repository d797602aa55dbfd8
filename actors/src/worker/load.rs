//! A worker's start: compile, give up authority, and only then run each Mod's `register`.

use std::rc::Rc;
use std::sync::Arc;

use modrail_bus::hooks::{Member, Roster};
use modrail_compiler::compile_all;

use super::mod_actor::Mod;
use super::realm::{Realm, World};
use super::{Disconnected, Worker};
use crate::link::{FromWorker, Setup};

pub(super) fn load(setup: Setup, worker: &mut Worker<'_>) -> Result<(), Disconnected> {
    let desk = Rc::clone(&worker.desk);
    let sources: Vec<_> = setup.mods.iter().map(|planned| &planned.sources).collect();
    let pulse = desk.pulse.clone();
    let programs = compile_all(&sources, &setup.profile, &|| pulse.is_closed());
    if let Err(why) = worker.port.confine(&setup) {
        desk.send(FromWorker::Unconfined(why));
        worker.flush()?;
    }
    let give_up = |worker: &mut Worker<'_>, at, error| {
        desk.send(FromWorker::NotLoaded(at, error));
        worker.flush().and(Err(Disconnected))
    };
    let is_needed = |at: usize| !setup.mods[at].is_optional;
    // No guest code runs in a session that is already known not to start.
    for (at, program) in programs.iter().enumerate() {
        if let (Err(error), true) = (program, is_needed(at)) {
            return give_up(worker, at, error.clone());
        }
    }
    let world = Rc::new(World {
        profile: Arc::clone(&desk.profile),
        names: setup.mods.iter().map(|planned| planned.name().to_owned()).collect(),
        pulse: desk.pulse.clone(),
        clock: desk.clock.clone(),
    });
    let mut realms = Vec::new();
    for (at, program) in programs.into_iter().enumerate() {
        match program.and_then(|program| Realm::load(&world, at, program, &setup.mods[at].options))
        {
            Err(error) if is_needed(at) => return give_up(worker, at, error),
            realm => realms.push(realm),
        }
    }
    let failures: Vec<_> = realms.iter().map(|realm| realm.as_ref().err().cloned()).collect();
    let mut members = Vec::new();
    for (at, (planned, realm)) in setup.mods.iter().zip(realms).enumerate() {
        let lacking = planned.needs.iter().find_map(|need| failures[*need].as_ref());
        let realm =
            realm.and_then(|realm| lacking.map_or(Ok(realm), |cause| Err(planned.lacks(cause))));
        let hooks = realm.as_ref().map(Realm::hooks).unwrap_or_default();
        desk.send(match &realm {
            Ok(_) => FromWorker::Registered(at, hooks.clone()),
            Err(error) => FromWorker::NotLoaded(at, error.clone()),
        });
        members.push(Member {
            name: planned.name().to_owned(),
            is_required: planned.is_required,
            hooks,
        });
        let actor =
            realm.ok().map(|realm| worker.stage.spawn(Mod { realm, desk: Rc::clone(&desk) }));
        desk.mods.borrow_mut().push(actor);
    }
    desk.roster.replace(Arc::new(Roster::new(members, &desk.profile.catalogue)));
    desk.send(FromWorker::Ready);
    Ok(())
}
