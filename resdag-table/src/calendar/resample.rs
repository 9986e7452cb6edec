//! A step that the user has chosen, over which rows are averaged.

use jiff::civil::{Date, DateTime};
use jiff::{SignedDuration, Span};

use super::months::{first_day_of, month_number};
use super::{DAY, HOUR, MINUTE, WEEK};

/// Intervals of a fixed length are counted from this Monday.
pub(super) const A_MONDAY: Date = Date::constant(2001, 1, 1);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Resample {
    /// For times that are plain numbers.
    Number(f64),
    Duration(SignedDuration),
    Months(i64),
}

impl Resample {
    /// Reads a step such as `0.5`, `15min`, `1h`, `day`, `2 weeks` or `month`.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        if let Ok(step) = text.parse::<f64>() {
            return (step.is_finite() && step > 0.0).then_some(Self::Number(step));
        }
        let (count, unit) = text.split_at(text.find(char::is_alphabetic)?);
        let count = if count.is_empty() { "1" } else { count.trim() };
        let unit = match unit {
            // These are months in pandas, and in lower case minutes or milliseconds.
            "M" | "MS" | "ME" => "months".into(),
            _ => unit.to_lowercase(),
        };
        let is_quarters = ["q", "qs", "qe", "quarter", "quarters"].contains(&&*unit);
        let unit = if is_quarters { "months" } else { &unit };
        let span: Span = format!("{count}{unit}").parse().ok()?;
        let months = 12 * i64::from(span.get_years()) + i64::from(span.get_months());
        if months == 0 {
            let step = span.to_duration(A_MONDAY).ok()?;
            return step.is_positive().then_some(Self::Duration(step));
        }
        let is_only_months = span.years(0).months(0).is_zero() && months > 0;
        is_only_months.then_some(Self::Months(if is_quarters { 3 * months } else { months }))
    }

    /// The start of the interval that a time lies in.
    pub(super) fn start_of(self, time: DateTime) -> DateTime {
        match self {
            Self::Number(_) => time,
            Self::Duration(step) => {
                let since = time.duration_since(A_MONDAY.into()).as_nanos();
                let past = since.rem_euclid(step.as_nanos());
                time.saturating_sub(SignedDuration::from_nanos_i128(past))
            }
            Self::Months(every) => {
                let month = month_number(time.date()).div_euclid(every) * every;
                first_day_of(month).map_or(time, Into::into)
            }
        }
    }

    /// As [`start_of`](Self::start_of), for a plain number.
    pub(super) fn start_of_number(self, time: f64) -> f64 {
        match self {
            // 0.3 is a little under three times 0.1.
            Self::Number(step) => (time / step + 1e-9).floor() * step,
            _ => time,
        }
    }

    pub(super) fn is_whole_days(self) -> bool {
        match self {
            Self::Number(_) => false,
            Self::Duration(step) => step.as_secs_f64() % DAY == 0.0,
            Self::Months(_) => true,
        }
    }
}

/// A duration in the largest unit that it has a whole number of.
pub(super) fn describe_seconds(seconds: f64) -> String {
    let units = [
        (WEEK, "week"),
        (DAY, "day"),
        (HOUR, "hour"),
        (MINUTE, "minute"),
    ];
    let whole = units
        .into_iter()
        .find(|(length, _)| seconds % length == 0.0);
    let (length, name) = whole.unwrap_or((1.0, "second"));
    let plural = if seconds == length { "" } else { "s" };
    format!("{} {name}{plural}", (seconds / length) as f32)
}
