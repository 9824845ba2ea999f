"""Many bracketed roots at once."""

from collections.abc import Callable

import numpy as np

from softmanifold._base._checks import Floats, Integers


def rising_root(
    function: Callable[[Floats, Integers], Floats], lower: Floats, upper: Floats
) -> Floats:
    """Return where each entry rises through 0, or the nearer bound if it does not.

    `function` takes positions, and the entries that they belong to. The method is regula falsi,
    which scales down the value at an end that has stayed, so that both ends move.
    """
    a, b = lower.copy(), upper.copy()
    every = np.arange(len(a))
    at_a, at_b = function(a, every), function(b, every)
    b[at_a >= 0] = a[at_a >= 0]
    live = every[(at_a < 0) & (at_b > 0)]
    for _ in range(200):
        if not len(live):
            return b
        step = (a - b)[live] * at_b[live] / (at_b - at_a)[live]
        value = function(b[live] + step, live)
        ratio = value / at_b[live]
        crossed = live[ratio < 0]
        at_a[live] *= np.where(ratio < 0.9, 1 - ratio, 0.1)
        a[crossed], at_a[crossed] = b[crossed], at_b[crossed]
        b[live], at_b[live] = b[live] + step, value
        # The secant through the last two points says how far the root still is.
        far = np.abs(step * ratio) > 1e-13 * np.abs(b[live] * (1 - ratio))
        live = live[far & (np.abs(a - b)[live] > 1e-13 * np.abs(b[live]))]
    raise RuntimeError(f"the search for a root did not converge for {len(live)} entries")
