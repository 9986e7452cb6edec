"""The user's own functions, as the extension calls them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ._table import Array


def on_batches(name: str, function: Any, units: int | None = None) -> Callable[[Array], Array]:
    """The function with its results checked. With `units`, it takes the states and the inputs apart."""
    if not callable(function):
        raise TypeError(f"{name} is {function!r}; give a function")

    def checked(rows: Array) -> Array:
        result = np.asarray(function(rows) if units is None else function(rows[:, :units], rows[:, units:]))
        if result.dtype.kind not in "biuf" or result.ndim not in (1, 2) or len(result) != len(rows):
            raise ValueError(
                f"{name} gave {result.dtype} of shape {result.shape} for a batch of {len(rows)}; "
                "it must give a row of real numbers for each row"
            )
        return result.astype(np.float64, copy=False).reshape(len(rows), -1)

    return checked
