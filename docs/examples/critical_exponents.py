"""Near the soft capacity q = F(δ√N)/N, and so q ∝ δ², under either penalty."""

import tempfile

import numpy as np
from matplotlib import pyplot

import softmanifold as sm

QUICK = {"repeats": {100: 30, 900: 12}, "penalties": ["l2"], "resamplings": 20}
REPEATS = {1000: 150, 10_000: 40, 100_000: 10}


def draw(repeats=REPEATS, penalties=("l2", "l1"), resamplings=200):
    """Sweep each size through its own window, into one store, and collapse them all."""
    sphere, offsets = sm.Sphere(radius=0.5, dim=3), np.array([-1.5, -0.5, 0.5, 1.5, 3, 5])
    with tempfile.TemporaryDirectory() as folder:
        store = f"{folder}/sweep.sqlite"
        for size, count in repeats.items():
            # The fit is told neither this centre nor this width.
            loads = np.round(1.96 * (1 - offsets / size**0.5) * size) / size
            sm.sweep(sphere, loads, 1, size, count, store=store, penalty=penalties, lazy=True)
        result = sm.load(store)

    figure, (raw, *others) = pyplot.subplots(1, 1 + len(penalties), figsize=(11, 3.5))
    sm.plot.sweep(result.select(penalty="l2"), raw, y="norm", x="alpha").set_title("l2 penalty")
    for ax, penalty in zip(others, penalties, strict=True):
        law = sm.collapse(result.select(penalty=penalty), "q", repeats=resamplings)
        sm.plot.collapse(law, ax).set_title(f"{penalty} penalty: {ax.get_title()}")
    return figure
