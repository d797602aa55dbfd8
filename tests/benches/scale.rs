//! Many sessions of one engine, each with one Mod in the `full` profile.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::executor::block_on;
use futures::future::{Either, join_all, select};
use modrail::{Engine, Isolation, Profile, Session, ToolRequest};
use modrail_tests::{Scratch, procfs};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;

const BODY: &str = "on('tool.call', { tool: 'spin' }, () => { for (;;); }); on('tool.call', async ($, e, next) => next(e));";
const STRETCH: Duration = Duration::from_secs(2);

/// A sum over this process and its workers.
fn total<T: std::iter::Sum>(measure: impl Fn(u32) -> T) -> T {
    let own = std::process::id();
    procfs::children(own).into_iter().chain([own]).map(measure).sum()
}

async fn call(session: &Session, tool: &str) -> Duration {
    let (input, began) = (Arc::new(json!({ "content": "x".repeat(200) })), Instant::now());
    let request = ToolRequest::new("1", tool, input);
    assert!(!session.run_tool(request, |_| async { String::new() }).await.is_error());
    began.elapsed()
}

/// Each session makes one call after another. Gives the calls in a second, and the 99th percentile.
async fn load(sessions: &[Session]) -> (f64, Duration) {
    let began = Instant::now();
    let keep_calling = async |session| {
        let mut times = Vec::new();
        while began.elapsed() < STRETCH {
            times.push(call(session, "echo").await);
        }
        times
    };
    let mut times = join_all(sessions.iter().map(keep_calling)).await.concat();
    times.sort();
    (times.len() as f64 / began.elapsed().as_secs_f64(), times[times.len() * 99 / 100])
}

async fn row(isolation: Isolation, count: usize) {
    let (scratch, engine) = (Scratch::default(), Engine::new(isolation.clone()).unwrap());
    let builder = scratch.session(&engine, &[("mod", BODY)]).profile(Profile::full());
    // What only the first session pays for is not counted. This one spins later.
    let first = builder.clone().start().await.unwrap();
    call(&first, "echo").await;
    let descriptors = || procfs::descriptors(std::process::id()).len();
    let (memory_before, descriptors_before) = (total(procfs::proportional_kib), descriptors());
    let (mut sessions, mut starts) = (Vec::new(), Vec::new());
    for _ in 0..count {
        let began = Instant::now();
        sessions.push(builder.clone().start().await.unwrap());
        starts.push(began.elapsed());
    }
    starts.sort();
    let (rate, slowest) = load(&sessions).await;
    let memory = total(procfs::proportional_kib).saturating_sub(memory_before) / count as u64;
    std::thread::sleep(STRETCH);
    let busy = total(procfs::background_time);
    std::thread::sleep(STRETCH);
    let idle = total(procfs::background_time).saturating_sub(busy);
    let beside = select(Box::pin(call(&first, "spin")), Box::pin(load(&sessions))).await;
    let Either::Right(((_, slowest_beside), _)) = beside else { panic!("the spinning call ended") };
    let ms = |time: Duration| format!("{:.2}", time.as_secs_f64() * 1e3);
    println!(
        "| {isolation:?} | {count} | {} | {memory} | {} | {rate:.0} | {} | {} | {} |",
        ms(starts[count / 2]),
        (descriptors() - descriptors_before) / count,
        ms(slowest),
        ms(slowest_beside),
        ms(idle),
    );
}

fn main() {
    modrail::run_worker_if_asked();
    let most = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most }).unwrap();
    // Each row has a process of its own, so that none reuses the memory of another.
    if let [_, mode, count] = &std::env::args().collect::<Vec<_>>()[..] {
        let isolation = if mode == "thread" { Isolation::Thread } else { Isolation::Process };
        return block_on(row(isolation, count.parse().unwrap()));
    }
    println!(
        "| Isolation | Sessions | Start, ms | KiB each | Descriptors each | Calls a second | p99, ms | p99 beside a spinning Mod | CPU ms in 2 s idle |"
    );
    println!("{}|", "|---".repeat(9));
    for mode in ["thread", "process"] {
        for count in ["1", "100", "1000"] {
            let mut again = std::process::Command::new(std::env::current_exe().unwrap());
            assert!(again.args([mode, count]).status().unwrap().success());
        }
    }
}
