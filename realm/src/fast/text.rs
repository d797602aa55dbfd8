//! A string in the forms in which it is searched, and the long ones that a slice keeps.

use std::cell::{Cell, OnceCell, RefCell};
use std::ops::Deref;
use std::rc::Rc;
use std::time::Duration;

use super::FastPaths;
use super::subject::Subject;
use crate::binding::{Charge, Js, Result, Units, address_of, flattened};

/// From this length on, a string is worth converting for one search, and is kept for the next.
pub const LONG: usize = 512;
const MOST_KEPT: usize = 2;
/// What a converted string takes for each unit: two bytes, and one for each case of its subject.
const BYTES_PER_UNIT: usize = 4;
/// Converting this many units takes as long as QuickJS takes to try a pattern at one.
const CONVERSIONS_PER_STEP: usize = 32;
/// A slice may convert this many strings before its searches have paid for that.
const FREE_CONVERSIONS: usize = 8;

/// A string as its UTF-16 units.
pub struct Text {
    /// It also keeps the address from being given to another string.
    pub string: Js,
    units: Units,
    subject: OnceCell<Subject>,
    _charge: Option<Charge>,
}

impl Deref for Text {
    type Target = [u16];

    fn deref(&self) -> &[u16] {
        &self.units
    }
}

impl Text {
    fn of(string: Js, charge: Option<Charge>) -> Result<Rc<Self>> {
        let units = Units::of(&string)?;
        Ok(Rc::new(Self { string, units, subject: OnceCell::new(), _charge: charge }))
    }

    pub fn subject(&self) -> &Subject {
        self.subject.get_or_init(|| Subject::of(&self.units))
    }
}

/// The strings that the running slice has searched last.
#[derive(Default)]
pub struct Texts {
    kept: RefCell<Vec<Rc<Text>>>,
    /// A guard tries its patterns on one short string after another.
    last_short: RefCell<Option<Rc<Text>>>,
    conversions: Cell<usize>,
    /// The steps that the slice's searches have taken, less the cost of its conversions. A parser
    /// that searches each new slice of its input finds all at the start, and so runs out of this.
    credit: Cell<isize>,
    /// The time that loose automata have taken beyond what QuickJS would have.
    pub lost_time: Cell<Duration>,
}

impl Texts {
    pub fn forget(&self) {
        self.kept.borrow_mut().clear();
        self.last_short.take();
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
    /// A string, converted, unless that would not pay or the heap has no room.
    pub(super) fn text(&self, string: &Js, length: usize) -> Result<Option<Rc<Text>>> {
        let string = flattened(string)?;
        let Texts { kept, last_short, conversions, credit, .. } = &self.texts;
        let is_same = |text: &&Rc<Text>| address_of(&text.string) == address_of(&string);
        if length < LONG {
            if let Some(text) = last_short.borrow().as_ref().filter(is_same) {
                return Ok(Some(Rc::clone(text)));
            }
            let text = Text::of(string, None)?;
            last_short.replace(Some(Rc::clone(&text)));
            return Ok(Some(text));
        }
        if let Some(text) = kept.borrow().iter().find(is_same) {
            return Ok(Some(Rc::clone(text)));
        }
        if conversions.get() >= FREE_CONVERSIONS && credit.get() < 0 {
            return Ok(None);
        }
        conversions.update(|count| count + 1);
        credit.update(|credit| credit.saturating_sub_unsigned(length / CONVERSIONS_PER_STEP));
        // What is kept must not be what takes the Mod past its limit.
        let fits = |copies: usize| copies * BYTES_PER_UNIT * length <= self.watch.room();
        kept.borrow_mut().truncate(if fits(8) { MOST_KEPT - 1 } else { 0 });
        if !fits(2) {
            return Ok(None);
        }
        let text = Text::of(string, Some(Charge::new(&self.watch, 2 * length)))?;
        kept.borrow_mut().insert(0, Rc::clone(&text));
        Ok(Some(text))
    }
}
