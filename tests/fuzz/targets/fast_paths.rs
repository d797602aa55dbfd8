//! The fast paths give what a bare QuickJS gives, for any pattern and any text.
#![no_main]

use std::sync::LazyLock;

use futures::executor::block_on;
use modrail::{Engine, Isolation, Session};
use rquickjs::{Context, Function, Runtime};
use serde_json::json;

const CASES: &str = include_str!("../../properties/fast_paths.js");
const HOOKS: &str = "export function register(on) {
  on('session.start', ($, e, next) => $.command.register({ name: 'go', description: 'Runs' }).then(() => next(e)));
  on('command.run', ($, e) => ({ text: runOn(e.args) }));
}";

static SESSION: LazyLock<Session> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap().keep();
    for (path, text) in [
        (".claude-plugin/plugin.json", r#"{ "name": "cases" }"#),
        ("hooks/hooks.json", r#"{ "modules": ["./cases.js"] }"#),
        ("hooks/cases.js", &format!("{CASES}\n{HOOKS}")),
    ] {
        std::fs::create_dir_all(folder.join(path).parent().unwrap()).unwrap();
        std::fs::write(folder.join(path), text).unwrap();
    }
    block_on(Engine::new(Isolation::Thread).unwrap().session().plugin_dir(folder).start()).unwrap()
});

thread_local!(static BARE: Context = {
    let context = Context::full(&Runtime::new().unwrap()).unwrap();
    context.with(|ctx| ctx.eval::<(), _>(CASES.replace("export ", "")).unwrap());
    context
});

/// Gives `None` if backtracking takes too long for the case to be worth comparing.
fn expected(given: &str) -> Option<String> {
    BARE.with(|context| {
        let mut polls = 0;
        context.runtime().set_interrupt_handler(Some(Box::new(move || {
            polls += 1;
            polls > 200
        })));
        context.with(|ctx| ctx.globals().get::<_, Function>("runOn").unwrap().call((given,)).ok())
    })
}

libfuzzer_sys::fuzz_target!(|input: (&str, u8, &str, &str)| {
    let (source, flag_bits, text, replacement) = input;
    let flags = "dgimsuvy".chars().enumerate().filter(|(bit, _)| flag_bits >> bit & 1 == 1);
    let flags: String = flags.map(|(_, flag)| flag).collect();
    let given = json!([source, flags, text, replacement]).to_string();
    if let Some(expected) = expected(&given) {
        assert_eq!(block_on(SESSION.command("go", &given).into_future()).unwrap().text, expected);
    }
});
