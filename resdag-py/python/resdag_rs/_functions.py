"""Fitting, searching, backtests, metrics and generators."""

from collections.abc import Callable, Mapping
from os import PathLike
from typing import Any, Unpack

from . import _native, _options
from ._keywords import Options
from ._labels import fractions, optional_texts, with_matrix
from ._model import Model, announced, loaded, with_targets
from ._pictures import Picture, Scores, scores
from ._table import Array, Data, Table
from ._tables import in_order_of, is_many, optional_tables, sequence_tables, table, tables, with_row_weights


def training(
    given: list[Table], y: list[Table] | None, options: Mapping[str, Any]
) -> tuple[list[Table], dict[str, Any]]:
    if y is not None and options.get("targets") is not None:
        raise ValueError("give the targets either as y or as columns, not both")
    options = dict(options)
    if (weights := options.pop("sample_weight", None)) is not None:
        given, name = with_row_weights(given, weights)
        if options.get("weight_column") not in (None, name):
            raise ValueError("give the rows' weights either as sample_weight or as a weight_column, not both")
        options["weight_column"] = name
    return with_targets(given, y), _options.native(options, given)


def fit(series: Data, y: Data | None = None, **options: Unpack[Options]) -> Model:
    """Fits a model that forecasts `series`, or that estimates each row of `y` from it.

    Without `cell`, the model is chosen on held-out rows, with any `options` held fixed. They are those of the command
    line, with underscores. A list of arrays is several series, as is a frame with `series_column` or a MultiIndex.
    NaN is a missing value.
    """
    return announced(_native.fit(*training(tables(series), optional_tables(y), options)))


def tune(
    series: Data,
    y: Data | None = None,
    *,
    labels: Data | None = None,
    trials: int | None = None,
    time: float | None = None,
    space: dict[str, Any] | None = None,
    seeds: int | None = None,
    metric: Callable[[Array, Array], float] | None = None,
    log: str | PathLike[str] | None = None,
    **options: Unpack[Options],
) -> Model:
    """A longer search than `fit` makes: of so many `trials`, or for `time` seconds, by default 60.

    `space` gives each option to vary a list of values, or `{"low": ..., "high": ..., "log": True}`. A node's option
    comes after its name and a dot. With `seeds`, each trial gets its mean error over that many. `metric(estimates,
    truth)` replaces that error. The model's `trials` list them all.

    With `labels`, it searches for a model of sequences: of their classes, or of numbers if the labels are fractions.

    A search goes on from its `log` file. Ctrl-C ends it with its best model so far, and a second one with none.
    """
    if labels is not None and y is not None:
        raise TypeError("give y for the targets of rows, or labels for sequences, but not both")
    if metric is not None and not callable(metric):
        raise TypeError(
            f"metric is {metric!r}; give a function of the estimates and the truth, such as resdag_rs.nrmse"
        )
    given = tables(series) if labels is None else sequence_tables(series)
    if y is not None and is_many(series) and not is_many(y):
        raise TypeError("y has no targets for each series; give the labels of sequences as labels=")
    values = None if labels is None else fractions(labels)
    search = {
        "trials": trials,
        "seconds": time,
        "space": _options.plain(space),
        "seeds": seeds,
        "metric": None if metric is None else (getattr(metric, "__qualname__", type(metric).__name__), metric),
        "log": log,
        "classes": optional_texts(labels) if values is None else None,
        "values": values,
    }
    return announced(_native.tune(*training(given, optional_tables(y), options), search))


def evaluate(
    series: Data,
    horizon: int | None = None,
    *,
    labels: Data | None = None,
    folds: int | None = None,
    origins: int | None = None,
    test_share: float | None = None,
    season: int | None = None,
    interval: float | None = None,
    **options: Any,
) -> Scores:
    """A backtest from rolling origins with no look-ahead, beside the last value and the last season.

    With `labels` or a `label_column` in place of a `horizon`, it cross-validates a classifier in `folds` parts (5).
    """
    backtest = _options.backtest_of(horizon, labels, origins, test_share, season, interval)
    if backtest is not None:
        if folds is not None:
            raise TypeError("folds does not apply with a horizon")
        return scores(*_native.evaluate(*training(tables(series), None, options), backtest))
    if labels is None and options.get("label_column") is None:
        raise TypeError("give a horizon to test forecasts, or labels to test a classifier")
    given = sequence_tables(series)
    found, svg = _native.evaluate_classes(given, optional_texts(labels), _options.native(options, given), folds)
    return scores(with_matrix(found), svg)


def plot(series: Data, title: str = "", **options: Unpack[Options]) -> Picture:
    """The first columns of a series, such as states or a prediction. `options` say how a frame is read."""
    return Picture(_native.plot_series(*training(tables(series), None, options), title))


def load(path: str | PathLike[str], *, backend: str | None = None, threads: int | None = None) -> Model:
    """Reads a model file, which may come from the command line."""
    return loaded(_native.Model.load(path, backend, threads))


def generate(system: str, steps: int, **settings: float) -> Array:
    """Rows of a standard system, such as "lorenz", "mackey-glass", "narma" or "kuramoto-sivashinsky"."""
    return _native.generate(system, _options.count("steps", steps), _options.plain(settings))


def _numeric_columns(data: Data) -> Table:
    given = table(data)
    kept = sorted(set(range(given.width)) - given.other_columns)
    return Table(given.values.take(kept, axis=1), names=given.names and [given.names[column] for column in kept])


def _paired(forecast: Data, truth: Data) -> tuple[Array, Array]:
    """The numbers of both, paired by name and by date where the truth has the forecast's, and otherwise in order."""
    dates = [one.index for one in (forecast, truth) if hasattr(one, "loc") and one.index.dtype.kind == "M"]
    if len(dates) == 2 and dates[1].is_unique and dates[0].isin(dates[1]).all():
        truth = truth.loc[dates[0]]
    estimates = _numeric_columns(forecast)
    return estimates.values, in_order_of(estimates.names, _numeric_columns(truth))


def nrmse(forecast: Data, truth: Data) -> float:
    """The root-mean-square error, in standard deviations of the truth."""
    return _native.nrmse(*_paired(forecast, truth))


def valid_steps(forecast: Data, truth: Data, threshold: float | None = None) -> int:
    """The number of leading rows whose error is under `threshold` standard deviations, by default 0.3."""
    return _native.valid_steps(*_paired(forecast, truth), threshold)
