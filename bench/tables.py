"""Turns the records of races and jobs into ratios, verdicts and Markdown."""

import statistics
from dataclasses import dataclass

OURS = "softmanifold"


def table(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def rounded(value):
    return f"{float(f'{value:.3g}'):,g}"


def duration(seconds):
    return f"{rounded(seconds)} s" if seconds >= 1 else f"{rounded(1e3 * seconds)} ms"


def size(n_bytes):
    return f"{rounded(n_bytes / 1e9)} GB" if n_bytes >= 1e9 else f"{rounded(n_bytes / 1e6)} MB"


def verdict(target, is_met):
    return target if is_met else f"{target}, **missed**"


def _rivals(race):
    return {name: time for name, time in race["seconds"].items() if name != OURS} | race["cut_off"]


def speedup(race):
    """The fastest other time over ours; None if the contenders disagree or every peer fails."""
    rivals = _rivals(race)
    return min(rivals.values()) / race["seconds"][OURS] if rivals and not race["faults"] else None


def is_bound(race):
    """Whether the speedup is only a lower bound, because the fastest peer was cut off."""
    rivals = _rivals(race)
    return min(rivals, key=rivals.get) in race["cut_off"]


def is_met(race):
    return speedup(race) >= (race["at_least"] or 1 / race["at_most"])


def race_row(race):
    def entry(name):
        error = race["errors"].get(name)
        return duration(race["seconds"][name]) + ("" if error is None else f" ({error:.0e})")

    others = [f"{name} {entry(name)}" for name in race["seconds"] if name != OURS]
    others += [f"{name} cut off at {duration(time)}" for name, time in race["cut_off"].items()]
    others += [f"{name} fails" for name in race["failing"]]
    target = f"≥ {race['at_least']}" if race["at_least"] else f"≤ {race['at_most']}"
    if (times := speedup(race)) is None:
        ratio = "**disagree**" if race["faults"] else "none"
    else:
        if race["at_least"]:
            ratio = f"{'over ' * is_bound(race)}{rounded(times)}×"
        else:
            ratio = f"costs {'under ' * is_bound(race)}{rounded(1 / times)}"
        target = verdict(target, is_met(race))
    return [race["work"], entry(OURS), "; ".join(others), ratio, target]


def race_table(races):
    return table(["Work", OURS, "Against", "Ratio", "Target"], map(race_row, races))


@dataclass(frozen=True)
class Mean:
    """A geometric mean of speedups, which may leave out the peer named `without`."""

    subject: str
    target: float | None = None
    without: str | None = None

    def sentence(self, races):
        """State the mean of those races that have a ratio."""
        counted = [race for race in map(self._narrowed, races) if speedup(race)]
        if not counted:
            return f"{self.subject}, no row has a ratio."
        mean = statistics.geometric_mean(map(speedup, counted))
        text = f"{'over ' * any(map(is_bound, counted))}{rounded(mean)}×"
        if self.target:
            text += f", for a target of {verdict(str(self.target), mean >= self.target)}"
        rows = f"{len(counted)} rows" + " with a ratio" * (len(counted) < len(races))
        return f"{self.subject}, the geometric mean of the {rows} is {text}."

    def _narrowed(self, race):
        return race | {
            key: {name: time for name, time in race[key].items() if name != self.without}
            for key in ("seconds", "cut_off")
        }


def _sizes(run):
    return ", ".join(f"{name} = {value:,}" for name, value in run["sizes"].items())


def growth_table(jobs):
    rows = []
    for job in jobs:
        for run in job["runs"]:
            work = job["work"] if run is job["runs"][0] else ""
            times = duration(run["seconds"]), rounded(run["seconds"] / job["runs"][0]["seconds"])
            memory = size(run["data"]), size(round(run["extra"], -5))
            rows.append([work, _sizes(run), *times, *memory, run["result"]])
    return table(["Job", "Size", "Time", "Growth", "Data", "Other memory", "Result"], rows)


_LIMITS = {"n_iter": "{} iterations".format, "seconds": duration, "extra": size}


def limits_table(jobs):
    rows = []
    for job in jobs:
        (run,) = job["runs"]
        targets = [verdict("certified", run["converged"])] + [
            verdict(f"≤ {_LIMITS[name](limit)}", run[name] <= limit)
            for name, limit in job["limits"].items()
        ]
        costs = duration(run["seconds"]), size(run["extra"])
        rows.append([job["work"], _sizes(run), *costs, run["result"], "; ".join(targets)])
    return table(["Job", "Size", "Time", "Peak memory", "Result", "Target"], rows)
