//! `Intl` over icu4x. `guest/intl.js` checks the options, and sends only what can be honoured.

use std::cell::RefCell;

use std::fmt::Display;
use std::rc::Rc;
use std::sync::OnceLock;

use fixed_decimal::{
    Decimal, FloatPrecision, SignDisplay, SignedRoundingMode, UnsignedRoundingMode,
};
use icu_datetime::fieldsets::builder::{DateFields, FieldSetBuilder, ZoneStyle};
use icu_datetime::fieldsets::enums::{CompositeFieldSet, DateFieldSet};
use icu_datetime::options::{Length, SubsecondDigits, TimePrecision, YearStyle};
use icu_datetime::pattern::{DateTimePattern, FixedCalendarDateTimeNames};
use icu_datetime::preferences::HourCycle;
use icu_datetime::{DateTimeFormatter, DateTimeFormatterPreferences};
use icu_decimal::options::GroupingStrategy;
use icu_decimal::{CompactDecimalFormatter, DecimalFormatter};
use icu_experimental::dimension::currency::formatter::CurrencyFormatter;
use icu_experimental::dimension::percent::formatter::PercentFormatter;
use icu_experimental::relativetime::options::Numeric;
use icu_experimental::relativetime::{RelativeTimeFormatter, RelativeTimeFormatterOptions};
use icu_list::ListFormatter;
use icu_list::options::{ListFormatterOptions, ListLength};
use icu_locale_core::Locale;
use icu_plurals::PluralRules;
use icu_segmenter::{GraphemeClusterSegmenter, SentenceSegmenter, WordSegmenter};
use jiff::tz::TimeZone;
use modrail_bus::{Value, record};
use writeable::{Part, PartsWrite, TryWriteable, Writeable};

use super::text;

type Result<T> = std::result::Result<T, String>;

const HALF_AWAY: SignedRoundingMode =
    SignedRoundingMode::Unsigned(UnsignedRoundingMode::HalfExpand);

static SYSTEM_ZONE: OnceLock<TimeZone> = OnceLock::new();

pub fn prepare() {
    SYSTEM_ZONE.get_or_init(TimeZone::system);
}

fn why(error: impl Display) -> String {
    error.to_string()
}

pub(super) fn locale_of(tag: &str) -> Result<Locale> {
    Locale::try_from_str(tag).map_err(|_| format!("{tag:?} is not a locale"))
}

/// A finite number without options. The formatter of the last locale is kept.
pub fn format_decimal(tag: &str, number: f64) -> Result<String> {
    thread_local!(static LAST: RefCell<Option<(String, DecimalFormatter)>> = const { RefCell::new(None) });
    let (tag, formatter) = match LAST.take().filter(|(last, _)| last == tag) {
        Some(kept) => kept,
        None => {
            let formatter = DecimalFormatter::try_new(locale_of(tag)?.into(), Default::default());
            (tag.to_owned(), formatter.map_err(why)?)
        }
    };
    let mut number = Decimal::try_from_f64(number, FloatPrecision::RoundTrip).map_err(why)?;
    number.round_with_mode(-3, HALF_AWAY);
    number.absolute.trim_end();
    let text = formatter.format(&number).to_string();
    LAST.set(Some((tag, formatter)));
    Ok(text)
}

pub fn compute(what: &str, input: &Value) -> Result<Value> {
    let locale = locale_of(text(input.get("locale")))?;
    match what {
        "locale" => Ok(locale.to_string().into()),
        "zone" => {
            Ok(zone(input)?.iana_name().filter(|name| *name != "Etc/UTC").unwrap_or("UTC").into())
        }
        "number" => number(&locale, input).map(Value::from),
        "date" => date(&locale, input),
        "weekday" => weekday(&locale, input).map(Value::from),
        "relative" => relative(&locale, input).map(Value::from),
        "plural" => plural(&locale, input).map(Value::from),
        "list" => list(&locale, input).map(Value::from),

        "segments" => Ok(segments(input)),
        _ => Err(format!("nothing computes {what}")),
    }
}

fn digits(input: &Value, key: &str) -> Option<i16> {
    input.get(key).as_number().map(|count| count.clamp(0.0, 100.0) as i16)
}

fn decimal(input: &Value) -> Result<Decimal> {
    match input.get("value") {
        Value::Number(number) => {
            Decimal::try_from_f64(*number, FloatPrecision::RoundTrip).map_err(why)
        }
        other => text(other).parse().map_err(why),
    }
}

fn rounded(mut number: Decimal, input: &Value) -> Decimal {
    let top = |number: &Decimal| number.nonzero_magnitude_start();
    let significant = |number: &Decimal, count: i16| top(number).saturating_sub(count) + 1;
    let position =
        match (digits(input, "maximumSignificantDigits"), digits(input, "maximumFractionDigits")) {
            (Some(count), _) => significant(&number, count),
            (None, Some(count)) => -count,
            // The default of the compact notation.
            (None, None) => significant(&number, 2).min(0),
        };
    number.round_with_mode(position, HALF_AWAY);
    number.absolute.trim_end();
    let least = digits(input, "minimumSignificantDigits").map(|count| significant(&number, count));
    number.absolute.pad_end(least.unwrap_or(-digits(input, "minimumFractionDigits").unwrap_or(0)));
    number.absolute.pad_start(digits(input, "minimumIntegerDigits").unwrap_or(1));
    number.with_sign_display(match text(input.get("signDisplay")) {
        "always" => SignDisplay::Always,
        "never" => SignDisplay::Never,
        "exceptZero" => SignDisplay::ExceptZero,
        "negative" => SignDisplay::Negative,
        _ => SignDisplay::Auto,
    })
}

fn shifted(mut number: Decimal, power: i16) -> Decimal {
    number.absolute.multiply_pow10(power);
    number.absolute.trim_start();
    number
}

fn number(locale: &Locale, input: &Value) -> Result<String> {
    let number = decimal(input)?;
    let is_ungrouped = *input.get("useGrouping") == Value::Bool(false);
    let grouping = if is_ungrouped { GroupingStrategy::Never } else { GroupingStrategy::Auto };
    let is_compact = text(input.get("notation")) == "compact";
    let unadorned = |number: Decimal| {
        if is_compact {
            return compact(locale, &number, input);
        }
        let formatter = DecimalFormatter::try_new(locale.into(), grouping.into()).map_err(why)?;
        Ok(formatter.format(&rounded(number, input)).to_string())
    };
    match text(input.get("style")) {
        "percent" => {
            let formatter =
                PercentFormatter::try_new(locale.into(), Default::default()).map_err(why)?;
            Ok(formatter.format(&rounded(shifted(number, 2), input)).to_string())
        }
        "currency" => {
            let code = text(input.get("currency")).to_lowercase().parse().map_err(why)?;
            let formatter =
                CurrencyFormatter::try_new_symbol(locale.into(), code, Default::default())
                    .map_err(why)?;
            let shown = formatter.format_fixed_decimal(&number).to_string();
            if !is_compact && input.get("maximumFractionDigits").is_undefined() {
                return Ok(shown);
            }
            // The formatter insists on the currency's own digits, so they are replaced afterwards.
            let start = shown.find(char::is_numeric).unwrap_or(0);
            let end = shown.trim_end_matches(|c: char| !c.is_numeric()).len().max(start);
            let amount = unadorned(number.with_sign_display(SignDisplay::Never))?;
            Ok(format!("{}{amount}{}", &shown[..start], &shown[end..]))
        }
        _ => unadorned(number),
    }
}

fn compact(locale: &Locale, number: &Decimal, input: &Value) -> Result<String> {
    let formatter = match text(input.get("compactDisplay")) {
        "long" => CompactDecimalFormatter::try_new_long(locale.into(), Default::default()),
        _ => CompactDecimalFormatter::try_new_short(locale.into(), Default::default()),
    };
    let formatter = formatter.map_err(why)?;
    let scaled = |magnitude| {
        let exponent = formatter.compact_exponent_for_magnitude(magnitude);
        (rounded(shifted(number.clone(), -i16::from(exponent)), input), exponent)
    };
    // Rounding can carry it into the next unit, as 999,999 becomes 1M.
    let (first, exponent) = scaled(number.nonzero_magnitude_start());
    let (significand, exponent) = scaled(first.nonzero_magnitude_start() + i16::from(exponent));
    Ok(formatter.format_with_exponent(&significand, exponent).map_err(why)?.to_string())
}

fn local_date(local: jiff::civil::DateTime) -> Result<icu_calendar::Date<icu_calendar::Iso>> {
    icu_calendar::Date::try_new_iso(local.year().into(), local.month() as u8, local.day() as u8)
        .map_err(why)
}

fn moment(input: &Value) -> Result<jiff::Timestamp> {
    jiff::Timestamp::from_millisecond(input.get("value").as_number().unwrap_or_default() as i64)
        .map_err(why)
}

/// No set of fields has the narrow name, so this goes by a pattern.
fn weekday(locale: &Locale, input: &Value) -> Result<String> {
    let pattern = match text(input.get("width")) {
        "long" => "EEEE",
        "narrow" => "EEEEE",
        _ => "EEE",
    };
    let pattern: DateTimePattern = pattern.parse().map_err(why)?;
    let day = local_date(zone(input)?.to_datetime(moment(input)?))?;
    let mut names =
        FixedCalendarDateTimeNames::<icu_calendar::Gregorian, DateFieldSet>::try_new(locale.into())
            .map_err(why)?;
    let day = day.to_calendar(icu_calendar::Gregorian);
    let shown = names.include_for_pattern(&pattern).map_err(why)?.format(&day);
    Ok(shown.try_write_to_string().map_err(|(error, _)| why(error))?.into_owned())
}

fn zone(input: &Value) -> Result<TimeZone> {
    match input.get("timeZone").as_str() {
        Some(name) => TimeZone::get(name).map_err(|_| format!("{name:?} is not a time zone")),
        None => Ok(SYSTEM_ZONE.get().cloned().unwrap_or(TimeZone::UTC)),
    }
}

/// Collects a formatted text as `{ type, value }` parts.
#[derive(Default)]
struct Parts {
    kind: Option<&'static str>,
    parts: Vec<(&'static str, String)>,
}

impl std::fmt::Write for Parts {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        // Browsers give a plain space before AM and PM, and programs have come to rely on that.
        let (kind, text) = (self.kind.unwrap_or("literal"), text.replace('\u{202f}', " "));
        match self.parts.last_mut() {
            Some((last, value)) if *last == kind => value.push_str(&text),
            _ => self.parts.push((kind, text)),
        }
        Ok(())
    }
}

impl PartsWrite for Parts {
    type SubPartsWrite = Self;

    fn with_part(
        &mut self,
        part: Part,
        mut write: impl FnMut(&mut Self) -> std::fmt::Result,
    ) -> std::fmt::Result {
        let outer = self.kind;
        self.kind = outer.or(Some(part.value));
        write(self).map(|()| self.kind = outer)
    }
}

type DateFormatter = Rc<DateTimeFormatter<CompositeFieldSet>>;
type DateManner = (DateTimeFormatterPreferences, CompositeFieldSet);

/// Making one takes longer than using it, so the last is kept.
fn date_formatter(
    preferences: DateTimeFormatterPreferences,
    fields: CompositeFieldSet,
) -> Result<DateFormatter> {
    thread_local!(static LAST: RefCell<Option<(DateManner, DateFormatter)>> = const { RefCell::new(None) });
    let formatter = match LAST.take().filter(|(manner, _)| *manner == (preferences, fields)) {
        Some((_, kept)) => kept,
        None => Rc::new(DateTimeFormatter::try_new(preferences, fields).map_err(why)?),
    };
    LAST.set(Some(((preferences, fields), Rc::clone(&formatter))));
    Ok(formatter)
}

fn date(locale: &Locale, input: &Value) -> Result<Value> {
    let (zone, moment) = (zone(input)?, moment(input)?);
    let local = zone.to_datetime(moment);
    let mut fields = FieldSetBuilder::new();
    fields.date_fields = match text(input.get("fields")) {
        "" => None,
        "D" => Some(DateFields::D),
        "MD" => Some(DateFields::MD),
        "YMD" => Some(DateFields::YMD),
        "DE" => Some(DateFields::DE),
        "MDE" => Some(DateFields::MDE),
        "YMDE" => Some(DateFields::YMDE),
        "E" => Some(DateFields::E),
        "M" => Some(DateFields::M),
        "YM" => Some(DateFields::YM),
        "Y" => Some(DateFields::Y),
        _ => return Err("this combination of date fields is not supported".to_owned()),
    };
    fields.length = Some(match text(input.get("length")) {
        "long" => Length::Long,
        "medium" => Length::Medium,
        _ => Length::Short,
    });
    fields.time_precision = match text(input.get("precision")) {
        "hour" => Some(TimePrecision::Hour),
        "minute" => Some(TimePrecision::Minute),
        "second" => digits(input, "fractionalSecondDigits")
            .and_then(|count| SubsecondDigits::try_from_int(count as u8))
            .map(TimePrecision::Subsecond)
            .or(Some(TimePrecision::Second)),
        _ => None,
    };
    fields.zone_style = match text(input.get("timeZoneName")) {
        "short" => Some(ZoneStyle::SpecificShort),
        "long" => Some(ZoneStyle::SpecificLong),
        "shortOffset" => Some(ZoneStyle::LocalizedOffsetShort),
        "longOffset" => Some(ZoneStyle::LocalizedOffsetLong),
        "shortGeneric" => Some(ZoneStyle::GenericShort),
        "longGeneric" => Some(ZoneStyle::GenericLong),
        _ => None,
    };
    let is_set = |key| *input.get(key) == Value::Bool(true);
    fields.year_style = is_set("hasFullYear").then_some(YearStyle::Full);
    let mut preferences = DateTimeFormatterPreferences::from(locale);
    match text(input.get("hourCycle")) {
        "h12" => preferences.hour_cycle = Some(HourCycle::H12),
        "h23" => preferences.hour_cycle = Some(HourCycle::H23),
        _ => {}
    }
    let formatter = date_formatter(preferences, fields.build_composite().map_err(why)?)?;
    let date = local_date(local)?;
    let [hour, minute, second] = [local.hour(), local.minute(), local.second()].map(|n| n as u8);
    let time = icu_time::Time::try_new(hour, minute, second, local.subsec_nanosecond() as u32)
        .map_err(why)?;
    let offset = icu_time::zone::UtcOffset::try_from_seconds(zone.to_offset(moment).seconds()).ok();
    let zone = icu_time::TimeZone::from_iana_id(zone.iana_name().unwrap_or("UTC"))
        .with_offset(offset)
        .at_date_time(icu_time::DateTime { date, time });
    let mut shown = Parts::default();
    formatter
        .format(&icu_time::ZonedDateTime { date, time, zone })
        .write_to_parts(&mut shown)
        .map_err(why)?;
    Ok(Value::list(
        shown.parts.into_iter().map(|(kind, value)| record! { "type": kind, "value": value }),
    ))
}

fn relative(locale: &Locale, input: &Value) -> Result<String> {
    let numeric =
        if text(input.get("numeric")) == "auto" { Numeric::Auto } else { Numeric::Always };
    let options = RelativeTimeFormatterOptions::default().with_numeric(numeric);
    macro_rules! constructors {
        ($($unit:literal $long:ident $short:ident $narrow:ident)*) => {
            match (text(input.get("unit")), text(input.get("style"))) {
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
    Ok(construct(locale.into(), options)
        .map_err(why)?
        .format(rounded(decimal(input)?, input))
        .to_string())
}

fn plural(locale: &Locale, input: &Value) -> Result<String> {
    let rules = match text(input.get("type")) {
        "ordinal" => PluralRules::try_new_ordinal(locale.into()),
        _ => PluralRules::try_new_cardinal(locale.into()),
    };
    Ok(format!("{:?}", rules.map_err(why)?.category_for(&rounded(decimal(input)?, input)))
        .to_lowercase())
}

fn list(locale: &Locale, input: &Value) -> Result<String> {
    let options = ListFormatterOptions::default().with_length(match text(input.get("style")) {
        "short" => ListLength::Short,
        "narrow" => ListLength::Narrow,
        _ => ListLength::Wide,
    });
    let formatter = match text(input.get("type")) {
        "disjunction" => ListFormatter::try_new_or(locale.into(), options),
        "unit" => ListFormatter::try_new_unit(locale.into(), options),
        _ => ListFormatter::try_new_and(locale.into(), options),
    };
    Ok(formatter.map_err(why)?.format(input.get("value").items().iter().map(text)).to_string())
}

/// Where each segment ends, in UTF-16 units, and for words whether it is one.
fn segments(input: &Value) -> Value {
    let units: Vec<_> = text(input.get("value")).encode_utf16().collect();
    let plain = |end: usize| record! { "end": end };
    match text(input.get("granularity")) {
        "word" => {
            let ends = WordSegmenter::new_for_non_complex_scripts(Default::default())
                .segment_utf16(&units);
            let words = ends.iter_with_word_type().skip(1);
            Value::list(words.map(|(end, kind)| plain(end).with("isWordLike", kind.is_word_like())))
        }
        "sentence" => Value::list(
            SentenceSegmenter::new(Default::default()).segment_utf16(&units).skip(1).map(plain),
        ),
        _ => Value::list(GraphemeClusterSegmenter::new().segment_utf16(&units).skip(1).map(plain)),
    }
}
