//! Fits an echo state network to the Lorenz system and forecasts it.

use resdag::prelude::*;

fn main() -> resdag::Result<()> {
    let data = Lorenz::default().generate(6_000)?;
    let (train, test) = data.split_at(5_000);
    let model = Esn::new(500).spectral_radius(0.9).seed(42).fit(&train)?;
    let forecast = model.forecast(&train, test.len())?;
    println!("valid for {} steps", valid_steps(&forecast, &test, 0.3)?);
    Ok(())
}
