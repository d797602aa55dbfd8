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
