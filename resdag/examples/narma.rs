//! NARMA-10: estimate the system's output from its input alone.

use resdag::datasets::Narma;
use resdag::prelude::*;

fn main() -> resdag::Result<()> {
    let (train, test) = Narma::default().generate(6_000)?.split_at(4_000);
    let model = Esn::new(400)
        .input_scaling(0.03)
        .bias_scaling(0.2)
        .targets(["y"])
        .fit(&train)?;
    let truth = Series::from(Vec::from_iter(test.column(1)));
    let error = nrmse(&model.predict(&test)?.slice(100..), &truth.slice(100..))?;
    println!("NRMSE {error:.3}");
    assert!(error < 0.2);
    Ok(())
}
