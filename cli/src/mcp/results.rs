//! How hooks see a server's result, and what the client gets if they change it.
//!
//! A hook finds all of a result's text in `output` or `error`. Unless the result is one plain text,
//! its own fields stand beside that, so that a hook can change a string and keep the structure.

use base64::Engine as _;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::prelude::BASE64_STANDARD;
use rmcp::model::ErrorData;
use serde_json::{Map, Value as Json, json};

use super::merge;
use crate::rpc::Answer;

/// The lists of a tool's result and of a resource's.
const BLOCK_LISTS: [&str; 2] = ["content", "contents"];
/// These are the host's facts, which no hook can change.
const FACTS: [&str; 4] = ["isError", "resultType", "ttlMs", "cacheScope"];
/// Each field that has Base64, and the one that has it decoded if it is text.
const ENCODED: [(&str, &str); 2] = [("blob", "blobText"), ("data", "dataText")];

/// Calls `visit` on each block, and on each resource inside one.
fn each_block(fields: &mut Map<String, Json>, mut visit: impl FnMut(&mut Map<String, Json>)) {
    let lists = fields.iter_mut().filter(|(key, _)| BLOCK_LISTS.contains(&key.as_str()));
    let blocks = lists.filter_map(|(_, list)| list.as_array_mut()).flatten();
    for block in blocks.filter_map(Json::as_object_mut) {
        if let Some(Json::Object(resource)) = block.get_mut("resource") {
            visit(resource);
        }
        visit(block);
    }
}

/// Clients take Base64 with line breaks, without padding or in the URL alphabet, so hooks must too.
fn decode_leniently(text: &str) -> Option<Vec<u8>> {
    let lenient = GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true);
    let plain = |byte| match byte {
        b'-' => Some(b'+'),
        b'_' => Some(b'/'),
        b'+' | b'/' => Some(byte),
        _ => byte.is_ascii_alphanumeric().then_some(byte),
    };
    let digits: Vec<_> = text.bytes().filter_map(plain).collect();
    GeneralPurpose::new(&base64::alphabet::STANDARD, lenient).decode(digits).ok()
}

fn as_text(bytes: &[u8], media_type: &str) -> Option<String> {
    let (text, _, has_errors) = encoding_rs::UTF_8.decode(bytes);
    (!has_errors || media_type.starts_with("text/")).then(|| text.into_owned())
}

/// JSON with each value on a line of its own, and with no escapes that a pattern would trip over.
fn push_lines(label: &str, data: &Json, end: &str, lines: &mut Vec<String>) {
    let (members, open, close): (Vec<(String, &Json)>, _, _) = match data {
        Json::String(text) => return lines.push(format!("{label}\"{text}\"{end}")),
        Json::Array(items) => (items.iter().map(|item| (String::new(), item)).collect(), '[', ']'),
        Json::Object(fields) => {
            (fields.iter().map(|(key, field)| (format!("\"{key}\": "), field)).collect(), '{', '}')
        }
        _ => return lines.push(format!("{label}{data}{end}")),
    };
    lines.push(format!("{label}{open}"));
    for (at, (label, member)) in members.iter().enumerate() {
        push_lines(label, member, if at + 1 < members.len() { "," } else { "" }, lines);
    }
    lines.push(format!("{close}{end}"));
}

/// Whether each string in `data` is one of `texts`, or one of those is its JSON.
fn repeats(data: &Json, texts: &[String]) -> bool {
    fn is_among(data: &Json, texts: &[String]) -> bool {
        match data {
            Json::String(text) => texts.contains(text),
            Json::Object(fields) => fields.values().all(|field| is_among(field, texts)),
            _ => false,
        }
    }
    let is_its_json =
        |text: &String| serde_json::from_str::<Json>(text).is_ok_and(|json| json == *data);
    is_among(data, texts) || texts.iter().any(is_its_json)
}

/// The texts of a result's blocks, and then all else in it that does not repeat them.
fn text_of(mut fields: Map<String, Json>) -> String {
    let mut texts = Vec::new();
    let mut take_text = |holder: &mut Map<String, Json>, key: &str| {
        if let Some(Json::String(text)) = holder.get_mut(key).filter(|text| text.is_string()) {
            texts.push(std::mem::take(text));
            holder.shift_remove(key);
        }
    };
    take_text(&mut fields, "message");
    each_block(&mut fields, |block| {
        ["text", "blobText", "dataText"].into_iter().for_each(|key| take_text(block, key));
        block.retain(|key, _| !["type", "mimeType", "blob", "data"].contains(&key.as_str()));
    });
    if let Some(Json::Object(meta)) = fields.get_mut("_meta") {
        meta.retain(|key, _| !key.starts_with("io.modelcontextprotocol/"));
    }
    let mut lines = Vec::new();
    for (key, field) in &fields {
        let blocks = field.as_array().filter(|_| BLOCK_LISTS.contains(&key.as_str()));
        for data in blocks.map_or(std::slice::from_ref(field), Vec::as_slice) {
            if !repeats(data, &texts) {
                push_lines("", data, "", &mut lines);
            }
        }
    }
    texts.extend(lines);
    texts.join("\n")
}

/// What the client is to get in place of the server's answer.
pub enum Changed {
    Whole(Answer),
    Text(String),
}

/// A server's answer, as hooks see it.
pub struct Shown {
    text_key: &'static str,
    text: String,
    fields: Map<String, Json>,
    /// Whether the one block of `content` is left out of `fields`, since `text` is the same.
    is_text_the_content: bool,
    /// The images and the like, for each of which a hook sees its place in this list.
    binaries: Vec<Json>,
}

impl Shown {
    pub fn of(answer: &Answer, is_error: bool) -> Self {
        let mut fields = match answer {
            Ok(Json::Object(result)) => result.clone(),
            Ok(other) => Map::from_iter([("result".to_owned(), other.clone())]),
            Err(ErrorData { message, data, .. }) => {
                let data = data.clone().map(|data| ("data".to_owned(), data));
                [("message".to_owned(), json!(message))].into_iter().chain(data).collect()
            }
        };
        fields.retain(|key, _| !FACTS.contains(&key.as_str()));
        let mut binaries = Vec::new();
        each_block(&mut fields, |block| {
            for (key, text_key) in ENCODED {
                let encoded = block.get(key).and_then(Json::as_str);
                let Some(bytes) = encoded.and_then(decode_leniently) else {
                    continue;
                };
                let media_type = block.get("mimeType").and_then(Json::as_str).unwrap_or_default();
                match as_text(&bytes, media_type) {
                    Some(text) => {
                        block.shift_remove(key);
                        block.insert(text_key.to_owned(), text.into());
                    }
                    None => binaries.extend(block.insert(key.to_owned(), binaries.len().into())),
                }
            }
        });
        let text = text_of(fields.clone());
        let is_only_text = |blocks: &Json| {
            let block =
                blocks.as_array().filter(|blocks| blocks.len() == 1).map(|blocks| &blocks[0]);
            block.and_then(Json::as_object).is_some_and(|block| {
                block.len() == 2 && block.get("text").is_some_and(|own| *own == text)
            })
        };
        let is_text_the_content = fields.get("content").is_some_and(is_only_text);
        if is_text_the_content {
            fields.shift_remove("content");
        }
        if answer.as_ref().is_err_and(|error| error.data.is_none()) {
            fields.clear();
        }
        let text_key = if is_error { "error" } else { "output" };
        Self { text_key, text, fields, is_text_the_content, binaries }
    }

    pub fn into_record(self) -> Json {
        let mut record = Map::from_iter([(self.text_key.to_owned(), self.text.into())]);
        // A server's own field of that name must not take the place of the text.
        record.extend(self.fields.into_iter().filter(|(key, _)| key != self.text_key));
        record.into()
    }

    /// Reads a hook's change to the record. Gives `None` if the hook has made another record.
    pub fn changed_to(&self, record: Json, original: &Answer) -> Option<Changed> {
        let Json::Object(mut fields) = record else { return None };
        let Json::String(text) = fields.shift_remove(self.text_key)? else { return None };
        if fields.keys().any(|key| !self.fields.contains_key(key)) {
            return None;
        }
        // A hook that looks only at the text has not checked the copies in the other fields.
        if fields.iter().all(|(key, field)| self.fields[key] == *field) && text != self.text {
            return Some(Changed::Text(text));
        }
        let text =
            if self.is_text_the_content { self.in_step_with(text, &mut fields) } else { text };
        if self.is_text_the_content {
            fields.insert("content".to_owned(), json!([{ "type": "text", "text": text }]));
        }
        let of_fields = text_of(fields.clone());
        let text_alone = if self.is_text_the_content {
            (of_fields != text).then_some(text)
        } else {
            merge::has_change_beyond(&self.text, &text, &of_fields)
                .then(|| merge::texts(&self.text, &text, &of_fields))
        };
        Some(
            text_alone
                .map_or_else(|| Changed::Whole(self.restored(fields, original)), Changed::Text),
        )
    }

    /// If the text was the JSON of the structured content, gives both the changes to either.
    fn in_step_with(&self, text: String, fields: &mut Map<String, Json>) -> String {
        const KEY: &str = "structuredContent";
        let parse = |text: &str| serde_json::from_str::<Json>(text).ok();
        let before = parse(&self.text).filter(|json| self.fields.get(KEY) == Some(json));
        let Some((before, changed)) = before.zip(fields.get_mut(KEY)) else { return text };
        let of_text = parse(&text);
        if let Some(of_text) = &of_text {
            *changed = merge::values(&before, of_text, changed);
        }
        if of_text.as_ref() == Some(changed) { text } else { changed.to_string() }
    }

    fn restored(&self, mut fields: Map<String, Json>, original: &Answer) -> Answer {
        each_block(&mut fields, |block| {
            for (key, text_key) in ENCODED {
                let at = block.get(key).and_then(Json::as_u64);
                let binary = at.and_then(|at| self.binaries.get(at as usize)).cloned();
                let text = block.shift_remove(text_key);
                let encoded =
                    text.and_then(|text| Some(BASE64_STANDARD.encode(text.as_str()?).into()));
                block.extend(encoded.or(binary).map(|content| (key.to_owned(), content)));
            }
        });
        match original {
            Ok(result) => {
                let facts = FACTS
                    .iter()
                    .filter_map(|key| Some(((*key).to_owned(), result.get(key)?.clone())));
                fields.extend(facts);
                Ok(fields.into())
            }
            Err(error) => {
                let message = fields.get("message").and_then(Json::as_str).unwrap_or_default();
                Err(ErrorData::new(error.code, message.to_owned(), fields.get("data").cloned()))
            }
        }
    }
}
