"""The group `driven`: simulating a generated system from its input alone."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from attempts import Attempt, capped
from cases import Array, Case, Group, Metric, Outcome, Settings
from systems import State, advance

ROWS = 5_000
TRAINING_ROWS = 4_000
# Measurement noise, in standard deviations. Without any, a system that one family of models fits exactly would score
# its rounding errors, and those would sway the group's geometric mean.
NOISE = 0.001
TOTAL_MISS = 10.0


def smoothed(signal: Array, memory: float) -> Array:
    """The signal after a first-order low-pass filter, scaled to a standard deviation of 1."""
    output = np.zeros_like(signal)
    for row in range(1, len(signal)):
        output[row] = memory * output[row - 1] + (1 - memory) * signal[row - 1]
    return output / float(output.std())


def table(inputs: Array, outputs: Array) -> Array:
    return np.column_stack([inputs, outputs])


def narma(random: np.random.Generator) -> Array:
    """NARMA-10, inside a tanh because the plain recurrence runs away on some inputs."""
    inputs = random.uniform(0, 0.5, ROWS)
    outputs = np.zeros(ROWS)
    for row in range(10, ROWS):
        feedback = outputs[row - 1] * (0.3 + 0.05 * outputs[row - 10 : row].sum())
        outputs[row] = np.tanh(feedback + 1.5 * inputs[row - 1] * inputs[row - 10] + 0.1)
    return table(inputs, outputs)


def wiener_hammerstein(random: np.random.Generator) -> Array:
    """A one-sided saturation between two linear filters."""
    inputs = random.standard_normal(ROWS)
    inner = smoothed(smoothed(inputs, 0.7), 0.7)
    saturated = np.where(inner > 0, np.tanh(inner), inner)
    return table(inputs, smoothed(smoothed(saturated, 0.8), 0.5))


def response(rates: Callable[[float, float, float], State], inputs: Array, dt: float) -> Array:
    """The first of a system's two coordinates, with each input held until the next row."""
    state: State = (0.0, 0.0)
    outputs = []
    for value in inputs.tolist():
        outputs.append(state[0])
        state = advance(partial(rates, value), state, dt, steps=4)
    return table(inputs, np.array(outputs))


def duffing(random: np.random.Generator) -> Array:
    """A damped spring that stiffens as it stretches."""

    def rates(force: float, position: float, velocity: float) -> State:
        return velocity, force - 0.3 * velocity - position - position**3

    return response(rates, 0.5 * smoothed(random.standard_normal(ROWS), 0.5), dt=0.4)


def tanks(random: np.random.Generator) -> Array:
    """The level of the lower of two tanks, which drain by Torricelli's law. A pump fills the upper one."""

    def outflow(level: float) -> float:
        return float(np.sqrt(max(level, 0)))

    def rates(pump: float, lower: float, upper: float) -> State:
        return outflow(upper) - outflow(lower), pump - outflow(upper)

    rows_per_setting = 25
    pump = np.repeat(random.uniform(0, 2, ROWS // rows_per_setting), rows_per_setting)
    return response(rates, pump, dt=0.2)


def score(observed: Array, truth: Array) -> Outcome:
    """The root-mean-square error of one run over all the rows after the training ones, in standard deviations."""
    rows = pd.DataFrame(observed, columns=["input", "output"])
    history = rows[:TRAINING_ROWS]
    future = truth[TRAINING_ROWS:]
    attempt = Attempt(history, drivers=["input"])
    simulated = attempt.forecast(history, future.shape, rows[["input"]][TRAINING_ROWS:])
    errors = capped(np.abs(simulated - future) / truth[:TRAINING_ROWS].std(), TOTAL_MISS)
    return Outcome(float(np.sqrt(np.mean(errors**2))), failures=attempt.failures)


SYSTEMS = {"duffing": duffing, "narma": narma, "tanks": tanks, "wiener-hammerstein": wiener_hammerstein}


def cases(settings: Settings) -> list[Case]:
    found = []
    for name, simulate in list(SYSTEMS.items())[:: settings.every]:
        random = settings.random(name)
        rows = simulate(random)
        truth = rows[:, 1].copy()
        rows[:, 1] += NOISE * truth.std() * random.standard_normal(ROWS)
        found.append(Case(name, partial(score, rows, truth)))
    return found


DRIVEN = Group("driven", Metric("error in deviations", higher_is_better=False), cases)
