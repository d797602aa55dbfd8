//! Reading lines of a bounded length.

use std::io::{self, BufRead, Read};

/// How much is kept of each end of a line that is too long.
const KEPT_END: usize = 1 << 10;

pub enum Line {
    /// Without a byte order mark, or white space at its ends.
    Whole(Vec<u8>),
    /// Its two ends. The rest has been skipped.
    TooLong(Vec<u8>),
}

/// The next line, or `None` at the end of the source.
pub fn read(source: &mut impl BufRead, longest: usize) -> io::Result<Option<Line>> {
    let mut bytes = Vec::new();
    let length = source.take(longest as u64).read_until(b'\n', &mut bytes)?;
    if length == 0 {
        return Ok(None);
    }
    if length < longest || bytes.ends_with(b"\n") {
        bytes.truncate(bytes.trim_ascii_end().len());
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii_start();
        bytes.drain(..bytes.len() - text.len());
        return Ok(Some(Line::Whole(bytes)));
    }
    loop {
        let has_ended =
            source.take(1 << 20).read_until(b'\n', &mut bytes)? == 0 || bytes.ends_with(b"\n");
        bytes.drain(KEPT_END..bytes.len().saturating_sub(KEPT_END).max(KEPT_END));
        if has_ended {
            return Ok(Some(Line::TooLong(bytes)));
        }
    }
}
