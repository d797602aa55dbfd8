//! `structuredClone` of plain data.

use rquickjs::{Array, Type};
use rustc_hash::FxHashMap;

use super::FastPaths;
use crate::binding::{Container, Js, Key, Object, PlainData, Result, address_of};

const DEEPEST: usize = 48;

struct Cloner<'a> {
    paths: &'a FastPaths,
    /// By the address of the original.
    copies: FxHashMap<usize, Object>,
}

impl Cloner<'_> {
    fn fill(
        &mut self,
        from: &Object,
        to: Object,
        keys: impl Iterator<Item = Key>,
        depth: usize,
    ) -> Result<Option<Js>> {
        self.copies.insert(address_of(from), to.clone());
        for key in keys {
            let Some(member) = key.read(from)? else { return Ok(None) };
            let Some(member) = self.copy(member, depth + 1)? else { return Ok(None) };
            key.define(&to, &member)?;
        }
        Ok(Some(to.into_value()))
    }

    fn copy(&mut self, value: Js, depth: usize) -> Result<Option<Js>> {
        let Some(object) = value.as_object() else {
            return Ok((value.is_string() || value.type_of() != Type::Symbol).then_some(value));
        };
        if let Some(copy) = self.copies.get(&address_of(object)) {
            return Ok(Some(copy.clone().into_value()));
        }
        let ctx = &self.paths.ctx;
        match self.paths.data.open(object)? {
            _ if depth > DEEPEST || self.paths.watch.room() == 0 => Ok(None),
            Some(Container::Object(fields)) => {
                self.fill(object, Object::new(ctx.clone())?, fields.keys(), depth)
            }
            Some(Container::Array(length)) if PlainData::has_only_items(object, length)? => {
                let keys = (0..length).map(|index| Key::of_index(ctx, index));
                self.fill(object, Array::new(ctx.clone())?.into_object(), keys, depth)
            }
            _ => Ok(None),
        }
    }
}

impl FastPaths {
    /// Gives `None` for anything but primitives, and objects and arrays of them.
    pub fn clone_plain(&self, value: &Js) -> Result<Option<Js>> {
        Cloner { paths: self, copies: FxHashMap::default() }.copy(value.clone(), 0)
    }
}
