"""A reservoir without a readout."""

from typing import NamedTuple

from . import _native
from ._capacity import Capacities, as_capacities
from ._options import count, state
from ._table import Array, Data
from ._tables import is_many, like, table, tables


class Esp(NamedTuple):
    """The ESP index, and the distance of each restart in each row."""

    value: float
    distances: Data


class Reservoir:
    """A model's cells with its columns and scaler. It comes from `Model.reservoir` or `ESN(...).reservoir(x)`."""

    def __init__(self, native: _native.Reservoir) -> None:
        self._native = native

    def __getstate__(self) -> tuple[bytes, str, tuple[str, int | None]]:
        return self._native.parts()

    def __setstate__(self, parts: tuple[bytes, str, tuple[str, int | None]]) -> None:
        self._native = _native.Reservoir.from_parts(*parts)

    def states(self, series: Data, initial_state: Data | None = None) -> Data:
        """The output for every row, from `initial_state` or else zero. A list of series gives a list."""
        given = tables(series)
        names, outputs = self._native.states(given, state(initial_state))
        states = [like(one, values, names, is_flat=False) for one, values in zip(given, outputs, strict=True)]
        return states if is_many(series) else states[0]

    def esp(
        self,
        series: Data,
        *,
        iterations: int | None = None,
        transient: int = 0,
        window: int | None = None,
        relative: bool = False,
    ) -> Esp:
        """The mean distance between a run from the zero state and `iterations` runs from random ones."""
        index, distances = self._native.esp(tables(series), iterations, count("transient", transient), window, relative)
        return Esp(index, distances if is_many(series) or len(distances) > 1 else distances[0])

    def spectral_radius(self) -> float | None:
        """The measured spectral radius of the first recurrent matrix, if there is one."""
        return self._native.spectral_radius()

    def effective_spectral_radius(self, series: Data) -> float | None:
        """The mean spectral radius of the Jacobian of the first ESN's step on this series."""
        return self._native.effective_spectral_radius(table(series))

    def conditional_exponents(self, series: Data, *, exponents: int | None = None, dt: float = 1.0) -> list[float]:
        """The largest Lyapunov exponents while `series` drives it. All are negative if it forgets its start."""
        return self._native.conditional_exponents(table(series), exponents, dt)

    def jacobian(self, series: Data, initial_state: Data | None = None) -> Array:
        """The derivative of the next state by the state, in the step that takes the last row of `series`."""
        return self._native.jacobian(table(series), state(initial_state))

    @property
    def feature_names(self) -> list[str]:
        """The name of each column of the states: an NG-RC's monomials, or else h1, h2 and so on."""
        return self._native.feature_names()

    def capacities(
        self, *, max_degree: int | None = None, max_delay: int | None = None, rows: int | None = None
    ) -> Capacities:
        """Memory by delay, capacity by degree up to 3, and ranks, for U(-1, 1) on the first scaled input."""
        return as_capacities(self._native.capacities((max_degree, max_delay, rows)))

    def memory_capacity(self, longest_delay: int | None = None) -> float:
        """The linear memory capacity, over delays up to `longest_delay`: by default 100, or all that add to it."""
        return self._native.memory_capacity(None if longest_delay is None else count("longest_delay", longest_delay))
