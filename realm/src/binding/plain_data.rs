//! Reading objects and arrays without running any guest code.

use std::mem::{ManuallyDrop, MaybeUninit};

use rquickjs::atom::PredefinedAtom;
use rquickjs::qjs;

use super::outward::Names;
use super::{Ctx, Js, Object, Result, check_code, own, raw};

/// A property's key. It lives as long as the [`Fields`] that gave it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key(qjs::JSAtom);

impl From<PredefinedAtom> for Key {
    fn from(atom: PredefinedAtom) -> Self {
        Self(atom as qjs::JSAtom)
    }
}

/// A key that lives as long as this does.
pub struct OwnedKey {
    ctx: Ctx,
    key: Key,
}

impl OwnedKey {
    fn new(ctx: &Ctx, atom: qjs::JSAtom) -> Result<Self> {
        let key = (atom != qjs::JS_ATOM_NULL).then_some(Key(atom));
        Ok(Self { ctx: ctx.clone(), key: key.ok_or(rquickjs::Error::Exception)? })
    }

    fn of(value: &Js) -> Result<Self> {
        // SAFETY: the value is a live string or symbol, and the atom is ours to free.
        Self::new(value.ctx(), unsafe { qjs::JS_ValueToAtom(raw(value.ctx()), value.as_raw()) })
    }

    #[inline]
    pub fn named(ctx: &Ctx, name: &str) -> Result<Self> {
        // QuickJS would look for the bytes as Latin-1.
        if !name.is_ascii() || name.is_empty() {
            return Self::of(&super::string_of_utf8(ctx, name.as_bytes())?);
        }
        let (start, length) = (name.as_ptr().cast(), name.len() as qjs::size_t);
        // SAFETY: QuickJS copies the name, and the atom is ours to free.
        Self::new(ctx, unsafe { qjs::JS_NewAtomLen(raw(ctx), start, length) })
    }

    /// The key of a property of `Symbol`, such as `match`. No guest code may have run yet.
    pub fn of_symbol(ctx: &Ctx, name: &str) -> Result<Self> {
        Self::of(&ctx.globals().get::<_, Object>("Symbol")?.get(name)?)
    }
}

impl std::ops::Deref for OwnedKey {
    type Target = Key;

    fn deref(&self) -> &Key {
        &self.key
    }
}

impl Drop for OwnedKey {
    fn drop(&mut self) {
        // SAFETY: the atom is ours, and is freed once.
        unsafe { qjs::JS_FreeAtom(raw(&self.ctx), self.key.0) }
    }
}

/// An array of these items, whatever setters the prototypes have.
pub fn array_of(ctx: &Ctx, items: &[Js]) -> Result<Object> {
    // SAFETY: the array takes over the extra references, also if it fails, and is ours to own.
    unsafe {
        let shared = |item: &Js| qjs::JS_DupValue(raw(ctx), item.as_raw());
        let items: smallvec::SmallVec<_, 8> = items.iter().map(shared).collect();
        own(ctx, qjs::JS_NewArrayFrom(raw(ctx), items.len() as i32, items.as_ptr()))?.get()
    }
}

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
    #[inline(always)]
    pub fn read(self, object: &Object) -> Result<Option<Js>> {
        Ok(self.look_up(object)?.and_then(|(value, is_getter)| (!is_getter).then_some(value)))
    }

    /// Shows `accepts` the value of an own property, and gives `false` if it is missing or has a
    /// getter. Unlike [`Self::read`] it counts no reference to the context, which a long walk feels.
    #[inline(always)]
    pub fn lend(self, object: &Object, accepts: impl FnOnce(&Js) -> Result<bool>) -> Result<bool> {
        let (ctx, mut found) = (object.ctx(), MaybeUninit::<qjs::JSPropertyDescriptor>::uninit());
        // SAFETY: if there is such a property, QuickJS fills the descriptor with values that we own,
        // and each is freed here. The lent value is never dropped, so its context is only borrowed.
        unsafe {
            let code =
                qjs::JS_GetOwnProperty(raw(ctx), found.as_mut_ptr(), object.as_raw(), self.0);
            if code <= 0 {
                return check_code(code).map(|()| false);
            }
            let found = found.assume_init_ref();
            if found.flags & qjs::JS_PROP_GETSET.cast_signed() != 0 {
                qjs::JS_FreeValue(raw(ctx), found.getter);
                qjs::JS_FreeValue(raw(ctx), found.setter);
                return Ok(false);
            }
            let result =
                accepts(&ManuallyDrop::new(Js::from_raw(std::ptr::read(ctx), found.value)));
            qjs::JS_FreeValue(raw(ctx), found.value);
            result
        }
    }

    /// Whether an object that is no proxy has this property of its own.
    #[inline(always)]
    pub fn is_in(self, object: &Object) -> Result<bool> {
        let (ctx, nowhere) = (raw(object.ctx()), std::ptr::null_mut());
        // SAFETY: without a descriptor to fill, QuickJS only answers.
        let code = unsafe { qjs::JS_GetOwnProperty(ctx, nowhere, object.as_raw(), self.0) };
        check_code(code).map(|()| code > 0)
    }

    /// The value of an own property or else its getter, and whether it is the getter.
    #[inline(always)]
    pub fn look_up(self, object: &Object) -> Result<Option<(Js, bool)>> {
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
            let is_getter = found.flags & qjs::JS_PROP_GETSET.cast_signed() != 0;
            // Of the value and the accessors, those that it has not are `undefined`.
            if is_getter {
                qjs::JS_FreeValue(raw(ctx), found.setter);
            }
            let value = if is_getter { found.getter } else { found.value };
            Ok(Some((Js::from_raw(ctx.clone(), value), is_getter)))
        }
    }

    /// Assigns, as guest code would.
    pub fn set(self, object: &Object, value: &Js) -> Result<()> {
        let ctx = raw(object.ctx());
        // SAFETY: the call takes over the extra reference.
        check_code(unsafe {
            qjs::JS_SetProperty(ctx, object.as_raw(), self.0, qjs::JS_DupValue(ctx, value.as_raw()))
        })
    }

    /// Defines an ordinary property, whatever setters the prototypes have.
    #[inline]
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

/// Whether an object that is no proxy has a prototype, and it is not this one.
#[inline(always)]
fn has_other_prototype(object: &Object, original: &Object) -> bool {
    let ctx = raw(object.ctx());
    // SAFETY: the object is alive, and the prototype is ours to free. Only its address is compared.
    unsafe {
        let prototype = qjs::JS_GetPrototype(ctx, object.as_raw());
        qjs::JS_FreeValue(ctx, prototype);
        qjs::JS_IsObject(prototype)
            && qjs::JS_VALUE_GET_PTR(prototype) != qjs::JS_VALUE_GET_PTR(original.as_raw())
    }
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

    #[inline(always)]
    pub fn open<'a>(&self, object: &'a Object) -> Result<Option<Container<'a>>> {
        let is_array = object.is_array();
        if !is_array && class_of(object) != self.object_class {
            return Ok(None);
        }
        let original = if is_array { &self.array_prototype } else { &self.object_prototype };
        if has_other_prototype(object, original) {
            return Ok(None);
        }
        Ok(if is_array {
            let mut length = 0;
            // SAFETY: the object is a live array, whose length no guest code can compute.
            check_code(unsafe {
                qjs::JS_GetLength(raw(object.ctx()), object.as_raw(), &raw mut length)
            })?;
            (length < i32::MAX.into()).then_some(Container::Array(length as u32))
        } else {
            Some(Container::Object(Fields(Names::of(object)?)))
        })
    }

    /// How many properties an object has of its own, with symbols and those that are not enumerable.
    pub fn count_all_keys(object: &Object) -> Result<usize> {
        Ok(Names::chosen(object, qjs::JS_GPN_STRING_MASK | qjs::JS_GPN_SYMBOL_MASK)?.atoms().len())
    }

    /// Whether an array's enumerable properties are just its items, without a hole.
    pub fn has_only_items(array: &Object, length: u32) -> Result<bool> {
        let indexes = (0..length).map(|index| Key::of_index(array.ctx(), index).0);
        Ok(Names::of(array)?.atoms().eq(indexes))
    }
}
