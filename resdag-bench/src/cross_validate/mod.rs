//! Runs the same work on several engines, and checks that the results agree.

mod models;
mod primitives;

use std::fmt;

use anyhow::{Result, ensure};
use resdag::Engine;

/// The largest difference between any two ways of computing one thing.
#[derive(Debug)]
pub struct Comparison {
    /// What was computed.
    pub name: String,
    /// `f32` or `f64`.
    pub precision: &'static str,
    /// The ways that were compared.
    pub opinions: Vec<String>,
    /// Relative to the largest value. It is infinite if a result is not finite or has another
    /// length.
    pub difference: f64,
    /// The most that rounding explains.
    pub tolerance: f64,
}

impl Comparison {
    fn new(
        name: &str,
        precision: &'static str,
        tolerance: f64,
        results: Vec<(String, Vec<f64>)>,
    ) -> Self {
        let values = || results.iter().map(|result| &result.1);
        let size = values()
            .flatten()
            .fold(f64::MIN_POSITIVE, |size, value| value.abs().max(size));
        let between = |a: &Vec<f64>, b: &Vec<f64>| {
            let is_comparable = a.len() == b.len()
                && !a.is_empty()
                && a.iter().chain(b).all(|value| value.is_finite());
            if is_comparable {
                a.iter()
                    .zip(b)
                    .map(|(a, b)| (a - b).abs() / size)
                    .fold(0.0, f64::max)
            } else {
                f64::INFINITY
            }
        };
        let difference = values()
            .flat_map(|a| values().map(move |b| between(a, b)))
            .fold(0.0, f64::max);
        let opinions = results.into_iter().map(|result| result.0).collect();
        Self {
            name: name.into(),
            precision,
            opinions,
            difference,
            tolerance,
        }
    }

    /// Whether the difference is within the tolerance.
    pub fn passes(&self) -> bool {
        self.difference <= self.tolerance
    }
}

/// All the comparisons.
#[derive(Debug)]
pub struct Report(pub Vec<Comparison>);

impl Report {
    /// Succeeds if every comparison passes.
    ///
    /// # Errors
    /// Counts those that do not.
    pub fn verdict(&self) -> Result<()> {
        let failures = self
            .0
            .iter()
            .filter(|comparison| !comparison.passes())
            .count();
        ensure!(
            failures == 0,
            "{failures} of {} comparisons exceed their tolerance",
            self.0.len()
        );
        Ok(())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{:<34}{:<6}{:<12}{:<11}{:<8}Compared",
            "What", "Type", "Difference", "Tolerance", "Result"
        )?;
        for comparison @ Comparison {
            name,
            precision,
            opinions,
            difference,
            tolerance,
        } in &self.0
        {
            let result = if comparison.passes() { "ok" } else { "FAILED" };
            let opinions = opinions.join(", ");
            writeln!(
                f,
                "{name:<34}{precision:<6}{difference:<12.1e}{tolerance:<11.1e}{result:<8}{opinions}"
            )?;
        }
        Ok(())
    }
}

/// Compares the engines' primitives with each other and with nalgebra's, and whole models across
/// the engines and the fused kernels, in both precisions.
///
/// # Errors
/// If an engine fails to compute something at all.
pub fn run(engines: &[Engine]) -> Result<Report> {
    let mut comparisons = primitives::compare::<f64>(engines)?;
    comparisons.extend(primitives::compare::<f32>(engines)?);
    comparisons.extend(models::compare(engines)?);
    Ok(Report(comparisons))
}
