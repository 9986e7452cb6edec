use std::path::PathBuf;

use anyhow::{Result, ensure};
use resdag::{Capacities, CapacityOptions, Engine, Series};

use super::{DataAndModel, short_name};
use crate::Usage;
use crate::output::{Files, report};
use crate::plot::PlotFile;

#[derive(clap::Args)]
pub struct Capacity {
    /// Take the table as measured: this column is the random input, and the others are the states
    #[arg(long, value_name = "NAME", conflicts_with_all = ["model", "rows"])]
    measured_input: Option<String>,
    /// The highest degree of the functions of past inputs
    #[arg(long, value_name = "N", default_value_t = CapacityOptions::default().degree)]
    max_degree: usize,
    /// The longest delay [default: 100, or twice the states]
    #[arg(long, value_name = "ROWS")]
    max_delay: Option<usize>,
    /// The rows of a reservoir's run on random input [default: 100 for each state]
    #[arg(long, value_name = "N")]
    rows: Option<usize>,
    /// Draw the memory by delay to this .png or .svg file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// Print the report as JSON, with the memory at each delay
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: DataAndModel,
}

impl Capacity {
    pub fn run(self, engine: &Engine) -> Result<()> {
        let plot = PlotFile::new(
            self.plot.as_deref(),
            &mut Files::reading(self.input.files()),
        )?;
        let options = &CapacityOptions {
            degree: self.max_degree,
            delay: self.max_delay,
            rows: self.rows,
        };
        let capacities = match &self.measured_input {
            Some(name) => {
                let (states, input) = self.measured(name, engine)?;
                Capacities::of(&states, &input, options, engine)?
            }
            None => self.input.reservoir(engine)?.0.capacities(options)?,
        };
        report(
            self.json,
            &serde_json::to_value(&capacities)?,
            describe(&capacities),
        )?;

        let Some(plot) = plot else { return Ok(()) };
        let title = format!("{}: memory by rows of delay", short_name(&self.input.data));
        plot.write(resdag_plot::memory_by_delay(title, capacities.memory)?)
    }

    /// The table's states, and its column of this name.
    fn measured(&self, name: &str, engine: &Engine) -> Result<(Series, Vec<f64>)> {
        self.input
            .options
            .refuse_beside("--measured-input, which needs no model")?;
        let training = self.input.described(engine)?;
        let all = training.config.columns_in(&training.data.series())?;
        let table = all.feedback_of(&training.data.only()?.series)?;
        let names = all.feedback();
        let unknown = || {
            Usage(format!(
                "--measured-input is {name:?}; use one of {}",
                resdag_table::listed(&names)
            ))
        };
        let input = names
            .iter()
            .position(|own| own == name)
            .ok_or_else(unknown)?;
        ensure!(names.len() > 1, "the table has no states beside the input");
        let states = table
            .rows()
            .flat_map(|row| row[..input].iter().chain(&row[input + 1..]));
        Ok((
            Series::new(states.copied().collect(), names.len() - 1)?,
            table.column(input).collect(),
        ))
    }
}

fn describe(capacities: &Capacities) -> String {
    let mut lines = Vec::new();
    for (sum, degree) in capacities.by_degree.iter().zip(1..) {
        let remark = if capacities.cut_short.contains(&degree) {
            " or more; the search reached its limit"
        } else {
            ""
        };
        lines.push((format!("Degree {degree}"), format!("{sum:.2}{remark}")));
    }
    lines.push((
        "Total".into(),
        format!("{:.2} of at most {}", capacities.total, capacities.rank),
    ));
    lines.push((
        "Chance threshold".into(),
        format!("{:.4}", capacities.threshold),
    ));
    lines.push(("Kernel rank".into(), capacities.kernel_rank.to_string()));
    lines.extend(
        capacities
            .generalisation_rank
            .map(|rank| ("Generalisation rank".into(), rank.to_string())),
    );
    Vec::from_iter(
        lines
            .iter()
            .map(|(name, value)| format!("{name:<21}{value}")),
    )
    .join("\n")
}
