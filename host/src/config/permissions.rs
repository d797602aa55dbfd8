//! `permissions.allow`, `ask` and `deny` in the settings.

use modrail_bus::tool::Verdict;
use modrail_compiler::Settings;
use serde::Deserialize;

use crate::Error;

/// The operator's rules about whole tools, by the host's names.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Permissions {
    allow: Vec<String>,
    ask: Vec<String>,
    deny: Vec<String>,
}

/// A server's name as it is spelt in `mcp__SERVER__TOOL`.
pub fn plain_server_name(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

/// `mcp__SERVER` and `mcp__SERVER__*` cover all of a server's tools, and `edit` covers `write_file`.
fn covers(rule: &str, tool: &str) -> bool {
    let is_of_server = || {
        let rule = rule.strip_prefix("mcp__")?;
        let (server, named) = rule.split_once("__").unwrap_or((rule, "*"));
        let rest = tool.strip_prefix("mcp__")?;
        let own = [server, &plain_server_name(server)]
            .into_iter()
            .find_map(|server| rest.strip_prefix(server)?.strip_prefix("__"))?;
        Some(named == "*" || named == own)
    };
    rule == tool || (rule == "edit" && tool == "write_file") || is_of_server() == Some(true)
}

impl Permissions {
    /// `synonyms` has the host's name of a tool, and Claude Code's.
    pub(crate) fn read(settings: &Settings, synonyms: &[(&str, &str)]) -> Result<Self, Error> {
        let in_host_names = |rules: Vec<String>| {
            let mut names = Vec::new();
            for rule in rules {
                let server = rule.strip_suffix("__*").filter(|_| rule.starts_with("mcp__"));
                if server.unwrap_or(&rule).contains(['(', '*']) {
                    return Err(Error::Config(format!(
                        "permissions: {rule:?} has a pattern, but a rule is a tool's name; use a Mod to look at arguments"
                    )));
                }
                let is_meant =
                    |standard: &str| standard == rule || (rule == "Edit" && standard == "Write");
                let meant = synonyms.iter().filter(|(_, standard)| is_meant(standard));
                let meant: Vec<_> = meant.map(|(own, _)| (*own).to_owned()).collect();
                names.extend(if meant.is_empty() { vec![rule] } else { meant });
            }
            Ok(names)
        };
        let mut rules = Self::default();
        for scope in settings.each::<Self>("permissions")? {
            rules.allow.extend(in_host_names(scope.allow)?);
            rules.ask.extend(in_host_names(scope.ask)?);
            rules.deny.extend(in_host_names(scope.deny)?);
        }
        Ok(rules)
    }

    /// A message for each rule that covers none of `tools`.
    pub(crate) fn without_effect(&self, tools: &[String]) -> Vec<String> {
        const MOST_NAMED: usize = 12;
        let mut known = tools[..tools.len().min(MOST_NAMED)].join(", ");
        if tools.len() > MOST_NAMED {
            known += " and more";
        }
        let rules = self.deny.iter().chain(&self.ask).chain(&self.allow);
        rules
            .filter(|rule| !tools.iter().any(|tool| covers(rule, tool)))
            .map(|rule| format!("permissions: there is no tool {rule:?}; the tools are {known}"))
            .collect()
    }

    /// What the strictest rule that names a tool says.
    pub fn verdict(&self, tool: &str) -> Option<Verdict> {
        let is_named = |rules: &[String]| rules.iter().any(|rule| covers(rule, tool));
        if is_named(&self.deny) {
            Some(Verdict::Deny(format!("{tool} is denied by permissions.deny in the settings.")))
        } else if is_named(&self.ask) {
            Some(Verdict::Ask("permissions.ask names this tool".to_owned()))
        } else {
            is_named(&self.allow).then_some(Verdict::Allow)
        }
    }

    /// The stricter of a host's own verdict and the rules'.
    pub(crate) fn tighten(&self, tool: &str, native: Verdict) -> Verdict {
        self.verdict(tool).filter(|ruled| native.is_looser_than(ruled)).unwrap_or(native)
    }

    /// Why a tool may never run, if a rule denies it.
    pub fn denial(&self, tool: &str) -> Option<String> {
        if let Some(Verdict::Deny(why)) = self.verdict(tool) { Some(why) } else { None }
    }
}
