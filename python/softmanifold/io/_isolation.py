"""Runs a reader in a process of its own, under limits on its memory and time.

Damaged files can crash or hang compiled parsers, and can declare sizes deep inside where no check
sees them first. Then only that process is lost.
"""

import contextlib
import os
import pickle
import pkgutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

from softmanifold._base import _checks
from softmanifold.io._options import EXPANSION, OptionError, Options

_SECONDS = 15
_SECONDS_PER_MEGABYTE = 20
# The array as stored, as float64, reordered, and on its way back.
_COPIES = 4
# The new process finds the packages that this one does.
_START = (
    "import pickle, sys; sys.path[:], hidden = pickle.load(sys.stdin.buffer); "
    f"sys.modules.update(hidden); from {__name__} import serve; serve()"
)
# Buffers for threads, and reserved pools, would count against the memory. Many cluster file
# systems have no locks.
_ENVIRONMENT = dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"], "1")
_ENVIRONMENT |= {"ARROW_DEFAULT_MEMORY_POOL": "system", "HDF5_USE_FILE_LOCKING": "FALSE"}


def read(reader: str, path: Path, options: Options) -> Any:
    """Return what the function "module:name" returns, or raise what it raises."""
    megabytes = path.stat().st_size / 1e6 * max(1, options.max_expansion / EXPANSION)
    seconds = _SECONDS + 1 + int(min(_SECONDS_PER_MEGABYTE * megabytes, 1e9))
    memory = int(min(_checks.memory_limit(), _COPIES * options.allowance, sys.maxsize))
    hidden = {name: None for name in list(sys.modules) if sys.modules.get(name, 0) is None}
    request = map(pickle.dumps, [(sys.path, hidden), (reader, path, options, seconds, memory)])
    # -P keeps the working directory, and so the user's files, off the path of imports.
    command, environment = [sys.executable, "-PWignore", "-c", _START], os.environ | _ENVIRONMENT
    child = subprocess.run(command, input=b"".join(request), capture_output=True, env=environment)
    if sys.platform != "win32" and child.returncode == -signal.SIGXCPU:
        raise ValueError(f"reading it took more than {seconds} seconds")
    if child.returncode:
        last = "".join(f" {word}" for word in child.stderr.decode(errors="replace").split())[-200:]
        raise ValueError(f"its reader crashed or was stopped (exit code {child.returncode}){last}")
    answer = pickle.loads(child.stdout)
    if isinstance(answer, MemoryError):
        cause = f"reading it takes more memory than is free, or than {memory / 1e9:.3g} GB"
        raise OptionError(cause, "max_expansion", "if the file is sound and that is too little")
    if isinstance(answer, Exception):
        raise answer
    return answer


def serve() -> None:
    """Answer one request, in the new process."""
    reader, path, options, seconds, memory = pickle.load(sys.stdin.buffer)
    # Nothing that a library prints may get into the answer.
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    if sys.platform != "win32":
        import resource

        for name, limit in {"CORE": 0, "CPU": seconds, "DATA": memory}.items():
            soft, hard = resource.getrlimit(kind := getattr(resource, f"RLIMIT_{name}"))
            # macOS refuses some limits on memory.
            with contextlib.suppress(ValueError):
                resource.setrlimit(kind, (limit if soft < 0 else min(limit, soft), hard))
    try:
        answer = pkgutil.resolve_name(reader)(path, options)
    except (ValueError, OSError, MemoryError) as error:
        answer = MemoryError() if isinstance(error, MemoryError) else error
    except Exception as error:
        answer = ValueError(f"its reader failed ({repr(error)[:200]})")
    with output:
        pickle.dump(answer, output, protocol=5)
    # A library that has met a damaged file may crash while it cleans up.
    os._exit(0)
