"""Fitting, searching, backtests, metrics and generators."""

from collections.abc import Mapping
from os import PathLike
from typing import Any, Unpack

from . import _native, _options
from ._keywords import Options
from ._model import Model, announced, loaded, training_tables
from ._tables import Array, Data, natives, table, tables


def _training(series: Data, y: Data | None, options: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    given, converted = training_tables(series, y), _options.native(options, series)
    if y is not None:
        if options.get("targets") is not None:
            raise ValueError("give the targets either as y or as columns, not both")
        width = given[0].values.shape[1]
        converted["targets"] = list(range(width - tables(y)[0].values.shape[1] + 1, width + 1))
    return natives(given), converted


def fit(series: Data, y: Data | None = None, **options: Unpack[Options]) -> Model:
    """Fits a model that forecasts `series`, or that estimates each row of `y` from it.

    Without `cell`, the model is chosen on held-out rows, with any `options` held fixed. They are those of the command
    line, with underscores. A list of arrays is several series, and NaN is a missing value.
    """
    return announced(_native.fit(*_training(series, y, options)))


def tune(
    series: Data,
    y: Data | None = None,
    *,
    trials: int | None = None,
    time: float | None = None,
    space: dict[str, Any] | None = None,
    **options: Unpack[Options],
) -> Model:
    """A longer search than `fit` makes: of so many `trials`, or for `time` seconds, by default 60.

    `space` gives each option to vary a list of values, or `{"low": ..., "high": ..., "log": True}`.
    """
    return announced(_native.tune(*_training(series, y, options), trials, time, _options.plain(space)))


def evaluate(
    series: Data,
    horizon: int,
    *,
    origins: int | None = None,
    test_share: float | None = None,
    season: int | None = None,
    **options: Any,
) -> dict[str, Any]:
    """A backtest from rolling origins with no look-ahead, beside the last value and the last season."""
    backtest = (_options.count("horizon", horizon), origins, test_share, season)
    return _native.evaluate(table(series, fills_gaps=True).native, _options.native(options, series), backtest)


def load(path: str | PathLike[str], *, backend: str | None = None, threads: int | None = None) -> Model:
    """Reads a model file, which may come from the command line."""
    return loaded(_native.Model.load(path, backend, threads))


def generate(system: str, steps: int, **settings: float) -> Array:
    """Rows of a standard system, such as "lorenz", "mackey-glass", "narma" or "kuramoto-sivashinsky"."""
    return _native.generate(system, _options.count("steps", steps), _options.plain(settings))[0]


def nrmse(forecast: Data, truth: Data) -> float:
    """The root-mean-square error, in standard deviations of the truth."""
    return _native.nrmse(table(forecast).native, table(truth).native)


def valid_steps(forecast: Data, truth: Data, threshold: float | None = None) -> int:
    """The number of leading rows whose error is under `threshold` standard deviations, by default 0.3."""
    return _native.valid_steps(table(forecast).native, table(truth).native, threshold)
