"""Damages stores at random, and opens each: python tests/support/fuzz_stores.py COUNT [SEED]

Each must give a result or a ValueError of one line, within a limit on time and memory.
"""

import collections
import json
import random
import resource
import shutil
import signal
import sqlite3
import sys
import tempfile
import warnings
from contextlib import closing
from pathlib import Path

import softmanifold as sm
from softmanifold.studies import _scaling_law

DATA = Path(__file__).parents[1] / "runner" / "data"
CPU_SECONDS, BYTES = 20, 2**32
ODD = [None, True, -1, 0, 0.5, 10**7, 10**30, 10**400, 1e308, float("nan"), float("inf")]
ODD += ["", "a\nb", "\ud800", [], [[1]], [1, 2], {}, {"kind": "Cloud"}]
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT '{}', '{}', '' FROM n"
STATEMENTS = [
    f"DROP TABLE instances; CREATE VIEW instances AS {ENDLESS}",
    "ALTER TABLE instances ADD COLUMN large AS (zeroblob(999999999))",
    "UPDATE instances SET results = printf('%.*c', 5000, '[')",
    "UPDATE instances SET results = x'ff00'",
    "UPDATE study SET seed = NULL",
    "UPDATE study SET kind = 'scaling'",
    "UPDATE study SET kind = 'sweep'",
    "UPDATE study SET kind = 'overparameterized'",
    "DELETE FROM instances WHERE length(results || parameters) % 3",
    "DELETE FROM instances",
    "DELETE FROM subjects",
    "DROP TABLE study",
]


def altered(value, generator):
    """Return a JSON value with one part, at any depth, replaced or removed."""
    if not isinstance(value, dict | list) or not value or generator.random() < 0.1:
        return generator.choice(ODD)
    key = generator.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value[key] = altered(value[key], generator)
    if generator.random() < 0.2:
        del value[key]
    return value


def damage(path, generator):
    if (way := generator.random()) < 0.25:
        data = bytearray(path.read_bytes())
        for _ in range(generator.choice([1, 5, 50])):
            data[generator.randrange(generator.choice([200, len(data)]))] = generator.randrange(256)
        path.write_bytes(data[: generator.choice([None, None, generator.randrange(len(data))])])
        return
    with closing(sqlite3.connect(path)) as file, file:
        if way < 0.4:
            file.executescript(generator.choice(STATEMENTS))
            return
        cells = ["instances parameters", "instances results", "study settings"]
        cells += ["subjects description", "notes value"]
        file.execute("CREATE TABLE IF NOT EXISTS notes (name, value)")
        table, column = generator.choice(cells).split()
        if texts := file.execute(f"SELECT {column} FROM {table}").fetchall():
            (old,) = generator.choice(texts)
            new = json.dumps(altered(json.loads(old), generator))
            file.execute(
                f"UPDATE OR REPLACE {table} SET {column} = ? WHERE {column} = ?", (new, old)
            )


def originals(folder):
    options = {"repeats": 2, "n_threads": 1, "progress": False}
    shapes = {"a": sm.Cloud([[0.0], [0.5]]), "b": sm.ensembles.non_gaussian(sm.Point())}
    sm.sweep(shapes, 1, 1, 6, store=folder / "sweep", theory=False, **options)
    sm.finite_size_scaling(sm.Point(), [2, 4], "hard", store=folder / "scaling", **options)
    sm.overparameterized.sweep(3, spectrum=[3, 2, 1, 1], store=folder / "teacher", **options)
    return sorted([*folder.iterdir(), *DATA.glob("release-*.sqlite")])


def main(count, seed=0):
    warnings.simplefilter("ignore")
    _scaling_law._N_RESAMPLES = 2
    outcomes = collections.Counter()
    with tempfile.TemporaryDirectory() as folder:
        sources, path = originals(Path(folder)), Path(folder, "damaged")
        resource.setrlimit(resource.RLIMIT_AS, (BYTES, BYTES))
        for case in range(seed, seed + count):
            generator = random.Random(case)
            shutil.copy(generator.choice(sources), path)
            damage(path, generator)
            print(case, end=" ", file=sys.stderr, flush=True)
            # Unhandled, this signal ends the process, even inside compiled code.
            signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
            try:
                repr(sm.load(path))
                outcomes["results"] += 1
            except ValueError as error:
                if len(str(error).splitlines()) != 1 or "damaged" not in str(error):
                    raise
                outcomes["errors"] += 1
    print(outcomes["results"], "results and", outcomes["errors"], "errors")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
