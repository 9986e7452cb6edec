//! The generators by name.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use resdag_core::Parameters;

use crate::base::{Error, Result, Series};

macro_rules! systems {
    ($($(#[$meta:meta])* $name:ident),+) => {
        resdag_core::choice! {
            /// One of this module's generators.
            #[non_exhaustive]
            pub enum System {
                $(#[doc = concat!("[`", stringify!($name), "`](super::", stringify!($name), ").")] $(#[$meta])* $name,)+
            }
        }

        impl System {
            /// `steps` rows, with the generator's fields set by name.
            ///
            /// # Errors
            /// If it has no such field, or as its own `generate`.
            pub fn generate(self, steps: usize, settings: &Parameters) -> Result<Series> {
                match self {
                    $(Self::$name => self.changed::<super::$name>(settings)?.generate(steps),)+
                }
            }

            /// The generator's fields, with their defaults.
            pub fn defaults(self) -> Map<String, Value> {
                let defaults = match self {
                    $(Self::$name => json!(super::$name::default()),)+
                };
                defaults.as_object().cloned().unwrap_or_default()
            }
        }
    };
}

systems!(
    #[default]
    Lorenz,
    Rossler,
    MackeyGlass,
    Henon,
    Logistic,
    Narma,
    Lorenz96,
    DoubleScroll,
    Sines,
    KuramotoSivashinsky
);

impl System {
    fn changed<G: Serialize + DeserializeOwned>(self, settings: &Parameters) -> Result<G> {
        let mut fields = self.defaults();
        let names = Vec::from_iter(fields.keys().cloned()).join(", ");
        for (name, setting) in &settings.0 {
            let refusal =
                |cure| Error::invalid("a setting", format_args!("{name} = {setting}"), cure);
            let field = fields
                .get_mut(name)
                .ok_or_else(|| refusal(format!("{self} has only {names}")))?;
            // A seed may be beyond what a setting holds as a number.
            *field = setting
                .to_string()
                .parse()
                .map_err(|_| refusal("use a finite number".into()))?;
            serde_json::from_value::<G>(fields.clone().into())
                .map_err(|error| refusal(error.to_string()))?;
        }
        serde_json::from_value(fields.into())
            .map_err(|error| Error::invalid("a setting", error, "use its default"))
    }
}
