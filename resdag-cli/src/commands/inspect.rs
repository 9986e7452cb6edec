use std::fmt::Write;
use std::path::PathBuf;

use anyhow::Result;
use resdag::{Config, Engine, FitReport, LeakRate, Model, relaxation_time};
use serde_json::json;

use super::load;
use crate::output::{report, say};

#[derive(clap::Args)]
pub struct Inspect {
    /// The model file
    model: PathBuf,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

impl Inspect {
    pub fn run(self, engine: &Engine) -> Result<()> {
        let model = load(&self.model, engine)?;
        // The rest of the report is still worth having.
        let radius = model.reservoir().spectral_radius().inspect_err(|error| say(format_args!("warning: {error}")));
        let (radius, columns) = (radius.ok().flatten(), model.columns());
        let json = json!({
            "config": model.config(),
            "columns": columns.feedback(),
            "drivers": columns.drivers(),
            "targets": columns.targets(),
            "spectral_radius": radius,
            "fit": model.report(),
            "warnings": model.warnings().iter().map(ToString::to_string).collect::<Vec<_>>(),
        });
        report(self.json, &json, describe(&model, radius)?.trim_end())
    }
}

pub(super) fn describe_cell(config: &Config) -> String {
    match (config.units, config.delays, config.degree) {
        (Some(units), ..) => format!("an ESN of {units} units"),
        (_, Some(delays), Some(degree)) => format!("an NG-RC of {delays} taps and degree {degree}"),
        _ => "a model".into(),
    }
}

pub(super) fn describe_fit(FitReport { rows, series, ridge, validation, .. }: &FitReport) -> String {
    let origin = if *series > 1 { format!(" of {series} series") } else { String::new() };
    let chosen = if validation.is_some() { ", chosen on held-out rows" } else { "" };
    format!("{rows} rows{origin} with ridge {ridge:e}{chosen}")
}

fn describe(model: &Model, radius: Option<f64>) -> Result<String> {
    let (config, columns, fit) = (model.config(), model.columns(), model.report());
    let supplied = if fit.supplied_weights { ", on supplied weights" } else { "" };
    let mut facts = vec![("Model", format!("{}{supplied}", describe_cell(config)))];
    let roles = [("Columns", columns.feedback()), ("Drivers", columns.drivers()), ("Targets", columns.targets())];
    facts.extend(roles.into_iter().filter(|role| !role.1.is_empty()).map(|(role, names)| (role, names.join(", "))));
    facts.extend(radius.map(|radius| ("Spectral radius", format!("{radius:.8} (measured)"))));
    if let Some(LeakRate::Shared(rate @ ..1.0)) = config.leak_rate {
        facts.push(("Relaxation time", format!("{:.2} rows", relaxation_time(rate))));
    }
    facts.push(("Fitted to", describe_fit(fit)));
    facts.push(("Readout", format!("{} features, solved by {}", fit.features, fit.solver)));
    facts.extend(model.warnings().iter().map(|warning| ("Warning", warning.to_string())));

    let mut text = String::new();
    for (name, fact) in facts {
        writeln!(text, "{name:<17}{fact}")?;
    }
    if let Some(validation) = &fit.validation {
        write!(text, "\nErrors on {} held-out rows", validation.rows)?;
        if validation.origins > 0 {
            write!(text, ", from {} forecasts of {} rows", validation.origins, validation.horizon)?;
        }
        writeln!(text, ":\n  ridge   error")?;
        for candidate in &validation.candidates {
            let mark = if candidate.ridge == fit.ridge { "  chosen" } else { "" };
            writeln!(text, "  {:<8e}{:.3e}{mark}", candidate.ridge, candidate.error)?;
        }
    }
    write!(text, "\nOptions, as a file for --config:\n{}", config.to_toml()?)?;
    Ok(text)
}
