"""The SQLite file that keeps each finished row. docs/studies.md describes the format.

It keeps SQLite's rollback journal, as a write-ahead log does not work on the network file systems
of clusters. Any reader then blocks a commit, so rows that cannot go in wait in a second store.
"""

import contextlib
import json
import os
import reprlib
import sqlite3
import sys
import threading
import time
import warnings
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from softmanifold._base import _checks, _version
from softmanifold._base._text import printable
from softmanifold.runner._job import Study, Values, encode
from softmanifold.runner._task import UNFINISHED, Row

if TYPE_CHECKING:
    import pandas as pd

_APPLICATION_ID = int.from_bytes(b"SMst")
_FORMAT_VERSION = 1
_SCHEMA = (
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {_FORMAT_VERSION}",
    "CREATE TABLE study (kind TEXT, seed TEXT, settings TEXT, library_version TEXT)",
    "CREATE TABLE subjects (label TEXT PRIMARY KEY, description TEXT)",
    "CREATE TABLE instances (parameters TEXT PRIMARY KEY, results TEXT, library_version TEXT)"
    " WITHOUT ROWID",
)
_N_COLUMNS = {"study": 4, "subjects": 2, "notes": 2, "instances": 3}
_PENDING = "-pending"
# How long to wait for another program: where there is no other way, for a batch, and at the end.
_BUSY_SECONDS, _BATCH_SECONDS, _CLOSING_SECONDS = 60, 1, 2
# What the text of a row grows to, once it is parsed and tabulated.
_PARSED_BYTES_PER_BYTE = 12


class _LockedError(ValueError):
    """Another program holds the file."""


@dataclass(frozen=True)
class Contents:
    """All that a store holds."""

    study: Study
    rows: list[Row]

    def table(
        self, parameters: Values, columns: Sequence[str], views: Values = MappingProxyType({})
    ) -> "pd.DataFrame":
        """Return the rows as `Runner.run` would.

        `parameters`, and `views`, which leave the seed alone, map each name to the type that it
        must have or, if rows may lack it, to its default.
        """
        import pandas as pd

        records = []
        for row in self.rows:
            given = _object(row.key)
            seed = self.study.seed_for({k: v for k, v in given.items() if k not in views})
            for name, rule in {**parameters, **views}.items():
                value = given.get(name) if isinstance(rule, type) else given.setdefault(name, rule)
                if type(value) not in (rule, type(rule)):
                    raise ValueError(f"a row has {name}={reprlib.repr(value)}")
            records.append(row.record(given, seed, columns))
        names = [*parameters, *views, "seed", *columns, "status", "message"]
        if any(lacking := [row.lacking(columns) for row in self.rows]):
            warnings.warn(
                f"{sum(map(bool, lacking))} of {len(lacking)} stored rows lack "
                f"{', '.join(sorted(set().union(*lacking)))}, which are NaN there; "
                "running the study again with this store adds them",
                stacklevel=4,
            )
        table = pd.DataFrame(records, columns=names)
        return table.astype({name: float for name in columns if table[name].dtype.kind != "i"})


def read(name: str) -> Contents | None:
    """Return the file's rows with those that wait beside it; None if it is absent or empty."""
    path = _location(name)
    # The waiting rows come first, as a running study may be moving them into the store.
    waiting, stored = _read(name + _PENDING, path + _PENDING), _read(name, path)
    if stored is None or waiting is None:
        return stored
    _check_same(name + _PENDING, replace(waiting.study, subjects={}), stored.study)
    rows = {row.key: row for row in stored.rows}
    rows |= {r.key: r for r in waiting.rows if r.key not in rows or r.status not in UNFINISHED}
    subjects = {**stored.study.subjects, **waiting.study.subjects}
    notes = {**stored.study.notes, **waiting.study.notes}
    return Contents(replace(stored.study, subjects=subjects, notes=notes), list(rows.values()))


class Store:
    """A store that is known to belong to `study`, with the `rows` that it had when opened.

    A commit can take longer than a small job, so a thread makes the commits, each with all the
    rows that finished since the last. With no new row or subject, the file is only read.
    """

    def __init__(self, path: str | os.PathLike[str], study: Study) -> None:
        if not isinstance(path, str | os.PathLike) or not os.fspath(path):
            raise ValueError(f"store must name a file, got {path!r}")
        self.name = os.fspath(path)
        self._path = _location(self.name)
        if not os.path.isdir(os.path.dirname(self._path)):
            raise ValueError(f"cannot use store {self.name!r}: its directory does not exist")
        if (stored := read(self.name)) is None:
            Path(self._path + _PENDING).unlink(missing_ok=True)
            with _transaction(self.name, self._path, _BUSY_SECONDS) as file:
                _write(self.name, file, study, [])
        else:
            _check_same(self.name, stored.study, study)
        self.rows = stored.rows if stored else []
        self._study = study
        self._notes: Values = {}
        # Notes queue with the rows that follow them, so that no commit takes the rows alone.
        self._unwritten: deque[tuple[Values, Sequence[Row]]] = deque()
        self._writer = ThreadPoolExecutor(1)
        self._writes: deque[Future[None]] = deque()
        self._closing = threading.Event()
        self._is_locked = False
        has_news = stored is not None and study.subjects.keys() - stored.study.subjects.keys()
        if has_news or os.path.exists(self._path + _PENDING):
            with contextlib.suppress(_LockedError):
                self._commit([], 0)

    def close(self) -> None:
        """Wait until every row is on disk."""
        self._closing.set()
        self._writer.shutdown()
        self._check_writes()
        if self._is_locked:
            try:
                self._commit([], _CLOSING_SECONDS)
            except _LockedError:
                print(
                    f"Another program has locked {self.name!r}, so its new rows wait in "
                    f"{self.name + _PENDING!r}. Keep both files until the next call joins them.",
                    file=sys.stderr,
                )

    def note(self, notes: Values) -> None:
        """Have these notes written with the next rows."""
        self._notes = {**self._notes, **notes}

    def add(self, rows: Sequence[Row]) -> None:
        """Start writing rows, and raise any failure to write earlier ones."""
        self._unwritten.append((self._notes, rows))
        self._notes = {}
        self._writes.append(self._writer.submit(self._write_batch))
        self._check_writes()

    def _write_batch(self) -> None:
        if batch := [self._unwritten.popleft() for _ in range(len(self._unwritten))]:
            notes = {name: value for each, _ in batch for name, value in each.items()}
            self._study = replace(self._study, notes={**self._study.notes, **notes})
            rows = [row for _, each in batch for row in each]
            start = time.monotonic()
            try:
                self._commit(rows, 0 if self._is_locked else _BATCH_SECONDS)
            except _LockedError:
                self._is_locked = True
                name = self.name + _PENDING
                with _transaction(name, self._path + _PENDING, _BUSY_SECONDS) as file:
                    _write(name, file, self._study, rows)
            # Commits back to back would shut readers out, so leave them half of the time.
            self._closing.wait(time.monotonic() - start)

    def _commit(self, rows: list[Row], patience: float) -> None:
        """Write to the store itself, and take in any rows that wait beside it."""
        with _transaction(self.name, self._path, patience) as file:
            if waiting := _read(self.name + _PENDING, self._path + _PENDING):
                _write(self.name, file, waiting.study, waiting.rows)
            _write(self.name, file, self._study, rows)
        if waiting:
            Path(self._path + _PENDING).unlink(missing_ok=True)
        # Subjects and notes may be long, and need writing only once.
        self._study, self._is_locked = replace(self._study, subjects={}, notes={}), False

    def _check_writes(self) -> None:
        while self._writes and self._writes[0].done():
            self._writes.popleft().result()


def _location(name: str) -> str:
    """Return an absolute path, which is never one of SQLite's special names."""
    path = os.path.abspath(os.path.expanduser(name))
    if os.path.exists(path) and not os.path.isfile(path):
        raise ValueError(f"cannot use store {name!r}: it is a directory or a device")
    return path


def _read(name: str, path: str) -> Contents | None:
    if not os.path.exists(path):
        return None
    with _transaction(name, path, _BUSY_SECONDS, "DEFERRED") as file:
        # SQLite takes a file of one byte for an empty database, and would overwrite it.
        if _scalar(file, "PRAGMA schema_version") == 0 and os.path.getsize(path) != 1:
            return None
        _checks.fits_in_memory("reading it", _PARSED_BYTES_PER_BYTE * os.path.getsize(path))
        file.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, min(os.path.getsize(path) + 1000, 10**9))
        _check_format(file)
        tables = _sound_tables(file)
        study = _identity(file)
        subjects, notes = (
            {key: json.loads(text) for key, text in _texts(file, table)} if table in tables else {}
            for table in ("subjects", "notes")
        )
        stored = _texts(file, "instances")
        rows = [Row(key, _object(results), version) for key, results, version in stored]
    return Contents(replace(study, subjects=subjects, notes=notes), rows)


def _sound_tables(file: sqlite3.Connection) -> set[str]:
    """Refuse a file whose reading might never end: its pages may loop, and a view is a program."""
    plain = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0"
    tables = {table for (table,) in file.execute(plain)}
    if missing := {"study", "subjects", "instances"} - tables:
        raise ValueError(f"it has no table {min(missing)!r}")
    if file.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
        raise ValueError("database disk image is malformed")
    return tables


def _texts(file: sqlite3.Connection, table: str) -> Iterator[tuple[str, ...]]:
    for row in file.execute(f"SELECT * FROM {table}"):
        if len(row) != _N_COLUMNS[table] or not all(isinstance(cell, str) for cell in row):
            raise ValueError(f"its table {table!r} is damaged")
        yield row


def _object(text: str) -> dict[str, Any]:
    if not isinstance(values := json.loads(text), dict):
        raise ValueError(f"it has {reprlib.repr(values)} in place of named values")
    return values


def _write(name: str, file: sqlite3.Connection, study: Study, rows: Sequence[Row]) -> None:
    if _scalar(file, "PRAGMA schema_version") == 0:
        for statement in _SCHEMA:
            file.execute(statement)
        file.execute(
            "INSERT INTO study VALUES (?, ?, ?, ?)",
            (study.kind, str(study.seed), encode(study.settings), _version.__version__),
        )
    _check_format(file)
    _check_same(name, _identity(file), study)
    file.execute("CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value TEXT)")
    for table, entries in {"subjects": study.subjects, "notes": study.notes}.items():
        texts = [(key, encode(value)) for key, value in entries.items()]
        file.executemany(f"INSERT OR REPLACE INTO {table} VALUES (?, ?)", texts)
    file.executemany(
        "INSERT OR REPLACE INTO instances VALUES (?, ?, ?)",
        [(row.key, encode(row.results), row.version) for row in rows],
    )


def _check_format(file: sqlite3.Connection) -> None:
    if _scalar(file, "PRAGMA application_id") != _APPLICATION_ID:
        raise ValueError("it is not a softmanifold store")
    if (version := _scalar(file, "PRAGMA user_version")) != _FORMAT_VERSION:
        raise ValueError(
            f"it has format version {version}, but this softmanifold reads "
            f"version {_FORMAT_VERSION}; upgrade softmanifold"
        )


def _identity(file: sqlite3.Connection) -> Study:
    """Return the study without its subjects and notes."""
    rows = list(_texts(file, "study"))
    if len(rows) != 1 or not rows[0][1].isdecimal():
        raise ValueError("its table 'study' is damaged")
    kind, seed, settings, _ = rows[0]
    return Study(kind, int(seed), _object(settings))


def _check_same(name: str, stored: Study, wanted: Study) -> None:
    old, new = ({"kind": it.kind, "seed": it.seed, **it.settings} for it in (stored, wanted))
    reasons = [
        f"its {key} is {old.get(key, 'the default')!r}, not {new.get(key, 'the default')!r}"
        for key in old | new
        if encode(old.get(key)) != encode(new.get(key))
    ]
    shared = [label for label in stored.subjects if label in wanted.subjects]
    if stored.subjects and not shared:
        reasons.append(f"it is of {', '.join(stored.subjects)}, not {', '.join(wanted.subjects)}")
    reasons += [
        f"its {label!r} is another shape"
        for label in shared
        if encode(stored.subjects[label]) != encode(wanted.subjects[label])
    ]
    if reasons:
        raise ValueError(
            f"store {name!r} holds a different study: {printable(reasons[0])}; choose another file"
        )


def _scalar(file: sqlite3.Connection, query: str) -> int:
    return int(file.execute(query).fetchone()[0])


@contextlib.contextmanager
def _transaction(
    name: str, path: str, patience: float, kind: str = "EXCLUSIVE"
) -> Iterator[sqlite3.Connection]:
    try:
        file = sqlite3.connect(path, timeout=patience, isolation_level=None)
        with contextlib.closing(file), file:
            file.execute(f"BEGIN {kind}")
            yield file
    except (sqlite3.Error, ValueError, RecursionError) as error:
        is_busy = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
        raise (_LockedError if is_busy else ValueError)(
            f"cannot use store {name!r}: {printable(error, 300)}"
        ) from None
