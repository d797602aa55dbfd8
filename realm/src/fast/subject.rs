//! A string as one byte for each UTF-16 unit, so that an offset in one is an index in the other.

use std::cell::OnceCell;

use smallvec::SmallVec;

use crate::binding::zeroed;

/// ASCII stays as it is. Every other unit becomes one of these three.
pub const OTHER: u8 = 0x80;
pub const SPACE: u8 = 0x81;
/// The second unit of a surrogate pair.
pub const TRAIL: u8 = 0x82;

pub struct Subject {
    pub bytes: SmallVec<u8, 128>,
    lowercase: OnceCell<SmallVec<u8, 128>>,
    /// Whether it has a line end that is not ASCII, or a letter whose other case is ASCII.
    pub is_unusual: bool,
}

impl Subject {
    pub fn of(units: &[u16]) -> Self {
        const CHUNK: usize = 256;
        let mut subject =
            Self { bytes: zeroed(units.len()), lowercase: OnceCell::new(), is_unusual: false };
        let (chunks, rest) = units.as_chunks::<CHUNK>();
        for (number, chunk) in chunks.iter().enumerate() {
            subject.fill(units, number * CHUNK, chunk);
        }
        subject.fill(units, units.len() - rest.len(), rest);
        subject
    }

    /// Inlined, it knows a whole chunk's length. No loop has a branch, so each uses vector instructions.
    #[inline(always)]
    fn fill(&mut self, units: &[u16], start: usize, chunk: &[u16]) {
        let bytes = &mut self.bytes[start..][..chunk.len()];
        bytes.iter_mut().zip(chunk).for_each(|(byte, unit)| *byte = *unit as u8);
        let mut no_break_spaces = 0;
        for byte in bytes {
            no_break_spaces |= 0_u8.wrapping_sub((*byte == 0xA0).into());
            *byte = OTHER.min(*byte);
        }
        if no_break_spaces != 0 || chunk.iter().fold(0, |bits, unit| bits | unit) > 0xFF {
            (start..start + chunk.len()).for_each(|at| self.refine(units, at));
        }
    }

    pub fn lowercase(&self) -> &[u8] {
        self.lowercase.get_or_init(|| {
            let mut bytes = SmallVec::from(&self.bytes[..]);
            bytes.make_ascii_lowercase();
            bytes
        })
    }

    fn refine(&mut self, units: &[u16], at: usize) {
        self.bytes[at] = units[at].min(OTHER.into()) as u8;
        match units[at] {
            0xA0 | 0x1680 | 0x2000..=0x200A | 0x202F | 0x205F | 0x3000 | 0xFEFF => {
                self.bytes[at] = SPACE;
            }
            0x2028 | 0x2029 => (self.bytes[at], self.is_unusual) = (SPACE, true),
            0x130 | 0x131 | 0x17F | 0x212A => self.is_unusual = true,
            0xDC00..=0xDFFF if at > 0 && (0xD800..0xDC00).contains(&units[at - 1]) => {
                self.bytes[at] = TRAIL;
            }
            _ => {}
        }
    }
}
