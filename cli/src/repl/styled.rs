//! Text with colours, wrapped to a width in cells.

use anstyle::{Ansi256Color, AnsiColor, Color, Effects, RgbColor, Style};
use serde_json::Value as Json;
use unicode_width::UnicodeWidthChar;

use crate::output::inert;

pub type Styled = Vec<(char, Style)>;

pub fn has_colour() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// A colour by its name, its name in Claude Code's themes, or its numbers.
pub fn colour(given: &Json) -> Option<Color> {
    let name = given.as_str()?;
    let numbers = |prefix: &str| -> Option<Vec<u8>> {
        name.strip_prefix(prefix)?
            .strip_suffix(')')?
            .split(',')
            .map(|part| part.trim().parse().ok())
            .collect()
    };
    if let Some(hex) = name.strip_prefix('#') {
        let hex: String = hex
            .chars()
            .flat_map(|digit| std::iter::repeat_n(digit, if hex.len() == 3 { 2 } else { 1 }))
            .collect();
        let [_, red, green, blue] = u32::from_str_radix(hex.get(..6)?, 16).ok()?.to_be_bytes();
        return Some(RgbColor(red, green, blue).into());
    }
    match numbers("rgb(").or_else(|| numbers("ansi256(")).as_deref() {
        Some(&[red, green, blue]) => return Some(RgbColor(red, green, blue).into()),
        Some(&[index]) => return Some(Ansi256Color(index).into()),
        _ => {}
    }
    let plain = match name.trim_start_matches("ansi:").trim_end_matches("Bright") {
        "black" => AnsiColor::Black,
        "red" | "error" | "diffRemoved" => AnsiColor::Red,
        "green" | "success" | "diffAdded" => AnsiColor::Green,
        "yellow" | "warning" | "claude" => AnsiColor::Yellow,
        "blue" | "suggestion" | "permission" => AnsiColor::Blue,
        "magenta" => AnsiColor::Magenta,
        "cyan" | "planMode" => AnsiColor::Cyan,
        "white" => AnsiColor::White,
        "gray" | "grey" | "inactive" | "subtle" => return Some(AnsiColor::BrightBlack.into()),
        _ => return None,
    };
    Some(plain.bright(name.ends_with("Bright")).into())
}

/// The style of an element with these props, inside one of `outer`.
pub fn style_of(props: &Json, outer: Style) -> Style {
    let effects = [
        ("bold", Effects::BOLD),
        ("dimColor", Effects::DIMMED),
        ("italic", Effects::ITALIC),
        ("underline", Effects::UNDERLINE),
        ("strikethrough", Effects::STRIKETHROUGH),
        ("inverse", Effects::INVERT),
    ];
    let set = effects.into_iter().filter(|(prop, _)| props[prop] == true);
    let style = set.fold(outer, |style, (_, effect)| style | effect);
    style
        .fg_color(colour(&props["color"]).or(outer.get_fg_color()))
        .bg_color(colour(&props["backgroundColor"]).or(outer.get_bg_color()))
}

pub fn styled(text: &str, style: Style) -> Styled {
    inert(text).replace('\t', "    ").chars().map(|c| (c, style)).collect()
}

pub fn width_of(text: &[(char, Style)]) -> usize {
    text.iter().map(|(c, _)| c.width().unwrap_or(0)).sum()
}

/// How many of the characters fit in `width` cells.
fn fitting(text: &[(char, Style)], width: usize) -> usize {
    let mut used = 0;
    let fits = |(c, _): &&(char, Style)| {
        used += c.width().unwrap_or(0);
        used <= width
    };
    text.iter().take_while(fits).count()
}

/// The rows of a text. A line that is too long is broken at a space, or else cut with an ellipsis.
pub fn wrap(text: &[(char, Style)], width: usize, is_truncated: bool) -> Vec<Styled> {
    let mut rows = Vec::new();
    for mut line in text.split(|(c, _)| *c == '\n').filter(|_| !text.is_empty()) {
        loop {
            let count = fitting(line, width).max(1);
            if count >= line.len() {
                rows.push(line.to_vec());
                break;
            }
            if is_truncated {
                let kept = &line[..fitting(line, width.saturating_sub(1))];
                rows.push([kept, &[('…', line[count].1)]].concat());
                break;
            }
            let space = line[..=count].iter().rposition(|(c, _)| *c == ' ').filter(|at| *at > 0);
            rows.push(line[..space.unwrap_or(count)].to_vec());
            line = &line[space.map_or(count, |at| at + 1)..];
        }
    }
    rows
}
