"""Checks that the intervals of `sm.compare` cover zero between areas that are alike.

python bench/compare_coverage.py [COUNT] [CASE ...]

It fails unless each capacity is covered 92 to 99% of the time, and a noisier area is found.
Intervals over trials alone are meant to err wide, and have no upper limit.
"""

import sys
import time
from functools import partial
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from support import areas

JUDGED = ("capacity", "mean_field_capacity")
CASES = {
    "neurons": (areas.new_neurons, {}),
    "spikes": (areas.new_spiking_neurons, {"measures": JUDGED}),
    "trials": (areas.new_trials, {"over": "trials", "measures": JUDGED}),
    # Over recordings the test is exact for any number of repeats.
    "recordings": (areas.new_recordings, {"repeats": 4}),
    "noisier": (partial(areas.new_neurons, noise=1.25), {}),
}

if __name__ == "__main__":
    count, failed = int(sys.argv[1]) if sys.argv[1:] else 400, []
    for name in sys.argv[2:] or CASES:
        (draw, options), start = CASES[name], time.process_time()
        n_pairs = max(count // 10, 1) if name == "noisier" else count
        shares = areas.rejections(draw, n_pairs, **options)
        print(f"{name}: {n_pairs} pairs, {(time.process_time() - start) / n_pairs:.2f} s each")
        for measure, share in shares.items():
            print(f"  {measure:22} covers zero in {1 - share:.1%}", flush=True)
        low, high = {"noisier": (0.9, 1), "trials": (0, 0.08)}.get(name, (0.01, 0.08))
        failed += [f"{name}, {each}" for each in JUDGED if not low <= shares[each] <= high]
    sys.exit(f"out of range: {'; '.join(failed)}" if failed else 0)
