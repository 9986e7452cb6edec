"""Draws a bifurcation diagram at parameters that the model never saw, after Kong et al. (2021).

The model learns the logistic map at four values of its parameter, which it reads as a driver. All four are chaotic,
yet it finds the cycles below and between them. It does not reach far: by 3.2 its forecasts are wrong.
"""

import numpy as np
import resdag_rs as rd
from numpy.typing import NDArray

TRAINED = (3.6, 3.7, 3.8, 3.9)
UNSEEN = (3.5, 3.56, 3.835)
STEPS = 2000


def with_parameter(rate: float) -> NDArray[np.float64]:
    return np.column_stack([rd.generate("logistic", STEPS, r=rate), np.full(STEPS, rate)])


def attractor(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """The values that the end of a run visits, in order. Every cycle here goes into 120 rows evenly."""
    return np.sort(rows[-120:, 0])


model = rd.fit([with_parameter(rate) for rate in TRAINED], drivers=["x2"])
history = with_parameter(TRAINED[0])
for rate in UNSEEN:
    found = attractor(model.forecast(history, STEPS, future=rate))
    print(f"r = {rate}: {np.unique(found.round(3))}")
    np.testing.assert_allclose(found, attractor(with_parameter(rate)), atol=0.02)
