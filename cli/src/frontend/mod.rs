//! Where turns come from: `-p`, a pipe, or a terminal.

mod piped;
mod repl;

use std::io::IsTerminal;
use std::process::ExitCode;
use std::rc::Rc;

use modrail::CancellationToken;

use crate::agent::{Approver, Nobody};
use crate::args::{HostArgs, InputFormat};
use crate::home::Home;
use crate::host::Host;
use crate::signals::{INTERRUPTED, Signals};

const PASSED_CALL_LIMIT: u8 = 55;

/// Runs one turn to its result. A signal cancels it, and so does `interrupted`.
async fn take_turn(
    host: &mut Host,
    line: &str,
    signals: &mut Signals,
    interrupted: impl Future<Output = ()>,
) -> bool {
    let cancel = CancellationToken::new();
    let mut turn = std::pin::pin!(host.turn(line, &cancel));
    tokio::select! {
        biased;
        succeeded = &mut turn => return succeeded,
        () = signals.next() => {}
        () = interrupted => {}
    }
    cancel.cancel();
    turn.await
}

pub async fn run(home: Home, args: HostArgs) -> anyhow::Result<ExitCode> {
    let (prompt, format) = (args.prompt.clone(), args.input_format);
    let is_interactive =
        prompt.is_none() && format == InputFormat::Text && std::io::stdin().is_terminal();
    let terminal = is_interactive
        .then(|| repl::Terminal::open(home.path().join("history")))
        .transpose()?
        .map(Rc::new);
    let approver =
        terminal.clone().map_or(Rc::new(Nobody) as Rc<dyn Approver>, |terminal| terminal);
    let mut signals = Signals::listen()?;
    let mut host = tokio::select! {
        host = Host::start(home, args, approver) => host?,
        () = signals.next() => return Ok(INTERRUPTED.into()),
    };
    let succeeded = match (prompt, terminal) {
        (Some(prompt), _) => {
            Ok(take_turn(&mut host, &prompt, &mut signals, std::future::pending()).await)
        }
        (None, Some(terminal)) => {
            repl::run(&mut host, &terminal, &mut signals).await.map(|()| true)
        }
        (None, None) => Ok(piped::run(&mut host, format, &mut signals).await),
    };
    let has_passed_call_limit = host.has_passed_call_limit;
    host.shutdown().await;
    if has_passed_call_limit {
        return Ok(PASSED_CALL_LIMIT.into());
    }
    Ok(if signals.must_exit { INTERRUPTED.into() } else { u8::from(!succeeded?).into() })
}
