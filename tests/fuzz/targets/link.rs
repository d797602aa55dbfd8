//! Nothing that a worker sends can panic its parent.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| modrail_actors::fuzzing::hear_from_worker(bytes));
