"""The SQLite file that keeps each finished row. docs/studies.md describes the format."""

import contextlib
import json
import os
import sqlite3
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from softmanifold._base import _version
from softmanifold.runner._job import Study, encode
from softmanifold.runner._task import Row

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
# How long to wait for another process that is writing to the same file.
_BUSY_SECONDS = 60


class Store:
    """An open store that is known to belong to `study`.

    It keeps SQLite's rollback journal: a write-ahead log does not work on the network file
    systems of clusters. A commit can then take longer than a small job, so a thread makes the
    commits, each with all the rows that finished during the last.
    """

    def __init__(self, path: str | os.PathLike[str], study: Study) -> None:
        if not isinstance(path, str | os.PathLike) or not os.fspath(path):
            raise ValueError(f"store must name a file, got {path!r}")
        self.name = os.fspath(path)
        # An absolute path is never one of SQLite's special names.
        location = os.path.abspath(os.path.expanduser(self.name))
        if not os.path.isdir(os.path.dirname(location)):
            raise ValueError(f"cannot use store {self.name!r}: its directory does not exist")
        if os.path.exists(location) and not os.path.isfile(location):
            raise ValueError(f"cannot use store {self.name!r}: it is a directory or a device")
        with self._explained():
            self._file = sqlite3.connect(
                location, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
        self._unwritten: deque[Row] = deque()
        self._writer = ThreadPoolExecutor(1)
        self._writes: deque[Future[None]] = deque()
        try:
            with self._transaction():
                # SQLite takes a file of one byte for an empty database, and would overwrite it.
                if self._scalar("PRAGMA schema_version") == 0 and os.path.getsize(location) != 1:
                    self._create(study)
                self._check_format()
                self._admit(study)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Wait until every row is on disk, and close the file."""
        self._writer.shutdown()
        self._file.close()
        self._check_writes()

    def rows(self) -> list[Row]:
        """Return every stored row."""
        with self._explained():
            return [
                Row(key, json.loads(results), version)
                for key, results, version in self._file.execute("SELECT * FROM instances")
            ]

    def add(self, rows: Sequence[Row]) -> None:
        """Start writing rows, and raise any failure to write earlier ones."""
        self._unwritten.extend(rows)
        self._writes.append(self._writer.submit(self._write))
        self._check_writes()

    def _write(self) -> None:
        if rows := [self._unwritten.popleft() for _ in range(len(self._unwritten))]:
            with self._transaction():
                self._file.executemany(
                    "INSERT OR REPLACE INTO instances VALUES (?, ?, ?)",
                    [(row.key, encode(row.results), row.version) for row in rows],
                )

    def _check_writes(self) -> None:
        while self._writes and self._writes[0].done():
            self._writes.popleft().result()

    def _create(self, study: Study) -> None:
        for statement in _SCHEMA:
            self._file.execute(statement)
        self._file.execute(
            "INSERT INTO study VALUES (?, ?, ?, ?)",
            (study.kind, str(study.seed), encode(study.settings), _version.__version__),
        )

    def _check_format(self) -> None:
        if self._scalar("PRAGMA application_id") != _APPLICATION_ID:
            raise ValueError(f"cannot use store {self.name!r}: it is not a softmanifold store")
        if (version := self._scalar("PRAGMA user_version")) != _FORMAT_VERSION:
            raise ValueError(
                f"store {self.name!r} has format version {version}, but this softmanifold reads "
                f"version {_FORMAT_VERSION}; upgrade softmanifold"
            )

    def _admit(self, study: Study) -> None:
        """Refuse a different study, and record any new subjects of the same one."""
        if self._scalar("SELECT count(*) FROM study") != 1:
            raise ValueError(f"cannot use store {self.name!r}: its table 'study' is damaged")
        kind, seed, settings, _ = self._file.execute("SELECT * FROM study").fetchone()
        stored = {"kind": kind, "seed": int(seed), **json.loads(settings)}
        wanted = {"kind": study.kind, "seed": study.seed, **json.loads(encode(study.settings))}
        for name in stored | wanted:
            if (old := stored.get(name)) != (new := wanted.get(name)):
                raise self._different(f"its {name} is {old!r}, not {new!r}")
        labels = [label for (label,) in self._file.execute("SELECT label FROM subjects")]
        if labels and study.subjects.keys().isdisjoint(labels):
            raise self._different(f"it is of {', '.join(labels)}, not {', '.join(study.subjects)}")
        subjects = [(label, encode(each)) for label, each in study.subjects.items()]
        self._file.executemany("INSERT OR IGNORE INTO subjects VALUES (?, ?)", subjects)

    def _different(self, reason: str) -> ValueError:
        return ValueError(
            f"store {self.name!r} holds a different study: {reason}; choose another file"
        )

    def _scalar(self, query: str) -> int:
        return int(self._file.execute(query).fetchone()[0])

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._explained(), self._file:
            self._file.execute("BEGIN IMMEDIATE")
            yield

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, json.JSONDecodeError) as error:
            raise ValueError(f"cannot use store {self.name!r}: {error}") from None
