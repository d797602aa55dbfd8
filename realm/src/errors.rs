//! Exceptions as failures and failures as exceptions, with positions in the author's source.

use modrail_bus::failure::{Failure, Place};
use rquickjs::atom::PredefinedAtom;
use rquickjs::function::This;
use rquickjs::{Exception, IntoJs};

use super::RealmState;
use super::binding::{self, Js, Result};

const LONGEST_MESSAGE: usize = 16 << 10;
const MOST_FRAMES: usize = 16;

/// The parts of a stack line such as `    at name (hooks/a.ts:3:14)`.
struct Frame<'a> {
    before: &'a str,
    place: Place,
    after: &'a str,
}

impl RealmState {
    /// Clears the pending exception and gives it.
    pub(super) fn take_exception(&self, error: rquickjs::Error) -> Js {
        if error.is_exception() {
            return self.ctx.catch();
        }
        error.to_string().into_js(&self.ctx).unwrap_or_else(|_| self.ctx.catch())
    }

    pub(super) fn caught(&self, error: rquickjs::Error) -> Failure {
        self.failure_of(&self.take_exception(error))
    }

    /// Reading what was thrown can throw in turn.
    pub(super) fn failure_of(&self, thrown: &Js) -> Failure {
        let message = self.describe(thrown).unwrap_or_else(|error| {
            self.take_exception(error);
            "it threw a value that cannot be shown".to_owned()
        });
        let message = &message[..message.floor_char_boundary(LONGEST_MESSAGE)];
        Failure { stack: self.stack_of(thrown), ..Failure::threw(message) }
    }

    fn describe(&self, thrown: &Js) -> Result<String> {
        let Some(object) = thrown.as_object() else {
            // That is what QuickJS throws when it has no memory left for an error.
            let hint = if thrown.is_null() { " (or the Mod is out of memory)" } else { "" };
            return Ok(format!("{}{hint}", binding::to_text(thrown)?));
        };
        let (name, message): (Js, Js) =
            (object.get(PredefinedAtom::Name)?, object.get(PredefinedAtom::Message)?);
        if !message.is_string() {
            return Ok(self.outward(thrown)?.to_string());
        }
        let message = binding::to_text(&message)?;
        Ok(match binding::to_text(&name)? {
            text if !name.is_string() || &*text == "Error" => message.to_string(),
            name => format!("{name}: {message}"),
        })
    }

    pub(super) fn stack_of(&self, error: &Js) -> Vec<Place> {
        let Some(prelude) = self.prelude.get().filter(|_| error.is_error()) else {
            return Vec::new();
        };
        let stack = prelude
            .compiled_stack
            .call((This(error.clone()),))
            .and_then(|stack: Js| binding::to_text(&stack));
        let stack = stack.map_err(|error| self.take_exception(error)).unwrap_or_default();
        stack
            .lines()
            .filter_map(|line| self.frame(line))
            .map(|frame| frame.place)
            .take(MOST_FRAMES)
            .collect()
    }

    fn frame<'a>(&self, line: &'a str) -> Option<Frame<'a>> {
        let position = line.strip_suffix(')').unwrap_or(line);
        let mut parts = position.rsplitn(3, ':');
        let (column, row, head) =
            (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?, parts.next()?);
        // A path may have brackets and spaces of its own, so try each place where it could begin.
        let mut starts = head.match_indices(['(', ' ']).map(|(at, _)| at + 1);
        starts.find_map(|start| {
            let place = self.linker.program.locate(&head[start..], row, column)?;
            Some(Frame { before: &head[..start], place, after: &line[position.len()..] })
        })
    }

    /// Rewrites the positions in a stack trace, and leaves the engine's own frames out.
    pub(super) fn authors_stack(&self, compiled: &str) -> String {
        let lines = compiled.lines().filter(|line| !line.contains("modrail:"));
        let rewrite = |line| match self.frame(line) {
            Some(Frame { before, place, after }) => format!("{before}{place}{after}\n"),
            None => format!("{line}\n"),
        };
        lines.map(rewrite).collect()
    }

    pub(super) fn error_for(&self, failure: &Failure) -> Result<Js> {
        Exception::from_message(self.ctx.clone(), &failure.message).map(Exception::into_value)
    }

    pub(super) fn error_or_exception(&self, failure: &Failure) -> Js {
        self.error_for(failure).unwrap_or_else(|error| self.take_exception(error))
    }
}
