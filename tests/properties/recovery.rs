//! Real Mods that follow a random plan, against a model of what the specification says must happen.

use std::time::Duration;

use fastrand::Rng;
use futures::executor::block_on;
use modrail::{Engine, Isolation, Profile};
use modrail_tests::{Scratch, registrar};
use serde_json::json;

const LAYERS: usize = 4;
const HOOKS: [&str; 9] = [
    "pass",
    "rewrite",
    "twice",
    "answer",
    "throw",
    "hang",
    "throw-after",
    "hang-after",
    "throw-pending",
];
const CATCHES: [&str; 4] = ["decline", "answer", "next-twice", "throw-after"];

/// `args` holds the plan, and the trail of rewrites after it.
const LAYER: &str = "
    const [never, boom] = [() => new Promise(() => {}), () => { throw new Error('boom'); }];
    const plan = (e) => JSON.parse(e.args.split('|')[0])[AT];
    const marked = (e, mark) => ({ ...e, args: `${e.args}${mark}AT` });
    on('command.run', async ($, e, next) => ({
      pass: () => next(e),
      rewrite: () => next(marked(e, 'r')),
      twice: async () => (await next(marked(e, 'a')), next(marked(e, 'b'))),
      answer: () => ({ text: 'answered by AT' }),
      throw: boom,
      hang: never,
      'throw-after': () => next(marked(e, 'r')).then(boom),
      'hang-after': () => next(marked(e, 'r')).then(never),
      'throw-pending': () => (next(marked(e, 'r')), boom()),
    })[plan(e)[0]]()).catch(async ($, e, next) => ({
      decline: () => {},
      answer: () => (next.called ? next(e) : Promise.resolve()).then(() => ({ text: 'caught by AT' })),
      'next-twice': async () => (await next(marked(e, 'c')), next(marked(e, 'd'))),
      'throw-after': () => next(marked(e, 'c')).then(boom),
    })[plan(e)[1]]());";

const SINK: &str = "
    const runs = [];
    on('command.run', { command: 'go' }, ($, e) => (runs.push(e.args.split('|')[1]), { text: `run ${runs.length}` }));
    on('command.run', { command: 'runs' }, () => ({ text: runs.splice(0).join() }));";

/// The answer of the layers from `at` on. Each event that reaches the sink is added to `runs`.
fn model(plan: &[[&str; 2]], at: usize, trail: &str, runs: &mut Vec<String>) -> String {
    let Some([hook, catch]) = plan.get(at) else {
        runs.push(trail.to_owned());
        return format!("run {}", runs.len());
    };
    let mut next = |mark: &str| {
        model(
            plan,
            at + 1,
            &if mark.is_empty() { trail.to_owned() } else { format!("{trail}{mark}{at}") },
            runs,
        )
    };
    let record = match *hook {
        "pass" => return next(""),
        "rewrite" => return next("r"),
        "twice" => return [next("a"), next("b")][1].clone(),
        "answer" => return format!("answered by {at}"),
        "throw" | "hang" => None,
        _ => Some(next("r")),
    };
    match *catch {
        "answer" => format!("caught by {at}"),
        "decline" => record.unwrap_or_else(|| next("")),
        _ => record.unwrap_or_else(|| next("c")),
    }
}

#[test]
fn recovery_never_repeats_downstream_work() {
    let (scratch, mut profile) = (Scratch::default(), Profile::core());
    profile.limits.root = Duration::from_secs(3600);
    let layers: Vec<_> = (0..LAYERS)
        .map(|at| {
            (
                format!("m{at}"),
                LAYER
                    .replace("AT", &at.to_string())
                    .replace("'command.run',", "'command.run', { command: 'go' },"),
            )
        })
        .collect();
    let sink = registrar(&["go", "runs"]) + SINK;
    let mods: Vec<_> =
        layers.iter().map(|(name, body)| (&**name, &**body)).chain([("sink", &*sink)]).collect();
    let builder = scratch.session(&Engine::new(Isolation::Thread).unwrap(), &mods);
    let session = block_on(builder.profile(profile).manual_clock().start()).unwrap();
    for seed in 0..400 {
        let mut rng = Rng::with_seed(seed);
        let plan: Vec<_> = (0..LAYERS)
            .map(|_| [rng.choice(HOOKS).unwrap(), rng.choice(CATCHES).unwrap()])
            .collect();
        let args = format!("{}|", json!(plan));
        let run = session.command("go", &args).into_future();
        let (answer, ()) =
            block_on(futures::future::join(run, session.advance(Duration::from_secs(1000))));
        let mut runs = Vec::new();
        let expected = (model(&plan, 0, "", &mut runs), runs.join(","));
        let actual = (
            answer.unwrap().text,
            block_on(session.command("runs", "").into_future()).unwrap().text,
        );
        assert_eq!(actual, expected, "seed {seed}: {plan:?}");
    }
}
