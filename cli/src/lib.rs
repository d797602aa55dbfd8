//! The `modrail` command: an example host, built on the library's public API alone.

mod agent;
mod args;
mod author;
mod consent;
mod frontend;
mod home;
mod host;
mod live;
mod mcp;
mod output;
mod recipe;
mod rpc;
mod rules;
mod save;
mod screen;
mod serve;
mod signals;
mod stdio;
mod watch;

use std::process::ExitCode;

use clap::Parser;

use self::args::{Args, Subcommand};
use self::home::Home;

/// The whole program. It is a library function so that the test crate can build the same binary.
pub fn main() -> ExitCode {
    modrail::run_worker_if_asked();
    let status = run(Args::parse()).unwrap_or_else(|error| {
        output::warn(&format!("{error:#}"));
        ExitCode::FAILURE
    });
    let Some(error) = stdio::lost() else { return status };
    // A closed pipe is the reader's own choice, so it needs no message.
    if error.kind() != std::io::ErrorKind::BrokenPipe {
        output::warn(&format!("some output could not be written: {error}"));
    }
    if status == ExitCode::SUCCESS { ExitCode::FAILURE } else { status }
}

fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = tokio::task::LocalSet::new().block_on(&runtime, work);
    // A cancelled file tool may still be blocked, and must not hold up the exit.
    runtime.shutdown_background();
    result
}

fn run(args: Args) -> anyhow::Result<ExitCode> {
    let status = |succeeded: bool| u8::from(!succeeded).into();
    match args.subcommand {
        Some(Subcommand::Test(args)) => return block_on(author::test(&args)).map(status),
        Some(Subcommand::Validate(args)) => return block_on(author::validate(&args)).map(status),
        Some(Subcommand::Fire { event, json, mut host }) => {
            host.prompt = Some(format!("/fire {event} {json}"));
            return block_on(frontend::run(Home::locate()?, host));
        }
        Some(Subcommand::Mcp(args)) => block_on(mcp::run(Home::locate()?, args))?,
        Some(Subcommand::Serve { isolation }) => block_on(serve::run(isolation.isolation()))?,
        Some(Subcommand::Init { dir }) => author::init(&dir)?,
        Some(Subcommand::Extensions(action)) => home::extensions::run(&Home::locate()?, action)?,
        Some(Subcommand::Trust { revoke }) => home::trust(&Home::locate()?, !revoke)?,
        None => return block_on(frontend::run(Home::locate()?, args.host)),
    }
    Ok(ExitCode::SUCCESS)
}
