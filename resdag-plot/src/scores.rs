//! Scores as lines.

use resdag::{Evaluation, Series};

use crate::{Figure, MODELLED, OBSERVED, Result, TRUTH, Trace};

/// A backtest's errors by rows ahead, beside those of the baselines.
///
/// # Errors
/// If it cannot be laid out.
pub fn errors_by_lead(title: String, evaluation: &Evaluation) -> Result<String> {
    let seasonal_label = format!("last season of {} rows", evaluation.season);
    let lines = [
        ("last value", TRUTH, &evaluation.last_value),
        (&seasonal_label, OBSERVED, &evaluation.seasonal),
        ("model", MODELLED, &evaluation.model),
    ];
    let lines =
        lines.map(|(label, colour, errors)| (label, colour, Series::from(errors.by_lead.clone())));
    let traces = lines.iter().map(|&(label, colour, ref series)| Trace {
        label,
        colour,
        first_row: 1,
        series,
    });
    let figure = Figure {
        title,
        panels: vec!["error, in standard deviations".into()],
        traces: traces.collect(),
        band: None,
        timeline: None,
    };
    figure.to_svg_across("rows ahead")
}

/// The capacity for the input of the same row, of the row before, and so on.
///
/// # Errors
/// If it cannot be laid out.
pub fn memory_by_delay(title: String, memory: Vec<f64>) -> Result<String> {
    let series = &Series::from(memory);
    let figure = Figure {
        title,
        panels: vec!["capacity".into()],
        traces: vec![Trace {
            label: "memory",
            colour: MODELLED,
            first_row: 0,
            series,
        }],
        band: None,
        timeline: None,
    };
    figure.to_svg_across("rows of delay")
}
