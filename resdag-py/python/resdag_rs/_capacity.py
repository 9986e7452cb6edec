"""What a system's states hold of its past input."""

from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._pictures import Picture
from ._table import Array, Data
from ._tables import numbers


class Capacities(NamedTuple):
    """Information processing capacities (Dambre et al. 2012). Only those above the `threshold` of chance count."""

    memory: Array
    """For the input of the same row, of the row before, and so on."""
    by_degree: Array
    """The sum for each degree, from 1."""
    total: float
    rank: int
    """The number of independent states, which bounds the total."""
    threshold: float
    cut_short: list[int]
    """The degrees whose search ended at its limit, so that their sums may be too low."""
    kernel_rank: int
    generalisation_rank: int | None

    def plot(self) -> Picture:
        """The memory by delay."""
        return Picture(_native.plot_memory(self.memory.tolist()))


def as_capacities(found: dict[str, Any]) -> Capacities:
    arrays: dict[str, Any] = {name: np.array(found[name]) for name in ("memory", "by_degree")}
    return Capacities(**found | arrays)


def capacities(
    states: Data, inputs: Data, *, max_degree: int | None = None, max_delay: int | None = None
) -> Capacities:
    """The capacities of measured `states`, whose row t came after the independent random `inputs[t]`."""
    return as_capacities(_native.capacities(numbers(states), numbers(inputs), (max_degree, max_delay, None)))


def state_rank(states: Data) -> int:
    """The directions in which rows of states vary by at least a thousandth as much as in the first."""
    return _native.state_rank(numbers(states))
