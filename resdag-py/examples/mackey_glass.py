"""Predicts the Mackey-Glass series ten steps ahead, as ReservoirPy's tutorial does, with a search over seeds."""

import resdag_rs as rd

AHEAD = 10
TRAINING = 2000

series = rd.generate("mackey-glass", 2500 + AHEAD)[:, 0]
x, y = series[:-AHEAD], series[AHEAD:]


def test_error(model: rd.Model) -> float:
    return rd.nrmse(model.predict(x[TRAINING:], history=x[:TRAINING]), y[TRAINING:])


by_hand = rd.fit(x[:TRAINING], y[:TRAINING], cell="esn", units=100, leak_rate=0.3, spectral_radius=1.25, ridge=1e-8)
space = {
    "spectral_radius": {"low": 0.3, "high": 1.5},
    "leak_rate": {"low": 0.05, "high": 1, "log": True},
    "input_scaling": {"low": 0.03, "high": 2, "log": True},
}
tuned = rd.tune(x[:TRAINING], y[:TRAINING], cell="esn", units=100, space=space, trials=32, seeds=3)

for trial in tuned.trials[:5]:
    print({name: trial[name] for name in ("error", *space)})

untuned = rd.fit(x[:TRAINING], y[:TRAINING], cell="esn", units=100)
for name, model in (("default", untuned), ("tutorial's", by_hand), ("searched", tuned)):
    print(f"Test NRMSE with the {name} options: {test_error(model):.1e}")
assert test_error(tuned) < min(0.01, test_error(untuned) / 2)
