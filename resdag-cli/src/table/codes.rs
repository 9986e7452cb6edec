//! Numbers that stand for a missing value.

use resdag::Series;

use super::cell::number;

/// How far beyond the other values a number must lie, in their ranges: one that looks like a code,
/// and any other.
const FAR_FOR_A_CODE: f64 = 0.5;
const FAR_FOR_ANY: f64 = 5.0;

/// Replaces the declared codes by NaN.
pub fn blank(values: &mut [f64], declared: &[String]) {
    for code in declared.iter().filter_map(|code| number(code)) {
        // The file may have been in single precision.
        let is_code = |value: f64| value == code || value == f64::from(code as f32);
        values
            .iter_mut()
            .filter(|value| is_code(**value))
            .for_each(|value| *value = f64::NAN);
    }
}

/// The nines of a number such as −99.99, or 0 if it has other digits.
fn nines(value: f64) -> usize {
    let digits = (value.abs() as f32).to_string().replace('.', "");
    if digits.bytes().all(|digit| digit == b'9') && value.abs() > 1.0 {
        digits.len()
    } else {
        0
    }
}

fn looks_like_code(value: f64) -> bool {
    let is_limit = [32_767.0, 32_768.0, 65_535.0].contains(&value.abs()) || value.abs() >= 1e20;
    nines(value) >= 2 || is_limit || value < 0.0 && value % 100.0 == 0.0
}

/// The lowest and the highest of some values, leaving out NaN.
#[derive(Clone, Copy)]
struct Extremes {
    low: f64,
    high: f64,
}

impl Extremes {
    const OF_NOTHING: Self = Self {
        low: f64::INFINITY,
        high: f64::NEG_INFINITY,
    };

    fn widened(self, value: f64) -> Self {
        Self {
            low: if value < self.low { value } else { self.low },
            high: if value > self.high { value } else { self.high },
        }
    }
}

/// A value that seems to be a code and not a measurement.
pub struct Suspect {
    pub column: usize,
    pub code: f64,
    /// The number of rows that have it.
    pub count: usize,
}

/// The suspect value of the first of these columns that has one.
pub fn first_suspect(cells: &Series, columns: &[usize]) -> Option<Suspect> {
    let mut extremes = vec![Extremes::OF_NOTHING; cells.width()];
    for row in cells.rows() {
        for (extremes, &value) in extremes.iter_mut().zip(row) {
            *extremes = extremes.widened(value);
        }
    }
    columns
        .iter()
        .find_map(|&column| suspect(cells, column, extremes[column]))
}

fn suspect(cells: &Series, column: usize, extremes: Extremes) -> Option<Suspect> {
    let values = cells.column(column);
    let check = |code: f64| {
        let Extremes { low, high } = values
            .clone()
            .filter(|&value| value != code)
            .fold(Extremes::OF_NOTHING, Extremes::widened);
        let distance = (low - code).max(code - high) / (high - low);
        let is_only_negative = code < 0.0 && low >= 0.0;
        let is_far = match looks_like_code(code) {
            true => distance > FAR_FOR_A_CODE || is_only_negative,
            false => distance > FAR_FOR_ANY && is_only_negative,
        };
        // A switch between two or three levels has no range to be outside of.
        if !is_far || !values.clone().any(|value| low < value && value < high) {
            return None;
        }
        let count = values.clone().filter(|&value| value == code).count();
        (count > 1 || nines(code) > 2).then_some(Suspect {
            column,
            code,
            count,
        })
    };
    [extremes.low, extremes.high]
        .into_iter()
        .filter(|&value| value < 0.0 && value.fract() == 0.0 || looks_like_code(value))
        .find_map(check)
}
