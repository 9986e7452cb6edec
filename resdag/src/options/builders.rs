//! Builders for the standard models. They only fill in a [`Config`]; `api.rs` fits them.

use std::sync::Arc;

use resdag_core::cell::{Activation, CellKind, EsnWeights, InputWeights, LeakRate};
use resdag_core::random::Stream;
use resdag_core::{Engine, Setting, TopologyKind, Weights};

use super::{Config, Learning, Node, Pooling, ReadoutInput};
use crate::base::Code;
use crate::data::ClassWeight;
use crate::data::{Column, ScalerKind};
use crate::plan::{Boundary, Combine, EnsembleFeedback, Learn, Precision, Readouts, Ridge};

macro_rules! setters {
    ($($name:ident: $type:ty),+ $(,)?) => {$(
        #[doc = concat!("Sets [`Config::", stringify!($name), "`].")]
        #[must_use]
        pub fn $name(mut self, $name: $type) -> Self {
            self.config.$name = Some($name.into());
            self
        }
    )+};
}

macro_rules! column_setters {
    ($($name:ident),+) => {$(
        #[doc = concat!("Sets [`Config::", stringify!($name), "`], by name or by number from 1.")]
        #[must_use]
        pub fn $name(mut self, $name: impl IntoIterator<Item = impl Into<Column>>) -> Self {
            self.config.$name = Some($name.into_iter().map(Into::into).collect());
            self
        }
    )+};
}

/// Defines a builder with all that the presets share.
macro_rules! preset {
    ($(#[$meta:meta])* $preset:ident) => {
        $(#[$meta])*
        #[derive(Clone, Debug)]
        pub struct $preset {
            config: Config,
            pub(crate) engine: Option<Engine>,
        }

        impl From<$preset> for Config {
            fn from(preset: $preset) -> Self {
                preset.config
            }
        }

        impl $preset {
            setters! {
                seed: u64,
                ridge: impl Into<Ridge>,
                no_intercept: bool,
                learn: Learn,
                washout: usize,
                training_noise: f64,
                learning: Learning,
                keep_accumulator: bool,
                horizon: usize,
                pooling: Pooling,
                column_scaling: impl Into<Vec<f64>>,
                dilations: impl Into<Vec<usize>>,
                class_weight: ClassWeight,
                scaler: ScalerKind,
                precision: Precision,
                driver_lead: usize,
                bounded: bool,
                pad_history: bool,
                ensemble: usize,
                combine: Combine,
                ensemble_feedback: EnsembleFeedback,
                patch: impl Into<Vec<usize>>,
                grid: impl Into<Vec<usize>>,
                halo: usize,
                boundary: Boundary,
                readouts: Readouts,
            }
            column_setters!(columns, drivers, targets);

            /// Sets any option by its name, such as one of [`Config::parameters`].
            #[must_use]
            pub fn parameter(mut self, name: &str, setting: impl Into<Setting>) -> Self {
                self.config.parameters.0.insert(name.into(), setting.into());
                self
            }

            /// Runs on this engine instead of the default backend's.
            #[must_use]
            pub fn engine(mut self, engine: Engine) -> Self {
                self.engine = Some(engine);
                self
            }

            /// The options set so far.
            pub fn config(&self) -> &Config {
                &self.config
            }
        }
    };
}

preset! {
    /// A leaky echo state network with a ridge readout (Jaeger 2001; Lukoševičius 2012):
    ///
    /// ```text
    /// h ← h + leak_rate · (f(W_rec · h + W_fb · u + W_in · d + b) − h)
    /// y = W_out · [u, h] + c
    /// ```
    ///
    /// ```
    /// use resdag::prelude::*;
    ///
    /// let data = MackeyGlass::default().generate(1_000)?;
    /// let model = Esn::new(100).topology(TopologyKind::Diagonals).leak_rate(0.5).ridge(1e-8).fit(&data)?;
    /// assert_eq!(model.forecast(&data, 20)?.len(), 20);
    /// # Ok::<(), resdag::Error>(())
    /// ```
    Esn
}

impl Esn {
    /// A dense reservoir of `units` units at spectral radius 0.9.
    pub fn new(units: usize) -> Self {
        Self {
            config: Config {
                cell: Some(CellKind::Esn),
                units: Some(units),
                ..Config::default()
            },
            engine: None,
        }
    }

    /// Any kind of recurrent cell in place of the leaky one, with its defaults.
    pub fn of(cell: CellKind) -> Self {
        Self {
            config: Config {
                cell: Some(cell),
                ..Config::default()
            },
            engine: None,
        }
    }

    /// An ESN whose readout sees every other entry of the state squared (Pathak et al. 2018).
    pub fn ott(units: usize) -> Self {
        Self::new(units).readout_input(ReadoutInput::Ott)
    }

    /// An ESN whose readout sees the state to this power.
    pub fn power_augmented(units: usize, exponent: f64) -> Self {
        Self::new(units)
            .readout_input(ReadoutInput::Power)
            .parameter("exponent", exponent)
    }

    /// A stack of `layers` reservoirs, all of which the readout sees (Gallicchio et al. 2017).
    pub fn deep(layers: usize, units: usize) -> Self {
        Self::new(units).layers(layers)
    }

    /// A reservoir that corrects the user's approximate model (Pathak et al. 2018, Chaos). That
    /// takes a row of the feedback and the drivers, and writes the next row of the feedback, all in
    /// the data's units.
    pub fn hybrid(
        units: usize,
        physical_model: impl Fn(&[f64], &mut [f64]) + Send + Sync + 'static,
    ) -> Self {
        let mut esn = Self::new(units);
        esn.config.physical_model = Some(Code(Arc::new(physical_model)));
        esn
    }

    /// Draws the recurrent matrix by the user's rule, from the units and a stream of the seed. It
    /// is then rescaled.
    #[must_use]
    pub fn custom_topology(
        mut self,
        draw: impl Fn(usize, &mut Stream) -> resdag_core::Result<Weights> + Send + Sync + 'static,
    ) -> Self {
        self.config.custom_topology = Some(Code(Arc::new(draw)));
        self
    }

    /// Sets [`Config::equations`].
    #[must_use]
    pub fn equations(mut self, equations: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.config.equations = Some(equations.into_iter().map(Into::into).collect());
        self
    }

    /// A reservoir on the given weights, which stay as they are unless a spectral radius is set.
    pub fn from_weights(weights: EsnWeights) -> Self {
        let mut esn = Self::new(weights.units());
        esn.config.weights = Some(weights);
        esn
    }

    setters! {
        units: usize,
        spectral_radius: f64,
        leak_rate: impl Into<LeakRate>,
        activation: Activation,
        input_scaling: f64,
        bias_scaling: f64,
        input_weights: InputWeights,
        topology: TopologyKind,
        density: f64,
        link_weight: f64,
        plasticity: usize,
        layers: usize,
        readout_input: ReadoutInput,
    }
}

preset! {
    /// A next-generation reservoir with a ridge readout (Gauthier, Bollt, Griffith and Barbosa
    /// 2021). Its features are a constant, the last `delays` inputs `stride` steps apart, and their
    /// monomials of one `degree`.
    ///
    /// ```
    /// use resdag::prelude::*;
    ///
    /// let (train, test) = Lorenz::default().generate(1_050)?.split_at(1_000);
    /// let model = Ngrc::new().learn(Learn::Increment).fit(&train)?;
    /// assert!(nrmse(&model.forecast(&train, 50)?, &test)? < 0.05);
    /// # Ok::<(), resdag::Error>(())
    /// ```
    Ngrc
}

impl Ngrc {
    /// Two taps, one step apart, and degree 2.
    pub fn new() -> Self {
        Self {
            config: Config {
                cell: Some(CellKind::Ngrc),
                ..Config::default()
            },
            engine: None,
        }
    }

    setters!(delays: usize, stride: usize, degree: usize, cumulative: bool, no_constant: bool, no_linear: bool);
}

impl Default for Ngrc {
    fn default() -> Self {
        Self::new()
    }
}

preset! {
    /// A model as a graph of [`Node`]s, in any order. Readouts are fitted in the order in which
    /// they depend on each other. The model's output is that of the one node that nothing reads, or
    /// else each column's last readout.
    ///
    /// ```
    /// use resdag::prelude::*;
    ///
    /// let network = Network::new([
    ///     Node::cell("fast", &[], Esn::new(100)),
    ///     Node::cell("slow", &["fast"], Esn::new(100).leak_rate(0.2)),
    ///     Node::new("squares", Transform::Nlat1, &["fast"]),
    ///     Node::readout("next", &["squares", "slow"]).learn(Learn::Increment),
    /// ]);
    /// let (train, test) = Lorenz::default().generate(2_020)?.split_at(2_000);
    /// assert!(nrmse(&network.fit(&train)?.forecast(&train, 20)?, &test)? < 0.05);
    /// # Ok::<(), resdag::Error>(())
    /// ```
    Network
}

impl Network {
    /// The graph of these nodes.
    pub fn new(nodes: impl IntoIterator<Item = Node>) -> Self {
        Self {
            config: Config {
                nodes: Some(nodes.into_iter().collect()),
                ..Config::default()
            },
            engine: None,
        }
    }
}
