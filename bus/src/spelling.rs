//! Guessing which name was meant.

/// The known name that `given` is probably a misspelling of, or is.
pub fn nearest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let plain = |name: &str| name.replace(['_', '-', ' '], "").to_lowercase();
    let given = plain(given);
    let scored =
        known.into_iter().map(|name| (strsim::damerau_levenshtein(&given, &plain(name)), name));
    // Two edits would turn any short name into any other.
    let is_near = |(distance, name): &(usize, &str)| *distance <= (name.len() / 3).min(2);
    scored.filter(is_near).min().map(|(_, name)| name)
}
