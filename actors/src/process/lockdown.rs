//! What a worker process gives up, in the order in which it does.
#![allow(unsafe_code)]

use std::ffi::OsStr;
use std::io;

use rustix::process::{Pid, Resource, Rlimit};

use crate::link::Setup;

/// Room for the compiler's stacks and trees, and for the worker's own queues.
const MEMORY_BESIDE_MODS: u64 = 1 << 30;
/// A Mod's heap, and as much again for the calls that it has pending.
const MEMORY_PER_HEAP: u64 = 2;

unsafe extern "C" {
    safe fn tzset();
}

/// Ties the process's life to its parent's, and closes what it inherited by accident.
/// No other thread may exist yet.
pub fn detach(parent: i32, time_zone: Option<&OsStr>) -> io::Result<()> {
    let is_orphan = move || rustix::process::getppid() != Pid::from_raw(parent.max(0));
    // `Date` needs the host's time zone, whose file cannot be opened later.
    if let Some(zone) = time_zone {
        // SAFETY: there is no other thread to read the environment.
        unsafe { std::env::set_var("TZ", zone) };
    }
    tzset();
    close_descriptors_from(3);
    die_with_parent(is_orphan)?;
    if is_orphan() {
        return Err(io::Error::other("the parent has gone"));
    }
    lower_limit(Resource::Core, 0)
}

#[cfg(target_os = "linux")]
fn die_with_parent(_: impl Fn() -> bool) -> io::Result<()> {
    Ok(rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?)
}

#[cfg(not(target_os = "linux"))]
fn die_with_parent(is_orphan: impl Fn() -> bool + Send + 'static) -> io::Result<()> {
    let watch = move || {
        while !is_orphan() {
            std::thread::sleep(std::time::Duration::from_millis(250));
        }
        std::process::exit(1)
    };
    std::thread::Builder::new().spawn(watch).map(drop)
}

fn close_descriptors_from(first: i32) {
    // SAFETY: this runs first in `main`, so nothing in the process owns one of these descriptors.
    #[cfg(target_os = "linux")]
    if unsafe { libc::syscall(libc::SYS_close_range, first, u32::MAX, 0) } == 0 {
        return;
    }
    let limit =
        rustix::process::getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX).min(1 << 16);
    for descriptor in first..limit as i32 {
        // SAFETY: as above.
        unsafe { libc::close(descriptor) };
    }
}

fn lower_limit(resource: Resource, limit: u64) -> io::Result<()> {
    let limit = Some(
        rustix::process::getrlimit(resource).current.map_or(limit, |current| current.min(limit)),
    );
    Ok(rustix::process::setrlimit(resource, Rlimit { current: limit, maximum: limit })?)
}

/// Lets the C library keep up to 32 MiB of freed memory. Call it before any thread is started.
///
/// By default glibc gives memory back after each large value, and then faults it in again. That is
/// about a tenth of a call with a large result. With another C library this does nothing.
pub fn keep_freed_memory() {
    #[cfg(target_env = "gnu")]
    for (option, bytes) in [
        (libc::M_MMAP_THRESHOLD, 16 << 20),
        (libc::M_TRIM_THRESHOLD, 32 << 20),
        (libc::M_TOP_PAD, 1 << 20),
    ] {
        // SAFETY: it only sets a number that the allocator reads, under the allocator's lock.
        unsafe { libc::mallopt(option, bytes) };
    }
}

/// glibc grows a second thread's heap by a system call for each page, and the first heap in large
/// steps. One thread does all of a worker's work, so sharing the first costs no waiting.
pub fn share_one_heap() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it only sets a parameter of the allocator, and no other thread exists yet.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1)
    };
}

pub fn cap_memory(setup: &Setup) -> io::Result<()> {
    let heaps = (setup.mods.len() as u64 + if setup.job.is_some() { 8 } else { 0 })
        .saturating_mul(setup.profile.limits.memory as u64);
    let limit = heaps.saturating_mul(MEMORY_PER_HEAP).saturating_add(MEMORY_BESIDE_MODS);
    let capped = lower_limit(Resource::Data, limit);
    // macOS counts all of the address space, and so refuses. Each realm still has its heap limit.
    if cfg!(target_os = "linux") { capped } else { Ok(()) }
}

/// From here on the process can use the descriptors that it has, manage its memory, tell the time
/// and exit. Every other system call fails with EPERM.
#[cfg(target_os = "linux")]
pub fn filter_system_calls() -> Result<(), String> {
    use libc::*;
    use seccompiler::{
        BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
        SeccompRule,
    };

    const ALLOWED: &[c_long] = &[
        SYS_read,
        SYS_write,
        SYS_recvfrom,
        SYS_sendto,
        SYS_ppoll,
        SYS_close,
        SYS_brk,
        SYS_munmap,
        SYS_mremap,
        SYS_madvise,
        SYS_futex,
        SYS_sched_yield,
        SYS_clock_gettime,
        SYS_gettimeofday,
        SYS_getrandom,
        SYS_rt_sigaction,
        SYS_rt_sigprocmask,
        SYS_rt_sigreturn,
        SYS_sigaltstack,
        SYS_restart_syscall,
        SYS_getpid,
        SYS_gettid,
        SYS_exit,
        SYS_exit_group,
    ];
    let build = || -> Result<BpfProgram, seccompiler::BackendError> {
        let only_if = |argument, operator, value| {
            SeccompRule::new(vec![SeccompCondition::new(
                argument,
                SeccompCmpArgLen::Dword,
                operator,
                value,
            )?])
        };
        let not_executable = || only_if(2, SeccompCmpOp::MaskedEq(PROT_EXEC as u64), 0);
        let narrowed = [
            (SYS_mmap, vec![not_executable()?]),
            (SYS_mprotect, vec![not_executable()?]),
            // So that `abort` works, and no other process can be signalled.
            (SYS_tgkill, vec![only_if(0, SeccompCmpOp::Eq, std::process::id().into())?]),
        ];
        let rules = ALLOWED.iter().map(|call| (*call, Vec::new())).chain(narrowed).collect();
        let architecture = std::env::consts::ARCH.try_into()?;
        SeccompFilter::new(
            rules,
            SeccompAction::Errno(EPERM as u32),
            SeccompAction::Allow,
            architecture,
        )?
        .try_into()
    };
    let program = build().map_err(|error| error.to_string())?;
    seccompiler::apply_filter_all_threads(&program).map_err(|error| error.to_string())
}

#[cfg(not(target_os = "linux"))]
pub fn filter_system_calls() -> Result<(), String> {
    Err(format!("modrail has none for {}", std::env::consts::OS))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::io::ErrorKind::PermissionDenied;
    use std::process::Command;

    const IS_CHILD: &str = "MODRAIL_TEST_LOCKED";

    /// The filter cannot be lifted, so the test runs itself again as a child.
    #[test]
    fn a_locked_process_cannot_open_a_file_make_a_socket_or_start_a_program() {
        let program = std::env::current_exe().unwrap();
        let attempts = || {
            [
                std::fs::File::open(&program).map(drop),
                std::os::unix::net::UnixDatagram::unbound().map(drop),
                std::net::TcpListener::bind("127.0.0.1:0").map(drop),
                Command::new("true").status().map(drop),
            ]
            .map(|attempt| attempt.map_err(|error| error.kind()))
        };
        if std::env::var_os(IS_CHILD).is_some() {
            assert_eq!(attempts(), [Ok(()); 4]);
            super::filter_system_calls().unwrap();
            assert_eq!(attempts(), [Err(PermissionDenied); 4]);
            std::process::exit(42);
        }
        let child = Command::new(&program)
            .env(IS_CHILD, "1")
            .args(["a_locked_process", "--nocapture"])
            .output()
            .unwrap();
        assert_eq!(child.status.code(), Some(42), "{}", String::from_utf8_lossy(&child.stderr));
    }
}
