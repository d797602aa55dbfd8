//! The check survives any text, and no literal can hide a nested quantifier or pass for one.
#![no_main]

use modrail_bus::matcher::Regex;

libfuzzer_sys::fuzz_target!(|input: (&str, u8)| {
    let (text, flags) = (input.0, ["", "u", "v"][usize::from(input.1 % 3)]);
    let _ = Regex::new(text, flags);
    let escape = |c: char| if c.is_ascii_punctuation() { format!("\\{c}") } else { c.to_string() };
    let literal: String = text.chars().map(escape).collect();
    assert!(Regex::new(&format!("(x{literal}[{literal}])+"), flags).is_ok());
    assert!(Regex::new(&format!("({literal}x+[{literal}])*"), flags).is_err());
});
