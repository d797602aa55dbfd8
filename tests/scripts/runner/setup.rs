//! The orders that describe a session before it starts.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use modrail::{
    Activation, Consent, Engine, Plugin, Profile, Scope, SessionBuilder, Settings, ToolAlias,
    ToolLane,
};
use modrail_tests::{Scratch, registrar};
use serde_json::Value as Json;

use crate::script::Order;

pub struct Setup {
    pub scratch: Scratch,
    pub disabled: Arc<Mutex<HashSet<String>>>,
    /// Each plugin's folder, and its marketplace if it has one.
    plugins: Vec<(String, Option<String>)>,
    settings: Settings,
    profile: Profile,
    activation: Activation,
    consent: Consent,
    max_tool_calls: u64,
    is_quiet: bool,
    /// The plugin that is in the prepend tier.
    prepended: String,
}

pub fn json(text: &str) -> Json {
    if text.is_empty() {
        Json::Null
    } else {
        serde_json::from_str(text).unwrap_or_else(|error| panic!("{text}: {error}"))
    }
}

/// `name<3>` stands for `name0`, `name1` and `name2`. Gives each with its number.
fn repeated(name: &str) -> Vec<(String, usize)> {
    let Some((stem, rest)) = name.split_once('<') else { return vec![(name.to_owned(), 0)] };
    let (count, suffix) = rest.split_once('>').unwrap();
    (0..count.parse().unwrap()).map(|at| (format!("{stem}{at}{suffix}"), at)).collect()
}

impl Setup {
    pub fn new() -> Self {
        Self {
            scratch: Scratch::default(),
            disabled: Arc::default(),
            plugins: Vec::new(),
            settings: Settings::default(),
            profile: Profile::core(),
            activation: Activation::default(),
            consent: Consent::Named,
            max_tool_calls: u64::MAX,
            is_quiet: false,
            prepended: String::new(),
        }
    }

    /// Tells whether the order was one of set-up.
    pub fn obey(&mut self, order: &Order) -> bool {
        let (name, rest) = order.split();
        match order.verb.as_str() {
            "commands" => {
                self.scratch.mod_with_body(
                    "registrar",
                    &registrar(&order.rest.split(' ').collect::<Vec<_>>()),
                );
                self.plugins.push(("registrar".to_owned(), None));
            }
            "mod" | "plugin" => {
                let (name, marketplace) = name
                    .split_once('@')
                    .map_or((name, None), |(name, at)| (name, Some(at.to_owned())));
                for (name, _) in repeated(name) {
                    if order.verb == "mod" {
                        self.scratch.mod_with_body(&name, order.body.trim_end());
                    }
                    self.scratch.plugin(&name, &json(rest));
                    self.plugins.push((name, marketplace.clone()));
                }
            }
            "folder" => self.plugins.push((name.to_owned(), None)),
            "file" => repeated(name).into_iter().for_each(|(path, at)| {
                let text = order.body.replace("<next>", &(at + 1).to_string());
                let padding = rest.parse().map_or(0, |size: usize| size - text.len());
                self.scratch.write(&path, text + &" ".repeat(padding));
            }),
            "link" => std::os::unix::fs::symlink(rest, self.scratch.path(name)).unwrap(),
            "settings" => {
                let scopes = [
                    ("defaults", Scope::SystemDefaults),
                    ("user", Scope::User),
                    ("workspace", Scope::Workspace),
                    ("system", Scope::System),
                ];
                let scope = scopes.into_iter().find(|(word, _)| *word == name).expect("a scope").1;
                self.settings = self.settings.clone().with(scope, json(rest)).unwrap();
            }
            "host" => self.set_host(name, rest),
            "quiet" => self.is_quiet = true,
            _ => return false,
        }
        true
    }

    fn set_host(&mut self, name: &str, value: &str) {
        match name {
            "full" => self.profile = Profile::full(),
            "aliases" => {
                let printed = serde_json::json!({ "stdout": "", "stderr": "" });
                let shell = ToolAlias::new("run_shell_command", "Bash").argument("line", "command");
                self.profile.tool_aliases.push(shell.result(&printed, "stdout"));
            }
            "prepend" => self.prepended = value.to_owned(),
            "installed" => self.consent = Consent::Installed,
            "trusted" => self.activation.is_trusted = true,
            "safe-mode" => self.activation.is_safe_mode = true,
            "bare" => self.activation.is_bare = true,
            "unsupported" => self.activation.is_unsupported_entry_point = true,
            "max-tool-calls" => self.max_tool_calls = value.parse().unwrap(),
            "hears-children" => self.profile.rules.hears_child_agents = true,
            "counts-only-mod-time" => self.profile.rules.root_limit_counts_host_time = false,
            "overlaps-calls" => self.profile.rules.tool_lane = ToolLane::Overlap,
            "lane-for-heard-calls" => self.profile.rules.tool_lane = ToolLane::HeardCalls,
            _ => panic!("unknown order: host {name}"),
        }
    }

    /// Forgets the plugins and settings, so that one script can show several starts.
    pub fn reset(&mut self) {
        *self = Self { is_quiet: self.is_quiet, ..Self::new() };
    }

    pub fn builder(&self, engine: &Engine) -> Result<SessionBuilder, modrail::Error> {
        let mut builder = (engine.session().manual_clock().trace(!self.is_quiet))
            .cwd("/workspace")
            .built_in_commands(["help"])
            .profile(self.profile.clone())
            .serve("session.redact", |call| async move {
                Ok(format!("{} for {}", call.input, call.plugin.unwrap_or_default()).into())
            })
            .serve("clock.sleep", |_| std::future::pending())
            .serve("session.usage", |_| std::future::pending())
            .serve("turn.step", |call| async move {
                for text in ["one", "two"] {
                    call.chunks.send(&serde_json::json!({ "kind": "text", "text": text })).await?;
                }
                Ok(serde_json::json!({ "answer": call.input["model"] }))
            })
            .settings(self.settings.clone())
            .activation(self.activation)
            .max_tool_calls(self.max_tool_calls);
        for (folder, marketplace) in &self.plugins {
            let (disabled, name) = (Arc::clone(&self.disabled), folder.clone());
            let mut plugin = Plugin::open(self.scratch.path(folder))?
                .enabled_while(move || !disabled.lock().unwrap().contains(&name));
            if let Some(marketplace) = marketplace {
                plugin = plugin.in_marketplace(marketplace);
            }
            if *folder == self.prepended {
                plugin = plugin.in_tier(modrail::Tier::Prepend);
            }
            builder = builder.plugin(plugin, self.consent);
        }
        Ok(builder)
    }
}
