//! JSON crosses into a realm and back unchanged, and no value that a guest builds ends its session.
#![no_main]

use std::sync::LazyLock;

use futures::executor::block_on;
use modrail::{Engine, Isolation, Session, ToolRequest};
use modrail_bus::Value;
use serde_json::{Value as Json, json};

static SESSION: LazyLock<Session> = LazyLock::new(|| {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/builder-mod");
    block_on(Engine::new(Isolation::Thread).unwrap().session().plugin_dir(folder).start()).unwrap()
});

/// The input that the tool is given, if it runs.
fn cross(input: Json) -> Option<Json> {
    let call = SESSION.run_tool(ToolRequest::new("t", "any", input), |_| async { String::new() });
    block_on(call).attempts.first().map(|attempt| Json::clone(&attempt.input))
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match serde_json::from_slice::<Json>(bytes).map(|json| (Value::from_json(&json), json)) {
        Ok((Ok(value), json)) if value.depth() < 90 => {
            let copy = cross(json!({ "value": json })).unwrap()["copy"].take();
            assert_eq!(Value::from_json(&copy).unwrap(), value);
        }
        _ => drop(cross(json!({ "program": bytes }))),
    }
    while SESSION.notices().try_next().is_some() {}
    assert_eq!(SESSION.ended(), None);
});
