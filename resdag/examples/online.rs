//! Online learning: the system changes, and only the model that goes on learning follows it.

use resdag::prelude::*;
use resdag::{Parameters, Streamer};

fn late_error(mut streamer: Streamer, data: &Series) -> resdag::Result<f64> {
    let mut predictions = Vec::new();
    for row in data.rows() {
        predictions.extend_from_slice(streamer.push(row)?);
    }
    let predictions = Series::new(predictions, data.width())?;
    let half = data.len() / 2;
    nrmse(
        &predictions.slice(half..data.len() - 1),
        &data.slice(half + 1..),
    )
}

fn main() -> resdag::Result<()> {
    let before = Lorenz::default().generate(3_000)?;
    let after = Lorenz {
        rho: 45.0,
        ..Lorenz::default()
    }
    .generate(6_000)?;
    let model = Esn::new(200).learning(Learning::Rls).fit(&before)?;
    let fixed = late_error(model.streamer(), &after)?;
    let learning = late_error(
        model.learner(&Parameters::default().with("forgetting", 0.999))?,
        &after,
    )?;
    println!("One-step NRMSE: {fixed:.4} as fitted, {learning:.4} while learning");
    assert!(learning < fixed / 10.0);
    Ok(())
}
