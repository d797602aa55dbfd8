//! `Intl.DateTimeFormat`. icu4x chooses the pattern, and each part is then given its width.

use std::sync::OnceLock;

use icu_calendar::{Date, Gregorian, Iso};
use icu_datetime::fieldsets::builder::{DateFields, FieldSetBuilder, ZoneStyle};
use icu_datetime::fieldsets::enums::{CompositeFieldSet, DateFieldSet};
use icu_datetime::options::{Length, SubsecondDigits, TimePrecision, YearStyle};
use icu_datetime::pattern::{DateTimePattern, FixedCalendarDateTimeNames};
use icu_datetime::preferences::HourCycle;
use icu_datetime::{DateTimeFormatter, DateTimeFormatterPreferences};
use icu_locale_core::Locale;
use jiff::tz::TimeZone;
use modrail_bus::{Value, record};
use writeable::{Part, PartsWrite, TryWriteable, Writeable};

use super::{Formatter, Result, is_set, text, why};

static SYSTEM_ZONE: OnceLock<TimeZone> = OnceLock::new();

pub fn read_system_zone() {
    SYSTEM_ZONE.get_or_init(TimeZone::system);
}

fn zone(options: &Value) -> Result<TimeZone> {
    match options.get("timeZone").as_str() {
        Some(name) => TimeZone::get(name).map_err(|_| format!("{name:?} is not a time zone")),
        None => Ok(SYSTEM_ZONE.get().cloned().unwrap_or(TimeZone::UTC)),
    }
}

pub fn zone_name(options: &Value) -> Result<Value> {
    Ok(zone(options)?.iana_name().filter(|name| *name != "Etc/UTC").unwrap_or("UTC").into())
}

/// Collects a formatted text, and where each of its parts ends.
struct Parts {
    kind: Option<&'static str>,
    text: String,
    ends: Vec<(&'static str, usize)>,
}

impl std::fmt::Write for Parts {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        // Browsers give a plain space before AM and PM, and programs have come to rely on that.
        self.text.extend(text.chars().map(|one| if one == '\u{202f}' { ' ' } else { one }));
        let kind = self.kind.unwrap_or("literal");
        self.ends.pop_if(|(last, _)| *last == kind);
        self.ends.push((kind, self.text.len()));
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

impl Parts {
    fn of(formatted: impl Writeable) -> Result<Self> {
        let (text, ends) = (String::with_capacity(48), Vec::with_capacity(16));
        let mut parts = Self { kind: None, text, ends };
        formatted.write_to_parts(&mut parts).map_err(why)?;
        Ok(parts)
    }

    fn list(&self) -> Vec<(&'static str, &str)> {
        let starts = std::iter::once(0).chain(self.ends.iter().map(|(_, end)| *end));
        self.ends
            .iter()
            .zip(starts)
            .map(|((kind, end), start)| (*kind, &self.text[start..*end]))
            .collect()
    }
}

fn fields(options: &Value) -> Result<CompositeFieldSet> {
    let mut fields = FieldSetBuilder::new();
    fields.date_fields = match text(options.get("fields")) {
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
    fields.length = Some(match text(options.get("length")) {
        "long" => Length::Long,
        "medium" => Length::Medium,
        _ => Length::Short,
    });
    fields.time_precision = match text(options.get("precision")) {
        "hour" => Some(TimePrecision::Hour),
        "minute" => Some(TimePrecision::Minute),
        "second" => options
            .get("fractionalSecondDigits")
            .as_number()
            .and_then(|count| SubsecondDigits::try_from_int(count as u8))
            .map(TimePrecision::Subsecond)
            .or(Some(TimePrecision::Second)),
        _ => None,
    };
    fields.zone_style = match text(options.get("timeZoneName")) {
        "short" => Some(ZoneStyle::SpecificShort),
        "long" => Some(ZoneStyle::SpecificLong),
        "shortOffset" => Some(ZoneStyle::LocalizedOffsetShort),
        "longOffset" => Some(ZoneStyle::LocalizedOffsetLong),
        "shortGeneric" => Some(ZoneStyle::GenericShort),
        "longGeneric" => Some(ZoneStyle::GenericLong),
        _ => None,
    };
    fields.year_style = is_set(options, "hasFullYear").then_some(YearStyle::Full);
    fields.build_composite().map_err(why)
}

/// The names of the days, from Monday on. No set of fields has the narrow ones, so this goes by a
/// pattern.
fn weekdays(locale: &Locale, width: &str) -> Result<Vec<String>> {
    let pattern = match width {
        "long" => "EEEE",
        "narrow" => "EEEEE",
        _ => "EEE",
    };
    let pattern: DateTimePattern = pattern.parse().map_err(why)?;
    let mut names = FixedCalendarDateTimeNames::<Gregorian, DateFieldSet>::try_new(locale.into())
        .map_err(why)?;
    let formatter = names.include_for_pattern(&pattern).map_err(why)?;
    let name = |day| {
        // That year began with a Monday.
        let shown = formatter.format(&Date::try_new_gregorian(2024, 1, day).map_err(why)?);
        Ok(shown.try_write_to_string().map_err(|(error, _)| why(error))?.into_owned())
    };
    (1..=7).map(name).collect()
}

/// The last two digits, with a zero before a single one.
fn two_digits(digits: &str) -> Result<&str> {
    const PADDED: &str = "00010203040506070809";
    match digits.as_bytes() {
        [digit @ b'0'..=b'9'] => Ok(&PADDED[2 * usize::from(digit - b'0')..][..2]),
        all @ [_, _, ..] if all.iter().all(u8::is_ascii_digit) => Ok(&digits[all.len() - 2..]),
        _ => Err("modrail's Intl does not support 2-digit with these digits".to_owned()),
    }
}

struct DateFormat {
    formatter: DateTimeFormatter<CompositeFieldSet>,
    zone: TimeZone,
    zone_id: icu_time::TimeZone,
    weekdays: Option<Vec<String>>,
    /// The kinds of part that have two digits.
    two_digit_parts: Vec<String>,
    /// Whether the hour is in the pattern only for the sake of what follows it.
    has_spare_hour: bool,
    gives_parts: bool,
}

impl DateFormat {
    fn format(&self, milliseconds: f64) -> Result<Value> {
        if milliseconds.is_nan() {
            return Err("the date is invalid".to_owned());
        }
        let moment = jiff::Timestamp::from_millisecond(milliseconds as i64).map_err(why)?;
        let offset = self.zone.to_offset(moment);
        let local = offset.to_datetime(moment);
        let date: Date<Iso> =
            Date::try_new_iso(local.year().into(), local.month() as u8, local.day() as u8)
                .map_err(why)?;
        let [hour, minute, second] =
            [local.hour(), local.minute(), local.second()].map(|n| n as u8);
        let time = icu_time::Time::try_new(hour, minute, second, local.subsec_nanosecond() as u32)
            .map_err(why)?;
        let offset = icu_time::zone::UtcOffset::try_from_seconds(offset.seconds()).ok();
        let zone = self.zone_id.with_offset(offset).at_date_time(icu_time::DateTime { date, time });
        let shown =
            Parts::of(self.formatter.format(&icu_time::ZonedDateTime { date, time, zone }))?;
        let mut parts = shown.list();
        for (kind, value) in &mut parts {
            if self.two_digit_parts.iter().any(|part| part == kind) {
                *value = two_digits(value)?;
            } else if let ("weekday", Some(names)) = (*kind, &self.weekdays) {
                *value = &names[local.weekday().to_monday_zero_offset() as usize];
            }
        }
        let hour = parts.iter().position(|(kind, _)| self.has_spare_hour && *kind == "hour");
        if let Some(hour) = hour {
            parts.drain(hour..parts.len().min(hour + 2));
        }
        Ok(if self.gives_parts {
            Value::list(
                parts.into_iter().map(|(kind, value)| record! { "type": kind, "value": value }),
            )
        } else {
            let mut text = String::with_capacity(48);
            text.extend(parts.iter().map(|(_, value)| *value));
            text.into()
        })
    }
}

pub fn formatter(locale: &Locale, options: &Value) -> Result<Formatter> {
    let mut preferences = DateTimeFormatterPreferences::from(locale);
    match text(options.get("hourCycle")) {
        "h12" => preferences.hour_cycle = Some(HourCycle::H12),
        "h23" => preferences.hour_cycle = Some(HourCycle::H23),
        _ => {}
    }
    let zone = zone(options)?;
    let weekday = options.get("weekday").as_str();
    let two_digit_parts = options.get("twoDigitParts").items().iter();
    let format = DateFormat {
        formatter: DateTimeFormatter::try_new(preferences, fields(options)?).map_err(why)?,
        zone_id: icu_time::TimeZone::from_iana_id(zone.iana_name().unwrap_or("UTC")),
        zone,
        weekdays: weekday.map(|width| weekdays(locale, width)).transpose()?,
        two_digit_parts: two_digit_parts.map(|part| text(part).to_owned()).collect(),
        has_spare_hour: is_set(options, "hasSpareHour"),
        gives_parts: is_set(options, "givesParts"),
    };
    Ok(Box::new(move |time| format.format(time.as_number().unwrap_or(f64::NAN))))
}
