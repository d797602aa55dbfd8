//! Commands and skills in Markdown, as the user types them and as the model's `Skill` tool.

use std::sync::Arc;

use serde_json::json;

use super::events::text_of;
use super::markdown::{Kind, MarkdownFile};
use super::{Mods, ToolDefinition, ToolInput, ToolResponse};
use crate::{Capability, Error};

pub(super) const SKILL_TOOL: &str = "Skill";

impl Mods {
    pub(super) fn markdown_commands(&self) -> impl Iterator<Item = Arc<MarkdownFile>> {
        self.markdown_files().into_iter().filter(|file| file.kind != Kind::Agent)
    }

    /// A skill also goes by its name without the plugin's, unless the host has such a command.
    fn markdown_named(&self, name: &str) -> Option<Arc<MarkdownFile>> {
        let is_hosts = self.config().built_in_commands.iter().any(|own| own == name);
        let is_short_for = |file: &Arc<MarkdownFile>| file.short_name() == Some(name);
        let whole = self.markdown_commands().find(|file| file.name == name);
        whole.or_else(|| self.markdown_commands().filter(|_| !is_hosts).find(is_short_for))
    }

    /// The file that a user can run by this name.
    pub(super) fn markdown_command(&self, name: &str) -> Option<Arc<MarkdownFile>> {
        self.markdown_named(name).filter(|file| file.is_for_user())
    }

    /// Its text for these arguments, as the `skill.prompt` hooks leave it.
    pub(super) async fn expand(&self, file: &MarkdownFile, args: &str) -> Result<String, Error> {
        let text = file.prompt(args, &self.id());
        let input = || {
            json!({
                "skill": file.name,
                "text": text,
                "frontmatter": file.front_matter,
                "source": "plugin",
                "pluginName": file.plugin,
                "path": file.path.to_string_lossy(),
            })
        };
        let answer = self.pass("skill.prompt", input, None).await?;
        Ok(answer.map_or(text, |answer| text_of(answer.value.get("text"))))
    }

    /// Whether the settings disable it by either of its names.
    pub(super) fn is_disabled(&self, file: &MarkdownFile) -> bool {
        let mut names = [&*file.name].into_iter().chain(file.short_name());
        names.any(|name| self.settings().disables_command(name))
    }

    fn is_for_model(&self, file: &MarkdownFile) -> bool {
        file.front_matter.get("disable-model-invocation") != Some(&true.into())
            && !self.is_disabled(file)
    }

    /// The tool, if there is a skill for the model and the host has no tool of that name.
    pub(super) fn skill_tool(&self) -> Option<ToolDefinition> {
        let is_taken = self.config().tools.iter().any(|tool| tool.name == SKILL_TOOL);
        if is_taken || !self.has(Capability::Conversation) {
            return None;
        }
        let skills = self.markdown_commands().filter(|file| self.is_for_model(file));
        let list: String =
            skills.map(|file| format!("\n- {}: {}", file.name, file.description())).collect();
        let text = |about: &str| json!({ "type": "string", "description": about });
        (!list.is_empty()).then(|| ToolDefinition {
            name: SKILL_TOOL.to_owned(),
            description: format!("Gives the instructions for a kind of task. The skills are:{list}"),
            input_schema: json!({
                "type": "object",
                "properties": { "skill": text("Its name."), "args": text("Its arguments, if any.") },
                "required": ["skill"],
            }),
            plugin: None,
        })
    }

    pub(super) async fn run_skill(&self, call: &ToolInput) -> ToolResponse {
        let [name, args] =
            ["skill", "args"].map(|key| call.input[key].as_str().unwrap_or_default());
        match self.markdown_named(name).filter(|file| self.is_for_model(file)) {
            Some(file) => self.expand(&file, args).await.into(),
            None => ToolResponse::error(format!("There is no skill {name}.")),
        }
    }
}
