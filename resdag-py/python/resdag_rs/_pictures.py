"""Pictures, which a notebook shows inline."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from . import _native


@dataclass(frozen=True)
class Picture:
    """A plot as SVG text, drawn as the command line's `--plot` draws it."""

    svg: str = field(repr=False)

    def _repr_svg_(self) -> str:
        return self.svg

    def save(self, path: str | PathLike[str]) -> None:
        """Writes it to an .svg file."""
        if Path(path).suffix.lower() != ".svg":
            raise ValueError(f"a picture is SVG; use a name that ends in .svg, not {Path(path).name}")
        _native.save_picture(self.svg, path)


class Scores(dict[str, Any]):
    """What an evaluation found."""

    _svg: str

    def plot(self) -> Picture:
        """A backtest's errors by rows ahead, or a classifier's confusion matrix."""
        return Picture(self._svg)


def scores(found: dict[str, Any], svg: str) -> Scores:
    result = Scores(found)
    result._svg = svg
    return result
