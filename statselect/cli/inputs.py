"""From a path on the command line to a frame: one file in memory, or many Parquet files on Dask."""

import glob
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from statselect.cli import flags as shared
from statselect.errors import StatselectError, lacking_extra
from statselect.files.options import PARQUET_EXTENSIONS, SOURCE_LINES


def is_many(path: str) -> bool:
    return Path(path).is_dir() or (not Path(path).exists() and any(mark in path for mark in "*?["))


def input_files(path: str) -> list[str]:
    if not is_many(path):
        return [path]
    pattern = str(Path(glob.escape(path), "**", "*")) if Path(path).is_dir() else path
    found = sorted(name for name in glob.glob(pattern, recursive=True) if name.lower().endswith(PARQUET_EXTENSIONS))  # noqa: PTH207
    if not found:
        raise StatselectError(f"There is no Parquet file in {path}. A folder or a pattern must hold Parquet files.")
    return found


@contextmanager
def opened(path: str, flags: dict[str, Any]) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Yield the frame, and the keyword arguments that the flags stand for."""
    options = shared.given(flags, shared.SEARCH, shared.MODEL)
    reading = shared.given(flags, shared.READING)
    if options.pop("no_time", False) or options.get("time", "").lower() == "false":
        options["time"] = False
    scheduler = options.pop("scheduler", None)
    if options.get("start") in (["null"], ["full"]):
        options["start"] = options["start"][0]
    source: list[str] = []  # Python that gives the same frame, for the report's section on reproducing it.
    with ExitStack() as cluster:
        if scheduler or is_many(path):
            if reading:
                raise StatselectError(f"--{next(iter(reading)).replace('_', '-')} does not apply to Parquet files.")
            frame = _distributed(path, scheduler, cluster)
        else:
            from statselect.files.reading import read_table

            table = read_table(path, **reading)
            frame = numbered_from_one(table)
            arguments = [repr(path), *(f"{name}={value!r}" for name, value in reading.items())]
            source.append(f"data = ss.read_table({', '.join(arguments)})")
            if frame is not table:
                source.append("data.index += 1")
        if "cv" in options:
            frame, options["cv"] = _folds(frame, options["cv"])
        if source:
            if hasattr(options.get("cv"), "name"):
                source.append(f"cv = data.pop({options['cv'].name!r})")
            frame.attrs[SOURCE_LINES] = source
        yield frame, options


def numbered_from_one(frame: Any) -> Any:
    """So that a message's "row 3" is the third row of the file's data."""
    import pandas as pd

    return frame.set_axis(frame.index + 1) if frame.index.equals(pd.RangeIndex(len(frame))) else frame


def _distributed(path: str, scheduler: str | None, cluster: ExitStack) -> Any:
    try:
        import dask.dataframe
        from distributed import Client
    except ImportError:
        raise lacking_extra("For a folder, a pattern or --scheduler", "dask") from None
    files = [str(Path(name).resolve()) for name in input_files(path)]
    if not all(name.lower().endswith(PARQUET_EXTENSIONS) for name in files):
        raise StatselectError(f"--scheduler is for Parquet files, and {path} is not one.")
    if scheduler:
        try:
            cluster.enter_context(Client(scheduler, timeout=10))
        except (OSError, ValueError) as error:
            raise StatselectError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from None
    try:
        return dask.dataframe.read_parquet(path if Path(path).is_dir() and _has_partitions(files) else files)
    except (OSError, ValueError) as error:
        raise StatselectError(f"Cannot read {path} as Parquet: {error}") from None


def _has_partitions(files: list[str]) -> bool:
    """Folders such as year=2020 hold a column, which is read only from the top."""
    return any("=" in Path(name).parent.name for name in files)


def _folds(frame: Any, text: str) -> tuple[Any, Any]:
    """A column of fold labels leaves the frame, so that `.` does not take it for a predictor."""
    from statselect.formula.names import ColumnNames

    try:
        return frame, text if text.lower() == "loo" else int(text) if text.isdecimal() else float(text)
    except ValueError:
        pass
    try:
        name = ColumnNames(map(str, frame.columns)).find(text)
    except StatselectError as error:
        raise StatselectError(f"--cv takes a number, loo or a column of fold labels. {error}") from None
    return frame.drop(columns=name), frame[name]
