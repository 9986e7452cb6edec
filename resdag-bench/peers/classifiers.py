"""Times the default classifier beside aeon's MiniRocket, on the skill benchmark's sets and on larger made-up ones."""

import os
import sys
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import resdag_rs as rd
from aeon.classification.convolution_based import MiniRocketClassifier
from classes import HELD_OUT, USUAL, Labelled
from timing import best_of, readable
from wheels import Wheels

# Sequences, rows and columns.
MADE_UP = ((1_000, 100, 1), (3_000, 300, 1), (40, 20_000, 1), (200, 200, 60))


def made_up(count: int, rows: int, columns: int, seed: int) -> Labelled:
    """Noise with a faint wave in every third column, whose rate is the class."""
    random = np.random.default_rng(seed)
    classes = np.arange(count) % 4
    angles = (0.3 + 0.1 * classes[:, None]) * np.arange(rows) + random.uniform(0, 6, (count, 1))
    values = random.normal(size=(count, rows, columns))
    values[:, :, ::3] += 7 / np.sqrt(rows) * np.sin(angles)[:, :, None]
    return Labelled(list(values), [str(label) for label in classes])


def sets(wheels: Wheels) -> Iterator[tuple[str, Labelled, Labelled]]:
    for source in USUAL + HELD_OUT:
        yield source.name, source.read(wheels, source.name, "train"), source.read(wheels, source.name, "test")
    for shape in MADE_UP:
        yield " × ".join(map(str, shape)), made_up(*shape, seed=0), made_up(*shape, seed=1)


def for_aeon(data: Labelled, rows: int) -> Any:
    """It takes sequences of one length, with a row for each column."""
    return np.stack([np.pad(one, ((0, rows - len(one)), (0, 0))).T for one in data.sequences])


def accuracy(make: Any, train: Any, known: list[str], test: Any, truths: list[str]) -> float:
    return float(np.mean(make().fit(train, np.array(known)).predict(test) == np.array(truths)))


def main() -> None:
    warnings.simplefilter("ignore")
    peer = partial(MiniRocketClassifier, n_jobs=os.cpu_count(), random_state=0)
    print("| Set | resdag | MiniRocket | resdag's time | MiniRocket's | Ratio |\n|---|---|---|---|---|---|")
    for name, train, test in sets(Wheels(Path(sys.argv[1]))):
        rows = max(map(len, train.sequences + test.sequences))
        ours = partial(accuracy, rd.SequenceClassifier, train.sequences, train.labels, test.sequences, test.labels)
        theirs = partial(accuracy, peer, for_aeon(train, rows), train.labels, for_aeon(test, rows), test.labels)
        # The first call compiles.
        theirs()
        peer_time, peer_accuracy = best_of(theirs)
        time, own_accuracy = best_of(ours)
        scores = f"{own_accuracy:.3f} | {peer_accuracy:.3f}"
        print(f"| {name} | {scores} | {readable(time)} | {readable(peer_time)} | {peer_time / time:.1f} |", flush=True)


if __name__ == "__main__":
    main()
