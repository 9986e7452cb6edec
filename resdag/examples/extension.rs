//! A cell, a transform and a topology of one's own.

use resdag::core::random::Stream;
use resdag::core::{Cell, Step};
use resdag::prelude::*;
use resdag::{Error, Weights};

/// Running averages of one input, over 1, 2, 4, … rows.
struct Averages(usize);

impl Cell<f64> for Averages {
    fn input_width(&self) -> usize {
        1
    }

    fn state_width(&self) -> usize {
        self.0
    }

    fn output_width(&self) -> usize {
        self.0
    }

    fn step(&self, step: Step<'_, f64>) {
        for (average, level) in step.state.iter_mut().zip(0..) {
            *average += (step.input[0] - *average) / 2f64.powi(level);
        }
        step.output.copy_from_slice(step.state);
    }
}

/// Unit i is fed by units 2i and 2i + 1.
fn de_bruijn(units: usize, stream: &mut Stream) -> resdag::core::Result<Weights> {
    Weights::from_triplets(
        units,
        units,
        (0..2 * units).map(|link| (link / 2, link % units, stream.weight().into())),
    )
}

fn main() -> resdag::Result<()> {
    let (train, test) = MackeyGlass::default().generate(3_100)?.split_at(3_000);
    let reservoir = Esn::new(200).leak_rate(0.5).custom_topology(de_bruijn);
    let network = Network::new([
        Node::custom("averages", &["feedback"], Averages(6)),
        Node::function("sines", &["averages"], [6, 6], |x, y| {
            y.iter_mut().zip(x).for_each(|(y, x)| *y = x.sin())
        }),
        Node::cell("reservoir", &["sines"], reservoir.clone()),
        Node::readout("next", &["averages", "reservoir"]),
    ]);
    let model = network.fit(&train)?;
    let error = nrmse(&model.forecast(&train, test.len())?, &test)?;
    println!("NRMSE over {} steps: {error:.4}", test.len());
    assert!(error < 0.1);

    // A file holds weights, so any topology saves; it cannot hold code.
    reservoir.fit(&train)?.to_bytes()?;
    assert!(matches!(model.to_bytes(), Err(Error::Unsavable { .. })));
    Ok(())
}
