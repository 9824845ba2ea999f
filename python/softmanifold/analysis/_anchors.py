"""The geometry of the joint hard cone's anchors, after Chou et al. (2025)."""

import math
from typing import Any

import numpy as np

from softmanifold._base._checks import Floats
from softmanifold._base._native import core
from softmanifold.analysis._cones import Sampler
from softmanifold.manifolds import Samples

ALIGNMENTS = ("center_alignment", "axis_alignment", "center_axis_alignment")
NAMES = ("radius", "dimension", "utility", *ALIGNMENTS)
# Beside b, a smaller b − c is rounding: the centres are 0.
_NO_CENTERS = 1e-9


def geometry(samples: Samples, hard: Sampler) -> dict[str, Any]:
    """Return each measure and its standard error, and the anchor centres, by their fields' names.

    They are NaN if the sampler kept no draws.
    """
    found: dict[str, Any] = dict.fromkeys([*NAMES, *(f"{it}_stderr" for it in NAMES)], math.nan)
    members = hard.task.coordinates.members
    centers = found["anchor_centers"] = np.full((len(members), samples.n_features), np.nan)
    if not hard.batches:
        return found
    shares = np.zeros(len(samples.X))
    for batch in hard.batches:
        shares[batch.rows] += batch.shares.sum(axis=0)
    n_anchors = np.bincount(samples._index, shares).round().astype(np.float64)
    shares /= np.maximum(n_anchors, 1)[samples._index]
    for mu in np.flatnonzero(n_anchors):
        centers[mu] = shares[members[mu]] @ samples.X[members[mu]]
    for name, (value, influence) in _measures(hard, _terms(hard, shares, n_anchors)).items():
        found[name] = value
        found[f"{name}_stderr"] = value * hard.stderr(influence) if 0 < value < math.inf else 0.0
    return found


def _terms(hard: Sampler, shares: Floats, n_anchors: Floats) -> dict[str, Floats]:
    """Return each draw's terms, which need the centres and so a second pass."""
    parts = []
    for batch in hard.batches:
        chosen = hard.task.select(batch.manifolds)
        centers = shares[batch.rows], n_anchors[batch.manifolds]
        anchors = chosen.points, chosen.owners.tolist(), *centers, batch.shares, batch.draws
        parts.append(vars(core.describe_anchors(*anchors, chosen.threads_for(len(batch.draws)))))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _measures(hard: Sampler, terms: dict[str, Floats]) -> dict[str, tuple[float, Floats]]:
    """Return each measure that is defined, and each draw's share in its relative error."""
    b, c, n_active = terms["b"], terms["c"], terms["n_active"]
    found = {}
    if n_active.any():
        found["dimension"] = _ratio(b, n_active)
        square, influence = _ratio(c, b - c)
        if (b - c).sum() < _NO_CENTERS * b.sum():
            square = math.inf
        found["radius"] = math.sqrt(square), influence / 2
        # Utility is capacity·dimension/(1 + radius⁻²), where 1 + radius⁻² = ⟨b⟩/⟨c⟩.
        share, influence = _ratio(c, n_active)
        if features := hard.features()[0]:
            own = hard.terms[: len(b)] / features
            found["utility"] = hard.task.size / features * share, influence - own
    # A draw moves the centres of its own manifolds, which have this many draws in all.
    n_shared = len(b) * hard.task.size / len(hard.task.coordinates.members)
    shift = terms["center_shift"] - terms["center_shift"].mean()
    sums = terms["centers"] + n_shared * shift, terms["axes"], terms["crossed"]
    counts = terms["center_pairs"], terms["axis_pairs"], terms["crossed_pairs"]
    for name, cosines, n_pairs in zip(ALIGNMENTS, sums, counts, strict=True):
        if n_pairs.any():
            found[name] = _ratio(cosines, n_pairs)
    return found


def _ratio(above: Floats, below: Floats) -> tuple[float, Floats]:
    first, second = float(above.mean()), float(below.mean())
    if first <= 0 or second <= 0:
        return 0.0, 0 * above
    return first / second, above / first - below / second
