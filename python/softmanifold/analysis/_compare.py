"""`compare`: whether data sets differ by more than new data would."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from softmanifold._base import _atomic, _checks
from softmanifold._base._windows import courses
from softmanifold._model._solution import ConvergenceWarning
from softmanifold.analysis import _controls, _joint, _matching, _saving, _task, _verdict
from softmanifold.analysis._experiment import FEWEST_REPEATS, Design, Experiment
from softmanifold.analysis._few_shot import SHOTS
from softmanifold.analysis._intervals import COMPARED, COVERS, N_DRAWS, REPEATS, Intervals
from softmanifold.analysis._population import Runtime
from softmanifold.analysis._resampling import Method
from softmanifold.analysis._results import AnalysisWarning
from softmanifold.manifolds import Samples

if TYPE_CHECKING:
    from softmanifold.runner import _Contents


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Intervals):
    """What `compare` returns: `Intervals` of several sets, which print as a summary."""

    def __str__(self) -> str:
        return _verdict.text(self)

    @property
    def answer(self) -> str:
        """The outcome for the first measure, in words."""
        return _verdict.answer(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a JSON file, which `softmanifold.load` reads back whole."""
        _saving.write(path, "comparison", self)

    def to_csv(self, path: str | os.PathLike[str], *, differences: bool = False) -> None:
        """Write `table`, or else `differences`. Names stay text."""
        from softmanifold.analysis import _csv

        table = self.differences if _checks.flag("differences", differences) else self.table
        _atomic.write_text(path, _csv.text(table))

    def to_html(self, path: str | os.PathLike[str]) -> None:
        """Write one page with the answer, its controls and plots, and no scripts or links."""
        from softmanifold.analysis import _comparison_page

        _atomic.write_text(path, _comparison_page.page(self))

    def save_figure(self, path: str | os.PathLike[str]) -> None:
        """Write `softmanifold.plot.comparison` of the first measure, as .png, .pdf or .svg."""
        from softmanifold._base import _canvas
        from softmanifold.analysis._comparison_plot import comparison

        figure, (ax,) = _canvas.panels(1)
        comparison(self, ax)
        _canvas.save(figure, path)


def compare(
    sets: Mapping[Any, Samples | Sequence[Samples]],
    seed: int = 0,
    *,
    over: str | None = None,
    measures: str | Sequence[str] | None = None,
    ordered: bool | None = None,
    subsample: bool | int = False,
    n_features: int | None = None,
    rank: int | None = None,
    subset: int | str | None = "auto",
    dichotomies: _task.Dichotomies | None = None,
    fit_intercept: bool = False,
    shots: int = SHOTS,
    shuffle: bool = True,
    repeats: int = REPEATS,
    n_draws: int = N_DRAWS,
    store: str | os.PathLike[str] | None = None,
    cluster: object = None,
    progress: bool = False,
    n_threads: int | None = None,
) -> Comparison:
    """Measure data sets on equal terms, and test whether they differ.

    The sets are cut, at random and many times, to the manifolds that all have, to equally many
    samples of each, and to equally many features. All get one rank, one size of subset, and the
    same draws and labels. Each is measured from the mean of its samples.

    Parameters
    ----------
    sets : mapping from names to Samples, or to lists of Samples
        Manifolds are matched by name, and a note names those left out. Lists are paired by
        position, one entry for each recording.
    seed : int
    over : {"neurons", "trials", "recordings"}, optional
        What the intervals cover. For lists it is new recordings. Otherwise it is new neurons
        together with new trials, or with "trials" only those, as suits a network's own units.
    measures : str or sequence of str, optional
        Any of "capacity" (the joint hard one), "radius", "dimension", "center_alignment",
        "axis_alignment", "center_axis_alignment", "mean_field_capacity", "mean_field_radius",
        "mean_field_dimension" and "few_shot_error"; by default all. The first gives the answer.
    ordered : bool, optional
        Whether the sets form a series, such as layers, which plots join by lines. By default only
        windows in time do.
    subsample : bool or int
        Give every manifold this many samples, and leave out those that have fewer; True for as
        many as the smallest has. By default each keeps as many as it has in every set.
    n_features : int, optional
        The features to keep; by default as many as the narrowest set has.
    rank : int, optional
        The shared directions to remove for the mean-field measures. By default the lowest of the
        ranks that `analyze` would choose, over all the recordings.
    subset, dichotomies, fit_intercept : optional
        As in `joint_capacity`, for the matched manifolds. One size serves all the recordings.
    shots : int
        As in `few_shot`.
    shuffle : bool
        Whether to measure each set with shuffled labels too.
    repeats : int
        The resamplings of each set, at least 4.
    n_draws : int
        The Gaussian draws in each measurement. Their error is part of the intervals.
    store, cluster, progress, n_threads : optional
        As in `softmanifold.sweep`. The result depends on none of them.

    Returns
    -------
    Comparison

    Warns
    -----
    AnalysisWarning
        For a capacity that is only a bound, or too few samples to resample.
    ConvergenceWarning
        If ``converged`` is False.

    Notes
    -----
    Within a recording, halves of the neurons give most of the variance. Quarters, which have half
    of the trials too, add what all neurons share on a trial without counting private noise twice.
    Each part is scaled to the trials and neurons that a set really has, and by a cautious factor,
    measured on simulated data, for how much more the whole responds than a half. Sets of one shape
    are split alike, so any trials or neurons that they share stay paired. Where half of the neurons
    are too few for the joint capacity, the halves use smaller subsets. A repeat of one set is one
    job, and costs about as much as four analyses of `n_draws` draws.

    The test against shuffled labels asks whether the value could be one more shuffle, by Student's
    t, or over recordings by the paired test. A joint capacity cannot fall below the subset's size
    over N, so that of shuffled data may be only an upper bound. The test is then cautious, and a
    note says so.
    """
    from softmanifold.runner import _Runner, _Study

    recordings = _matching.checked_sets(sets)
    count = len(next(iter(recordings.values())))
    method = Method(
        measures=_checked_measures(measures),
        over=_checked_over(over, count),
        shuffle=_checks.flag("shuffle", shuffle),
        shots=_checks.integer("shots", shots),
        n_draws=_checks.integer("n_draws", n_draws, minimum=4),
        rank=None if rank is None else _checks.integer("rank", rank, minimum=0),
        subset=_joint.checked_subset(subset),
        dichotomies=dichotomies,
        fit_intercept=_checks.flag("fit_intercept", fit_intercept),
    )
    seed = _checks.integer("seed", seed, minimum=0)
    repeats = _checks.integer("repeats", repeats, minimum=FEWEST_REPEATS)
    _checks.fits_in_memory(f"{repeats} repeats", 8000 * len(sets) * count * min(repeats, 10**99))
    ordered = len(courses(sets)) == 1 if ordered is None else _checks.flag("ordered", ordered)
    n_features = None if n_features is None else _checks.integer("n_features", n_features)
    runtime = Runtime(_checks.thread_count(n_threads), _checks.flag("progress", progress))
    subsample = _controls.checked_subsample(subsample)
    experiment = Experiment(recordings, method, runtime, subsample, n_features)
    design = experiment.design(seed, repeats, ordered)
    subjects = _matching.subjects(recordings) if store is not None else {}
    study = _Study("comparison", seed, {}, subjects, {"design": _saving.plain(design)})
    with _Runner(study, store, cluster, n_threads, runtime.progress) as runner:
        return _announced(experiment.run(design, runner))


def from_store(contents: _Contents) -> Comparison:
    """Return the latest comparison that added to a store, from the repeats that it finished."""
    design = _saving.restored(contents.study.notes.get("design"), Design, "design")
    return _announced(design.from_store(contents))


def _announced(fields: dict[str, Any]) -> Comparison:
    result = Comparison(**fields)
    for text in result.warnings:
        category = ConvergenceWarning if "did not converge" in text else AnalysisWarning
        warnings.warn(text, category, stacklevel=3)
    return result


def _checked_measures(measures: object) -> tuple[str, ...]:
    if measures is None:
        return tuple(COMPARED)
    if not (names := _checks.names("measures", measures)):
        raise ValueError(f"measures must name at least one of {', '.join(COMPARED)}")
    return tuple(_checks.choice("each of measures", name, list(COMPARED)) for name in names)


def _checked_over(over: object, n_recordings: int) -> str:
    if over is None:
        return "recordings" if n_recordings > 1 else "neurons"
    if (_checks.choice("over", over, list(COVERS)) == "recordings") != (n_recordings > 1):
        raise ValueError(
            f"over={over!r} does not suit {n_recordings} recording{'s' * (n_recordings > 1)} of "
            "each set: two or more are compared over 'recordings', and one over 'neurons' or "
            "'trials'"
        )
    return str(over)
