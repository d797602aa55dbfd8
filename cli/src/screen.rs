//! The band above the prompt and the panes, as plain text.

use std::cell::RefCell;

use anyhow::{Context, ensure};
use modrail::Session;
use serde_json::{Value as Json, json};

const MOST_PANES: usize = 32;
const COLUMNS: u64 = 80;

struct Site {
    component: &'static str,
    id: String,
    title: String,
    tree: Json,
    /// What was last printed for it.
    shown: String,
}

/// The band is the first site, and the open panes follow.
pub struct Screen(RefCell<Vec<Site>>);

impl Default for Screen {
    fn default() -> Self {
        Self(RefCell::new(vec![Site::new("AbovePrompt", "band", "")]))
    }
}

impl Site {
    fn new(component: &'static str, id: &str, title: &str) -> Self {
        Self {
            component,
            id: id.to_owned(),
            title: title.to_owned(),
            tree: Json::Null,
            shown: String::new(),
        }
    }

    fn is_pane(&self, id: &str) -> bool {
        self.component == "Pane" && self.id == id
    }

    fn event(&self) -> Json {
        json!({ "surface": "terminal", "component": self.component, "requestId": self.id })
    }

    fn render_event(&self) -> Json {
        let mut event = self.event();
        event["props"] = match self.component {
            "Pane" => {
                json!({
                    "title": self.title,
                    "isFocused": false,
                    "bodyColumns": COLUMNS,
                    "placement": "inline",
                    "scroll": { "offset": 0, "bodyRows": 10 },
                    "view": {},
                })
            }
            _ => {
                json!({
                    "hasSurvey": false,
                    "isCollapsed": false,
                    "isWorking": false,
                    "maxRows": 10,
                    "bodyColumns": COLUMNS,
                    "scroll": { "offset": 0, "bodyRows": 10 },
                    "view": {},
                })
            }
        };
        event
    }
}

fn children(node: &Json) -> impl Iterator<Item = &Json> {
    node["children"].as_array().into_iter().flatten()
}

fn text_of(node: &Json) -> String {
    let props = &node["props"];
    let prop = |name: &str| props[name].as_str().unwrap_or_default();
    let inside = |separator: &str| {
        children(node)
            .map(text_of)
            .filter(|text| !text.is_empty())
            .collect::<Vec<_>>()
            .join(separator)
    };
    let labelled = |text: String| format!("[{}]", format!("{} {text}", prop("label")).trim());
    match node["type"].as_str() {
        None => node.as_str().unwrap_or_default().to_owned(),
        Some("Box") if prop("display") == "none" => String::new(),
        Some("Box") => inside(if prop("flexDirection").starts_with("column") { "\n" } else { " " }),
        Some("Button") => labelled(format!("(/press {})", prop("key"))),
        Some("Input") => labelled(format!("{:?} (/type {} TEXT)", prop("value"), prop("key"))),
        Some("Select") => {
            let values: Vec<_> = props["options"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(|option| option["value"].as_str())
                .collect();
            labelled(format!("{:?} (/select {} {})", prop("value"), prop("key"), values.join("|")))
        }
        Some("Link") => format!("{}{} <{}>", prop("label"), inside(""), prop("href")),
        Some("Progress") if props["value"].is_number() => {
            labelled(format!("{} of {}", props["value"], props.get("max").unwrap_or(&json!(1))))
        }
        Some("Progress") => labelled("…".to_owned()),
        Some("Code") => prop("source").to_owned(),
        Some("Markdown") => prop("text").to_owned(),
        Some("Image") => format!("[image: {}]", prop("alt")),
        Some(_) => inside(""),
    }
}

/// The element of this type whose key begins `typed`, and the rest of that. A key may have spaces.
fn find<'a, 't>(node: &'a Json, kind: &str, typed: &'t str) -> Option<(&'a Json, &'t str)> {
    let rest = node["props"]["key"].as_str().and_then(|key| typed.strip_prefix(key));
    let is_whole = |rest: &&str| rest.is_empty() || (kind != "Button" && rest.starts_with(' '));
    let own = rest.filter(is_whole).filter(|_| node["type"] == kind && node["press"].is_object());
    own.map(|rest| (node, rest.trim_start()))
        .or_else(|| children(node).find_map(|child| find(child, kind, typed)))
}

impl Screen {
    pub fn open(&self, id: &str, title: &str) -> anyhow::Result<()> {
        self.close(id);
        ensure!(self.0.borrow().len() <= MOST_PANES, "at most {MOST_PANES} panes can be open");
        self.0.borrow_mut().push(Site::new("Pane", id, title));
        Ok(())
    }

    pub fn close(&self, id: &str) {
        self.0.borrow_mut().retain(|site| !site.is_pane(id));
    }

    pub fn panes(&self) -> Json {
        let describe = |site: &Site| {
            json!({
                "id": site.id,
                "title": site.title,
                "isShown": true,
                "isFocused": false,
                "isPlaced": true,
            })
        };
        self.0.borrow().iter().skip(1).map(describe).collect()
    }

    /// Draws every site, and gives the title and text of each that has changed.
    pub async fn draw(&self, session: &Session) -> Vec<(String, String)> {
        if !session.is_hooked("ui.render") {
            return Vec::new();
        }
        let (events, mut changed): (Vec<_>, _) =
            (self.0.borrow().iter().map(Site::render_event).collect(), Vec::new());
        for event in events {
            let drawn =
                session.raise("ui.render", &event, &json!({ "type": "engine", "ref": 1 })).await;
            let mut sites = self.0.borrow_mut();
            let is_same = |site: &&mut Site| {
                event["component"] == site.component && event["requestId"] == *site.id
            };
            let Some(site) = sites.iter_mut().find(is_same) else { continue };
            let text = drawn.as_ref().map_or_else(ToString::to_string, text_of);
            site.tree = drawn.unwrap_or_default();
            if std::mem::replace(&mut site.shown, text.clone()) != text && !text.is_empty() {
                changed.push((
                    if site.title.is_empty() { &site.id } else { &site.title }.clone(),
                    text,
                ));
            }
        }
        changed
    }

    /// `/press`, `/type` or `/select`.
    pub async fn act(&self, session: &Session, command: &str, typed: &str) -> anyhow::Result<()> {
        let (name, kind) = match command {
            "press" => ("ui.press", "Button"),
            "type" => ("ui.input", "Input"),
            _ => ("ui.select", "Select"),
        };
        let event = self.0.borrow().iter().rev().find_map(|site| {
            let (node, value) = find(&site.tree, kind, typed.trim())?;
            let mut event = site.event();
            (event["plugin"], event["element"]) =
                (node["press"]["plugin"].clone(), node["props"]["key"].clone());
            match kind {
                "Input" => (event["kind"], event["value"]) = ("submit".into(), value.into()),
                "Select" => {
                    event["value"] = node["props"]["options"]
                        .as_array()?
                        .iter()
                        .find(|option| option["value"] == value)?["value"]
                        .clone()
                }
                _ => {}
            }
            Some(event)
        });
        let event =
            event.with_context(|| format!("no {kind} that is shown takes {:?}", typed.trim()))?;
        session.raise(name, &event, &json!({ "element": "", "value": "" })).await?;
        Ok(())
    }
}
