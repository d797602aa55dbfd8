//! Relative times, plural forms, lists and segments.

use icu_experimental::relativetime::options::Numeric;
use icu_experimental::relativetime::{RelativeTimeFormatter, RelativeTimeFormatterOptions};
use icu_list::ListFormatter;
use icu_list::options::{ListFormatterOptions, ListLength};
use icu_locale_core::Locale;
use icu_plurals::{PluralCategory, PluralRules};
use icu_segmenter::{GraphemeClusterSegmenter, SentenceSegmenter, WordSegmenter};
use modrail_bus::Value;

use super::number::{Rounding, decimal, written};
use super::{Formatter, Result, text, why};

pub fn relative(locale: &Locale, options: &Value) -> Result<Formatter> {
    let numeric =
        if text(options.get("numeric")) == "auto" { Numeric::Auto } else { Numeric::Always };
    let manner = RelativeTimeFormatterOptions::default().with_numeric(numeric);
    macro_rules! constructors {
        ($($unit:literal $long:ident $short:ident $narrow:ident)*) => {
            match (text(options.get("unit")), text(options.get("style"))) {
                $(($unit, "short") => RelativeTimeFormatter::$short,
                ($unit, "narrow") => RelativeTimeFormatter::$narrow,
                ($unit, _) => RelativeTimeFormatter::$long,)*
                (unit, _) => return Err(format!("{unit:?} is not a unit of time")),
            }
        };
    }
    let construct = constructors! {
        "second" try_new_long_second try_new_short_second try_new_narrow_second
        "minute" try_new_long_minute try_new_short_minute try_new_narrow_minute
        "hour" try_new_long_hour try_new_short_hour try_new_narrow_hour
        "day" try_new_long_day try_new_short_day try_new_narrow_day
        "week" try_new_long_week try_new_short_week try_new_narrow_week
        "month" try_new_long_month try_new_short_month try_new_narrow_month
        "quarter" try_new_long_quarter try_new_short_quarter try_new_narrow_quarter
        "year" try_new_long_year try_new_short_year try_new_narrow_year
    };
    let (formatter, rounding) =
        (construct(locale.into(), manner).map_err(why)?, Rounding::of(options));
    Ok(Box::new(move |value| Ok(written(formatter.format(rounding.apply(decimal(value)?))).into())))
}

pub fn plural(locale: &Locale, options: &Value) -> Result<Formatter> {
    let rules = match text(options.get("type")) {
        "ordinal" => PluralRules::try_new_ordinal(locale.into()),
        _ => PluralRules::try_new_cardinal(locale.into()),
    };
    let (rules, rounding) = (rules.map_err(why)?, Rounding::of(options));
    Ok(Box::new(move |value| {
        Ok(Value::from(match rules.category_for(&rounding.apply(decimal(value)?)) {
            PluralCategory::Zero => "zero",
            PluralCategory::One => "one",
            PluralCategory::Two => "two",
            PluralCategory::Few => "few",
            PluralCategory::Many => "many",
            PluralCategory::Other => "other",
        }))
    }))
}

pub fn list(locale: &Locale, options: &Value) -> Result<Formatter> {
    let length = ListFormatterOptions::default().with_length(match text(options.get("style")) {
        "short" => ListLength::Short,
        "narrow" => ListLength::Narrow,
        _ => ListLength::Wide,
    });
    let formatter = match text(options.get("type")) {
        "disjunction" => ListFormatter::try_new_or(locale.into(), length),
        "unit" => ListFormatter::try_new_unit(locale.into(), length),
        _ => ListFormatter::try_new_and(locale.into(), length),
    };
    let formatter = formatter.map_err(why)?;
    Ok(Box::new(move |items| Ok(written(formatter.format(items.items().iter().map(text))).into())))
}

/// It gives where each segment ends, in UTF-16 units, as a negative number if that is like a word.
pub fn segments(options: &Value) -> Formatter {
    let granularity = options.get("granularity").clone();
    Box::new(move |value| {
        let units: Vec<_> = text(value).encode_utf16().collect();
        let ends =
            |ends: &mut dyn Iterator<Item = usize>| Value::list(ends.skip(1).map(Value::from));
        Ok(match text(&granularity) {
            "word" => {
                let segmenter = WordSegmenter::new_for_non_complex_scripts(Default::default());
                let words = segmenter.segment_utf16(&units).iter_with_word_type().skip(1);
                Value::list(words.map(|(end, kind)| {
                    Value::Number(if kind.is_word_like() { -(end as f64) } else { end as f64 })
                }))
            }
            "sentence" => {
                ends(&mut SentenceSegmenter::new(Default::default()).segment_utf16(&units))
            }
            _ => ends(&mut GraphemeClusterSegmenter::new().segment_utf16(&units)),
        })
    })
}
