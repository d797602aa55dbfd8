//! The `modrail` command: an example host, built on the library's public API alone.

mod above_prompt;
mod args;
mod attach;
mod author;
#[cfg(test)]
mod book_tables;
mod inspect;
mod lines;
mod manage;
mod mcp;
mod output;
mod repl;
mod rpc;
mod serve;
mod signals;
mod stdio;
mod watch;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use modrail::home::Home;

use self::args::{Args, Subcommand};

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

/// Runs a front end that passes tools' results on, which can be large, for as long as an agent runs.
fn relay(work: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
    modrail::keep_freed_memory();
    block_on(work)
}

fn run(args: Args) -> anyhow::Result<ExitCode> {
    let status = |succeeded: bool| u8::from(!succeeded).into();
    match args.subcommand {
        Some(Subcommand::Test(args)) => return block_on(author::test(&args)).map(status),
        Some(Subcommand::Validate(args)) => return block_on(author::validate(&args)).map(status),
        Some(Subcommand::Fire { event, json, mut host }) => {
            host.prompt = Some(format!("/fire {event} {json}"));
            return block_on(repl::run(Home::locate()?, host));
        }
        Some(Subcommand::Mcp(args)) => relay(mcp::run(args))?,
        Some(Subcommand::Serve { isolation }) => relay(serve::run(isolation.isolation()))?,
        Some(Subcommand::EmptyMcpServer) => block_on(mcp::serve_nothing())?,
        Some(Subcommand::Attach { target, plugin_dir }) => {
            block_on(attach::attach(target, plugin_dir))?
        }
        Some(Subcommand::Detach(target)) => attach::detach(&target)?,
        Some(Subcommand::Doctor) => return block_on(attach::doctor()).map(status),
        Some(Subcommand::Hook { event, attachment }) => attach::hook(&event, &attachment)?,
        Some(Subcommand::Resident { attachment, agent_process }) => {
            relay(attach::reside(&attachment, agent_process))?
        }
        Some(Subcommand::Init { dir, template }) => author::init(&dir, template)?,
        Some(Subcommand::Types { dir }) => author::types(&dir)?,
        Some(Subcommand::Extensions(action)) => manage::extensions(&Home::locate()?, action)?,
        Some(Subcommand::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Args::command(), "modrail", &mut script);
            stdio::write_out(&String::from_utf8_lossy(&script));
        }
        Some(Subcommand::Trust { revoke }) => manage::trust(&Home::locate()?, !revoke)?,
        None => return block_on(repl::run(Home::locate()?, args.host)),
    }
    Ok(ExitCode::SUCCESS)
}
