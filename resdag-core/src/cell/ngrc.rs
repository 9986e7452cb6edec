use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::catalogue::{
    BuildContext, CatalogueEntry, CellOptions, CommonOptions, DrawContext, DrawnArrays,
};
use super::{Cell, CellSpec, Step, copy_values};
use crate::kernels::Monomials;
use crate::{Arrays, Engine, Error, Real, Result, Warning};

/// The options of a next-generation reservoir (Gauthier, Bollt, Griffith and Barbosa 2021).
///
/// With `z = [x(t), x(t − s), …, x(t − (k − 1)s)]`, the output is `[1, z, the monomials of z]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NgrcSpec {
    /// The number of taps, k. Default 2.
    pub delays: usize,
    /// The steps between taps, s. Default 1.
    pub stride: usize,
    /// The degree of the monomials, p. Default 2.
    pub degree: usize,
    /// Whether to give every degree up to p, with `z` only once, instead of p alone. Default false.
    pub cumulative: bool,
    /// Whether the output starts with a 1. Default true.
    pub include_constant: bool,
    /// Whether the output holds `z`. Default true.
    pub include_linear: bool,
}

impl Default for NgrcSpec {
    fn default() -> Self {
        Self {
            delays: 2,
            stride: 1,
            degree: 2,
            cumulative: false,
            include_constant: true,
            include_linear: true,
        }
    }
}

impl NgrcSpec {
    /// Past this many features a cell gives a [`Warning`].
    pub const MANY_FEATURES: usize = 10_000;
    /// The most monomials that a cell computes in a step, those of lower degrees included.
    pub const MAX_TERMS: usize = 50_000_000;

    /// The first outputs, which mix data with the buffer's initial zeros: (k − 1)s.
    pub fn warm_up(&self) -> usize {
        self.delays.saturating_sub(1).saturating_mul(self.stride)
    }

    /// The number of features for `input_width` inputs.
    ///
    /// # Errors
    /// If an option is 0, or the cell would compute more than [`MAX_TERMS`](Self::MAX_TERMS)
    /// monomials.
    pub fn width(&self, input_width: usize) -> Result<usize> {
        self.validate()?;
        Error::check_positive("input_width", input_width)?;
        let count = self.feature_count(input_width);
        if self.term_count(input_width) > Self::MAX_TERMS as f64 {
            let value = if count < 1e12 {
                format!("{count}")
            } else {
                format!("{count:.3e}")
            };
            let cure = format!(
                "lower delays or degree: a cell computes at most {} monomials",
                Self::MAX_TERMS
            );
            return Err(Error::invalid("the number of NG-RC features", value, cure));
        }
        Ok(count as usize)
    }

    /// A float, because it can be astronomical. It is exact for any cell that can be built.
    fn feature_count(&self, input_width: usize) -> f64 {
        let taps = input_width as f64 * self.delays as f64;
        let varying = if self.cumulative {
            self.term_count(input_width)
        } else {
            f64::from(self.include_linear) * taps + multisets(taps, self.degree as f64)
        };
        f64::from(self.include_constant) + varying
    }

    /// The monomials of degrees 1 to p.
    fn term_count(&self, input_width: usize) -> f64 {
        multisets(
            input_width as f64 * self.delays as f64 + 1.0,
            self.degree as f64,
        ) - 1.0
    }

    /// The factors of each feature of a cell that can be built, as positions in `z`.
    pub fn monomials(&self, input_width: usize) -> Vec<Vec<usize>> {
        let variables = input_width * self.delays;
        let mut all = vec![Vec::new(); usize::from(self.include_constant)];
        let mut of_degree = vec![Vec::new()];
        for degree in 1..=self.degree {
            let extended = |factors: Vec<usize>| {
                let first = factors.last().copied().unwrap_or(0);
                (first..variables).map(move |variable| [&factors[..], &[variable]].concat())
            };
            of_degree = of_degree.into_iter().flat_map(extended).collect();
            let is_linear = degree == 1 && self.include_linear && !self.cumulative;
            let is_given = self.cumulative || degree == self.degree;
            for _ in 0..usize::from(is_linear) + usize::from(is_given) {
                all.extend_from_slice(&of_degree);
            }
        }
        all
    }

    /// The warning that a cell on `input_width` inputs deserves.
    pub fn warning(&self, input_width: usize) -> Option<Warning> {
        let features = self.feature_count(input_width) as usize;
        (features > Self::MANY_FEATURES).then_some(Warning::ManyFeatures { features })
    }

    /// Checks the options.
    ///
    /// # Errors
    /// If `delays`, `stride` or `degree` is 0.
    pub fn validate(&self) -> Result<()> {
        Error::check_positive("delays", self.delays)?;
        Error::check_positive("stride", self.stride)?;
        Error::check_positive("degree", self.degree)
    }
}

/// C(kinds + size − 1, size).
fn multisets(kinds: f64, size: f64) -> f64 {
    let fewer = size.min(kinds - 1.0);
    let more = size.max(kinds - 1.0);
    // The count at least doubles with each factor, so it is infinite after 1,024.
    (1..=fewer.min(1100.0) as u32)
        .map(f64::from)
        .fold(1.0, |count, i| (count * (more + i) / i).round())
}

/// A next-generation reservoir. Its state is the last (k − 1)s inputs, oldest first, and starts as
/// zeros.
pub struct NgrcCell {
    spec: NgrcSpec,
    input_width: usize,
    monomials: Monomials,
    /// The terms in the output, after the constant; `None` if that is all of them, so that they are
    /// made in place.
    selection: Option<SelectedTerms>,
}

/// The monomials that a cell gives out when it leaves out the degrees between.
struct SelectedTerms {
    linear: Range<usize>,
    highest: Range<usize>,
}

impl NgrcCell {
    /// A cell on `input_width` inputs.
    ///
    /// # Errors
    /// If an option is 0, or the features are too many.
    pub fn new(spec: NgrcSpec, input_width: usize, engine: &Engine) -> Result<Self> {
        spec.width(input_width)?;
        let terms = spec.term_count(input_width);
        let buffer = spec.warm_up() as f64 * input_width as f64;
        engine.check_memory(
            "the NG-RC cell and its delay buffer",
            24.0 * terms + 8.0 * buffer,
        )?;

        let taps = input_width * spec.delays;
        let monomials = Monomials::new(taps, spec.degree, engine.simd());
        let in_place = spec.cumulative || spec.degree == if spec.include_linear { 2 } else { 1 };
        let selection = (!in_place).then_some(SelectedTerms {
            linear: 0..if spec.include_linear { taps } else { 0 },
            highest: monomials.highest(),
        });
        Ok(Self {
            spec,
            input_width,
            monomials,
            selection,
        })
    }
}

impl NgrcCell {
    /// One step, in which `fill` computes the monomials from the taps.
    #[inline]
    fn advance<T: Real>(&self, step: Step<'_, T>, fill: impl FnOnce(&Monomials, usize, &mut [T])) {
        let Step {
            lanes,
            input,
            state,
            output,
            scratch,
            ..
        } = step;
        let (constant, varying) =
            output.split_at_mut(usize::from(self.spec.include_constant) * lanes);
        constant.fill(T::one());
        let terms = if self.selection.is_some() {
            &mut scratch[..self.monomials.term_count() * lanes]
        } else {
            &mut *varying
        };

        let row = input.len();
        copy_values(&mut terms[..row], input);
        for tap in 1..self.spec.delays {
            copy_values(
                &mut terms[tap * row..][..row],
                &state[state.len() - tap * self.spec.stride * row..][..row],
            );
        }
        if let Some(newest) = state.len().checked_sub(row) {
            if newest > 0 {
                state.copy_within(row.., 0);
            }
            copy_values(&mut state[newest..], input);
        }

        fill(&self.monomials, lanes, terms);
        if let Some(SelectedTerms { linear, highest }) = &self.selection {
            let (first, second) = varying.split_at_mut(linear.end * lanes);
            first.copy_from_slice(&scratch[..linear.end * lanes]);
            second.copy_from_slice(&scratch[highest.start * lanes..highest.end * lanes]);
        }
    }
}

impl<T: Real> Cell<T> for NgrcCell {
    fn input_width(&self) -> usize {
        self.input_width
    }

    fn state_width(&self) -> usize {
        self.spec.warm_up() * self.input_width
    }

    fn output_width(&self) -> usize {
        let varying = self
            .selection
            .as_ref()
            .map_or(self.monomials.term_count(), |terms| {
                terms.linear.len() + terms.highest.len()
            });
        usize::from(self.spec.include_constant) + varying
    }

    fn scratch_width(&self) -> usize {
        if self.selection.is_some() {
            self.monomials.term_count()
        } else {
            0
        }
    }

    fn step(&self, step: Step<'_, T>) {
        self.step_batch(step);
    }

    fn step_batch(&self, step: Step<'_, T>) {
        self.advance(step, Monomials::fill);
    }

    fn step_tangent(&self, step: Step<'_, T>) {
        let lanes = step.lanes;
        self.advance(
            Step {
                output: &mut *step.output,
                ..step
            },
            Monomials::fill_tangent,
        );
        if self.spec.include_constant {
            step.output[1..lanes].fill(T::zero());
        }
    }

    fn memory(&self) -> Option<usize> {
        Some(self.spec.warm_up())
    }

    fn cost(&self, lanes: usize) -> usize {
        self.monomials.term_count() * if lanes == 1 { 16 } else { 32 + 2 * lanes }
    }
}

/// The NG-RC's entry in the catalogue.
pub(super) struct Ngrc;

impl CatalogueEntry for Ngrc {
    const OPTIONS: CellOptions = CellOptions {
        common: CommonOptions::Taps,
        parameters: &[],
    };

    fn output_width(spec: &CellSpec, inputs: usize) -> Result<usize> {
        spec.taps()?.width(inputs)
    }

    fn draw(context: &DrawContext<'_>) -> Result<DrawnArrays> {
        let warning = context.spec.taps()?.warning(context.widths.total());
        Ok((Arrays::default(), warning))
    }

    fn build<T: Real>(context: &BuildContext<'_>) -> Result<impl Cell<T> + use<T>> {
        NgrcCell::new(
            *context.spec.taps()?,
            context.widths.total(),
            context.engine,
        )
    }
}
