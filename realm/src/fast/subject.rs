//! A string as one byte for each UTF-16 unit, so that an offset in one is an index in the other.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use super::FastPaths;
use crate::binding::{Charge, Js, Result, Units, address_of, flattened};

/// ASCII stays as it is. Every other unit becomes one of these three.
pub const OTHER: u8 = 0x80;
pub const SPACE: u8 = 0x81;
/// The second unit of a surrogate pair.
pub const TRAIL: u8 = 0x82;

/// From this length on, a string is worth converting for one search, and is kept for the next.
pub const LONG: usize = 512;
const MOST_KEPT: usize = 2;
/// Converting this many units takes as long as QuickJS takes to try a pattern at one.
const CONVERSIONS_PER_STEP: usize = 32;
/// A slice may convert this many strings before its searches have paid for that.
const FREE_CONVERSIONS: usize = 8;

#[derive(Default)]
pub struct Subject {
    pub bytes: Vec<u8>,
    /// Whether it has a line end that is not ASCII, or a letter whose other case is ASCII.
    pub is_unusual: bool,
}

impl Subject {
    pub fn fill(&mut self, units: &[u16]) {
        const CHUNK: usize = 64;
        self.bytes.clear();
        self.bytes.extend(units.iter().map(|unit| *unit.min(&OTHER.into()) as u8));
        self.is_unusual = false;
        for (number, chunk) in units.chunks(CHUNK).enumerate() {
            // Without a branch, so that the compiler uses vector instructions.
            if chunk.iter().fold(false, |found, unit| found | (*unit == 0xA0) | (*unit > 0xFF)) {
                (number * CHUNK..).take(chunk.len()).for_each(|at| self.refine(units, at));
            }
        }
    }

    fn refine(&mut self, units: &[u16], at: usize) {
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

pub struct LongSubject {
    pub subject: Subject,
    /// It keeps the address from being given to another string.
    string: Js,

    _charge: Charge,
}

/// The long strings that the running slice has searched last.
#[derive(Default)]
pub struct Subjects {
    kept: RefCell<Vec<Rc<LongSubject>>>,
    conversions: Cell<usize>,
    /// The steps that the slice's searches have taken, less the cost of its conversions. A parser
    /// that searches each new slice of its input finds all at the start, and so runs out of this.
    credit: Cell<isize>,
    /// The time that loose automata have taken beyond what QuickJS would have.
    pub lost_time: Cell<Duration>,
}

impl Subjects {
    pub fn forget(&self) {
        self.kept.borrow_mut().clear();
        self.conversions.set(0);
        self.credit.set(0);
        self.lost_time.take();
    }

    /// Notes how many steps QuickJS has taken for a search, or would have.
    pub fn note_search(&self, steps: usize) {
        self.credit.update(|credit| credit.saturating_add_unsigned(steps));
    }
}

impl FastPaths {
    /// A long string, converted, unless that would not pay or the heap has no room.
    pub(super) fn long_subject(
        &self,
        string: &Js,
        length: usize,
    ) -> Result<Option<Rc<LongSubject>>> {
        let Subjects { kept, conversions, credit, .. } = &self.subjects;
        let string = flattened(string)?;
        let is_same = |other: &Js| address_of(other) == address_of(&string);
        if let Some(long) = kept.borrow().iter().find(|long| is_same(&long.string)) {
            return Ok(Some(Rc::clone(long)));
        }
        if conversions.get() >= FREE_CONVERSIONS && credit.get() < 0 {
            return Ok(None);
        }
        conversions.update(|count| count + 1);
        credit.update(|credit| credit.saturating_sub_unsigned(length / CONVERSIONS_PER_STEP));
        kept.borrow_mut().truncate(MOST_KEPT - 1);
        // What is kept must not be what takes the Mod past its limit.
        if 8 * length > self.watch.room() {
            kept.borrow_mut().clear();
        }
        if 4 * length > self.watch.room() {
            return Ok(None);
        }
        let mut subject = Subject::default();
        subject.fill(&Units::of(&string)?);
        let _charge = Charge::new(&self.watch, length);
        let long = Rc::new(LongSubject { subject, string, _charge });
        kept.borrow_mut().insert(0, Rc::clone(&long));
        Ok(Some(long))
    }
}
