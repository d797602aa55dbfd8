//! Files as people save them: with a byte order mark, and JSON with comments or trailing commas.

use std::collections::HashSet;

use jsonc_parser::common::Ranged;
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use jsonc_parser::{ParseOptions, ast};
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

pub(crate) fn decode(bytes: &[u8]) -> Result<String, String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err("is not valid UTF-8; save it as UTF-8".to_owned()),
    }
}

fn options() -> ParseOptions {
    ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    }
}

/// The first key that an object has twice, and where it stands the second time.
fn repeated_key<'a>(value: &'a ast::Value<'_>) -> Option<(&'a str, usize)> {
    let mut seen = HashSet::new();
    value.as_object()?.properties.iter().find_map(|property| match property.name.as_str() {
        key if !seen.insert(key) => Some((key, property.start())),
        _ => repeated_key(&property.value),
    })
}

/// A parser would keep only the later of two blocks, and with it lose the rules in the earlier.
pub(crate) fn refuse_repeated_keys(text: &str) -> Result<(), String> {
    let tree = jsonc_parser::parse_to_ast(text, &Default::default(), &options());
    match tree.ok().and_then(|tree| tree.value).as_ref().and_then(repeated_key) {
        Some((key, offset)) => {
            let line = text[..offset].split('\n').count();
            Err(format!("has {key:?} a second time in line {line}; merge the two"))
        }
        None => Ok(()),
    }
}

/// A file with nothing but white space and comments reads as an empty object.
pub(crate) fn parse_json(text: &str) -> Result<Json, String> {
    match jsonc_parser::parse_to_serde_value::<Option<Json>>(text, &options()) {
        Ok(None) => Ok(Json::Object(serde_json::Map::new())),
        Ok(Some(json)) if json.is_object() => Ok(json),
        Ok(Some(_)) => Err("must hold a JSON object".to_owned()),
        Err(error) => Err(format!("is not valid JSON: {error}")),
    }
}

fn written(value: &Json) -> CstInputValue {
    match value {
        Json::Null => CstInputValue::Null,
        Json::Bool(flag) => CstInputValue::Bool(*flag),
        Json::Number(number) => CstInputValue::Number(number.to_string()),
        Json::String(text) => CstInputValue::String(text.clone()),
        Json::Array(items) => CstInputValue::Array(items.iter().map(written).collect()),
        Json::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(key, field)| (key.clone(), written(field))).collect(),
        ),
    }
}

/// Sets or removes the key at `path`. Items of a list that stay keep their comments.
pub(crate) fn with_key(text: &str, path: &[&str], value: Option<&Json>) -> Result<String, String> {
    refuse_repeated_keys(text)?;
    let before = parse_json(text)?;
    let (key, parents) = path.split_last().ok_or("has no key to change")?;
    if path.iter().try_fold(&before, |json, key| json.get(key)) == value {
        return Ok(text.to_owned());
    }
    let root = CstRootNode::parse(text, &options())
        .map_err(|error| format!("is not valid JSON: {error}"))?;
    let mut object = root.object_value_or_set();
    for parent in parents {
        let inner = object.object_value_or_create(parent);
        object = inner.ok_or_else(|| format!("has `{parent}`, which must be an object"))?;
    }
    match (object.get(key), value) {
        (Some(property), Some(value)) => match (property.array_value(), value) {
            (Some(list), Json::Array(items)) => {
                let mut wanted = items.iter().peekable();
                for held in list.elements() {
                    if wanted
                        .next_if(|item| held.to_serde_value().as_ref() == Some(*item))
                        .is_none()
                    {
                        held.remove();
                    }
                }
                for item in wanted {
                    list.append(written(item));
                }
            }
            _ => property.set_value(written(value)),
        },
        (Some(property), None) => property.remove(),
        (None, Some(value)) => drop(object.append(key, written(value))),
        (None, None) => {}
    }
    Ok(root.to_string())
}

/// Reads a typed value. An error names the key that is wrong.
pub(crate) fn typed<T: DeserializeOwned>(json: &Json) -> Result<T, String> {
    serde_path_to_error::deserialize(json).map_err(|error| error.to_string())
}
