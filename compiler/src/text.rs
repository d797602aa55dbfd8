//! Files as people save them: with a byte order mark, and JSON with comments or trailing commas.

use jsonc_parser::ParseOptions;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

pub(crate) fn decode(bytes: &[u8]) -> Result<String, String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err("is not valid UTF-8; save it as UTF-8".to_owned()),
    }
}

/// A file with nothing but white space and comments reads as an empty object.
pub(crate) fn parse_json(text: &str) -> Result<Json, String> {
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    match jsonc_parser::parse_to_serde_value::<Option<Json>>(text, &options) {
        Ok(None) => Ok(Json::Object(serde_json::Map::new())),
        Ok(Some(json)) if json.is_object() => Ok(json),
        Ok(Some(_)) => Err("must hold a JSON object".to_owned()),
        Err(error) => Err(format!("is not valid JSON: {error}")),
    }
}

/// Reads a typed value. An error names the key that is wrong.
pub(crate) fn typed<T: DeserializeOwned>(json: &Json) -> Result<T, String> {
    serde_path_to_error::deserialize(json).map_err(|error| error.to_string())
}
