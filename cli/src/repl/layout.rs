//! From a Mod's tree of elements to rows of text. Taffy does the flexbox.

use anstyle::Style;
use serde_json::Value as Json;
use taffy::prelude::*;
use unicode_width::UnicodeWidthChar;

use super::styled::{Styled, colour, style_of, styled, width_of, wrap};

const MOST_ROWS: usize = 1000;
const BAR: usize = 20;

/// What a tree is drawn among.
pub struct Surroundings<'a> {
    /// What the host would have shown for the site.
    pub own: &'a str,
    /// Gives the name by which a person works a control.
    pub name_control: &'a mut dyn FnMut(&Json) -> Option<String>,
}

enum Content {
    Text { text: Styled, is_truncated: bool },
    Box { border: Option<([char; 6], Style)>, background: Style },
}

fn children(node: &Json) -> impl Iterator<Item = &Json> {
    node["children"].as_array().into_iter().flatten()
}

/// The corners from the top left, clockwise, and then the horizontal and the vertical line.
fn border_of(name: &str) -> [char; 6] {
    match name {
        "round" => ['╭', '╮', '╯', '╰', '─', '│'],
        "double" => ['╔', '╗', '╝', '╚', '═', '║'],
        "bold" => ['┏', '┓', '┛', '┗', '━', '┃'],
        "classic" => ['+', '+', '+', '+', '-', '|'],
        _ => ['┌', '┐', '┘', '└', '─', '│'],
    }
}

fn cells(given: &Json) -> Option<f32> {
    given.as_f64().map(|cells| cells.clamp(0.0, MOST_ROWS as f64) as f32)
}

fn size_of<T: FromLength + FromPercent + TaffyAuto>(given: &Json) -> T {
    let share = given.as_str().and_then(|text| text.strip_suffix('%')?.parse::<f32>().ok());
    cells(given)
        .map(length)
        .or(share.map(|share| percent(share.clamp(0.0, 100.0) / 100.0)))
        .unwrap_or(auto())
}

fn sides<T: FromLength>(props: &Json, name: &str) -> Rect<T> {
    let side = |side: &str, axis: &str| {
        length(
            [side, axis, ""]
                .iter()
                .find_map(|end| cells(&props[format!("{name}{end}")]))
                .unwrap_or(0.0),
        )
    };
    Rect {
        left: side("Left", "X"),
        right: side("Right", "X"),
        top: side("Top", "Y"),
        bottom: side("Bottom", "Y"),
    }
}

fn box_style(props: &Json) -> taffy::Style {
    let word = |key: &str| props[key].as_str().unwrap_or_default();
    let align = |key| match word(key) {
        "flex-start" => Some(AlignItems::FLEX_START),
        "flex-end" => Some(AlignItems::FLEX_END),
        "center" => Some(AlignItems::CENTER),
        _ => None,
    };
    let gap = |key: &str| length(cells(&props[key]).or(cells(&props["gap"])).unwrap_or(0.0));
    taffy::Style {
        display: if word("display") == "none" { Display::None } else { Display::Flex },
        flex_direction: match word("flexDirection") {
            "column" => FlexDirection::Column,
            "column-reverse" => FlexDirection::ColumnReverse,
            "row-reverse" => FlexDirection::RowReverse,
            _ => FlexDirection::Row,
        },
        flex_wrap: if word("flexWrap").starts_with("wrap") {
            FlexWrap::Wrap
        } else {
            FlexWrap::NoWrap
        },
        flex_grow: cells(&props["flexGrow"]).unwrap_or(0.0),
        flex_shrink: cells(&props["flexShrink"]).unwrap_or(1.0),
        align_items: align("alignItems").unwrap_or(AlignItems::NORMAL),
        align_self: align("alignSelf"),
        justify_content: match word("justifyContent") {
            "flex-end" => JustifyContent::FLEX_END,
            "center" => JustifyContent::CENTER,
            "space-between" => JustifyContent::SPACE_BETWEEN,
            "space-around" => JustifyContent::SPACE_AROUND,
            "space-evenly" => JustifyContent::SPACE_EVENLY,
            _ => JustifyContent::NORMAL,
        },
        gap: Size { width: gap("columnGap"), height: gap("rowGap") },
        size: Size { width: size_of(&props["width"]), height: size_of(&props["height"]) },
        min_size: Size {
            width: length(cells(&props["minWidth"]).unwrap_or(0.0)),
            height: size_of(&props["minHeight"]),
        },
        margin: sides(props, "margin"),
        padding: sides(props, "padding"),
        border: length(if word("borderStyle").is_empty() { 0.0 } else { 1.0 }),
        ..Default::default()
    }
}

impl Surroundings<'_> {
    fn control(&mut self, node: &Json, shown: &str, command: &str, rest: &str) -> String {
        let how = (self.name_control)(node).map(|name| format!("(/{command} {name}{rest})"));
        let parts = [
            node["props"]["label"].as_str().unwrap_or_default(),
            shown,
            how.as_deref().unwrap_or_default(),
        ];
        format!(
            "[{}]",
            parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
        )
    }

    /// All but a `Box` is a run of text.
    fn text_of(&mut self, node: &Json, outer: Style) -> Styled {
        let props = &node["props"];
        let prop = |name: &str| props[name].as_str().unwrap_or_default();
        let style = style_of(props, outer);
        let text = match node["type"].as_str() {
            None => node.as_str().unwrap_or_default().to_owned(),
            Some("engine") => ["text", "message", "word"]
                .iter()
                .find_map(|key| props[key].as_str())
                .unwrap_or(self.own)
                .to_owned(),
            Some("Button") => self.control(node, "", "press", ""),
            Some("Input") => {
                let shown = if prop("value").is_empty() {
                    prop("placeholder").to_owned()
                } else {
                    format!("{:?}", prop("value"))
                };
                self.control(node, &shown, "type", " TEXT")
            }
            Some("Select") => {
                let options = props["options"].as_array().into_iter().flatten();
                let values: Vec<_> =
                    options.filter_map(|option| option["value"].as_str()).collect();
                self.control(
                    node,
                    &format!("{:?}", prop("value")),
                    "select",
                    &format!(" {}", values.join("|")),
                )
            }
            Some("Progress") => match props["value"].as_f64() {
                Some(value) => {
                    let share = (value / props["max"].as_f64().unwrap_or(1.0)).clamp(0.0, 1.0);
                    let full = (share * BAR as f64).round() as usize;
                    let said = props["valueText"]
                        .as_str()
                        .map_or(format!("{:.0}%", share * 100.0), str::to_owned);
                    format!(
                        "{} {}{} {said}",
                        prop("label"),
                        "█".repeat(full),
                        "░".repeat(BAR - full)
                    )
                }
                None => format!("{} …", prop("label")),
            },
            Some("Code") => prop("source").to_owned(),
            Some("Markdown") => prop("text").to_owned(),
            Some("Image") => format!("[image: {}]", prop("alt")),
            Some(kind @ ("Client" | "Raster" | "Shader")) => {
                format!("[a {kind} is not shown here]")
            }
            Some(kind) => {
                let mut text: Styled =
                    children(node).flat_map(|child| self.text_of(child, style)).collect();
                if kind == "Link" {
                    text.extend(styled(&format!("{} <{}>", prop("label"), prop("href")), style));
                }
                return text;
            }
        };
        styled(&text, style)
    }

    fn add(
        &mut self,
        tree: &mut TaffyTree<Content>,
        node: &Json,
        outer: Style,
    ) -> taffy::TaffyResult<NodeId> {
        let props = &node["props"];
        if node["type"] != "Box" {
            let is_truncated =
                props["wrap"].as_str().is_some_and(|wrap| wrap.starts_with("truncate"));
            let content = Content::Text { text: self.text_of(node, outer), is_truncated };
            let style = taffy::Style {
                min_size: Size { width: length(0.0), height: auto() },
                ..Default::default()
            };
            return tree.new_leaf_with_context(style, content);
        }
        let background = outer.bg_color(colour(&props["backgroundColor"]).or(outer.get_bg_color()));
        let mut line = background.fg_color(colour(&props["borderColor"]));
        if props["borderDimColor"] == true {
            line = line.dimmed();
        }
        let border = props["borderStyle"].as_str().map(|name| (border_of(name), line));
        let id =
            tree.new_leaf_with_context(box_style(props), Content::Box { border, background })?;
        for child in children(node).filter(|_| props["display"] != "none") {
            let child = self.add(tree, child, background)?;
            tree.add_child(id, child)?;
        }
        Ok(id)
    }
}

/// Each cell has a character with its combining marks. The second cell of a wide one is empty.
struct Grid(Vec<Vec<(String, Style)>>);

impl Grid {
    fn put(&mut self, mut column: usize, row: usize, text: &[(char, Style)]) {
        let Some(cells) = self.0.get_mut(row) else { return };
        let mut last = column;
        for &(c, style) in text {
            let width = c.width().unwrap_or(0);
            match cells.get_mut(column..column + width) {
                None => return,
                Some([]) => cells.get_mut(last).into_iter().for_each(|(held, _)| held.push(c)),
                Some([first, rest @ ..]) => {
                    *first = (c.to_string(), style);
                    rest.fill((String::new(), style));
                    last = column;
                }
            }
            column += width;
        }
    }

    fn paint(
        &mut self,
        tree: &TaffyTree<Content>,
        id: NodeId,
        (left, top): (usize, usize),
    ) -> taffy::TaffyResult<()> {
        let layout = tree.layout(id)?;
        let (left, top) = (left + layout.location.x as usize, top + layout.location.y as usize);
        let (width, height) =
            (layout.size.width as usize, (layout.size.height as usize).min(MOST_ROWS));
        match tree.get_node_context(id) {
            Some(Content::Text { text, is_truncated }) => {
                for (row, line) in wrap(text, width, *is_truncated).iter().enumerate() {
                    self.put(left, top + row, line);
                }
            }
            Some(Content::Box { border, background })
                if border.is_some() || background.get_bg_color().is_some() =>
            {
                for row in 0..height {
                    let mut cells = vec![(' ', *background); width];
                    if let (
                        Some((
                            [top_left, top_right, bottom_right, bottom_left, across, down],
                            style,
                        )),
                        [first, inner @ .., last],
                    ) = (*border, &mut cells[..])
                    {
                        let ends = match row {
                            0 => [top_left, top_right],
                            _ if row + 1 == height => [bottom_left, bottom_right],
                            _ => [down, down],
                        };
                        [*first, *last] = ends.map(|end| (end, style));
                        if row == 0 || row + 1 == height {
                            inner.fill((across, style));
                        }
                    }
                    self.put(left, top + row, &cells);
                }
            }
            _ => {}
        }
        tree.children(id)?.into_iter().try_for_each(|child| self.paint(tree, child, (left, top)))
    }

    fn into_text(self, has_colour: bool) -> String {
        let mut text = String::new();
        for mut cells in self.0 {
            while cells
                .pop_if(|(held, style)| {
                    held == " " && (!has_colour || style.get_bg_color().is_none())
                })
                .is_some()
            {}
            for run in cells.chunk_by(|one, other| one.1 == other.1) {
                let style = if has_colour { run[0].1 } else { Style::new() };
                text += &format!(
                    "{style}{}{style:#}",
                    run.iter().map(|(held, _)| &**held).collect::<String>()
                );
            }
            text.push('\n');
        }
        text
    }
}

fn measure(
    known: Size<Option<f32>>,
    room: Size<AvailableSpace>,
    content: Option<&mut Content>,
) -> Size<f32> {
    let Some(Content::Text { text, is_truncated }) = content else { return Size::ZERO };
    let width = known.width.or(room.width.into_option()).map_or(usize::MAX, |width| width as usize);
    let rows = wrap(text, width, *is_truncated);
    Size {
        width: rows.iter().map(|row| width_of(row)).max().unwrap_or(0) as f32,
        height: rows.len() as f32,
    }
}

/// The rows of a tree at a width, each ending in a line feed.
pub fn render(
    root: &Json,
    columns: usize,
    has_colour: bool,
    mut surroundings: Surroundings<'_>,
) -> String {
    let mut lay_out = || -> taffy::TaffyResult<Grid> {
        let mut tree = TaffyTree::new();
        let drawn = surroundings.add(&mut tree, root, Style::new())?;
        let size = Size { width: length(columns as f32), height: auto() };
        let page =
            taffy::Style { flex_direction: FlexDirection::Column, size, ..Default::default() };
        let page = tree.new_with_children(page, &[drawn])?;
        tree.compute_layout_with_measure(page, Size::MAX_CONTENT, |input, _, content, style| {
            let no_calc = |_, _| 0.0;
            taffy::compute_leaf_layout(input, style, no_calc, |known, room| {
                measure(known, room, content)
            })
        })?;
        let rows = (tree.layout(page)?.size.height as usize).min(MOST_ROWS);
        let mut grid = Grid(vec![vec![(" ".to_owned(), Style::new()); columns]; rows]);
        grid.paint(&tree, page, (0, 0)).map(|()| grid)
    };
    lay_out().map_or_else(
        |error| format!("it cannot be laid out: {error}\n"),
        |grid| grid.into_text(has_colour),
    )
}
