//! The `modrail` command: an example host, built on the library's public API alone.

mod agent;
mod args;
mod frontend;
mod home;
mod host;
mod output;
mod save;

use std::process::ExitCode;

use clap::Parser;

use self::args::{Args, Subcommand};
use self::home::Home;

/// The whole program. It is a library function so that the test crate can build the same binary.
pub fn main() -> ExitCode {
    modrail::run_worker_if_asked();
    run(Args::parse()).unwrap_or_else(|error| {
        output::warn(&format!("{error:#}"));
        ExitCode::FAILURE
    })
}

fn run(args: Args) -> anyhow::Result<ExitCode> {
    let home = Home::locate()?;
    match args.subcommand {
        Some(Subcommand::Extensions(action)) => home::extensions::run(&home, action)?,
        Some(Subcommand::Trust { revoke }) => home::trust(&home, !revoke)?,
        None => {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            let code = runtime.block_on(frontend::run(home, args.session));
            // A cancelled file tool may still be blocked, and must not hold up the exit.
            runtime.shutdown_background();
            return code;
        }
    }
    Ok(ExitCode::SUCCESS)
}
