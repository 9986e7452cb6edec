"""The peers' counterparts of the survey's jobs."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Call = Callable[[], Any]
RESERVOIRPY_CELLS = {"esn": "Reservoir", "es2n": "ES2N", "lif": "LIF"}


def _washout(data: Array) -> int:
    return min(100, int(data.shape[1]) // 4)


def _reservoirpy(entry: str, options: dict[str, Any], data: Array, horizon: int) -> Call | None:
    from reservoirpy import nodes

    def cell() -> Any:
        if options["cell"] == "ngrc":
            return nodes.NVAR(delay=2, order=2)
        if options.get("plasticity"):
            return nodes.IPReservoir(options["units"], sr=0.9, rc_connectivity=1.0, epochs=1, seed=1)
        return getattr(nodes, RESERVOIRPY_CELLS[options["cell"]])(options["units"], sr=0.9, rc_connectivity=1.0, seed=1)

    def fit(series: Array) -> Any:
        rule = options.get("learning")
        readout = {"rls": nodes.RLS, "force": nodes.RLS, "lms": nodes.LMS}[rule]() if rule else nodes.Ridge(1e-3)
        inputs, targets = (series[:, :-1], series[:, 1:]) if len(series) > 1 else (series[0, :-1], series[0, 1:])
        if options.get("plasticity"):
            return readout.fit(cell().fit(inputs).run(inputs), targets, warmup=_washout(series))
        return (cell() >> readout).fit(inputs, targets, warmup=_washout(series))

    def last_states(reservoir: Any) -> Array:
        return np.asarray(reservoir.run(data))[:, -1]

    if options["cell"] not in (*RESERVOIRPY_CELLS, "ngrc"):
        return None
    if entry in ("fit", "update"):
        return lambda: fit(data)
    if entry == "classes":
        return lambda: nodes.Ridge(1e-3).fit(last_states(cell()), np.eye(4)[np.arange(len(data)) % 4])
    model = fit(data[:20, :2000])

    def forecast(history: Array) -> Any:
        model.reset()
        row = model.run(history)[-1]
        for _ in range(horizon - 1):
            row = model(row)
        return row

    return {
        "forecast": lambda: [forecast(history) for history in data],
        "predict": lambda: model.run(data),
        "stream": lambda: [model(row) for row in data[0]],
        "states": lambda: model.nodes[0].run(data),
        "classify": lambda: last_states(model.nodes[0]),
    }.get(entry)


def _rclib(entry: str, options: dict[str, Any], data: Array, horizon: int) -> Call | None:
    from rclib import ESN, readouts, reservoirs

    def fit(series: Array) -> Any:
        model, rule = ESN(), options.get("learning")
        is_ngrc = options["cell"] == "ngrc"
        model.add_reservoir(
            reservoirs.Nvar(2, 2) if is_ngrc else reservoirs.RandomSparse(options["units"], 0.9, 1.0, 1.0)
        )
        if rule == "lms":
            model.set_readout(readouts.Lms(1e-3, include_bias=True))
        elif rule:
            model.set_readout(readouts.Rls(1.0, 0.01, include_bias=True))
        else:
            model.set_readout(readouts.Ridge(1e-3, include_bias=True, solver="cholesky"))
        model.fit(series[:-1], series[1:], _washout(data))
        return model

    if options["cell"] not in ("esn", "ngrc") or options.get("plasticity"):
        return None
    if entry in ("fit", "update"):
        # It takes one series, so several are laid end to end.
        return lambda: fit(data.reshape(-1, data.shape[2]))
    model = fit(data[0, :2000])

    def forecast(history: Array) -> Any:
        model.reset_reservoirs()
        return model.predict_generative(history, horizon)

    return {
        "forecast": lambda: [forecast(history) for history in data],
        "predict": lambda: [model.predict(series) for series in data],
        "stream": lambda: [model.predict_online(row[None]) for row in data[0]],
    }.get(entry)


def _python_resdag(options: dict[str, Any], data: Array) -> Call:
    import resdag as rd
    import torch
    from resdag.layers import ESNLayer

    torch.set_default_dtype(torch.float64)
    torch.set_grad_enabled(False)
    source = rd.reservoir_input(data.shape[2])
    model = rd.ESNModel(source, ESNLayer(options["units"], data.shape[2], spectral_radius=0.9, seed=1)(source))
    return lambda: rd.esp_index(model, torch.as_tensor(data), iterations=10, verbose=False)


def calls(entry: str, options: dict[str, Any], data: Array, horizon: int) -> Iterator[tuple[str, Call]]:
    """Each peer that has this feature. None has automatic fitting, or chooses a penalty."""
    if entry == "generate":
        from reservoirpy import datasets

        yield "ReservoirPy", lambda: datasets.rossler(data.shape[1])
    elif entry == "esp":
        yield "Python resdag", _python_resdag(options, data)
    elif "cell" in options and options.get("ridge") != "auto" and "layers" not in options:
        for name, make in (("ReservoirPy", _reservoirpy), ("rclib", _rclib)):
            if call := make(entry, options, data, horizon):
                yield name, call
