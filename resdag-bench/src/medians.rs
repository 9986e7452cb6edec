//! The criterion suite's results as one table.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::measure::readable_time;
use crate::peers::BACKENDS;

/// Prints the medians in criterion's folder `results`, with the runners side by side.
///
/// # Errors
/// If there are none.
pub fn print_table(results: &Path) -> Result<()> {
    let runners = [BACKENDS[0], BACKENDS[1], "fused"];
    let mut table = BTreeMap::<String, BTreeMap<String, f64>>::new();
    for case in fs::read_dir(results).context("no benchmark has such a name")? {
        for runner in fs::read_dir(case?.path())? {
            let folder = runner?.path().join("new");
            let read = |name: &str| -> Result<Value> {
                Ok(serde_json::from_slice(&fs::read(folder.join(name))?)?)
            };
            let names = read("benchmark.json")?;
            let estimates = read("estimates.json")?;
            let name = |key: &str| {
                names[key]
                    .as_str()
                    .map(str::to_owned)
                    .context("criterion's names have changed")
            };
            let nanoseconds = estimates["median"]["point_estimate"]
                .as_f64()
                .context("criterion's estimates have changed")?;
            table
                .entry(name("group_id")?)
                .or_default()
                .insert(name("function_id")?, nanoseconds * 1e-9);
        }
    }
    println!(
        "\n| Benchmark | {} |\n|---|---|---|---|",
        runners.join(" | ")
    );
    for (case, times) in table {
        let cells = runners.map(|runner| {
            times
                .get(runner)
                .copied()
                .map(readable_time)
                .unwrap_or_default()
        });
        println!("| {case} | {} |", cells.join(" | "));
    }
    Ok(())
}
