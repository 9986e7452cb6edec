//! A model in a few words.

use resdag_core::cell::{CellKind, FILTERS};

use super::{BaselineKind, Config, Learning};

impl Config {
    /// The kind and size of the model in a few words, such as "an ESN of 500 units".
    pub fn summary(&self) -> String {
        if let Some(members) = &self.members {
            return format!("an ensemble of {} models", members.len());
        }
        if self.direct == Some(true) {
            return "a direct model".into();
        }
        let graph = match (self.baseline, &self.nodes, self.delays.zip(self.degree)) {
            (Some(BaselineKind::LastValue), ..) => "the last value".into(),
            (Some(BaselineKind::LastSeason), ..) => "the last season".into(),
            (_, Some(nodes), _) => format!("a graph of {} nodes", nodes.len()),
            (.., Some((delays, 1))) => format!("a linear autoregression of {}", taps(delays)),
            (.., Some((delays, degree))) => {
                format!("an NG-RC of {} and degree {degree}", taps(delays))
            }
            _ => self.reservoir_summary(),
        };
        if let Some(dilations) = &self.dilations {
            let has_filters = self.parameters.get(&FILTERS).is_ok_and(|count| count > 0.0);
            let filters = if has_filters && self.cell != Some(CellKind::Filters) {
                " and filters"
            } else {
                ""
            };
            let plural = if dilations.len() == 1 { "" } else { "s" };
            return format!("{graph}{filters} at {} dilation{plural}", dilations.len());
        }
        match self.learning {
            Some(Learning::Smoothing) => return format!("{graph}, with smoothing"),
            Some(Learning::Sparse) => return format!("{graph}, with a sparse readout"),
            _ => {}
        }
        match &self.patch {
            Some(sides) => {
                let sides = Vec::from_iter(sides.iter().map(usize::to_string));
                format!("{graph} for each patch of {}", sides.join(" × "))
            }
            None => graph,
        }
    }

    fn reservoir_summary(&self) -> String {
        let kind = match self.cell.unwrap_or_default() {
            CellKind::Esn => "an ESN".into(),
            cell => format!("a reservoir of kind {cell}"),
        };
        match (self.layers, self.units) {
            (Some(layers @ 2..), Some(units)) => {
                format!("{kind} of {layers} layers of {units} units")
            }
            (_, Some(units)) => format!("{kind} of {units} units"),
            (_, None) => kind,
        }
    }
}

fn taps(count: usize) -> String {
    if count == 1 {
        "1 tap".into()
    } else {
        format!("{count} taps")
    }
}
