//! Options that the resolver has yet to take.
//!
//! The resolver can read an option only by taking it, and [`Unread::finish`] refuses any that is
//! left. So no option can be ignored. What is taken collects in a second [`Config`], which
//! describes the same model again.

use resdag_core::{Parameter, Parameters};

use super::Config;
use super::info::refusal;
use crate::base::{Error, Result};

pub(super) struct Unread {
    /// The options that have not been taken.
    pub(super) given: Config,
    /// The options that have been taken, and the defaults that were written in their place.
    pub(super) settled: Config,
    /// The arrays and functions that the options say they were first given with.
    first_supplied: Option<String>,
}

/// One option of an [`Unread`], with the table's default for it, which is `()` if there is none.
pub(super) struct UnreadOption<'a, T, D> {
    pub(super) given: &'a mut Option<T>,
    pub(super) settled: &'a mut Option<T>,
    pub(super) default: D,
}

impl<T: Clone, D> UnreadOption<'_, T, D> {
    /// Takes the option, if it is given.
    pub(super) fn take(self) -> Option<T> {
        let value = self.given.take();
        if value.is_some() {
            self.settled.clone_from(&value);
        }
        value
    }

    /// Takes the option, or else settles it as `fallback`.
    pub(super) fn take_or(self, fallback: T) -> T {
        self.settled
            .insert(self.given.take().unwrap_or(fallback))
            .clone()
    }

    /// Takes the option and leaves it out of the settled ones, because the model holds it in
    /// another form.
    pub(super) fn consume(self) -> Option<T> {
        self.given.take()
    }

    pub(super) fn is_given(&self) -> bool {
        self.given.is_some()
    }
}

impl<T: Clone + PartialEq> UnreadOption<'_, T, T> {
    /// Takes the option, or else settles it as the table's default.
    pub(super) fn take_or_default(self) -> T {
        let default = self.default.clone();
        self.take_or(default)
    }

    /// As [`take_or_default`](Self::take_or_default), for a default that only says that a feature
    /// is off. Such a default stays out of the settled options, which keeps them short.
    pub(super) fn take_or_off(self) -> T {
        let default = self.default.clone();
        self.take().unwrap_or(default)
    }

    /// The default, for a model that can have no other value. The option is taken only if it says
    /// the same.
    pub(super) fn only_default(self) -> T {
        if self.given.as_ref() == Some(&self.default) {
            *self.settled = self.given.take();
        }
        self.default
    }
}

impl Unread {
    pub(super) fn new(given: &Config) -> Result<Self> {
        let mut options = Self {
            given: given.with_parameters_in_place()?,
            settled: Config::default(),
            first_supplied: None,
        };
        options.first_supplied = options.supplied().consume();
        Ok(options)
    }

    /// Adds these options where the user has given none.
    pub(super) fn suggest(&mut self, suggestions: Config) {
        self.given = std::mem::take(&mut self.given).or(suggestions);
    }

    /// Takes the wanted parameters, checks them and fills in their defaults.
    pub(super) fn take_parameters(&mut self, wanted: &[Parameter]) -> Result<Parameters> {
        let taken = self.given.parameters.settled(wanted)?;
        self.given
            .parameters
            .0
            .retain(|name, _| !taken.0.contains_key(name));
        self.settled.parameters.0.extend(taken.0.clone());
        Ok(taken)
    }

    /// Takes one parameter, as a number.
    pub(super) fn take_parameter(&mut self, wanted: Parameter) -> Result<f64> {
        Ok(self.take_parameters(&[wanted])?.get(&wanted)?)
    }

    /// Takes all that is left, for the members of an ensemble to take or refuse.
    pub(super) fn pass_on(&mut self) -> Config {
        std::mem::take(&mut self.given)
    }

    /// The settled options, unless any is left over. `subject` is what the refusal calls the model.
    pub(super) fn finish(self, subject: &str) -> Result<Config> {
        let supplied = self.settled.supplied_names();
        let mut wanted = self
            .first_supplied
            .iter()
            .flat_map(|names| names.split(", "));
        if let Some(missing) = wanted.find(|name| !supplied.contains(name)) {
            let reason = format!(
                "without {missing}; give that again, or leave out supplied for another model"
            );
            return Err(Error::inapplicable("supplied", reason));
        }
        if let Some(name) = self.given.given().next() {
            return Err(refusal(name, subject));
        }
        Ok(Config {
            supplied: (!supplied.is_empty()).then(|| supplied.join(", ")),
            ..self.settled
        })
    }
}
