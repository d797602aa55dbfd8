//! A pattern that parses prints as it was written, and its negation selects the opposite.
#![no_main]

use modrail_bus::catalogue::Catalogue;
use modrail_bus::pattern::Pattern;

libfuzzer_sys::fuzz_target!(|input: (&str, &str)| {
    let (text, event) = input;
    let Ok(pattern) = Pattern::parse(text) else { return };
    assert_eq!(pattern.to_string(), text);
    let _ = pattern.check_against(&Catalogue::core());
    if let Ok(negation) = Pattern::parse(&format!("!{text}")) {
        assert_ne!(pattern.selects(event), negation.selects(event));
    }
});
