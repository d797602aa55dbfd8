//! `Intl.NumberFormat`, and the rounding that other formatters share with it.

use fixed_decimal::{
    Decimal, FloatPrecision, SignDisplay, SignedRoundingMode, UnsignedRoundingMode,
};
use icu_decimal::options::GroupingStrategy;
use icu_decimal::{CompactDecimalFormatter, DecimalFormatter};
use icu_experimental::dimension::currency::formatter::CurrencyFormatter;
use icu_experimental::dimension::percent::formatter::PercentFormatter;
use icu_locale_core::Locale;
use modrail_bus::Value;
use writeable::Writeable;

use super::{Formatter, Result, text, why};

const HALF_AWAY: SignedRoundingMode =
    SignedRoundingMode::Unsigned(UnsignedRoundingMode::HalfExpand);

type Show = Box<dyn Fn(Decimal) -> Result<String>>;

/// A number, or the digits of a BigInt.
pub fn decimal(value: &Value) -> Result<Decimal> {
    match value {
        Value::Number(number) => {
            Decimal::try_from_f64(*number, FloatPrecision::RoundTrip).map_err(why)
        }
        other => text(other).parse().map_err(why),
    }
}

/// The digits and the sign that the options ask for.
#[derive(Clone, Copy)]
pub struct Rounding {
    least_integer: i16,
    fraction: (i16, Option<i16>),
    significant: (Option<i16>, Option<i16>),
    sign: SignDisplay,
}

impl Rounding {
    pub fn of(options: &Value) -> Self {
        let digits = |key| options.get(key).as_number().map(|count| count.clamp(0.0, 100.0) as i16);
        Self {
            least_integer: digits("minimumIntegerDigits").unwrap_or(1),
            fraction: (
                digits("minimumFractionDigits").unwrap_or(0),
                digits("maximumFractionDigits"),
            ),
            significant: (digits("minimumSignificantDigits"), digits("maximumSignificantDigits")),
            sign: match text(options.get("signDisplay")) {
                "always" => SignDisplay::Always,
                "never" => SignDisplay::Never,
                "exceptZero" => SignDisplay::ExceptZero,
                "negative" => SignDisplay::Negative,
                _ => SignDisplay::Auto,
            },
        }
    }

    pub fn apply(&self, mut number: Decimal) -> Decimal {
        let last_of = |number: &Decimal, count: i16| {
            number.nonzero_magnitude_start().saturating_sub(count) + 1
        };
        let position = match (self.significant.1, self.fraction.1) {
            (Some(count), _) => last_of(&number, count),
            (None, Some(count)) => -count,
            // The default of the compact notation.
            (None, None) => last_of(&number, 2).min(0),
        };
        number.round_with_mode(position, HALF_AWAY);
        number.absolute.trim_end();
        let least = self.significant.0.map(|count| last_of(&number, count));
        number.absolute.pad_end(least.unwrap_or(-self.fraction.0));
        number.absolute.pad_start(self.least_integer);
        number.with_sign_display(self.sign)
    }
}

fn shifted(mut number: Decimal, power: i16) -> Decimal {
    number.absolute.multiply_pow10(power);
    number.absolute.trim_start();
    number
}

pub fn written(formatted: impl Writeable) -> String {
    let mut text = String::with_capacity(32);
    // Writing to a string cannot fail.
    let _ = formatted.write_to(&mut text);
    text
}

fn plain(locale: &Locale, options: &Value) -> Result<Show> {
    let is_ungrouped = *options.get("useGrouping") == Value::Bool(false);
    let grouping = if is_ungrouped { GroupingStrategy::Never } else { GroupingStrategy::Auto };
    let formatter = DecimalFormatter::try_new(locale.into(), grouping.into()).map_err(why)?;
    let rounding = Rounding::of(options);
    Ok(Box::new(move |number| Ok(written(formatter.format(&rounding.apply(number))))))
}

fn compact(locale: &Locale, options: &Value) -> Result<Show> {
    let formatter = match text(options.get("compactDisplay")) {
        "long" => CompactDecimalFormatter::try_new_long(locale.into(), Default::default()),
        _ => CompactDecimalFormatter::try_new_short(locale.into(), Default::default()),
    };
    let (formatter, rounding) = (formatter.map_err(why)?, Rounding::of(options));
    Ok(Box::new(move |number| {
        let scaled = |magnitude| {
            let exponent = formatter.compact_exponent_for_magnitude(magnitude);
            (rounding.apply(shifted(number.clone(), -i16::from(exponent))), exponent)
        };
        // Rounding can carry it into the next unit, as 999,999 becomes 1M.
        let (first, exponent) = scaled(number.nonzero_magnitude_start());
        let (significand, exponent) = scaled(first.nonzero_magnitude_start() + i16::from(exponent));
        Ok(written(formatter.format_with_exponent(&significand, exponent).map_err(why)?))
    }))
}

fn percent(locale: &Locale, options: &Value) -> Result<Show> {
    let formatter = PercentFormatter::try_new(locale.into(), Default::default()).map_err(why)?;
    let rounding = Rounding::of(options);
    Ok(Box::new(move |number| Ok(written(formatter.format(&rounding.apply(shifted(number, 2)))))))
}

/// The formatter insists on the currency's own digits, so any others replace them afterwards.
fn currency(locale: &Locale, options: &Value, own_digits: Option<Show>) -> Result<Show> {
    let code = text(options.get("currency")).to_lowercase().parse().map_err(why)?;
    let formatter =
        CurrencyFormatter::try_new_symbol(locale.into(), code, Default::default()).map_err(why)?;
    Ok(Box::new(move |number| {
        let shown = written(formatter.format_fixed_decimal(&number));
        let Some(digits) = &own_digits else { return Ok(shown) };
        let start = shown.find(char::is_numeric).unwrap_or(0);
        let end = shown.trim_end_matches(|c: char| !c.is_numeric()).len().max(start);
        let amount = digits(number.with_sign_display(SignDisplay::Never))?;
        Ok(format!("{}{amount}{}", &shown[..start], &shown[end..]))
    }))
}

pub fn formatter(locale: &Locale, options: &Value) -> Result<Formatter> {
    let is_compact = text(options.get("notation")) == "compact";
    let unadorned = || if is_compact { compact(locale, options) } else { plain(locale, options) };
    let show = match text(options.get("style")) {
        "percent" => percent(locale, options)?,
        "currency" => {
            let has_own_digits = is_compact || !options.get("maximumFractionDigits").is_undefined();
            currency(locale, options, has_own_digits.then(unadorned).transpose()?)?
        }
        _ => unadorned()?,
    };
    Ok(Box::new(move |value| show(decimal(value)?).map(Value::from)))
}
