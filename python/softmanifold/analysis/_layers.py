"""Analyses one data set or several: here, or as jobs of the runner."""

from __future__ import annotations

import contextlib
import json
import os
import warnings
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from softmanifold._model._solution import ConvergenceWarning
from softmanifold.analysis import _joint, _matching, _notes, _saving
from softmanifold.analysis._analyses import Analyses, Analysis
from softmanifold.analysis._experiment import Design
from softmanifold.analysis._intervals import REPEATS, Intervals
from softmanifold.analysis._population import Runtime, listed
from softmanifold.analysis._results import AnalysisWarning
from softmanifold.analysis._run import Outcome, Plan, Run
from softmanifold.analysis._task import require_samples
from softmanifold.manifolds import Samples

if TYPE_CHECKING:
    from softmanifold.runner import _Contents, _Runner

# The key of a set that came without a name.
_ALONE = object()
# No stored analysis depends on these.
_UNSTORED = dict.fromkeys(["runtime", "joint_settings", "intervals"])


@dataclass(frozen=True)
class _Listing:
    """Which rows of a store make up the result. A set without a name leaves `names` empty."""

    names: tuple[Hashable, ...]
    digests: tuple[str, ...]


def analyze(
    plan: Plan, given: object, store: str | os.PathLike[str] | None, cluster: object
) -> Analysis | Analyses[Any]:
    """Return an `Analysis`, or `Analyses` for a mapping, and raise their warnings."""
    sets: dict[Hashable, Any] = dict(given) if isinstance(given, Mapping) else {_ALONE: given}
    if not sets:
        raise ValueError("samples is an empty mapping; it needs a layer to analyse")
    for key, layer in sets.items():
        with _blamed(key):
            require_samples("samples" if key is _ALONE else "each layer", layer)
    if plan.subsample is True:
        plan = replace(plan, subsample=min(int(each.counts.min()) for each in sets.values()))
    runs = {}
    # Every layer is checked before any takes time.
    for key, layer in sets.items():
        with _blamed(key):
            runs[key] = Run(plan, layer)
    with contextlib.ExitStack() as resources:
        as_jobs = store is not None or cluster is not None
        if as_jobs or plan.intervals:
            from softmanifold.runner import _Runner, _Study

            named = {_name(key): [layer] for key, layer in sets.items()}
            study = _Study("analysis", plan.seed, {}, _matching.subjects(named) if as_jobs else {})
            runtime = plan.runtime.n_threads, plan.runtime.progress
            runner = resources.enter_context(_Runner(study, store, cluster, *runtime))
        outcomes = _as_jobs(plan, sets, runs, runner) if as_jobs else _here(runs)
        for place, (key, run) in enumerate(runs.items() if plan.intervals else ()):
            with _blamed(key):
                experiment = run.experiment(outcomes[key].analysis, str(plan.intervals))
                design = experiment.design(plan.seed, max(plan.n_repeats, REPEATS))
                design = replace(design, names=(_name(key),))
                runner.note({f"design {place}": _saving.plain(design)})
                outcomes[key] = _with_intervals(outcomes[key], experiment.run(design, runner))
    return _gathered(outcomes)


def from_store(contents: _Contents) -> Any:
    """Return the latest analyses that added to a store, as far as they are finished."""
    notes = contents.study.notes
    listing = _saving.restored(notes.get("listing"), _Listing, "listing")
    rows = {json.loads(row.key).get("analysis"): row.results for row in contents.rows}
    keys, outcomes, gaps = listing.names or (_ALONE,), {}, []
    for place, (key, digest) in enumerate(zip(keys, listing.digests, strict=True)):
        if "outcome" not in rows.get(digest, {}):
            gaps.append(f"the analysis of {_name(key)!r}")
            continue
        outcomes[key] = _saving.restored(rows[digest]["outcome"], Outcome, "outcome")
        if design := _saving.restored(notes.get(f"design {place}"), Design | None, "design"):
            try:
                outcomes[key] = _with_intervals(outcomes[key], design.from_store(contents))
            except ValueError as error:
                gaps.append(f"the intervals of {_name(key)!r} ({error})")
    if not outcomes:
        raise ValueError("no analysis in it is finished")
    if gaps:
        text = f"The store lacks {listed(gaps)}. The same call resumes it."
        warnings.warn(text, ConvergenceWarning, stacklevel=4)
    return _gathered(outcomes)


def _name(key: Hashable) -> Hashable:
    return "samples" if key is _ALONE else key


@contextlib.contextmanager
def _blamed(key: Hashable) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        if key is _ALONE:
            raise
        raise ValueError(f"layer {key!r}: {error}") from None


def _shared_size(runs: Mapping[Hashable, Run]) -> int | None:
    return _joint.shared_size([run.joint for run in runs.values() if run.joint])


def _here(runs: Mapping[Hashable, Run]) -> dict[Hashable, Outcome]:
    size = cache(partial(_shared_size, runs))
    outcomes = {}
    for key, run in runs.items():
        with _blamed(key):
            outcomes[key] = run.result(lambda own: own.measure(size()))
    return outcomes


def _as_jobs(
    plan: Plan, sets: Mapping[Hashable, Samples], runs: Mapping[Hashable, Run], runner: _Runner
) -> dict[Hashable, Outcome]:
    from softmanifold.runner import _Job

    size = _shared_size(runs)
    options = [vars(plan) | _UNSTORED, vars(plan.joint_settings) | _UNSTORED, size]
    digests = [
        _matching.fingerprint(x.X, x._members(), x.group_names, options) for x in sets.values()
    ]
    listing = _Listing(() if _ALONE in sets else tuple(sets), tuple(digests))
    designs = dict.fromkeys(f"design {place}" for place in range(len(sets)))
    runner.note({"listing": _saving.plain(listing), **designs})
    jobs = [
        _Job({"analysis": digest}, partial(_job, plan, layer, size), 8.0 * layer.X.nbytes)
        for digest, layer in zip(digests, sets.values(), strict=True)
    ]
    outcomes = {}
    for key, row in zip(sets, runner.run(jobs, ["outcome"]).to_dict("records"), strict=True):
        with _blamed(key):
            if row["status"] != "ok":
                raise ValueError(f"the analysis failed: {row['message']}")
            outcomes[key] = _saving.restored(row["outcome"], Outcome, "outcome")
    return outcomes


def _job(plan: Plan, samples: Samples, size: int | None, seed: int, n_threads: int) -> Any:
    """Analyse one set. The draws follow the plan's seed and not the job's, as without a runner."""
    runtime = Runtime(n_threads)
    settings = replace(plan.joint_settings, runtime=runtime)
    run = Run(replace(plan, runtime=runtime, joint_settings=settings), samples)
    return {"outcome": _saving.plain(run.result(lambda own: own.measure(size)))}


def _with_intervals(outcome: Outcome, fields: dict[str, Any]) -> Outcome:
    (analysis, faults, failures), found = outcome, Intervals(**fields)
    added = tuple(f"Intervals: {text}" for text in found.warnings)
    analysis = replace(
        analysis,
        intervals=found,
        converged=analysis.converged and found.converged,
        notes=analysis.notes + found.notes,
        warnings=analysis.warnings + added,
    )
    if found.converged:
        return Outcome(analysis, faults + added, failures)
    return Outcome(analysis, faults, failures + added)


def _gathered(outcomes: Mapping[Hashable, Outcome]) -> Analysis | Analyses[Any]:
    for key, (_, faults, failures) in outcomes.items():
        for category, texts in {AnalysisWarning: faults, ConvergenceWarning: failures}.items():
            for text in texts:
                warnings.warn(text if key is _ALONE else f"{key}: {text}", category, stacklevel=4)
    results = {key: outcome.analysis for key, outcome in outcomes.items()}
    if _ALONE in results:
        return results[_ALONE]
    shared = _notes.ranks({key: each.centers.rank for key, each in results.items()})
    return Analyses({key: replace(it, notes=it.notes + shared) for key, it in results.items()})
