use super::tangent::add_to_point;
use super::{Cell, Step};
use crate::kernels::{Operator, Product, pack_readout, panel};
use crate::{Engine, Error, Result, Weights};

/// The stateless map `y = W · x + c`: a fitted readout.
pub struct LinearCell {
    weights: Box<dyn Operator<f64>>,
    intercept: Vec<f64>,
    input_width: usize,
}

impl LinearCell {
    /// `weights` is outputs × inputs.
    ///
    /// # Errors
    /// If the intercept is not one finite value for each output.
    pub fn new(weights: &Weights, intercept: &[f64], engine: &Engine) -> Result<Self> {
        Error::check_size("length of the intercept", weights.rows(), intercept.len())?;
        Error::check_finite("the intercept", intercept)?;
        let input_width = weights.columns();
        Ok(Self {
            weights: pack_readout(weights, engine.simd()),
            intercept: intercept.to_vec(),
            input_width,
        })
    }
}

impl Cell<f64> for LinearCell {
    fn input_width(&self) -> usize {
        self.input_width
    }

    fn state_width(&self) -> usize {
        0
    }

    fn output_width(&self) -> usize {
        self.intercept.len()
    }

    fn scratch_width(&self) -> usize {
        0
    }

    fn step(&self, step: Step<'_, f64>) {
        self.step_batch(step);
    }

    fn step_batch(
        &self,
        Step {
            lanes,
            input,
            output,
            team,
            ..
        }: Step<'_, f64>,
    ) {
        team.split_rows(
            output,
            lanes,
            panel::<f64>(),
            || self.cost(lanes),
            |rows, out| {
                let bias = Some(&self.intercept[rows.clone()]);
                self.weights.multiply(&mut Product {
                    rows,
                    lanes,
                    x: input,
                    bias,
                    out,
                });
            },
        );
    }

    fn step_tangent(&self, step: Step<'_, f64>) {
        step.output.fill(0.0);
        self.weights.multiply(&mut Product {
            rows: 0..self.intercept.len(),
            lanes: step.lanes,
            x: step.input,
            bias: None,
            out: step.output,
        });
        add_to_point(step.output, step.lanes, &self.intercept);
    }

    fn cost(&self, lanes: usize) -> usize {
        self.weights.cost(lanes)
    }
}
