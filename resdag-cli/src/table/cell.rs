//! What the text of one cell means.

use super::options::Decimal;

const MISSING: [&str; 9] = [
    "", "NA", "NaN", "-NaN", "N/A", "#N/A", "<NA>", "null", "None",
];
/// The marks that can only group digits, and never start the decimals.
const GROUPING: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];
const CURRENCIES: [char; 7] = ['$', '€', '£', '¥', '₹', '₩', '₽'];

pub fn is_missing(cell: &str) -> bool {
    MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

/// The number in a cell, with either decimal mark.
pub fn number(cell: &str) -> Option<f64> {
    Decimal::Point
        .number(cell)
        .or_else(|| Decimal::Comma.number(cell))
}

impl Decimal {
    /// The decimal mark, and the other mark, which may group thousands.
    fn marks(self) -> [char; 2] {
        if self == Self::Point {
            ['.', ',']
        } else {
            [',', '.']
        }
    }

    /// The finite number in a cell.
    #[inline]
    pub fn number(self, cell: &str) -> Option<f64> {
        let mut buffer = [0; 32];
        let plain = match (self, buffer.get_mut(..cell.len())) {
            (Self::Point, _) => cell.parse().ok(),
            (Self::Comma, Some(swapped)) => {
                let swap = |byte| {
                    if byte == b',' || byte == b'.' {
                        byte ^ b',' ^ b'.'
                    } else {
                        byte
                    }
                };
                swapped
                    .iter_mut()
                    .zip(cell.bytes())
                    .for_each(|(slot, byte)| *slot = swap(byte));
                str::from_utf8(swapped).ok()?.parse().ok()
            }
            (Self::Comma, None) => None,
        };
        plain
            .or_else(|| self.typeset_number(cell))
            .filter(|value: &f64| value.is_finite())
    }

    /// Grouped digits, an accountant's or a printer's minus, or Fortran's exponent.
    fn typeset_number(self, cell: &str) -> Option<f64> {
        // Dates and words are ruled out first, since there may be millions.
        if cell.bytes().any(|byte| byte == b':' || byte == b'/')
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
        let [mark, other] = self.marks();
        let is_grouping = |c: char| c == other || GROUPING.contains(&c);
        let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
        let mut groups = whole.split(is_grouping);
        let first = groups
            .next()
            .filter(|first| first.bytes().all(|byte| byte.is_ascii_digit()))?;
        let may_group = (1..=3).contains(&first.len()) && !first.starts_with('0');
        if !groups.all(|group| {
            may_group && group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit())
        }) {
            return None;
        }
        let plain = format!(
            "{}.{}",
            whole.replace(is_grouping, ""),
            fraction.replace(['D', 'd'], "e").replace('−', "-")
        );
        plain
            .parse()
            .ok()
            .map(|value: f64| if negated.is_some() { -value } else { value })
    }

    /// The number in a cell such as `$5`, `12 kg` or `3%`, and the text around it.
    pub fn number_with_unit(self, cell: &str) -> Option<(f64, String)> {
        let end = cell.rfind(|c: char| c.is_ascii_digit() || c == ')')? + 1;
        let (digits, suffix) = cell.split_at(end);
        let unit = digits.matches(CURRENCIES).chain([suffix.trim()]).collect();
        Some((self.number(digits.replace(CURRENCIES, "").trim())?, unit))
    }
}

/// What a cell says of the file's decimal mark.
pub enum Evidence {
    Nothing,
    For(Decimal),
    /// Such as 1,234, whose mark may also group thousands.
    Either(Decimal),
}

pub fn evidence(cell: &str) -> Evidence {
    if !cell.contains(['.', ',']) {
        return Evidence::Nothing;
    }
    match [Decimal::Point, Decimal::Comma].map(|decimal| decimal.number_with_unit(cell).is_some()) {
        [true, true] => Evidence::Either(if cell.contains('.') {
            Decimal::Point
        } else {
            Decimal::Comma
        }),
        [true, false] => Evidence::For(Decimal::Point),
        [false, true] => Evidence::For(Decimal::Comma),
        [false, false] => Evidence::Nothing,
    }
}
