"""The inputs of very different shapes that the benchmarks share."""

import numpy as np
from numpy.typing import NDArray

# Series, rows and columns.
SHAPES = {
    "short": (1, 50, 1),
    "long": (1, 5_000_000, 1),
    "wide": (1, 4_000, 500),
    "many": (10_000, 50, 2),
    "usual": (1, 20_000, 4),
}


def make_data(shape: tuple[int, int, int]) -> NDArray[np.float64]:
    """Noisy waves of varying strength, whose rate differs by column and by class."""
    series, rows, columns = shape
    random = np.random.default_rng(7)
    rate = random.uniform(0.1, 0.3, columns) * (1 + np.arange(series) % 4)[:, None, None]
    angle = rate * np.arange(rows)[:, None] + random.uniform(0, 6, (series, 1, columns))
    return np.asarray(np.sin(angle) * (1 + 0.4 * np.sin(0.137 * angle)) + random.normal(0, 0.05, shape))
