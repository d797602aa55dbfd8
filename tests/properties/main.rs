//! Seeded property tests. A failure names its seed, and the same seed gives the same case.

mod chain;
mod fast_paths;
mod guards;
mod recovery;
mod tools;
