"""Runs a reader in a process of its own, under limits on its memory and time.

Damaged files can crash or hang the compiled parsers of HDF5 and MATLAB, and can declare sizes
deep inside where no check sees them first. Then only that process is lost.
"""

import contextlib
import importlib
import math
import os
import pickle
import signal
import subprocess
import sys
import time
from pathlib import Path

from softmanifold._base import _checks
from softmanifold.io import _limits
from softmanifold.io._dataset import Dataset, assemble
from softmanifold.io._options import Options

_SECONDS = 5
_SECONDS_PER_MEGABYTE = 20
# The array as stored, as float64, reordered, and without its padding.
_COPIES = 4
_START = (
    "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer); "
    f"from {__name__} import serve; serve()"
)


def read(module: str, path: Path, options: Options) -> tuple[Dataset, list[str]]:
    """Return what `assemble` makes of the records that `module` reads, or raise what it raises."""
    size = path.stat().st_size
    seconds = _SECONDS + math.ceil(_SECONDS_PER_MEGABYTE * size / 1e6)
    memory = int(min(_checks.memory_limit(), _COPIES * _limits.allowance(size)))
    request = pickle.dumps(sys.path) + pickle.dumps((module, path, options, seconds, memory))
    answer: tuple[Dataset, list[str]] | Exception | None = None
    with subprocess.Popen(
        # -P keeps the working directory, and so the user's files, off the path of imports.
        [sys.executable, "-P", "-c", _START],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        # Each thread's buffers would count against the memory.
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
    ) as child:
        assert child.stdin is not None
        assert child.stdout is not None
        try:
            with contextlib.suppress(EOFError, pickle.UnpicklingError, BrokenPipeError):
                child.stdin.write(request)
                child.stdin.close()
                answer = pickle.load(child.stdout)
            if answer is None:
                raise ValueError(_cause_of_death(child.wait(), seconds))
        finally:
            child.kill()
    if isinstance(answer, MemoryError):
        raise ValueError(
            f"it is damaged or too large: reading it takes more memory than is free, or than the "
            f"{memory / 1e9:.3g} GB allowed for a file of its size"
        )
    if isinstance(answer, Exception):
        raise answer
    return answer


def _cause_of_death(code: int, seconds: int) -> str:
    if sys.platform != "win32":
        if code >= 0:
            return f"the process that should read it could not run (exit code {code})"
        if code == -signal.SIGXCPU:
            return f"it is damaged or too large: reading it took more than {seconds} seconds"
        if code == -signal.SIGKILL:
            return "it may be too large: the system ended the process that was reading it"
    return f"it is damaged: the library that reads this format crashed (exit code {code})"


def serve() -> None:
    """Answer one request, in the new process."""
    module, path, options, seconds, memory = pickle.load(sys.stdin.buffer)
    # Nothing that a library prints may get into the answer.
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    answer: object
    try:
        reader = importlib.import_module(module)
        _limit_resources(seconds, memory)
        answer = assemble(reader.read(path, options))
    except MemoryError:
        answer = MemoryError()
    except Exception as error:
        answer = error
    with output:
        pickle.dump(answer, output, protocol=5)


def _limit_resources(seconds: int, memory: int) -> None:
    if sys.platform == "win32":
        return
    import resource

    for kind, limit in (
        (resource.RLIMIT_CORE, 0),
        (resource.RLIMIT_CPU, math.ceil(time.process_time()) + seconds),
        (resource.RLIMIT_DATA, memory),
    ):
        soft, hard = resource.getrlimit(kind)
        if soft == resource.RLIM_INFINITY or limit < soft:
            # macOS refuses some limits on memory.
            with contextlib.suppress(ValueError):
                resource.setrlimit(kind, (limit, hard))
