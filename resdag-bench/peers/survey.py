"""Time every entry point through Rust, Python and the command line, on inputs of very different shapes.

`cargo xtask bench --survey` runs this with the folder of the release binaries, any words that choose the jobs, and
perhaps `--peers`.
"""

import json
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import resdag_rs as rd
import survey_peers
from numpy.typing import NDArray
from timing import best_of, readable
from waves import SHAPES, make_data

Array = NDArray[np.float64]
HORIZON = 8
TRIALS = 8
# A peer gets at most this many rows, and its time is scaled up.
PEER_ROWS = 50_000
# The readout sees the state alone, as the peers' do.
ESN = {"cell": "esn", "units": 100, "readout_input": "state", "ridge": 1e-3}
LARGER = ESN | {"units": 300}
CELLS = ("esn", "es2n", "resesn", "eusn", "cornn", "gated", "lif")


@dataclass(frozen=True)
class Job:
    name: str
    entry: str
    shape: str
    options: dict[str, Any]


def jobs() -> Iterator[Job]:
    every, single = ("short", "long", "wide", "many"), ("short", "long", "wide")
    for name, entry, shapes, options in (
        ("generate", "generate", ("short", "long"), ESN),
        ("fit, automatic", "fit", every, {}),
        ("tune", "tune", every, {}),
        ("fit, penalty chosen", "fit", every, ESN | {"ridge": "auto"}),
        ("fit", "fit", every, ESN),
        ("update", "update", every, ESN | {"keep_accumulator": True}),
        ("forecast, automatic", "forecast", every, {}),
        ("forecast", "forecast", every, ESN),
        ("interval", "interval", single, ESN),
        ("evaluate", "evaluate", single, ESN),
        ("predict", "predict", every, ESN),
        ("stream", "stream", single, ESN),
        ("states, 20 units", "states", every, ESN | {"units": 20}),
        ("esp", "esp", single, ESN),
        # So small a model of the wide input comes to rest, and then has no exponents.
        ("diagnose", "diagnose", ("short", "long"), ESN),
        ("export", "export", ("short", "wide"), ESN),
        ("fit classes, automatic", "classes", ("many",), {}),
        ("fit classes", "classes", ("many",), ESN),
        ("classify", "classify", ("many",), ESN),
    ):
        yield from (Job(name, entry, shape, options) for shape in shapes)
    parts: dict[str, dict[str, Any]] = {cell: LARGER | {"cell": cell} for cell in CELLS}
    parts |= {cell: {"cell": cell, "ridge": 1e-3} for cell in ("legendre", "ngrc")}
    parts |= {"deep": LARGER | {"layers": 2}, "plasticity": LARGER | {"plasticity": 1}}
    parts |= {
        rule: {"cell": "esn", "units": 300, "readout_input": "state", "learning": rule}
        for rule in ("rls", "lms", "force")
    }
    yield from (Job(f"fit {name}", "fit", "usual", options) for name, options in parts.items())


def through_python(job: Job, data: Array, model: rd.Model, folder: Path) -> Callable[[], Any]:
    series, labels = data if len(data) > 1 else data[0], np.arange(len(data)) % 4

    def stream() -> None:
        push = model.streamer().push
        for row in series:
            push(row)

    return {
        "generate": lambda: rd.generate("rossler", data.shape[1]),
        "fit": lambda: rd.fit(series, **job.options),
        "tune": lambda: rd.tune(series, trials=TRIALS),
        "classes": lambda: rd.SequenceClassifier(**job.options).fit(data, labels),
        "classify": lambda: model.classify(data),
        "forecast": lambda: model.forecast(series, HORIZON),
        "interval": lambda: model.interval(series, HORIZON),
        "evaluate": lambda: model.evaluate(series, HORIZON),
        "predict": lambda: model.predict(series),
        "stream": stream,
        "update": lambda: model.update(series),
        "states": lambda: model.reservoir.states(series),
        "esp": lambda: model.reservoir.esp(series),
        "diagnose": lambda: (
            model.reservoir.memory_capacity(),
            model.reservoir.effective_spectral_radius(series),
            model.lyapunov_spectrum(series),
        ),
        "export": lambda: rd.load(folder / "model").export(),
    }[job.entry]


def command(job: Job, data: Array) -> str:
    """The command line for a job. Several series are a long table, whose second column is the class."""
    flags = " ".join(
        f"--{name.replace('_', '-')} {'' if value is True else value}" for name, value in job.options.items()
    )
    table = "data.npy" if len(data) == 1 else "data.npy --series-column 1 --columns 3,4"
    saved = f"{table} --model model"
    return {
        "generate": f"generate rossler --steps {data.shape[1]} -o out.npy",
        "fit": f"fit {table} {flags} -o out",
        "tune": f"tune {table} --trials {TRIALS} -o out",
        "classes": f"fit {table} --label-column 2 {flags} -o out",
        "classify": f"predict {saved} -o out.csv",
        "forecast": f"forecast {saved} --horizon {HORIZON} -o out.npy",
        "interval": f"forecast {saved} --horizon {HORIZON} --interval 0.9 -o out.npy",
        "evaluate": f"evaluate {saved} --horizon {HORIZON}",
        "predict": f"predict {saved} -o out.npy",
        "stream": "stream --model model",
        "update": f"update {saved} -o out",
        "states": f"states {saved} -o out.npy",
        "esp": f"esp {saved}",
        "diagnose": f"diagnose {saved}",
        "export": "export model -o out.npz",
    }[job.entry]


def write_inputs(data: Array, folder: Path) -> None:
    rows = data.reshape(-1, data.shape[2])
    numbers = np.repeat(np.arange(len(data)), data.shape[1])
    np.save(folder / "data.npy", rows if len(data) == 1 else np.column_stack([numbers, numbers % 4, rows]))
    np.savetxt(folder / "data.csv", rows, fmt="%.6f", delimiter=",")
    data.tofile(folder / "data.f64")


def run(words: list[str], folder: Path) -> str:
    (folder / "out.trials.jsonl").unlink(missing_ok=True)
    with (folder / "data.csv").open() as rows, (folder / "printed").open("w+") as printed:
        outcome = subprocess.run(words, cwd=folder, stdin=rows, stdout=printed, stderr=subprocess.PIPE, text=True)
        if outcome.returncode:
            raise SystemExit(f"{' '.join(words)}\n{outcome.stderr}")
        printed.seek(0)
        return printed.readline()


def fastest_peer(job: Job, data: Array) -> tuple[float, str] | None:
    share = data[: max(1, PEER_ROWS // data.shape[1]), :PEER_ROWS]
    calls = survey_peers.calls(job.entry, job.options, share, HORIZON)
    return min(((best_of(call)[0] * data.size / share.size, name) for name, call in calls), default=None)


def measure(job: Job, data: Array, binaries: Path, folder: Path, with_peers: bool) -> str:
    if job.entry == "classify":
        model = rd.SequenceClassifier(**job.options).fit(data, np.arange(len(data)) % 4).model_
    else:
        # A backtest refuses a model that has seen its test rows.
        rows = min(20_000, data.shape[1] * 2 // 3 if job.entry == "evaluate" else data.shape[1])
        model = rd.fit(data[:200, :rows], **(ESN if job.entry in ("fit", "tune", "classes") else job.options))
    model.save(folder / "model")
    request = {"entry": job.entry, "options": job.options, "shape": data.shape, "horizon": HORIZON, "trials": TRIALS}
    request |= {"data": "data.f64", "model": "model"}
    times = [
        float(run([str(binaries / "resdag-bench"), "job", json.dumps(request)], folder)),
        best_of(through_python(job, data, model, folder))[0],
        best_of(lambda: run([str(binaries / "resdag"), *command(job, data).split()], folder))[0],
    ]
    peer = fastest_peer(job, data) if with_peers else None
    against = "" if peer is None else f"{readable(peer[0])}, {peer[1]} ({peer[0] / times[1]:.1f}x)"
    return f"| {job.name} | {job.shape} | {' | '.join(map(readable, times))} | {against} |"


def main() -> None:
    binaries, with_peers = Path(sys.argv[1]).resolve(), "--peers" in sys.argv
    words = [word for word in sys.argv[2:] if word != "--peers"]
    warnings.simplefilter("ignore")
    print("| Job | Input | Rust | Python | Command | Fastest peer |\n|---|---|---|---|---|---|")
    for name, shape in SHAPES.items():
        chosen = [job for job in jobs() if job.shape == name and all(word in f"{job.name} {name}" for word in words)]
        if chosen:
            with tempfile.TemporaryDirectory() as folder:
                data = make_data(shape)
                write_inputs(data, Path(folder))
                for job in chosen:
                    print(measure(job, data, binaries, Path(folder), with_peers), flush=True)


if __name__ == "__main__":
    main()
