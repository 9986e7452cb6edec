//! A deep ESN on the Mackey–Glass series, and its graph.

use resdag::Diagram;
use resdag::prelude::*;

fn main() -> resdag::Result<()> {
    let (train, test) = MackeyGlass::default().generate(4_500)?.split_at(4_000);
    let model = Esn::deep(3, 150).leak_rate(0.4).fit(&train)?;
    let error = nrmse(&model.forecast(&train, test.len())?, &test)?;
    println!(
        "{}NRMSE over {} steps: {error:.4}",
        model.diagram(Diagram::Mermaid),
        test.len()
    );
    assert!(error < 0.05);
    Ok(())
}
