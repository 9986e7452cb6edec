"""A fitted model."""

from html import escape
from numbers import Real
from os import PathLike
from textwrap import shorten
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._labels import optional_texts, with_matrix
from ._messages import warn
from ._options import backtest_of, count, plain, state
from ._pictures import Picture, Scores, scores
from ._reservoir import Reservoir
from ._table import Array, Data, Table
from ._tables import beside, is_many, like, optional_tables, sequence_tables, table, tables


class Interval(NamedTuple):
    """A forecast, and the edges of the band around it."""

    forecast: Data
    lower: Data
    upper: Data


class Trajectory(NamedTuple):
    """A forecast, and for each of its rows, the model's state after the step that gave it."""

    forecast: Data
    states: Array


class Lyapunov(NamedTuple):
    """Lyapunov exponents, largest first, and their Kaplan–Yorke dimension if they are enough to give it."""

    exponents: Array
    dimension: float | None


def _future_tables(history: Data, horizon: int, future: Data | None) -> list[Table] | None:
    if isinstance(future, Real):
        return [table(np.full(count("horizon", horizon), future))] * (len(history) if is_many(history) else 1)
    return None if future is None else [table(one) for one in (future if is_many(history) else [future])]


def with_targets(given: list[Table], targets: list[Table] | None) -> list[Table]:
    if targets is None:
        return given
    if len(given) != len(targets):
        raise ValueError(f"there are {len(given)} series of inputs, but {len(targets)} of targets")
    return [beside(*pair) for pair in zip(given, targets, strict=True)]


class Model:
    """A fitted model. It never changes and keeps no state between calls, so threads can share it."""

    def __init__(self, native: _native.Model) -> None:
        self._native = native

    def __getstate__(self) -> tuple[bytes, tuple[str, int | None]]:
        return self._native.to_bytes(), self._native.machine()

    def __setstate__(self, kept: bytes | tuple[bytes, tuple[str, int | None]]) -> None:
        # A pickle of release 0.2.0 is a saved model too, and has the bytes alone.
        model, machine = (kept, None) if isinstance(kept, bytes) else kept
        self._native = _native.Model.from_bytes(model, machine)

    def __repr__(self) -> str:
        names = self.targets or self.columns
        outputs = ", ".join(names) if len(names) <= 6 else f"{names[0]}, …, {names[-1]} ({len(names)} in all)"
        return f"<Model of {outputs}: {self._native.summary()}, fitted to {self.report['rows']} rows>"

    def _repr_html_(self) -> str:
        members = {f"member {number}": own for number, own in enumerate(self._native.member_summaries(), 1)}
        shares = {f"share of {name}": f"{share:.2f}" for name, share in self._native.shares()}
        options = {name: value for name, value in self.config.items() if name not in ("members", "nodes")}
        rows = (
            f"<tr><th>{escape(name)}</th><td>{escape(shorten(str(value), 200))}</td></tr>"
            for name, value in (members | shares | options).items()
        )
        return f"<details><summary>{escape(repr(self)[1:-1])}</summary><table>{''.join(rows)}</table></details>"

    @property
    def config(self) -> dict[str, Any]:
        """The options that it was fitted with. `fit(series, **model.config)` fits it again, or names what it lacks."""
        return self._native.config()

    @property
    def report(self) -> dict[str, Any]:
        """How it was fitted, and what else was tried."""
        return self._native.report()

    @property
    def trials(self) -> list[dict[str, Any]]:
        """The models that were tried, best first, as the rows of a table: `pandas.DataFrame(model.trials)`."""
        trials = self.report.get("selection", {}).get("trials", [])
        return [{"error": trial["error"], "is_chosen": trial["is_chosen"]} | trial["config"] for trial in trials]

    @property
    def mixture(self) -> dict[str, Any] | None:
        """A direct model's `seasons`, and the `shares` of its members. None for any other model."""
        seasons = self._native.seasons()
        return None if seasons is None else {"seasons": seasons, "shares": dict(self._native.shares())}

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
    def noise(self) -> dict[str, float] | None:
        """The deviation of each column's measurement noise, if the model was fitted by smoothing."""
        deviations = self._native.noise()
        return None if deviations is None else dict(zip(self._native.output_names(), deviations, strict=True))

    @property
    def reservoir(self) -> Reservoir:
        """Its reservoir, for states and diagnostics."""
        return Reservoir(self._native.reservoir())

    def _forecasts(self, history: Data, horizon: int, future: Data | None, level: float | None) -> list[list[Data]]:
        """For each table, its forecast and the edges of any band."""
        given = tables(history)
        futures = _future_tables(history, horizon, future)
        outputs = self._native.forecast(given, count("horizon", horizon), futures, level)
        names = self._native.output_names()
        return [
            [like(one, values, names, output["labels"], follows=True) for values in (output["values"], *output["band"])]
            for one, output in zip(given, outputs, strict=True)
        ]

    def forecast(self, history: Data, horizon: int, future: Data | None = None) -> Data:
        """The `horizon` rows after the last of `history`, in its form. `future` holds the drivers to come.

        A number stands for one constant driver. A list of histories gives a list, and a long table a long table.
        If a forecast diverges, the ValueError's `rows` are those before it did.
        Among several series, one that fails gets NaN and a warning, unless all do.
        """
        forecasts = [forecast for (forecast,) in self._forecasts(history, horizon, future, None)]
        return forecasts if is_many(history) else forecasts[0]

    def interval(self, history: Data, horizon: int, level: float = 0.9, future: Data | None = None) -> Interval:
        """The forecast, and the band that should hold a share `level` of what happens."""
        bands = self._forecasts(history, horizon, future, level)
        return Interval(*(map(list, zip(*bands, strict=True)) if is_many(history) else bands[0]))

    def trajectory(
        self, history: Data, horizon: int, future: Data | None = None, initial_state: Data | None = None
    ) -> Trajectory:
        """The forecast of one series, with its states. `initial_state` is that before the first row of `history`."""
        given = table(history)
        (drivers,) = _future_tables(history, horizon, future) or (None,)
        output, states = self._native.trajectory(given, count("horizon", horizon), drivers, state(initial_state))
        forecast = like(given, output["values"], self._native.output_names(), output["labels"], follows=True)
        return Trajectory(forecast, states)

    def jacobian(self, history: Data, initial_state: Data | None = None) -> Array:
        """The exact derivative of the closed loop, in the step that takes the last row of `history`.

        Its rows and columns are the forecast columns in the data's units, and then the state.
        """
        return self._native.jacobian(table(history), state(initial_state))

    def _predictions(self, given: list[Table], history: Data | None, is_flat: bool | None = None) -> list[Data]:
        outputs = self._native.predict(given, optional_tables(history))
        names = self._native.output_names()
        return [
            like(one, output["values"], names, output["labels"], is_flat=is_flat)
            for one, output in zip(given, outputs, strict=True)
        ]

    def predict(self, series: Data, history: Data | None = None) -> Data:
        """For each row, the estimate of its targets, or else of the next row. A list of series gives a list.

        The rows are in the order of `series`, and each has the time that it estimates.

        The model starts from the zero state, so its first outputs are a warm-up. `history`, the rows just before
        `series`, takes that warm-up instead.
        """
        outputs = self._predictions(tables(series), history)
        return outputs if is_many(series) else outputs[0]

    def denoise(self, series: Data) -> Data:
        """Each row's forecast columns without their measurement noise, and with gaps filled. A list gives a list."""
        given = tables(series)
        names = self._native.output_names()
        outputs = [like(one, values, names) for one, values in zip(given, self._native.denoise(given), strict=True)]
        return outputs if is_many(series) else outputs[0]

    def predict_sequences(self, sequences: Data) -> Array:
        """One row for each of the sequences: its targets, or a score for each class."""
        return self._native.predict_sequences(sequence_tables(sequences))

    def classify(self, sequences: Data) -> list[Any]:
        """The name of each sequence's class. A classifier of rows gives those of a series' rows, or a list of such."""
        if not self._native.classifies_rows():
            return self._native.classify(sequence_tables(sequences))
        names = np.array(self.targets)
        each = [names[rows.argmax(axis=1)].tolist() for rows in self._native.row_probabilities(tables(sequences))]
        return each if is_many(sequences) else list(each[0])

    def probabilities(self, sequences: Data) -> Data:
        """The probability of each of the `targets` for each sequence, or as `predict` gives it, for each row."""
        if not self._native.classifies_rows():
            return self._native.probabilities(sequence_tables(sequences))
        given = tables(sequences)
        outputs = self._native.row_probabilities(given)
        each = [like(one, values, self.targets) for one, values in zip(given, outputs, strict=True)]
        return each if is_many(sequences) else each[0]

    def update(self, series: Data, targets: Data | None = None) -> "Model":
        """The model after more data. It must have been fitted with `keep_accumulator=True`, or online."""
        return Model(self._native.update(with_targets(tables(series), optional_tables(targets))))

    def evaluate(
        self,
        series: Data,
        horizon: int | None = None,
        *,
        labels: Data | None = None,
        origins: int | None = None,
        test_share: float | None = None,
        season: int | None = None,
        interval: float | None = None,
    ) -> Scores:
        """A backtest of this model as it is, or without a `horizon`, a classifier's scores on the `labels`.

        It is fair only if the model was not fitted to the test rows.
        """
        backtest = backtest_of(horizon, labels, origins, test_share, season, interval)
        if backtest is None:
            found, svg = self._native.evaluate_classes(sequence_tables(series), optional_texts(labels))
            return scores(with_matrix(found), svg)
        return scores(*self._native.evaluate(tables(series), backtest))

    def plot(
        self,
        history: Data,
        horizon: int,
        *,
        level: float | None = None,
        future: Data | None = None,
        truth: Data | None = None,
    ) -> Picture:
        """The forecast after its history, with a band if there is a `level`, and beside any `truth`."""
        futures = _future_tables(history, horizon, future)
        truths = optional_tables(truth) or []
        rows = count("horizon", horizon)
        return Picture(_native.plot_forecast(self._native, tables(history), rows, futures, level, truths))

    def plot_climate(self, series: Data, steps: int = 20_000) -> Picture:
        """The phase portrait, return map, histogram and spectrum of `series`, and of a long run from its end."""
        return Picture(_native.plot_climate(self._native, table(series), count("steps", steps)))

    def lyapunov_spectrum(
        self, history: Data, *, exponents: int | None = None, steps: int | None = None, dt: float | None = None
    ) -> Lyapunov:
        """That of the model in closed loop from the end of `history`, whose rows are `dt` apart."""
        spectrum, dimension = self._native.lyapunov(table(history), exponents, steps, dt)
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

    def equations(self) -> list[str]:
        """An NG-RC's formula for each column's next value, or for each target, in the data's units."""
        return self._native.equations()

    def diagram(self, language: str = "mermaid") -> str:
        """Its graph, as text for "mermaid" or "dot"."""
        return self._native.diagram(language)

    def export(self) -> dict[str, Array]:
        """All its weights as dense arrays, under the names that `weights` takes."""
        return {name: values.reshape(shape) for name, shape, values in self._native.export()}

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the model file, which the command line reads too. If that fails, an earlier file stays whole."""
        self._native.save(path)


def announced(native: _native.Model) -> Model:
    for message in native.warnings():
        warn(message)
    return Model(native)


def loaded(native: _native.Model) -> Model:
    for message in native.loading_warnings():
        warn(message)
    return Model(native)
