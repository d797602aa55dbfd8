//! Runs each message script as one test, on a worker thread and in a worker process.
//!
//! With `MODRAIL_REWRITE=1`, each script's expectations are replaced by what happened. Read the diff.
//! With `MODRAIL_FILL_HEAP=N`, each script is instead played with a full heap at up to N points.
//! The book's page on contributing has the format.

mod full_heap;

mod player;
mod script;
mod setup;
mod tools;

use std::path::Path;

use libtest_mimic::{Arguments, Failed, Trial};
use modrail::Isolation;
use walkdir::WalkDir;

fn run(path: &Path, full_heap_points: Option<u64>) -> Result<(), Failed> {
    let mut expected = std::fs::read_to_string(path)?;
    let blocks = script::parse(&expected);
    if let Some(points) = full_heap_points {
        return full_heap::sweep(&blocks, points);
    }
    for isolation in [Isolation::Thread, Isolation::Process] {
        let actual = player::play(&blocks, isolation.clone());
        if isolation == Isolation::Thread && std::env::var_os("MODRAIL_REWRITE").is_some() {
            std::fs::write(path, &actual)?;
            expected = actual;
        } else if actual != expected {
            let diff = similar::TextDiff::from_lines(&expected, &actual);
            return Err(diff
                .unified_diff()
                .header("expected", &format!("with Isolation::{isolation:?}"))
                .into());
        }
    }
    if expected.contains("\n----\n") { Ok(()) } else { Err("the script expects nothing".into()) }
}

fn main() -> std::process::ExitCode {
    modrail::run_worker_if_asked();
    let mut arguments = Arguments::from_args();
    let full_heap_points = std::env::var("MODRAIL_FILL_HEAP").ok().map(|points| {
        // Allocations are counted over the whole process.
        arguments.test_threads = Some(1);
        points.parse().expect("MODRAIL_FILL_HEAP is a number")
    });
    let root = modrail_tests::checkout().join("tests/scripts");
    let files =
        WalkDir::new(&root).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    let trial = |path: std::path::PathBuf| {
        let name = path.strip_prefix(&root).unwrap().with_extension("").display().to_string();
        Trial::test(name, move || run(&path, full_heap_points))
    };
    let trials = files
        .filter(|path| path.extension().is_some_and(|suffix| suffix == "txt"))
        .map(trial)
        .collect();
    libtest_mimic::run(&arguments, trials).exit_code()
}
