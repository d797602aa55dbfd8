//! What is timed: each feature, at a usual size and at ten times that.

use std::path::PathBuf;

use modrail_tests::{Scratch, registrar};
use serde_json::{Value as Json, json};

/// What the host does once the Mods have loaded.
#[derive(Clone, Copy)]
pub enum Act {
    /// Runs `/work`, with arguments of this many bytes.
    Command(usize),
    /// Calls a tool that echoes this many bytes.
    Tool(usize),
    Draw,
    /// Serves a `turn.step` of this many chunks, and reads it.
    Stream(usize),
}

pub struct Work {
    /// The body of each Mod's `register`, outermost first.
    pub bodies: Vec<String>,
    /// How many more modules the first Mod imports.
    files: usize,
    pub act: Act,
    /// A command's text, or the length of a long one. The children of a drawing. The bytes of the rest.
    pub expected: usize,
}

pub fn drawing() -> Json {
    json!({ "surface": "terminal", "component": "Pane", "requestId": "1", "props": {} })
}

pub fn chunk() -> Json {
    json!({ "kind": "text", "index": 0, "text": "x" })
}

fn work(bodies: Vec<String>, act: Act, expected: usize) -> Work {
    Work { bodies, files: 0, act, expected }
}

/// A Mod whose command is answered with what `code` returns.
fn answering(code: &str) -> String {
    let hook =
        format!("async ($, e, next) => ({{ text: String(await (async () => {{ {code} }})()) }})");
    format!("{} on('command.run', {{ command: 'work' }}, {hook});", registrar(&["work"]))
}

fn command(code: &str, expected: usize) -> Work {
    work(vec![answering(code)], Act::Command(0), expected)
}

fn behind(first: String, rest: &str, count: usize) -> Vec<String> {
    std::iter::once(first).chain(std::iter::repeat_n(rest.to_owned(), count)).collect()
}

const COUNT_ON: &str = "async ($, e, next) => ({ text: String(1 + Number((await next(e).catch(() => ({ text: 0 }))).text)) })";
const RELAY: &str =
    "async function* ($, e, next) { for await (const chunk of next(e)) yield chunk; }";

type Case = (&'static str, [usize; 2], fn(usize) -> Work);

pub const CASES: &[Case] = &[
    ("Mods", [3, 32], |n| {
        let first = answering("return 1 + Number((await next(e)).text);");
        work(behind(first, &format!("on('command.run', {COUNT_ON});"), n - 1), Act::Command(0), n)
    }),
    ("Registrations in each of 8 Mods", [13, 128], |n| {
        let hooks = format!(
            "for (let at = 0; at < {n}; at++) on('command.run', {{ command: 'work' }}, {COUNT_ON});"
        );
        work(behind(answering("return (await next(e)).text;"), &hooks, 8), Act::Command(0), 8 * n)
    }),
    ("TypeScript files of 2 KiB", [100, 1024], |n| Work {
        files: n - 1,
        ..command("return 1 + parts.length;", n)
    }),
    ("Bytes of a command, through 8 Mods", [400_000, 4_000_000], |n| {
        let mut bodies = behind(
            registrar(&["work"]),
            "on('command.run', ($, e, next) => e.args.at(0) && next(e));",
            7,
        );
        bodies.push("on('command.run', ($, e) => ({ text: e.args }));".to_owned());
        work(bodies, Act::Command(n), n)
    }),
    ("Bytes of a tool call, through 8 Mods", [400_000, 4_000_000], |n| {
        let body = "on('tool.call', async ($, e, next) => { const answer = e.tool && await next(e); return answer.deny ? { deny: 'no' } : answer; });";
        work(behind(body.to_owned(), body, 7), Act::Tool(n), n)
    }),
    ("Chunks between 3 Mods", [1000, 10_000], |n| {
        let reader = answering(
            "let n = 0; for await (const { text } of $.source.chunks({})) n += text.length; return n;",
        );
        let writer = format!(
            "const source = {{ async *chunks() {{ for (let at = 0; at < {n}; at++) yield {{ text: 'x' }}; }} }};
             on('engine.create', async ($, e, next) => ({{ ...(await next(e)), source }}));"
        );
        work(vec![reader, format!("on('source.chunks', {RELAY});"), writer], Act::Command(0), n)
    }),
    ("Chunks of the host, through a Mod", [1000, 10_000], |n| {
        work(vec![format!("on('turn.step', {RELAY});")], Act::Stream(n), n)
    }),
    ("Rows of a tree, with a button each", [500, 5000], |n| {
        let body = format!(
            "on('ui.render', {{ component: 'Pane' }}, ($, e) => {{
               const {{ Box, Text, Button }} = $.ui.resolve(e);
               const row = (_, at) => h(Box, {{ gap: 1 }}, h(Text, {{ bold: true }}, 'row ', at), h(Button, {{ key: at, label: 'Go', onPress() {{}} }}));
               return h(Box, {{ flexDirection: 'column' }}, Array.from({{ length: {n} }}, row));
             }});"
        );
        work(vec![body], Act::Draw, n)
    }),
    ("Entries of 16 KiB, stored and read", [100, 1000], |n| {
        let code = format!(
            "for (let at = 0; at < {n}; at++) await $.store.set('k' + at, 'x'.repeat(16384));
             let n = 0;
             for (const key of await $.store.keys()) n += (await $.store.get(key)).length / 16384;
             return n;"
        );
        command(&code, n)
    }),
    ("Timers, half of them cleared", [100, 1000], |n| {
        let code = format!(
            "const idle = Array.from({{ length: {n} / 2 }}, () => setTimeout(() => {{}}, 1e6));
             const rung = await Promise.all(idle.map(() => new Promise((resolve) => setTimeout(resolve))));
             idle.forEach(clearTimeout);
             return idle.length + rung.length;"
        );
        command(&code, n)
    }),
    ("Sleeps on the host's clock", [100, 1000], |n| {
        let code = format!(
            "return (await Promise.all(Array.from({{ length: {n} }}, () => $.clock.sleep(1)))).length;"
        );
        command(&code, n)
    }),
];

impl Work {
    /// Writes the Mods, and a test of the first that has the others inline.
    pub fn write(&self, scratch: &Scratch) -> Vec<PathBuf> {
        let mut entry = String::new();
        for at in 0..self.files {
            let rule = |n| {
                format!(
                    "export const rule{n} = (rows: number[]): number => rows.filter((row) => row > {at}).length;\n"
                )
            };
            scratch.write(&format!("m0/hooks/part{at}.ts"), (0..24).map(rule).collect::<String>());
            entry += &format!("import {{ rule0 as part{at} }} from './part{at}';\n");
        }
        let parts: String = (0..self.files).map(|at| format!("part{at},")).collect();
        entry += &format!(
            "const parts = [{parts}];\nexport function register(on) {{ {} }}",
            self.bodies[0]
        );
        scratch.write("m0/tests/work.test.js", self.test());
        let others = self.bodies.iter().enumerate().skip(1);
        let others = others.map(|(at, body)| scratch.mod_with_body(&format!("m{at}"), body));
        std::iter::once(scratch.mod_with_entry("m0", "register.ts", entry)).chain(others).collect()
    }

    fn test(&self) -> String {
        let others = self.bodies.iter().enumerate().skip(1);
        let plugins: String = others
            .map(|(at, body)| format!("{{ name: 'm{at}', register(on) {{ {body} }} }},"))
            .collect();
        let act = match self.act {
            Act::Command(bytes) => format!(
                "const [answer] = await Promise.all([$.command.run({{ command: 'work', args: 'x'.repeat({bytes}) }}), clock.advance(1)]);
                 const got = {bytes} ? answer.text.length : Number(answer.text);"
            ),
            Act::Tool(bytes) => format!(
                "on('tool.call', ($, e) => ({{ result: e.text }}));
                 const got = (await $.tool.call({{ tool: 'echo', text: 'x'.repeat({bytes}) }})).result.length;"
            ),
            Act::Draw => format!("const got = (await (await $.ui.mount({})).drawn()).children.length;", drawing()),
            Act::Stream(count) => format!(
                "on('turn.step', async function* () {{ for (let at = 0; at < {count}; at++) yield {}; return {{ answer: '' }}; }});
                 let got = 0;
                 for await (const {{ text }} of $.turn.step({{}})) got += text.length;",
                chunk()
            ),
        };
        format!(
            "import {{ test, expect, mock }} from 'claude-code/testing';
             test('work', {{ timeoutMs: 60000, plugins: [{plugins}] }}, async ($, on) => {{
               const clock = mock.clock(on);
               mock.store(on);
               {act}
               expect(got).toBe({});
             }});",
            self.expected
        )
    }
}
