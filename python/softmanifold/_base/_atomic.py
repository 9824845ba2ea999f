"""Writes a file so that it is either complete or left as it was."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Replace the file with `text`, in UTF-8."""
    write_bytes(path, text.encode())


def write_bytes(path: str | os.PathLike[str], content: bytes) -> None:
    """Replace the file with `content`."""
    with _draft(path) as (draft, target):
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise now what `write_text` would raise later, and leave nothing behind."""
    with _draft(path) as (draft, _):
        draft.touch(exist_ok=False)


@contextlib.contextmanager
def _draft(path: str | os.PathLike[str]) -> Iterator[tuple[Path, Path]]:
    """Yield an unused name beside the file, and the file itself with its links followed."""
    name = os.fspath(path)
    target = Path(os.path.realpath(name))
    # Renaming over a device or a pipe would destroy it.
    if name.endswith(("/", os.sep)) or (os.path.exists(name) and not os.path.isfile(name)):
        raise ValueError(f"cannot write {name!r}: it is a directory or a device, not a file")
    draft = target.with_name(f".softmanifold-{secrets.token_hex(8)}.tmp")
    try:
        # A rename needs no permission on the file, so ask for that separately.
        with contextlib.suppress(FileNotFoundError):
            os.close(os.open(target, os.O_WRONLY))
        yield draft, target
    except OSError as error:
        # The caller has never heard of the draft.
        raise OSError(error.errno, error.strerror, name) from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
