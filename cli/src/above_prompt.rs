//! Output that comes while a person is typing. It goes above their line, and the band stays last.

use parking_lot::Mutex;
use rustyline::ExternalPrinter;

#[derive(Default)]
struct AbovePrompt {
    printer: Option<Box<dyn ExternalPrinter + Send>>,
    is_typing: bool,
    /// The rows of the band that is on the screen, each ending in a line feed.
    band: String,
    /// The editor prints whole lines only.
    open_line: String,
}

static STATE: Mutex<Option<AbovePrompt>> = Mutex::new(None);

impl AbovePrompt {
    fn print(&mut self, lines: &str, band: String) {
        let erase = match self.band.lines().count() {
            0 => String::new(),
            rows => format!("\x1b[{rows}A\x1b[J"),
        };
        self.band = band;
        let text = format!("{erase}{lines}{}", self.band);
        if let Some(printer) = self.printer.as_mut().filter(|_| !text.is_empty()) {
            // The editor adds a line feed to a text that has none, so an erasure steps back for it.
            let _ =
                printer.print(if text.ends_with('\n') { text } else { format!("{text}\x1b[A\n") });
        }
    }
}

pub fn set_printer(printer: Box<dyn ExternalPrinter + Send>) {
    *STATE.lock() = Some(AbovePrompt { printer: Some(printer), ..AbovePrompt::default() });
}

/// The editor is about to read a line, under `band`.
pub fn begin(band: &str) {
    if let Some(state) = &mut *STATE.lock() {
        state.is_typing = true;
        band.clone_into(&mut state.band);
    }
}

/// Gives what has been held back for want of a line's end.
pub fn end() -> String {
    let mut state = STATE.lock();
    let Some(state) = &mut *state else { return String::new() };
    state.is_typing = false;
    std::mem::take(&mut state.open_line)
}

pub fn replace_band(band: &str) {
    if let Some(state) = STATE.lock().as_mut().filter(|state| state.is_typing && state.band != band)
    {
        state.print("", band.to_owned());
    }
}

/// Takes the text if a person is typing, and tells whether it has.
pub fn divert(text: &str) -> bool {
    let mut state = STATE.lock();
    let Some(state) = state.as_mut().filter(|state| state.is_typing) else { return false };
    state.open_line += text;
    if let Some(end) = state.open_line.rfind('\n') {
        let lines: String = state.open_line.drain(..=end).collect();
        state.print(&lines, state.band.clone());
    }
    true
}
