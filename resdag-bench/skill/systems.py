"""Chaotic flows, and their integration.

The parameters and periods are those of the dysts collection (Gilpin 2021). The flows are integrated here, and not by
`resdag generate`, so that two builds under comparison are sure to get the same rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import sin
from typing import TypeAlias

import numpy as np
from cases import Array

State: TypeAlias = Sequence[float]
# Takes the coordinates, and returns their rates of change.
Rates: TypeAlias = Callable[..., State]

ROWS_PER_PERIOD = 50
# Rows that are dropped while the state settles on the attractor.
TRANSIENT = 1000


def advance(rates: Rates, state: State, duration: float, steps: int) -> State:
    """The state after `duration`, by the classical Runge–Kutta method. On so few coordinates, lists beat arrays."""
    dt = duration / steps

    def rates_ahead(slope: State, time: float) -> State:
        return rates(*[value + time * rate for value, rate in zip(state, slope, strict=True)])

    for _ in range(steps):
        k1 = rates(*state)
        k2 = rates_ahead(k1, dt / 2)
        k3 = rates_ahead(k2, dt / 2)
        k4 = rates_ahead(k3, dt)
        slopes = zip(state, k1, k2, k3, k4, strict=True)
        state = [value + dt / 6 * (a + 2 * b + 2 * c + d) for value, a, b, c, d in slopes]
    return state


@dataclass(frozen=True)
class Flow:
    rates: Rates
    # The time of a typical oscillation, which sets the time between rows.
    period: float
    # A point near the attractor.
    start: State
    steps_per_row: int = 4

    @property
    def name(self) -> str:
        return self.rates.__name__.replace("_", "-")

    def trajectory(self, rows: int, random: np.random.Generator) -> Array:
        state: State = [value + 1e-3 * random.standard_normal() for value in self.start]
        states = []
        for _ in range(TRANSIENT + rows):
            state = advance(self.rates, state, self.period / ROWS_PER_PERIOD, self.steps_per_row)
            states.append(state)
        return np.array(states[TRANSIENT:])


def chen(x: float, y: float, z: float) -> State:
    return 35 * (y - x), 28 * y - 7 * x - x * z, x * y - 3 * z


def chua(x: float, y: float, z: float) -> State:
    diode = -5 / 7 * x - 3 / 14 * (abs(x + 1) - abs(x - 1))
    return 15.6 * (y - x - diode), x - y + z, -28 * y


def halvorsen(x: float, y: float, z: float) -> State:
    return -1.4 * x - 4 * (y + z) - y * y, -1.4 * y - 4 * (z + x) - z * z, -1.4 * z - 4 * (x + y) - x * x


def hastings_powell(x: float, y: float, z: float) -> State:
    grazing = 5 * x * y / (1 + 3 * x)
    hunting = 0.1 * y * z / (1 + 2 * y)
    return x * (1 - x) - grazing, grazing - hunting - 0.4 * y, hunting - 0.01 * z


def hyper_cai(x: float, y: float, z: float, w: float) -> State:
    return 27.5 * (y - x), 3 * x + 19.3 * y - x * z + w, y * y - 2.9 * z, -3.3 * x


def lorenz(x: float, y: float, z: float) -> State:
    return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z


def lorenz96(*ring: float) -> State:
    size = len(ring)
    return [(ring[(i + 1) % size] - ring[i - 2]) * ring[i - 1] - ring[i] + 20 for i in range(size)]


def rossler(x: float, y: float, z: float) -> State:
    return -y - z, x + 0.2 * y, 0.2 + z * (x - 5.7)


def rucklidge(x: float, y: float, z: float) -> State:
    return -2 * x + 6.7 * y - y * z, x, y * y - z


def thomas(x: float, y: float, z: float) -> State:
    return 10 * sin(y) - 1.85 * x, 10 * sin(z) - 1.85 * y, 10 * sin(x) - 1.85 * z


def aizawa(x: float, y: float, z: float) -> State:
    rise = 0.6 + 0.95 * z - z * z * z / 3 - (x * x + y * y) * (1 + 0.25 * z) + 0.1 * z * x * x * x
    return (z - 0.7) * x - 3.5 * y, 3.5 * x + (z - 0.7) * y, rise


def arneodo(x: float, y: float, z: float) -> State:
    return y, z, 5.5 * x - 4.5 * y - z - x * x * x


def burke_shaw(x: float, y: float, z: float) -> State:
    return -10 * (x + y), y - 10 * x * z, 10 * x * y + 13


def colpitts(x: float, y: float, z: float) -> State:
    return y - 30 * max(9 - z, 0), 20 - x - 0.8 * y - z, y - 0.08 * z


def dadras(x: float, y: float, z: float) -> State:
    return y - 3 * x + 2.7 * y * z, 1.7 * y - x * z + z, 2 * x * y - 9 * z


def lorenz84(x: float, y: float, z: float) -> State:
    return 1.32 * (4.83 - x) - y * y - z * z, x * y - 7.91 * x * z - y + 4.194, 7.91 * x * y + x * z - z


def lorenz_stenflo(x: float, y: float, z: float, w: float) -> State:
    return 2 * (y - x) + 1.5 * w, x * (26 - z) - y, x * y - 0.7 * z, -x - 2 * w


def moore_spiegel(x: float, y: float, z: float) -> State:
    return y, 10 * z, (9 - x * x) * y - z - 4 * x


def rikitake(x: float, y: float, z: float) -> State:
    return y * z - x, x * (z - 1) - y, 1 - x * y


def sprott_b(x: float, y: float, z: float) -> State:
    return y * z, x - y, 1 - x * y


USUAL = [
    Flow(chen, period=0.587, start=(3.27, 5.30, 19.44)),
    Flow(chua, period=1.42, start=(1.13, -0.11, -0.78)),
    Flow(halvorsen, period=1.49, start=(-8.68, -2.47, 0.07)),
    # The prey changes far faster than the top predator, which sets the period.
    Flow(hastings_powell, period=135, start=(0.73, 0.18, 9.90), steps_per_row=16),
    Flow(hyper_cai, period=0.611, start=(-10.69, -15.54, 18.39, -14.90)),
    Flow(lorenz, period=1.50, start=(-9.79, -15.04, 20.53)),
    Flow(lorenz96, period=2.20, start=(-2.47, 0.10, 1.59, 10.21), steps_per_row=8),
    Flow(rossler, period=5.91, start=(6.51, 0.48, 0.34)),
    Flow(rucklidge, period=6.07, start=(1.93, 3.19, 5.78)),
    Flow(thomas, period=4.97, start=(2.20, 2.36, 3.22), steps_per_row=8),
]

HELD_OUT = [
    Flow(aizawa, period=2.58, start=(-0.78, -0.63, -0.18)),
    Flow(arneodo, period=3.16, start=(-2.75, 0.19, 3.47)),
    Flow(burke_shaw, period=0.783, start=(-0.79, 0.65, 0.23)),
    Flow(colpitts, period=4.27, start=(8.94, 0.65, 8.79)),
    Flow(dadras, period=3.29, start=(1.03, -3.53, -0.72), steps_per_row=8),
    Flow(lorenz84, period=6.26, start=(1.93, -0.13, -1.72), steps_per_row=16),
    Flow(lorenz_stenflo, period=3.89, start=(4.23, 9.09, 21.87, -1.41)),
    Flow(moore_spiegel, period=1.29, start=(-3.47, 19.67, -3.83)),
    Flow(rikitake, period=5.90, start=(-0.78, -0.63, 2.67)),
    Flow(sprott_b, period=11.05, start=(1.69, 1.48, -0.54)),
]
