"""A fitted model."""

import warnings
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._options import count, plain
from ._reservoir import Reservoir
from ._tables import Array, Data, Table, after, beside, is_many, natives, table, tables


class Interval(NamedTuple):
    """A forecast, and the edges of the band around it."""

    forecast: Data
    lower: Data
    upper: Data


class Lyapunov(NamedTuple):
    """Lyapunov exponents, largest first, and their Kaplan–Yorke dimension if they are enough to give it."""

    exponents: Array
    dimension: float | None


def training_tables(series: Data, targets: Data | None) -> list[Table]:
    if targets is None:
        return tables(series, fills_gaps=True)
    return [beside(*pair) for pair in zip(tables(series), tables(targets), strict=True)]


def warn(messages: list[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=4)


class Model:
    """A fitted model. It never changes and keeps no state between calls, so threads can share it."""

    def __init__(self, native: _native.Model) -> None:
        self._native = native

    def __getstate__(self) -> bytes:
        return self._native.to_bytes()

    def __setstate__(self, state: bytes) -> None:
        self._native = _native.Model.from_bytes(state)

    def __repr__(self) -> str:
        outputs = ", ".join(self.targets or self.columns)[:80]
        return f"<Model of {outputs}: {self._native.summary()}, fitted to {self.report['rows']} rows>"

    @property
    def config(self) -> dict[str, Any]:
        """The options that it was fitted with. `fit(series, **model.config)` fits it again."""
        return self._native.config()

    @property
    def report(self) -> dict[str, Any]:
        """How it was fitted, and what else was tried."""
        return self._native.report()

    @property
    def columns(self) -> list[str]:
        """The columns that it forecasts, or an open-loop model's inputs."""
        return self._native.columns()[0]

    @property
    def drivers(self) -> list[str]:
        """The inputs that are known in advance."""
        return self._native.columns()[1]

    @property
    def targets(self) -> list[str]:
        """An open-loop model's outputs, or a classifier's classes."""
        return self._native.columns()[2]

    @property
    def reservoir(self) -> Reservoir:
        """Its reservoir, for states and diagnostics."""
        return Reservoir(self._native.reservoir())

    def _forecast(self, history: Table, horizon: int, future: Data | None) -> tuple[Array, list[str]]:
        drivers = None if future is None else table(future).native
        return self._native.forecast(history.native, count("horizon", horizon), drivers)

    def forecast(self, history: Data, horizon: int, future: Data | None = None) -> Data:
        """The `horizon` rows after the last of `history`, in its form. `future` holds the drivers to come.

        A list of histories gives a list. If a forecast diverges, the ValueError's `rows` are those before it did.
        """
        given = tables(history, fills_gaps=True)
        if future is None:
            outputs = self._native.forecast_many(natives(given), count("horizon", horizon))
        else:
            futures = future if is_many(history) else [future]
            outputs = [self._forecast(one, horizon, own) for one, own in zip(given, futures, strict=True)]
        forecasts = [one.like(output, follows=True) for one, output in zip(given, outputs, strict=True)]
        return forecasts if is_many(history) else forecasts[0]

    def interval(self, history: Data, horizon: int, level: float = 0.9, future: Data | None = None) -> Interval:
        """The forecast, and the band that should hold a share `level` of what happens."""
        given = table(history, fills_gaps=True)
        forecast = self._forecast(given, horizon, future)
        edges = self._native.interval(given.native, forecast, level)
        return Interval(*(given.like(output, follows=True) for output in (forecast, *edges)))

    def predict(self, series: Data, history: Data | None = None) -> Data:
        """For each row, the estimate of its targets, or else of the next row. A list of series gives a list.

        The model starts from the zero state, so its first outputs are a warm-up. `history`, the rows just before
        `series`, takes that warm-up instead.
        """
        given = tables(series)
        inputs = natives(given)
        rows_before = [0] * len(given)
        if history is not None:
            histories = tables(history)
            if len(histories) != len(given):
                raise ValueError(f"there are {len(given)} series, but {len(histories)} histories")
            inputs = [after(earlier, one) for earlier, one in zip(histories, given, strict=True)]
            rows_before = [len(earlier.values) for earlier in histories]
        outputs = [
            one.like((values[before:], names))
            for one, before, (values, names) in zip(given, rows_before, self._native.predict(inputs), strict=True)
        ]
        return outputs if is_many(series) else outputs[0]

    def predict_sequences(self, sequences: Data) -> Array:
        """One row for each of the sequences: its targets, or a score for each class."""
        return self._native.predict_sequences([table(one).native for one in sequences])[0]

    def classify(self, sequences: Data) -> list[str]:
        """The name of each sequence's class."""
        return self._native.classify([table(one).native for one in sequences])

    def update(self, series: Data, targets: Data | None = None) -> "Model":
        """The model after more data. It must have been fitted with `keep_accumulator=True`, or online."""
        return Model(self._native.update(natives(training_tables(series, targets))))

    def evaluate(
        self,
        series: Data,
        horizon: int,
        *,
        origins: int | None = None,
        test_share: float | None = None,
        season: int | None = None,
    ) -> dict[str, Any]:
        """A backtest of this model as it is. It is fair only if the model was not fitted to the test rows."""
        return self._native.evaluate(
            table(series, fills_gaps=True).native, (count("horizon", horizon), origins, test_share, season)
        )

    def lyapunov_spectrum(
        self, history: Data, *, exponents: int | None = None, steps: int | None = None, dt: float | None = None
    ) -> Lyapunov:
        """That of the model in closed loop from the end of `history`, whose rows are `dt` apart."""
        spectrum, dimension = self._native.lyapunov(table(history, fills_gaps=True).native, exponents, steps, dt)
        return Lyapunov(np.array(spectrum), dimension)

    def stepper(self) -> _native.Stepper:
        """A state of its own, at zero, that takes one row at a time."""
        return self._native.stepper()

    def streamer(self) -> _native.Streamer:
        """As `stepper`, but it bridges missing values."""
        return self._native.streamer(None)

    def learner(self, **parameters: float) -> _native.Streamer:
        """A streamer that learns from each row. It takes `forgetting`, `delta` or `learning_rate`."""
        return self._native.streamer(plain(parameters))

    def diagram(self, language: str = "mermaid") -> str:
        """Its graph, as text for "mermaid" or "dot"."""
        return self._native.diagram(language)

    def export(self) -> dict[str, Array]:
        """All its weights as dense arrays, under the names that `weights` takes."""
        return {name: values.reshape(shape) for name, shape, (values, _) in self._native.export()}

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the model file, which the command line reads too. If that fails, an earlier file stays whole."""
        self._native.save(path)


def announced(native: _native.Model) -> Model:
    warn(native.warnings())
    return Model(native)


def loaded(native: _native.Model) -> Model:
    warn(native.loading_warnings())
    return Model(native)
