//! Loading a Mod by itself, under the rules of a session that has tools.

use modrail::authoring::Inspection;
use modrail::{Engine, Error, Isolation, Plugin, Profile, Settings, ToolAlias};

/// What a Mod hooks and asks for. Only its `register` runs, with no authority.
pub async fn inspect(
    plugin: &Plugin,
    mut profile: Profile,
    settings: &Settings,
) -> Result<Inspection, Error> {
    // Where tools have two names, a session refuses a Mod if it is unclear which the Mod means.
    if profile.rules.has_standard_tools && !plugin.has_tool_names_in(settings) {
        profile.tool_aliases.push(ToolAlias::new("run_shell_command", "Bash"));
    }
    Engine::new(Isolation::Process)?.inspect(plugin, &profile).await
}
