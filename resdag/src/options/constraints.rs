//! The user's options when they leave the model open: what every model that is tried must keep to.

use resdag_core::cell::{CellKind, CommonOptions};

use super::{
    Config, Goal, Learning, OptionGroup, OptionInfo, Outline, Pooling, Proposal, Resolved, Space,
    Trial,
};
use crate::base::{Error, Result, Series};
use crate::data::{DataPlan, Task};
use crate::plan::{Combine, EnsembleFeedback, Learn, Plan, Ridge};

/// What the user's options ask for.
pub(crate) enum Request {
    /// One particular model.
    Fixed(Box<Resolved>),
    /// The best model that can be found.
    Search(Box<Constraints>),
}

impl Config {
    /// Whether a fit to these series could give a direct model, and so would take a `season`.
    pub fn may_be_direct(&self, series: &[Series]) -> bool {
        let direct = || Constraints::new(self, Goal::Rows, Outline::of(series)?)?.direct();
        self.direct == Some(true) || self.is_automatic() && matches!(direct(), Ok(Some(_)))
    }

    /// Fails if these options leave nothing to search for. A space can still vary a graph, a field,
    /// or an ESN on the user's weights.
    pub(crate) fn check_searchable(&self, space: Option<&Space>) -> Result<()> {
        let mut config = self.with_parameters_in_place()?;
        if let Some(space) = space {
            space.check_nodes(&config)?;
            config.nodes = None;
            config.patch = None;
            config.weights = None;
            config.partial_weights = None;
        }
        match config.whole_model_option() {
            Some(option @ ("nodes" | "patch" | "weights")) if space.is_none() => {
                let reason = "to a search without a space, which chooses the model";
                Err(Error::inapplicable(option, reason))
            }
            Some(option) => Err(Error::inapplicable(
                option,
                "to a search, which chooses the model",
            )),
            None => Ok(()),
        }
    }

    pub(crate) fn request(&self, goal: Goal, outline: Outline) -> Result<Request> {
        let config = self.with_parameters_in_place()?;
        Ok(if config.is_automatic() {
            Request::Search(Box::new(Constraints::new(&config, goal, outline)?))
        } else {
            Request::Fixed(Box::new(config.resolve(&goal, &outline)?))
        })
    }
}

pub(crate) struct Constraints {
    /// The options as the user gave them.
    given: Config,
    /// The options that hold for each model.
    held: Config,
    goal: Goal,
    pub outline: Outline,
    /// How the data is read where a proposal says nothing else.
    pub data: DataPlan,
}

/// The options of one model to try: a proposal, with the user's options laid over it.
#[derive(Clone, PartialEq)]
pub(crate) struct Entrant {
    pub config: Config,
}

impl Entrant {
    /// A point of the user's space for labelled data, with the user's options laid over it.
    pub(crate) fn at_point(given: &Config, point: Config) -> Self {
        let mut config = given.at_point(point);
        config.seed.get_or_insert_default();
        Self { config }
    }

    fn fixed_ridge(&self) -> Option<Ridge> {
        self.config.ridge.filter(|&ridge| ridge != Ridge::Auto)
    }

    /// The record of how it did, with its options as they are.
    pub(crate) fn trial_as_it_is(&self, error: f64) -> Trial {
        Trial {
            config: self.config.clone(),
            error,
            is_chosen: false,
        }
    }

    /// The record of how it did with the best penalty that was found.
    pub(crate) fn trial(&self, ridge: f64, error: f64) -> Trial {
        let mut config = self.config.clone();
        if config.baseline.is_none() && config.learning != Some(Learning::Smoothing) {
            config.ridge = self.fixed_ridge().or(Some(Ridge::Fixed(ridge)));
        }
        Trial {
            config,
            error,
            is_chosen: false,
        }
    }

    /// The same model with noise on its feedback while it is fitted, unless it has some already.
    pub(crate) fn with_training_noise(&self, deviation: f64) -> Self {
        let mut config = self.config.clone();
        config.training_noise.get_or_insert(deviation);
        Self { config }
    }

    /// The same model with the seed that comes this many after its own.
    pub(crate) fn with_later_seed(&self, steps: usize) -> Self {
        let mut config = self.config.clone();
        config.seed = config.seed.map(|seed| seed.wrapping_add(steps as u64));
        Self { config }
    }

    /// Whether `trial` is of this model, perhaps with the penalty that was found for it.
    pub(crate) fn was_tried_in(&self, trial: &Trial) -> bool {
        let ridge = self.fixed_ridge().or(trial.config.ridge);
        trial.config
            == Config {
                ridge,
                ..self.config.clone()
            }
    }
}

impl Constraints {
    pub(crate) fn new(given: &Config, goal: Goal, outline: Outline) -> Result<Self> {
        let given = given.with_parameters_in_place()?;
        resdag_core::Error::check_positive("horizon", given.horizon.unwrap_or(1))?;
        super::resolve::check_member_count(given.ensemble.unwrap_or(1))?;
        let data = given.data_plan(&goal, &outline)?;

        let mut held = given.clone();
        held.season = None;
        held.direct = None;
        held.ridge = given.ridge.filter(|&ridge| ridge != Ridge::Auto);
        if let Task::Forecast { .. } = data.task {
            held.bounded.get_or_insert(true);
            held.pad_history.get_or_insert(true);
        }
        if goal == Goal::Rows {
            held = held.only(|group| group != OptionGroup::Ensembles);
        }
        let constraints = Self {
            given,
            held,
            goal,
            outline,
            data,
        };
        if constraints.given.season.is_some() && constraints.direct()?.is_none() {
            let reason = "beside options that rule out a direct model";
            return Err(Error::inapplicable("season", reason));
        }
        Ok(constraints)
    }

    /// The same options for other series.
    pub(crate) fn on(&self, outline: Outline) -> Result<Self> {
        Self::new(&self.given, self.goal.clone(), outline)
    }

    /// The direct model, unless the user's options rule it out. It draws nothing and takes any
    /// history, so neither a seed nor padding does.
    pub(crate) fn direct(&self) -> Result<Option<Resolved>> {
        let config = Config {
            direct: self.given.direct.or(Some(true)),
            seed: None,
            pad_history: None,
            ridge: self.held.ridge,
            ..self.given.clone()
        };
        if self.goal != Goal::Rows || config.direct == Some(false) {
            return Ok(None);
        }
        match config.resolve(&self.goal, &self.outline) {
            Err(Error::Inapplicable { .. }) => Ok(None),
            resolved => resolved.map(Some),
        }
    }

    /// The model of whole sequences that pools by shares, unless the user's options rule it out.
    pub(crate) fn bank(&self) -> Result<Option<Resolved>> {
        let config = Config {
            pooling: self.given.pooling.or(Some(Pooling::Shares)),
            ..self.given.clone()
        };
        if config.pooling != Some(Pooling::Shares) {
            return Ok(None);
        }
        match config.resolve(&self.goal, &self.outline) {
            Err(Error::Inapplicable { .. }) if self.given.pooling.is_none() => Ok(None),
            resolved => resolved.map(Some),
        }
    }

    /// Whether the user has described a graph or a field, which then needs no kind of cell.
    pub(crate) fn has_own_structure(&self) -> bool {
        self.given.nodes.is_some() || self.given.patch.is_some()
    }

    pub(crate) fn washout(&self) -> Option<usize> {
        self.given.washout
    }

    pub(crate) fn horizon(&self) -> Option<usize> {
        self.given.horizon
    }

    pub(crate) fn seed(&self) -> u64 {
        self.given.seed.unwrap_or_default()
    }

    pub(crate) fn cell(&self) -> Option<CellKind> {
        self.given.cell
    }

    /// Whether the user has asked for a number of copies of the best model, in place of a choice of
    /// several.
    pub(crate) fn wants_copies(&self) -> bool {
        self.given.ensemble.is_some()
    }

    /// Whether the user's options make the final model an ensemble.
    pub(crate) fn wants_ensemble(&self) -> bool {
        self.given.only(|group| group == OptionGroup::Ensembles) != Config::default()
    }

    pub(crate) fn entrant(&self, proposal: Proposal) -> Entrant {
        self.laid_over(proposal.to_config())
    }

    /// The user's options without those that a baseline can do without. It has no training, and any
    /// NG-RC can repeat the rows that it taps. So only the options of other kinds of model rule it
    /// out.
    fn held_for_a_baseline(&self) -> Config {
        let applies = |group| !matches!(group, OptionGroup::Training | OptionGroup::Taps);
        Config {
            cell: self.held.cell.filter(|&cell| cell != CellKind::Ngrc),
            ..self.held.only(applies)
        }
    }

    /// Whether this model does all that the user's options ask. A baseline may not. It can then win
    /// against a model that does, but not stand in for one that cannot be fitted.
    pub(crate) fn is_met_by(&self, entrant: &Entrant) -> bool {
        let but_for_seed = Config {
            seed: None,
            ..self.held.clone()
        };
        entrant.config.baseline.is_none() || but_for_seed == self.held_for_a_baseline()
    }

    /// The proposed options with the user's laid over them.
    pub(crate) fn laid_over(&self, proposed: Config) -> Entrant {
        if proposed.baseline.is_some() {
            let config = self.held_for_a_baseline().or(proposed);
            return Entrant { config };
        }
        let mut config = self.held.at_point(self.adapted(proposed));
        if config.patch.is_some() {
            // A field has neither, unless the user asks and it is refused.
            config.bounded = self.given.bounded;
            config.pad_history = self.given.pad_history;
        }
        // Without a seed of its own, a member would get another, and so weights that were never
        // tried.
        config.seed.get_or_insert_default();
        Entrant { config }
    }

    /// The proposed options without those that the user's options rule out.
    fn adapted(&self, mut proposed: Config) -> Config {
        let held = &self.held;
        if self.data.task == Task::Estimate {
            // Open-loop errors are in scaled units, so all models need one scaler.
            proposed.scaler = None;
            proposed.learn = Some(Learn::Value);
        }
        if held.density.is_some() || held.custom_topology.is_some() {
            proposed.topology = None;
        }
        let cell = held.cell.or(proposed.cell).unwrap_or_default();
        match cell.options().common {
            CommonOptions::Units(units) if !units.is_leaky => proposed.leak_rate = None,
            CommonOptions::None if proposed.cell == Some(CellKind::Esn) => {
                proposed = proposed.only(|group| group != OptionGroup::Units);
            }
            _ => {}
        }
        // A leak rate for each unit says how many units there are.
        if let Some(rates @ [_, _, ..]) = held.leak_rate.as_ref().map(|rate| rate.rates()) {
            proposed.units = Some(rates.len());
        }
        proposed
    }

    /// The entrant's plan. The inner error says why this model is not possible, though others may
    /// be. The outer one is a value that the user gave out of range, which no model can have.
    pub(crate) fn plan(&self, entrant: &Entrant) -> Result<Result<Plan>> {
        match entrant.config.resolve(&self.goal, &self.outline) {
            Err(error @ Error::Core(resdag_core::Error::Invalid { field, .. }))
                if OptionInfo::named(field).is_some() =>
            {
                Err(error)
            }
            outcome => Ok(outcome.map(|resolved| resolved.plan)),
        }
    }

    /// The final model: the one chosen trial, or an ensemble of them. Their options are complete,
    /// so each member gets the plan that was tried, with the penalty that was found. The members of
    /// a deterministic system's model share their feedback, so that the forecast is one trajectory.
    pub(crate) fn final_model(&self, chosen: &[Trial], is_deterministic: bool) -> Result<Resolved> {
        let mut ensemble = self.given.only(|group| group == OptionGroup::Ensembles);
        let best = &chosen[0].config;
        let is_single = chosen.len() == 1 && !self.wants_ensemble();
        if is_deterministic && !is_single {
            ensemble
                .ensemble_feedback
                .get_or_insert(EnsembleFeedback::Joint);
        }
        if is_single || self.wants_copies() {
            return ensemble.or(best.clone()).resolve(&self.goal, &self.outline);
        }
        ensemble.combine.get_or_insert(Combine::Median);
        let own_options = |trial: &Trial| trial.config.only(|group| !group.is_for_whole_ensemble());
        ensemble.members = Some(chosen.iter().map(own_options).collect());
        ensemble
            .or(best.only(OptionGroup::is_for_whole_ensemble))
            .resolve(&self.goal, &self.outline)
    }

    /// The user's options as one plain model, for data that is too short to hold any rows out.
    /// Resolving and fitting it say what is wrong, if anything is.
    pub(crate) fn unvalidated_model(&self) -> Result<Resolved> {
        let of_taps = self.given.only(|group| group == OptionGroup::Taps);
        let is_smoothed = self.given.learning == Some(Learning::Smoothing);
        let cell = if of_taps == Config::default() && !is_smoothed {
            CellKind::Esn
        } else {
            CellKind::Ngrc
        };
        let config = Config {
            cell: self.given.cell.or(Some(cell)),
            bounded: self.held.bounded,
            ..self.given.clone()
        };
        config.resolve(&self.goal, &self.outline)
    }
}
