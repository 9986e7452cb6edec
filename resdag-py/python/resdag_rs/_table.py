"""A table as the extension reads it, and the labels that the extension gives to results."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypedDict

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
Data: TypeAlias = Any
"""An array or a frame with a row for each time, or anything that NumPy can make an array of."""

NANOSECONDS_IN = {"D": 86_400 * 10**9, "s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


@dataclass(slots=True)
class Text:
    """A column of text."""

    column: int
    codes: NDArray[np.int64]
    """For each row, the position of its word, or -1."""
    words: list[str]


@dataclass(slots=True)
class Times:
    """A column of dates or times."""

    column: int
    ticks: NDArray[np.int64]
    """Since 1970, on the local clock."""
    nanoseconds_per_tick: int
    offsets: NDArray[np.int32] | None = None
    """The seconds by which the local clock is ahead of UTC."""
    zone: str | None = None


@dataclass(slots=True)
class Table:
    values: Array
    """Every column, those of the index last. A column of text or times is NaN."""
    is_flat: bool = False
    source: Any = None
    """The pandas or polars object that it came from."""
    names: list[str] | None = None
    texts: Sequence[Text] = ()
    times: Sequence[Times] = ()
    flags: Sequence[int] = ()
    """The columns of true and false."""
    usual_times: Times | None = None
    """More times of the index's frequency."""
    index: Sequence[str | None] = ()
    """The name of each level of the index."""
    targets: int = 0
    """How many columns before the index were given as `y`."""

    @property
    def width(self) -> int:
        """The number of columns, without the index."""
        return int(self.values.shape[1]) - len(self.index)

    @property
    def other_columns(self) -> set[int]:
        """The columns of text and times."""
        return {text.column for text in self.texts} | {times.column for times in self.times}


class Instants(TypedDict):
    seconds: NDArray[np.int64]
    nanoseconds: NDArray[np.int64]
    offset: int | None
    """If there is one, the seconds are in UTC."""


class Labels(TypedDict):
    key_columns: list[int]
    key_rows: NDArray[np.uintp]
    """For each row of the result, a row of the table with its key."""
    time_columns: list[int]
    time_name: str | None
    times: Array | Instants | list[str] | None


def datetimes(instants: Instants, unit: str) -> NDArray[np.datetime64]:
    """In `unit`, or in microseconds if they are beyond the years that nanoseconds reach."""
    if unit == "ns" and np.abs(instants["seconds"].astype(np.float64)).max(initial=0) > 9e9:
        unit = "us"
    fractions = instants["nanoseconds"].astype("m8[ns]").astype(f"m8[{unit}]")
    times: NDArray[np.datetime64] = instants["seconds"].astype("M8[s]").astype(f"M8[{unit}]") + fractions
    return times


def are_whole(numbers: Array) -> bool:
    return bool((numbers == np.round(numbers)).all())
