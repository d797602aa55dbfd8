//! QuickJS's own engine for regular expressions, called without making an object for each match.

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ops::Range;
use std::ptr::{NonNull, null_mut};

use rquickjs::qjs;

use super::{Ctx, raw};

// rquickjs links libregexp but does not declare it. These follow `libregexp.h`.
unsafe extern "C" {
    fn lre_compile(
        size: *mut c_int,
        message: *mut c_char,
        message_size: c_int,
        source: *const c_char,
        source_size: usize,
        flags: c_int,
        ctx: *mut c_void,
    ) -> *mut u8;
    fn lre_get_alloc_count(bytecode: *const u8) -> c_int;
    fn lre_get_capture_count(bytecode: *const u8) -> c_int;
    fn lre_get_groupnames(bytecode: *const u8) -> *const c_char;
    fn lre_exec(
        slots: *mut *mut u8,
        bytecode: *const u8,
        text: *const u8,
        from: c_int,
        length: c_int,
        is_wide: c_int,
        ctx: *mut c_void,
    ) -> c_int;
}

/// Each flag that changes a search, with its bit.
const FLAG_BITS: [(char, c_int); 6] =
    [('i', 1 << 1), ('m', 1 << 2), ('s', 1 << 3), ('u', 1 << 4), ('y', 1 << 5), ('v', 1 << 8)];
/// The bytes after each group's name, of which the first ends it.
const NAME_TRAILER: usize = 2;

/// Where a group has matched, if it has.
#[derive(Clone, Copy)]
pub struct Span {
    start: u32,
    end: u32,
}

impl Span {
    pub fn new(range: Option<Range<usize>>) -> Self {
        let Range { start, end } = range.unwrap_or(u32::MAX as usize..0);
        Self { start: start as u32, end: end as u32 }
    }

    pub fn range(self) -> Option<Range<usize>> {
        (self.start != u32::MAX).then_some(self.start as usize..self.end as usize)
    }
}

/// A compiled pattern, in its realm's heap.
pub struct Backtracker {
    ctx: Ctx,
    bytecode: NonNull<u8>,
    pub size: usize,
    /// The whole match counts as one.
    pub group_count: usize,
    /// Two for each group, and then the engine's registers.
    slots: RefCell<Vec<*mut u8>>,
}

/// The engine wants each half of a surrogate pair as a character, unless the pattern is Unicode.
fn encoded(source: &str, is_unicode: bool) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(source.len() + 1);
    for character in source.chars() {
        if is_unicode || character.len_utf16() == 1 {
            bytes.extend(character.encode_utf8(&mut [0; 4]).as_bytes());
            continue;
        }
        for half in character.encode_utf16(&mut [0; 2]).iter() {
            bytes.extend([0xED, 0x80 | (half >> 6 & 0x3F) as u8, 0x80 | (half & 0x3F) as u8]);
        }
    }
    bytes
}

impl Backtracker {
    /// Gives `None` if there is no room for it on the stack or in the heap.
    pub fn compile(ctx: &Ctx, source: &str, flags: &str) -> Option<Self> {
        let bits = FLAG_BITS.iter().filter(|(flag, _)| flags.contains(*flag));
        let mut source = encoded(source, flags.contains(['u', 'v']));
        let source_size = source.len();
        source.push(0);
        let (mut size, mut message) = (0, [0; 64]);
        // SAFETY: each buffer has the size that is given with it, and the source ends in a zero. The
        // counts are read from bytecode that the engine has just made.
        unsafe {
            let bytecode = NonNull::new(lre_compile(
                &raw mut size,
                message.as_mut_ptr(),
                message.len() as c_int,
                source.as_ptr().cast(),
                source_size,
                bits.map(|(_, bit)| bit).sum(),
                raw(ctx).cast(),
            ))?;
            Some(Self {
                ctx: ctx.clone(),
                bytecode,
                size: size as usize,
                group_count: lre_get_capture_count(bytecode.as_ptr()) as usize,
                slots: vec![null_mut(); lre_get_alloc_count(bytecode.as_ptr()) as usize].into(),
            })
        }
    }

    /// The name of each group that has one, with the group's number.
    pub fn group_names(&self) -> Vec<(usize, String)> {
        let mut names = Vec::new();
        // SAFETY: if any group has a name, the bytecode ends in an entry for each but the first.
        unsafe {
            let mut entry = lre_get_groupnames(self.bytecode.as_ptr());
            if entry.is_null() {
                return names;
            }
            for group in 1..self.group_count {
                let name = CStr::from_ptr(entry);
                names.extend((!name.is_empty()).then(|| (group, name.to_string_lossy().into())));
                entry = entry.add(name.count_bytes() + NAME_TRAILER);
            }
        }
        names
    }

    /// Searches, and adds the groups of a match to `groups`. Gives `None` if it was interrupted or
    /// ran out of memory. The text is a JavaScript string's, so its length fits in 31 bits.
    pub fn search(&self, text: &[u16], from: usize, groups: &mut Vec<Span>) -> Option<bool> {
        if from > text.len() {
            return Some(false);
        }
        let mut slots = self.slots.borrow_mut();
        // SAFETY: there are as many slots as the bytecode asks for, and `from` is within the text.
        // No guest code runs meanwhile.
        let code = unsafe {
            let (start, length) = (text.as_ptr().cast(), text.len() as c_int);
            let (bytecode, ctx) = (self.bytecode.as_ptr(), raw(&self.ctx).cast());
            lre_exec(slots.as_mut_ptr(), bytecode, start, from as c_int, length, 1, ctx)
        };
        if code == 1 {
            let index = |slot: *mut u8| Some(slot.addr().checked_sub(text.as_ptr().addr())? / 2);
            let spans = slots.as_chunks().0[..self.group_count].iter();
            groups.extend(spans.map(|[start, end]| {
                Span::new(index(*start).zip(index(*end)).map(|(start, end)| start..end))
            }));
        }
        (code >= 0).then_some(code == 1)
    }
}

impl Drop for Backtracker {
    fn drop(&mut self) {
        // SAFETY: the engine allocated it in this context's heap, and it is freed once.
        unsafe { qjs::js_free(raw(&self.ctx), self.bytecode.as_ptr().cast()) }
    }
}
