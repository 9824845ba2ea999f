"""Takes matched sets through the runner, and from its rows to intervals."""

from __future__ import annotations

import itertools
import json
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from softmanifold.analysis import _inference, _matching
from softmanifold.analysis._intervals import COMPARED, Difference, Interval, Matched, Point
from softmanifold.analysis._population import Runtime, listed
from softmanifold.analysis._resampling import Method
from softmanifold.manifolds import Samples

if TYPE_CHECKING:
    from softmanifold.runner import _Contents, _Runner

FEWEST_REPEATS = 4
_FEW_SAMPLES = 4


@dataclass(frozen=True)
class Design:
    """All that is known before the resampling. With the rows of a store, it gives the result."""

    names: tuple[Hashable, ...]
    measures: tuple[str, ...]
    over: str
    matched: Matched
    ordered: bool
    shots: int
    repeats: int
    n_draws: int
    seed: int
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    digests: tuple[str, ...]  # Of each set's recordings in turn, and of how they are measured.
    shares: tuple[tuple[float, ...], ...]

    def keys(self) -> list[dict[str, Any]]:
        """Return the parameters of each job, repeat by repeat, so that a part of them is of use."""
        count = len(self.matched.n_manifolds)
        return [
            {"data": digest, "recording": place % count, "repeat": repeat}
            for repeat in range(self.repeats)
            for place, digest in enumerate(self.digests)
        ]

    def from_store(self, contents: _Contents) -> dict[str, Any]:
        """Return the fields of `Intervals`, from this design's rows in a store."""
        rows = {tuple(json.loads(row.key).values()): row.results for row in contents.rows}
        if self.repeats * len(self.digests) > 1000 * (len(rows) + 1000):
            raise ValueError(f"it has {len(rows)} rows, too few for {self.repeats} repeats")
        return self.fields([rows.get(tuple(key.values()), {}) for key in self.keys()])

    def fields(self, rows: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        """Return the fields of `Intervals`, from the repeats that every set has finished."""
        width = len(self.digests)
        repeats = [rows[at : at + width] for at in range(0, len(rows), width)]
        done = [own for own in repeats if all(isinstance(x.get("solved"), bool) for x in own)]
        reason = next((f": {row['message']}" for row in rows if row.get("message")), "")
        short = f"only {len(done)} of the {self.repeats} repeats are finished for every set{reason}"
        if len(done) < FEWEST_REPEATS:
            raise ValueError(short)
        failures = [f"The result did not converge: {short}."] * (len(done) < self.repeats)
        if not all(row["solved"] for own in done for row in own):
            failures.append("The result did not converge: some of its draws were not solved.")
        doubts = list(self.warnings)
        if lowered := sum(not row["kept_rank"] for own in done for row in own):
            doubts.append(
                f"In {lowered} resamplings rank {self.matched.rank} would have left almost nothing "
                "of a centre, so a lower one was used. Pass a lower rank to keep them all alike."
            )
        inferred = {}
        for name in self.measures:
            values = np.array([[row[name] for row in own] for own in done], dtype=float)
            values = values.reshape(len(done), len(self.names), -1, _inference.N_PARTS)
            shares = np.array(self.shares)
            inferred[name] = _inference.infer(np.moveaxis(values, 0, 2), shares, COMPARED[name])
        notes = list(self.notes)
        if unknown := [name for name, it in inferred.items() if np.isnan(it.intervals[:, 1]).any()]:
            notes.append(
                f"Some intervals of {', '.join(unknown)} are NaN, because that is undefined, zero "
                "or infinite for some of the resampled data. Half of a manifold needs two samples "
                "for its geometry, and three for the few-shot error."
            )
        return {
            **{name: getattr(self, name) for name in ("over", "matched", "ordered", "shots")},
            "repeats": len(done),
            "n_draws": self.n_draws,
            "seed": self.seed,
            "converged": not failures,
            "notes": tuple(notes),
            "warnings": (*doubts, *failures),
            **self._tables(inferred),
        }

    def _tables(self, inferred: Mapping[str, _inference.Inferred]) -> dict[str, Any]:
        grid = list(itertools.product(enumerate(self.names), inferred.items()))
        pairs = list(itertools.combinations(self.names, 2))
        return {
            "_table": tuple(
                Interval(name, measure, *it.intervals[i].tolist())
                for (i, name), (measure, it) in grid
            ),
            "_differences": tuple(
                Difference(measure, *pair, *numbers)
                for measure, it in inferred.items()
                for pair, numbers in zip(pairs, it.differences.tolist(), strict=True)
            ),
            "_recordings": tuple(
                Point(recording + 1, name, measure, *it.points[recording, i].tolist())
                for recording in range(len(self.matched.n_manifolds))
                for (i, name), (measure, it) in grid
            ),
        }


class Experiment:
    """Sets that are matched, and ready to be resampled."""

    def __init__(
        self,
        sets: Mapping[Hashable, Sequence[Samples]],
        method: Method,
        runtime: Runtime,
        subsample: bool | int,
        n_features: int | None = None,
    ) -> None:
        self._names, self._notes, self._doubts = tuple(sets), list[str](), list[str]()
        recordings = [dict(zip(sets, own, strict=True)) for own in zip(*sets.values(), strict=True)]
        places = [f" in recording {i + 1}" * (len(recordings) > 1) for i in range(len(recordings))]
        if subsample is True:
            matches = map(_matching.match, recordings, places)
            subsample = int(min(sources[0].counts.min() for sources, _ in matches))
        matched = []
        for recording, place in zip(recordings, places, strict=True):
            sources, notes = _matching.match(recording, place, subsample, n_features)
            matched.append(sources)
            self._notes += notes
        self._firsts = [sources[0] for sources in matched]
        self._sources = [source for own in zip(*matched, strict=True) for source in own]
        self._check_halves(method.over)
        labels = [f"{name!r}{place}" for name in sets for place in places]
        self.method = method.fitted(self._sources, labels, runtime)
        self._check_bounds(labels, runtime)

    def _check_bounds(self, labels: list[str], runtime: Runtime) -> None:
        method, bounds, nulls = self.method, [], []
        for label, source in zip(labels, self._sources, strict=True):
            part = source.draw(0)
            bounds += [label] * method.is_bound(part, runtime)
            nulls += [label] * (method.shuffle and method.is_bound(part.shuffled(0), runtime))
        reason = "is only an upper bound, and its geometry means little: many dichotomies fail"
        if bounds:
            self._doubts.append(f"The joint capacity of {listed(bounds)} {reason}.")
        if nulls:
            self._notes.append(f"The shuffled joint capacity of {listed(nulls)} {reason}.")

    def _check_halves(self, over: str) -> None:
        source = self._firsts[0]
        if over == "neurons" and source.n_features < 2:
            raise ValueError("over='neurons' needs two features, got one; pass over='trials'")
        if over == "trials" and source.counts.max() < 2:
            raise ValueError("over='trials' needs two samples of some manifold; each has one")
        if over != "recordings" and np.median(source.counts) < _FEW_SAMPLES:
            self._doubts.append(
                f"Most manifolds have fewer than {_FEW_SAMPLES} samples, whose halves say little "
                "of the whole, so the intervals are rough."
            )

    def design(self, seed: int, repeats: int, ordered: bool = False) -> Design:
        """Return what a store must keep beside the rows."""
        method, counts = self.method, np.concatenate([each.counts for each in self._firsts])
        matched = Matched(
            tuple(len(each.counts) for each in self._firsts),
            tuple(each.n_features for each in self._firsts),
            int(counts.min()),
            int(counts.max()),
            method.rank,
            method.subset if isinstance(method.subset, int) else None,
        )
        digests = tuple(
            _matching.fingerprint(each.X, each.rows, each.counts, each.n_features, vars(method))
            for each in self._sources
        )
        return Design(
            names=self._names,
            measures=method.measures,
            over=method.over,
            matched=matched,
            ordered=ordered,
            shots=method.shots,
            repeats=repeats,
            n_draws=method.n_draws,
            seed=seed,
            notes=tuple(self._notes),
            warnings=tuple(self._doubts),
            digests=digests,
            shares=tuple(it.shares(method.over) for it in self._sources[:: len(self._firsts)]),
        )

    def run(self, design: Design, runner: _Runner) -> dict[str, Any]:
        """Return the fields of `Intervals`."""
        from softmanifold.runner import _Job

        works = [
            (partial(self.method.repeat, source), 8.0 * source.X.nbytes) for source in self._sources
        ]
        # The data leave the seed alone, so that every set gets the same draws and labels.
        jobs = [
            _Job(key, work, memory, unseeded=("data",))
            for key, (work, memory) in zip(design.keys(), itertools.cycle(works))
        ]
        table = runner.run(jobs, [*design.measures, "solved", "kept_rank"], "resampling")
        return design.fields(table.to_dict("records"))  # type: ignore[arg-type]
