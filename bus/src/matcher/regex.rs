//! The check that a matcher's regular expression must pass.

use std::fmt;

use super::MatcherError;

/// A JavaScript regular expression that is stateless and has no nested quantifier.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Regex {
    source: String,
    flags: String,
}

impl Regex {
    /// Checks a regular expression that JavaScript has already accepted.
    pub fn new(source: &str, flags: &str) -> Result<Self, MatcherError> {
        let regex = Self { source: source.to_owned(), flags: flags.to_owned() };
        if flags.contains(['g', 'y']) {
            Err(MatcherError::Stateful(regex))
        } else if has_nested_quantifier(source.as_bytes(), flags) {
            Err(MatcherError::NestedQuantifier(regex))
        } else {
            Ok(regex)
        }
    }

    /// The text between the slashes.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The letters after them.
    pub fn flags(&self) -> &str {
        &self.flags
    }
}

impl fmt::Display for Regex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "/{}/{}", self.source, self.flags)
    }
}

/// Whether a group that holds `*`, `+` or `{n}` is itself followed by one.
fn has_nested_quantifier(mut rest: &[u8], flags: &str) -> bool {
    let is_unicode = flags.contains(['u', 'v']);
    // For each open group: whether its parent held a repetition when it began.
    let mut parents = Vec::new();
    let (mut repeats, mut follows_repeating_group) = (false, false);
    while let [byte, after @ ..] = rest {
        let is_repetition = matches!(byte, b'*' | b'+') || (*byte == b'{' && starts_count(after));
        if is_repetition && follows_repeating_group {
            return true;
        }
        repeats |= is_repetition;
        follows_repeating_group = *byte == b')' && repeats;
        rest = match (byte, after) {
            (b'\\', [b'u' | b'p' | b'P', b'{', inside @ ..]) if is_unicode => inside,
            (b'\\', [_, escaped @ ..]) => escaped,
            (b'[', _) => after_class(after, flags.contains('v')),
            (b'(', _) => {
                parents.push(std::mem::take(&mut repeats));
                after
            }
            (b')', _) => {
                repeats |= parents.pop().unwrap_or(false);
                after
            }
            _ => after,
        };
    }
    false
}

/// Whether `n}`, `n,}` or `n,m}` comes next. Any other brace is a literal.
fn starts_count(text: &[u8]) -> bool {
    let length = text.iter().take_while(|byte| byte.is_ascii_digit() || **byte == b',').count();
    text.first().is_some_and(u8::is_ascii_digit) && text.get(length) == Some(&b'}')
}

fn after_class(mut rest: &[u8], classes_nest: bool) -> &[u8] {
    let mut depth = 1;
    while let ([byte, after @ ..], 1..) = (rest, depth) {
        rest = after;
        match byte {
            b'\\' => rest = after.get(1..).unwrap_or_default(),
            b'[' if classes_nest => depth += 1,
            b']' => depth -= 1,
            _ => {}
        }
    }
    rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_quantifiers_are_found() {
        for source in ["(a+)+", "(a|b+)*", "(a{2}){3}", "((a*)b)+", "(?:x*){2,}", r"(\\+)+"] {
            assert!(Regex::new(source, "").is_err(), "{source}");
        }
    }

    #[test]
    fn lookalikes_are_accepted() {
        for source in ["(a+)?", "(ab)+c*", "[(+]+", r"(a\+)+", r"\(a+\)+", "(a{x})+", "a+(b)+"] {
            assert!(Regex::new(source, "").is_ok(), "{source}");
        }
        assert!(Regex::new(r"(\u{41})+", "u").is_ok());
        assert!(Regex::new("([[a]+])+", "v").is_ok());
    }
}
