//! Packs the release binary's relocations, which the host and each worker read at every start.

use std::env::var;
use std::process::Command;

fn glibc_version() -> Option<(u32, u32)> {
    let said = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout;
    let mut numbers = str::from_utf8(&said).ok()?.trim().strip_prefix("glibc ")?.split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is_native_release =
        var("HOST") == var("TARGET") && var("PROFILE").as_deref() == Ok("release");
    // Another linker may lack the option, or be linking for another system's C library.
    let has_usual_linker = var("RUSTC_LINKER").is_err()
        && !var("CARGO_ENCODED_RUSTFLAGS").is_ok_and(|flags| flags.contains("link"));
    // Older versions cannot load packed relocations.
    if is_native_release && has_usual_linker && glibc_version() >= Some((2, 36)) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}
