"""Damages saved analyses and comparisons, and their stores, and opens each.

Each must give a usable result or a ValueError of one line, within a limit on time and memory. For
a longer run, in tests/: python -m support.fuzz_results COUNT [SEED]
"""

import collections
import json
import random
import resource
import shutil
import signal
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

import softmanifold as sm
from support import areas, fuzz_stores


def originals(folder):
    generator = np.random.default_rng(0)
    sets = {name: areas.gaussian(generator, 4, 20, n_objects=3) for name in ("a", ("b", 1))}
    quick = {"n_draws": 8, "n_threads": 1}
    parts = {"shuffle": True, "curve": True, "pairwise": True, "shots": 2, "n_repeats": 2}
    full = sm.analyze(sets["a"], **parts, **quick)
    several = sm.analyze(sets, intervals="trials", joint=False, store=folder / "layers", **quick)
    comparison = sm.compare(sets, repeats=4, store=folder / "comparison", **quick)
    for result in (full, several, comparison, full.pairwise, full.few_shot):
        result.save(folder / f"{type(result).__name__}.json")
    return sorted(folder.iterdir())


def damaged(content, generator):
    if generator.random() < 0.8:
        document = json.loads(content)
        part = generator.choice([document, *[document["result"]] * 9])
        fuzz_stores.altered(part, generator)
        return json.dumps(document).encode()
    at = generator.randrange(len(content))
    return content[:at] + generator.choice([b"", generator.randbytes(1) + content[at + 1 :]])


def inflated(folder):
    """Yield small files that would take gigabytes if they were believed."""
    document = json.loads((folder / "FewShot.json").read_text())
    document["result"]["names"] = ["x" * 10**5, *[""] * 10**5]
    yield document
    document = json.loads((folder / "Comparison.json").read_text())
    result = document["result"]
    result["table"] = [result["table"][0] | {"set": i} for i in range(1000)]
    result["matched"]["n_manifolds"] = [3] * 10**6
    yield document


def outcome(path):
    # Unhandled, this signal ends the process, even inside compiled code.
    signal.setitimer(signal.ITIMER_PROF, fuzz_stores.CPU_SECONDS)
    try:
        result = sm.load(path)
    except ValueError as error:
        if len(str(error).splitlines()) != 1 or path.name not in str(error):
            raise
        return "errors"
    assert str(result)
    result.to_csv(path.with_name("table"))
    result.save(again := path.with_name("again"))
    assert type(sm.load(again)) is type(result)
    return "results"


def main(count, seed=0):
    warnings.simplefilter("ignore")
    outcomes = collections.Counter()
    with tempfile.TemporaryDirectory() as folder:
        sources, path = originals(Path(folder)), Path(folder, "damaged")
        resource.setrlimit(resource.RLIMIT_AS, (fuzz_stores.BYTES, fuzz_stores.BYTES))
        for document in inflated(Path(folder)):
            path.write_text(json.dumps(document))
            assert outcome(path) == "errors"
        for case in range(seed, seed + count):
            generator = random.Random(case)
            if (source := generator.choice(sources)).suffix:
                path.write_bytes(damaged(source.read_bytes(), generator))
            else:
                fuzz_stores.damage(shutil.copy(source, path), generator)
            print(case, end=" ", file=sys.stderr, flush=True)
            outcomes[outcome(path)] += 1
    print(outcomes["results"], "results and", outcomes["errors"], "errors")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
