"""Writes that either finish or leave the old file whole."""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from statselect.errors import StatselectError

FilePath = str | os.PathLike[str]


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a scratch file to write, which takes the place of `path` only if the block succeeds."""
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
        reason = (error.strerror or error) if target.parent.is_dir() else f"there is no folder {target.parent}"
        raise StatselectError(f"Cannot write {path}: {reason}. Choose another place.") from error
    finally:
        if os.path.lexists(scratch):
            scratch.unlink()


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
