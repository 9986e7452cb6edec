"""Time a peer library or our Python package on one workload, in float64 and on all cores, and print the result as JSON.

`cargo xtask bench --peers` runs this, and gives it the workload and the data that resdag gets. Times are the best of
up to five runs within three seconds, after an untimed run that takes care of imports and compilation.
"""

import json
import resource
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from timing import best_of

Array = NDArray[np.float64]
OURS = "resdag-rs"
COLUMNS = 3
NGRC_FEATURES = 28
# Below this density, Python resdag is faster with sparse storage.
SPARSE_BELOW = 0.05


@dataclass(frozen=True)
class Workload:
    name: str
    units: int  # 0 selects an NG-RC with two taps and degree 2
    density: float
    rows: int
    task: dict[str, Any]
    radius: float
    leak: float
    ridge: float
    washout: int
    scored_rows: int
    chooses: str  # What resdag is left to choose: "nothing", "penalty" or "model"


@dataclass(frozen=True)
class Forecaster:
    train: Callable[[], Any]
    forecast: Callable[[Any], Any]


def python_resdag_layer(w: Workload) -> Any:
    import torch
    from resdag.layers import ESNLayer, NGReservoirLayer

    torch.set_default_dtype(torch.float64)
    torch.set_grad_enabled(False)
    if not w.units:
        return NGReservoirLayer(COLUMNS, k=2, s=1, p=2)
    return ESNLayer(
        w.units,
        COLUMNS,
        spectral_radius=w.radius,
        leak_rate=w.leak,
        seed=1,
        topology=None if w.density == 1 else ("erdos_renyi", {"p": w.density}),
        sparse=w.density < SPARSE_BELOW,
    )


def python_resdag(w: Workload, x: Array) -> Forecaster:
    import resdag as rd
    import torch
    from resdag.layers.readouts import RidgeReadoutLayer

    data = torch.as_tensor(x)[None]

    def train() -> Any:
        layer = python_resdag_layer(w)
        source = rd.reservoir_input(COLUMNS)
        readout = RidgeReadoutLayer(w.units or NGRC_FEATURES, COLUMNS, alpha=w.ridge, name="output")
        model = rd.ESNModel(source, readout(layer(source)))
        warm_up, inputs, targets = data[:, : w.washout], data[:, w.washout : -1], data[:, w.washout + 1 :]
        rd.ESNTrainer(model).fit((warm_up,), (inputs,), targets={"output": targets})
        return model

    def forecast(model: Any) -> Any:
        return model.forecast(data[:, -w.washout :], horizon=w.task["horizon"])[0]

    return Forecaster(train, forecast)


def python_resdag_without_readout(w: Workload, x: Array) -> tuple[str, Callable[[], Any]]:
    import resdag as rd
    import torch

    layer = python_resdag_layer(w)
    source = rd.reservoir_input(COLUMNS)
    model = rd.ESNModel(source, layer(source))
    data = torch.as_tensor(x[: w.rows]).reshape(w.task.get("series", 1), -1, COLUMNS)

    def states() -> Any:
        layer.reset_state()
        return layer(data)

    if w.task["kind"] == "esp":
        return "esp", lambda: rd.esp_index(model, data, iterations=w.task["iterations"], verbose=False)
    return "states", states


def reservoirpy(w: Workload, x: Array, nodes: Any = None) -> Forecaster:
    if nodes is None:
        from reservoirpy import nodes as numpy_nodes

        nodes = numpy_nodes

    def train() -> Any:
        if w.units:
            cell = nodes.Reservoir(w.units, sr=w.radius, lr=w.leak, rc_connectivity=w.density, seed=1)
        else:
            cell = nodes.NVAR(delay=2, order=2)
        readout = nodes.Ridge(w.ridge)
        model = (cell >> readout).fit(x[:-1], x[1:], warmup=w.washout)
        float(readout.Wout[0, 0])  # waits for an asynchronous back end
        return model

    def forecast(model: Any) -> Any:
        rows = [model.run(x[-w.washout :])[-1]]
        for _ in range(w.task["horizon"] - 1):
            rows.append(model(rows[-1]))
        float(rows[-1][0])
        return rows

    return Forecaster(train, forecast)


def reservoirpy_jax(w: Workload, x: Array) -> Forecaster:
    import jax

    jax.config.update("jax_enable_x64", True)
    from reservoirpy.jax import nodes

    return reservoirpy(w, x, nodes)


def open_reservoir_computing(w: Workload, x: Array) -> Forecaster:
    import jax

    jax.config.update("jax_enable_x64", True)
    from orc.forecaster import ESNForecaster, train_ESNForecaster

    data = jax.numpy.asarray(x)
    # Its weights are always sparse, and a density of 1 is refused.
    density = min(w.density, 0.999)

    def train() -> Any:
        model = ESNForecaster(COLUMNS, w.units, w.leak, Wr_density=density, Wr_spectral_radius=w.radius, seed=1)
        return jax.block_until_ready(train_ESNForecaster(model, data, spinup=w.washout, beta=w.ridge)[0])

    return Forecaster(train, lambda model: np.asarray(model.forecast_from_IC(w.task["horizon"], data[-w.washout :])))


def rclib(w: Workload, x: Array) -> Forecaster:
    from rclib import ESN, readouts, reservoirs

    def train() -> Any:
        model = ESN()
        if w.units:
            model.add_reservoir(reservoirs.RandomSparse(w.units, w.radius, w.density, w.leak, include_bias=True))
        else:
            model.add_reservoir(reservoirs.Nvar(2, 2))
        model.set_readout(readouts.Ridge(w.ridge, include_bias=True, solver="cholesky"))
        model.fit(x[:-1], x[1:], w.washout)
        return model

    return Forecaster(train, lambda model: model.predict_generative(x[-w.washout :], w.task["horizon"]))


def rclib_online(w: Workload, x: Array) -> None:
    from rclib import ESN, readouts, reservoirs

    model = ESN()
    model.add_reservoir(reservoirs.RandomSparse(w.units, w.radius, w.density, w.leak, include_bias=True))
    model.set_readout(readouts.Rls(w.task["forgetting"], 0.01, include_bias=True))
    model.fit(x[:-1], x[1:], w.washout)


def our_estimator(w: Workload) -> Any:
    import resdag_rs as rd

    if not w.units:
        return rd.NGRC(scaler="none")
    density = w.density if w.density < 1 else None
    return rd.ESN(w.units, density=density, spectral_radius=w.radius, leak_rate=w.leak, seed=1, scaler="none")


def ours(w: Workload, x: Array, **readout: Any) -> Forecaster:
    import resdag_rs as rd

    estimator = our_estimator(w).set_params(washout=w.washout, readout_input="state" if w.units else None)
    estimator.set_params(**(readout or {"ridge": "auto" if w.chooses == "penalty" else w.ridge}))
    fit = rd.fit if w.chooses == "model" else estimator.fit
    return Forecaster(lambda: fit(x), lambda model: model.forecast(x[-w.washout :], w.task["horizon"]))


def ours_without_readout(w: Workload, x: Array) -> tuple[str, Callable[[], Any]]:
    reservoir, data = our_estimator(w).reservoir(x), x[: w.rows].reshape(w.task.get("series", 1), -1, COLUMNS)
    if w.task["kind"] == "esp":
        return "esp", lambda: reservoir.esp(data, iterations=w.task["iterations"])
    return "states", lambda: reservoir.states(data)


PEERS: dict[str, Callable[[Workload, Array], Forecaster]] = {
    "Python resdag": python_resdag,
    "ReservoirPy": reservoirpy,
    "ReservoirPy JAX": reservoirpy_jax,
    "ORC": open_reservoir_computing,
    "rclib": rclib,
    OURS: ours,
}


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def timed(measurement: dict[str, Any], phase: str, job: Callable[[], Any]) -> Any:
    before = peak_megabytes()
    result = job()
    if not measurement["seconds"]:
        measurement.update(peak_megabytes=peak_megabytes(), added_megabytes=peak_megabytes() - before)
    del result
    measurement["seconds"][phase], result = best_of(job)
    return result


def main() -> None:
    peer, workload, data_file = sys.argv[1:]
    w = Workload(**json.loads(workload))
    train, truth = np.split(np.fromfile(data_file).reshape(-1, COLUMNS), [w.rows + 1])
    measurement: dict[str, Any] = {"seconds": {}}
    if w.task["kind"] == "forecast":
        forecaster = PEERS[peer](w, train)
        model = timed(measurement, "train", forecaster.train)
        rows = timed(measurement, "forecast", lambda: forecaster.forecast(model))
        error = np.sqrt(np.mean((np.asarray(rows[: len(truth)]) - truth) ** 2))
        measurement["error"] = float(error) if np.isfinite(error) else None
    elif w.task["kind"] == "online" and peer == OURS:
        timed(measurement, "learn", ours(w, train, learning="rls", forgetting=w.task["forgetting"]).train)
    elif w.task["kind"] == "online":
        timed(measurement, "learn", lambda: rclib_online(w, train))
    else:
        timed(measurement, *(ours_without_readout if peer == OURS else python_resdag_without_readout)(w, train))
    print(json.dumps(measurement))


if __name__ == "__main__":
    main()
