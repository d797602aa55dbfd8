//! `modrail test`.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::ensure;
use futures::StreamExt;
use modrail::{Engine, Isolation, Plugin};

use super::report;
use crate::args::{Reporter, TestArgs};
use crate::output;
use crate::watch::{SourceWatch, is_skipped};

/// An editor saves a file in several steps.
const QUIET_AFTER_CHANGE: Duration = Duration::from_millis(100);

/// Paths from `root`, in order.
fn test_files(root: &Path) -> anyhow::Result<Vec<String>> {
    let mut files = Vec::new();
    let walk = walkdir::WalkDir::new(root).min_depth(1).sort_by_file_name();
    for entry in walk.into_iter().filter_entry(|entry| !is_skipped(entry.file_name())) {
        let entry = entry?;
        let path = entry.path().strip_prefix(root)?.to_string_lossy();
        let is_test = ["ts", "tsx", "js", "jsx"]
            .iter()
            .any(|suffix| path.ends_with(&format!(".test.{suffix}")));
        files.extend((is_test && !entry.file_type().is_dir()).then(|| path.into_owned()));
    }
    Ok(files)
}

/// Tells whether every test passed.
async fn run_once(engine: &Engine, args: &TestArgs) -> anyhow::Result<bool> {
    let (began, plugin) = (
        Instant::now(),
        Plugin::open(std::fs::canonicalize(&args.dir).unwrap_or(args.dir.clone()))?,
    );
    let files = test_files(plugin.root())?;
    ensure!(
        !files.is_empty(),
        "there is no *.test.ts or *.test.tsx in {}",
        plugin.root().display()
    );
    let is_plain = args.reporter == Reporter::Plain;
    if is_plain {
        output::say(&format!("Testing the mod in {}", plugin.root().display()));
    }
    let plugin = &plugin;
    let run = |file: String| async move { (engine.test(plugin, &file, &args.filter).await, file) };
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let (mut running, mut reports) =
        (futures::stream::iter(files).map(run).buffered(2 * cores), Vec::new());
    while let Some((report, file)) = running.next().await {
        let report = report?;
        report.printed.iter().for_each(|text| output::aside(text));
        if is_plain && !report.tests.is_empty() {
            report::print_file(&file, &report);
        }
        reports.extend((!report.tests.is_empty()).then_some((file, report)));
    }
    ensure!(!reports.is_empty(), "no test's name contains {:?}", args.filter);
    match args.reporter {
        Reporter::Plain => report::print_totals(&reports, began.elapsed()),
        Reporter::Junit => output::say(report::junit(plugin.name(), &reports)?.trim_end()),
    }
    Ok(reports.iter().flat_map(|(_, report)| &report.tests).all(|test| test.failure.is_none()))
}

pub async fn test(args: &TestArgs) -> anyhow::Result<bool> {
    let engine = Engine::new(Isolation::Process)?;
    if !args.watch {
        return run_once(&engine, args).await;
    }
    let mut watch = SourceWatch::new(std::slice::from_ref(&args.dir))?;
    loop {
        if let Err(error) = run_once(&engine, args).await {
            output::warn(&format!("{error:#}"));
        }
        output::aside("Waiting for changes.");
        watch.changes.changed().await?;
        tokio::time::sleep(QUIET_AFTER_CHANGE).await;
        watch.take_changes();
    }
}
