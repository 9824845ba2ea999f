"""Reads damaged copies of small files. ``python tests/support/fuzz.py COUNT SEED`` runs longer."""

import gzip
import io
import random
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import safetensors.numpy
from scipy import sparse

import softmanifold as sm
from softmanifold.io._read import read_rows

TABLE = "group,label,a,b\ncat,x,1.5,-2\ncat,x,0.25,3\ncup,y,3,1e-3\ncup,y,4,7\ndog,y,2,2\n"
PIECES = [
    *',;\t| \n\r"#.-+*_0\0\ufeff\u200b\u2212²٣',
    *("nan", "NA", "inf", "1e999", "1e308", "true", "1,234", "1.234,5", "9" * 30, "9" * 5000),
    *("group", "label", "y", "Unnamed: 0", "# ", "0,1,2,3\n", ",,,\n", "cat,x,,\n", "\r\n", '""'),
]
TABLE_OPTIONS = [
    *({"label": True}, {"label": "a"}, {"group": ["group", "label"]}, {"group": "0"}),
    *({"group": "Unnamed: 0"}, {"ignore": "*a*"}, {"decimal": ","}, {"drop_missing": True}),
    {"encoding": "latin-1"},
]
ARRAY_OPTIONS = [
    *({"label": True}, {"axes": "manifold,feature"}, {"axes": "feature,sample"}),
    *({"matrix": "*"}, {"matrix": "X*", "axes": "sample,feature"}, {"drop_missing": True}),
    *({"axes": "manifold,sample,feature"}, {"group": ["group", "y"]}, {"group": "*"}),
]
TYPES = ["f8", "f4", "f2", "i1", "u8", "?", "c16", "U3", "S3", "M8[s]", "m8[s]", "V4", "g"]


def mutated(generator, content):
    content = bytearray(content)
    for _ in range(generator.choice([0, 0, 1, 1, 2, 8])):
        start, other = (generator.randrange(len(content) + 1) for _ in range(2))
        pieces = [generator.choice(PIECES).encode()] * 4 + [b"", generator.randbytes(1)]
        piece = generator.choice([*pieces, content[other : other + 20]])
        content[start : start + generator.choice([0, 1, len(piece), 12])] = piece
    return bytes(content)


def retyped(generator):
    """Return the table with a few cells or whole columns changed, under any delimiter."""
    rows = [line.split(",") for line in TABLE.splitlines()]
    for _ in range(generator.choice([0, 1, 1, 2])):
        column, piece = generator.randrange(4), generator.choice(["", "0", *PIECES])
        for row in generator.choice([rows[1:], *([row] for row in rows)]):
            row[column] = piece
    return "\n".join(map(generator.choice(",,;\t ").join, rows)).encode()


def saved(save, *arrays, **named):
    save(stream := io.BytesIO(), *arrays, **named)
    return stream.getvalue()


def odd_array(generator, usual):
    """Return a sound array, often of an odd type or shape."""
    odd = tuple(generator.choices([0, 1, 2, 4], k=generator.randrange(4)))
    shape = generator.choice([usual, usual, odd])
    values = generator.choices([0, 1, 1, 2, 2, 3, np.nan, 1e308], k=int(np.prod(shape)))
    with np.errstate(all="ignore"):
        return np.reshape(values, shape).astype(generator.choice(["f8"] * 9 + TYPES))


def case(generator):
    """Return a suffix, the bytes of a file, and options to read it with."""
    X, groups = np.arange(12.0).reshape(4, 3), np.array([0, 0, 1, 1])
    kind = generator.choice(["csv"] * 8 + ["odd"] * 3 + ["gz", "npy", "sparse", "safetensors"])
    choices = TABLE_OPTIONS if kind in ("csv", "gz") else ARRAY_OPTIONS
    options = {k: v for each in choices if generator.random() < 0.07 for k, v in each.items()}
    if kind == "odd":
        shapes = {"X": (4, 3), "group": (4,), "y": (4,)}
        arrays = {name: odd_array(generator, shape) for name, shape in shapes.items()}
        return "npz", saved(np.savez, **arrays), options
    suffix, make = {
        "csv": ("csv", lambda: retyped(generator)),
        "gz": ("csv.gz", lambda: gzip.compress(TABLE.encode(), mtime=0)),
        "npy": ("npy", lambda: saved(np.save, X)),
        "sparse": ("npz", lambda: saved(sparse.save_npz, sparse.csr_array(X), False)),
        "safetensors": (kind, lambda: safetensors.numpy.save({"X": X, "group": groups})),
    }[kind]
    return suffix, mutated(generator, make()), options


def fuzz(folder, count, seed):
    """Return how many cases were read and refused. Anything else is an AssertionError."""
    outcomes = Counter()
    for number in range(count):
        generator = random.Random(f"{seed} {number}")
        suffix, content, options = case(generator)
        (path := Path(folder, f"data.{suffix}")).write_bytes(content)
        try:
            with warnings.catch_warnings(action="error"):
                warnings.simplefilter("ignore", UserWarning)
                if number % 5:
                    X = sm.io.read_samples(path, **options).samples.X
                else:
                    X = read_rows(path, ["a", "b"] * (number % 2), **options).X
            outcome = "read" if X.size and np.isfinite(X).all() else f"read as {X}"
        except ValueError as error:
            is_brief = len(str(error).splitlines()) == 1 and len(str(error)) < 3000
            outcome = "refused" if is_brief and str(error).startswith("cannot read") else error
        except Exception as error:
            outcome = error
        assert outcome in ("read", "refused"), (number, outcome, content[:300], options)
        outcomes[outcome] += 1
    return outcomes


if __name__ == "__main__":
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (10 + int(sys.argv[1]) // 100,) * 2)
    with tempfile.TemporaryDirectory() as scratch:
        print(dict(fuzz(scratch, int(sys.argv[1]), sys.argv[2])))
