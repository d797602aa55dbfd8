//! Values on their way out of a realm: a walk with a bound on depth and weight.
//!
//! Getters, proxies and `toJSON` run here, so the walk happens inside a watched slice.

use std::sync::Arc;

use modrail_bus::Value;
use modrail_bus::profile::{LimitChecks, Limits, Size};
use modrail_bus::value::{MAX_DEPTH, TooDeep};
use rquickjs::atom::PredefinedAtom;
use rquickjs::function::This;
use rquickjs::{Atom, Exception, Type, qjs};

use super::{Converter, Ctx, Js, Object, Result, check_code, own, raw, to_text};

const MOST_KEYS: usize = 512;
const LONGEST_REMEMBERED_KEY: usize = 64;

impl Converter {
    /// Copies a value, or throws if it is not data or is far past the payload limit.
    pub fn outward(&self, value: &Js, limits: &Limits) -> Result<Value> {
        Walk { converter: self, room: limits.heaviest_value(), limit: Size(limits.payload) }
            .read(value, MAX_DEPTH)
    }

    /// The text of a property's key, which a symbol has not.
    pub(super) fn key(&self, atom: qjs::JSAtom) -> Result<Option<Arc<str>>> {
        if let Some((key, _)) = self.keys.borrow().get(&atom) {
            return Ok(Some(Arc::clone(key)));
        }
        // SAFETY: the atom is alive, and the value is ours to own.
        let string = unsafe { own(&self.ctx, qjs::JS_AtomToValue(raw(&self.ctx), atom)) }?;
        if string.is_symbol() {
            return Ok(None);
        }
        let key = to_text(&string)?;
        let mut keys = self.keys.borrow_mut();
        if keys.len() >= MOST_KEYS {
            keys.clear();
        }
        if key.len() <= LONGEST_REMEMBERED_KEY {
            keys.insert(atom, (Arc::clone(&key), Atom::from_value(self.ctx.clone(), &string)?));
        }
        Ok(Some(key))
    }
}

struct Walk<'a> {
    converter: &'a Converter,
    room: usize,
    limit: Size,
}

impl Walk<'_> {
    fn refuse(&self, why: &str) -> rquickjs::Error {
        Exception::throw_type(&self.converter.ctx, why)
    }

    fn spend(&mut self, weight: usize) -> Result<()> {
        let too_large = || {
            self.refuse(&format!("the value is larger than the payload limit of {}", self.limit))
        };
        self.room = self.room.checked_sub(weight).ok_or_else(too_large)?;
        Ok(())
    }

    fn read(&mut self, value: &Js, levels: usize) -> Result<Value> {
        let known = || self.converter.source_of(value).filter(|source| source.depth() <= levels);
        let read = match (value.as_object(), value.type_of()) {
            (_, Type::Function | Type::Constructor) => {
                return Err(self.refuse("a function cannot leave its Mod"));
            }
            (Some(object), _) => match known() {
                Some(source) => source,
                None => return self.read_object(object, levels),
            },
            (_, Type::String) => known().map_or_else(|| to_text(value).map(Value::String), Ok)?,
            (_, Type::Int | Type::Float) => Value::Number(value.as_number().unwrap_or(f64::NAN)),
            (_, Type::Bool) => Value::Bool(value.as_bool() == Some(true)),
            (_, Type::Null) => Value::Null,
            (_, Type::Undefined) => Value::Undefined,
            (_, Type::BigInt) => {
                return Err(self.refuse("a BigInt cannot leave its Mod; make it a string"));
            }
            (_, other) => {
                return Err(
                    self.refuse(&format!("a {other} cannot leave its Mod; make it a string"))
                );
            }
        };
        self.spend(read.weight()).map(|()| read)
    }

    fn read_object(&mut self, object: &Object, levels: usize) -> Result<Value> {
        let levels = levels.checked_sub(1).ok_or_else(|| self.refuse(&TooDeep.to_string()))?;
        self.spend(2)?;
        if let Some(convert) = object.get::<_, Js>(PredefinedAtom::ToJSON)?.as_function() {
            let converted: Js = convert.call((This(object.clone()),))?;
            if !converted.same_value(object) {
                return self.read(&converted, levels);
            }
        }
        if is_array(object)? {
            let length = object.get::<_, f64>(PredefinedAtom::Length)? as usize;
            self.spend(length)?;
            let items = (0..length as u32).map(|at| self.read(&object.get(at)?, levels));
            return items.collect::<Result<Vec<_>>>().map(Value::list);
        }
        let names = Names::of(object)?;
        let mut fields = Vec::with_capacity(names.atoms().len());
        for atom in names.atoms() {
            let Some(key) = self.converter.key(atom)? else { continue };
            self.spend(key.len() + 4)?;
            // Replacing lone surrogates could make two keys the same.
            if key.contains(char::REPLACEMENT_CHARACTER)
                && fields.iter().any(|(other, _)| *other == key)
            {
                return Err(
                    self.refuse("two keys of an object differ only in their lone surrogates")
                );
            }
            // SAFETY: the object and the atom are alive, and the property is ours to own.
            let field = unsafe {
                own(object.ctx(), qjs::JS_GetProperty(raw(object.ctx()), object.as_raw(), atom))
            }?;
            fields.push((key, self.read(&field, levels)?));
        }
        Ok(Value::record(fields))
    }
}

/// `Array.isArray`, which looks through proxies.
fn is_array(object: &Object) -> Result<bool> {
    let mut value = object.as_value().clone();
    while value.is_proxy() {
        // SAFETY: the value is a proxy, and its target is ours to own.
        value = unsafe {
            own(object.ctx(), qjs::JS_GetProxyTarget(raw(object.ctx()), value.as_raw()))
        }?;
    }
    Ok(value.is_array())
}

/// An object's own enumerable string keys.
pub(super) struct Names<'a> {
    ctx: &'a Ctx,
    table: *mut qjs::JSPropertyEnum,
    length: u32,
}

impl<'a> Names<'a> {
    pub(super) fn of(object: &'a Object) -> Result<Self> {
        Self::chosen(object, qjs::JS_GPN_STRING_MASK | qjs::JS_GPN_ENUM_ONLY)
    }

    /// The keys that QuickJS's flags choose.
    pub(super) fn chosen(object: &'a Object, flags: u32) -> Result<Self> {
        let (ctx, mut table, mut length) = (object.ctx(), std::ptr::null_mut(), 0);
        let flags = flags.cast_signed();
        // SAFETY: the object is alive, and both outputs are valid for writing.
        check_code(unsafe {
            qjs::JS_GetOwnPropertyNames(
                raw(ctx),
                &raw mut table,
                &raw mut length,
                object.as_raw(),
                flags,
            )
        })?;
        Ok(Self { ctx, table, length })
    }

    pub(super) fn atoms(&self) -> impl ExactSizeIterator<Item = qjs::JSAtom> {
        // SAFETY: the table has `length` entries until it is dropped.
        (0..self.length as usize).map(|at| unsafe { (*self.table.add(at)).atom })
    }
}

impl Drop for Names<'_> {
    fn drop(&mut self) {
        // SAFETY: QuickJS made this table, and it is freed once.
        unsafe { qjs::JS_FreePropertyEnum(raw(self.ctx), self.table, self.length) }
    }
}
