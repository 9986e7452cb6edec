import random
from pathlib import Path

import numpy as np
import pytest
import resdag_rs as rd

FUNCTIONS = {"sin": np.sin, "cos": np.cos, "tanh": np.tanh, "atan": np.arctan, "abs": np.abs, "cbrt": np.cbrt}
PAIRS = {"min": np.minimum, "max": np.maximum}
POSITIVE = ["x1", "x2", "2.0", "0.5", "1e-1", "PI"]


def operand(pick, depth):
    kind = pick.randrange(6 if depth else 2)
    if kind == 0:
        return pick.choice(POSITIVE)
    if kind == 1:
        return pick.choice(POSITIVE) + pick.choice(["**2.0", "**-x1", "**0.5**x2", "**-0.5**2.0"])
    if kind == 2:
        return f"({chain(pick, depth - 1)})"
    if kind == 3:
        return f"{pick.choice(list(PAIRS))}({chain(pick, depth - 1)}, {chain(pick, depth - 1)})"
    return f"{pick.choice(list(FUNCTIONS))}({chain(pick, depth - 1)})"


def chain(pick, depth):
    """Operands and operators with no brackets between them, so that the order is each reader's own."""
    text = pick.choice(["", "-"]) + operand(pick, depth)
    for _ in range(pick.randrange(4)):
        if pick.random() < 0.25:
            text += pick.choice(["/", "/-"]) + pick.choice(POSITIVE)
        else:
            text += pick.choice(["+", " - ", "*", "*-", "--"]) + operand(pick, depth)
    return text


def test_random_formulas_give_what_python_gives():
    rows = np.random.default_rng(0).uniform(0.5, 2, (5, 2))
    names = FUNCTIONS | PAIRS | {"x1": rows[:, 0], "x2": rows[:, 1], "PI": np.pi}
    pick = random.Random(0)
    for _ in range(300):
        formula = chain(pick, 2)
        equations = [formula, formula.replace("**", "^")]
        nodes = [
            {"name": "law", "kind": "physics", "equations": equations},
            {"name": "taps", "kind": "ngrc", "inputs": ["law"], "delays": 1, "degree": 1, "no_constant": True},
            {"name": "out", "kind": "readout", "inputs": ["taps"]},
        ]
        for values in rd.Graph({"nodes": nodes}, scaler="none").states(rows).T:
            np.testing.assert_allclose(values, eval(formula, names), rtol=1e-9, atol=1e-9, err_msg=formula)


def test_a_hybrid_whose_equation_was_misread_says_so_when_it_is_loaded():
    with pytest.warns(UserWarning, match="misread the equation"):
        rd.load(Path(__file__).parents[2] / "resdag/tests/data/version-2/misread.safetensors")
