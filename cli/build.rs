//! Lays the release binary out for a quick start, which the host and each worker pay for.

use std::env::var;
use std::io;
use std::process::Command;

/// The functions that a start runs. A name that is out of date is ignored.
const START_UP: &str = "link/start-up.txt";
/// Code that a start runs much of. Only the standard library has symbols that begin with `_R`.
const WHOLE: &str = "
    *(.text.startup* .text._R* .text.unlikely._R* .text._ZN4sha2* .text._ZN13rquickjs_core*)
    *quickjs.o(.text*) *dtoa.o(.text*) *libregexp.o(.text*) *libmodrail_bus-*(.text*)";

fn glibc_version() -> Option<(u32, u32)> {
    let said = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout;
    let mut numbers = str::from_utf8(&said).ok()?.trim().strip_prefix("glibc ")?.split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

/// Puts those functions side by side. Strewn over the binary, they make the kernel map 7 MiB of it.
fn linker_script() -> io::Result<String> {
    let names = std::fs::read_to_string(START_UP)?;
    let names = names.lines().filter(|line| !line.starts_with('#'));
    let sections: String =
        names.map(|name| format!(".text.{name}* .text.unlikely.{name}*\n")).collect();
    Ok(format!("SECTIONS {{ .text.start_up : {{ *({sections}) {WHOLE} }} }} INSERT BEFORE .text;"))
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={START_UP}");
    let is_native_release =
        var("HOST") == var("TARGET") && var("PROFILE").as_deref() == Ok("release");
    // GNU ld and lld read the script, but mold and gold do not.
    let has_usual_linker = var("RUSTC_LINKER").is_err()
        && !var("CARGO_ENCODED_RUSTFLAGS").is_ok_and(|flags| flags.contains("link"));
    // Older versions cannot load packed relocations.
    if is_native_release && has_usual_linker && glibc_version() >= Some((2, 36)) {
        let script = format!("{}/start-up.ld", var("OUT_DIR").map_err(io::Error::other)?);
        std::fs::write(&script, linker_script()?)?;
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
        println!("cargo::rustc-link-arg-bins=-T{script}");
    }
    Ok(())
}
