"""One repeat of a comparison: every measure, on a matched copy of a set and on its parts."""

import contextlib
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from softmanifold._base._checks import Floats
from softmanifold.analysis import _anchors, _few_shot, _task
from softmanifold.analysis._accuracy import Accuracy
from softmanifold.analysis._centers import CollapseError
from softmanifold.analysis._intervals import COMPARED
from softmanifold.analysis._joint import Joint, Settings
from softmanifold.analysis._matching import Part, Source
from softmanifold.analysis._mean_field import measure
from softmanifold.analysis._population import Runtime, prepare, prepare_up_to

# With subsets a manifold is in fewer of the draws, so there are up to this many times more.
_MOST_TURNS = 4
_PROBING = Accuracy(1.0, 16, 16)


@dataclass(frozen=True, eq=False)
class Method:
    """How every set is measured. A `rank` of None and a `subset` of "auto" are yet to be fitted."""

    measures: tuple[str, ...]
    over: str
    shuffle: bool
    shots: int
    n_draws: int
    rank: int | None
    subset: int | str | None
    dichotomies: _task.Dichotomies | None
    fit_intercept: bool
    origin: Floats | None = None
    convention: str = "paper"
    half_subset: int | None = None
    """Half of the features may need smaller subsets."""

    def needs(self, source: str) -> bool:
        """Return whether any of the measures comes from this source."""
        return any(COMPARED[name].source == source for name in self.measures)

    def fitted(self, sources: list[Source], labels: list[str], runtime: Runtime) -> "Method":
        """Choose one rank and one size of subset for all. An error has its source's label."""
        ranks, sizes, halves = [], [], []
        for source, label in zip(sources, labels, strict=True):
            part = source.draw(0)
            try:
                if self.needs("mean field"):
                    found = prepare(part.blocks, self._origin(part), self.rank, runtime)
                    ranks.append(found.centers.rank)
                if self.needs("joint"):
                    sizes.append(self._size(part, self.subset, runtime))
            except CollapseError as error:
                text = error.naming(part.samples._name(error.manifold))
                raise ValueError(f"set {label}: {text}") from None
            except ValueError as error:
                raise ValueError(f"set {label}: {error}") from None
            if self.needs("joint") and self.over == "neurons":
                with contextlib.suppress(ValueError):  # Such a half has no interval.
                    halves.append(self._size(source.draw(0, None, 0), "auto", runtime))
        subset, half = (min(filter(None, own), default=None) for own in (sizes, sizes + halves))
        return replace(self, rank=min(ranks, default=None), subset=subset, half_subset=half)

    def is_bound(self, part: Part, runtime: Runtime) -> bool:
        """Return whether the joint capacity is wanted, and only an upper bound."""
        if not self.needs("joint"):
            return False
        joint = self._joint(part, Settings(0, _PROBING, runtime, geometry=False))
        return joint.measure(min(int(self.subset or joint.largest), joint.largest)).hard_is_bound

    def repeat(self, source: Source, seed: int, n_threads: int) -> dict[str, Any]:
        """Return each measure on the parts that `_inference` names; NaN on those not needed."""
        runtime, whole = Runtime(n_threads), source.draw(seed)
        found: list[dict[str, Any]] = [self.measure(whole, self.subset, seed, runtime), {}]
        if self.shuffle:
            found[1] = self.measure(whole.shuffled(seed), self.subset, seed, runtime)

        def piece(trials: int | None, neurons: int | None) -> dict[str, Any]:
            part = source.draw(seed, trials, neurons)
            varies = (part.X[0] != part.X).any()
            return self.measure(part, self.half_subset, seed, runtime) if varies else {}

        if self.over == "neurons":
            found += [piece(trials, neurons) for trials in (None, 0, 1) for neurons in (0, 1)]
        elif self.over == "trials":
            first, second = piece(0, None), piece(1, None)
            found += [first, second, first, first, second, second]
        else:
            found += [{}] * 6
        return {
            **{name: [each.get(name, math.nan) for each in found] for name in self.measures},
            "solved": all(each.get("solved", True) for each in found),
            "kept_rank": found[0].get("kept_rank", True),
        }

    def measure(self, part: Part, subset: Any, seed: int, runtime: Runtime) -> dict[str, Any]:
        """Return the measures of some samples. The seed fixes the draws, labels and subsets."""
        found: dict[str, Any] = {"solved": True}
        if self.needs("joint"):
            size = min(subset or len(part.counts), len(part.counts))
            n_draws = self.n_draws * min(len(part.counts) // size, _MOST_TURNS)
            geometry = not set(self.measures).isdisjoint(_anchors.NAMES)
            settings = Settings(seed, Accuracy(1.0, n_draws, n_draws), runtime, check=False)
            joint = self._joint(part, replace(settings, geometry=geometry)).measure(size)
            found |= {name: getattr(joint, name) for name in _anchors.NAMES}
            found |= {"capacity": joint.hard, "solved": joint.converged}
        if self.needs("mean field"):
            population = prepare_up_to(part.blocks, self._origin(part), self.rank or 0, runtime)
            accuracy = Accuracy(1.0, self.n_draws, self.n_draws)
            generator = np.random.default_rng(seed)
            field = measure(population, self.convention, False, accuracy, generator, runtime)
            found["mean_field_capacity"] = field.capacity.hard
            found["mean_field_radius"] = float(field.mean_radius.value)
            found["mean_field_dimension"] = float(field.mean_dimension.value)
            found["solved"] &= field.solved
            found["kept_rank"] = population.centers.rank == self.rank
        if self.needs("few-shot"):
            terms = _few_shot.terms([X[rows] for X, rows in part.blocks], self.shots)
            found["few_shot_error"] = _few_shot.mean_error(terms["error"])
        return found

    def _size(self, part: Part, subset: int | str | None, runtime: Runtime) -> int | None:
        """Return the size of subset that suits a part, or None if it can be whole."""
        size = self._joint(part, Settings(0, _PROBING, runtime, subset=subset)).own_size()
        return size if size < len(part.counts) else None

    def _joint(self, part: Part, settings: Settings) -> Joint:
        settings = replace(settings, dichotomies=self.dichotomies, fit_intercept=self.fit_intercept)
        return Joint(part.samples, self._origin(part), settings)

    def _origin(self, part: Part) -> Floats | None:
        return None if self.origin is None else self.origin[part.columns]
