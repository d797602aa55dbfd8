//! Values on their way into a realm, and the memory of what went in.
//!
//! A string or a frozen value still equals its source when it comes back. A hook that passes on
//! `e`, or `{ ...e, args }`, therefore costs no second copy of the parts that it did not change.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use modrail_bus::Value;
use modrail_bus::profile::Limits;
use rquickjs::qjs;
use rustc_hash::FxHashMap;

use super::view::{Loan, Views};
use super::{Ctx, Js, Result, Strings, Watch, check_code, raw};

/// The memory is emptied past either bound, since it counts towards the Mod's heap.
const MOST_REMEMBERED: usize = 64;
const MOST_REMEMBERED_WEIGHT: usize = 512 << 10;
/// A shorter string is copied faster than it is looked up.
pub(super) const WORTH_REMEMBERING: usize = 256;
/// The part of its heap's size that a Mod's views can keep alive beside the heap.
const LENT_SHARE: usize = 4;

/// What guest code may do with a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Frozen,
    Loose,
}

#[derive(Default)]
struct Memory {
    by_value: FxHashMap<usize, Js>,
    by_object: FxHashMap<usize, Value>,
    weight: usize,
}

pub struct Converter {
    pub(super) ctx: Ctx,
    pub(super) views: Views,
    strings: Rc<Strings>,
    watch: Rc<Watch>,
    memory: RefCell<Memory>,
    /// The text of property names that have come out. Each string keeps its atom alive.
    pub(super) keys: RefCell<FxHashMap<qjs::JSAtom, (Arc<str>, rquickjs::Atom<'static>)>>,
}

pub fn address_of(value: &Js) -> usize {
    // SAFETY: it only reads the value's bits. They are used as a key for objects and strings alone.
    unsafe { qjs::JS_VALUE_GET_PTR(value.as_raw()) }.addr()
}

impl Converter {
    pub fn new(
        ctx: Ctx,
        strings: Rc<Strings>,
        watch: Rc<Watch>,
        limits: &Limits,
    ) -> Result<Rc<Self>> {
        let views = Views::new(&ctx, limits.memory / LENT_SHARE)?;
        Ok(Rc::new(Self {
            ctx,
            views,
            strings,
            watch,
            memory: RefCell::default(),
            keys: RefCell::default(),
        }))
    }

    /// Gives a deeply frozen copy. No guest code runs, whatever it has done to the prototypes.
    pub fn inward(self: &Rc<Self>, value: &Value) -> Result<Js> {
        self.enter(value, Access::Frozen)
    }

    /// Gives a copy that guest code may change.
    pub fn loose(self: &Rc<Self>, value: &Value) -> Result<Js> {
        self.enter(value, Access::Loose)
    }

    fn enter(self: &Rc<Self>, value: &Value, access: Access) -> Result<Js> {
        if self.memory.borrow().weight > MOST_REMEMBERED_WEIGHT
            || self.memory.borrow().by_value.len() >= MOST_REMEMBERED / 2
        {
            self.forget();
        }
        let loan = (value.depth() > 0).then(|| self.lend(value.footprint())).flatten();
        self.build_once(value, access, loan.as_ref())
    }

    /// A Mod's hooks get the same object for the same event, and so can keep it in a `WeakMap`.
    fn build_once(&self, value: &Value, access: Access, loan: Option<&Rc<Loan>>) -> Result<Js> {
        let build = || self.build(value, access, loan);
        if access == Access::Frozen && value.depth() > 0 {
            self.remember(value, build)
        } else {
            build()
        }
    }

    /// Empties the memory. A realm with no hook running has no use for it.
    pub fn forget(&self) {
        let memory = &mut *self.memory.borrow_mut();
        if std::mem::take(&mut memory.weight) > 0 {
            memory.by_value.clear();
            memory.by_object.clear();
        }
    }

    /// The value that an object or string was built from, if that is still known.
    pub(super) fn source_of(&self, value: &Js) -> Option<Value> {
        let remembered = || self.memory.borrow().by_object.get(&address_of(value)).cloned();
        self.views.source_of(value).or_else(remembered)
    }

    pub(super) fn build(
        &self,
        value: &Value,
        access: Access,
        loan: Option<&Rc<Loan>>,
    ) -> Result<Js> {
        let ctx = || self.ctx.clone();
        match (value, loan) {
            // A large value would otherwise go on to fill the heap's reserve.
            (Value::List(_) | Value::Record(_), _) if self.watch.stop().is_some() => {
                Err(self.ctx.throw(Js::new_null(ctx())))
            }
            (Value::Undefined, _) => Ok(Js::new_undefined(ctx())),
            (Value::Null, _) => Ok(Js::new_null(ctx())),
            (Value::Bool(flag), _) => Ok(Js::new_bool(ctx(), *flag)),
            (Value::Number(number), _) => Ok(super::number_of(&self.ctx, *number)),
            (Value::String(text), _) if text.len() < WORTH_REMEMBERING => {
                self.strings.make(&self.ctx, text)
            }
            (Value::String(text), _) => self.remember(value, || self.strings.make(&self.ctx, text)),
            (Value::List(items), _) => self.array(items, access, loan),
            (Value::Record(_), Some(loan)) => self.view(value, access, loan),
            (Value::Record(_), None) => self.object(value, access, None),
        }
    }

    fn remember(&self, value: &Value, build: impl FnOnce() -> Result<Js>) -> Result<Js> {
        let Some(address) = value.address() else {
            return build();
        };
        if let Some(built) = self.memory.borrow().by_value.get(&address) {
            return Ok(built.clone());
        }
        let built = build()?;
        let mut memory = self.memory.borrow_mut();
        if memory.by_value.len() < MOST_REMEMBERED {
            memory.by_object.insert(address_of(&built), value.clone());
            memory.by_value.insert(address, built.clone());
            memory.weight += value.weight();
        }
        Ok(built)
    }

    fn array(&self, items: &[Value], access: Access, loan: Option<&Rc<Loan>>) -> Result<Js> {
        let ctx = raw(&self.ctx);
        let array = rquickjs::Array::new(self.ctx.clone())?.into_value();
        for (at, item) in (0..).zip(items) {
            let item = self.build(item, access, loan)?;
            // SAFETY: the array is alive, and takes over the extra reference to the item.
            check_code(unsafe {
                let item = qjs::JS_DupValue(ctx, item.as_raw());
                qjs::JS_DefinePropertyValueUint32(ctx, array.as_raw(), at, item, access.flags())
            })?;
        }
        if access == Access::Frozen {
            let (length, read_only) =
                (qjs::JS_ATOM_length as qjs::JSAtom, qjs::JS_PROP_HAS_WRITABLE);
            let (array, none) = (array.as_raw(), qjs::JS_UNDEFINED);
            // SAFETY: the array is alive. Its items are read-only, so this freezes it.
            unsafe {
                check_code(qjs::JS_DefineProperty(
                    ctx,
                    array,
                    length,
                    none,
                    none,
                    none,
                    read_only.cast_signed(),
                ))?;
                check_code(qjs::JS_PreventExtensions(ctx, array))?;
            }
        }
        Ok(array)
    }

    /// Unlike assignments, this runs no setter, and makes an ordinary key of `__proto__`.
    pub(super) fn object(
        &self,
        record: &Value,
        access: Access,
        loan: Option<&Rc<Loan>>,
    ) -> Result<Js> {
        let ctx = raw(&self.ctx);
        let object = super::Object::new(self.ctx.clone())?.into_value();
        for (key, field) in record.fields() {
            let field = self.build_once(field, access, loan)?;
            // SAFETY: the key's bytes are copied, the property takes over the extra reference to
            // the field, and the atom is freed once.
            unsafe {
                let atom = qjs::JS_NewAtomLen(ctx, key.as_ptr().cast(), key.len() as qjs::size_t);
                if atom == qjs::JS_ATOM_NULL {
                    return Err(rquickjs::Error::Exception);
                }
                let field = qjs::JS_DupValue(ctx, field.as_raw());
                let code =
                    qjs::JS_DefinePropertyValue(ctx, object.as_raw(), atom, field, access.flags());
                qjs::JS_FreeAtom(ctx, atom);
                check_code(code)?;
            }
        }
        if access == Access::Frozen {
            // SAFETY: the object is alive. Its properties are read-only, so this freezes it.
            check_code(unsafe { qjs::JS_PreventExtensions(ctx, object.as_raw()) })?;
        }
        Ok(object)
    }
}

impl Access {
    pub(super) fn flags(self) -> std::ffi::c_int {
        match self {
            Self::Frozen => qjs::JS_PROP_ENUMERABLE,
            Self::Loose => qjs::JS_PROP_C_W_E,
        }
        .cast_signed()
    }
}
