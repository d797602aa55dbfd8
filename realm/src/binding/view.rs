//! A record that is copied into a realm only when guest code first looks inside it.
//!
//! Most hooks read a field or two of a large value, or just pass it on. A view hands every
//! operation on its properties to a *twin*, an ordinary object that is built at the first one, so
//! guest code cannot tell it from that twin. Only reading a small primitive needs no twin.

use std::cell::{Cell, OnceCell};
use std::ffi::c_int;
use std::rc::{Rc, Weak};

use modrail_bus::Value;
use rquickjs::qjs::{self, JSAtom, JSContext, JSValue};

use super::inward::{Access, WORTH_REMEMBERING};
use super::{Converter, Ctx, Js, Result, check_code, own, raw};

/// In a wider record the twin finds a key faster than a search does.
const MOST_SEARCHED: usize = 16;

/// The memory that the views of one value keep alive outside the guest's heap.
pub struct Loan {
    converter: Weak<Converter>,
    bytes: usize,
}

impl Drop for Loan {
    fn drop(&mut self) {
        if let Some(converter) = self.converter.upgrade() {
            converter.views.room.update(|room| room + self.bytes);
        }
    }
}

struct View {
    source: Value,
    access: Access,
    loan: Rc<Loan>,
    twin: OnceCell<JSValue>,
}

enum Peek {
    Absent,
    Found(Js),
    NeedsTwin,
}

impl View {
    fn peek(&self, key: JSAtom) -> Result<Peek> {
        let is_searched = self.twin.get().is_none() && self.source.fields().len() <= MOST_SEARCHED;
        let Some(converter) = self.loan.converter.upgrade().filter(|_| is_searched) else {
            return Ok(Peek::NeedsTwin);
        };
        let Some(key) = converter.key(key)? else { return Ok(Peek::Absent) };
        Ok(match self.source.field(&key) {
            None => Peek::Absent,
            // A key with a lone surrogate reads as one with U+FFFD, and is another.
            Some(field)
                if field.depth() == 0 && field.weight() < WORTH_REMEMBERING && key.is_ascii() =>
            {
                Peek::Found(converter.build(field, self.access, None)?)
            }
            Some(_) => Peek::NeedsTwin,
        })
    }
}

/// A realm's class of views.
pub struct Views {
    class: qjs::JSClassID,
    /// The bytes that can still be lent. Past it values are copied at once, into the guest's heap.
    room: Cell<usize>,
}

impl Views {
    pub fn new(ctx: &Ctx, room: usize) -> Result<Self> {
        let definition = qjs::JSClassDef {
            class_name: c"Object".as_ptr(),
            finalizer: Some(finalize),
            gc_mark: Some(mark),
            call: None,
            exotic: (&raw const METHODS).cast_mut(),
        };
        let (plain, mut class) = (super::Object::new(ctx.clone())?, 0);
        // SAFETY: the definition is copied, the methods are static and never written, and the
        // class takes over the reference to its prototype.
        unsafe {
            let runtime = qjs::JS_GetRuntime(raw(ctx));
            qjs::JS_NewClassID(runtime, &raw mut class);
            check_code(qjs::JS_NewClass(runtime, class, &raw const definition))?;
            qjs::JS_SetClassProto(raw(ctx), class, qjs::JS_GetPrototype(raw(ctx), plain.as_raw()));
        }
        Ok(Self { class, room: room.into() })
    }

    /// What a view still equals: its source, unless guest code may have changed it.
    pub fn source_of(&self, value: &Js) -> Option<Value> {
        // SAFETY: only a view has this class, and it lives as long as `value`.
        let view =
            unsafe { qjs::JS_GetOpaque(value.as_raw(), self.class).cast::<View>().as_ref() }?;
        let has_own_prototype = || {
            let ctx = value.ctx();
            // SAFETY: the class is this realm's, and its prototype is ours to own.
            let plain = unsafe { own(ctx, qjs::JS_GetClassProto(raw(ctx), self.class)) };
            value.as_object().and_then(super::Object::get_prototype).map(Into::into) != plain.ok()
        };
        let is_untouched = || view.twin.get().is_none() && !has_own_prototype();
        (view.access == Access::Frozen || is_untouched()).then(|| view.source.clone())
    }
}

impl Converter {
    pub(super) fn lend(self: &Rc<Self>, bytes: usize) -> Option<Rc<Loan>> {
        self.views.room.set(self.views.room.get().checked_sub(bytes)?);
        Some(Rc::new(Loan { converter: Rc::downgrade(self), bytes }))
    }

    pub(super) fn view(&self, source: &Value, access: Access, loan: &Rc<Loan>) -> Result<Js> {
        let (ctx, source, loan) = (&self.ctx, source.clone(), Rc::clone(loan));
        // SAFETY: the object is ours to own. It takes over the box, which `finalize` frees.
        unsafe {
            let object = own(ctx, qjs::JS_NewObjectClass(raw(ctx), self.views.class))?;
            let view = Box::new(View { source, access, loan, twin: OnceCell::new() });
            qjs::JS_SetOpaque(object.as_raw(), Box::into_raw(view).cast());
            if access == Access::Frozen {
                check_code(qjs::JS_PreventExtensions(raw(ctx), object.as_raw()))?;
            }
            Ok(object)
        }
    }
}

/// # Safety
///
/// `object` must be of the class of views, and outlive the result.
unsafe fn view_of<'a>(object: JSValue) -> Option<&'a View> {
    // SAFETY: by this function's contract.
    unsafe { qjs::JS_GetAnyOpaque(object, &mut 0).cast::<View>().as_ref() }
}

/// Does an operation on a view's twin. Gives -1, with an exception pending, if that cannot be built.
///
/// # Safety
///
/// As for [`view_of`].
unsafe fn on_twin(object: JSValue, operate: impl FnOnce(JSValue) -> c_int) -> c_int {
    // SAFETY: by this function's contract.
    let Some(view) = (unsafe { view_of(object) }) else { return 0 };
    if let Some(twin) = view.twin.get() {
        return operate(*twin);
    }
    // Without its converter the realm is being dropped, and no guest code can see the answer.
    let Some(converter) = view.loan.converter.upgrade() else { return 0 };
    let Ok(twin) = converter.object(&view.source, view.access, Some(&view.loan)) else { return -1 };
    // SAFETY: the view keeps the extra reference, until `finalize`.
    operate(*view.twin.get_or_init(|| unsafe { qjs::JS_DupValue(raw(twin.ctx()), twin.as_raw()) }))
}

static METHODS: qjs::JSClassExoticMethods = qjs::JSClassExoticMethods {
    get_own_property: Some(get_own_property),
    get_own_property_names: Some(get_own_property_names),
    delete_property: Some(delete_property),
    define_own_property: Some(define_own_property),
    has_property: None,
    get_property: None,
    set_property: None,
};

unsafe extern "C" fn get_own_property(
    ctx: *mut JSContext,
    descriptor: *mut qjs::JSPropertyDescriptor,
    object: JSValue,
    key: JSAtom,
) -> c_int {
    // SAFETY: these are QuickJS's arguments for a view. A descriptor is null or can be written, and
    // takes over the extra reference to its value.
    unsafe {
        let Some(view) = view_of(object) else { return 0 };
        match view.peek(key) {
            Err(_) => -1,
            Ok(Peek::Absent) => 0,
            Ok(Peek::Found(_)) if descriptor.is_null() => 1,
            Ok(Peek::Found(value)) => {
                descriptor.write(qjs::JSPropertyDescriptor {
                    flags: view.access.flags(),
                    value: qjs::JS_DupValue(ctx, value.as_raw()),
                    getter: qjs::JS_UNDEFINED,
                    setter: qjs::JS_UNDEFINED,
                });
                1
            }
            Ok(Peek::NeedsTwin) => {
                on_twin(object, |twin| qjs::JS_GetOwnProperty(ctx, descriptor, twin, key))
            }
        }
    }
}

unsafe extern "C" fn get_own_property_names(
    ctx: *mut JSContext,
    table: *mut *mut qjs::JSPropertyEnum,
    length: *mut u32,
    object: JSValue,
) -> c_int {
    let flags = (qjs::JS_GPN_STRING_MASK | qjs::JS_GPN_SYMBOL_MASK).cast_signed();
    // SAFETY: these are QuickJS's arguments for a view, passed on as they are.
    unsafe { on_twin(object, |twin| qjs::JS_GetOwnPropertyNames(ctx, table, length, twin, flags)) }
}

unsafe extern "C" fn delete_property(ctx: *mut JSContext, object: JSValue, key: JSAtom) -> c_int {
    // SAFETY: these are QuickJS's arguments for a view, passed on as they are.
    unsafe { on_twin(object, |twin| qjs::JS_DeleteProperty(ctx, twin, key, 0)) }
}

unsafe extern "C" fn define_own_property(
    ctx: *mut JSContext,
    object: JSValue,
    key: JSAtom,
    value: JSValue,
    getter: JSValue,
    setter: JSValue,
    flags: c_int,
) -> c_int {
    // SAFETY: these are QuickJS's arguments for a view, passed on as they are.
    unsafe {
        on_twin(object, |twin| {
            // `Object.preventExtensions` is the one operation that a class is not told of.
            if qjs::JS_IsExtensible(ctx, object) == 0 {
                qjs::JS_PreventExtensions(ctx, twin);
            }
            qjs::JS_DefineProperty(ctx, twin, key, value, getter, setter, flags)
        })
    }
}

unsafe extern "C" fn mark(runtime: *mut qjs::JSRuntime, object: JSValue, marker: qjs::JS_MarkFunc) {
    // SAFETY: these are QuickJS's arguments for a view, which holds one reference to its twin.
    unsafe {
        if let Some(twin) = view_of(object).and_then(|view| view.twin.get()) {
            qjs::JS_MarkValue(runtime, *twin, marker);
        }
    }
}

unsafe extern "C" fn finalize(runtime: *mut qjs::JSRuntime, object: JSValue) {
    // SAFETY: QuickJS calls this once for each view, whose opaque pointer is the box from `view`.
    unsafe {
        let view = qjs::JS_GetAnyOpaque(object, &mut 0).cast::<View>();
        if let Some(twin) =
            (!view.is_null()).then(|| Box::from_raw(view)).and_then(|view| view.twin.into_inner())
        {
            qjs::JS_FreeValueRT(runtime, twin);
        }
    }
}
