//! A scorecard as lines of text.

use resdag::{Accuracy, Scorecard};
use resdag_table::{counted, listed};

pub fn describe_scorecard(scorecard: &Scorecard) -> String {
    let of_columns = |part: fn(&Accuracy) -> f64| {
        let columns = scorecard.columns.iter().filter(|own| !part(own).is_nan());
        let words = |own: &Accuracy| format!("{} in {}", significant(part(own)), own.column);
        listed(&Vec::from_iter(columns.map(words)))
    };
    let rows = counted(scorecard.rows, "row");
    let mut lines = vec![
        format!(
            "Mean absolute error over {rows}: {}",
            of_columns(|own| own.mae)
        ),
        format!("Root-mean-square error: {}", of_columns(|own| own.rmse)),
    ];
    if scorecard.columns.iter().any(|own| !own.mase.is_nan()) {
        let season = counted(scorecard.season, "row");
        let scaled = of_columns(|own| own.mase);
        lines.push(format!(
            "MASE, against the history's change in {season}: {scaled}"
        ));
    }
    if let Some(coverage) = scorecard.coverage {
        lines.push(format!(
            "The band holds {:.1}% of the values.",
            100.0 * coverage
        ));
    }
    lines.push(scorecard.to_string());
    lines.join("\n")
}

/// A number to about four digits.
fn significant(value: f64) -> String {
    if (1e-3..1e7).contains(&value) {
        let decimals = (3.0 - value.log10().floor()).max(0.0) as usize;
        format!("{value:.decimals$}")
    } else {
        format!("{value:.3e}")
    }
}
