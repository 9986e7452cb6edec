//! Compares faer with OpenBLAS. It is a program of its own so that `cargo xtask` builds without OpenBLAS.

use anyhow::Result;
use resdag::BackendKind;

fn main() -> Result<()> {
    let report =
        xtask::cross_validate::run(&[BackendKind::Faer.engine()?, BackendKind::Blas.engine()?])?;
    println!("{report}\nblas: {}", BackendKind::Blas.description());
    report.verdict()
}
