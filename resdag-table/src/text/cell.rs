//! What the text of one cell means.

use resdag::Decimal;

const MISSING: [&str; 10] = [
    "", "NA", "NaN", "-NaN", "N/A", "#N/A", "<NA>", "NaT", "null", "None",
];
/// The marks that can only group digits, and never start the decimals.
const GROUPING: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];
const CURRENCIES: [char; 7] = ['$', '€', '£', '¥', '₹', '₩', '₽'];

pub(super) fn is_missing(cell: &str) -> bool {
    MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

/// 1 for true and 0 for false.
pub(super) fn truth(cell: &str) -> Option<f64> {
    let is = |word: &str| cell.eq_ignore_ascii_case(word);
    (is("true") || is("false")).then(|| is("true").into())
}

/// The number in a cell, with either decimal mark.
pub fn number(cell: &str) -> Option<f64> {
    number_in(cell, Decimal::Point).or_else(|| number_in(cell, Decimal::Comma))
}

/// The finite number in a cell.
#[inline]
pub(super) fn number_in(cell: &str, decimal: Decimal) -> Option<f64> {
    let plain = match decimal {
        Decimal::Point => cell.parse().ok(),
        Decimal::Comma => with_marks_swapped(cell),
    };
    plain
        .or_else(|| typeset_number(cell, decimal))
        .filter(|value| value.is_finite())
}

fn with_marks_swapped(cell: &str) -> Option<f64> {
    let mut buffer = [0; 32];
    let swapped = buffer.get_mut(..cell.len())?;
    for (slot, byte) in swapped.iter_mut().zip(cell.bytes()) {
        *slot = match byte {
            b',' => b'.',
            b'.' => b',',
            other => other,
        };
    }
    str::from_utf8(swapped).ok()?.parse().ok()
}

/// Grouped digits, an accountant's or a printer's minus, or Fortran's exponent.
fn typeset_number(cell: &str, decimal: Decimal) -> Option<f64> {
    // Dates and words are ruled out first, since there may be millions.
    let is_date = |bytes: &[u8]| bytes.get(4) == Some(&b'-') && bytes.get(7) == Some(&b'-');
    if is_date(cell.as_bytes())
        || cell.bytes().any(|byte| byte == b':' || byte == b'/')
        || !cell.bytes().any(|byte| byte.is_ascii_digit())
    {
        return None;
    }
    let bracketed = || cell.strip_prefix('(')?.strip_suffix(')');
    let negated = cell
        .strip_prefix(['-', '−'])
        .or_else(|| cell.strip_suffix('-'))
        .or_else(bracketed);
    let digits = negated.unwrap_or(cell.strip_prefix('+').unwrap_or(cell));
    let is_point = decimal == Decimal::Point;
    let mark = if is_point { '.' } else { ',' };
    let other_mark = if is_point { ',' } else { '.' };
    let is_grouping = |c: char| c == other_mark || GROUPING.contains(&c);
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());

    let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
    let mut groups = whole.split(is_grouping);
    let first = groups.next().filter(|first| is_digits(first))?;
    let may_group = (1..=3).contains(&first.len()) && !first.starts_with('0');
    if !groups.all(|group| may_group && group.len() == 3 && is_digits(group)) {
        return None;
    }
    let whole = whole.replace(is_grouping, "");
    let fraction = fraction.replace(['D', 'd'], "e").replace('−', "-");
    let size: f64 = format!("{whole}.{fraction}").parse().ok()?;
    Some(if negated.is_some() { -size } else { size })
}

/// The number in a cell such as `$5`, `12 kg` or `3%`, and the text around it.
pub(super) fn number_with_unit(cell: &str, decimal: Decimal) -> Option<(f64, String)> {
    let end = cell.rfind(|c: char| c.is_ascii_digit() || c == ')')? + 1;
    let (digits, suffix) = cell.split_at(end);
    if suffix.contains([',', ';', '|', '\t']) {
        return None;
    }
    let number = number_in(digits.replace(CURRENCIES, "").trim(), decimal)?;
    let unit = digits.matches(CURRENCIES).chain([suffix.trim()]);
    Some((number, unit.collect()))
}
