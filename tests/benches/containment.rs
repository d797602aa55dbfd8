//! How soon the CLI answers an interrupt of each hostile guest, and gives its word on each hostile
//! source.

use std::time::Instant;

use modrail_tests::cli::Machine;
use modrail_tests::hostile::{self, GUESTS, Interrupted};

fn main() {
    let machine = Machine::new(env!("CARGO_BIN_EXE_modrail-under-test"));
    for (name, guest) in GUESTS.iter().chain(hostile::FULL_GUESTS) {
        let Interrupted { result, delay, .. } = hostile::interrupt(&machine, "full", guest);
        println!(
            "{name:28}{:5} ms  {}",
            delay.as_millis(),
            result.map_or_else(|error| error, |_| "failed by itself".to_owned())
        );
    }
    for (name, source) in hostile::shapes(256 << 10) {
        machine.scratch.mod_with_entry("shape", "a.ts", source);
        let start = Instant::now();
        let finished = machine.run(&["--plugin-dir", "../shape", "-p", "/help"]);
        println!(
            "{name:42}{:5} ms  {}",
            start.elapsed().as_millis(),
            finished.err.rsplit(": ").next().unwrap_or_default().trim()
        );
    }
}
