//! The echo state property (ESP) index: how far apart runs stay that differ only in where they
//! started.

use std::sync::Arc;

use nalgebra::{DMatrix, DMatrixView};
use pulp::Simd;

use crate::kernels::{Dispatcher, Kernel, Vector};
use crate::random::Stream;
use crate::{Cell, Engine, Error, Result, Runner, Team};

/// The restarts that advance together, beside the base run.
const BATCH: usize = 15;
/// The least multiply-adds that repay waking a thread.
const LEAST_SHARED: usize = 10_000_000;
/// Below this many in a step, threads do better with a batch each than with a part of each step,
/// although each batch repeats the base run.
const SMALL_STEP: usize = 500_000;
/// Keeps a relative distance finite where the base output is zero.
const NORM_FLOOR: f64 = 1e-12;

/// The options of [`esp_index`].
#[derive(Clone, Debug, PartialEq)]
pub struct EspOptions {
    /// The number of restarts from N(0, 1) states. Default 10.
    pub iterations: usize,
    /// The leading steps to leave out. Default 0.
    pub transient: usize,
    /// Average only over this many last steps. Default none: over all after the transient.
    pub window: Option<usize>,
    /// Divide each distance by the norm of the base run's output at that step. Default false.
    pub relative: bool,
    /// Selects the random states. Default 0.
    pub seed: u64,
    /// States to restart from instead of random ones; `iterations` is then their number. Default
    /// none.
    pub start_states: Option<Vec<Vec<f64>>>,
}

impl Default for EspOptions {
    fn default() -> Self {
        Self {
            iterations: 10,
            transient: 0,
            window: None,
            relative: false,
            seed: 0,
            start_states: None,
        }
    }
}

/// The outcome of [`esp_index`].
#[derive(Clone, Debug, PartialEq)]
pub struct Esp {
    /// The mean distance over restarts, series and the steps in the window. Near 0, the ESP holds
    /// for this input.
    pub index: f64,
    /// For each series, the distances after the transient, as restarts × steps.
    pub history: Vec<DMatrix<f64>>,
}

/// Runs `cell` over each series (inputs × steps) once from the zero state and `iterations` times
/// from random ones, and measures the Euclidean distance between the outputs.
///
/// # Errors
/// If the cell has no state, an option does not fit the series' length, or the states overflow.
pub fn esp_index(
    cell: &Arc<dyn Cell<f64>>,
    series: &[DMatrixView<'_, f64>],
    options: &EspOptions,
    engine: &Engine,
) -> Result<Esp> {
    let restarts = options
        .start_states
        .as_ref()
        .map_or(options.iterations, Vec::len);
    Error::check_positive("iterations", restarts)?;
    Error::check_positive("the number of series", series.len())?;
    if cell.state_width() == 0 {
        return Err(Error::invalid(
            "the cell's state",
            "empty",
            "the ESP index needs a cell with memory",
        ));
    }
    for inputs in series {
        Error::check_size("values in the input", cell.input_width(), inputs.nrows())?;
        Error::check_finite("the input", inputs.iter())?;
        check_window(options, inputs.ncols())?;
    }
    let steps: f64 = series.iter().map(|inputs| inputs.ncols() as f64).sum();
    engine.check_memory(
        format_args!("the distances of {restarts} restarts"),
        16.0 * steps * restarts as f64,
    )?;

    let runs = engine.map(
        series.iter().enumerate().collect(),
        |(index, inputs), engine| {
            distances(cell, *inputs, index * restarts, restarts, options, engine)
        },
    );
    let history = runs.into_iter().collect::<Result<Vec<_>>>()?;
    let windows = history
        .iter()
        .map(|all| all.columns_range(options.window.map_or(0, |last| all.ncols() - last)..));
    let (sum, count) = windows.fold((0.0, 0), |(sum, count), window| {
        (sum + window.sum(), count + window.len())
    });
    let index = sum / count as f64;
    Error::check_finite(
        "the reservoir's state, which grows without bound on this input,",
        [&index],
    )?;
    Ok(Esp { index, history })
}

fn check_window(
    &EspOptions {
        transient, window, ..
    }: &EspOptions,
    steps: usize,
) -> Result<()> {
    if transient >= steps {
        return Err(Error::invalid(
            "transient",
            transient,
            format!("use fewer than the series' {steps} rows"),
        ));
    }
    match window {
        Some(window) if window == 0 || window > steps - transient => {
            let cure = format!(
                "use 1 to {}, the rows after the transient",
                steps - transient
            );
            Err(Error::invalid("window", window, cure))
        }
        _ => Ok(()),
    }
}

fn distances(
    cell: &Arc<dyn Cell<f64>>,
    inputs: DMatrixView<'_, f64>,
    first_stream: usize,
    restarts: usize,
    options: &EspOptions,
    engine: &Engine,
) -> Result<DMatrix<f64>> {
    let is_split = cell.cost(BATCH) < SMALL_STEP
        && inputs.ncols().saturating_mul(cell.cost(BATCH)) > LEAST_SHARED;
    let size = restarts
        .div_ceil(if is_split { engine.threads() } else { 1 })
        .clamp(BATCH / 2, BATCH);
    let batches = (0..restarts)
        .step_by(size)
        .map(|first| first..restarts.min(first + size));
    let parts = engine.map(batches.collect(), |batch, engine| {
        let mut runner = Runner::new(cell.clone(), batch.len() + 1);
        for (lane, restart) in (1..).zip(batch) {
            match &options.start_states {
                Some(states) => runner.set_state(lane, &states[restart])?,
                None => runner.randomize(
                    lane,
                    &mut Stream::new(options.seed, "esp", (first_stream + restart) as u64),
                ),
            }
        }
        distances_from_first_lane(runner, inputs, options, engine)
    });
    let parts = parts.into_iter().collect::<Result<Vec<_>>>()?;
    let steps = inputs.ncols() - options.transient;
    let mut history = Vec::with_capacity(restarts * inputs.ncols());
    for step in 0..steps {
        parts
            .iter()
            .for_each(|part| history.extend_from_slice(part.column(step).as_slice()));
    }
    Ok(DMatrix::from_vec(restarts, steps, history))
}

fn distances_from_first_lane(
    mut runner: Runner<f64>,
    inputs: DMatrixView<'_, f64>,
    options: &EspOptions,
    engine: &Engine,
) -> Result<DMatrix<f64>> {
    let dispatcher = Dispatcher::new(engine.simd());
    let lanes = runner.lanes();
    let mut pass = engine.pass(inputs.ncols());
    let mut history = Vec::with_capacity((lanes - 1) * inputs.ncols());
    Team::scope(
        engine.threads(),
        runner.cell().cost(lanes),
        inputs.ncols(),
        |team| {
            for (step, input) in inputs.column_iter().enumerate() {
                let slots = runner.input_and_output().0.chunks_exact_mut(lanes);
                slots
                    .zip(input.iter())
                    .for_each(|(slots, &value)| slots.fill(value));
                pass.step()?;
                runner.advance(team);
                if step >= options.transient {
                    let mut kernel = Squares {
                        outputs: runner.output(),
                        lanes,
                        from_base: [0.0; BATCH + 1],
                        base: 0.0,
                    };
                    dispatcher.run(&mut kernel);
                    let unit = if options.relative {
                        kernel.base.sqrt() + NORM_FLOOR
                    } else {
                        1.0
                    };
                    history.extend(
                        kernel.from_base[1..lanes]
                            .iter()
                            .map(|square| square.sqrt() / unit),
                    );
                }
            }
            Ok(DMatrix::from_vec(
                lanes - 1,
                inputs.ncols() - options.transient,
                history,
            ))
        },
    )
}

/// The squared norm of lane 0, and each lane's squared distance from it.
struct Squares<'a> {
    outputs: &'a [f64],
    lanes: usize,
    from_base: [f64; BATCH + 1],
    base: f64,
}

impl Kernel for Squares<'_> {
    #[inline(always)]
    fn run<S: Simd>(&mut self, simd: S) {
        for lane in (0..self.lanes).step_by(Vector::<f64, S>::WIDTH) {
            let mut sums = Vector::<f64, S>::constant(simd, 0.0);
            let mut base = 0.0;
            for values in self.outputs.chunks_exact(self.lanes) {
                let difference =
                    Vector::load(simd, &values[lane..]) - Vector::splat(simd, values[0]);
                sums = difference.mul_add(difference, sums);
                base += values[0] * values[0];
            }
            sums.store(&mut self.from_base[lane..]);
            self.base = base;
        }
    }
}
