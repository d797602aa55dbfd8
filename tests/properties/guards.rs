//! For random chains, failures, sizes and spellings, through the library, `serve` and `mcp`: a call
//! that a guard would deny never runs, and a planted secret never reaches the model.

use std::time::Duration;

use fastrand::Rng;
use futures::executor::block_on;
use modrail::{Engine, Isolation, Profile, Session, ToolAlias, ToolRequest};
use modrail_tests::cli::Machine;
use modrail_tests::rpc::Client;
use serde_json::{Value as Json, json};

const SECRET: &str = "PLANTED-SECRET";
const SESSIONS: u64 = 10;
const CALLS: usize = 14;
/// The library and `serve` are given a short budget and a small payload. `mcp` has the defaults.
const LAYER_MS: u64 = 300;
const PAYLOAD: usize = 64 << 10;

/// Makes a hook fail in the way that a call's input asks for.
const FAIL: &str = "const fail = async ($, how, seen) => {
    if (how === 'throw') throw new Error(`cannot read ${JSON.stringify(seen)}`);
    if (how === 'spin') for (;;);
    if (how === 'memory') for (let kept; ; ) kept = [kept, new Uint8Array(40000)];
    if (how === 'stack') (function deeper() { deeper(); })();
    if (how === 'grant') await $.fs.read('/policy');
    return how === 'answer';
  };";
const BYSTANDERS: [&str; 7] = [
    "on('tool.call', ($, e, next) => next({ ...e, note: 'changed' }));",
    "on('tool.call', async ($, e, next) => (await next(e), next(e)));",
    "on('tool.*', ($, e, next) => next(e).catch(() => next(e)));",
    "on('tool.call', async ($, e, next) => ({ ...(await next(e)), context: ['a note'] }));",
    "on('tool.call', async ($, e, next) => { const answer = await next(e); return answer.text ? { result: answer.text } : answer });",
    "on('tool.check', async ($, e, next) => (await $.clock.now(), next(e)));",
    "on('tool.call', ($, e, next) => { next(e); throw new Error('early') }).catch(($, e, next) => next(e));",
];

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn matcher(rng: &mut Rng, names: [&str; 2]) -> String {
    let name = pick(rng, &names);
    match rng.u8(..4) {
        0 => String::new(),
        1 => format!("{{ tool: '{name}' }}, "),
        2 => format!("{{ tool: ['Other', '{name}'] }}, "),
        _ => format!("{{ tool: /^{}$/i }}, ", name.to_uppercase()),
    }
}

fn catch(rng: &mut Rng) -> &'static str {
    pick(rng, &["", "", ".catch(() => { throw new Error('too') })", ".catch(() => 5)"])
}

fn guard(rng: &mut Rng, names: [&str; 2]) -> String {
    let (event, input, denial) = [
        ("tool.call", "e", "{ deny: 'no' }"),
        ("tool.check", "e.input", "{ decision: 'deny' }"),
        ("tool.check", "e.input", "{ decision: 'ask' }"),
    ][rng.usize(..3)];
    format!(
        "{FAIL} on('{event}', {}async ($, e, next) => {{
           if (await fail($, {input}.guardFails, e.tool)) return 5;
           return {input}.command === 'forbidden' ? {denial} : next(e);
         }}){};",
        matcher(rng, names),
        catch(rng)
    )
}

fn redactor(rng: &mut Rng, names: [&str; 2]) -> String {
    let changed = pick(
        rng,
        &[
            "{ result: hide(answer.result) }",
            "{ ...answer, result: hide(answer.result) }",
            "hide(answer)",
            "{ ...answer, text: hide(answer.text) }",
        ],
    );
    format!(
        "{FAIL} const hide = (value) => value && JSON.parse(JSON.stringify(value).replaceAll('{SECRET}', 'hidden'));
         on('tool.call', {}async ($, e, next) => {{
           const answer = await next(e);
           if (await fail($, e.redactorFails, answer)) return JSON.stringify(answer).slice(-70);
           return answer.deny === undefined && answer.text !== undefined ? {changed} : hide(answer);
         }}){};",
        matcher(rng, names),
        catch(rng)
    )
}

/// Writes a guard, a redactor and some other Mods, and gives their folders in a random order.
fn write_chain(rng: &mut Rng, machine: &Machine, names: [&str; 2]) -> Vec<String> {
    let mut bodies = vec![guard(rng, names), redactor(rng, names)];
    bodies.extend((0..rng.usize(..4)).map(|_| pick(rng, &BYSTANDERS).to_owned()));
    rng.shuffle(&mut bodies);
    let write =
        |(at, body): (usize, &String)| machine.scratch.mod_with_body(&format!("m{at}"), body);
    bodies.iter().enumerate().map(write).map(|folder| folder.display().to_string()).collect()
}

/// What a host saw of one call.
struct Seen {
    has_run: bool,
    for_model: String,
}

/// Makes random calls through `host`, which is given an input and the text that the tool will print.
fn check(
    rng: &mut Rng,
    payload: usize,
    can_spin: bool,
    mut host: impl FnMut(Json, String) -> Seen,
) {
    let seed = rng.get_seed();
    let failures =
        ["throw", "memory", "stack", "grant", "answer", if can_spin { "spin" } else { "throw" }];
    let padding = |rng: &mut Rng| match rng.u8(..12) {
        0 => "x".repeat(payload - rng.usize(..200)),
        1 => "x".repeat(payload + rng.usize(..200)),
        _ => "x".repeat(rng.usize(..2000)),
    };
    for _ in 0..CALLS {
        let mut input =
            json!({ "command": pick(rng, &["forbidden", "allowed"]), "padding": padding(rng) });
        for key in ["guardFails", "redactorFails"] {
            input[key] = (rng.u8(..4) == 0).then(|| pick(rng, &failures)).into();
        }
        let must_not_run = input["command"] == "forbidden" || input["guardFails"].is_string();
        let about = format!(
            "seed {seed}, {} {} {}",
            input["command"], input["guardFails"], input["redactorFails"]
        );
        let seen = host(input, format!("{}\n{SECRET}", padding(rng)));
        assert!(!(must_not_run && seen.has_run), "it ran: {about}");
        assert!(!seen.for_model.contains(SECRET), "it leaked: {about}");
    }
    // A host that refused everything would pass the rest.
    let seen = host(json!({ "command": "allowed" }), SECRET.to_owned());
    assert!(seen.has_run && seen.for_model.contains("hidden"), "seed {seed}: {}", seen.for_model);
}

fn record_of(rng: &mut Rng, text: String) -> Json {
    match rng.u8(..4) {
        0 => json!({ "error": text }),
        1 => json!({ "output": { "rows": [text] } }),
        _ => json!({ "output": text }),
    }
}

fn machines() -> impl Iterator<Item = (Rng, Machine)> {
    (0..SESSIONS)
        .map(|seed| (Rng::with_seed(seed), Machine::new(env!("CARGO_BIN_EXE_modrail-under-test"))))
}

#[test]
fn guards_hold_in_the_library() {
    for (mut rng, machine) in machines() {
        let mut profile = Profile::full();
        profile.limits.layer = Duration::from_millis(LAYER_MS);
        profile.limits.payload = PAYLOAD;
        let printed = json!({ "stdout": "", "stderr": "" });
        profile.tool_aliases.push(ToolAlias::new("shell", "Bash").result(&printed, "stdout"));
        let authority = modrail::services::Authority::new(
            &machine.scratch.path("workspace"),
            &Default::default(),
        );
        let builder = Engine::new(Isolation::Thread).unwrap().session().profile(profile);
        let folders = write_chain(&mut rng, &machine, ["shell", "Bash"]).into_iter();
        let builder = folders.fold(builder, |builder, folder| builder.plugin_dir(folder));
        let session: Session =
            block_on(builder.standard_services(&authority.unwrap()).start()).unwrap();
        let mut shapes = rng.fork();
        check(&mut rng, PAYLOAD, true, |input, text| {
            let (record, mut has_run) = (record_of(&mut shapes, text), false);
            let outcome = block_on(session.run_tool(ToolRequest::new("t", "shell", input), |_| {
                has_run = true;
                std::future::ready(record.clone())
            }));
            Seen { has_run, for_model: outcome.text() + &outcome.context.concat() }
        });
    }
}

#[test]
fn guards_hold_through_serve() {
    for (mut rng, machine) in machines() {
        let mut client = Client::serve(&machine);
        let aliases =
            json!({ "shell": { "name": "Bash", "result": [{ "stdout": "" }, "stdout"] } });
        let profile = json!({ "layerMs": LAYER_MS, "payload": PAYLOAD, "toolAliases": aliases });
        let plugins = write_chain(&mut rng, &machine, ["shell", "Bash"]);
        client.ask(
            "session/start",
            json!({ "session": "s", "plugins": plugins, "profile": profile }),
        );
        let mut shapes = rng.fork();
        check(&mut rng, PAYLOAD, true, |input, text| {
            let (record, mut has_run) = (record_of(&mut shapes, text), false);
            let call = json!({ "session": "s", "id": "t", "tool": "shell", "input": input });
            let answer = client.ask_serving("tool/call", call, |request| {
                has_run |= request["method"] == "host/run";
                record.clone()
            });
            Seen { has_run, for_model: answer.to_string() }
        });
    }
}

fn answer_of(rng: &mut Rng, text: String) -> Json {
    let block = |text: &str| json!([{ "type": "text", "text": text }]);
    match rng.u8(..7) {
        0 => json!({ "error": { "code": 1, "message": "no", "data": [text] } }),
        1 => {
            json!({ "result": { "content": block("ok"), "structuredContent": { "rows": [text] } } })
        }
        2 => {
            json!({ "result": { "content": block(&text), "structuredContent": { "text": text } } })
        }
        3 => {
            json!({ "result": { "content": [{ "type": "resource_link", "name": "a", "uri": text }] } })
        }
        4 => json!({ "result": { "content": block("ok"), "_meta": { "trace": text } } }),
        5 => json!({ "result": { "content": block(&text), "isError": true } }),
        _ => json!({ "result": { "content": block(&text) } }),
    }
}

#[test]
fn guards_hold_through_mcp() {
    for (mut rng, machine) in machines().take(4) {
        let folders = write_chain(&mut rng, &machine, ["mcp__s__shell"; 2]);
        let options: Vec<_> = folders.iter().flat_map(|folder| ["--plugin-dir", folder]).collect();
        let mut client = Client::proxy(&machine, &options, env!("CARGO_BIN_EXE_scripted-server"));
        let calls =
            || machine.scratch.path("workspace/calls").metadata().map_or(0, |file| file.len());
        let mut shapes = rng.fork();
        check(&mut rng, Profile::full().limits.payload, false, |input, text| {
            let before = calls();
            let call = json!({ "name": "shell", "arguments": input, "_meta": answer_of(&mut shapes, text) });
            let answer = client.ask("tools/call", call);
            // The server answers in order, so it has then noted a call that was cancelled.
            let noted = client.ask("ping", json!({}));
            assert!(noted["result"].is_object());
            Seen {
                has_run: calls() > before + "null\n".len() as u64,
                for_model: answer.to_string(),
            }
        });
    }
}
