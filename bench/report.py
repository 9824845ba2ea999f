"""Runs the benchmarks, and rewrites the tables and the plot of docs/performance.md.

Run as ``python bench/report.py [PYTEST ARGUMENTS]`` on an idle Linux machine. Arguments such as
``bench/test_points.py`` or ``-k tall`` choose the rows to measure, and the others are those last
measured in this checkout. ``-m huge`` measures the two largest lazy instances, which nothing else
does, and ``--page-only`` measures nothing.
"""

import os
import platform
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from matplotlib.figure import Figure

import records
import softmanifold as sm
import tables

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs/performance.md"
FIGURE = ROOT / "docs/figures/performance.png"
PYTEST = [sys.executable, "-m", "pytest", "--override-ini=testpaths=bench"]
PACKAGES = [
    "numpy",
    "scipy",
    "scs",
    "clarabel",
    "daqp",
    "piqp",
    "scikit-learn",
    "rehline",
    "cyanure",
]
# Between the page's markers <!-- KEY --> and <!-- end --> go the rows of each test_NAME.py listed,
# under its heading if it has one.
SECTIONS = {
    "solver": {
        "spheres": "Spheres and ellipsoids",
        "lazy": "Lazy spheres",
        "points": "Points",
        "samples": "Samples",
        "twins": "Against the NumPy twins",
    },
    "analysis": {"analysis": None, "joint": None},
    **{name: {name: None} for name in ("theory", "studies", "growth")},
}
TABLES = {"lazy": tables.limits_table, "growth": tables.growth_table}
# The geometric means of each group of rows.
GROUPS = {
    "shapes": [tables.Mean("On spheres and ellipsoids against L-BFGS-B", target=2)],
    "points": [
        tables.Mean("On points at N = 1000 against the strongest peer of each row"),
        tables.Mean(
            "Against the best of LinearSVC, ReHLine and cyanure", target=5, without="L-BFGS-B"
        ),
    ],
}


def benchmark_names():
    """Return the name of every benchmark, in order."""
    command = [*PYTEST, "-m", "huge or not huge", "--collect-only", "--verbosity=-1"]
    listing = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if listing.returncode:
        sys.exit(f"the benchmarks cannot be listed:\n{listing.stdout}{listing.stderr}")
    return [line for line in listing.stdout.splitlines() if "::" in line]


def records_of(name, measured):
    """Return the records of test_NAME.py, with None for a benchmark that has none."""
    return [record for test, record in measured.items() if f"/test_{name}.py::" in test]


def subsection(name, heading, measured):
    """Return one file's table and means."""
    own = records_of(name, measured)
    rows = [record for record in own if record]
    paragraphs = [f"### {heading}"] if heading else []
    paragraphs.append(TABLES.get(name, tables.race_table)(rows))
    for group in dict.fromkeys(row["group"] for row in rows if row.get("group")):
        members = [row for row in rows if row["group"] == group]
        paragraphs.append("\n".join(mean.sentence(members) for mean in GROUPS[group]))
    if len(rows) < len(own):
        paragraphs.append(f"Not measured: {len(own) - len(rows)} of the {len(own)} rows.")
    return "\n\n".join(paragraphs)


def filled(page, texts):
    """Return the page with each text between its markers."""
    for key, text in texts.items():
        parts = re.split(rf"(?s)<!-- {key} -->.*?<!-- end -->", page)
        if len(parts) != 2:
            sys.exit(f"{PAGE} must have <!-- {key} --> and then <!-- end --> exactly once")
        page = f"<!-- {key} -->\n\n{text}\n\n<!-- end -->".join(parts)
    return page


def plot(races):
    """Draw the comparisons with other programs and with the NumPy twins."""
    races = [
        race
        for race in reversed(races)
        if race["at_least"] and tables.speedup(race) and not race["work"].startswith("Two ")
    ]
    figure = Figure(figsize=(10, 1 + 0.19 * len(races)), layout="constrained")
    ax, places = figure.subplots(), range(len(races))
    colors = ["tab:blue" if tables.is_met(race) else "tab:orange" for race in races]
    ax.barh(places, [tables.speedup(race) - 1 for race in races], left=1, color=colors)
    ax.plot([race["at_least"] for race in races], places, "k|", label="target")
    bounds = [place for place in places if tables.is_bound(races[place])]
    if bounds:
        ends = [tables.speedup(races[place]) for place in bounds]
        ax.plot(ends, bounds, "k>", markersize=4, label="lower bound")
    ax.set_yticks(places, [race["work"].replace("`", "") for race in races], fontsize=8)
    ax.set(xscale="log", xlabel="times faster than the best peer", ylim=(-1, len(races)))
    ax.legend(loc="lower right")
    figure.savefig(FIGURE, dpi=90)


def write_page(measured):
    versions = ", ".join(f"{name} {version(name)}" for name in PACKAGES)
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores"
    texts = {"machine": f"{processor}, `{sm.instruction_set}`; {versions}."}
    for key, files in SECTIONS.items():
        texts[key] = "\n\n".join(subsection(*file, measured) for file in files.items())
    PAGE.write_text(filled(PAGE.read_text("utf-8"), texts), "utf-8")
    names = [name for files in SECTIONS.values() for name in files if name not in TABLES]
    plot([record for name in names for record in records_of(name, measured) if record])


def main(arguments):
    names, code = benchmark_names(), 0
    if arguments != ["--page-only"]:
        command = [*PYTEST, "-s", "--benchmark-quiet", *arguments]
        code = subprocess.run(command, cwd=ROOT).returncode
    if code not in (0, 1):
        sys.exit(f"pytest stopped with code {code}, so the page is unchanged")
    kept = records.load()
    measured = {name: kept.get(name) or None for name in names}
    if not any(measured.values()):
        sys.exit(f"{records.FILE} holds no measurement, so the page is unchanged")
    write_page(measured)
    for name in names:
        if not measured[name]:
            print(f"not measured: {name}")
    return code


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
