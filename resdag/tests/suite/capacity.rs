//! Capacities and ranks, against closed forms.

use resdag::core::random::Stream;
use resdag::prelude::*;
use resdag::{Capacities, CapacityOptions};

use crate::support::*;

fn of_reservoir(config: impl Into<Config>) -> Capacities {
    let reservoir = config
        .into()
        .reservoir_on(&[noise(50, 1, 0)], &engine())
        .unwrap();
    reservoir.capacities(&CapacityOptions::default()).unwrap()
}

#[test]
fn a_linear_reservoir_has_its_rank_as_memory_and_nothing_else() {
    let found = of_reservoir(
        Esn::new(12)
            .activation(Activation::Identity)
            .spectral_radius(0.7),
    );
    assert_eq!((found.rank, &found.by_degree[1..]), (12, &[0.0; 2][..]));
    assert_close(&[found.total], &[12.0], 0.01, "memory");
}

#[test]
fn taps_have_one_capacity_for_each_monomial_and_forget_those_that_are_shared() {
    let quadratic = of_reservoir(Ngrc::new().delays(3).stride(2));
    assert_close(&quadratic.by_degree, &[3.0, 6.0, 0.0], 0.01, "degrees");
    assert_close(
        &quadratic.memory[..6],
        &[1.0, 0.0, 1.0, 0.0, 1.0, 0.0],
        1e-6,
        "memory",
    );
    let linear = of_reservoir(Ngrc::new().delays(10).degree(1));
    assert_eq!(linear.kernel_rank, 10);
    assert_eq!(
        linear.generalisation_rank,
        Some(10 - Capacities::SHARED_ROWS)
    );
}

#[test]
fn measured_states_may_come_from_inputs_of_any_law() {
    let mut stream = Stream::new(0, "inputs", 0);
    let normal = stream.normals(20_000);
    let signs = Vec::from_iter(normal.iter().map(|value| value.signum()));
    for input in [normal, signs] {
        let at = |row: usize, delay: usize| 5.0 + input[row.saturating_sub(delay)];
        let centred = |row, delay| at(row, delay) - 5.0;
        // Half of the first state's variance is noise.
        let rows = (0..input.len()).map(|row| {
            [
                at(row, 1) + stream.normal(),
                centred(row, 0) * centred(row, 2),
            ]
        });
        let states = Series::from_rows(&Vec::from_iter(rows)).unwrap();
        let found =
            Capacities::of(&states, &input, &CapacityOptions::default(), &engine()).unwrap();
        assert_close(&found.by_degree, &[0.5, 1.0, 0.0], 0.03, "degrees");
        let short = Capacities::of(
            &states.slice(..50),
            &input[..50],
            &CapacityOptions::default(),
            &engine(),
        );
        assert_refused(short, &["chance"]);
    }
}
