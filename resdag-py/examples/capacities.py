"""How a reservoir's capacity moves between memory and nonlinearity with its spectral radius (Dambre et al. 2012)."""

import numpy as np
import resdag_rs as rd

UNITS = 30

inputs = np.random.default_rng(0).uniform(-1, 1, 1000)
results = {}
print("radius  capacity of degree 1 to 5")
for radius in (0.1, 0.5, 0.9, 3.0):
    esn = rd.ESN(UNITS, spectral_radius=radius, input_scaling=0.3, bias_scaling=0, scaler="none")
    results[radius] = esn.reservoir(inputs).capacities(max_degree=5, rows=20_000)
    print(f"{radius:<8}{results[radius].by_degree.round(2)}")

memory = {radius: found.by_degree[0] for radius, found in results.items()}
assert memory[0.1] < memory[0.5] < memory[0.9], "memory grows towards the edge of stability"
assert results[3.0].total < results[0.9].total / 2, "beyond that edge the state no longer follows its input"
for radius in (0.1, 0.5, 0.9):
    assert 0.7 * UNITS < results[radius].total < 1.01 * UNITS, "the total is bounded by the units"
    assert results[radius].by_degree[1::2].sum() < 0.1, "tanh without a bias has no even degrees"
