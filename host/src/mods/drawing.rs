//! The places where Mods draw, and a person's acts on what they have drawn.

use modrail_bus::tree;
use serde_json::{Value as Json, json};

use super::{Mods, ToolReport};
use crate::{Cause, Error, Failure, Notice};

const MOST_PANES: usize = 32;

/// A pane that a Mod has opened.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pane {
    /// Its id.
    pub id: String,
    /// Its title, which may be empty.
    pub title: String,
    /// The Mod.
    pub plugin: String,
}

/// The size of the terminal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Viewport {
    /// Its width, in cells.
    pub columns: u16,
    /// Its height.
    pub rows: u16,
}

/// Something that the host shows, and that Mods may draw instead.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Site<'a> {
    /// The band above the prompt.
    AbovePrompt,
    /// A pane.
    Pane(&'a Pane),
    /// A prompt, and the Mod that submitted it if the user did not.
    UserMessage(&'a str, Option<&'a str>),
    /// A reply of the model.
    AssistantMessage(&'a str),
    /// A tool call that has ended.
    ToolUse(&'a ToolReport),
    /// Its result.
    ToolResult(&'a ToolReport),
    /// A command, its arguments and its answer.
    CommandOutput(&'a str, &'a str, &'a str),
    /// That the model is being asked.
    Spinner,
    /// How long a turn took.
    TurnDuration(std::time::Duration),
}

/// What kind of element a [`Control`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ControlKind {
    /// It is pressed.
    Button,
    /// It takes text.
    Input,
    /// It takes one of its values.
    Select,
}

/// An element that a person can work.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Control {
    /// What kind it is.
    pub kind: ControlKind,
    /// Its key.
    pub key: String,
    /// The values that a `Select` takes.
    pub values: Vec<String>,
    event: Json,
}

impl Site<'_> {
    /// What Mods match as `component`.
    pub fn component(&self) -> &'static str {
        match self {
            Self::AbovePrompt => "AbovePrompt",
            Self::Pane(_) => "Pane",
            Self::UserMessage(..) => "UserMessage",
            Self::AssistantMessage(_) => "AssistantMessage",
            Self::ToolUse(_) => "ToolUse",
            Self::ToolResult(_) => "ToolResult",
            Self::CommandOutput(..) => "CommandOutput",
            Self::Spinner => "Spinner",
            Self::TurnDuration(_) => "TurnDuration",
        }
    }

    fn identity(&self) -> Json {
        let id = match self {
            Self::AbovePrompt => "band",
            Self::Pane(pane) => &pane.id,
            Self::ToolUse(report) | Self::ToolResult(report) => &report.id,
            other => other.component(),
        };
        json!({ "surface": "terminal", "component": self.component(), "requestId": id })
    }

    /// The control that a node of this site's tree is, if it is one.
    pub fn control(&self, node: &Json) -> Option<Control> {
        let kind = match node["type"].as_str()? {
            "Button" => ControlKind::Button,
            "Input" => ControlKind::Input,
            "Select" => ControlKind::Select,
            _ => return None,
        };
        let key = node["props"]["key"].as_str()?.to_owned();
        let mut event = self.identity();
        event["plugin"] = node["press"].get("plugin")?.clone();
        event["element"] = key.as_str().into();
        let options = node["props"]["options"].as_array().into_iter().flatten();
        let values =
            options.filter_map(|option| option["value"].as_str()).map(str::to_owned).collect();
        Some(Control { kind, key, values, event })
    }
}

impl Mods {
    pub(super) fn surfaces(&self) -> Vec<&'static str> {
        self.config().is_interactive.then_some("terminal").into_iter().collect()
    }

    fn props_of(&self, site: Site<'_>, viewport: Viewport) -> Json {
        let scroll = json!({ "offset": 0, "bodyRows": viewport.rows });
        let output_of = |report: &ToolReport| match report.result() {
            Some(Ok(result)) => result.clone(),
            _ => report.text.as_str().into(),
        };
        match site {
            Site::AbovePrompt => json!({
                "hasSurvey": false,
                "isCollapsed": false,
                "isWorking": !self.state().running_turns.is_empty(),
                "maxRows": viewport.rows / 2,
                "bodyColumns": viewport.columns,
                "scroll": scroll,
                "view": {},
            }),
            Site::Pane(pane) => json!({
                "title": pane.title,
                "isFocused": false,
                "bodyColumns": viewport.columns,
                "placement": "inline",
                "scroll": scroll,
                "view": {},
            }),
            Site::UserMessage(text, plugin) => {
                json!({ "text": text, "origin": self.prompt_origin(plugin), "isExpanded": false })
            }
            Site::AssistantMessage(text) => json!({ "text": text, "isFirstOfReply": true }),
            Site::ToolUse(report) => {
                let (tool, input) = self.as_mods_see(&report.tool, &report.requested);
                json!({
                    "tool_use_id": report.id,
                    "tool": tool,
                    "input": input,
                    "isRunning": false,
                    "isErrored": report.is_error,
                    "isInterrupted": false,
                    "output": output_of(report),
                })
            }
            Site::ToolResult(report) => json!({
                "tool_use_id": report.id,
                "tool": self.name_for_mods(&report.tool),
                "output": output_of(report),
                "isErrored": report.is_error,
            }),
            Site::CommandOutput(command, args, text) => {
                json!({ "command": command, "args": args, "text": text, "isErrored": false })
            }
            Site::Spinner => {
                json!({ "word": "Working", "message": null, "suffix": "", "mode": "requesting" })
            }
            Site::TurnDuration(time) => {
                json!({ "word": "Worked", "durationMs": time.as_millis() as u64 })
            }
        }
    }

    /// Whether a hook may draw this component.
    pub fn may_draw(&self, component: &str) -> bool {
        let shared = self.session().shared();
        let event = shared.profile.catalogue.find("ui.render");
        event.is_some_and(|event| shared.roster.read().can_hear_text(event, "component", component))
    }

    /// The checked tree that the Mods draw for a site, or `None` if they leave it to the host. In the
    /// tree, a node of the type `engine` stands for the host's own drawing of that node's `props`.
    pub async fn draw(&self, site: Site<'_>, viewport: Viewport) -> Result<Option<Json>, Error> {
        let input = || {
            let mut input = site.identity();
            input["viewport"] = json!({ "columns": viewport.columns, "rows": viewport.rows, "isFullscreen": false });
            input["props"] = self.props_of(site, viewport);
            input
        };
        if !self.may_draw(site.component()) {
            return Ok(None);
        }
        let Some(mut open) = self.open("ui.render", input)? else { return Ok(None) };
        let mut passed_props = Vec::new();
        let answer = loop {
            match open.next().await {
                super::events::Happening::End(end) => {
                    passed_props.push(
                        (!end.rewritten_by.is_empty()).then(|| end.input.get("props").to_json()),
                    );
                    super::events::answer_with(
                        &end,
                        &json!({ "type": "engine", "ref": passed_props.len() }),
                    );
                }
                super::events::Happening::Chunk(_) => {}
                super::events::Happening::Settled(answer) => break answer?,
            }
        };
        tree::check(&answer.value, "terminal").map_err(|why| {
            let message = format!("what {} drew cannot be shown: {why}", answer.plugin());
            Error::Rejected(Failure::new(Cause::InvalidAnswer, message))
        })?;
        let mut drawn = answer.value.to_json();
        add_props(&mut drawn, &passed_props);
        Ok(Some(drawn).filter(|drawn| drawn["type"] != "engine" || drawn.get("props").is_some()))
    }

    /// Presses a button, or gives an input or a list its value.
    pub async fn work(&self, control: &Control, value: &str) -> Result<(), Error> {
        let mut event = control.event.clone();
        let name = match control.kind {
            ControlKind::Button => "ui.press",
            ControlKind::Input => {
                event["kind"] = "submit".into();
                "ui.input"
            }
            ControlKind::Select => "ui.select",
        };
        if control.kind != ControlKind::Button {
            event["value"] = value.into();
        }
        self.session()
            .raise(name, &event, &json!({ "element": control.key, "value": value }))
            .await
            .map(drop)
    }

    /// The open panes, in the order of their opening.
    pub fn panes(&self) -> Vec<Pane> {
        self.state().panes.clone()
    }

    /// Closes a pane for the person, unless a hook keeps it open.
    pub async fn close_pane(&self, id: &str) -> Result<(), Error> {
        let input = || json!({ "id": id, "origin": { "kind": "person" } });
        let answer = self.raise("ui.close", input, || json!({ "value": null }), None).await?;
        if let Some(reason) = answer.as_ref().and_then(|answer| answer.text("deny")) {
            return Err(Error::Rejected(Failure::threw(format!("the pane stays open: {reason}"))));
        }
        self.remove_pane(id);
        Ok(())
    }

    pub(super) fn remove_pane(&self, id: &str) {
        self.state().panes.retain(|pane| pane.id != id);
        self.notify(Notice::Invalidated("ui.render".to_owned()));
    }

    pub(super) fn open_pane(&self, pane: Pane) -> Result<(), String> {
        self.remove_pane(&pane.id);
        let panes = &mut self.state().panes;
        if panes.len() >= MOST_PANES {
            return Err(format!("at most {MOST_PANES} panes can be open"));
        }
        panes.push(pane);
        Ok(())
    }
}

/// Gives each `engine` node the props that a hook has changed on the way to it.
fn add_props(node: &mut Json, passed: &[Option<Json>]) {
    if node["type"] == "engine" {
        let at = node["ref"].as_u64().and_then(|number| (number as usize).checked_sub(1));
        if let Some(Some(props)) = at.and_then(|at| passed.get(at)) {
            node["props"] = props.clone();
        }
    } else if let Some(Json::Array(children)) = node.get_mut("children") {
        for child in children {
            add_props(child, passed);
        }
    }
}
