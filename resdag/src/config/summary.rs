use crate::{CellKind, Config};

impl Config {
    /// The kind and size of the model in a few words, such as "an ESN of 500 units".
    pub fn summary(&self) -> String {
        if let Some(patch) = &self.patch {
            let patch = Vec::from_iter(patch.iter().map(usize::to_string)).join(" × ");
            return format!(
                "{} for each patch of {patch}",
                Self {
                    patch: None,
                    ..self.clone()
                }
                .summary()
            );
        }
        let taps = |delays: usize| format!("{delays} tap{}", if delays == 1 { "" } else { "s" });
        match (&self.members, self.delays, self.degree) {
            (Some(members), ..) => format!("an ensemble of {} models", members.len()),
            _ if self.is_last_value() => "the last value".into(),
            (_, Some(delays), Some(1)) => format!("a linear autoregression of {}", taps(delays)),
            (_, Some(delays), Some(degree)) => {
                format!("an NG-RC of {} and degree {degree}", taps(delays))
            }
            _ => match (
                &self.nodes,
                self.cell.unwrap_or_default(),
                self.layers.unwrap_or(1),
                self.units,
            ) {
                (Some(nodes), ..) => format!("a graph of {} nodes", nodes.len()),
                (_, cell, layers, units) => {
                    let kind = if cell == CellKind::Esn {
                        "an ESN".into()
                    } else {
                        format!("a reservoir of kind {cell}")
                    };
                    let layers = if layers > 1 {
                        format!("{layers} layers of ")
                    } else {
                        String::new()
                    };
                    kind + &units
                        .map(|units| format!(" of {layers}{units} units"))
                        .unwrap_or_default()
                }
            },
        }
    }
}
