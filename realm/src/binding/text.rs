//! The contents of a string, lent by QuickJS.

use std::ops::Deref;

use rquickjs::qjs;
use smallvec::SmallVec;

use super::{Ctx, Js, Result, check_code, own, raw};

/// A string up to this length is converted on the stack.
const SHORT: usize = 64;

/// The length of a string in UTF-16 units, or `None` for any other value.
#[inline]
pub fn length_of(value: &Js) -> Option<usize> {
    let mut length = 0;
    // SAFETY: the value is a live string, whose length no guest code can compute.
    let read = || unsafe { qjs::JS_GetLength(raw(value.ctx()), value.as_raw(), &raw mut length) };
    value.is_string().then(read).and_then(|code| check_code(code).ok()).map(|()| length as usize)
}

/// The same text in one piece. A string that was made by `+` is a tree until then.
pub fn flattened(string: &Js) -> Result<Js> {
    // SAFETY: the value is alive, and the result is ours to own.
    unsafe { own(string.ctx(), qjs::JS_ToString(raw(string.ctx()), string.as_raw())) }
}

/// A buffer of zeros, which is on the stack if it is short.
pub fn zeroed<T: Copy + Default, const INLINE: usize>(length: usize) -> SmallVec<T, INLINE> {
    if length > INLINE {
        return vec![T::default(); length].into();
    }
    let mut buffer = SmallVec::from([T::default(); INLINE]);
    buffer.truncate(length);
    buffer
}

fn string_of_ascii(ctx: &Ctx, bytes: &[u8]) -> Result<Js> {
    let (start, length) = (bytes.as_ptr().cast(), bytes.len() as qjs::size_t);
    // SAFETY: QuickJS copies the bytes, and the string is ours to own.
    unsafe { own(ctx, qjs::JS_NewStringLen(raw(ctx), start, length)) }
}

/// A string of these units. QuickJS would keep ASCII in two bytes each, so that is narrowed here.
pub fn string_of_units(ctx: &Ctx, units: &[u16]) -> Result<Js> {
    // Within a chunk there is no branch, so that the compiler uses vector instructions.
    if units.chunks(256).all(|chunk| chunk.iter().fold(0, |bits, unit| bits | unit) < 0x80) {
        let mut bytes = zeroed::<u8, SHORT>(units.len());
        bytes.iter_mut().zip(units).for_each(|(byte, unit)| *byte = *unit as u8);
        return string_of_ascii(ctx, &bytes);
    }
    // SAFETY: QuickJS copies the units, and the string is ours to own.
    unsafe {
        own(ctx, qjs::JS_NewStringUTF16(raw(ctx), units.as_ptr(), units.len() as qjs::size_t))
    }
}

/// A string of these bytes, with U+FFFD for what is not UTF-8. QuickJS is slow to decode what is
/// not ASCII, so that is decoded here.
pub fn string_of_utf8(ctx: &Ctx, bytes: &[u8]) -> Result<Js> {
    if bytes.is_ascii() {
        return string_of_ascii(ctx, bytes);
    }
    let mut units = zeroed::<u16, SHORT>(bytes.len() + 1);
    let length = encoding_rs::mem::convert_utf8_to_utf16(bytes, &mut units);
    string_of_units(ctx, &units[..length])
}

/// A string as UTF-16.
pub struct Units {
    ctx: Ctx,
    start: *const u16,
    length: usize,
}

impl Units {
    pub fn of(string: &Js) -> Result<Self> {
        let (ctx, mut length) = (string.ctx(), 0);
        // SAFETY: the value is alive, and the length is valid for writing.
        let start =
            unsafe { qjs::JS_ToCStringLenUTF16(raw(ctx), &raw mut length, string.as_raw()) };
        if start.is_null() {
            return Err(rquickjs::Error::Exception);
        }
        Ok(Self { ctx: ctx.clone(), start, length: length as usize })
    }
}

impl Deref for Units {
    type Target = [u16];

    fn deref(&self) -> &[u16] {
        // SAFETY: QuickJS keeps these units unchanged until they are freed.
        unsafe { std::slice::from_raw_parts(self.start, self.length) }
    }
}

impl Drop for Units {
    fn drop(&mut self) {
        // SAFETY: QuickJS gave this pointer, and it is freed once.
        unsafe { qjs::JS_FreeCStringUTF16(raw(&self.ctx), self.start) }
    }
}

/// A string as UTF-8, except that a lone surrogate is encoded like a character.
pub struct Bytes<'a> {
    ctx: &'a Ctx,
    start: *const std::ffi::c_char,
    length: usize,
}

impl<'a> Bytes<'a> {
    #[inline]
    pub fn of(string: &'a Js) -> Result<Self> {
        let (ctx, mut length) = (string.ctx(), 0);
        // SAFETY: the value is alive, and the length is valid for writing.
        let start =
            unsafe { qjs::JS_ToCStringLen2(raw(ctx), &raw mut length, string.as_raw(), false) };
        if start.is_null() {
            return Err(rquickjs::Error::Exception);
        }
        Ok(Self { ctx, start, length: length as usize })
    }
}

impl Deref for Bytes<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: QuickJS keeps these bytes unchanged until they are freed.
        unsafe { std::slice::from_raw_parts(self.start.cast(), self.length) }
    }
}

impl Drop for Bytes<'_> {
    fn drop(&mut self) {
        // SAFETY: QuickJS gave this pointer, and it is freed once.
        unsafe { qjs::JS_FreeCString(raw(self.ctx), self.start) }
    }
}

/// A string as UTF-8, with U+FFFD for each lone surrogate.
pub fn utf8_of(string: &Js) -> Result<Vec<u8>> {
    let units = Units::of(string)?;
    let mut bytes = vec![0; 3 * units.len()];
    let length = encoding_rs::mem::convert_utf16_to_utf8(&units, &mut bytes);
    bytes.truncate(length);
    Ok(bytes)
}
