//! The ways in which people write dates and times of day.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use jiff::SignedDuration;
use jiff::civil::{Date, Weekday};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;
use resdag::DateOrder;

use super::{Detail, Stamp};

/// A `-` stands for each of the usual separators. A quarter is read as if it were a month.
const DATES: [(&str, Detail, Option<DateOrder>); 30] = [
    ("%Y-%m-%d", Detail::Day, None),
    ("%d-%m-%Y", Detail::Day, Some(DateOrder::Dmy)),
    ("%m-%d-%Y", Detail::Day, Some(DateOrder::Mdy)),
    ("%d-%m-%y", Detail::Day, Some(DateOrder::Dmy)),
    ("%m-%d-%y", Detail::Day, Some(DateOrder::Mdy)),
    ("%y-%m-%d", Detail::Day, Some(DateOrder::Ymd)),
    ("%Y-%b-%d", Detail::Day, None),
    ("%d-%b-%Y", Detail::Day, None),
    ("%d-%b-%y", Detail::Day, None),
    ("%d%b%Y", Detail::Day, None),
    ("%b %d, %Y", Detail::Day, None),
    ("%b-%d-%Y", Detail::Day, None),
    ("%a, %d %b %Y", Detail::Day, None),
    ("%A, %b %d, %Y", Detail::Day, None),
    ("%Y年%m月%d日", Detail::Day, None),
    ("%G-W%V-%u", Detail::Day, None),
    ("%G-W%V", Detail::Day, None),
    (DAY_OF_YEAR, Detail::Day, None),
    ("%Y%m%d", Detail::Day, None),
    ("%Y-%m", Detail::Month, None),
    ("%m-%Y", Detail::Month, None),
    ("%b-%Y", Detail::Month, None),
    ("%Y-%b", Detail::Month, None),
    ("%b-%y", Detail::Month, None),
    ("%YM%m", Detail::Month, None),
    ("%Y%m", Detail::Month, None),
    ("%YQ%m", Detail::Quarter, None),
    ("%Y-Q%m", Detail::Quarter, None),
    ("%Y-Qtr%m", Detail::Quarter, None),
    ("Q%m-%Y", Detail::Quarter, None),
];
/// It needs all three digits of its day, which tell it from a month.
const DAY_OF_YEAR: &str = "%Y-%j";
/// The last few are only ever read after a date.
const CLOCKS: [&str; 10] = [
    "%H:%M:%S%.f",
    "%H:%M",
    "%H.%M.%S",
    "%I:%M:%S%.f %p",
    "%I:%M %p",
    "%I %p",
    "%H.%M",
    "%H%M%S",
    "%H%M",
    "%H",
];
const CLOCKS_ALONE: usize = 6;
const YEARS: RangeInclusive<i16> = 1000..=9000;
/// The day on which times of day without a date start.
const FIRST_DAY: Date = Date::constant(2000, 1, 1);

struct DateForm {
    format: String,
    shape: String,
    detail: Detail,
    order: Option<DateOrder>,
    lacks_century: bool,
}

static DATE_FORMS: LazyLock<Vec<DateForm>> = LazyLock::new(|| {
    let mut forms = Vec::new();
    let mut seen = BTreeSet::new();
    for (pattern, detail, order) in DATES {
        for month in ["%b", "%B"] {
            for separator in ["-", "/", ".", " "] {
                let format = pattern.replace("%b", month).replace('-', separator);
                if seen.insert(format.clone()) {
                    forms.push(DateForm {
                        shape: shape(&FIRST_DAY.strftime(&format).to_string()),
                        lacks_century: format.contains("%y"),
                        format,
                        detail,
                        order,
                    });
                }
            }
        }
    }
    forms
});

/// The start of a text with `9` for each run of digits, `a` for each run of letters, and no spaces.
/// Comparing shapes rules out most forms quickly, and keeps a space from matching nothing.
fn shape(text: &str) -> String {
    let class = |c: char| match c {
        '0'..='9' => '9',
        'a'..='z' | 'A'..='Z' => 'a',
        other => other,
    };
    let mut classes = Vec::from_iter(text.chars().take(40).map(class));
    classes.dedup();
    classes.into_iter().filter(|c| !c.is_whitespace()).collect()
}

/// The offset that ends a time. The name of a zone gives none, except UTC.
fn offset_in(text: &str) -> Option<Option<Offset>> {
    if text.is_empty() {
        return Some(None);
    }
    // A zone in brackets only repeats what the offset says.
    let text = text.split('[').next()?.trim_start();
    let signed = ["UTC", "GMT"]
        .iter()
        .find_map(|name| text.strip_prefix(name));
    match signed.unwrap_or(text) {
        "" if signed.is_none() => Some(None),
        "" | "Z" | "z" => Some(Some(Offset::UTC)),
        name if name.len() > 2 && name.bytes().all(|byte| byte.is_ascii_uppercase()) => Some(None),
        text => ["%:z", "%z", "%:::z"]
            .iter()
            .find_map(|format| Some(BrokenDownTime::parse(format, text).ok()?.offset())),
    }
}

/// Reads a column's cells, trying first the forms that fitted the cell before.
pub(super) struct StampReader {
    /// `None` takes dates in any order.
    order: Option<DateOrder>,
    date_form: usize,
    clock_form: usize,
    /// The date of the last cell that also had a time of day, as text and as read.
    day: Option<(String, Stamp)>,
    /// Whether another order could have given other dates.
    pub used_order: bool,
    /// Whether years had two digits.
    pub lacks_centuries: bool,
}

impl StampReader {
    pub(super) fn new(order: Option<DateOrder>) -> Self {
        Self {
            order,
            date_form: 0,
            clock_form: 0,
            day: None,
            used_order: false,
            lacks_centuries: false,
        }
    }

    /// A date, perhaps with a time.
    pub(super) fn stamp(&mut self, cell: &str) -> Option<Stamp> {
        if let Some((text, day)) = &self.day
            && let Some(rest) = cell.strip_prefix(text)
            && let Some(clock) = rest.strip_prefix(['T', ' '])
        {
            return self.at_time(*day, clock.trim_start());
        }
        if let Some(stamp) = self.stamp_as(self.date_form, cell) {
            return Some(stamp);
        }
        let own_shape = shape(cell);
        (0..DATE_FORMS.len())
            .filter(|&form| own_shape.starts_with(&DATE_FORMS[form].shape))
            .find_map(|form| self.stamp_as(form, cell))
    }

    fn stamp_as(&mut self, index: usize, cell: &str) -> Option<Stamp> {
        let form = &DATE_FORMS[index];
        if form.order.zip(self.order).is_some_and(|(a, b)| a != b) {
            return None;
        }
        let (mut fields, length) = BrokenDownTime::parse_prefix(&form.format, cell).ok()?;
        if fields.day_of_year().is_some() && (form.format != DAY_OF_YEAR || length != 8) {
            return None;
        }
        let date = match form.detail {
            Detail::Quarter => Date::new(fields.year()?, 3 * fields.month()? - 2, 1),
            Detail::Month => Date::new(fields.year()?, fields.month()?, 1),
            _ => {
                let day_of_week = fields.weekday().unwrap_or(Weekday::Monday);
                fields.set_weekday(fields.iso_week().map(|_| day_of_week));
                fields.to_date()
            }
        };
        let mut stamp = Stamp {
            local: date
                .ok()
                .filter(|date| YEARS.contains(&date.year()))?
                .into(),
            offset: None,
            detail: form.detail,
        };
        let (date_text, rest) = cell.split_at_checked(length)?;
        if !rest.is_empty() {
            let is_compact = cell.bytes().all(|byte| byte.is_ascii_digit());
            let clock = rest.strip_prefix(['T', 't', ' ', '_', ',']);
            let clock = clock.or(is_compact.then_some(rest))?;
            let day = Some(stamp).filter(|day| day.detail == Detail::Day)?;
            stamp = self.at_time(day, clock.trim_start())?;
            self.day = Some((date_text.into(), day));
        }
        self.date_form = index;
        self.used_order |= form.order.is_some();
        self.lacks_centuries |= form.lacks_century;
        Some(stamp)
    }

    /// The day of `stamp` at the time of day in `cell`. 24:00 ends the day.
    pub(super) fn at_time(&mut self, stamp: Stamp, cell: &str) -> Option<Stamp> {
        if let Some(rest) = cell.strip_prefix("24:") {
            let local = stamp.local.tomorrow().ok()?;
            return self.at_time(Stamp { local, ..stamp }, &format!("00:{rest}"));
        }
        if cell.as_bytes().get(8) == Some(&b',') {
            return self.at_time(stamp, &cell.replacen(',', ".", 1));
        }
        let read = |form: usize| {
            let (fields, length) = BrokenDownTime::parse_prefix(CLOCKS[form], cell).ok()?;
            Some((
                form,
                fields.to_time().ok()?,
                offset_in(cell.get(length..)?)?,
            ))
        };
        let has_date = stamp.detail != Detail::Clock;
        let forms = 0..if has_date { CLOCKS.len() } else { CLOCKS_ALONE };
        // A run of digits can be read in several ways, so only their order may decide.
        let as_before = Some(self.clock_form).filter(|&form| form < CLOCKS_ALONE);
        let (form, time, offset) = as_before.into_iter().chain(forms).find_map(read)?;
        self.clock_form = form;
        Some(Stamp {
            local: stamp.local.date().to_datetime(time),
            offset,
            detail: stamp.detail.max(Detail::Time),
        })
    }

    /// A time of day on its own. The day changes where the clock goes round from the time `before`.
    pub(super) fn clock(&mut self, cell: &str, before: Option<Stamp>) -> Option<Stamp> {
        let start = Stamp {
            local: FIRST_DAY.into(),
            offset: None,
            detail: Detail::Clock,
        };
        let mut stamp = self.at_time(before.unwrap_or(start), cell)?;
        if let Some(before) = before {
            let hours = stamp.local.duration_since(before.local).as_hours();
            let days = i64::from(hours < -12) - i64::from(hours > 12);
            let turn = SignedDuration::from_hours(24 * days);
            stamp.local = stamp.local.checked_add(turn).ok()?;
        }
        Some(stamp)
    }
}

/// The number of a month's English name.
pub(super) fn month_named(cell: &str) -> Option<i8> {
    ["%b", "%B"]
        .iter()
        .find_map(|format| BrokenDownTime::parse(format, cell).ok()?.month())
}

pub(super) fn is_date(cell: &str) -> bool {
    let digits = cell.bytes().filter(u8::is_ascii_digit);
    digits.count() > 1 && StampReader::new(None).stamp(cell).is_some()
}

pub(super) fn is_clock(cell: &str) -> bool {
    cell.starts_with(|c: char| c.is_ascii_digit())
        && StampReader::new(None).clock(cell, None).is_some()
}

pub(crate) fn looks_like_time(cell: &str) -> bool {
    is_clock(cell) || is_date(cell)
}
