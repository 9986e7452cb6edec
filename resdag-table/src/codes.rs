//! Numbers that stand for a missing value.

use resdag::Series;

use crate::number;

/// How far beyond the other values a number must lie, in their ranges: one that looks like a code,
/// and any other.
const FAR_FOR_A_CODE: f64 = 0.5;
const FAR_FOR_ANY: f64 = 5.0;

/// Whether any of the declared codes is a number.
pub(crate) fn has_numbers(declared: &[String]) -> bool {
    declared.iter().any(|code| number(code).is_some())
}

/// Replaces the declared codes by NaN.
pub(crate) fn blank(values: &mut [f64], declared: &[String]) {
    for code in declared.iter().filter_map(|code| number(code)) {
        // The table may have been in single precision.
        let is_code = |value: f64| value == code || value == f64::from(code as f32);
        for value in values.iter_mut().filter(|value| is_code(**value)) {
            *value = f64::NAN;
        }
    }
}

/// The nines of a number such as −99.99, or 0 if it has other digits.
fn nines(value: f64) -> usize {
    if value.abs() < 9.0 {
        return 0;
    }
    let digits = (value.abs() as f32).to_string().replace('.', "");
    let has_only_nines = digits.bytes().all(|digit| digit == b'9');
    if has_only_nines { digits.len() } else { 0 }
}

fn looks_like_code(value: f64) -> bool {
    let is_limit = [32_767.0, 32_768.0, 65_535.0].contains(&value.abs()) || value.abs() >= 1e20;
    nines(value) >= 2 || is_limit || value < 0.0 && value % 100.0 == 0.0
}

/// The lowest and the highest of a column's values, and how many are NaN.
#[derive(Clone, Copy)]
pub(crate) struct Survey {
    low: f64,
    high: f64,
    pub missing: usize,
}

/// A value that seems to be a code and not a measurement.
pub(crate) struct Suspect {
    pub code: f64,
    /// The number of rows that have it.
    pub count: usize,
}

impl Survey {
    const OF_NOTHING: Self = Self {
        low: f64::INFINITY,
        high: f64::NEG_INFINITY,
        missing: 0,
    };

    /// A survey of each column. It goes row by row, since a wide table's columns are slow to walk.
    pub(crate) fn of_each(cells: &Series) -> Vec<Self> {
        let mut surveys = vec![Self::OF_NOTHING; cells.width()];
        for row in cells.rows() {
            for (survey, &value) in surveys.iter_mut().zip(row) {
                *survey = survey.with(value);
            }
        }
        surveys
    }

    fn with(self, value: f64) -> Self {
        Self {
            low: if value < self.low { value } else { self.low },
            high: if value > self.high { value } else { self.high },
            missing: self.missing + usize::from(value.is_nan()),
        }
    }

    /// The suspect among the `values` that this is the survey of.
    pub(crate) fn suspect(self, values: impl Iterator<Item = f64> + Clone) -> Option<Suspect> {
        let check = |code: f64| {
            let others = values.clone().filter(|&value| value != code);
            let Self { low, high, .. } = others.fold(Self::OF_NOTHING, Self::with);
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
            (count > 1 || nines(code) > 2).then_some(Suspect { code, count })
        };
        let may_be_code =
            |&value: &f64| value < 0.0 && value.fract() == 0.0 || looks_like_code(value);
        let finite = [self.low, self.high]
            .into_iter()
            .filter(|value| value.is_finite());
        finite.filter(may_be_code).find_map(check)
    }
}
