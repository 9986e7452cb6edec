"""Time the fits that users get by default through the command line, and estimate their gain on many cores.

`cargo xtask bench --defaults` runs this with the release binary. It needs Linux.
"""

import argparse
import contextlib
import os
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from timing import best_of, readable
from waves import SHAPES, make_data

MANY_THREADS = 64
SAMPLING_SECONDS = 0.005
ESN = "--cell esn --density 0.1 --spectral-radius 0.9 --leak-rate 0.3"
COLLECTION = "many.npy --series-column 1"
JOBS = {
    "Automatic, clean Lorenz, 5,000 x 3": "lorenz.npy",
    "Automatic, noisy Lorenz, 5,000 x 3": "noisy-lorenz.npy",
    "Automatic, Lorenz's x, 5,000 x 1": "lorenz.npy --columns 1",
    "Automatic, Mackey-Glass, 1,000 x 1": "short.npy",
    "Automatic, waves, 5,000,000 x 1": "long.npy",
    "Automatic, waves, 4,000 x 500": "wide.npy",
    "1,000 units, 20,000 rows, penalty given": f"longer.npy {ESN} --units 1000 --ridge 1e-6",
    "1,000 units, 20,000 rows, penalty chosen": f"longer.npy {ESN} --units 1000",
    "The same on one thread": f"longer.npy {ESN} --units 1000 --threads 1",
    "The same with noise, on all threads": f"noisy-longer.npy {ESN} --units 1000",
    "3,000 units, 20,000 rows, penalty given": f"longer.npy {ESN} --units 3000 --ridge 1e-4",
    "That on one thread": f"longer.npy {ESN} --units 3000 --ridge 1e-4 --threads 1",
}
JOBS_ON_MANY_CORES = {
    "3,000 units, 200,000 rows, penalty given": f"longest.npy {ESN} --units 3000 --ridge 1e-3",
    "Automatic, 3,000 seasonal series of 120 rows": f"{COLLECTION} --horizon 12",
}


def write_inputs(program: Path, folder: Path) -> None:
    for name, system, rows in (
        ("lorenz", "lorenz", 5_000),
        ("longer", "lorenz", 20_000),
        ("longest", "lorenz", 200_000),
        ("short", "mackey-glass", 1_000),
    ):
        words = [str(program), "generate", system, "--steps", str(rows), "-o", f"{name}.npy"]
        subprocess.run(words, cwd=folder, check=True, capture_output=True)
    random = np.random.default_rng(0)
    for name in ("lorenz", "longer"):
        clean = np.load(folder / f"{name}.npy")
        np.save(folder / f"noisy-{name}.npy", clean + 0.01 * clean.std(axis=0) * random.standard_normal(clean.shape))
    for name in ("long", "wide"):
        np.save(folder / f"{name}.npy", make_data(SHAPES[name])[0])
    series, rows = 3_000, 120
    shapes = 20 + random.standard_normal((series, rows)).cumsum(axis=1) / 4 + np.sin(np.arange(rows) * np.pi / 6)
    values = shapes * random.lognormal(0, 2, (series, 1))
    np.save(folder / "many.npy", np.column_stack([np.repeat(np.arange(series), rows), values.ravel()]))


def fit_command(program: Path, arguments: str) -> list[str]:
    return [str(program), "fit", *arguments.split(), "-o", "model.safetensors"]


def seconds_of(command: list[str], folder: Path) -> float:
    return best_of(partial(subprocess.run, command, cwd=folder, check=True, capture_output=True))[0]


def runnable_threads(process: int) -> int:
    count = 0
    # A thread may end while it is looked at.
    with contextlib.suppress(OSError):
        for status in Path(f"/proc/{process}/task").glob("*/stat"):
            with contextlib.suppress(OSError):
                count += status.read_text().rpartition(") ")[2].startswith("R")
    return count


def on_many_threads(command: list[str], folder: Path) -> str:
    """The share of the work during which only one thread could run, and the gain if all that could had a core."""
    cores = len(os.sched_getaffinity(0))
    work = serial_work = ideal_seconds = 0.0
    words = [*command, "--threads", str(MANY_THREADS)]
    with subprocess.Popen(words, cwd=folder, stderr=subprocess.DEVNULL) as process:
        before = time.perf_counter()
        while process.poll() is None:
            time.sleep(SAMPLING_SECONDS)
            runnable = max(1, runnable_threads(process.pid))
            now = time.perf_counter()
            done = (now - before) * min(runnable, cores)
            before = now
            work += done
            serial_work += done if runnable == 1 else 0
            ideal_seconds += done / min(runnable, MANY_THREADS)
    if process.returncode:
        raise SystemExit(f"{' '.join(words)} failed")
    return f"{serial_work / work:.1%} | {work / ideal_seconds:.0f}x"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--against", type=Path, help="another build, to time in the same run")
    parser.add_argument("only", nargs="*", help="only the jobs whose names have all these words")
    options = parser.parse_intermixed_args()
    program = options.program.resolve()

    def chosen(jobs: dict[str, str]) -> list[tuple[str, str]]:
        return [job for job in jobs.items() if all(word in job[0] for word in options.only)]

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(program, folder)
        print("| Fit | Time | The other build |\n|---|---|---|")
        for job, arguments in chosen(JOBS):
            ours = seconds_of(fit_command(program, arguments), folder)
            other = ""
            if options.against:
                theirs = seconds_of(fit_command(options.against.resolve(), arguments), folder)
                other = f"{readable(theirs)} ({theirs / ours:.1f}x)"
            print(f"| {job} | {readable(ours)} | {other} |", flush=True)
        print(f"\n| Fit | Work on one thread alone | Gain from {MANY_THREADS} cores, at most |\n|---|---|---|")
        for job, arguments in chosen(JOBS_ON_MANY_CORES):
            print(f"| {job} | {on_many_threads(fit_command(program, arguments), folder)} |", flush=True)


if __name__ == "__main__":
    main()
