//! What the tests and benchmarks share: scratch folders with Mods in them, and a look at processes.

pub mod cli;
pub mod hostile;
pub mod procfs;
pub mod rpc;

use std::path::{Path, PathBuf};

use modrail::{Engine, SessionBuilder};
use serde_json::{Value as Json, json};

/// The root of the checkout.
pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The body of a Mod that registers these commands and nothing else.
pub fn registrar(names: &[&str]) -> String {
    format!(
        "on('session.start', async ($, e, next) => {{
           for (const name of {names:?}) await $.command.register({{ name, description: 'A test' }});
           return next(e);
         }});"
    )
}

/// A folder that is removed when it is dropped.
#[derive(Debug)]
pub struct Scratch(tempfile::TempDir);

impl Default for Scratch {
    fn default() -> Self {
        Self(tempfile::tempdir().unwrap())
    }
}

impl Scratch {
    /// A path inside it.
    pub fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    /// Writes a file, and the folders above it.
    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        let path = self.path(relative);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    /// A file's text, if there is such a file.
    pub fn read(&self, relative: &str) -> Option<String> {
        std::fs::read_to_string(self.path(relative)).ok()
    }

    /// Writes a plugin whose manifest has these fields beside its name and version.
    pub fn plugin(&self, name: &str, fields: &Json) -> PathBuf {
        let mut manifest = json!({ "name": name, "version": "1.0.0" });
        manifest.as_object_mut().unwrap().extend(fields.as_object().cloned().unwrap_or_default());
        self.write(&format!("{name}/.claude-plugin/plugin.json"), manifest.to_string());
        self.path(name)
    }

    /// Writes a Mod whose one module is `hooks/ENTRY`.
    pub fn mod_with_entry(&self, name: &str, entry: &str, source: impl AsRef<[u8]>) -> PathBuf {
        self.write(
            &format!("{name}/hooks/hooks.json"),
            json!({ "modules": [format!("./{entry}")] }).to_string(),
        );
        self.write(&format!("{name}/hooks/{entry}"), source);
        self.plugin(name, &Json::Null)
    }

    /// Writes a Mod from the body of its `register(on, options)`, which starts on line 2.
    pub fn mod_with_body(&self, name: &str, body: &str) -> PathBuf {
        self.mod_with_entry(
            name,
            "register.js",
            format!("export function register(on, options) {{\n{body}\n}}\n"),
        )
    }

    /// Describes a session of these Mods, each a name and a body.
    pub fn session(&self, engine: &Engine, mods: &[(&str, &str)]) -> SessionBuilder {
        mods.iter().fold(engine.session(), |builder, (name, body)| {
            builder.plugin_dir(self.mod_with_body(name, body))
        })
    }
}

/// Waits for something that another process or thread is about to do.
#[track_caller]
pub fn eventually(what: &str, mut has_happened: impl FnMut() -> bool) {
    for _ in 0..6000 {
        if has_happened() {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    panic!("this never happened: {what}");
}
