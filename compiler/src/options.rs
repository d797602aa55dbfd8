//! `userConfig`: the options that a Mod declares, and the values that `register` gets.

use modrail_bus::Value;
use modrail_bus::spelling::nearest;
use serde::Deserialize;
use serde_json::{Map, Value as Json};

use crate::text;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Type {
    String,
    Number,
    Boolean,
    Directory,
    File,
}

#[derive(Debug, Deserialize)]
struct Field {
    #[serde(rename = "type")]
    kind: Type,
    #[serde(rename = "title")]
    _title: String,
    #[serde(rename = "description")]
    _description: String,
    #[serde(default)]
    required: bool,
    default: Option<Json>,
    min: Option<f64>,
    max: Option<f64>,
    #[serde(default)]
    multiple: bool,
    options: Option<Vec<String>>,
    #[serde(default)]
    sensitive: bool,
}

fn is_string_list(value: &Json) -> bool {
    value.as_array().is_some_and(|items| items.iter().all(Json::is_string))
}

impl Field {
    fn is_choice(&self, value: &Json) -> bool {
        match (&self.options, value) {
            (Some(choices), Json::String(text)) => text.is_empty() || choices.contains(text),
            (Some(_), Json::Array(items)) => items.iter().all(|item| self.is_choice(item)),
            _ => true,
        }
    }

    fn value(&self, stored: Option<&Json>) -> Result<Json, String> {
        let stored = stored.filter(|value| !value.is_null() && self.is_choice(value));
        let value = stored.or(self.default.as_ref()).cloned().unwrap_or_else(|| "".into());
        if value == "" {
            return if self.required { Err("is required".to_owned()) } else { Ok(value) };
        }
        let (fits, expected) = match self.kind {
            Type::Number => (value.is_number(), "a number"),
            Type::Boolean => (value.is_boolean(), "true or false"),
            Type::String if self.multiple => {
                (value.is_string() || is_string_list(&value), "a list of strings")
            }
            Type::String | Type::Directory | Type::File => (value.is_string(), "a string"),
        };
        match (value.as_f64(), self.min, self.max) {
            _ if !fits => Err(format!("must be {expected}")),
            _ if !self.is_choice(&value) => {
                Err("has a default that is not among its `options`".to_owned())
            }
            (Some(number), Some(min), _) if number < min => Err(format!("must be at least {min}")),
            (Some(number), _, Some(max)) if number > max => Err(format!("must be at most {max}")),
            _ => Ok(value),
        }
    }
}

pub(crate) fn check_one(schema: &Json, key: &str, value: &Json) -> Result<(), String> {
    let field: Field = text::typed(schema.get(key).ok_or("is not in its manifest")?)?;
    if !field.is_choice(value) {
        return Err(format!("must be one of {}", field.options.unwrap_or_default().join(", ")));
    }
    field.value(Some(value)).map(drop)
}

/// Says of each stored option that will not do what its author meant, why not.
pub(crate) fn without_effect(
    plugin: &str,
    schema: &Json,
    stored: &Map<String, Json>,
) -> Vec<String> {
    let declared = || schema.as_object().into_iter().flat_map(Map::keys).map(String::as_str);
    let why_not = |key: &str, value: &Json| match schema.get(key) {
        Some(field) => {
            let field = text::typed::<Field>(field).ok().filter(|field| !field.is_choice(value))?;
            Some(format!("is none of {}, so the default is used", field.options?.join(", ")))
        }
        None if declared().next().is_none() => {
            Some(format!("has no effect, since {plugin} declares no options"))
        }
        None => nearest(key, declared())
            .map(|meant| format!("is no option of {plugin}; did you mean `{meant}`?")),
    };
    let describe = |(key, value): (&String, &Json)| {
        Some(format!("pluginConfigs.{plugin}.options.{key} {}", why_not(key, value)?))
    };
    stored.iter().filter_map(describe).collect()
}

/// Checks `stored` against `schema`, and fills in what is missing. No message quotes a value.
pub(crate) fn resolve(
    plugin: &str,
    schema: &Json,
    mut stored: Map<String, Json>,
    allows_sensitive: bool,
) -> Result<Value, String> {
    let fields = match schema {
        Json::Object(fields) if !fields.is_empty() => fields,
        Json::Object(_) | Json::Null => return Ok(Value::empty_record()),
        _ => return Err("`userConfig` in the manifest must be an object".to_owned()),
    };
    let bad_value = |key: &str, why: &str| {
        format!(
            "the option `{key}` {why}; set pluginConfigs.{plugin}.options.{key} in your settings"
        )
    };
    let mut options = Map::new();
    for (key, field) in fields {
        let field: Field = text::typed(field).map_err(|why| format!("userConfig.{key}: {why}"))?;
        if field.sensitive && !allows_sensitive {
            return Err(format!(
                "userConfig.{key} is `sensitive`, but there is no secret storage; remove that flag"
            ));
        }
        let value = field.value(stored.shift_remove(key).as_ref());
        options.insert(key.clone(), value.map_err(|why| bad_value(key, &why))?);
    }
    for (key, value) in stored {
        if !(value.is_string() || value.is_number() || value.is_boolean() || is_string_list(&value))
        {
            return Err(bad_value(&key, "must be a string, number, boolean or list of strings"));
        }
        options.insert(key, value);
    }
    Value::from_json(&options.into()).map_err(|error| error.to_string())
}
