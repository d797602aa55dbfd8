//! Turns from a person, and what Mods do while that person is typing.

use std::time::Duration;

use rustyline::error::ReadlineError;

use super::host::Host;
use super::take_turn;
use super::terminal::Terminal;
use crate::signals::Signals;
use crate::{above_prompt, output, stdio};

/// A Mod that draws without a pause is drawn this often.
const REDRAW_PAUSE: Duration = Duration::from_millis(50);

/// Reads a line. Meanwhile the band is kept current, and the Mods' own prompts run.
async fn read_turn(
    host: &mut Host,
    terminal: &Terminal,
    signals: &mut Signals,
) -> rustyline::Result<String> {
    let band = host.band().await;
    stdio::write_out(&band);
    above_prompt::begin(&band);
    let mut typed = std::pin::pin!(terminal.read_turn(host.command_names().await));
    let line = loop {
        tokio::select! {
            line = &mut typed => break line,
            () = signals.next() => {}
            () = host.changed() => {
                let mut entered = None;
                let interrupted = async {
                    entered = Some((&mut typed).await);
                    // A line waits for the Mod's turn, and Ctrl-C or Ctrl-D cancels that.
                    if matches!(entered, Some(Ok(_))) {
                        std::future::pending::<()>().await;
                    }
                };
                if host.has_queued() {
                    take_turn(host, None, signals, interrupted).await;
                }
                if let Some(line) = entered {
                    break line;
                }
                above_prompt::replace_band(&host.band().await);
                tokio::time::sleep(REDRAW_PAUSE).await;
            }
        }
        if signals.must_exit || host.wants_to_quit {
            break Err(ReadlineError::Eof);
        }
    };
    stdio::write_out(&above_prompt::end());
    line
}

pub async fn run(
    host: &mut Host,
    terminal: &Terminal,
    signals: &mut Signals,
) -> anyhow::Result<()> {
    // The editor may be in raw mode when a signal ends the run.
    let modes = rustix::termios::tcgetattr(std::io::stdin())?;
    output::say("Type /help for the commands. Ctrl-C cancels a turn, and Ctrl-D leaves.");
    while !host.wants_to_quit && !signals.must_exit {
        if terminal.take_abandoned_question() {
            output::warn("that question no longer stands; press Enter");
        }
        match read_turn(host, terminal, signals).await {
            Ok(line) if !line.trim().is_empty() => {
                take_turn(host, Some(&line), signals, std::future::pending()).await;
            }
            Ok(_) | Err(ReadlineError::Interrupted) => {}
            Err(ReadlineError::Eof) => break,
            Err(error) => return Err(error.into()),
        }
    }
    let _ =
        rustix::termios::tcsetattr(std::io::stdin(), rustix::termios::OptionalActions::Now, &modes);
    Ok(())
}
