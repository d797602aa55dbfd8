//! Puts a faster function in front of a built-in, which still gets every call that the other declines.

use std::ffi::{CStr, c_int};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::rc::Rc;

use rquickjs::qjs;

use super::{Ctx, Js, Object, OwnedKey, Result, own, raw};

/// One call of a built-in.
pub struct BuiltInCall<'a> {
    ctx: &'a Ctx,
    plain: qjs::JSValue,
    this: qjs::JSValue,
    arguments: &'a [qjs::JSValue],
}

/// The faster functions of a realm.
pub trait Shortcuts {
    fn ctx(&self) -> &Ctx;

    /// The result of the built-in with this number, or `None` to leave the call to the built-in.
    fn answer(&self, number: usize, call: &BuiltInCall<'_>) -> Result<Option<Js>>;
}

/// A value of a call, for which no reference is counted.
pub struct Lent<'a>(ManuallyDrop<Js>, PhantomData<&'a Js>);

impl std::ops::Deref for Lent<'_> {
    type Target = Js;

    fn deref(&self) -> &Js {
        &self.0
    }
}

impl BuiltInCall<'_> {
    fn lend(&self, value: qjs::JSValue) -> Lent<'_> {
        // SAFETY: QuickJS keeps the value and the context alive during the call. Neither copy is
        // ever dropped.
        let value = unsafe { Js::from_raw(std::ptr::read(self.ctx), value) };
        Lent(ManuallyDrop::new(value), PhantomData)
    }

    pub fn this(&self) -> Lent<'_> {
        self.lend(self.this)
    }

    pub fn argument(&self, at: usize) -> Lent<'_> {
        self.lend(self.arguments.get(at).copied().unwrap_or(qjs::JS_UNDEFINED))
    }

    /// Has the built-in make the call.
    pub fn plain(&self) -> Result<Js> {
        let (count, arguments) =
            (self.arguments.len() as c_int, self.arguments.as_ptr().cast_mut());
        // SAFETY: all the values are alive, QuickJS only reads them, and the result is ours to own.
        unsafe {
            own(self.ctx, qjs::JS_Call(raw(self.ctx), self.plain, self.this, count, arguments))
        }
    }
}

/// Its data is the built-in, and then the two halves of the address of the `Shortcuts`.
unsafe extern "C" fn enter<S: Shortcuts>(
    ctx: *mut qjs::JSContext,
    this: qjs::JSValue,
    count: c_int,
    values: *mut qjs::JSValue,
    number: c_int,
    data: *mut qjs::JSValue,
) -> qjs::JSValue {
    // SAFETY: these are QuickJS's arguments, and the data is what `put_in_front` gave it. By that
    // function's contract, the address is still that of a live value.
    unsafe {
        let half = |at| u64::from(qjs::JS_VALUE_GET_INT(*data.add(at)).cast_unsigned());
        let shortcuts =
            &*std::ptr::with_exposed_provenance::<S>((half(1) << 32 | half(2)) as usize);
        let arguments =
            if count > 0 { std::slice::from_raw_parts(values, count as usize) } else { &[] };
        let call = BuiltInCall { ctx: shortcuts.ctx(), plain: *data, this, arguments };
        match shortcuts.answer(number as usize, &call) {
            Ok(Some(result)) => qjs::JS_DupValue(ctx, result.as_raw()),
            Ok(None) => qjs::JS_Call(ctx, *data, this, count, values),
            Err(rquickjs::Error::Exception) => qjs::JS_EXCEPTION,
            Err(_) => qjs::JS_ThrowOutOfMemory(ctx),
        }
    }
}

/// Replaces a method. The shortcuts belong to the realm's state, like every value, so no guest code
/// runs once they have been dropped.
pub fn put_in_front<S: Shortcuts>(
    shortcuts: &Rc<S>,
    number: usize,
    owner: &Object,
    name: &CStr,
) -> Result<()> {
    let key = name.to_str().unwrap_or_default();
    let key = match key.strip_prefix("[Symbol.").and_then(|symbol| symbol.strip_suffix(']')) {
        Some(symbol) => OwnedKey::of_symbol(owner.ctx(), symbol)?,
        None => OwnedKey::named(owner.ctx(), key)?,
    };
    let plain: Object = key.read(owner)?.ok_or(rquickjs::Error::Unknown)?.get()?;
    let address = Rc::as_ptr(shortcuts).expose_provenance() as u64;
    let half = |bits: u64| qjs::JS_MKVAL(qjs::JS_TAG_INT, (bits as u32).cast_signed());
    let mut data = [plain.as_raw(), half(address >> 32), half(address)];
    let (ctx, length) = (owner.ctx(), plain.get("length")?);
    // SAFETY: QuickJS copies the name and the data, and the function is ours to own.
    let function = unsafe {
        let (function, data) = (Some(enter::<S> as _), data.as_mut_ptr());
        own(
            ctx,
            qjs::JS_NewCFunctionData2(
                raw(ctx),
                function,
                name.as_ptr(),
                length,
                number as c_int,
                3,
                data,
            ),
        )
    }?;
    key.set(owner, &function)
}
