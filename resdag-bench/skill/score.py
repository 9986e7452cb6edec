"""Scores the models that resdag chooses when it is given no model options. docs/skill.md has the protocols.

`cargo xtask skill` builds the Python package and runs this script.
"""

import argparse
import sys
import time
import warnings
from pathlib import Path

import report
import results
from cases import Group, Settings
from classes import CLASSES
from competitions import ALONE, POOLED
from driven import DRIVEN
from flows import CLEAN, NOISY, PARTIAL
from measured import MEASURED
from results import GroupResult, Run
from wheels import Wheels

GROUPS = {group.name: group for group in (CLEAN, NOISY, PARTIAL, DRIVEN, MEASURED, ALONE, POOLED, CLASSES)}


def argument_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(GROUPS)}; by default all")
    parser.add_argument("--cache", type=Path, required=True, metavar="FOLDER", help="where downloaded data is kept")
    parser.add_argument(
        "--every",
        type=int,
        metavar="N",
        help=f"take every Nth system, series or set; by default {ALONE.usual_every} for alone, and 1 for the others",
    )
    parser.add_argument("--held-out", action="store_true", help="use other data, to confirm a change once it is made")
    parser.add_argument("--peers", action="store_true", help="also run statsforecast on the collections")
    parser.add_argument("--peers-python", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--save", type=Path, metavar="FILE.json", help="keep the results")
    parser.add_argument("--against", type=Path, metavar="FILE.json", help="compare with results that --save kept")
    return parser


def plan(arguments: argparse.Namespace) -> dict[Group, Settings]:
    """The groups to run. Mistakes are refused here, before minutes are spent."""
    for name in arguments.groups:
        if name not in GROUPS:
            raise ValueError(f"there is no group {name}; use any of {', '.join(GROUPS)}")
    if arguments.every is not None and arguments.every < 1:
        raise ValueError(f"--every is {arguments.every}; use 1 or more")
    if arguments.save is not None and (arguments.save.is_dir() or not arguments.save.parent.is_dir()):
        raise ValueError(f"--save is {arguments.save}; name a file in a folder that exists")

    wheels = Wheels(arguments.cache)
    groups = [GROUPS[name] for name in arguments.groups or GROUPS]
    peers = (arguments.peers_python or Path(sys.executable)) if arguments.peers else None
    return {
        group: Settings(wheels, arguments.held_out, arguments.every or group.usual_every, peers) for group in groups
    }


def earlier_run(path: Path, planned: dict[Group, Settings]) -> Run:
    """The saved results, if they are of the same data as the planned ones."""
    earlier = results.load(path)
    if not any(group.name in earlier for group in planned):
        raise ValueError(f"{path} has none of these groups; it has {', '.join(earlier)}")
    for group, settings in planned.items():
        before = earlier.get(group.name)
        if before is not None and (before.held_out != settings.held_out or before.every != settings.every):
            flags = f"--every {before.every} and {'with' if before.held_out else 'without'} --held-out"
            raise ValueError(f"{path} scored {group.name} on other data; run that group with {flags}")
    return earlier


def run_group(group: Group, settings: Settings, before: GroupResult | None) -> GroupResult:
    report.print_heading(group, settings)
    result = GroupResult(settings.held_out, settings.every, outcomes={}, seconds={})
    for case in group.cases(settings):
        start = time.perf_counter()
        with warnings.catch_warnings():
            # resdag's advice on short or odd series would bury the scores.
            warnings.simplefilter("ignore")
            outcome = case.run()
        seconds = time.perf_counter() - start
        peers = case.run_peers()
        outcome.references.update({name: score for name, (score, _) in peers.items()})
        result.outcomes[case.name] = outcome
        result.seconds[case.name] = seconds
        earlier_outcome = None if before is None else before.outcomes.get(case.name)
        report.print_case(case.name, group.metric, outcome, seconds, earlier_outcome)
        report.print_seconds({name: theirs for name, (_, theirs) in peers.items()})
    return result


def main() -> None:
    parser = argument_parser()
    arguments = parser.parse_intermixed_args()
    try:
        planned = plan(arguments)
        earlier = {} if arguments.against is None else earlier_run(arguments.against, planned)
    except ValueError as error:
        parser.error(str(error))

    run: Run = {}
    for group, settings in planned.items():
        run[group.name] = run_group(group, settings, earlier.get(group.name))
        # Saving after each group keeps the finished ones if the run is interrupted.
        if arguments.save is not None:
            results.save(run, arguments.save)

    print("\nMeans over the cases. A ratio above 1 is in this run's favour.")
    for group in planned:
        report.print_summary(group, run[group.name], earlier.get(group.name))


if __name__ == "__main__":
    main()
