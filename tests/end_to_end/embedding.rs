//! The library, under each kind of executor.

use std::time::Duration;

use futures::executor::block_on;
use modrail::{
    Engine, Error, Isolation, Notice, Profile, Session, ToolOutput, ToolRequest, ToolResult,
};
use modrail_tests::{Scratch, registrar};
use serde_json::{Value as Json, json};

use crate::BINARY;

/// Neither `Clone` nor `Sync`, as a host's own type may be.
struct Picture(std::cell::Cell<u8>);

impl ToolOutput for Picture {
    fn record(&self) -> Json {
        json!({ "output": "a picture" })
    }
}

async fn use_mods(isolation: Isolation) {
    let scratch = Scratch::default();
    let body = registrar(&["go"])
        + "on('command.run', () => ({ text: 'went' })); on('tool.call', ($, e, next) => ($.ui.log('seen'), next({ ...e, n: e.n + 1 })));";
    let session =
        scratch.session(&Engine::new(isolation).unwrap(), &[("mod", &body)]).start().await.unwrap();
    assert_eq!(session.command("go", "").await.unwrap().text, "went");
    let mut borrowed = Vec::new();
    let tool = |input: std::sync::Arc<Json>| {
        borrowed.push(input["n"].clone());
        async { Picture(7.into()) }
    };
    let outcome = session.run_tool(ToolRequest::new("t", "draw", json!({ "n": 1 })), tool).await;
    assert!(matches!(outcome.result, ToolResult::Native(Picture(pixel)) if pixel.get() == 7));
    assert_eq!(borrowed, [2]);
    session.shutdown().await;
    assert!(
        matches!(session.notices().next().await, Some(Notice::Log { text, .. }) if text == "seen")
    );
    assert_eq!(session.notices().next().await, None);
}

async fn use_mods_both_ways() {
    use_mods(Isolation::Thread).await;
    use_mods(Isolation::ProcessAt(BINARY.into())).await;
}

#[test]
fn it_works_without_a_runtime() {
    block_on(use_mods_both_ways());
}

#[tokio::test(flavor = "current_thread")]
async fn it_works_on_a_current_thread_runtime() {
    use_mods_both_ways().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn it_works_in_a_spawned_task_of_a_multi_thread_runtime() {
    fn is_shareable<T: Clone + Send + Sync>() {}
    is_shareable::<(Engine, Session, modrail::Notices)>();
    tokio::spawn(use_mods_both_ways()).await.unwrap();
}

#[test]
fn forgetting_the_worker_line_is_a_clear_error() {
    assert_eq!(Engine::new(Isolation::Process).unwrap_err(), Error::NoWorkerEntry);
}

#[test]
fn real_deadlines_ring() {
    let (scratch, mut profile) = (Scratch::default(), Profile::core());
    (profile.limits.layer, profile.limits.root) =
        (Duration::from_millis(200), Duration::from_millis(500));
    let stuck = "on('command.run', () => new Promise(() => {}));";
    let mods = [("registrar", &*registrar(&["go"])), ("a", stuck), ("b", stuck), ("c", stuck)];
    let session = block_on(
        scratch.session(&Engine::new(Isolation::Thread).unwrap(), &mods).profile(profile).start(),
    )
    .unwrap();
    assert!(matches!(
        block_on(session.command("go", "").into_future()),
        Err(Error::TimedOut { .. })
    ));
    assert!(
        matches!(session.notices().try_next(), Some(Notice::HookFailed { plugin, .. }) if plugin == "a")
    );
}
