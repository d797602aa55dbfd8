//! The fast paths give what a bare QuickJS gives, on cases that `fast_paths.js` makes from a seed.

use futures::executor::block_on;
use modrail::{Engine, Isolation, Limits, Profile, Session};
use modrail_tests::Scratch;

const CASES: &str = include_str!("fast_paths.js");

fn session_running(scratch: &Scratch, body: &str, limits: impl FnOnce(&mut Limits)) -> Session {
    let hook = format!("{body}\n{}", modrail_tests::registrar(&["go"]));
    let mut profile = Profile::full();
    limits(&mut profile.limits);
    let builder = scratch.session(&Engine::new(Isolation::Thread).unwrap(), &[("mod", &hook)]);
    block_on(builder.profile(profile).start()).unwrap()
}

fn answer_of(expression: &str) -> String {
    let scratch = Scratch::default();
    let hook = format!("on('command.run', () => ({{ text: JSON.stringify({expression}) }}));");
    block_on(session_running(&scratch, &hook, |_| {}).command("go", "").into_future()).unwrap().text
}

/// `MODRAIL_SEEDS` asks for more seeds than the usual few.
fn agrees_with_bare_engine(kind: &str, seeds: u32) {
    let seeds = std::env::var("MODRAIL_SEEDS").map_or(seeds, |count| count.parse().unwrap());
    let source = CASES.replace("export ", "");
    let scratch = Scratch::default();
    let hook = format!(
        "{source}\non('command.run', ($, e) => ({{ text: run('{kind}', Number(e.args)) }}));"
    );
    let session = session_running(&scratch, &hook, |_| {});
    let bare = rquickjs::Context::full(&rquickjs::Runtime::new().unwrap()).unwrap();
    bare.with(|ctx| ctx.eval::<(), _>(&*source).unwrap());
    for seed in 1..=seeds {
        let expected: String = bare.with(|ctx| ctx.eval(format!("run('{kind}', {seed})")).unwrap());
        let found = block_on(session.command("go", &seed.to_string()).into_future()).unwrap().text;
        for (found, expected) in found.lines().zip(expected.lines()) {
            assert_eq!(found, expected, "seed {seed}");
        }
        assert_eq!(found.lines().count(), expected.lines().count(), "seed {seed}");
    }
}

#[test]
fn patterns_match_the_same() {
    agrees_with_bare_engine("patterns", 40);
}

#[test]
fn patterns_match_the_same_once_backtracking_is_given_up() {
    agrees_with_bare_engine("lost", 15);
}

#[test]
fn parse_gives_the_same() {
    agrees_with_bare_engine("parsed", 40);
}

#[test]
fn base64_is_decoded_the_same() {
    agrees_with_bare_engine("base64", 10);
}

#[test]
fn dates_are_written_the_same() {
    agrees_with_bare_engine("dates", 5);
}

#[test]
fn subclasses_and_patched_prototypes_are_heard_the_same() {
    agrees_with_bare_engine("patched", 10);
}

#[test]
fn searches_and_lower_case_give_the_same() {
    agrees_with_bare_engine("strings", 20);
}

#[test]
fn stringify_gives_the_same() {
    agrees_with_bare_engine("json", 40);
}

/// Each of these would use up the hook's budget in a backtracking search.
#[test]
fn a_pattern_without_backreferences_takes_linear_time() {
    let found = answer_of(
        r"[/[\w.]+@[\w.]+/.test('f00d'.repeat(200_000)), /(a+)+b/.test('a'.repeat(5000)), /\s+$/.test(' '.repeat(900_000) + '.')]",
    );
    assert_eq!(found, "[false,false,false]");
    let found = answer_of(
        r"[/(a+)+b/.test('a'.repeat(40)), /(a+)+b/y.test('a'.repeat(40)), /(\p{Lu}+)+1/v.test('A'.repeat(40)),
          /(.*,)*z/.exec(`a,z${','.repeat(60)}`), 'a'.repeat(60).replace(/(a+)+b|(a{30})/g, '$2-').length]",
    );
    assert_eq!(found, r#"[false,false,false,["a,z","a,"],62]"#);
}

#[test]
fn automata_are_dropped_before_they_fill_the_heap() {
    let scratch = Scratch::default();
    let hook = r"on('command.run', () => {
        const text = 'abc '.repeat(2000);
        const found = Array.from({ length: 150 }, (_, n) => new RegExp(`[a-c ]{200}x${n}`).test(text));
        return { text: String(found.includes(true)) };
    });";
    let session = session_running(&scratch, hook, |limits| limits.memory = 2 << 20);
    assert_eq!(block_on(session.command("go", "").into_future()).unwrap().text, "false");
}

#[test]
fn the_fast_forms_of_web_built_ins_agree_with_the_general_ones() {
    // Options, or a `Date` in the data, take the general path.
    let found = answer_of(
        r"(() => {
          const words = ['a', 'B', 'ä', 'a1', 'a-b', 'ab', '', 'Z', '日', '\ud800'];
          const orders = words.flatMap((a) => words.map((b) => a.localeCompare(b) === a.localeCompare(b, 'en-US', {})));
          const numbers = [0, -0, 1234.5678, -0.0004, 1e21, 999.9995].flatMap((n) => ['en-US', 'de', 'en-IN'].map((tag) => n.toLocaleString(tag) === n.toLocaleString(tag, {})));
          const shared = { ['__proto__']: 1, list: [1, , 3] };
          const data = { one: shared, other: shared, more: Object.assign([1], { extra: 2 }) };
          const ring = { rows: [{ a: 1n }] };
          ring.rows.push(ring);
          const copies = [structuredClone(data), structuredClone([data, new Date()])[0]].map((copy) =>
            copy.one === copy.other && copy.one !== shared && !(1 in copy.one.list) && copy.more.extra === 2 && Object.hasOwn(copy.one, '__proto__'));
          const round = structuredClone(ring);
          const text = 'é😀\ud800'.repeat(500);
          const coded = new TextDecoder().decode(new TextEncoder().encode(text)) === text.toWellFormed();
          return [orders, numbers, copies, [round !== ring, round.rows[1] === round, round.rows[0].a === 1n, coded]].map((all) => all.every(Boolean));
        })()",
    );
    assert_eq!(found, "[true,true,true,true]");
}
