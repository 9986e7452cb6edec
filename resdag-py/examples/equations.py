"""Recovers the Lorenz equations from noisy rows: smoothing takes the noise out, and sparse learning finds the terms."""

import numpy as np
import resdag_rs as rd

STEP = 0.005
TRUE_RATES: list[dict[str, float]] = [
    {"x1": -10, "x2": 10},
    {"x1": 28, "x2": -1, "x1*x3": -1},
    {"x3": -8 / 3, "x1*x2": 1},
]

clean = rd.generate("lorenz", 6000, dt=STEP)
noisy = clean + np.random.default_rng(0).normal(0, 0.01, clean.shape) * clean.std(axis=0)
smoothed = rd.fit(noisy, cell="ngrc", delays=1, degree=3, cumulative=True, learning="smoothing").denoise(noisy)

# The rates come from the raw rows, since their noise is white and no further term can explain it. The small errors
# of smoothed rates follow the state, and would get terms of their own.
rates = (noisy[2:] - noisy[:-2]) / (2 * STEP)
model = rd.fit(smoothed[1:-1], rates, learning="sparse")

for column, equation in enumerate(model.equations(), 1):
    print(f"dx{column}/dt = {equation}")

names = model.reservoir.feature_names
found = model.export()["readout_weight"]
expected = np.array([[truth.get(name, 0) for name in names] for truth in TRUE_RATES])
np.testing.assert_allclose(found, expected, rtol=0.03)
