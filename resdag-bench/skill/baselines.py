"""Simple forecasts that a chosen model should beat. They share no code with resdag, so no change to it moves them."""

import numpy as np
from cases import Array

LONGEST_ORDER = 100


def last_season(history: Array, horizon: int, season: int) -> Array:
    """Repeats the last `season` rows. With a season of 1, that is the last value."""
    return history[-season:][np.arange(horizon) % season]


class Autoregression:
    """A linear model of each column on its own past, by least squares, with the order that has the lowest AIC."""

    def __init__(self, rows: Array) -> None:
        self._coefficients = [_best_coefficients(column) for column in rows.T]

    def forecast(self, history: Array, horizon: int) -> Array:
        columns = zip(history.T, self._coefficients, strict=True)
        return np.column_stack([_continue(column, coefficients, horizon) for column, coefficients in columns])


def _best_coefficients(values: Array) -> Array:
    """The intercept, and then the weight of each earlier value, latest first."""
    longest = min(LONGEST_ORDER, len(values) // 4)
    # Every order is fitted to the same targets, or their AICs could not be compared.
    targets = values[longest:]
    lagged = [values[longest - lag : -lag] for lag in range(1, longest + 1)]
    features = np.column_stack([np.ones(len(targets)), *lagged])

    # The orders are nested, so one factorisation gives the residual of each.
    basis, triangle = np.linalg.qr(features)
    projections = basis.T @ targets
    sizes = np.arange(1, longest + 2)
    squared_errors = targets @ targets - np.cumsum(projections**2)
    aic = len(targets) * np.log(squared_errors) + 2 * sizes
    size = sizes[np.argmin(aic)]
    return np.asarray(np.linalg.solve(triangle[:size, :size], projections[:size]), dtype=np.float64)


def _continue(values: Array, coefficients: Array, horizon: int) -> Array:
    intercept, weights = coefficients[0], coefficients[1:]
    extended = np.concatenate([values, np.zeros(horizon)])
    for row in range(len(values), len(extended)):
        extended[row] = intercept + weights @ extended[row - len(weights) : row][::-1]
    return extended[len(values) :]
