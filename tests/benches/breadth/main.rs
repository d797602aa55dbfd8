//! Each feature through each interface, from launch to a checked answer, with no cache.
//! An argument keeps only the rows that contain it.

mod cases;
mod interfaces;

use std::time::Instant;

use modrail_tests::cli::Machine;

use self::cases::{CASES, Work};
use self::interfaces::{INTERFACES, Interface, echo_server};

const BINARY: &str = env!("CARGO_BIN_EXE_modrail-under-test");
const REPEATS: usize = 3;

/// The best time in milliseconds, unless the interface cannot do the work.
fn time(interface: Interface, work: &Work) -> Option<f64> {
    let once = |_| {
        let machine = Machine::new(BINARY);
        let (mods, began) = (work.write(&machine.scratch), Instant::now());
        let (got, ended) = interface(&machine, &mods, work)?;
        assert_eq!(got, work.expected);
        Some((ended - began).as_secs_f64() * 1e3)
    };
    (0..REPEATS).map(once).collect::<Option<Vec<_>>>()?.into_iter().min_by(f64::total_cmp)
}

fn main() {
    modrail::run_worker_if_asked();
    let filter = std::env::args().skip(1).find(|word| !word.starts_with("--")).unwrap_or_default();
    if filter == interfaces::ECHO_SERVER {
        return echo_server();
    }
    println!("| Milliseconds | Sizes | {} |", INTERFACES.map(|(name, _)| name).join(" | "));
    println!("{}|", "|---".repeat(2 + INTERFACES.len()));
    for (name, sizes, make) in CASES.iter().filter(|(name, ..)| name.contains(&filter)) {
        let cells =
            INTERFACES.map(|(_, interface)| match sizes.map(|size| time(interface, &make(size))) {
                [Some(usual), Some(large)] => format!("{usual:.0} / {large:.0}"),
                _ => String::new(),
            });
        println!("| {name} | {} / {} | {} |", sizes[0], sizes[1], cells.join(" | "));
    }
}
