use std::path::PathBuf;

use anyhow::Result;
use resdag::{Engine, EspOptions, LyapunovOptions, kaplan_yorke_dimension};
use serde_json::json;

use super::fit::fitted;
use super::{DataAndModel, short_name};
use crate::output::{Files, report, say};
use crate::plot::PlotFile;

/// The ESP index is taken over the last quarter of at most this many rows.
const ESP_ROWS: usize = 2_000;

#[derive(clap::Args)]
pub struct Diagnose {
    /// The time between rows, which sets the unit of the Lyapunov exponents
    #[arg(long, value_name = "NUMBER", default_value_t = LyapunovOptions::default().dt)]
    dt: f64,
    /// The number of Lyapunov exponents [default: one for each column, from 3 to 16]
    #[arg(long, value_name = "N")]
    exponents: Option<usize>,
    /// The closed-loop steps that they are averaged over
    #[arg(long, value_name = "N", default_value_t = LyapunovOptions::default().steps)]
    steps: usize,
    /// The longest delay in the memory capacity [default: 100, or more while they add to it]
    #[arg(long, value_name = "ROWS")]
    max_delay: Option<usize>,
    /// Draw a run of those steps beside the data, to this .png or .svg file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: DataAndModel,
}

/// A measure that does not apply to this model, or fails on it, leaves the others standing.
fn unless_it_fails<T>(name: &str, outcome: resdag::Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error @ resdag::Error::Core(resdag::core::Error::Invalid { .. })) => Err(error.into()),
        outcome => Ok(outcome
            .inspect_err(|error| say(format_args!("No {name}: {error}")))
            .ok()),
    }
}

impl Diagnose {
    pub fn run(self, engine: &Engine) -> Result<()> {
        let plot = PlotFile::new(
            self.plot.as_deref(),
            &mut Files::reading(self.input.files()),
        )?;
        let (model, data) = match self.input.saved(engine)? {
            Some(saved) => saved,
            None => {
                let mut training = self.input.described(engine)?;
                if training.config.is_automatic() {
                    // A direct model has no dynamics to look at.
                    training.config.direct = Some(false);
                }
                training.data.only()?;
                (fitted(&training, false, engine)?, training.data)
            }
        };
        let series = &data.only()?.series;
        let reservoir = model.reservoir();
        let options = LyapunovOptions {
            exponents: self.exponents,
            steps: self.steps,
            dt: self.dt,
        };
        let exponents = unless_it_fails(
            "Lyapunov spectrum",
            model.lyapunov_spectrum(series, &options),
        )?;
        let dimension = exponents.as_deref().and_then(kaplan_yorke_dimension);
        let memory = match model.config().patch {
            Some(_) => None,
            None => unless_it_fails("memory capacity", reservoir.memory_capacity(self.max_delay))?,
        };
        let radius = unless_it_fails(
            "effective spectral radius",
            reservoir.effective_spectral_radius(series),
        )?
        .flatten();
        let recent = series.slice(series.len().saturating_sub(ESP_ROWS)..);
        let late = EspOptions {
            window: Some(recent.len().div_ceil(4)),
            ..EspOptions::default()
        };
        let has_state = reservoir.cell().is_ok_and(|cell| cell.state_width() > 0);
        let esp = if has_state {
            unless_it_fails("ESP index", reservoir.esp(&recent, &late))?.map(|esp| esp.index)
        } else {
            None
        };

        let conditional = match reservoir.cell() {
            Ok(cell) if cell.memory().is_none() => {
                let largest = LyapunovOptions {
                    exponents: Some(1),
                    ..options
                };
                let exponents = reservoir.conditional_exponents(series, &largest);
                unless_it_fails("conditional exponent", exponents)?.map(|own| own[0])
            }
            _ => None,
        };
        if let Some(plot) = plot {
            let title = format!(
                "{}: a run of {} rows",
                short_name(&self.input.data),
                self.steps
            );
            plot.write(resdag_plot::climate(title, &model, series, self.steps)?)?;
        }

        let listed = |values: &[f64]| {
            values
                .iter()
                .map(|value| format!("{value:.4}"))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let unit = match self.dt == 1.0 {
            true => "per row",
            false => "per unit of time",
        };
        let lines = [
            (
                "Lyapunov exponents",
                exponents
                    .as_deref()
                    .map(|own| format!("{} {unit}", listed(own))),
            ),
            (
                "Kaplan–Yorke dimension",
                dimension.map(|value| format!("{value:.3}")),
            ),
            (
                "Conditional exponent",
                conditional.map(|value| format!("{value:.4} {unit}")),
            ),
            ("Memory capacity", memory.map(|value| format!("{value:.2}"))),
            (
                "Effective spectral radius",
                radius.map(|value| format!("{value:.3}")),
            ),
            (
                "ESP index, late rows",
                esp.map(|value| format!("{value:.3e}")),
            ),
        ];
        let lines: Vec<_> = lines
            .into_iter()
            .filter_map(|(name, value)| Some(format!("{name:<27}{}", value?)))
            .collect();
        let json = json!({
            "lyapunov_exponents": exponents, "kaplan_yorke_dimension": dimension, "memory_capacity": memory,
            "effective_spectral_radius": radius, "esp_index": esp,
            "conditional_exponent": conditional,
        });
        report(self.json, &json, lines.join("\n"))
    }
}
