//! What Linux says about a process.

use std::fs;

/// A line of its `status`, without the name. It is `None` once the process has been reaped.
pub fn status(process: u32, name: &str) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status
        .lines()
        .find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim().to_owned()))
}

/// A number in its `status`, such as `Threads`, or `VmRSS` in KiB.
pub fn count(process: u32, name: &str) -> u64 {
    status(process, name).and_then(|value| value.split(' ').next()?.parse().ok()).unwrap_or(0)
}

/// Whether it has ended, reaped or not.
pub fn has_ended(process: u32) -> bool {
    status(process, "State").is_none_or(|state| state.starts_with(['Z', 'X']))
}

fn threads(process: u32) -> impl Iterator<Item = std::path::PathBuf> {
    fs::read_dir(format!("/proc/{process}/task"))
        .into_iter()
        .flatten()
        .flatten()
        .map(|task| task.path())
}

/// Its children, zombies included.
pub fn children(process: u32) -> Vec<u32> {
    let lists: String =
        threads(process).flat_map(|task| fs::read_to_string(task.join("children"))).collect();
    lists.split_whitespace().flat_map(str::parse).collect()
}

/// Whether any of its threads, or of its children's, wants a core.
pub fn is_busy(process: u32) -> bool {
    let is_running = |status: String| status.contains("State:\tR");
    threads(process).flat_map(|task| fs::read_to_string(task.join("status"))).any(is_running)
        || children(process).into_iter().any(is_busy)
}

/// What each of its descriptors refers to.
pub fn descriptors(process: u32) -> Vec<String> {
    let entries = fs::read_dir(format!("/proc/{process}/fd")).into_iter().flatten().flatten();
    entries
        .flat_map(|entry| fs::read_link(entry.path()))
        .map(|target| target.display().to_string())
        .collect()
}

/// Sends it a signal.
pub fn signal(process: u32, signal: rustix::process::Signal) {
    let _ = rustix::process::kill_process(
        rustix::process::Pid::from_raw(process.cast_signed()).unwrap(),
        signal,
    );
}

/// Its share of the memory that it has resident, in KiB. Pages that several processes map are divided among them.
pub fn proportional_kib(process: u32) -> u64 {
    let totals = fs::read_to_string(format!("/proc/{process}/smaps_rollup")).unwrap_or_default();
    totals
        .lines()
        .find_map(|line| line.strip_prefix("Pss:")?.split_whitespace().next()?.parse().ok())
        .unwrap_or(0)
}

/// How long its present threads have run, but for the main one, which is idle in a worker.
pub fn background_time(process: u32) -> std::time::Duration {
    let nanos = |stats: String| stats.split(' ').next()?.parse::<u64>().ok();
    let others = threads(process).filter(|task| !task.ends_with(process.to_string()));
    let stats = others.flat_map(|task| fs::read_to_string(task.join("schedstat")));
    std::time::Duration::from_nanos(stats.filter_map(nanos).sum())
}
