"""Writes that either finish or leave the old file whole."""

import os
import shutil
import stat
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from statselect.errors import StatselectError

FilePath = str | os.PathLike[str]


def checked_path(name: str, value: object) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise StatselectError(f"{name} must be text or a Path; got a {type(value).__name__}.")
    return Path(value).expanduser()


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a scratch file to write, which takes the place of `path` only if the block succeeds."""
    require_writable(path)
    target = Path(path).expanduser().resolve()
    scratch = target.parent / f".{uuid.uuid4().hex}{target.suffix}"
    try:
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        if target.is_file():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        raise _cannot_write(path, error.strerror or str(error)) from error
    finally:
        if os.path.lexists(scratch):
            scratch.unlink()


def require_writable(path: FilePath) -> None:
    """Renaming over a file needs no right to write it, and would replace a pipe or a device too."""
    target = Path(path).expanduser()
    try:
        mode = target.stat().st_mode
    except FileNotFoundError:
        if not target.parent.is_dir():
            raise _cannot_write(path, f"there is no folder {target.parent}") from None
        return
    except OSError as error:
        raise _cannot_write(path, error.strerror or str(error)) from error
    if not stat.S_ISREG(mode):
        raise _cannot_write(path, "it is a folder" if stat.S_ISDIR(mode) else "it is a pipe or a device, not a file")
    # The superuser has access to everything, so the file's own mark is read too.
    if not mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH) or not os.access(target, os.W_OK):
        raise _cannot_write(path, "it is read-only")


def _cannot_write(path: FilePath, reason: str) -> StatselectError:
    return StatselectError(f"Cannot write {path}: {reason}. Choose another place.")


def write_bytes(path: FilePath, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def refuse_overwriting(outputs: Iterable[FilePath], inputs: Iterable[FilePath]) -> None:
    """Raise if an output is one of the inputs, or another output, under any name."""
    taken = [Path(path).expanduser().resolve() for path in inputs]
    for output in outputs:
        target = Path(output).expanduser().resolve()
        if any(target == other or (target.exists() and other.exists() and target.samefile(other)) for other in taken):
            raise StatselectError(f"Writing {output} would replace a file that this run uses. Choose another name.")
        taken.append(target)
