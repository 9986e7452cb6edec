"""The results of a run, and the JSON file that keeps them."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TypeAlias

from cases import Outcome


@dataclass(frozen=True)
class GroupResult:
    # These two say which data was scored. Results can be compared only if both agree.
    held_out: bool
    every: int
    # Both are keyed by the name of the case.
    outcomes: dict[str, Outcome]
    seconds: dict[str, float]


# Keyed by the name of the group.
Run: TypeAlias = dict[str, GroupResult]


def save(run: Run, path: Path) -> None:
    groups = {name: asdict(result) for name, result in run.items()}
    path.write_text(json.dumps(groups, indent=1) + "\n", encoding="utf-8")


def load(path: Path) -> Run:
    """Raises ValueError if the file cannot be read, or is not one that `save` wrote."""
    try:
        run = {}
        for name, group in json.loads(path.read_text(encoding="utf-8")).items():
            outcomes = {case: Outcome(**outcome) for case, outcome in group["outcomes"].items()}
            run[name] = GroupResult(group["held_out"], group["every"], outcomes, group["seconds"])
        return run
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from error
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is not a file that --save wrote") from error
