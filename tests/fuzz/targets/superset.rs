//! The automaton of a pattern never rules out the place at which QuickJS finds a match.
#![no_main]

use rquickjs::{Context, Function, Runtime};

libfuzzer_sys::fuzz_target!(|input: (&str, u8, &str)| {
    let (source, flag_bits, text) = input;
    let flags = "imsu".chars().enumerate().filter(|(bit, _)| flag_bits >> bit & 1 == 1);
    let flags: String = flags.map(|(_, flag)| flag).collect();
    let runtime = Runtime::new().unwrap();
    let mut polls = 0;
    runtime.set_interrupt_handler(Some(Box::new(move || {
        polls += 1;
        polls > 100
    })));
    let found: Option<Vec<String>> = Context::full(&runtime).unwrap().with(|ctx| {
        let search = "(source, flags, text) => { const regexp = RegExp(source, flags); return [regexp.source, `${text.search(regexp)}`]; }";
        ctx.eval::<Function, _>(search).unwrap().call((source, &*flags, text)).ok()
    });
    if let Some([source, index]) = found.as_deref()
        && let Ok(index) = index.parse::<usize>()
    {
        let first = modrail_realm::fuzzing::first_possible_match(source, &flags, text);
        assert!(first.is_some_and(|first| first <= index), "{first:?} is after {index}");
    }
});
