use std::fmt::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use resdag::{
    Config, Diagram, Engine, FitReport, LeakRate, Learning, Model, Ridge, relaxation_time,
};
use resdag_table::counted;
use serde_json::json;

use crate::Usage;
use crate::model_options::choice;
use crate::output::{has_extension, print_with, report, say};
use crate::table_options::{TableOptions, reader, tell};

#[derive(clap::Args)]
pub struct Inspect {
    /// A model file, or a table
    file: PathBuf,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Print a model's graph, as text for Mermaid or Graphviz
    #[arg(long, value_name = "LANGUAGE", value_parser = choice::<Diagram>(), conflicts_with = "json")]
    graph: Option<Diagram>,
    #[command(flatten)]
    table: TableOptions,
}

/// A safetensors file starts with the length of its header, which is JSON.
fn is_model(bytes: &[u8]) -> bool {
    bytes.get(5..9) == Some(b"\0\0\0{")
}

impl Inspect {
    pub fn run(self, engine: &Engine) -> Result<()> {
        let reader = reader(&self.table.0, None, engine)?;
        let (label, bytes) = reader.bytes_of(&self.file)?;
        if !is_model(&bytes) && !has_extension(&self.file, "safetensors") {
            ensure!(
                self.graph.is_none(),
                Usage("--graph applies to a model file; fit the graph first".into())
            );
            let (summary, outcome) = reader.parse(&label, &bytes)?.summary()?;
            report(self.json, &serde_json::to_value(&summary)?, &summary)?;
            tell(&outcome?);
            return Ok(());
        }
        let model = Model::from_bytes(&bytes, engine).context(label)?;
        if let Some(language) = self.graph {
            return print_with(|out| out.write_all(model.diagram(language).as_bytes()));
        }
        // The rest of the report is still worth having.
        let radius = model
            .reservoir()
            .spectral_radius()
            .inspect_err(|error| say(format_args!("warning: {error}")));
        let radius = radius.ok().flatten();
        let columns = model.columns();
        let json = json!({
            "config": model.config(),
            "columns": columns.feedback(),
            "drivers": columns.drivers(),
            "targets": columns.targets(),
            "classes": model.classes(),
            "equations": model.equations().ok(),
            "spectral_radius": radius,
            "fit": model.report(),
            "warnings": model.warnings().iter().map(ToString::to_string).collect::<Vec<_>>(),
        });
        report(self.json, &json, describe(&model, radius)?.trim_end())
    }
}

pub(super) fn describe_fit(model: &Model) -> String {
    let FitReport {
        rows,
        series,
        ridge,
        validation,
        selection,
        members,
        ..
    } = model.report();
    let rows = counted(*rows, "row");
    if let Some(learning) = model
        .config()
        .learning
        .filter(|&learning| learning != Learning::Ridge)
    {
        return match learning {
            Learning::Smoothing => format!("{rows} and their clean path"),
            Learning::Sparse => rows,
            _ => format!("{rows} by {}", learning.to_string().to_uppercase()),
        };
    }
    if model.is_for_sequences() {
        let outputs = model.classes().map_or("numbers".into(), |classes| {
            format!("{} classes", classes.len())
        });
        let chosen = if selection.is_some() || validation.is_some() {
            ", chosen by leaving one out"
        } else {
            ""
        };
        return format!("{series} series and their {outputs}, with ridge {ridge:e}{chosen}");
    }
    let mut origin = if *series > 1 {
        format!(" of {series} series")
    } else {
        String::new()
    };
    if let Some(classes) = model.classes() {
        origin += &format!(" and their {} classes", classes.len());
    }
    let penalty = if let Some(mixture) = model.mixture() {
        describe_seasons(&mixture.seasons)
    } else if members.is_empty() && model.config().baseline.is_none() {
        format!(" with ridge {ridge:e}")
    } else {
        String::new()
    };
    let chosen = match (selection, validation) {
        (Some(selection), _) => {
            format!(", chosen from {} on held-out rows", selection.trials.len())
        }
        (None, Some(_)) if members.is_empty() => ", chosen on held-out rows".into(),
        _ => String::new(),
    };
    format!("{rows}{origin}{penalty}{chosen}")
}

fn describe_seasons(seasons: &[usize]) -> String {
    let periods = Vec::from_iter(seasons.iter().map(usize::to_string)).join(" and ");
    match seasons.len() {
        0 => String::new(),
        1 => format!(" with a season of {periods} rows"),
        _ => format!(" with seasons of {periods} rows"),
    }
}

/// The options in which the models of the portfolio differ.
fn describe_trial(config: &Config) -> String {
    let leak = config
        .leak_rate
        .as_ref()
        .and_then(|rate| rate.rates().first().copied());
    let count = |count: Option<usize>| count.map(|count| count as f64);
    let numbers = [
        ("radius", config.spectral_radius),
        ("leak", leak),
        ("input", config.input_scaling),
        ("bias", config.bias_scaling),
        ("stride", count(config.stride.filter(|&stride| stride > 1))),
        ("driver lead", count(config.driver_lead)),
    ];
    let mut parts = vec![config.summary()];
    parts.extend(
        numbers
            .into_iter()
            .filter_map(|(name, value)| Some(format!("{name} {}", value?))),
    );
    parts.extend(config.learn.map(|learn| learn.to_string()));
    if let Some(Ridge::Fixed(ridge)) = config.ridge {
        parts.push(format!("ridge {ridge:e}"));
    }
    parts.join(", ")
}

fn describe_equations(model: &Model, equations: &[String]) -> String {
    const MOST_CHARACTERS: usize = 3_000;
    if equations.iter().map(String::len).sum::<usize>() > MOST_CHARACTERS {
        return "\nIts equations are long; --json has them.\n".into();
    }
    let columns = model.columns();
    let next = if columns.targets().is_empty() {
        "next "
    } else {
        ""
    };
    let line = |(name, equation)| format!("  {next}{name} = {equation}\n");
    let lines = String::from_iter(columns.outputs().into_iter().zip(equations).map(line));
    format!("\nEquations:\n{lines}")
}

fn describe(model: &Model, radius: Option<f64>) -> Result<String> {
    let config = model.config();
    let columns = model.columns();
    let fit = model.report();
    let supplied = if fit.supplied_weights {
        ", on supplied weights"
    } else {
        ""
    };
    let mut facts = vec![("Model", format!("{}{supplied}", config.summary()))];
    let roles = [
        ("Columns", columns.feedback()),
        ("Drivers", columns.drivers()),
        (
            if model.classes().is_some() {
                "Classes"
            } else {
                "Targets"
            },
            columns.targets(),
        ),
    ];
    let listed = |role, names: &[String]| {
        if role == "Classes" {
            names.join(", ")
        } else {
            resdag_table::listed(names)
        }
    };
    facts.extend(
        roles
            .iter()
            .filter(|role| !role.1.is_empty())
            .map(|(role, names)| (*role, listed(*role, names))),
    );
    facts.extend(radius.map(|radius| ("Spectral radius", format!("{radius:.8} (measured)"))));
    if let Some(LeakRate::Shared(rate @ ..1.0)) = config.leak_rate {
        facts.push((
            "Relaxation time",
            format!("{:.2} rows", relaxation_time(rate)),
        ));
    }
    facts.push(("Fitted to", describe_fit(model)));
    if let Some(noise) = model.noise() {
        let columns = model.columns().feedback().into_iter().zip(noise);
        let each = columns.map(|(name, deviation)| format!("{deviation:.2e} in {name}"));
        facts.push(("Noise", Vec::from_iter(each).join(", ")));
    }
    let is_ridge =
        config.learning.unwrap_or_default() == Learning::Ridge && config.baseline.is_none();
    let solver = if is_ridge {
        format!(", solved by {}", fit.solver)
    } else {
        String::new()
    };
    facts.push(match model.mixture() {
        Some(mixture) => {
            let shares = mixture.shares.iter();
            let shares = shares.map(|(member, share)| format!("{member} {:.0}%", 100.0 * share));
            ("Members", Vec::from_iter(shares).join(", "))
        }
        None => ("Readout", format!("{} features{solver}", fit.features)),
    });
    facts.extend(
        model
            .warnings()
            .iter()
            .map(|warning| ("Warning", warning.to_string())),
    );

    let mut text = String::new();
    for (name, fact) in facts {
        writeln!(text, "{name:<17}{fact}")?;
    }
    if let Ok(equations) = model.equations() {
        text += &describe_equations(model, &equations);
    }
    if let Some(validation) = &fit.validation {
        write!(text, "\nErrors on {} held-out rows", validation.rows)?;
        if validation.origins > 0 {
            write!(
                text,
                ", from {} of {}",
                counted(validation.origins, "forecast"),
                counted(validation.horizon, "row")
            )?;
        }
        writeln!(text, ":\n  ridge   error")?;
        for candidate in &validation.candidates {
            let mark = if candidate.ridge == fit.ridge {
                "  chosen"
            } else {
                ""
            };
            writeln!(
                text,
                "  {:<8e}{:.3e}{mark}",
                candidate.ridge, candidate.error
            )?;
        }
    }
    if let Some(selection) = &fit.selection {
        writeln!(
            text,
            "\nModels tried, by their error on held-out rows (* chosen):"
        )?;
        for trial in &selection.trials {
            writeln!(
                text,
                "{} {:<9.3e} {}",
                if trial.is_chosen { '*' } else { ' ' },
                trial.error,
                describe_trial(&trial.config)
            )?;
        }
    }
    write!(
        text,
        "\nOptions, as a file for --config:\n{}",
        config.to_toml()?
    )?;
    Ok(text)
}
