//! A readout of few terms, with their number chosen on held-out rows.
//!
//! For each output, terms are added greedily and then taken away again, the least useful first. The
//! way back drops an early term that only stood in for later ones.

use nalgebra::{DMatrix, DVector};

use super::{Accumulator, Readout};
use crate::{Engine, Error, Result};

/// The most terms of one output.
pub const MOST_TERMS: usize = 64;
/// What is left of a column is rounding if it is shorter than this share of the whole column.
const ROUNDING: f64 = 1e-11;

/// Rows with the same least squares as those of an accumulator. The candidates for terms come first
/// and the targets last.
struct Problem {
    rows: DMatrix<f64>,
    candidates: usize,
}

/// A least-squares fit of one target.
struct Fit {
    terms: Vec<usize>,
    coefficients: DVector<f64>,
    /// For each term, what the sum of squared errors would gain without it.
    losses: Vec<f64>,
}

impl Problem {
    /// Adds the term that lowers the error most, until none is left that matters.
    fn greedy_terms(&self, output: usize, most: usize) -> Vec<usize> {
        let mut unexplained = self.rows.columns(0, self.candidates).into_owned();
        let lengths = Vec::from_iter(unexplained.column_iter().map(|column| column.norm()));
        let mut residual = self.rows.column(self.candidates + output).into_owned();
        let negligible = ROUNDING * residual.norm();
        let mut terms = Vec::new();
        while terms.len() < most && residual.norm() > negligible {
            let gain = |term: usize| {
                let column = unexplained.column(term);
                let length = column.norm();
                (length > ROUNDING * lengths[term])
                    .then(|| (term, column.dot(&residual).abs() / length))
            };
            let gains = (0..self.candidates).rev().filter_map(gain);
            let Some((term, _)) = gains.max_by(|a, b| a.1.total_cmp(&b.1)) else {
                break;
            };
            let direction = unexplained.column(term).normalize();
            residual -= &direction * direction.dot(&residual);
            let along = unexplained.tr_mul(&direction);
            unexplained.ger(-1.0, &direction, &along, 1.0);
            terms.push(term);
        }
        terms
    }

    /// `None` if the terms depend on each other.
    fn fit(&self, output: usize, terms: Vec<usize>) -> Option<Fit> {
        let count = terms.len();
        let with_target = [&terms[..], &[self.candidates + output]].concat();
        let factor = self.rows.select_columns(&with_target).qr().r();
        let triangle = factor.view((0, 0), (count, count));
        let inverse = triangle.solve_upper_triangular(&DMatrix::identity(count, count))?;
        let coefficients = &inverse * factor.column(count).rows(0, count);
        let loss = |term: usize| coefficients[term].powi(2) / inverse.row(term).norm_squared();
        Some(Fit {
            losses: (0..count).map(loss).collect(),
            terms,
            coefficients,
        })
    }

    /// The fits from these terms down to none.
    fn way_back(&self, output: usize, terms: Vec<usize>) -> impl Iterator<Item = Fit> {
        std::iter::successors(self.fit(output, terms), move |fit| {
            let weakest =
                (0..fit.terms.len()).min_by(|&a, &b| fit.losses[a].total_cmp(&fit.losses[b]))?;
            let mut terms = fit.terms.clone();
            terms.remove(weakest);
            self.fit(output, terms)
        })
    }

    /// The root of the sum of a fit's squared errors on these rows.
    fn error(&self, output: usize, fit: &Fit) -> f64 {
        let estimates = self.rows.select_columns(&fit.terms) * &fit.coefficients;
        (estimates - self.rows.column(self.candidates + output)).norm()
    }
}

/// For each output, the fewest terms that do as well on the `held_out` rows as any, when they are
/// fitted to the `training` rows. Those terms are then fitted to all the rows. An intercept counts
/// as a term.
///
/// # Errors
/// Unless both accumulators are alike, have rows and serve the QR solver.
pub fn sparse_readout(
    training: &Accumulator,
    held_out: &Accumulator,
    engine: &Engine,
) -> Result<Readout> {
    Error::check_positive("the number of rows to fit", training.rows())?;
    Error::check_positive("the number of held-out rows", held_out.rows())?;
    let mut all = training.clone();
    all.merge(held_out.clone(), engine)?;
    let features = all.features();
    let outputs = all.width() - features;
    let problem = |summary: &Accumulator| {
        let rows = summary.equivalent_rows()?;
        Ok::<_, Error>(Problem {
            rows,
            candidates: 1 + features,
        })
    };
    let most = MOST_TERMS.min(training.rows().div_ceil(2));
    // A sum of n squares is uncertain by √(2/n) of itself, and so its root by half of that.
    let allowance = 1.0 + (0.5 / held_out.rows() as f64).sqrt();
    let (training, held_out, all) = (problem(training)?, problem(held_out)?, problem(&all)?);

    let best_fit = |output: usize, _: &Engine| {
        let fits = training.way_back(output, training.greedy_terms(output, most));
        let scored = Vec::from_iter(fits.map(|fit| (held_out.error(output, &fit), fit.terms)));
        let least = scored.iter().map(|own| own.0).fold(f64::INFINITY, f64::min);
        let exact = ROUNDING * held_out.rows.column(held_out.candidates + output).norm();
        let (_, terms) = scored
            .into_iter()
            .rfind(|own| own.0 <= allowance * least + exact)?;
        all.fit(output, terms)
    };
    let mut weights = DMatrix::zeros(1 + features, outputs);
    for (output, fit) in engine
        .map((0..outputs).collect(), best_fit)
        .into_iter()
        .enumerate()
    {
        let fit = fit.ok_or_else(|| Error::NotFinite {
            what: "a sparse readout".into(),
        })?;
        for (&term, &coefficient) in fit.terms.iter().zip(&fit.coefficients) {
            weights[(term, output)] = coefficient;
        }
    }
    Ok(Readout {
        intercept: weights.row(0).transpose(),
        coefficients: weights.remove_row(0),
    })
}
