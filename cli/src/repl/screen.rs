//! The band above the prompt, the panes, and the rows of the transcript that Mods draw.

use std::collections::HashMap;

use anyhow::Context;
use modrail::{Control, ControlKind, Mods, Site, Viewport};
use serde_json::Value as Json;

use super::layout::{self, Surroundings};
use super::styled::has_colour;
use crate::output::inert;

const PLAIN: Viewport = Viewport { columns: 80, rows: 24 };

fn viewport() -> Viewport {
    let size = rustix::termios::tcgetwinsize(std::io::stdout()).ok().filter(|size| size.ws_col > 0);
    size.map_or(PLAIN, |size| Viewport { columns: size.ws_col, rows: size.ws_row.max(4) })
}

/// The rows of one site, each ending in a line feed. Its controls are added to `controls`.
async fn draw(
    mods: &Mods,
    site: Site<'_>,
    own: &str,
    is_terminal: bool,
    controls: &mut Vec<Control>,
) -> Option<String> {
    let viewport = if is_terminal { viewport() } else { PLAIN };
    let tree = match mods.draw(site, viewport).await {
        Ok(tree) => tree?,
        Err(error) => return Some(format!("{}\n", inert(&error.to_string()))),
    };
    let mut name_control = |node: &Json| {
        let control = site.control(node)?;
        let name = if is_terminal { (controls.len() + 1).to_string() } else { control.key.clone() };
        controls.push(control);
        Some(name)
    };
    let surroundings = Surroundings { own, name_control: &mut name_control };
    Some(layout::render(&tree, viewport.columns.into(), is_terminal && has_colour(), surroundings))
}

pub async fn draw_row(mods: &Mods, site: Site<'_>, own: &str) -> Option<String> {
    draw(mods, site, own, true, &mut Vec::new()).await
}

pub struct Screen {
    is_terminal: bool,
    /// On a terminal, each has its place in this list as its number.
    controls: Vec<Control>,
    /// What was last printed for each site, without a terminal.
    shown: HashMap<String, String>,
}

impl Screen {
    pub fn new(is_terminal: bool) -> Self {
        Self { is_terminal, controls: Vec::new(), shown: HashMap::new() }
    }

    /// The id, the title and the rows of each pane, and then of the band, which has no title.
    async fn draw_all(&mut self, mods: &Mods) -> Vec<(String, Option<String>, String)> {
        let mut drawn = Vec::new();
        let mut controls = Vec::new();
        let band = draw(mods, Site::AbovePrompt, "", self.is_terminal, &mut controls).await;
        drawn.push((String::new(), None, band.unwrap_or_default()));
        for pane in mods.panes() {
            let rows = draw(mods, Site::Pane(&pane), "", self.is_terminal, &mut controls).await;
            let title = if pane.title.is_empty() { pane.id.clone() } else { pane.title };
            drawn.push((pane.id, Some(title), rows.unwrap_or_default()));
        }
        self.controls = controls;
        drawn
    }

    /// All that stands above the prompt. It must fit the terminal, or it could not be redrawn.
    pub async fn band(&mut self, mods: &Mods) -> String {
        let size = viewport();
        let mut rows = String::new();
        for (id, title, body) in self.draw_all(mods).await.into_iter().rev() {
            if let Some(title) = title {
                let heading = serde_json::json!({
                    "type": "Text",
                    "props": { "dimColor": true, "wrap": "truncate" },
                    "children": [format!("── {title} (/close {id})")],
                });
                let surroundings = Surroundings { own: "", name_control: &mut |_| None };
                rows += &layout::render(&heading, size.columns.into(), has_colour(), surroundings);
            }
            rows += &body;
        }
        let room = usize::from(size.rows) - 2;
        match rows.lines().count().checked_sub(room).filter(|extra| *extra > 0) {
            Some(extra) => format!(
                "{}… {} more\n",
                rows.split_inclusive('\n').take(room - 1).collect::<String>(),
                extra + 1
            ),
            None => rows,
        }
    }

    /// The title and the text of each site that has changed since this was last asked.
    pub async fn changes(&mut self, mods: &Mods) -> Vec<(String, String)> {
        let earlier = std::mem::take(&mut self.shown);
        let mut changed = Vec::new();
        for (id, title, rows) in self.draw_all(mods).await {
            if earlier.get(&id) != Some(&rows) && !rows.is_empty() {
                changed.push((
                    title.unwrap_or("band".to_owned()),
                    rows.trim_end_matches('\n').to_owned(),
                ));
            }
            self.shown.insert(id, rows);
        }
        changed
    }

    /// `/press`, `/type`, `/select` or `/close`. A control is named by its key or its number.
    pub async fn act(&self, mods: &Mods, command: &str, typed: &str) -> anyhow::Result<()> {
        let kind = match command {
            "press" => ControlKind::Button,
            "type" => ControlKind::Input,
            "select" => ControlKind::Select,
            _ => {
                let pane =
                    mods.panes().into_iter().rfind(|pane| typed.is_empty() || pane.id == typed);
                return Ok(mods.close_pane(&pane.context("no such pane is open")?.id).await?);
            }
        };
        let value_after = |name: &str, control: &Control| {
            let rest = typed.strip_prefix(name)?;
            let is_whole =
                rest.is_empty() || (kind != ControlKind::Button && rest.starts_with(' '));
            let value = rest.trim_start();
            let is_taken =
                kind != ControlKind::Select || control.values.iter().any(|own| own == value);
            (control.kind == kind && is_whole && is_taken).then_some(value)
        };
        let numbered = self.controls.iter().zip(1..).filter(|_| self.is_terminal);
        let names = numbered.map(|(control, number): (_, usize)| (control, number.to_string()));
        let mut names =
            names.chain(self.controls.iter().rev().map(|control| (control, control.key.clone())));
        let found = names.find_map(|(control, name)| Some((control, value_after(&name, control)?)));
        let (control, value) =
            found.with_context(|| format!("no {kind:?} that is shown takes {typed:?}"))?;
        Ok(mods.work(control, value).await?)
    }
}
