"""Checks over seeds that the errors of `collapse` cover the exact values: collapse.py [SEEDS]"""

import sys
import tempfile

import numpy as np

import softmanifold as sm

SPHERE = sm.Sphere(0.5, 10)
REPEATS = {100: 60, 400: 40, 3200: 10}
OFFSETS = {100: [-1, 0, 1, 2], 400: [-1, 0, 1, 2, 4], 3200: [4, 6, 10]}


def study(seed, alpha_c):
    with tempfile.TemporaryDirectory() as folder:
        options = {"store": f"{folder}/sweep.sqlite", "lazy": True, "theory": False}
        for size, count in REPEATS.items():
            loads = alpha_c * (1 - np.array(OFFSETS[size]) / size**0.5)
            sm.sweep(SPHERE, loads, 1, size, count, seed, progress=False, **options)
        return sm.collapse(sm.load(options["store"]), "q")


if __name__ == "__main__":
    exact = {"alpha_c": sm.theory.capacity(SPHERE).soft, "exponent": 0.5, "beta": 2.0}
    laws = [study(seed, exact["alpha_c"]) for seed in range(int(*sys.argv[1:] or [30]))]
    print("| Parameter | Exact | Mean | Scatter | Mean error | Within two errors |")
    print("|---|---|---|---|---|---|")
    for name, value in exact.items():
        found, errors = np.array(
            [(getattr(law, name), getattr(law, f"{name}_stderr")) for law in laws]
        ).T
        print(
            f"| `{name}` | {value:.4g} | {found.mean():.4g} | {found.std(ddof=1):.2g} | "
            f"{errors.mean():.2g} | {np.sum(abs(found - value) < 2 * errors)} of {len(laws)} |"
        )
