"""Counts the spikes of an NWB file's units, in windows around an event of each trial."""

from pathlib import Path
from typing import Any

import numpy as np

from softmanifold._base import _checks
from softmanifold._base._checks import Floats
from softmanifold._base._text import show
from softmanifold.io._dataset import Records
from softmanifold.io._names import Catalogue, typed_names
from softmanifold.io._options import OptionError, Options, decoding, need
from softmanifold.io._variables import Variable

# Times are sums of rounded numbers. A spike this near an edge counts as on it.
_TICK = 1e-9
_TABLES = ("units", "intervals")


def are_wanted(variables: list[Variable], options: Options) -> bool:
    """Return whether spikes are asked for, or are all that the file has for each trial."""
    sizes = {variable.name: variable.size for variable in variables}
    n_trials = sizes.get("intervals/trials/id")
    others = (v for v in variables if not v.is_vector and v.name.split("/")[0] not in _TABLES)
    has_matrix = options.matrix or options.axes or any(n_trials in (None, *v.shape) for v in others)
    return any([options.window, options.event, "units/spike_times" in sizes and not has_matrix])


def read(path: Path, variables: list[Variable], options: Options) -> list[Records]:
    """Return a row per trial and a feature per unit, for each window."""
    options.allow("read as spikes", "ignore", "window", "event")
    for table in ("units/spike_times", "intervals/trials"):
        if not (used := [each.readable() for each in variables if each.name.startswith(table)]):
            raise ValueError(f"it has no {table}, which an NWB file needs for counting spikes")
        options.check_size(table, sum(each.n_bytes for each in used))
    with decoding("it as NWB"), need("pynwb", "NWB").NWBHDF5IO(path, "r") as io:
        file = io.read()
        trials, units = file.trials, file.units
        columns = Catalogue(trials.colnames, "its trials have")
        groups, label = columns.naming(options)
        (event,) = columns.one("event", options.event or "start_time")
        values = {c: typed_names([*trials[columns.names[c]][:]]) for c in [*groups, *label, event]}
        if values[event].dtype.kind not in "iuf":
            raise columns.error(f"column {show(columns.names[event])} holds no times", "event")
        times, numbers = values[event].astype(float), trials.id[:]
        begins, ends = trials["start_time"][:], trials["stop_time"][:]
        features = Catalogue([f"unit {number}" for number in units.id[:]], "its units are")
        ignored = {unit for name in options.ignore for unit in features.every("ignore", name)}
        kept = [unit for unit in range(len(units)) if unit not in ignored]
        if not kept:
            raise OptionError(f"no unit is left ({features})", "ignore", "for fewer of them")
        size = max(len(options.window), 1) * len(times) * (len(kept) + 4)
        _checks.fits_in_memory("the spike counts", 16 * size)
        edges = np.add.outer(options.window, times) if options.window else np.array([[times, ends]])
        starts, stops = edges[:, 0], edges[:, 1]
        counts = np.stack([_counts(units, unit, starts, stops) for unit in kept], axis=-1)
        counts[~(starts <= stops)] = np.nan
        if (bad := file.invalid_times) is not None and len(bad):
            intervals = np.transpose([bad["start_time"][:], bad["stop_time"][:]])
            counts[_overlap(intervals, starts, stops) > _TICK] = np.nan
    if np.isnan(counts).all(axis=(1, 2)).any():
        cause = "a window has no trial with an event, within obs_intervals and out of invalid_times"
        raise OptionError(cause, "window", "to choose another")
    notes, lengths = [], (stops - starts)[starts <= stops]
    if np.mean((times < begins) | (times > ends)) > 0.5:
        notes.append(f"most times in {show(columns.names[event])} lie outside their own trial")
    if not options.window and lengths.size and np.ptp(lengths) > 0.01 * lengths.max():
        span = f"{lengths.min():.3g} to {lengths.max():.3g} s"
        notes.append(f"spikes are counted to each trial's end, over {span}; set a window instead")
    vectors, labels = [values[c] for c in groups], values[label[0]] if label else None
    unit_names = [features.names[unit] for unit in kept]
    return [Records(X, vectors, labels, unit_names, "trial", numbers, notes) for X in counts]


def _counts(units: Any, unit: int, starts: Floats, stops: Floats) -> Floats:
    """Count the spikes in each [start, stop), or give NaN where the unit was not observed."""
    spikes = np.sort(units["spike_times"][unit]).astype(float) + _TICK
    counts = (np.searchsorted(spikes, stops) - np.searchsorted(spikes, starts)).astype(float)
    if "obs_intervals" in units.colnames and len(observed := units["obs_intervals"][unit]):
        counts[_overlap(np.asarray(observed), starts, stops) < stops - starts - _TICK] = np.nan
    return counts


def _overlap(intervals: Floats, starts: Floats, stops: Floats) -> Floats:
    """Return how much of each window the intervals, shape (k, 2), cover."""
    edges = np.maximum.accumulate(intervals[np.argsort(intervals[:, 0])].ravel())
    covered = np.cumsum(np.diff(edges, prepend=edges[0]) * (np.arange(len(edges)) % 2))
    return np.asarray(np.interp(stops, edges, covered) - np.interp(starts, edges, covered))
