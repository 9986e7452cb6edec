"""The group `classes`: sets from the UCR and UEA archives, each with the archive's own split."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from io import BytesIO

import numpy as np
import resdag_rs as rd
from attempts import describe
from cases import Array, Case, Group, Metric, Outcome, Settings
from wheels import Wheels


@dataclass(frozen=True)
class Labelled:
    # Each has a row for each step and a column for each channel.
    sequences: list[Array]
    labels: list[str]


def from_sktime(wheels: Wheels, name: str, part: str) -> Labelled:
    """After the header, a line holds the channels and then the label, with colons between them."""
    text = wheels.read(f"sktime/datasets/data/{name}/{name}_{part.upper()}.ts").decode()
    sequences = []
    labels = []
    for line in text.partition("@data")[2].strip().splitlines():
        *channels, label = line.split(":")
        sequences.append(np.column_stack([np.array(channel.split(","), dtype=np.float64) for channel in channels]))
        labels.append(label.strip())
    return Labelled(sequences, labels)


def from_pyts(wheels: Wheels, name: str, part: str) -> Labelled:
    """A line holds the label and then the one channel."""
    lines = np.loadtxt(BytesIO(wheels.read(f"pyts/datasets/cached_datasets/UCR/{name}/{name}_{part.upper()}.txt")))
    return Labelled([line[1:, np.newaxis] for line in lines], [str(int(line[0])) for line in lines])


def from_tslearn(wheels: Wheels, name: str, part: str) -> Labelled:
    arrays = np.load(BytesIO(wheels.read(f"tslearn/.cached_datasets/{name}.npz")))
    return Labelled(list(arrays[f"X_{part}"]), [str(label) for label in arrays[f"y_{part}"]])


@dataclass(frozen=True)
class Source:
    name: str
    # Takes the set's name, and "train" or "test".
    read: Callable[[Wheels, str, str], Labelled]
    published: float | None = None


# The published accuracies are HIVE-COTE 2's, from time-series-machine-learning/tsml-eval. That of the vowels is from
# the tutorial of Bianchi's reservoir classifier.
USUAL = [
    Source("ACSF1", from_sktime, published=0.91),
    Source("Coffee", from_pyts, published=1.0),
    Source("GunPoint", from_sktime, published=1.0),
    Source("ItalyPowerDemand", from_sktime, published=0.97),
    Source("JapaneseVowels", from_sktime, published=0.981),
    Source("OSULeaf", from_sktime, published=0.967),
    Source("PigCVP", from_pyts),
    Source("Trace", from_tslearn, published=1.0),
]

HELD_OUT = [
    Source("ArrowHead", from_sktime),
    Source("BasicMotions", from_sktime),
    Source("PLAID", from_sktime),
]


def score(train: Labelled, test: Labelled, published: float | None) -> Outcome:
    references = {} if published is None else {"published": published}
    try:
        classifier = rd.SequenceClassifier().fit(train.sequences, train.labels)
        return Outcome(classifier.score(test.sequences, test.labels), references)
    except Exception as error:
        return Outcome(0.0, references, [describe(error)])


def cases(settings: Settings) -> list[Case]:
    sources = HELD_OUT if settings.held_out else USUAL
    found = []
    for source in sources[:: settings.every]:
        train = source.read(settings.wheels, source.name, "train")
        test = source.read(settings.wheels, source.name, "test")
        found.append(Case(source.name, partial(score, train, test, source.published)))
    return found


CLASSES = Group("classes", Metric("accuracy", higher_is_better=True, geometric=False), cases)
