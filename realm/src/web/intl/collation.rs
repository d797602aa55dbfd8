//! Comparing text by the rules of a locale. A sort does that very often, so ASCII has a way of its own.

use std::cmp::Ordering;
use std::sync::LazyLock;

use icu_collator::options::{CaseLevel, CollatorOptions, Strength};
use icu_collator::preferences::CollationNumericOrdering;
use icu_collator::{Collator, CollatorBorrowed, CollatorPreferences};
use modrail_bus::{Value, record};

use super::{Result, is_set, locale_of, text, why};
use crate::web::Comparer;

fn general(options: &Value) -> Result<CollatorBorrowed<'static>> {
    let mut preferences = CollatorPreferences::from(locale_of(options)?);
    if is_set(options, "numeric") {
        preferences.numeric_ordering = Some(CollationNumericOrdering::True);
    }
    let (sensitivity, mut options) = (text(options.get("sensitivity")), CollatorOptions::default());
    options.case_level = (sensitivity == "case").then_some(CaseLevel::On);
    options.strength = match sensitivity {
        "base" | "case" => Some(Strength::Primary),
        "accent" => Some(Strength::Secondary),
        _ => None,
    };
    Collator::try_new(preferences, options).map_err(why)
}

pub fn collator(options: &Value) -> Result<Comparer> {
    let collator = general(options)?;
    let manner = matches!(text(options.get("locale")), "en" | "en-US" | "en-GB").then(|| Manner {
        is_numeric: is_set(options, "numeric"),
        minds_case: !matches!(text(options.get("sensitivity")), "base" | "accent"),
    });
    Ok(Box::new(move |one, other| {
        let by_ascii = manner.and_then(|manner| manner.compare_ascii(one, other));
        by_ascii.unwrap_or_else(|| collator.compare_utf8(one, other))
    }))
}

/// The place of each printable ASCII character in English, from 1 on and whatever its case.
/// Every other byte has 0.
static RANKS: LazyLock<[u8; 256]> = LazyLock::new(|| {
    let mut ranks = [0; 256];
    let Ok(collator) = general(&record! { "locale": "en", "sensitivity": "base" }) else {
        return ranks;
    };
    let compare = |one: &u8, other: &u8| collator.compare_utf8(&[*one], &[*other]);
    let mut printable: Vec<u8> = (b' '..=b'~').collect();
    printable.sort_by(compare);
    for (equals, rank) in printable.chunk_by(|one, other| compare(one, other).is_eq()).zip(1..) {
        equals.iter().for_each(|byte| ranks[usize::from(*byte)] = rank);
    }
    ranks
});

#[derive(Clone, Copy)]
struct Manner {
    is_numeric: bool,
    minds_case: bool,
}

/// The digits at the start without their leading zeros, and what follows. icu4x splits a longer run
/// than this takes, and goes on with digits that are not ASCII.
fn split_number(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let (digits, rest) =
        text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let zeros = digits.iter().take_while(|digit| **digit == b'0').count();
    (digits.len() < 250 && rest.first().is_none_or(u8::is_ascii))
        .then_some((&digits[zeros..], rest))
}

impl Manner {
    /// The order in English, if printable ASCII decides it.
    fn compare_ascii(self, mut one: &[u8], mut other: &[u8]) -> Option<Ordering> {
        let ranks = &*RANKS;
        let rank = |byte: &u8| Some(ranks[usize::from(*byte)]).filter(|rank| *rank > 0);
        let mut by_case = Ordering::Equal;
        while let ([left, more_left @ ..], [right, more_right @ ..]) = (one, other) {
            let order;
            if self.is_numeric && left.is_ascii_digit() && right.is_ascii_digit() {
                let (left, right);
                ((left, one), (right, other)) = (split_number(one)?, split_number(other)?);
                order = left.len().cmp(&right.len()).then(left.cmp(right));
            } else {
                (order, one, other) = (rank(left)?.cmp(&rank(right)?), more_left, more_right);
                // A small letter comes first, and has the higher code.
                by_case = by_case.then(right.cmp(left));
            }
            if order.is_ne() {
                return Some(order);
            }
        }
        if let Some(next) = one.first().or(other.first()) {
            rank(next)?;
        }
        Some(one.len().cmp(&other.len()).then(if self.minds_case {
            by_case
        } else {
            Ordering::Equal
        }))
    }
}

/// Gives `None` if there is no collator.
pub fn compare_by_default(one: &[u8], other: &[u8]) -> Option<Ordering> {
    thread_local!(static DEFAULT: Option<Comparer> = collator(&record! { "locale": "en-US" }).ok());
    DEFAULT.with(|compare| Some(compare.as_ref()?(one, other)))
}

#[cfg(test)]
mod tests {
    use modrail_bus::record;

    use super::{collator, general};

    #[test]
    fn the_path_for_ascii_agrees_with_the_collator() {
        let pieces: Vec<_> = "aAbBlLzZ09 _-/.~=<\t\u{1}é\u{301}\u{338}·".chars().collect();
        let singles = (' '..='~').map(String::from).chain([String::new()]);
        let pairs =
            pieces.iter().flat_map(|one| pieces.iter().map(move |other| format!("{one}{other}")));
        let numbers = ["a007b", "a7B", "a10", "a9.5", "00", "1٣", "x100y2", "X0100y10"];
        let texts: Vec<_> =
            singles.chain(pairs).step_by(3).chain(numbers.map(String::from)).collect();
        for (locale, is_numeric, sensitivity) in [
            ("en-US", false, "variant"),
            ("en", true, "variant"),
            ("en-GB", true, "base"),
            ("en", false, "accent"),
            ("en", true, "case"),
        ] {
            let options =
                record! { "locale": locale, "numeric": is_numeric, "sensitivity": sensitivity };
            let (compare, general) = (collator(&options).unwrap(), general(&options).unwrap());
            for (one, other) in
                texts.iter().flat_map(|one| texts.iter().map(move |other| (one, other)))
            {
                let found = compare(one.as_bytes(), other.as_bytes());
                assert_eq!(found, general.compare(one, other), "{one:?} {other:?} {options:?}");
            }
        }
    }
}
