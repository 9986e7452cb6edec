//! The inference task of Gauthier et al. (2021): the Lorenz system's z from x and y, by an NG-RC of
//! 45 features.

use resdag::prelude::*;

fn main() -> resdag::Result<()> {
    let (train, test) = Lorenz {
        dt: 0.05,
        ..Lorenz::default()
    }
    .generate(1_315)?
    .split_at(415);
    let model = Ngrc::new()
        .delays(4)
        .stride(5)
        .scaler(ScalerKind::None)
        .ridge(0.05)
        .targets(["z"])
        .fit(&train)?;
    let truth = Series::from(Vec::from_iter(test.column(2)));
    let error = nrmse(&model.predict(&test)?.slice(15..), &truth.slice(15..))?;
    println!("{} features, NRMSE {error:.4}", model.report().features);
    assert!(error < 0.1);
    Ok(())
}
