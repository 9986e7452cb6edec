use anyhow::Result;
use resdag::{BackendKind, Cluster, Engine};
use serde_json::json;

use crate::output::report;

#[derive(clap::Args)]
pub struct Info {
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

impl Info {
    pub fn run(self, engine: &Engine) -> Result<()> {
        let backends = Vec::from_iter(BackendKind::built().map(BackendKind::description));
        let version = env!("CARGO_PKG_VERSION");
        let ranks = engine.ranks().size();
        let simd = engine.simd().to_string();
        let threads = engine.threads();
        let json = json!({
            "version": version, "backends": backends, "backend": engine.name(), "simd": simd, "threads": threads,
            "ranks": ranks, "mpi": Cluster::HAS_MPI,
        });
        let backends = backends.join("; ");
        let in_use = engine.name();
        let mpi = if Cluster::HAS_MPI { "with" } else { "without" };
        let text = format!(
            "Version   {version}\n\
             Backends  {backends}\n\
             In use    {in_use}\n\
             SIMD      {simd}\n\
             Threads   {threads}\n\
             Ranks     {ranks}, in a build {mpi} MPI"
        );
        report(self.json, &json, text)
    }
}
