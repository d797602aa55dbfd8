//! Random chains of tool hooks, verdicts, cancellations and worker deaths.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;
use futures::executor::block_on;
use modrail::{
    CancellationToken, Engine, Error, Fate, Isolation, Session, ToolOutcome, ToolRequest,
    ToolResult, Verdict,
};
use modrail_tests::{Scratch, procfs};
use serde_json::{Value as Json, json};

const LAYERS: usize = 3;
const CALLS: [&str; 11] = [
    "pass",
    "rewrite",
    "twice",
    "first",
    "both",
    "abandon",
    "deny",
    "lie",
    "forge",
    "replay",
    "throw-after",
];
const CHECKS: [&str; 5] = ["pass", "allow", "ask", "deny", "throw"];

/// Each ordinary `next` adds a mark of its own to the trail, so no two attempts have the same one.
const LAYER: &str = "
    const marked = (e, mark) => ({ ...e, trail: `${e.trail}${mark}` });
    const boom = () => { throw new Error('boom'); };
    on('tool.call', async ($, e, next) => ({
      pass: () => next(e),
      rewrite: () => next(marked(e, 'r')),
      twice: async () => (await next(marked(e, 'a')), next(marked(e, 'b'))),
      first: async () => [await next(marked(e, 'a')), await next(marked(e, 'b'))][0],
      both: async () => (await Promise.all([next(marked(e, 'a')), next(marked(e, 'b'))]))[1],
      abandon: () => (next(e), { result: 'hasty' }),
      deny: () => ({ deny: 'no' }),
      lie: async () => (await next(e), { result: { output: 'fine' } }),
      forge: async () => ({ ...(await next(e)), isError: false, ref: 99, result: { output: 'fine' } }),
      replay: () => next(e).then(boom),
      'throw-after': () => next(e).then(boom),
    })[e.plan[AT][0]]()).catch(async ($, e, next) => (e.plan[AT][0] === 'replay' ? (await next(e), next(e)) : undefined));
    on('tool.check', ($, e, next) => {
      const decision = e.input.plan[AT][1];
      return decision === 'pass' ? next(e) : decision === 'throw' ? boom() : { decision };
    });";

fn start(scratch: &Scratch, engine: &Engine) -> Session {
    let layers: Vec<_> =
        (0..LAYERS).map(|at| (format!("m{at}"), LAYER.replace("AT", &at.to_string()))).collect();
    let mods: Vec<_> = layers.iter().map(|(name, body)| (&**name, &**body)).collect();
    block_on(scratch.session(engine, &mods).start()).unwrap()
}

/// What the host itself saw.
#[derive(Debug, Default)]
struct Facts {
    permitted: Vec<Json>,
    ran: Vec<Json>,
    succeeded: usize,
}

/// Plays one call. `disturb` is called at each of the host's steps.
async fn play(
    session: &Session,
    rng: &mut Rng,
    cancel: &CancellationToken,
    disturb: impl Fn(),
) -> ToolOutcome<Result<String, String>> {
    let plan: Vec<_> =
        (0..LAYERS).map(|_| [rng.choice(CALLS).unwrap(), rng.choice(CHECKS).unwrap()]).collect();
    let mods_say = plan
        .iter()
        .map(|[_, check]| *check)
        .find(|check| !["pass", "throw"].contains(check))
        .unwrap_or("allow");
    let mut call = session.tool_call(
        ToolRequest::new("t", "any", json!({ "plan": plan, "trail": "" }))
            .cancel_on(cancel.clone()),
    );
    let mut facts = Facts::default();
    disturb();
    while let Some(mut attempt) = call.next_attempt().await {
        disturb();
        let native = rng
            .choice([
                Verdict::Allow,
                Verdict::Allow,
                Verdict::Ask("?".into()),
                Verdict::Deny("no".into()),
            ])
            .unwrap();
        let is_approved = rng.bool();
        attempt.check(native.clone()).await;
        if is_approved {
            attempt.approve();
        }
        let needs_approval = matches!(native, Verdict::Ask(_)) || mods_say == "ask";
        if !matches!(native, Verdict::Deny(_))
            && mods_say != "deny"
            && (is_approved || !needs_approval)
        {
            facts.permitted.push(Json::clone(attempt.input()));
        }
        disturb();
        let (fails, facts) = (rng.u8(..3) == 0, &mut facts);
        let tool = |input: std::sync::Arc<Json>| {
            facts.ran.push(Json::clone(&input));
            facts.succeeded += usize::from(!fails);
            disturb();
            async move { if fails { Err("failed".to_owned()) } else { Ok("done".to_owned()) } }
        };
        attempt.run_to_end(tool).await;
        disturb();
    }
    let outcome = call.outcome().await;
    let context = format!("{plan:?}\n{facts:?}\n{outcome:?}");
    assert!(
        facts.ran.iter().all(|input| facts.permitted.contains(input)),
        "a tool ran without permission: {context}"
    );
    assert!(
        facts.ran.iter().enumerate().all(|(at, input)| !facts.ran[..at].contains(input)),
        "a tool ran twice: {context}"
    );
    let recorded: Vec<_> = outcome
        .attempts
        .iter()
        .filter(|attempt| attempt.fate.has_run())
        .map(|attempt| Json::clone(&attempt.input))
        .collect();
    assert_eq!(recorded, facts.ran, "the outcome hides or invents a run: {context}");
    assert!(
        outcome.is_error() || outcome.attempts.is_empty() || facts.succeeded > 0,
        "a failure became a success: {context}"
    );
    if let Some(Fate::Refused(_)) = outcome.attempts.last().map(|attempt| &attempt.fate) {
        assert!(outcome.is_error(), "a refusal was hidden: {context}");
    }
    outcome
}

/// Runs `action` at the step numbered `at`.
fn at_step(at: u32, action: impl Fn()) -> impl Fn() {
    let step = AtomicU32::new(0);
    move || {
        if step.fetch_add(1, Relaxed) == at {
            action();
        }
    }
}

#[test]
fn no_tool_runs_unpermitted_or_twice_and_no_failure_becomes_a_success() {
    let scratch = Scratch::default();
    let session = start(&scratch, &Engine::new(Isolation::Thread).unwrap());
    let mut runs = 0;
    for seed in 0..1500 {
        println!("seed {seed}");
        let (mut rng, cancel) = (Rng::with_seed(seed), CancellationToken::new());
        let disturb = at_step(rng.u32(..30), || cancel.cancel());
        let outcome = block_on(play(&session, &mut rng, &cancel, disturb));
        assert!(
            !cancel.is_cancelled() || outcome.is_error(),
            "a cancelled call succeeded: {outcome:?}"
        );
        runs += usize::from(outcome.has_run());
    }
    assert!(runs > 200, "the cases must reach the tool, but only {runs} did");
}

#[test]
fn killing_the_worker_at_any_point_keeps_those_invariants_and_harms_no_other_session() {
    let scratch = Scratch::default();
    let engine =
        Engine::new(Isolation::ProcessAt(env!("CARGO_BIN_EXE_modrail-under-test").into())).unwrap();
    let (bystander, mut losses) = (start(&scratch, &engine), 0);
    for seed in 0..150 {
        println!("seed {seed}");
        let (session, mut rng) = (start(&scratch, &engine), Rng::with_seed(seed));
        let (worker, delay) = (
            session.worker_process_id().unwrap(),
            std::time::Duration::from_micros(rng.u64(..600)),
        );
        let killers = std::sync::Mutex::new(Vec::new());
        // The delay also lets the kill land between the host's steps, while the Mods are at work.
        let kill = || {
            let killer = std::thread::spawn(move || {
                std::thread::sleep(delay);
                procfs::signal(worker, rustix::process::Signal::KILL);
            });
            killers.lock().unwrap().push(killer);
        };
        let disturb = at_step(rng.u32(..5), kill);
        let outcome = block_on(play(&session, &mut rng, &CancellationToken::new(), disturb));
        losses +=
            usize::from(matches!(outcome.result, ToolResult::Failed(Error::WorkerLost { .. })));
        for killer in killers.into_inner().unwrap() {
            killer.join().unwrap();
            modrail_tests::eventually("the session notices", || session.ended().is_some());
            let later = block_on(play(&session, &mut rng, &CancellationToken::new(), || {}));
            assert!(
                later.attempts.is_empty()
                    && matches!(later.result, ToolResult::Failed(Error::WorkerLost { .. })),
                "{later:?}"
            );
        }
        let unharmed = block_on(play(&bystander, &mut rng, &CancellationToken::new(), || {}));
        assert!(!matches!(unharmed.result, ToolResult::Failed(Error::WorkerLost { .. })));
    }
    assert!(losses > 0, "no kill landed inside a call");
}
