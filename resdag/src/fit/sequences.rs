//! Fits one output to each whole series: a class, or numbers.

use resdag_core::Real;
use resdag_core::nalgebra::DMatrix;
use resdag_core::readout::{Accumulator, Solver};

use super::ridge_search::power_of_ten;
use super::{Candidate, FitReport, Selection, Trial, Validation};
use crate::config::{Blueprint, Purpose};
use crate::encoding::{Encoding, Task};
use crate::graph::readout_arrays;
use crate::{
    CellKind, Config, Engine, Error, Model, Reservoir, Result, Ridge, Series, TopologyKind,
};

/// Penalties and reservoirs are compared on at most this many of the sequences.
const MOST_COMPARED: usize = 1_000;
const LEAK_RATES: [f64; 4] = [0.05, 0.2, 0.5, 1.0];
/// Of a unit's summed input.
const INPUT_SIZES: [f64; 3] = [0.3, 1.0, 2.5];
const UNITS: usize = 400;

impl Config {
    /// Fits a model that gives each series one of the classes in `labels`. [`Model::classify`] runs it.
    ///
    /// A readout sees the reservoir's last output, its mean output or both, by [`pooling`](Self::pooling), and the
    /// class is that of its largest output. An automatic penalty, and without a `cell` the reservoir too, is the one
    /// with the least leave-one-out error.
    ///
    /// ```
    /// use resdag::prelude::*;
    ///
    /// let wave = |rate: f64, rows| Series::from(Vec::from_iter((0..rows).map(|t| (rate * f64::from(t)).sin())));
    /// let series = [wave(0.3, 40), wave(0.9, 30), wave(0.35, 25), wave(1.0, 45)];
    /// let engine = BackendKind::default().engine()?;
    /// let model = Esn::new(50).config().fit_classes_on(&series, &["slow", "fast", "slow", "fast"], &engine)?;
    /// assert_eq!(model.classify(&[wave(0.95, 35)])?, ["fast"]);
    /// # Ok::<(), resdag::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`fit_on`](Self::fit_on), or if there is not one label for each series, or only one class.
    pub fn fit_classes_on(
        &self,
        series: &[Series],
        labels: &[impl AsRef<str>],
        engine: &Engine,
    ) -> Result<Model> {
        let classes = Vec::from_iter(std::collections::BTreeSet::from_iter(
            labels.iter().map(AsRef::as_ref),
        ));
        if classes.len() < 2 {
            return Err(Error::invalid(
                "the number of classes",
                classes.len(),
                "give series of two or more",
            ));
        }
        engine.check_memory(
            format_args!("{} classes", classes.len()),
            24.0 * labels.len() as f64 * classes.len() as f64,
        )?;
        let marks = labels.iter().flat_map(|label| {
            classes
                .iter()
                .map(move |&class| f64::from(class == label.as_ref()))
        });
        fit(
            self,
            series,
            &Series::new(marks.collect(), classes.len())?.with_names(classes.iter().copied())?,
            Task::Classes,
            engine,
        )
    }

    /// Fits a model that gives each series one row of `targets`, as [`fit_classes_on`](Self::fit_classes_on) does a
    /// class. [`Model::predict_sequences`] runs it.
    ///
    /// # Errors
    /// As [`fit_on`](Self::fit_on), or if there is not one finite row of targets for each series.
    pub fn fit_sequences_on(
        &self,
        series: &[Series],
        targets: &Series,
        engine: &Engine,
    ) -> Result<Model> {
        resdag_core::Error::check_finite("the targets", targets.values())?;
        fit(self, series, targets, Task::Values, engine)
    }
}

/// The reservoir and its readout's input for each series, as rows.
fn features(
    config: &Config,
    series: &[Series],
    encoding: &Encoding,
    engine: &Engine,
) -> Result<(Blueprint, Reservoir, DMatrix<f64>)> {
    let blueprint = Blueprint::new(config, Purpose::Sequences)?;
    let width = blueprint.features(encoding)?;
    let bytes = 24.0 * series.len() as f64 * width as f64
        + Accumulator::bytes(width, encoding.output_scaler().len());
    engine.check_memory(format_args!("fitting a readout on {width} features"), bytes)?;
    let reservoir = Reservoir::build(
        &blueprint.config,
        &blueprint.wire(encoding)?,
        encoding.clone(),
        series,
        engine,
    )?;
    let (nodes, readouts) = (reservoir.graph.nodes(), reservoir.graph.readouts());
    if readouts != [nodes.len() - 1] || nodes[readouts[0]].spec.columns_among(0).next().is_some() {
        return Err(Error::invalid(
            "the graph",
            "not one for sequences",
            "end it in its only readout, of all columns",
        ));
    }
    let outputs = reservoir.last_outputs(
        reservoir.graph.cell_for(&nodes[readouts[0]].spec.inputs)?,
        series,
    )?;
    Ok((
        blueprint,
        reservoir,
        DMatrix::from_row_slice(series.len(), width, &outputs),
    ))
}

/// The root-mean-square error of each penalty on each row when fitted to all the others, from one SVD.
fn leave_one_out(
    x: &DMatrix<f64>,
    y: &DMatrix<f64>,
    config: &Config,
    engine: &Engine,
) -> Result<Vec<Candidate>> {
    let has_intercept = config.no_intercept != Some(true);
    let centred = |matrix: &DMatrix<f64>| {
        let means = matrix.row_mean() * f64::from(has_intercept);
        matrix.map_with_location(|_, column, value| value - means[column])
    };
    let (svd, y) = (f64::backend(engine).svd(centred(x).as_view())?, centred(y));
    let (projected, squares) = (svd.u.tr_mul(&y), svd.u.map(|entry| entry * entry));
    let candidate = |ridge: f64| {
        let shares = DMatrix::from_iterator(
            svd.values.len(),
            1,
            svd.values
                .iter()
                .map(|value| value * value / (value * value + ridge)),
        );
        let residuals =
            &y - &svd.u * projected.map_with_location(|row, _, entry| entry * shares[row]);
        let leverages = (&squares * shares).add_scalar(f64::from(has_intercept) / y.nrows() as f64);
        let error = residuals
            .map_with_location(|row, _, residual| residual / (1.0 - leverages[row]))
            .norm()
            / (y.len() as f64).sqrt();
        Candidate {
            ridge,
            error: if error.is_finite() { error } else { f64::MAX },
        }
    };
    Ok(match config.ridge {
        Some(Ridge::Fixed(alpha)) => vec![candidate(alpha)],
        _ => (-8..=4).rev().map(power_of_ten).map(candidate).collect(),
    })
}

fn least(candidates: &[Candidate]) -> Candidate {
    candidates.iter().fold(candidates[0], |least, &candidate| {
        if candidate.error < least.error {
            candidate
        } else {
            least
        }
    })
}

/// Reservoirs across time scales and input sizes, best first.
fn trials(
    given: &Config,
    series: &[Series],
    y: &DMatrix<f64>,
    encoding: &Encoding,
    engine: &Engine,
) -> Result<Vec<Trial>> {
    let mut configs = Vec::new();
    for (leak, size) in LEAK_RATES
        .into_iter()
        .flat_map(|leak| INPUT_SIZES.map(|size| (leak, size)))
    {
        let config = given.clone().or(Config {
            cell: Some(CellKind::Esn),
            units: Some(UNITS),
            topology: given.density.is_none().then_some(TopologyKind::Diagonals),
            leak_rate: Some(leak.into()),
            input_scaling: Some(super::auto::rounded(
                size / (encoding.input_width() as f64).sqrt(),
            )),
            ..Config::default()
        });
        configs.extend((!configs.contains(&config)).then_some(config));
    }
    let trials = engine.map(configs, |config, engine| {
        let Candidate { ridge, error } = least(&leave_one_out(
            &features(&config, series, encoding, engine)?.2,
            y,
            &config,
            engine,
        )?);
        Ok(Trial {
            config: Config {
                ridge: Some(ridge.into()),
                ..config
            },
            error,
            is_chosen: false,
        })
    });
    let mut trials = trials.into_iter().collect::<Result<Vec<Trial>>>()?;
    trials.sort_by(|a, b| a.error.total_cmp(&b.error));
    trials[0].is_chosen = true;
    Ok(trials)
}

fn fit(
    given: &Config,
    series: &[Series],
    targets: &Series,
    task: Task,
    engine: &Engine,
) -> Result<Model> {
    resdag_core::Error::check_size("labels, one for each series", series.len(), targets.len())?;
    Blueprint::new(given, Purpose::Sequences)?;
    let encoding = Encoding::fit(given, series, engine.ranks())?.with_sequence_targets(
        targets,
        task,
        given.scaler.unwrap_or_default(),
    );
    let scaler = encoding.output_scaler();
    let y = DMatrix::from_fn(series.len(), scaler.len(), |row, column| {
        scaler[column].apply(targets.values()[row * scaler.len() + column])
    });
    // At random, since classes may take turns.
    let mut compared = Vec::from_iter(0..series.len());
    let compared = &*resdag_core::random::Stream::new(0, "compared", 0)
        .choose(&mut compared, series.len().min(MOST_COMPARED));

    let selection = given.is_automatic().then(|| {
        let sample = Vec::from_iter(compared.iter().map(|&index| series[index].clone()));
        trials(given, &sample, &y.select_rows(compared), &encoding, engine).map(|trials| {
            Selection {
                origins: 0,
                horizon: 0,
                trials,
            }
        })
    });
    let selection = selection.transpose()?;
    let config = selection
        .as_ref()
        .map_or(given, |selection| &selection.trials[0].config);
    let (blueprint, mut reservoir, x) = features(config, series, &encoding, engine)?;
    let readout = reservoir.graph.nodes().len() - 1;
    let options = blueprint.wire(&encoding)?.swap_remove(readout).options;
    let (ridge, validation) = match options.ridge {
        Some(Ridge::Fixed(alpha)) => (alpha, None),
        _ => {
            let candidates = leave_one_out(
                &x.select_rows(compared),
                &y.select_rows(compared),
                &options,
                engine,
            )?;
            (
                least(&candidates).ridge,
                Some(Validation {
                    rows: compared.len(),
                    origins: 0,
                    horizon: 0,
                    candidates,
                }),
            )
        }
    };

    let mut accumulator = Accumulator::new(
        Solver::Qr,
        x.ncols(),
        y.ncols(),
        options.no_intercept != Some(true),
        engine,
    )?;
    accumulator
        .add_pairs(x.as_view(), y.as_view(), engine)
        .map_err(Error::from_run)?;
    let fitted = accumulator.solve(ridge, engine).map_err(Error::from_run)?;
    reservoir.graph = reservoir
        .graph
        .with_arrays(readout, readout_arrays(&fitted)?)?;
    let mut config = blueprint.config;
    let report = FitReport {
        series: series.len(),
        rows: series.len(),
        features: x.ncols(),
        washout: 0,
        ridge,
        solver: Solver::Qr,
        supplied_weights: config.take_weights(),
        validation,
        selection,
        members: Vec::new(),
    };
    Model::new(reservoir, config, report)
}
