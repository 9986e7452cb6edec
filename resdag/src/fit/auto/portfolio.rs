//! The models that automatic fitting tries.

use crate::{CellKind, Config, Learn, Ridge, ScalerKind, TopologyKind};

/// A penalty so large that the change to the next row is zero.
const LAST_VALUE_RIDGE: f64 = 1e300;

const BOTH: [Learn; 2] = [Learn::Increment, Learn::Value];
const MOST_POLYNOMIAL_FEATURES: usize = 500;
const MOST_LINEAR_FEATURES: usize = 700;
const UNITS: usize = 400;
const MOST_UNITS: usize = 1_400;

/// Spectral radius, leak rate, input scaling, and what is learnt. They run from nearly static maps, which suit clean
/// and fully observed flows, to long memories.
const ECHO_STATE_NETWORKS: [(f64, f64, f64, Learn); 14] = [
    (0.9, 0.3, 1.0, Learn::Increment),
    (0.01, 1.0, 0.3, Learn::Increment),
    (0.9, 1.0, 0.3, Learn::Value),
    (0.3, 1.0, 0.2, Learn::Increment),
    (0.6, 0.6, 0.5, Learn::Increment),
    (0.9, 0.15, 0.5, Learn::Increment),
    (0.9, 0.5, 0.1, Learn::Value),
    (0.9, 0.7, 1.5, Learn::Value),
    (0.9, 0.5, 3.0, Learn::Increment),
    (0.9, 0.1, 2.0, Learn::Increment),
    (0.4, 1.0, 1.0, Learn::Value),
    (0.05, 0.16, 0.5, Learn::Increment),
    (0.1, 0.4, 1.5, Learn::Increment),
    (0.9, 0.3, 0.04, Learn::Value),
];

impl Config {
    /// Whether this is the model that repeats the last value, which automatic fitting may choose.
    pub fn is_last_value(&self) -> bool {
        let has_no_change =
            self.ridge == Some(Ridge::Fixed(LAST_VALUE_RIDGE)) && self.no_intercept == Some(true);
        has_no_change && self.learn == Some(Learn::Increment)
    }
}

/// What the portfolio needs to know of the data.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub inputs: usize,
    pub rows: usize,
    /// The longest warm-up that the shortest series can afford.
    pub most_warm_up: usize,
}

/// Three digits, so that a chosen model's options read well.
pub(crate) fn rounded(value: f64) -> f64 {
    format!("{value:.2e}").parse().unwrap_or(value)
}

fn polynomial(delays: usize, stride: usize, degree: usize, learn: Learn) -> Config {
    Config {
        cell: Some(CellKind::Ngrc),
        delays: Some(delays),
        stride: Some(stride),
        degree: Some(degree),
        cumulative: Some(true),
        no_constant: Some(true),
        learn: Some(learn),
        ..Config::default()
    }
}

impl Shape {
    /// Simplest first, within each family.
    pub(super) fn first_round(self) -> Vec<Config> {
        let last_value = Config {
            ridge: Some(Ridge::Fixed(LAST_VALUE_RIDGE)),
            no_intercept: Some(true),
            ..polynomial(1, 1, 1, Learn::Increment)
        };
        [
            vec![last_value],
            self.autoregressions(),
            self.echo_state_networks(),
            self.polynomials(),
        ]
        .concat()
    }

    fn affords(self, delays: usize, stride: usize, degree: usize, most_features: usize) -> bool {
        let taps = self.inputs * delays;
        let features = (1..=degree).fold(1.0, |count, i| count * (taps + i) as f64 / i as f64);
        (delays - 1) * stride <= self.most_warm_up
            && features <= most_features.min(self.rows / 4) as f64
    }

    fn autoregressions(self) -> Vec<Config> {
        let orders = [1, 2, 3, 4, 6, 9, 13, 18, 26, 37, 54, 99, 170, 290].into_iter();
        let orders = orders
            .filter(|&delays| delays == 1 || self.affords(delays, 1, 1, MOST_LINEAR_FEATURES));
        // With many taps, the two targets give almost the same model.
        let targets = |delays| {
            BOTH.into_iter()
                .take(if delays * self.inputs > 50 { 1 } else { 2 })
        };
        orders
            .flat_map(|delays| targets(delays).map(move |learn| polynomial(delays, 1, 1, learn)))
            .collect()
    }

    fn polynomials(self) -> Vec<Config> {
        // With few columns, the taps have to stand in for what is not observed.
        let embeddings: &[(usize, usize)] = match self.inputs {
            1 => &[(1, 1), (2, 1), (3, 1), (4, 2), (5, 4), (7, 2)],
            2 => &[(1, 1), (2, 1), (3, 3)],
            _ => &[(1, 1), (2, 1)],
        };
        let mut configs = Vec::new();
        for &(delays, stride) in embeddings {
            let highest = (2..=12)
                .rev()
                .find(|&degree| self.affords(delays, stride, degree, MOST_POLYNOMIAL_FEATURES));
            let Some(highest) = highest else { continue };
            let mut degrees = if delays == 1 {
                vec![2, 3, highest / 2, highest * 3 / 4, highest]
            } else {
                vec![2, highest]
            };
            degrees.retain(|degree| (2..=highest).contains(degree));
            degrees.sort_unstable();
            degrees.dedup();
            // High powers stay of one size only on −1 to 1.
            let scaler = |degree| (degree > 3).then_some(ScalerKind::Minmax);
            configs.extend(degrees.into_iter().map(|degree| Config {
                scaler: scaler(degree),
                ..polynomial(delays, stride, degree, Learn::Increment)
            }));
        }
        configs
    }

    fn echo_state_networks(self) -> Vec<Config> {
        // Keeps the summed input of a unit the same for many columns.
        let spread = (self.inputs as f64 / 3.0).max(1.0).sqrt();
        let network = |(radius, leak, input_scaling, learn): (f64, f64, f64, Learn)| Config {
            cell: Some(CellKind::Esn),
            units: Some(UNITS.min(self.rows / 3).max(20)),
            washout: Some(self.most_warm_up.min(self.rows / 8)),
            topology: Some(TopologyKind::Diagonals),
            spectral_radius: Some(radius),
            leak_rate: Some(leak.into()),
            input_scaling: Some(rounded(input_scaling / spread)),
            learn: Some(learn),
            ..Config::default()
        };
        ECHO_STATE_NETWORKS.map(network).to_vec()
    }

    /// `best` with as many units as the data supports, if that is many more.
    pub(super) fn enlarged(self, best: &Config) -> Option<Config> {
        let units = MOST_UNITS.min(self.rows / 3);
        (units >= 2 * UNITS).then(|| Config {
            units: Some(units),
            ..best.clone()
        })
    }
}

fn leak_of(config: &Config) -> f64 {
    config
        .leak_rate
        .as_ref()
        .and_then(|rate| rate.rates().first().copied())
        .unwrap_or(1.0)
}

/// Single changes to an echo state network.
pub(super) fn changes(network: &Config) -> [Config; 8] {
    let times = |value: Option<f64>, factor: f64| Some(rounded(value.unwrap_or(1.0) * factor));
    let leak = |factor: f64| Some(rounded(factor * leak_of(network)).min(1.0).into());
    [
        Config {
            input_scaling: times(network.input_scaling, 0.4),
            ..Config::default()
        },
        Config {
            input_scaling: times(network.input_scaling, 2.2),
            ..Config::default()
        },
        Config {
            leak_rate: leak(0.55),
            ..Config::default()
        },
        Config {
            leak_rate: leak(1.7),
            ..Config::default()
        },
        Config {
            bias_scaling: times(network.bias_scaling, 0.4),
            ..Config::default()
        },
        Config {
            bias_scaling: times(network.bias_scaling, 2.0),
            ..Config::default()
        },
        Config {
            spectral_radius: times(network.spectral_radius, 0.6),
            ..Config::default()
        },
        Config {
            spectral_radius: times(network.spectral_radius, 1.3),
            ..Config::default()
        },
    ]
}

/// The network that changing `start` into `moved` twice over would give.
pub(super) fn twice_as_far(start: &Config, moved: &Config) -> Config {
    let again = |start: Option<f64>, moved: Option<f64>| {
        moved.map(|moved| rounded(moved * moved / start.unwrap_or(1.0)))
    };
    Config {
        input_scaling: again(start.input_scaling, moved.input_scaling),
        bias_scaling: again(start.bias_scaling, moved.bias_scaling),
        spectral_radius: again(start.spectral_radius, moved.spectral_radius),
        leak_rate: again(Some(leak_of(start)), Some(leak_of(moved)))
            .map(|leak| leak.min(1.0).into()),
        ..moved.clone()
    }
}
