//! Turns the engine's own JavaScript into bytecode, so that no worker has to parse it.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use rquickjs::module::WriteOptions;
use rquickjs::{CatchResultExt, Context, Module, Runtime};

const GUEST: &str = "guest";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={GUEST}");
    let out = PathBuf::from(std::env::var_os("OUT_DIR").ok_or("cargo sets OUT_DIR")?);
    let (context, mut table) = (Context::full(&Runtime::new()?)?, String::new());
    for (at, entry) in walkdir::WalkDir::new(GUEST).sort_by_file_name().into_iter().enumerate() {
        let path = entry?.into_path();
        let relative = path.strip_prefix(GUEST).ok().and_then(Path::to_str);
        let Some(name) = relative.and_then(|relative| relative.strip_suffix(".js")) else {
            continue;
        };
        let (source, file) = (std::fs::read(&path)?, out.join(format!("{at}.bytecode")));
        let bytecode = context.with(|ctx| {
            let options = WriteOptions { strip_source: true, ..WriteOptions::default() };
            let module = Module::declare(ctx.clone(), format!("modrail:{name}"), source);
            module
                .and_then(|module| module.write(options))
                .catch(&ctx)
                .map_err(|why| why.to_string())
        })?;
        std::fs::write(&file, bytecode)?;
        writeln!(table, "({name:?}, include_bytes!({file:?})),")?;
    }
    Ok(std::fs::write(out.join("parts.rs"), format!("&[{table}]"))?)
}
