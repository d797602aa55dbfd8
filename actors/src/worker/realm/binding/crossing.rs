//! Values on their way into a realm, and the memory of what went in.
//!
//! What goes in is frozen, so it still equals its source when it comes back. A hook that passes on
//! `e`, or `{ ...e, args }`, therefore costs no second copy of the parts that it did not change.

use std::cell::RefCell;
use std::sync::Arc;

use modrail_bus::Value;
use rquickjs::qjs;
use rustc_hash::FxHashMap;

use super::{Ctx, Js, Result, own, raw, status};

/// The memory is emptied past either bound, since it counts towards the Mod's heap.
const MOST_REMEMBERED: usize = 64;
const MOST_REMEMBERED_WEIGHT: usize = 512 << 10;
/// Anything lighter is copied faster than it is looked up.
const WORTH_REMEMBERING: usize = 12;
const LONG_STRING: usize = 256;

#[derive(Default)]
struct Memory {
    by_value: FxHashMap<usize, Js>,
    by_object: FxHashMap<usize, Value>,
    weight: usize,
}

pub struct Crossing {
    pub(super) ctx: Ctx,
    memory: RefCell<Memory>,
    /// The text of property names that have come out. Each string keeps its atom alive.
    pub(super) keys: RefCell<FxHashMap<qjs::JSAtom, (Arc<str>, rquickjs::Atom<'static>)>>,
}

pub fn address_of(value: &Js) -> usize {
    // SAFETY: it only reads the value's bits. They are used as a key for objects and strings alone.
    unsafe { qjs::JS_VALUE_GET_PTR(value.as_raw()) }.addr()
}

impl Crossing {
    pub fn new(ctx: Ctx) -> Self {
        Self { ctx, memory: RefCell::default(), keys: RefCell::default() }
    }

    /// Builds a deeply frozen copy. No guest code runs, whatever it has done to the prototypes.
    pub fn inward(&self, value: &Value) -> Result<Js> {
        let is_full = |memory: &Memory| {
            memory.by_value.len() > MOST_REMEMBERED || memory.weight > MOST_REMEMBERED_WEIGHT
        };
        if is_full(&self.memory.borrow()) {
            let mut memory = self.memory.borrow_mut();
            memory.by_value.clear();
            memory.by_object.clear();
            memory.weight = 0;
        }
        self.build_and_remember(value, 2)
    }

    /// Builds a copy that guest code may change.
    pub fn loose(&self, value: &Value) -> Result<Js> {
        let object = match value {
            Value::List(_) => rquickjs::Array::new(self.ctx.clone())?.into_value(),
            Value::Record(_) => super::Object::new(self.ctx.clone())?.into_value(),
            _ => return self.inward(value),
        };
        for (at, item) in value.items().iter().enumerate() {
            define(&object, &at.to_string(), &self.loose(item)?, qjs::JS_PROP_C_W_E)?;
        }
        for (key, field) in value.fields() {
            define(&object, key, &self.loose(field)?, qjs::JS_PROP_C_W_E)?;
        }
        Ok(object)
    }

    /// The value that an object or string was built from, if that is still known.
    pub(super) fn source_of(&self, value: &Js) -> Option<Value> {
        self.memory.borrow().by_object.get(&address_of(value)).cloned()
    }

    /// Remembers the top `levels` of a value.
    fn build_and_remember(&self, value: &Value, levels: usize) -> Result<Js> {
        let least = if value.depth() == 0 { LONG_STRING } else { WORTH_REMEMBERING };
        let Some(address) = value.address().filter(|_| levels > 0 && value.weight() >= least)
        else {
            return self.build(value, 0);
        };
        if let Some(built) = self.memory.borrow().by_value.get(&address) {
            return Ok(built.clone());
        }
        let is_wide = value.items().len() + value.fields().len() > MOST_REMEMBERED / 2;
        let built = self.build(value, if is_wide { 0 } else { levels - 1 })?;
        let mut memory = self.memory.borrow_mut();
        memory.by_object.insert(address_of(&built), value.clone());
        memory.by_value.insert(address, built.clone());
        memory.weight += value.weight();
        Ok(built)
    }

    fn build(&self, value: &Value, levels: usize) -> Result<Js> {
        let ctx = self.ctx.clone();
        match value {
            Value::Undefined => Ok(Js::new_undefined(ctx)),
            Value::Null => Ok(Js::new_null(ctx)),
            Value::Bool(flag) => Ok(Js::new_bool(ctx, *flag)),
            Value::Number(number) if *number == 0.0 && number.is_sign_negative() => {
                Ok(Js::new_float(ctx, *number))
            }
            Value::Number(number) => Ok(Js::new_number(ctx, *number)),
            Value::String(text) => rquickjs::String::from_str(ctx, text).map(Into::into),
            Value::List(items) => {
                let items = items
                    .iter()
                    .map(|item| self.build_and_remember(item, levels))
                    .collect::<Result<Vec<_>>>()?;
                // SAFETY: the array takes over the extra reference to each item, and is ours to own.
                unsafe {
                    let owned: Vec<_> = items
                        .iter()
                        .map(|item| qjs::JS_DupValue(raw(&ctx), item.as_raw()))
                        .collect();
                    let array = own(
                        &ctx,
                        qjs::JS_NewArrayFrom(raw(&ctx), owned.len() as i32, owned.as_ptr()),
                    )?;
                    status(qjs::JS_FreezeObject(raw(&ctx), array.as_raw())).map(|()| array)
                }
            }
            Value::Record(fields) => {
                let object = super::Object::new(ctx.clone())?.into_value();
                for (key, field) in fields.iter() {
                    define(
                        &object,
                        key,
                        &self.build_and_remember(field, levels)?,
                        qjs::JS_PROP_ENUMERABLE,
                    )?;
                }
                // SAFETY: the object is alive. Its properties are read-only, so this freezes it.
                status(unsafe { qjs::JS_PreventExtensions(raw(&ctx), object.as_raw()) })
                    .map(|()| object)
            }
        }
    }
}

/// Unlike an assignment, this runs no setter, and makes an ordinary key of `__proto__`.
fn define(object: &Js, key: &str, value: &Js, flags: u32) -> Result<()> {
    let ctx = raw(object.ctx());
    // SAFETY: the key's bytes are copied, the property takes over the extra reference to the value,
    // and the atom is freed once.
    unsafe {
        let atom = qjs::JS_NewAtomLen(ctx, key.as_ptr().cast(), key.len() as qjs::size_t);
        if atom == qjs::JS_ATOM_NULL {
            return Err(rquickjs::Error::Exception);
        }
        let flags = flags.cast_signed();
        let code = qjs::JS_DefinePropertyValue(
            ctx,
            object.as_raw(),
            atom,
            qjs::JS_DupValue(ctx, value.as_raw()),
            flags,
        );
        qjs::JS_FreeAtom(ctx, atom);
        status(code)
    }
}
