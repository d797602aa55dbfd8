//! `replace` and `replaceAll` with a regular expression.

use std::ops::Range;

use rquickjs::atom::PredefinedAtom::LastIndex;
use rquickjs::function::Rest;

use super::pattern::GroupName;
use super::search::{Search, whole};
use crate::binding::{
    BuiltInCall, Charge, Function, Js, Object, Result, Span, Units, flattened, length_of,
    string_of_units,
};
use crate::fast::FastPaths;

/// The bytes that each unit of a result takes while it is made: in a buffer, and as a string.
const BYTES_PER_UNIT: usize = 4;

/// A part of a replacement text.
enum Piece<'a> {
    Text(&'a [u16]),
    Group(usize),
    Before,
    After,
}

/// Reads what follows a `$`. Gives the units that it takes, or `None` if the `$` is only text.
fn read_reference<'a>(
    rest: &'a [u16],
    (group_count, names): (usize, &[GroupName]),
    pieces: &mut Vec<Piece<'a>>,
) -> Option<usize> {
    let character = |at: usize| char::from_u32((*rest.get(at)?).into());
    let digit = |at| character(at)?.to_digit(10).map(|digit| digit as usize);
    let is_group = |number: &usize| (1..group_count).contains(number);
    let (piece, length) = match character(0)? {
        '$' => (Piece::Text(&rest[..1]), 1),
        '&' => (Piece::Group(0), 1),
        '`' => (Piece::Before, 1),
        '\'' => (Piece::After, 1),
        '<' if !names.is_empty() => {
            let end = rest.iter().position(|unit| *unit == u16::from(b'>'))?;
            let is_meant = |named: &&GroupName| named.name.encode_utf16().eq(rest[1..end].to_vec());
            // Of the groups that share a name, at most one has matched.
            pieces.extend(names.iter().filter(is_meant).map(|named| Piece::Group(named.group)));
            return Some(end + 1);
        }
        _ => match digit(0).zip(digit(1)).map(|(tens, ones)| 10 * tens + ones).filter(is_group) {
            Some(number) => (Piece::Group(number), 2),
            None => (Piece::Group(digit(0).filter(is_group)?), 1),
        },
    };
    pieces.push(piece);
    Some(length)
}

fn parse<'a>(mut rest: &'a [u16], groups: (usize, &[GroupName])) -> Vec<Piece<'a>> {
    let mut pieces = Vec::new();
    while let Some(at) = rest.iter().position(|unit| *unit == u16::from(b'$')) {
        pieces.extend((at > 0).then_some(Piece::Text(&rest[..at])));
        let taken = read_reference(&rest[at + 1..], groups, &mut pieces);
        pieces.extend(taken.is_none().then_some(Piece::Text(&rest[at..=at])));
        rest = &rest[at + 1 + taken.unwrap_or(0)..];
    }
    pieces.push(Piece::Text(rest));
    pieces
}

/// The result so far. It counts against the Mod's heap, since a callback can start another.
struct Output<'a> {
    search: &'a Search<'a>,
    units: Vec<u16>,
    /// How much of the string has been dealt with.
    done: usize,
    charge: Charge,
}

impl<'a> Output<'a> {
    fn new(search: &'a Search<'a>) -> Self {
        Self { search, units: Vec::new(), done: 0, charge: Charge::new(&search.paths.watch, 0) }
    }

    /// Gives `None` if the heap has no room.
    fn add(&mut self, units: &[u16]) -> Option<()> {
        let needed = self.units.len() + units.len();
        if needed > self.units.capacity() {
            let capacity = (needed + needed / 4).max(self.search.text.len() + 64);
            self.charge.set(0);
            (BYTES_PER_UNIT * capacity < self.search.paths.watch.room()).then_some(())?;
            self.units.reserve_exact(capacity - self.units.len());
            self.charge.set(size_of::<u16>() * capacity);
        }
        self.units.extend_from_slice(units);
        Some(())
    }

    /// Adds the text before a match, and leaves the match out.
    fn skip(&mut self, found: Range<usize>) -> Option<()> {
        let done = std::mem::replace(&mut self.done, found.end);
        self.add(self.search.text.get(done..found.start).unwrap_or_default())
    }

    fn finish(mut self) -> Option<Result<Js>> {
        let length = self.search.text.len();
        self.skip(length..length)?;
        Some(string_of_units(&self.search.paths.ctx, &self.units))
    }
}

impl Search<'_> {
    fn replace_by_text(&self, matches: &[Span], replacement: &Js) -> Result<Option<Js>> {
        let (replacement, text) = (Units::of(replacement)?, &**self.text);
        let names = self.pattern.names(&self.paths.ctx)?;
        let pieces = parse(&replacement, (self.group_count, names));
        // Pieces that add nothing would take time that no limit counts.
        if pieces.len().saturating_mul(matches.len()) > self.paths.watch.room() {
            return Ok(None);
        }
        let mut output = Output::new(self);
        let written = matches.chunks(self.group_count).try_for_each(|groups| {
            let found = whole(groups);
            output.skip(found.clone())?;
            pieces.iter().try_for_each(|piece| {
                output.add(match piece {
                    Piece::Text(units) => units,
                    Piece::Group(number) => &text[groups[*number].range().unwrap_or_default()],
                    Piece::Before => &text[..found.start],
                    Piece::After => &text[found.end..],
                })
            })
        });
        written.and_then(|()| output.finish()).transpose()
    }

    fn replace_by_calls(&self, matches: &[Span], callback: &Function) -> Result<Js> {
        let _held = Charge::new(&self.paths.watch, size_of_val(matches));
        let mut output = Output::new(self);
        for groups in matches.chunks(self.group_count) {
            let mut arguments = Vec::with_capacity(groups.len() + 3);
            for span in groups {
                arguments.push(self.string_of(*span)?);
            }
            let by_name = self.by_name(&arguments)?;
            arguments.push(Js::new_int(self.paths.ctx.clone(), whole(groups).start as i32));
            arguments.push(self.text.string.clone());
            arguments.extend((!by_name.is_undefined()).then_some(by_name));
            let replacement = Units::of(&flattened(&callback.call((Rest(arguments),))?)?)?;
            let added = output.skip(whole(groups)).and_then(|()| output.add(&replacement));
            added.ok_or(rquickjs::Error::Allocation)?;
        }
        output.finish().unwrap_or(Err(rquickjs::Error::Allocation))
    }
}

impl FastPaths {
    pub(in crate::fast) fn replace(&self, call: &BuiltInCall<'_>) -> Result<Option<Js>> {
        let replacement = call.argument(1);
        let callback = replacement.as_function();
        // Once a callback has run, it is too late to leave a large result to the built-in.
        let has_room = |length| 6 * BYTES_PER_UNIT * length < self.watch.room();
        if !(replacement.is_string() || callback.is_some())
            || !length_of(&call.argument(0)).is_some_and(has_room)
            || self.originals_for(call)?.is_none()
        {
            return Ok(None);
        }
        let Some(search) = self.whole_search(call)? else { return Ok(None) };
        let Some(matches) = search.find_all() else { return Ok(None) };
        if search.pattern.is_global {
            call.this().get::<Object>()?.set(LastIndex, 0)?;
        }
        match callback {
            _ if matches.is_empty() => Ok(Some(search.text.string.clone())),
            Some(callback) => search.replace_by_calls(&matches, callback).map(Some),
            None => search.replace_by_text(&matches, &replacement),
        }
    }
}
