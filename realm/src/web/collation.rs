//! Comparing text by the rules of a locale. A sort does that very often, so collators are kept.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::sync::LazyLock;

use icu_collator::options::{CaseLevel, CollatorOptions, Strength};
use icu_collator::preferences::CollationNumericOrdering;
use icu_collator::{Collator, CollatorBorrowed, CollatorPreferences};

use super::intl::locale_of;

/// `manner` is a locale, `true` if numbers count as such, and a sensitivity, with spaces between.
fn collator_for(manner: &str) -> Result<CollatorBorrowed<'static>, String> {
    let mut words = manner.split(' ');
    let mut preferences = CollatorPreferences::from(locale_of(words.next().unwrap_or_default())?);
    if words.next() == Some("true") {
        preferences.numeric_ordering = Some(CollationNumericOrdering::True);
    }
    let (sensitivity, mut options) = (words.next().unwrap_or_default(), CollatorOptions::default());
    options.case_level = (sensitivity == "case").then_some(CaseLevel::On);
    options.strength = match sensitivity {
        "base" | "case" => Some(Strength::Primary),
        "accent" => Some(Strength::Secondary),
        _ => None,
    };
    Collator::try_new(preferences, options).map_err(|why| why.to_string())
}

pub fn compare(manner: &str, one: &str, other: &str) -> Result<Ordering, String> {
    thread_local! {
        static LAST: RefCell<Option<(String, CollatorBorrowed<'static>)>> = const { RefCell::new(None) };
    }
    LAST.with_borrow_mut(|last| {
        let (_, collator) = match last {
            Some(kept) if kept.0 == manner => kept,
            _ => last.insert((manner.to_owned(), collator_for(manner)?)),
        };
        Ok(collator.compare(one, other))
    })
}

/// The place of each printable ASCII character in English, from 1 on and whatever its case.
/// Every other byte has 0.
static RANKS: LazyLock<[u8; 256]> = LazyLock::new(|| {
    let mut ranks = [0; 256];
    let Ok(collator) = collator_for("en-US false base") else { return ranks };
    let compare = |one: &u8, other: &u8| collator.compare_utf8(&[*one], &[*other]);
    let mut printable: Vec<u8> = (b' '..=b'~').collect();
    printable.sort_by(compare);
    for (equals, rank) in printable.chunk_by(|one, other| compare(one, other).is_eq()).zip(1..) {
        equals.iter().for_each(|byte| ranks[usize::from(*byte)] = rank);
    }
    ranks
});

/// The order in English, if printable ASCII decides it.
fn compare_ascii(one: &[u8], other: &[u8]) -> Option<Ordering> {
    let ranks = &*RANKS;
    let rank = |byte: &u8| Some(ranks[usize::from(*byte)]).filter(|rank| *rank > 0);
    let mut by_case = Ordering::Equal;
    for (left, right) in one.iter().zip(other) {
        match rank(left)?.cmp(&rank(right)?) {
            // A small letter comes first, and has the higher code.
            Ordering::Equal => by_case = by_case.then(right.cmp(left)),
            order => return Some(order),
        }
    }
    let shared = one.len().min(other.len());
    if let Some(next) = one.get(shared).or(other.get(shared)) {
        rank(next)?;
    }
    Some(one.len().cmp(&other.len()).then(by_case))
}

/// Gives `None` if a text has a lone surrogate.
pub fn compare_by_default(one: &[u8], other: &[u8]) -> Option<Ordering> {
    compare_ascii(one, other)
        .or_else(|| compare("en-US", str::from_utf8(one).ok()?, str::from_utf8(other).ok()?).ok())
}

#[cfg(test)]
mod tests {
    use super::{compare, compare_by_default};

    #[test]
    fn the_path_for_ascii_agrees_with_the_collator() {
        let pieces: Vec<_> = "aAbBlLzZ09 _-/.~=<\t\u{1}é\u{301}\u{338}·".chars().collect();
        let singles = (' '..='~').map(String::from).chain([String::new()]);
        let pairs =
            pieces.iter().flat_map(|one| pieces.iter().map(move |other| format!("{one}{other}")));
        let texts: Vec<_> = singles.chain(pairs).collect();
        for one in &texts {
            for other in texts.iter().step_by(3) {
                let found = compare_by_default(one.as_bytes(), other.as_bytes());
                assert_eq!(found, compare("en-US", one, other).ok(), "{one:?} {other:?}");
            }
        }
    }
}
