//! The leaky echo state network.

mod dense_step;
mod input;
mod leak;
mod partial;
mod plasticity;
mod spec;

pub use dense_step::DenseStep;
use dense_step::DenseWeights;
pub use input::InputWeights;
use leak::Leak;
pub use leak::{LeakRate, relaxation_time};
pub use partial::PartialWeights;
pub use plasticity::Plasticity;
pub use spec::{EsnSpec, EsnWeights};

use super::catalogue::{BuildContext, CatalogueEntry, CellOptions, UnitOptions};
use super::tangent::add_to_point;
use super::{Cell, Step};
use crate::kernels::{Activate, Dispatcher, Operator, Product, fetch, pack, panel};
use crate::{Engine, Real, Result, Stepping};

crate::choice! {
    /// The function that a unit applies to its summed input.
    pub enum Activation {
        /// The hyperbolic tangent.
        #[default]
        Tanh,
        /// max(x, 0).
        Relu,
        /// 1 / (1 + e⁻ˣ).
        Sigmoid,
        /// x itself, which makes the reservoir linear.
        Identity,
        /// The sine, as in photonic reservoirs.
        Sin,
    }
}

/// The time of one unit's activation and leak, in dense multiply-adds.
const ACTIVATION_COST: usize = 16;

/// A leaky echo state network (Jaeger 2001; Lukoševičius 2012):
///
/// ```text
/// c = f(W_rec · h + W_fb · u + W_in · d + b)
/// h ← h + leak · (c − h)
/// ```
///
/// The input is the feedback `u` followed by the driver `d`. The state and the output are both `h`.
pub struct EsnCell<T: Real> {
    products: Products<T>,
    feedback_width: usize,
    driver_width: usize,
    units: Units<T>,
}

enum Products<T: Real> {
    Fused {
        recurrent: Box<dyn Operator<T>>,
        feedback: Box<dyn Operator<T>>,
        driver: Option<Box<dyn Operator<T>>>,
    },
    Backend(DenseWeights<T>),
}

/// What happens at each unit, whoever computes the products.
struct Units<T> {
    bias: Vec<T>,
    activation: Activation,
    leak: Leak<T>,
    dispatcher: Dispatcher,
}

impl<T: Real> Units<T> {
    /// Turns the sums of the units from `first` on into their next states.
    fn activate(&self, first: usize, lanes: usize, state: &[T], sums: &mut [T]) {
        let leak = self.leak.starting_at(first);
        let previous = &state[first * lanes..][..sums.len()];
        self.dispatcher.run(&mut Activate {
            activation: self.activation,
            leak,
            lanes,
            previous,
            values: sums,
        });
    }
}

impl<T: Real> EsnCell<T> {
    /// A cell on the given weights, used as they are.
    ///
    /// # Errors
    /// If the shapes disagree, or the leak rate is out of range or of the wrong length.
    pub fn new(
        weights: &EsnWeights,
        activation: Activation,
        leak_rate: &LeakRate,
        engine: &Engine,
    ) -> Result<Self> {
        weights.validate()?;
        let units = Units {
            bias: weights.bias.iter().map(|&bias| T::narrow(bias)).collect(),
            activation,
            leak: Leak::new(leak_rate, weights.units())?,
            dispatcher: Dispatcher::new(engine.simd()),
        };
        let products = match engine.stepping() {
            Stepping::Backend => Products::Backend(DenseWeights::new(weights, engine)?),
            Stepping::Fused => Products::Fused {
                recurrent: pack(&weights.recurrent, engine.simd()),
                feedback: pack(&weights.feedback, engine.simd()),
                driver: weights
                    .driver
                    .as_ref()
                    .map(|driver| pack(driver, engine.simd())),
            },
        };
        let driver_width = weights.driver.as_ref().map_or(0, |driver| driver.columns());
        Ok(Self {
            products,
            feedback_width: weights.feedback.columns(),
            driver_width,
            units,
        })
    }
}

impl<T: Real> Cell<T> for EsnCell<T> {
    fn input_width(&self) -> usize {
        self.feedback_width + self.driver_width
    }

    fn state_width(&self) -> usize {
        self.units.bias.len()
    }

    fn output_width(&self) -> usize {
        self.units.bias.len()
    }

    fn scratch_width(&self) -> usize {
        0
    }

    fn step(&self, step: Step<'_, T>) {
        self.step_batch(step);
    }

    fn step_batch(
        &self,
        Step {
            lanes,
            input,
            state,
            output,
            team,
            ..
        }: Step<'_, T>,
    ) {
        match &self.products {
            Products::Fused {
                recurrent,
                feedback,
                driver,
            } => {
                let units = &self.units;
                let previous = &*state;
                let is_shared = team.has_helpers();
                let (fed_back, driving) = input.split_at(self.feedback_width * lanes);
                team.split_rows(
                    output,
                    lanes,
                    panel::<T>(),
                    || self.cost(lanes),
                    move |rows, out| {
                        if is_shared {
                            fetch(previous);
                        }
                        let bias = Some(&units.bias[rows.clone()]);
                        let mut product = Product {
                            rows,
                            lanes,
                            x: previous,
                            bias,
                            out,
                        };
                        recurrent.multiply(&mut product);
                        (product.x, product.bias) = (fed_back, None);
                        feedback.multiply(&mut product);
                        if let Some(driver) = driver {
                            product.x = driving;
                            driver.multiply(&mut product);
                        }
                        units.activate(product.rows.start, lanes, previous, product.out);
                    },
                );
            }
            Products::Backend(weights) => weights.advance(&self.units, lanes, input, state, output),
        }
        state.copy_from_slice(output);
    }

    fn step_tangent(&self, step: Step<'_, T>) {
        let Step {
            lanes,
            input,
            state,
            output,
            ..
        } = step;
        let units = &self.units;
        output.fill(T::zero());
        add_to_point(output, lanes, &units.bias);
        match &self.products {
            Products::Fused {
                recurrent,
                feedback,
                driver,
            } => {
                let (fed_back, driving) = input.split_at(self.feedback_width * lanes);
                let terms = [(recurrent, &*state), (feedback, fed_back)];
                for (matrix, x) in terms
                    .into_iter()
                    .chain(driver.as_ref().map(|own| (own, driving)))
                {
                    matrix.multiply(&mut Product {
                        rows: 0..units.bias.len(),
                        lanes,
                        x,
                        bias: None,
                        out: output,
                    });
                }
            }
            Products::Backend(weights) => weights.add_products(lanes, input, state, output),
        }
        (units.activation).apply_tangent(output, lanes, units.dispatcher);
        units.leak.mix(lanes, state, output);
        state.copy_from_slice(output);
    }

    fn cost(&self, lanes: usize) -> usize {
        let units = self.state_width();
        let products = match &self.products {
            Products::Fused {
                recurrent,
                feedback,
                driver,
            } => {
                recurrent.cost(lanes)
                    + feedback.cost(lanes)
                    + driver.as_ref().map_or(0, |driver| driver.cost(lanes))
            }
            Products::Backend(_) => units * (units + self.input_width()) * (3 + lanes) / 2,
        };
        products + ACTIVATION_COST * units * lanes
    }
}

/// The ESN's entry in the catalogue.
pub(super) struct Esn;

impl CatalogueEntry for Esn {
    const OPTIONS: CellOptions = UnitOptions {
        is_leaky: true,
        ..UnitOptions::USUAL
    }
    .with(&[]);

    fn build<T: Real>(context: &BuildContext<'_>) -> Result<impl Cell<T> + use<T>> {
        let spec = context.spec.units()?;
        EsnCell::new(
            &context.unit_weights()?,
            spec.activation,
            &spec.leak_rate,
            context.engine,
        )
    }
}
