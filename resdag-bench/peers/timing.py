"""The clock that the benchmark scripts share. It follows the rule of the Rust benchmarks."""

import time
from collections.abc import Callable
from typing import Any


def best_of(job: Callable[[], Any]) -> tuple[float, Any]:
    """The seconds of the fastest of up to five runs within three seconds, and the last result."""
    times: list[float] = []
    result = None
    while len(times) < 5 and sum(times) < 3:
        del result
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return min(times), result


def readable(seconds: float) -> str:
    size, unit = next((pair for pair in ((1.0, "s"), (1e-3, "ms")) if seconds >= pair[0]), (1e-6, "µs"))
    value = seconds / size
    return f"{value:.{int(value < 10)}f} {unit}"
