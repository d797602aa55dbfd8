//! Compiles several Mods at once, on threads whose stacks the compiler can rely on.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;

use modrail_bus::profile::Profile;

use crate::cache::make_room;
use crate::error::{LoadError, LoadStage};
use crate::graph::{Program, Sources};

/// Long flat chains such as `a+a+…` recurse once per link before the depth check can refuse them.
const STACK_PER_SOURCE_BYTE: usize = 256;
const MOST_THREADS: usize = 4;

/// Compiles each Mod, or finds it in the folder `cache`, for which see [`Program::save`]. It gives up
/// between files once `is_cancelled` says so.
pub fn compile_all(
    mods: &[&Sources],
    profile: &Profile,
    cache: Option<&std::path::Path>,
    is_cancelled: &(dyn Fn() -> bool + Sync),
) -> Vec<Result<Program, LoadError>> {
    let fail = |sources: &Sources, why: &str| {
        Err(LoadError::new(&sources.plugin, LoadStage::Compile, why))
    };
    let mut programs: Vec<_> = mods
        .iter()
        .map(|sources| fail(sources, "no thread could be started to compile it"))
        .collect();
    let (queue, jobs) = crossbeam_channel::unbounded();
    for job in mods.iter().zip(&mut programs) {
        let _ = queue.send(job);
    }
    drop(queue);
    let work = || {
        for (sources, slot) in &jobs {
            let compile =
                AssertUnwindSafe(|| Program::compile(sources, profile, cache, is_cancelled));
            *slot = catch_unwind(compile)
                .unwrap_or_else(|_| fail(sources, "the compiler failed on its source"));
        }
    };
    let cores =
        if mods.len() > 1 { thread::available_parallelism().map_or(1, usize::from) } else { 1 };
    let stack = (profile.limits.source.file * STACK_PER_SOURCE_BYTE).max(64 << 20);
    thread::scope(|scope| {
        let start = |_| {
            thread::Builder::new()
                .name("modrail-compile".into())
                .stack_size(stack)
                .spawn_scoped(scope, work)
        };
        let threads: Vec<_> =
            (0..cores.min(mods.len()).min(MOST_THREADS)).flat_map(start).collect();
        // The scope alone would wait only for the closures, and the threads must be gone.
        threads.into_iter().for_each(|thread| drop(thread.join()));
    });
    drop(jobs);
    if let Some(folder) = cache {
        let _ = make_room(folder, programs.iter_mut().flatten().map(|program| &mut program.draft));
    }
    programs
}
