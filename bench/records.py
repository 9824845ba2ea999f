"""The latest measurement of each benchmark, kept between runs in this checkout."""

import json
from pathlib import Path

FILE = Path(__file__).parents[1] / ".benchmarks/records.json"


def load():
    """Return the records by the names of their benchmarks."""
    return json.loads(FILE.read_text("utf-8")) if FILE.exists() else {}


def keep(name, record):
    """Replace one record at once, so that a run that is stopped loses no finished row."""
    FILE.parent.mkdir(exist_ok=True)
    draft = FILE.with_suffix(".draft")
    draft.write_text(json.dumps(load() | {name: record}, indent=1), "utf-8")
    draft.replace(FILE)
