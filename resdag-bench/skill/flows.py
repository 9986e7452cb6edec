"""The groups `clean`, `noisy` and `partial`: for how many steps a forecast follows a chaotic flow."""

import functools

import numpy as np
import systems
from attempts import Attempt
from cases import Array, Case, Group, Metric, Outcome, Settings

ROWS = 10_000
TRAINING_ROWS = 5_000
HORIZON = 2_000
ORIGINS = 16
# A forecast is valid until its error reaches this many standard deviations.
VALID_ERROR = 0.3
# The measurement noise of `noisy`, in standard deviations.
NOISE = 0.01


def score(observed: Array, truth: Array) -> Outcome:
    """The model sees only `observed`, and is judged against `truth`."""
    attempt = Attempt(observed[:TRAINING_ROWS])
    deviations = truth[:TRAINING_ROWS].std(axis=0)
    valid_steps = []
    for origin in np.linspace(TRAINING_ROWS, ROWS - HORIZON, ORIGINS, dtype=int):
        future = truth[origin : origin + HORIZON]
        misses = (attempt.forecast(observed[:origin], future.shape) - future) / deviations
        errors = np.sqrt(np.mean(misses**2, axis=1))
        valid_steps.append(np.logical_and.accumulate(errors < VALID_ERROR).sum())
    # A score of 0 would make the group's geometric mean 0, whatever the other flows did.
    return Outcome(max(1.0, float(np.mean(valid_steps))), failures=attempt.failures)


@functools.cache
def trajectories(settings: Settings) -> dict[str, Array]:
    flows = systems.HELD_OUT if settings.held_out else systems.USUAL
    return {flow.name: flow.trajectory(ROWS, settings.random(flow.name)) for flow in flows[:: settings.every]}


def case(name: str, observed: Array, truth: Array) -> Case:
    return Case(name, functools.partial(score, observed, truth))


def clean(settings: Settings) -> list[Case]:
    return [case(name, rows, rows) for name, rows in trajectories(settings).items()]


def noisy(settings: Settings) -> list[Case]:
    cases = []
    for name, rows in trajectories(settings).items():
        noise = NOISE * rows.std(axis=0) * settings.random(f"noise of {name}").standard_normal(rows.shape)
        cases.append(case(name, rows + noise, rows))
    return cases


def partial(settings: Settings) -> list[Case]:
    return [case(name, rows[:, :1], rows[:, :1]) for name, rows in trajectories(settings).items()]


VALID_STEPS = Metric("valid steps", higher_is_better=True)
CLEAN = Group("clean", VALID_STEPS, clean)
NOISY = Group("noisy", VALID_STEPS, noisy)
PARTIAL = Group("partial", VALID_STEPS, partial)
