//! `JSON.stringify` of plain data, without a replacer.

use std::ops::Range;

use rquickjs::Type;
use rquickjs::atom::PredefinedAtom::ToJSON;
use rustc_hash::FxHashMap;

use super::{DEEPEST, with_utf8};
use crate::binding::{self, BuiltInCall, Bytes, Container, Js, Key, Object, Result};
use crate::fast::FastPaths;

/// The bytes that need no escape. A lone surrogate would begin with `0xED`.
static IS_PLAIN: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], b' ' as usize);
    while byte < table.len() {
        table[byte] = !matches!(byte as u8, b'"' | b'\\' | 0xED);
        byte += 1;
    }
    table
};

/// Each function gives `false` or `None` for what it leaves to QuickJS.
struct Writer<'a> {
    paths: &'a FastPaths,
    indent: usize,
    text: Vec<u8>,
    most_bytes: usize,
    /// The address of the object at each depth. QuickJS throws for a cycle.
    ancestors: [usize; DEEPEST],
    /// Where each key was first written. Its object lives, and so keeps the key from being reused.
    keys: FxHashMap<Key, Range<usize>>,
}

impl Writer<'_> {
    fn string(&mut self, string: &Js) -> Result<bool> {
        with_utf8(string, self.most_bytes, |bytes| {
            if self.text.len() + bytes.len() >= self.most_bytes {
                return false;
            }
            if bytes.iter().all(|byte| IS_PLAIN[usize::from(*byte)]) {
                self.text.push(b'"');
                self.text.extend_from_slice(bytes);
                self.text.push(b'"');
                return true;
            }
            str::from_utf8(bytes)
                .is_ok_and(|text| serde_json::to_writer(&mut self.text, text).is_ok())
        })
    }

    fn key(&mut self, key: Key) -> Result<bool> {
        if let Some(written) = self.keys.get(&key) {
            self.text.extend_from_within(written.clone());
            return Ok(true);
        }
        let start = self.text.len();
        let is_written = self.string(&key.to_string(&self.paths.ctx)?)?;
        self.text.extend_from_slice(if self.indent == 0 { b":" } else { b": " });
        self.keys.insert(key, start..self.text.len());
        Ok(is_written)
    }

    #[inline(always)]
    fn new_line(&mut self, depth: usize) {
        if self.indent > 0 {
            // A copy of a fixed length needs no call.
            let end = self.text.len() + 1 + depth * self.indent;
            self.text.extend_from_slice(b"\n               ");
            self.text.resize(end, b' ');
        }
    }

    fn begin_member(&mut self, count: &mut usize, depth: usize) {
        if *count > 0 {
            self.text.push(b',');
        }
        *count += 1;
        self.new_line(depth + 1);
    }

    fn container(&mut self, object: &Object, depth: usize) -> Result<bool> {
        let Some(container) = self.paths.data.open(object)? else { return Ok(false) };
        let address = binding::address_of(object);
        if depth >= DEEPEST
            || self.ancestors[..depth].contains(&address)
            || Key::from(ToJSON).is_in(object)?
        {
            return Ok(false);
        }
        self.ancestors[depth] = address;
        let brackets = if matches!(container, Container::Array(_)) { b"[]" } else { b"{}" };
        self.text.push(brackets[0]);
        let mut count = 0;
        match container {
            Container::Array(length) => {
                for index in 0..length {
                    self.begin_member(&mut count, depth);
                    let key = Key::of_index(object.ctx(), index);
                    if !key.lend(object, |item| self.value(item, depth + 1))? {
                        return Ok(false);
                    }
                }
            }
            Container::Object(fields) => {
                for key in fields.keys() {
                    let write = |field: &Js| {
                        if field.is_undefined() {
                            return Ok(true);
                        }
                        self.begin_member(&mut count, depth);
                        Ok(self.key(key)? && self.value(field, depth + 1)?)
                    };
                    if !key.lend(object, write)? {
                        return Ok(false);
                    }
                }
            }
        }
        if count > 0 {
            self.new_line(depth);
        }
        self.text.push(brackets[1]);
        Ok(true)
    }

    #[inline(always)]
    fn value(&mut self, value: &Js, depth: usize) -> Result<bool> {
        if let Some(number) = value.as_int() {
            self.text.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
        } else if value.is_string() {
            return self.string(value);
        } else if let Some(object) = value.as_object() {
            return Ok(self.text.len() < self.most_bytes && self.container(object, depth)?);
        } else {
            match value.type_of() {
                Type::Float if !value.as_float().is_some_and(f64::is_finite) => {
                    self.text.extend_from_slice(b"null")
                }
                Type::Float | Type::Bool => self.text.extend_from_slice(&Bytes::of(value)?),
                Type::Null | Type::Undefined => self.text.extend_from_slice(b"null"),
                _ => return Ok(false),
            }
        }
        Ok(self.text.len() < self.most_bytes)
    }
}

impl FastPaths {
    pub(in crate::fast) fn stringify(&self, call: &BuiltInCall<'_>) -> Result<Option<Js>> {
        let (value, replacer, space) = (call.argument(0), call.argument(1), call.argument(2));
        // A proxy among the prototypes would hear the search for `toJSON`.
        let has_usual_prototypes =
            self.data.array_prototype.get_prototype().as_ref() == Some(&self.data.object_prototype);
        if value.is_undefined()
            || !(replacer.is_undefined() || replacer.is_null())
            || !has_usual_prototypes
            || self.data.array_prototype.contains_key(ToJSON)?
        {
            return Ok(None);
        }
        let indent = match space.as_int() {
            Some(width) => width.clamp(0, 10) as usize,
            None if space.is_undefined() => 0,
            None => return Ok(None),
        };
        // This also bounds the time, since nothing interrupts the walk.
        let most_bytes = self.watch.room() / 8;
        let mut writer = Writer {
            paths: self,
            indent,
            text: Vec::with_capacity(256),
            most_bytes,
            ancestors: [0; DEEPEST],
            keys: FxHashMap::with_capacity_and_hasher(14, Default::default()),
        };
        if !writer.value(&value, 0)? {
            return Ok(None);
        }
        binding::string_of_utf8(&self.ctx, &writer.text).map(Some)
    }
}
