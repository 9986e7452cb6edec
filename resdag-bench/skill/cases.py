"""What the groups share: the settings of a run, a case and its outcome, and how scores are averaged."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from wheels import Wheels

Array: TypeAlias = NDArray[np.float64]


@dataclass(frozen=True)
class Settings:
    """Which data a group uses."""

    wheels: Wheels
    held_out: bool
    # Take every Nth system, series or set.
    every: int
    # The interpreter that has statsforecast, if that is to be run too.
    peers: Path | None = None

    def random(self, purpose: str) -> np.random.Generator:
        """A stream for one purpose, so that a case gets the same numbers whichever others run."""
        return np.random.default_rng([zlib.crc32(purpose.encode()), int(self.held_out)])


@dataclass(frozen=True)
class Outcome:
    """How resdag did on one case."""

    score: float
    # The scores of baselines and of published methods, by name.
    references: dict[str, float] = field(default_factory=dict)
    # The message of each forecast that failed. The score counts each as a total miss.
    failures: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Case:
    """A job whose data is ready, so that timing `run` does not time a download."""

    name: str
    run: Callable[[], Outcome]
    # Other tools on the same job: the score and the seconds of each, by name.
    run_peers: Callable[[], dict[str, tuple[float, float]]] = dict


@dataclass(frozen=True)
class Metric:
    """What a score means."""

    name: str
    higher_is_better: bool
    # A geometric mean gives each case the same say, however large its scores are. It cannot take a score of 0.
    geometric: bool = True

    def mean(self, scores: Sequence[float]) -> float:
        if self.geometric:
            return float(np.exp(np.log(scores).mean()))
        return float(np.mean(scores))

    def gain(self, ours: float, theirs: float) -> float:
        """The ratio of two scores, turned so that it is above 1 where ours is the better."""
        if ours == theirs:
            return 1.0
        top, bottom = (ours, theirs) if self.higher_is_better else (theirs, ours)
        return top / bottom if bottom else float("inf")


@dataclass(frozen=True)
class Group:
    """Cases of one kind, which are averaged into one figure."""

    name: str
    metric: Metric
    cases: Callable[[Settings], list[Case]]
    # The thinning without `--every`.
    usual_every: int = 1
