//! `JSON.parse`. Text with an error is left to QuickJS, so that the message is its own.

use jiter::{Jiter, JiterError, Peek};

use super::{DEEPEST, with_utf8};
use crate::binding::{self, BuiltInCall, Js, Object, OwnedKey, Result};
use crate::fast::FastPaths;

enum Failure {
    Declined,
    Threw(rquickjs::Error),
}

impl From<JiterError> for Failure {
    fn from(_: JiterError) -> Self {
        Self::Declined
    }
}

impl From<rquickjs::Error> for Failure {
    fn from(error: rquickjs::Error) -> Self {
        Self::Threw(error)
    }
}

struct Reader<'a> {
    paths: &'a FastPaths,
    json: Jiter<'a>,
    /// The items of the arrays that are open.
    items: Vec<Js>,
}

impl Reader<'_> {
    fn array(&mut self, depth: usize) -> std::result::Result<Js, Failure> {
        let (first, mut next) = (self.items.len(), self.json.known_array()?);
        while let Some(kind) = next {
            let item = self.value(kind, depth + 1)?;
            self.items.push(item);
            next = self.json.array_step()?;
        }
        let array = binding::array_of(&self.paths.ctx, &self.items[first..])?;
        self.items.truncate(first);
        Ok(array.into())
    }

    fn object(&mut self, depth: usize) -> std::result::Result<Js, Failure> {
        let object = Object::new(self.paths.ctx.clone())?;
        let mut next = self.json.known_object()?;
        while let Some(name) = next {
            let (key, kind) = (OwnedKey::named(&self.paths.ctx, name)?, self.json.peek()?);
            key.define(&object, &self.value(kind, depth + 1)?)?;
            next = self.json.next_key()?;
        }
        Ok(object.into())
    }

    fn value(&mut self, kind: Peek, depth: usize) -> std::result::Result<Js, Failure> {
        let ctx = &self.paths.ctx;
        Ok(match kind {
            _ if depth > DEEPEST || self.paths.watch.stop().is_some() => Err(Failure::Declined)?,
            Peek::String => binding::string_of_utf8(ctx, self.json.known_str()?.as_bytes())?,
            Peek::Array => self.array(depth)?,
            Peek::Object => self.object(depth)?,
            Peek::Null => self.json.known_null().map(|()| Js::new_null(ctx.clone()))?,
            Peek::True | Peek::False => Js::new_bool(ctx.clone(), self.json.known_bool(kind)?),
            _ => binding::number_of(ctx, self.json.known_float(kind)?),
        })
    }

    fn document(mut self) -> std::result::Result<Js, Failure> {
        let kind = self.json.peek()?;
        let value = self.value(kind, 0)?;
        self.json.finish()?;
        Ok(value)
    }
}

impl FastPaths {
    pub(in crate::fast) fn parse(&self, call: &BuiltInCall<'_>) -> Result<Option<Js>> {
        let (text, room) = (call.argument(0), self.watch.room());
        // Open arrays wait outside the heap, with a value for each two characters at worst.
        let fits = |length| length / 2 * size_of::<Js>() < room;
        if !binding::length_of(&text).is_some_and(fits) || !call.argument(1).is_undefined() {
            return Ok(None);
        }
        let read = |bytes: &[u8]| {
            Reader { paths: self, json: Jiter::new(bytes), items: Vec::new() }.document()
        };
        match with_utf8(&text, room, read)? {
            Ok(value) => Ok(Some(value)),
            Err(Failure::Declined) => Ok(None),
            Err(Failure::Threw(error)) => Err(error),
        }
    }
}
