//! Whether a long run looks like the data, once it no longer follows it row by row.

use crate::base::Series;
use crate::data::{ScalerKind, Scaling, Span};

/// A run may go beyond a column's range by this share of it, in up to this share of its values.
const ROOM: f64 = 0.1;
const MOST_OUTSIDE: f64 = 0.005;
/// A run's deviation may differ from the data's by this factor, for both are only samples.
const DEVIATION_FACTOR: f64 = 1.35;
/// Fewer rows show no climate, and fewer than the second number show it only roughly.
const LEAST_ROWS: usize = 50;
const AMPLE_ROWS: f64 = 1_000.0;

/// Whether the data is long enough to show a climate, and has settled into one.
pub(crate) fn has_a_climate(data: &Series) -> bool {
    data.len() >= LEAST_ROWS && resembles(data, data, 1.0)
}

/// Whether the run stays in the range of `data`, and in its second half still varies as much.
pub(crate) fn keeps_climate(run: &Series, data: &Series) -> bool {
    let doubt = (AMPLE_ROWS / data.len() as f64).max(1.0).sqrt();
    run.is_finite() && resembles(run, data, doubt)
}

/// `doubt` widens both allowances.
fn resembles(run: &Series, data: &Series, doubt: f64) -> bool {
    let late = run.slice(run.len() / 2..);
    let mut outside = 0;
    let mut log_ratios = 0.0;
    for column in 0..data.width() {
        let Span { low, high } = data.column(column).fold(Span::EMPTY, Span::with);
        if low >= high {
            continue;
        }
        let room = doubt * ROOM * (high - low);
        let allowed = low - room..=high + room;
        let known = run.column(column).filter(|value| !value.is_nan());
        outside += known.filter(|value| !allowed.contains(value)).count();
        let whole = Scaling::fit(ScalerKind::Standard, data.column(column));
        let known = late.column(column).filter(|value| !value.is_nan());
        let scaled = Vec::from_iter(known.map(|value| whole.apply(value)));
        let mean = scaled.iter().sum::<f64>() / scaled.len() as f64;
        let deviation = super::metrics::root_mean_square(scaled.iter().map(|own| own - mean));
        log_ratios += deviation.ln().abs();
    }
    outside as f64 <= MOST_OUTSIDE * run.values().len() as f64
        && log_ratios <= doubt * DEVIATION_FACTOR.ln() * data.width() as f64
}
