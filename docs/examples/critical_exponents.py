"""Near the soft capacity q = F(δ√N)/N, and so q ∝ δ², under either penalty."""

import tempfile

import numpy as np
from matplotlib import pyplot

import softmanifold as sm

QUICK = {"repeats": {50: 30, 800: 8}, "penalties": ["l2"], "resamplings": 20, "window_up_to": 50}
REPEATS = {100: 200, 400: 100, 1600: 40, 10_000: 20, 100_000: 8}
OFFSETS = np.array([-1, 0, 1, 2, 3.5, 6, 10, 16])


def draw(repeats=REPEATS, penalties=("l2", "l1"), resamplings=200, window_up_to=1600):
    """Sweep each size near the transition, into one store, and collapse them all."""
    sphere = sm.Sphere(radius=0.5, dim=10)
    with tempfile.TemporaryDirectory() as folder:
        options = {"store": f"{folder}/sweep.sqlite", "penalty": penalties}
        for size, count in repeats.items():
            # Proving that w = 0 close to the transition is slow, so large sizes stay below it.
            kept = (0.3 * size**0.5 > OFFSETS) & ((OFFSETS > 3) | (size <= window_up_to))
            loads = np.round(0.525 * (size - OFFSETS[kept] * size**0.5)) / size
            sm.sweep(sphere, loads, 1, size, count, lazy=size > 400, **options)
        result = sm.load(options["store"])

    figure, (raw, *others) = pyplot.subplots(1, 1 + len(penalties), figsize=(11, 3.6))
    sm.plot.sweep(result.select(penalty="l2"), raw, y="q", x="alpha").set_title("l2 penalty")
    for ax, penalty in zip(others, penalties, strict=True):
        law = sm.collapse(result.select(penalty=penalty), "q", repeats=resamplings)
        sm.plot.collapse(law, ax).set_title(f"{penalty} penalty: {ax.get_title()}")
        ax.set_yscale("log")
    return figure
