//! What an operator lets a Mod do.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// `pluginConfigs.NAME.grants`. It is written as JSON, without its empty parts.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an object")]
#[non_exhaustive]
pub struct Grants {
    /// Files and folders to read. A relative path starts at the workspace.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub read: Vec<PathBuf>,
    /// Files and folders to write.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub write: Vec<PathBuf>,
    /// Variables of the environment.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub env: Vec<String>,
    /// Programs, as `argv[0]` spells them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub run: Vec<String>,
    /// Hosts, each with its port unless that is the scheme's usual one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub net: Vec<String>,
    /// The host's tools that it may call, by the host's names or Claude Code's.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<String>,
    /// Whether it may ask the host's model.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub model: bool,
}

fn is_same_path(one: &Path, other: &Path) -> bool {
    one.strip_prefix(".").unwrap_or(one) == other.strip_prefix(".").unwrap_or(other)
}

impl Grants {
    /// A shell's spelling of a path would match nothing.
    pub(crate) fn check_paths(&self) -> Result<(), String> {
        let is_of_shell =
            |path: &&PathBuf| path.starts_with("~") || path.to_string_lossy().contains('*');
        self.read.iter().chain(&self.write).find(is_of_shell).map_or(Ok(()), |path| {
            Err(format!("the grant {path:?} cannot have `~` or `*`; a folder's own path covers all inside it"))
        })
    }

    /// Adds all that `other` grants.
    pub fn add(&mut self, other: &Self) {
        self.remove(other);
        self.read.extend_from_slice(&other.read);
        self.write.extend_from_slice(&other.write);
        self.env.extend_from_slice(&other.env);
        self.run.extend_from_slice(&other.run);
        self.net.extend_from_slice(&other.net);
        self.tools.extend_from_slice(&other.tools);
        self.model |= other.model;
    }

    /// Takes out each entry that `other` has too.
    pub fn remove(&mut self, other: &Self) {
        self.read.retain(|path| !other.read.iter().any(|named| is_same_path(path, named)));
        self.write.retain(|path| !other.write.iter().any(|named| is_same_path(path, named)));
        self.env.retain(|name| !other.env.contains(name));
        self.run.retain(|program| !other.run.contains(program));
        self.net.retain(|host| !other.net.contains(host));
        self.tools.retain(|tool| !other.tools.contains(tool));
        self.model &= !other.model;
    }

    /// Each entry by itself, and what it lets a Mod do, such as "run git".
    pub fn each(&self) -> Vec<(String, Self)> {
        let place = |path: &PathBuf| match path.to_string_lossy() {
            shown if shown == "." => "the workspace".to_owned(),
            shown if path.is_relative() => format!("{shown} in the workspace"),
            shown => shown.into_owned(),
        };
        let none = Self::default;
        let read = self.read.iter().map(|path| {
            (format!("read {}", place(path)), Self { read: vec![path.clone()], ..none() })
        });
        let write = self.write.iter().map(|path| {
            (format!("change {}", place(path)), Self { write: vec![path.clone()], ..none() })
        });
        let run = self.run.iter().map(|program| {
            (format!("run {program}"), Self { run: vec![program.clone()], ..none() })
        });
        let net = self
            .net
            .iter()
            .map(|host| (format!("fetch from {host}"), Self { net: vec![host.clone()], ..none() }));
        let env = self.env.iter().map(|name| {
            (format!("use the variable {name}"), Self { env: vec![name.clone()], ..none() })
        });
        let tools = self.tools.iter().map(|tool| {
            (format!("call the tool {tool}"), Self { tools: vec![tool.clone()], ..none() })
        });
        let model =
            self.model.then(|| ("ask the model".to_owned(), Self { model: true, ..none() }));
        read.chain(write).chain(run).chain(net).chain(env).chain(tools).chain(model).collect()
    }
}

impl std::fmt::Display for Grants {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| std::fmt::Error)?)
    }
}
