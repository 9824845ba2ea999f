"""The SQLite file that keeps each finished row. docs/studies.md describes the format.

It keeps SQLite's rollback journal, as a write-ahead log does not work on the network file systems
of clusters. Any reader then blocks a commit, so rows that cannot go in wait in a second store.
"""

import contextlib
import json
import os
import sqlite3
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from softmanifold._base import _version
from softmanifold.runner._job import Study, encode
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
_PENDING = "-pending"
# How long to wait for another program: where there is no other way, for a batch, and at the end.
_BUSY_SECONDS, _BATCH_SECONDS, _CLOSING_SECONDS = 60, 1, 10


class _LockedError(ValueError):
    """Another program holds the file."""


@dataclass(frozen=True)
class Contents:
    """All that a store holds."""

    study: Study
    rows: list[Row]

    def table(self, columns: Sequence[str], views: Sequence[str] = ()) -> "pd.DataFrame":
        """Return the rows as `Runner.run` would. The parameters named in `views` are not seeded."""
        import pandas as pd

        records = []
        for row in self.rows:
            parameters = json.loads(row.key)
            seed = self.study.seed_for({k: v for k, v in parameters.items() if k not in views})
            records.append(row.record(parameters, seed, columns))
        return pd.DataFrame(records)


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
    rows that finished during the last. With no new row or subject, the file is only read.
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
        self._unwritten: deque[Row] = deque()
        self._writer = ThreadPoolExecutor(1)
        self._writes: deque[Future[None]] = deque()
        self._is_locked = False
        has_news = stored is not None and study.subjects.keys() - stored.study.subjects.keys()
        if has_news or os.path.exists(self._path + _PENDING):
            with contextlib.suppress(_LockedError):
                self._commit([], 0)

    def close(self) -> None:
        """Wait until every row is on disk."""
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

    def add(self, rows: Sequence[Row]) -> None:
        """Start writing rows, and raise any failure to write earlier ones."""
        self._unwritten.extend(rows)
        self._writes.append(self._writer.submit(self._write_batch))
        self._check_writes()

    def _write_batch(self) -> None:
        if rows := [self._unwritten.popleft() for _ in range(len(self._unwritten))]:
            try:
                self._commit(rows, 0 if self._is_locked else _BATCH_SECONDS)
            except _LockedError:
                self._is_locked = True
                name = self.name + _PENDING
                with _transaction(name, self._path + _PENDING, _BUSY_SECONDS) as file:
                    _write(name, file, self._study, rows)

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
        study = _identity(name, file)
        subjects = {k: json.loads(v) for k, v in file.execute("SELECT * FROM subjects")}
        has_notes = _scalar(file, "SELECT count(*) FROM sqlite_master WHERE name = 'notes'")
        notes = dict(file.execute("SELECT * FROM notes")) if has_notes else {}
        notes = {key: json.loads(text) for key, text in notes.items()}
        stored = file.execute("SELECT * FROM instances")
        rows = [Row(key, json.loads(results), version) for key, results, version in stored]
    return Contents(replace(study, subjects=subjects, notes=notes), rows)


def _write(name: str, file: sqlite3.Connection, study: Study, rows: Sequence[Row]) -> None:
    if _scalar(file, "PRAGMA schema_version") == 0:
        for statement in _SCHEMA:
            file.execute(statement)
        file.execute(
            "INSERT INTO study VALUES (?, ?, ?, ?)",
            (study.kind, str(study.seed), encode(study.settings), _version.__version__),
        )
    _check_same(name, _identity(name, file), study)
    file.execute("CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value TEXT)")
    for table, entries in {"subjects": study.subjects, "notes": study.notes}.items():
        texts = [(key, encode(value)) for key, value in entries.items()]
        file.executemany(f"INSERT OR REPLACE INTO {table} VALUES (?, ?)", texts)
    file.executemany(
        "INSERT OR REPLACE INTO instances VALUES (?, ?, ?)",
        [(row.key, encode(row.results), row.version) for row in rows],
    )


def _identity(name: str, file: sqlite3.Connection) -> Study:
    """Check the format, and return the study without its subjects and notes."""
    if _scalar(file, "PRAGMA application_id") != _APPLICATION_ID:
        raise ValueError(f"cannot use store {name!r}: it is not a softmanifold store")
    if (version := _scalar(file, "PRAGMA user_version")) != _FORMAT_VERSION:
        raise ValueError(
            f"store {name!r} has format version {version}, but this softmanifold reads "
            f"version {_FORMAT_VERSION}; upgrade softmanifold"
        )
    if _scalar(file, "SELECT count(*) FROM study") != 1:
        raise ValueError(f"cannot use store {name!r}: its table 'study' is damaged")
    kind, seed, settings, _ = file.execute("SELECT * FROM study").fetchone()
    return Study(kind, int(seed), json.loads(settings))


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
            f"store {name!r} holds a different study: {reasons[0]}; choose another file"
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
    except (sqlite3.Error, json.JSONDecodeError) as error:
        is_busy = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
        raise (_LockedError if is_busy else ValueError)(
            f"cannot use store {name!r}: {error}"
        ) from None
