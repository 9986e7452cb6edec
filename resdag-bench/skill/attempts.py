"""Calls resdag with no model options, and turns a failure into a forecast of NaN, which scores as a total miss."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import resdag_rs as rd
from cases import Array


def describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"


class Attempt:
    """An automatic fit and its forecasts. Series are arrays or pandas objects."""

    def __init__(self, series: Any, *, horizon: int | None = None, drivers: list[str] | None = None) -> None:
        # One message for each forecast that failed, whether in the fit or afterwards.
        self.failures: list[str] = []
        self._model: rd.Model | Exception
        try:
            self._model = rd.fit(series, horizon=horizon, drivers=drivers)
        except Exception as error:
            self._model = error

    def forecast(self, history: Any, shape: tuple[int, ...], future: Any = None) -> Array:
        """The rows after `history`. `shape` is that of the truth, so its first entry is the horizon."""
        return self._forecast(history, shape[0], future, shape)

    def forecast_each(self, histories: Sequence[Any], horizon: int) -> Array:
        """A row for each history of one column, from a single call."""
        return self._forecast(list(histories), horizon, None, (len(histories), horizon))

    def _forecast(self, history: Any, horizon: int, future: Any, shape: tuple[int, ...]) -> Array:
        if isinstance(self._model, Exception):
            return self._miss(describe(self._model), shape)
        try:
            rows = np.asarray(self._model.forecast(history, horizon, future), dtype=np.float64).reshape(shape)
        except Exception as error:
            return self._miss(describe(error), shape)
        if not np.isfinite(rows).all():
            return self._miss("the forecast is not finite", shape)
        return rows

    def _miss(self, message: str, shape: tuple[int, ...]) -> Array:
        self.failures.append(message)
        return np.full(shape, np.nan)


def capped(errors: Array, total_miss: float) -> Array:
    """Errors of at most `total_miss`, which NaN becomes too. Failing therefore never scores better than answering."""
    return np.fmin(errors, total_miss)
