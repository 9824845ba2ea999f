"""How much memory this process may use before the system would kill it."""

import math
import os
import re
import sys
from functools import cache
from pathlib import Path

# The rest is left for the interpreter, the caller's data and the system.
_SHARE = 0.8
_CGROUP_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}


def memory_limit() -> float:
    """Return the most bytes that one allocation may take."""
    if sys.platform == "win32":
        return math.inf
    import resource

    address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
    return _SHARE * min(_installed(), address_space if address_space > 0 else math.inf)


def available() -> float:
    """Return the most bytes that may be added now, beside what other programs hold."""
    match = re.search(r"MemAvailable:\s*(\d+) kB", _read(Path("/proc/meminfo")))
    return min(memory_limit(), _SHARE * 1024 * int(match[1])) if match else memory_limit()


@cache
def _installed() -> float:
    """Return the physical memory, or the share of it that a container or a SLURM job is given."""
    sizes = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for line in _read(Path("/proc/self/cgroup")).splitlines():
        _, controller, group = line.split(":", 2)
        if controller in _CGROUP_FILES:
            inner = Path(group.lstrip("/"))
            for folder in (inner, *inner.parents):
                text = _read(Path("/sys/fs/cgroup", controller, folder, _CGROUP_FILES[controller]))
                sizes += [int(text)] if text.strip().isdigit() else []
    return min(sizes)


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
