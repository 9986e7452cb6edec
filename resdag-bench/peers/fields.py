"""Forecast the Kuramoto–Sivashinsky field with resdag, and time xesn on the same patches and sizes."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import resdag_rs as rd
import xarray
import xesn

PATCH, UNITS, ROWS, WASHOUT, RIDGE = 8, 1000, 1500, 100, 1e-8
# xesn takes no halo wider than a patch.
HALO, SHARED_HALO = 10, 8
# A row is 0.25 time units, and the largest exponent is 0.09.
LYAPUNOV_TIMES_A_ROW = 0.25 * 0.09
FIELD = rd.generate("kuramoto-sivashinsky", 7000, length=200, points=512)


def timed(name: str, job: Callable[[], Any], steps: int = 1) -> Any:
    start = time.perf_counter()
    result = job()
    print(f"{name}: {(time.perf_counter() - start) / steps:.3g} s")
    return result


def resdag() -> None:
    fit = partial(rd.fit, FIELD[:ROWS], patch=PATCH, halo=SHARED_HALO, units=UNITS)
    timed("resdag, training with the ridge given", partial(fit, ridge=RIDGE))
    separate = timed("resdag, training a readout for each patch", partial(fit, ridge=RIDGE, readouts="per-patch"))
    timed("resdag, a step with those", lambda: separate.forecast(FIELD[:WASHOUT], 100), WASHOUT + 100)
    model = timed(f"resdag, choosing the ridge, halo {HALO}", partial(fit, halo=HALO))
    timed("resdag, a step", lambda: model.forecast(FIELD[:WASHOUT], 400), WASHOUT + 400)
    valid = [
        rd.valid_steps(model.forecast(FIELD[start - 200 : start], 500), FIELD[start : start + 500])
        for start in range(ROWS, ROWS + 5000, 500)
    ]
    print(f"resdag, median Lyapunov times valid: {np.median(valid) * LYAPUNOV_TIMES_A_ROW:.2f}")


def peer() -> None:
    rows = FIELD[:ROWS] / FIELD[:ROWS].std()
    data = xarray.DataArray(rows.T, dims=("x", "time"), coords={"x": range(512), "time": range(ROWS)})
    data = data.chunk({"x": PATCH, "time": -1})
    model = xesn.LazyESN(
        esn_chunks={"x": PATCH},
        overlap={"x": SHARED_HALO},
        boundary="periodic",
        n_reservoir=UNITS,
        leak_rate=1.0,
        tikhonov_parameter=RIDGE,
        persist=True,
        input_kwargs={"factor": 0.05, "distribution": "uniform", "normalization": "multiply"},
        adjacency_kwargs={
            "factor": 0.1,
            "distribution": "uniform",
            "normalization": "eig",
            "is_sparse": True,
            "density": 0.01,
        },
        bias_kwargs={"factor": 1.0, "distribution": "uniform"},
    )
    timed("xesn, training", lambda: (model.build(), model.train(data, n_spinup=WASHOUT)))
    timed("xesn, a step", lambda: model.predict(data, n_steps=20, n_spinup=0).compute(), 20)


if __name__ == "__main__":
    resdag()
    peer()
