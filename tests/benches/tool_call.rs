//! What Mods add to a tool call, through the library, and what a session costs to start.

use std::sync::Arc;
use std::time::Instant;

use futures::executor::block_on;
use modrail::{Engine, Isolation, Mods, Session, Standard, Tool, ToolRequest};
use modrail_tests::Scratch;
use serde_json::{Value as Json, json};

const LOG_LINE: &str = "2026-03-05 14:07:09 INFO request 4711 of src/main.rs passed in 12 ms, https://example.com/a?b=1\n";

/// The median and the 99th percentile, in microseconds. Each sample is `batch` runs.
fn time(samples: usize, batch: u32, mut run: impl FnMut()) -> String {
    let mut sample = || {
        let start = Instant::now();
        (0..batch).for_each(|_| run());
        start.elapsed().as_secs_f64() * 1e6 / f64::from(batch)
    };
    let mut times: Vec<_> =
        (0..samples + samples / 10).map(|_| sample()).skip(samples / 10).collect();
    times.sort_by(f64::total_cmp);
    let digits = if times[samples / 2] < 10.0 { 2 } else { 0 };
    format!("{:.digits$} / {:.digits$}", times[samples / 2], times[samples * 99 / 100])
}

fn call(session: &Session, input: &Arc<Json>) {
    let call = session
        .run_tool(ToolRequest::new("call_1", "write_file", Arc::clone(input)), |_| async {
            String::new()
        });
    assert!(!block_on(call).is_error());
}

/// A command whose output ends in a secret, through the two sample guards with the defaults.
fn time_sample_guards(scratch: &Scratch) {
    let builder = Mods::builder()
        .tool(Tool::new("shell").standard(Standard::Bash).argument("command", "command"));
    let builder = builder.configure(|config| {
        let sample = |name| modrail_tests::checkout().join("examples").join(name);
        config.plugins = ["shell-guard", "secret-redactor"].map(|name| sample(name).into()).into();
        config.home = Some(scratch.path("home"));
    });
    let mods = block_on(builder.start()).unwrap();
    for size in [2_000, 200_000, 2_000_000] {
        let output = LOG_LINE.repeat(size / LOG_LINE.len()) + "DB_PASSWORD=hunter2";
        let times = time(100, 1, || {
            let request = ToolRequest::new("call_1", "shell", json!({ "command": "cat log" }));
            let report = block_on(mods.run_tool(request, |_| async { output.clone() }));
            assert!(report.text.ends_with("[redacted]"));
        });
        println!("The sample guards, {size} B: {times}");
    }
}

fn main() {
    modrail::run_worker_if_asked();
    let engines =
        [Isolation::Thread, Isolation::Process].map(|isolation| Engine::new(isolation).unwrap());
    let inputs = [200, 200 << 10].map(|size| {
        Arc::new(json!({ "file_path": "src/main.rs", "content": "x".repeat(size - 40) }))
    });
    let (hears, deaf) = (
        "on('tool.call', async ($, e, next) => next(e));",
        "on('tool.call', { tool: 'other' }, ($, e, next) => next(e));",
    );
    println!("Microseconds for one call, median / 99th percentile\n");
    println!(
        "| Mods | Thread, 200 B | Thread, 200 KiB | Process, 200 B | Process, 200 KiB |\n|---|---|---|---|---|"
    );
    let scratch = Scratch::default();
    let session = |engine, count: usize, body| {
        let names: Vec<_> = (0..count).map(|at| format!("m{at}")).collect();
        scratch.session(engine, &names.iter().map(|name| (&**name, body)).collect::<Vec<_>>())
    };
    for (label, count, body) in [
        ("0", 0, hears),
        ("8 that cannot hear it", 8, deaf),
        ("1", 1, hears),
        ("8", 8, hears),
        ("32", 32, hears),
    ] {
        // A clock is too coarse for one unheard call.
        let batch = if count == 0 || body == deaf { 100 } else { 1 };
        let cells = engines.iter().flat_map(|engine| {
            let session = block_on(session(engine, count, body).start()).unwrap();
            inputs.each_ref().map(|input| time(2000, batch, || call(&session, input)))
        });
        println!("| {label} | {} |", cells.collect::<Vec<_>>().join(" | "));
    }
    let starts = engines.each_ref().map(|engine| {
        let builder = session(engine, 1, hears);
        time(300, 1, || drop(block_on(builder.clone().start()).unwrap()))
    });
    println!("\nStarting a session of one Mod: Thread {}, Process {}", starts[0], starts[1]);
    time_sample_guards(&scratch);
}
