//! Slips in the matcher of a hook on tools, which keep it from firing.

use modrail_bus::hooks::Hook;
use modrail_bus::matcher::Matcher;
use modrail_bus::spelling::nearest;
use modrail_bus::tool::Standard;

/// The events that have a tool's arguments beside its name.
const WITH_ARGUMENTS: [&str; 3] = ["tool.call", "tool.run", "classic.PreToolUse"];

fn of_tool_name(named: &Matcher) -> Option<String> {
    if named.might_match_any(&|name| Standard::named(name).is_some()) {
        return None;
    }
    let mut names = Standard::ALL.into_iter().map(Standard::name);
    let meant = names.find(|meant| named.names_any(&|name| name.eq_ignore_ascii_case(meant)))?;
    Some(format!("names the tool {named}, which Mods know as `{meant}`"))
}

/// A host may give a tool more arguments, so only a key that is nearly a known one is reported.
fn of_key(hook: &Hook) -> Option<String> {
    let Some(Matcher::Has(fields)) = &hook.matcher else { return None };
    let event = hook.pattern.exact()?;
    let has_arguments = WITH_ARGUMENTS.contains(&event);
    let mut known = Vec::new();
    if hook.tool_matcher().is_none() && (has_arguments || event == "tool.check") {
        known.push("tool");
    }
    if let Some(named) = hook.tool_matcher().filter(|_| has_arguments) {
        let is_named = |tool: &Standard| named.names_any(&|name| name == tool.name());
        let parameters = Standard::ALL.into_iter().filter(is_named).flat_map(Standard::parameters);
        known.extend(parameters.map(|parameter| parameter.name));
    }
    fields.iter().find_map(|(key, _)| {
        let meant = nearest(key, known.iter().copied()).filter(|meant| meant != key)?;
        Some(format!("matches on `{key}`, which the event does not have; did you mean `{meant}`?"))
    })
}

/// What is probably misspelt in a hook's matcher, in words that follow the hook's name.
pub(super) fn misspelling_in(hook: &Hook) -> Option<String> {
    hook.tool_matcher().and_then(of_tool_name).or_else(|| of_key(hook))
}
