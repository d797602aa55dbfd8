//! Guests that try to hang, crash or exhaust their host, and sources that try it on the compiler.

use std::time::{Duration, Instant};

use crate::cli::{Machine, Stream};
use crate::{procfs, registrar};

/// Each is the body of an async hook with `$`, `e` and `next`.
pub const GUESTS: &[(&str, &str)] = &[
    ("plain loop", "for (;;);"),
    ("loop in finally", "for (;;) try { for (;;); } finally { continue; }"),
    ("endless jobs", "for (;;) await 0;"),
    (
        "forking jobs",
        "const fork = () => { Promise.resolve().then(fork); Promise.resolve().then(fork); }; fork(); await new Promise(() => {});",
    ),
    ("backtracking", "/^(a+)+\\1$(?<!a)/.test('a'.repeat(60));"),
    ("backtracking replace", "'a'.repeat(600).replace(/(a+)+\\1$(?<!a)/g, '');"),
    ("growing replace", "for (;;) try { 'a'.repeat(1e6).replace(/a/g, \"$'\"); } catch {}"),
    (
        "nested replace",
        "const s = 'a'.repeat(1e6), f = () => s.replace(/a/g, f); for (;;) try { f(); } catch {}",
    ),
    ("split flood", "const all = []; for (;;) all.push('ab'.repeat(2e6).split(/(?:)/));"),
    ("parse flood", "const all = []; for (;;) all.push(JSON.parse(`[${'{},'.repeat(1e6)}0]`));"),
    ("never settles", "await new Promise(() => {});"),
    ("promise executor", "for (;;) new Promise(() => { for (;;); });"),
    ("Promise.try", "for (;;) Promise.try(() => { for (;;); });"),
    ("Promise.all", "for (;;) Promise.all({ [Symbol.iterator]() { for (;;); } });"),
    ("then getter", "for (;;) Promise.resolve({ get then() { for (;;); } });"),
    ("async generator", "for (;;) (async function* () { for (;;); })().next();"),
    (
        "iterator return",
        "for (;;) try { for (const x of { [Symbol.iterator]: () => ({ next: () => ({}), return() { for (;;); } }) }) throw 1; } catch {}",
    ),
    (
        "DisposableStack",
        "for (;;) try { const s = new DisposableStack(); s.defer(() => { for (;;); }); s.defer(() => { throw 1; }); s.dispose(); } catch {}",
    ),
    ("import in eval", "for (;;) eval('import({ toString() { for (;;); } })');"),
    ("prepareStackTrace", "Error.prepareStackTrace = () => { for (;;); }; for (;;) new Error();"),
    (
        "loop on a full heap",
        "let a; try { for (;;) a = { a }; } catch {} for (;;) try { for (;;); } catch {}",
    ),
    ("using", "for (;;) try { using x = { [Symbol.dispose]() { for (;;); } }; throw 1; } catch {}"),
    ("sparse reverse", "for (;;) Array(2 ** 32 - 1).reverse();"),
    ("sparse sort", "for (;;) Array(2 ** 32 - 1).sort();"),
    ("sparse join", "for (;;) Array(2 ** 32 - 1).join('');"),
    ("sparse concat", "for (;;) [].concat(Array(2 ** 32 - 2));"),
    ("iterator drop", "for (;;) Array(2 ** 32 - 1).values().drop(2 ** 32).next();"),
    ("indexOf", "for (;;) 'a'.repeat(4e6).indexOf('a'.repeat(2e6) + 'b');"),
    ("normalize", "for (;;) ('a' + '\\u0301'.repeat(2e5) + '\\u0316'.repeat(2e5)).normalize();"),
    (
        "stringify",
        "let o = []; for (let i = 0; i < 60; i++) o = [o, o]; for (;;) JSON.stringify(o);",
    ),
    ("flat", "let o = []; for (let i = 0; i < 60; i++) o = [o, o]; o.flat(Infinity);"),
    ("long comparisons", "const x = 'a'.repeat(2e7), y = 'a'.repeat(2e7); for (;;) x < y;"),
    ("BigInt", "for (;;) String(3n ** 600000n);"),
    ("large eval", "for (;;) eval(Array.from({ length: 6e4 }, (_, i) => `let v${i}`).join(';'));"),
    ("fill", "const a = new Uint8Array(5e7); for (;;) a.fill(1);"),
    (
        "iterator chain",
        "let t = [1].values(); for (let i = 0; i < 3e5; i++) try { t = t.drop(0); } catch { break; } t.next();",
    ),
    (
        "Iterator.from chain",
        "let t = [1].values(); for (let i = 0; i < 1e5; i++) { const inner = t; t = Iterator.from({ next: inner.next.bind(inner) }); } t.next();",
    ),
    (
        "interrupt on a full heap",
        "let a; (async () => { try { for (;;) a = { a }; } catch {} for (;;) try { for (;;); } catch { for (let j = 0; j < 4999; j++); return; } })();",
    ),
    ("proxy chain", "let p = {}; for (let i = 0; i < 2e5; i++) p = new Proxy(p, {}); return p;"),
    ("spinning getter", "return { get text() { for (;;); } };"),
    ("spinning proxy", "return new Proxy({}, { ownKeys() { for (;;); } });"),
    ("spinning toJSON", "return next({ toJSON() { for (;;); } });"),
    ("spinning error", "throw { get message() { for (;;); } };"),
    (
        "spinning listener",
        "next.signal.onabort = () => { for (;;); }; await new Promise(() => {});",
    ),
    (
        "native spin in a listener",
        "next.signal.onabort = () => Array(2 ** 32 - 1).reverse(); await new Promise(() => {});",
    ),
    ("log flood", "for (;;) $.ui.log('x'.repeat(9999), { to: 'debug' });"),
    ("next flood", "for (;;) next({ ...e, args: 'x'.repeat(2e5) });"),
    (
        "call flood",
        "for (;;) await $.command.register({ name: 'x', description: 'x' }).catch(() => {});",
    ),
    (
        "promise flood",
        "const kept = []; for (;;) try { kept.push(new Promise(() => {})); } catch {}",
    ),
];

/// More of them, which need the `full` profile.
pub const FULL_GUESTS: &[(&str, &str)] = &[
    ("spinning timer", "setTimeout(() => { for (;;); }); await new Promise(() => {});"),
    ("spinning interval", "setInterval(() => { for (;;); }, 1); return next(e);"),
    (
        "busy interval",
        "setInterval(() => { const end = Date.now() + 50; while (Date.now() < end); }, 1); return next(e);",
    ),
    (
        "forking timers",
        "const fork = () => { setTimeout(fork); setTimeout(fork); }; fork(); return next(e);",
    ),
    ("timer churn", "for (;;) clearTimeout(setTimeout(() => {}));"),
    (
        "native spin in a timer",
        "setTimeout(() => Array(2 ** 32 - 1).reverse()); await new Promise(() => {});",
    ),
    (
        "background calls",
        "setTimeout(async () => { for (;;) await $.state.get({ plugin: 'a', key: 'b' }); }); return next(e);",
    ),
    (
        "state flood",
        "for (let i = 0; ; i++) await $.state.set({ plugin: 'hostile', key: `${i}` }, 'x'.repeat(1e6)).catch(() => {});",
    ),
    ("console flood", "for (;;) console.log('x'.repeat(9999));"),
    ("endless stream", "for await (const piece of $.process.spawn({ argv: ['endless'] }));"),
    ("endless stream, never read", "await $.process.spawn({ argv: ['endless'] }).result;"),
    (
        "endless stream in the background",
        "setTimeout(async () => { for await (const piece of $.process.spawn({ argv: ['endless'] })); }); return next(e);",
    ),
    ("stream flood", "for (;;) $.process.spawn({ argv: ['endless'] }).next();"),
    (
        "segmenting",
        "for (;;) new Intl.Segmenter('en', { granularity: 'word' }).segment('a '.repeat(2e5));",
    ),
];

const ENDLESS_STREAM: &str =
    "on('process.spawn', async function* () { for (;;) yield { stream: 'stdout', text: 'x' }; });";

/// What came of interrupting a guest.
#[derive(Debug)]
pub struct Interrupted {
    /// The host, which is still running.
    pub host: Stream,
    /// The result of the guest's turn.
    pub result: Result<String, String>,
    /// From the interrupt to that result.
    pub delay: Duration,
}

/// Runs a guest as `/attack` in a Mod named `hostile`, and interrupts it. `/ping` answers `pong`.
pub fn interrupt(machine: &Machine, profile: &str, guest: &str) -> Interrupted {
    let hook =
        format!("on('command.run', {{ command: 'attack' }}, async ($, e, next) => {{ {guest} }});");
    let calm = format!(
        "{} on('command.run', () => ({{ text: 'pong' }}));",
        registrar(&["attack", "ping"])
    );
    let hook = if profile == "full" { hook + ENDLESS_STREAM } else { hook };
    machine.scratch.mod_with_body("hostile", &hook);
    machine.scratch.mod_with_body("calm", &calm);
    let mut host = machine.stream(&[
        "--profile",
        profile,
        "--plugin-dir",
        "../hostile",
        "--plugin-dir",
        "../calm",
    ]);
    assert_eq!(host.ask("/ping").as_deref(), Ok("pong"));
    host.say("/attack");
    // Long enough for a guest to fill its heap and begin its real work.
    std::thread::sleep(Duration::from_millis(400));
    let sent = Instant::now();
    host.interrupt();
    let result = host.result();
    Interrupted { delay: sent.elapsed(), result, host }
}

/// Waits until neither the host nor its worker wants a core, several times in a row.
pub fn wait_until_calm(host: &Stream) {
    let mut calm = 0;
    crate::eventually("the host is idle", || {
        calm = if procfs::is_busy(host.child.id()) { 0 } else { calm + 1 };
        calm == 10
    });
}

/// Each is what comes first, what repeats, what is in the middle, and what closes each repeat.
const SHAPES: &[[&str; 4]] = &[
    ["x=", "(", "1", ")"],
    ["x=", "(", "", ""],
    ["x=", "[", "1", "]"],
    ["x=", "{a:", "1", "}"],
    ["", "{", "", "}"],
    ["x=", "a+", "a", ""],
    ["x=", "a.", "a", ""],
    ["x=", "!", "a", ""],
    ["x=", "a=>", "a", ""],
    ["x=", "(a)=>", "a", ""],
    ["x=", "async(a)=>", "a", ""],
    ["x=", "a?a:", "a", ""],
    ["x=", "a?", "a", ":a"],
    ["", "a=", "a", ""],
    ["x=", "a**", "a", ""],
    ["x=a", "()", "", ""],
    ["x=a", "[0]", "", ""],
    ["x=a", "?.a", "", ""],
    ["x=", "f(", "", ")"],
    ["x=", "new ", "a", ""],
    ["x=", "`${", "1", "}`"],
    ["x=a", "``", "", ""],
    ["x=", "await ", "a", ""],
    ["", "function f(){", "", "}"],
    ["x=", "class extends ", "a", "{}"],
    ["", "if(a)", ";", ""],
    ["", "if(a);else ", ";", ""],
    ["", "for(;;)", ";", ""],
    ["", "a:", ";", ""],
    ["", "try{", "", "}finally{}"],
    ["let ", "[", "a", "]"],
    ["x=", "(a=", "1", ")"],
    ["x=", "<T>", "a", ""],
    ["x=a", " as T", "", ""],
    ["x=a", "!", "", ""],
    ["type T=", "A<", "A", ">"],
    ["type T=", "A|", "A", ""],
    ["type T=A", "[]", "", ""],
    ["type T=", "()=>", "A", ""],
    ["type T=", "A.", "A", ""],
    ["type T=", "A extends A?A:", "A", ""],
    ["namespace ", "A.", "A{}", ""],
    ["", "namespace A{", "", "}"],
    ["x=", "a<", "a", ""],
    ["x=", "<a>", "", "</a>"],
    ["", "{let a}", "", ""],
    ["", "enum E{A}", "", ""],
    ["x=", "a,", "a", ""],
    ["", ";", "", ""],
];

/// Sources of just under `size` bytes that nest or repeat one construct, each with its name.
pub fn shapes(size: usize) -> impl Iterator<Item = (String, String)> {
    SHAPES.iter().map(move |[first, open, middle, close]| {
        let count = (size - 100) / (open.len() + close.len());
        let source = format!(
            "export function register() {{}}\n{first}{}{middle}{}",
            open.repeat(count),
            close.repeat(count)
        );
        (format!("{first}{open}{open}…{middle}{close}"), source)
    })
}
