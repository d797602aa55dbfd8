//! How one of a host's tools looks to a Mod that was written for Claude Code's.

use serde::{Deserialize, Serialize};

use super::standard::{self, Standard};
use crate::Value;
use crate::hooks::ToolNames;
use crate::record;
use crate::value::Field;

/// The fields in which events name a tool, each with the field that has its arguments, if they are
/// not flat.
const SPELLINGS: [(&str, &str); 2] = [("tool", "input"), ("tool_name", "tool_input")];

/// A second name for a host's tool, with the names of its arguments and the form of its result.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ToolAlias {
    /// The host's name, such as `run_shell_command`.
    pub native: String,
    /// The name that Mods know, such as `Bash`.
    pub name: String,
    /// The host's name of an argument, and the alias's.
    arguments: Vec<(String, String)>,
    /// The alias's result for an empty output, and the keys that lead to its output.
    result: Option<(Value, Vec<String>)>,
    /// Whose name `name` is. The host gives its events to the engine under the other one.
    vocabulary: ToolNames,
}

fn put(template: &Value, path: &[String], leaf: &Value) -> Value {
    path.split_first().map_or_else(
        || leaf.clone(),
        |(key, rest)| template.with(key, put(template.get(key), rest, leaf)),
    )
}

impl ToolAlias {
    /// An alias whose arguments and result are the host's own.
    pub fn new(native: &str, name: &str) -> Self {
        Self {
            native: native.to_owned(),
            name: name.to_owned(),
            arguments: Vec::new(),
            result: None,
            vocabulary: ToolNames::Claude,
        }
    }

    /// Gives an argument another name.
    #[must_use]
    pub fn argument(mut self, native: &str, name: &str) -> Self {
        self.arguments.push((native.to_owned(), name.to_owned()));
        self
    }

    /// Shows a result of `{ output }` or `{ error }` as `template`, with the output at a path such
    /// as `file.content`.
    #[must_use]
    pub fn result(self, template: &serde_json::Value, path: &str) -> Self {
        let path = path.split('.').map(str::to_owned).collect();
        Self { result: Value::from_json(template).ok().map(|template| (template, path)), ..self }
    }

    fn translate(&self, event: &Value, is_inward: bool) -> Value {
        let (from, to) =
            if is_inward { (&self.native, &self.name) } else { (&self.name, &self.native) };
        let Some((key, nested)) =
            SPELLINGS.into_iter().find(|(key, _)| event.get(key).as_str() == Some(from))
        else {
            return event.clone();
        };
        // The names are swapped, so that the way back is the same and no argument is lost.
        let swap = |key: &str| {
            let mut pairs = self.arguments.iter().flat_map(|(a, b)| [(a, b), (b, a)]);
            pairs.find(|(one, _)| *one == key).map_or(key, |(_, other)| other).to_owned()
        };
        let rename = |record: &Value| {
            Value::record(record.fields().iter().map(|(key, value)| (swap(key), value.clone())))
        };
        match event.get(nested) {
            arguments @ Value::Record(_) => event.with(nested, rename(arguments)).with(key, &**to),
            _ => rename(event).with(key, &**to),
        }
    }

    /// An event under the alias, as the host knows it.
    pub(crate) fn restore(&self, event: &Value) -> Value {
        self.translate(event, false)
    }

    /// A plain `{ output }` or `{ error }` in the form of the standard tool's result.
    fn as_standard(&self, answer: &Value) -> Option<Value> {
        let [(key, text @ Value::String(_))] = answer.get("result").fields() else { return None };
        let is_marked_as_error = *answer.get("isError") == Value::Bool(true);
        let like = match (&**key, Standard::named(&self.native)) {
            ("error", _) if is_marked_as_error => "".into(),
            ("output", Some(Standard::Bash)) => record! { "stdout": "", "interrupted": false },
            ("output", Some(Standard::Read)) => {
                record! { "type": "text", "file": record! { "content": "" } }
            }
            _ => return None,
        };
        Some(standard::with_text(&like, text.clone(), false))
    }

    /// A hook's answer, as the host knows it.
    pub(crate) fn restore_answer(&self, answer: Value) -> Value {
        let result = answer.get("result");
        if self.vocabulary == ToolNames::Host {
            return self
                .as_standard(&answer)
                .map_or(answer.clone(), |result| answer.with("result", result));
        }
        let Some((template, path)) = &self.result else { return answer };
        let output @ Value::String(text) = path.iter().fold(result, |value, key| value.get(key))
        else {
            return answer;
        };
        // The template's other empty strings are further outputs, such as `stderr`.
        let is_further = |(key, blank): &&Field| {
            blank.as_str() == Some("") && path.first().is_some_and(|first| **first != **key)
        };
        let further: String = template
            .fields()
            .iter()
            .filter(is_further)
            .filter_map(|(key, _)| result.get(key).as_str())
            .collect();
        let output =
            if further.is_empty() { output.clone() } else { format!("{text}{further}").into() };
        let key = if *answer.get("isError") == Value::Bool(true) { "error" } else { "output" };
        answer.with("result", Value::record([(key, output)]))
    }
}

/// How the engine applies an alias. The `modrail` crate does not export it.
pub trait Translation {
    /// The alias by which Mods that are written to a host's names know a standard tool, for a host
    /// that gives the engine its calls under Claude Code's names. Their results are plain text.
    fn of_standard(standard: Standard, name_in_host: &str) -> Self;

    /// The vocabulary of the Mods that see events under this alias.
    fn vocabulary(&self) -> ToolNames;

    /// The name by which Claude Code knows the tool.
    fn standard_name(&self) -> &str;

    /// The tool that an event is about, and the field that names it.
    fn tool_of(event: &Value) -> Option<(&'static str, &str)>;

    /// An event about the host's tool, under the alias.
    fn show(&self, event: &Value) -> Value;

    /// An answer from beneath, under the alias.
    fn show_answer(&self, answer: Value) -> Value;
}

impl Translation for ToolAlias {
    fn of_standard(standard: Standard, name_in_host: &str) -> Self {
        Self { vocabulary: ToolNames::Host, ..Self::new(standard.name(), name_in_host) }
    }

    fn vocabulary(&self) -> ToolNames {
        self.vocabulary
    }

    fn standard_name(&self) -> &str {
        match self.vocabulary {
            ToolNames::Claude => &self.name,
            ToolNames::Host => &self.native,
        }
    }

    fn tool_of(event: &Value) -> Option<(&'static str, &str)> {
        SPELLINGS.into_iter().find_map(|(key, _)| Some((key, event.get(key).as_str()?)))
    }

    fn show(&self, event: &Value) -> Value {
        self.translate(event, true)
    }

    fn show_answer(&self, answer: Value) -> Value {
        if self.vocabulary == ToolNames::Host && !answer.get("result").is_undefined() {
            let key = if *answer.get("isError") == Value::Bool(true) { "error" } else { "output" };
            let text = answer.field("text").filter(|text| text.as_str().is_some()).cloned();
            let text = text.unwrap_or_else(|| standard::text_of(answer.get("result")));
            return answer.with("result", Value::record([(key, text)]));
        }
        match (&self.result, answer.get("result").fields()) {
            (Some((template, path)), [(key, output)]) if matches!(&**key, "output" | "error") => {
                answer.with("result", put(template, path, output))
            }
            _ => answer,
        }
    }
}
