//! Reading objects and arrays without running any guest code.

use std::mem::MaybeUninit;

use rquickjs::qjs;

use super::outward::Names;
use super::{Ctx, Js, Object, Result, check_code, own, raw};

/// A property's key. It lives as long as the [`Fields`] that gave it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key(qjs::JSAtom);

/// Tells ordinary objects and arrays, with their original prototypes, from all other objects.
pub struct PlainData {
    object_class: qjs::JSClassID,
    pub object_prototype: Object,
    pub array_prototype: Object,
}

pub enum Container<'a> {
    Array(u32),
    Object(Fields<'a>),
}

/// An object's own enumerable keys.
pub struct Fields<'a>(Names<'a>);

impl Fields<'_> {
    pub fn keys(&self) -> impl ExactSizeIterator<Item = Key> {
        self.0.atoms().map(Key)
    }
}

impl Key {
    pub fn of_index(ctx: &Ctx, index: u32) -> Self {
        // SAFETY: an index below 2^31 is its own atom, which needs no freeing.
        Self(unsafe { qjs::JS_NewAtomUInt32(raw(ctx), index & i32::MAX.cast_unsigned()) })
    }

    pub fn to_string(self, ctx: &Ctx) -> Result<Js> {
        // SAFETY: the atom is alive, and the string is ours to own.
        unsafe { own(ctx, qjs::JS_AtomToString(raw(ctx), self.0)) }
    }

    /// The value of an own property, or `None` if it is missing or has a getter.
    pub fn read(self, object: &Object) -> Result<Option<Js>> {
        let (ctx, mut found) = (object.ctx(), MaybeUninit::uninit());
        // SAFETY: if there is such a property, QuickJS fills the descriptor with values that we own.
        unsafe {
            let code =
                qjs::JS_GetOwnProperty(raw(ctx), found.as_mut_ptr(), object.as_raw(), self.0);
            check_code(code)?;
            if code == 0 {
                return Ok(None);
            }
            let found: qjs::JSPropertyDescriptor = found.assume_init();
            qjs::JS_FreeValue(raw(ctx), found.getter);
            qjs::JS_FreeValue(raw(ctx), found.setter);
            let value = Js::from_raw(ctx.clone(), found.value);
            Ok((found.flags & qjs::JS_PROP_GETSET.cast_signed() == 0).then_some(value))
        }
    }

    /// Defines an ordinary property, whatever setters the prototypes have.
    pub fn define(self, object: &Object, value: &Js) -> Result<()> {
        let (ctx, flags) = (raw(object.ctx()), qjs::JS_PROP_C_W_E.cast_signed());
        // SAFETY: the call takes over the extra reference.
        check_code(unsafe {
            let value = qjs::JS_DupValue(ctx, value.as_raw());
            qjs::JS_DefinePropertyValue(ctx, object.as_raw(), self.0, value, flags)
        })
    }
}

fn class_of(value: &Js) -> qjs::JSClassID {
    // SAFETY: it accepts any live value.
    unsafe { qjs::JS_GetClassID(value.as_raw()) }
}

impl PlainData {
    pub fn new(ctx: &Ctx) -> Result<Self> {
        let (object, array) = (Object::new(ctx.clone())?, rquickjs::Array::new(ctx.clone())?);
        let prototype = |of: &Object| of.get_prototype().ok_or(rquickjs::Error::Unknown);
        Ok(Self {
            object_class: class_of(&object),
            object_prototype: prototype(&object)?,
            array_prototype: prototype(array.as_object())?,
        })
    }

    pub fn open<'a>(&self, object: &'a Object) -> Result<Option<Container<'a>>> {
        let is_array = object.is_array();
        if !is_array && class_of(object) != self.object_class {
            return Ok(None);
        }
        let original = if is_array { &self.array_prototype } else { &self.object_prototype };
        if object.get_prototype().is_some_and(|prototype| prototype != *original) {
            return Ok(None);
        }
        Ok(if is_array {
            let length: f64 = object.get(rquickjs::atom::PredefinedAtom::Length)?;
            (length < f64::from(i32::MAX)).then_some(Container::Array(length as u32))
        } else {
            Some(Container::Object(Fields(Names::of(object)?)))
        })
    }

    /// Whether an array's enumerable properties are just its items, without a hole.
    pub fn has_only_items(array: &Object, length: u32) -> Result<bool> {
        let indexes = (0..length).map(|index| Key::of_index(array.ctx(), index).0);
        Ok(Names::of(array)?.atoms().eq(indexes))
    }
}
