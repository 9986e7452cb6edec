//! What a [`Config`] can do without data: be read, written and asked about.

use resdag_core::cell::CellKind;

use super::info::unknown_option;
use super::{BaselineKind, Config, Learning, OptionGroup, OptionInfo};
use crate::base::{Error, Result};

impl Config {
    /// Reads options from TOML, whose keys are the names of the fields. The text describes one
    /// model, so `cell` defaults to an ESN.
    ///
    /// # Errors
    /// Names a key that is unknown or whose value is of the wrong kind.
    pub fn from_toml(text: &str) -> Result<Self> {
        let mut config: Self = toml::from_str(text).map_err(Box::new)?;
        if config.is_automatic() {
            config.cell = Some(CellKind::Esn);
        }
        Ok(config)
    }

    /// The options that are set, as TOML that [`from_toml`](Self::from_toml) reads back.
    ///
    /// # Errors
    /// If TOML cannot hold a value.
    pub fn to_toml(&self) -> Result<String> {
        toml::to_string(self)
            .map_err(|error| Error::invalid("an option", error, "TOML cannot hold it"))
    }

    /// Sets an option by its name, from its value as it would be typed after a flag.
    ///
    /// ```
    /// let mut config = resdag::Config::default();
    /// config.set("patch", "4,8")?;
    /// assert_eq!(config.patch, Some(vec![4, 8]));
    /// # Ok::<(), resdag::Error>(())
    /// ```
    ///
    /// # Errors
    /// If there is no such option, or the text is not a value of its kind. Fitting checks the
    /// value's range.
    pub fn set(&mut self, name: &str, text: &str) -> Result<()> {
        let option = OptionInfo::named(name).ok_or_else(|| unknown_option(name))?;
        if option.is_parameter() {
            let Ok(setting) = text.parse();
            self.parameters.0.insert(name.into(), setting);
        } else if !self.set_field(name, text) {
            return Err(Error::invalid(
                option.name,
                format_args!("{text:?}"),
                format!("use {}", option.kind),
            ));
        }
        Ok(())
    }

    /// The names of the options that are set.
    pub fn given(&self) -> impl Iterator<Item = &'static str> + use<> {
        let mut names = self.given_fields();
        let parameters = self
            .parameters
            .0
            .keys()
            .filter_map(|name| OptionInfo::named(name));
        names.extend(parameters.map(|option| option.name));
        names.into_iter()
    }

    /// The same options, with any field that was set by name among the `parameters` moved to its
    /// place.
    pub(super) fn with_parameters_in_place(&self) -> Result<Self> {
        let mut config = self.clone();
        for (name, setting) in &self.parameters.0 {
            let option = OptionInfo::named(name).ok_or_else(|| unknown_option(name))?;
            if option.is_parameter() {
                continue;
            }
            if self.given_fields().contains(&option.name) {
                return Err(Error::invalid(
                    option.name,
                    "given twice",
                    "set it either by its own method or as a parameter",
                ));
            }
            config.parameters.0.remove(name);
            config.set(name, &setting.to_string())?;
        }
        Ok(config)
    }

    /// Whether fitting will choose the model, because there is no `cell`, `baseline`, `direct`,
    /// `weights`, `members`, `nodes`, `patch` or online or sparse `learning`.
    pub fn is_automatic(&self) -> bool {
        self.cell.is_none() && self.whole_model_option().is_none()
    }

    /// The name of a given option that settles the whole model, and so leaves nothing to search
    /// for.
    pub(super) fn whole_model_option(&self) -> Option<&'static str> {
        let has_own_learning = self
            .learning
            .is_some_and(|learning| !matches!(learning, Learning::Ridge | Learning::Smoothing));
        let options = [
            ("baseline", self.baseline.is_some()),
            ("direct", self.direct == Some(true)),
            (
                "weights",
                self.has_weights() || self.readout_arrays.is_some(),
            ),
            ("members", self.members.is_some()),
            ("nodes", self.nodes.is_some()),
            ("patch", self.patch.is_some()),
            ("learning", has_own_learning),
        ];
        options
            .into_iter()
            .find_map(|(name, is_given)| is_given.then_some(name))
    }

    /// The options of a direct model of the same columns.
    pub(crate) fn for_a_direct_model(&self, horizon: usize) -> Self {
        Self {
            direct: Some(true),
            horizon: Some(horizon.max(1)),
            ..self.only(|group| group == OptionGroup::Columns)
        }
    }

    /// The settled options of a model, with no rows left out at the start of a series.
    pub(crate) fn without_washout(&self) -> Self {
        let members = self.members.as_ref();
        Self {
            washout: self.washout.map(|_| 0),
            members: members.map(|all| all.iter().map(Self::without_washout).collect()),
            ..self.clone()
        }
    }

    /// Whether this is the model that repeats the last value, which automatic fitting may choose.
    pub fn is_last_value(&self) -> bool {
        self.baseline == Some(BaselineKind::LastValue)
    }
}
