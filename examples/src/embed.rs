//! Loads a Mod and runs its command.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), modrail::Error> {
    modrail::run_worker_if_asked();
    let engine = modrail::Engine::new(modrail::Isolation::Process)?;
    let session = engine.session().plugin_dir("examples/hello-mod").start().await?;
    println!("{}", session.command("hello", "world").await?.text);
    session.shutdown().await;
    Ok(())
}
