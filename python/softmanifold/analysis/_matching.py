"""Makes data sets alike in their manifolds, samples and features, and draws from them."""

import hashlib
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softmanifold._base import _json
from softmanifold._base._checks import Data, Integers
from softmanifold.analysis._population import Block, listed
from softmanifold.analysis._task import require_samples
from softmanifold.manifolds import Samples


class Part(NamedTuple):
    """Some samples, sorted by manifold, and which of the set's features they have."""

    X: Data
    counts: Integers
    columns: Integers
    names: NDArray[Any]

    @property
    def samples(self) -> Samples:
        """The same, as `Samples`."""
        return Samples(self.X, np.repeat(self.names, self.counts))

    def shuffled(self, seed: int) -> "Part":
        """Deal the samples to the manifolds at random."""
        return self._replace(X=np.random.default_rng(seed).permutation(self.X))

    @property
    def blocks(self) -> list[Block]:
        """Each manifold's rows."""
        ends = np.cumsum(self.counts)[:-1]
        return [(self.X, rows) for rows in np.split(np.arange(len(self.X)), ends)]


@dataclass(frozen=True, eq=False)
class Source:
    """One set in one recording: the rows of its matched manifolds, and how much of it to keep."""

    X: Data
    rows: Sequence[Integers]
    counts: Integers
    n_features: int
    names: NDArray[Any]

    def shares(self, over: str) -> tuple[float, float]:
        """Return the shares of all its trials and neurons that a quarter has."""
        sizes, split = np.array([len(own) for own in self.rows]), self.counts > 1
        trials = np.sum(self.counts // 2) / max(sizes[split].sum(), 1)
        return float(trials), (over == "neurons") * (self.n_features // 2) / self.X.shape[1]

    def draw(self, seed: int, trials: int | None = None, neurons: int | None = None) -> Part:
        """Return a matched copy, or half 0 or 1 of its trials or neurons.

        Sets of one shape get the same rows and columns from a seed, so that whatever trials or
        neurons they share stay paired.
        """
        of_rows, of_columns = np.random.default_rng(seed).spawn(2)
        pairs = zip(self.rows, self.counts, strict=True)
        rows = [_half(of_rows.permutation(own)[:count], trials) for own, count in pairs]
        columns = _half(of_columns.permutation(self.X.shape[1])[: self.n_features], neurons)
        X = self.X[np.ix_(np.concatenate(rows), columns)]
        return Part(X, np.array([len(own) for own in rows]), columns, self.names)


def _half(indices: Integers, which: int | None) -> Integers:
    if which is not None and (size := len(indices) // 2):
        indices = indices[which * size : (which + 1) * size]
    return np.sort(indices)


def checked_sets(sets: object) -> dict[Hashable, list[Samples]]:
    """Return each set's recordings."""
    if not isinstance(sets, Mapping) or len(sets) < 2:
        got = f"{len(sets)}" if isinstance(sets, Mapping) else type(sets).__name__
        raise ValueError(
            f"sets must map at least two names to Samples, or to lists of them; got {got}"
        )
    found = {
        name: [
            require_samples(f"sets[{name!r}]", each)
            for each in (given if isinstance(given, list | tuple) else [given])
        ]
        for name, given in sets.items()
    }
    lengths = {name: len(own) for name, own in found.items()}
    if len(set(lengths.values())) > 1 or not all(lengths.values()):
        raise ValueError(
            "recordings are paired by position, so every set needs the same number of them, at "
            f"least one; got {lengths}"
        )
    return found


def match(
    sets: Mapping[Hashable, Samples], where: str, subsample: int = 0, n_features: int | None = None
) -> tuple[list[Source], list[str]]:
    """Return the sources of one recording, and notes on the manifolds left out."""
    members = [dict(zip(x.group_names.tolist(), x._members(), strict=True)) for x in sets.values()]
    names = [name for name in members[0] if all(name in own for own in members)]
    if len(names) < 2:
        own = "; ".join(
            f"{key!r} has {_named(list(x))}" for key, x in zip(sets, members, strict=True)
        )
        raise ValueError(
            f"manifolds are matched by name, and the sets share fewer than two{where}: {own}"
        )
    counts = {name: min(len(own[name]) for own in members) for name in names}
    notes = []
    if alone := [name for name in {k: 0 for own in members for k in own} if name not in counts]:
        notes.append(f"Manifolds {_named(alone)} are left out{where}: not every set has them.")
    if subsample:
        if few := [name for name in names if counts[name] < subsample]:
            notes.append(
                f"Manifolds {_named(few)} are left out{where}: they lack {subsample} samples."
            )
        counts = {name: subsample for name in names if counts[name] >= subsample}
        if len(counts) < 2:
            raise ValueError(
                f"subsample={subsample} is more samples than any two manifolds have{where}"
            )
    name, narrowest = min(sets.items(), key=lambda item: item[1].n_features)
    if (n_features := n_features or narrowest.n_features) > narrowest.n_features:
        raise ValueError(
            f"n_features={n_features} is more than the {narrowest.n_features} of {name!r}{where}"
        )
    kept = np.array(list(counts.values()))
    shared = next(iter(sets.values())).group_names[[name in counts for name in members[0]]]
    return [
        Source(samples.X, [own[name] for name in counts], kept, n_features, shared)
        for samples, own in zip(sets.values(), members, strict=True)
    ], notes


def fingerprint(X: Data, rows: Sequence[Integers], *others: object) -> str:
    """Return a digest by which a store knows the same data and settings again."""
    described = _json.strict([X.shape[1], list(map(len, rows)), *others])
    digest = hashlib.sha256(repr(described).encode())
    for own in rows:
        digest.update(np.ascontiguousarray(X[own]).data)
    return digest.hexdigest()[:16]


def subjects(sets: Mapping[Any, Sequence[Samples]]) -> dict[str, str]:
    """Return the labels by which a store refuses data that have nothing in common with its own."""
    return {
        f"{name} ({fingerprint(samples.X, samples._members())[:8]})": "samples"
        for name, recordings in sets.items()
        for samples in recordings
    }


def _named(names: list[object]) -> str:
    return listed(list(map(repr, names)))
