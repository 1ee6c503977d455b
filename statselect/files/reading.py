"""Read a data file as its author meant it, or say what is in doubt."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from statselect.errors import StatselectError, lacking_extra, nearest_name
from statselect.files.atomic import FilePath
from statselect.files.columns import convert_columns
from statselect.files.delimited import read_delimited
from statselect.files.labelled import read_labelled
from statselect.files.options import PARQUET_EXTENSIONS, ReadingOptions
from statselect.files.raw_table import ROW_LABELS, RawTable
from statselect.files.text import is_gzip
from statselect.files.totals import refuse_totals
from statselect.files.workbook import read_workbook


@dataclass(frozen=True)
class _Format:
    name: str
    extensions: tuple[str, ...]
    unused_options: set[str]
    # What the start of such a file holds.
    signature: bytes
    extra: str | None = None


_LAYOUT = {"sheet", "sep", "decimal", "date_order", "header_row", "skip_rows"}
_TEXT = _Format("a text file", (), {"sheet"}, b"(?!)")
_WORKBOOK = _Format(
    "a workbook", (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), {"sep", "encoding"}, b"PK\3\4|\xd0\xcf\x11\xe0", "excel"
)
_PARQUET = _Format("a Parquet file", PARQUET_EXTENSIONS, _LAYOUT | {"encoding"}, b"PAR1", "parquet")
_FORMATS = [
    _WORKBOOK,
    _PARQUET,
    _Format("a Stata file", (".dta",), _LAYOUT, b"<stata_dta>|[f-s][\1\2]\1"),
    _Format("a SAS file", (".sas7bdat",), _LAYOUT, b"\0{12}\xc2\xea\x81\x60"),
    _Format("a SAS transport file", (".xpt",), _LAYOUT, b"HEADER RECORD[*]|[*][*]COMPRESSED"),
    _Format("an SPSS file", (".sav", ".zsav"), _LAYOUT, b"[$]FL[23]"),
    _Format("an SPSS portable file", (".por",), _LAYOUT | {"encoding"}, b"(?s:.{0,200})SPSS PORT FILE"),
]
_UNREAD = {".json", ".jsonl", ".xml", ".html", ".pdf", ".zip", ".rds", ".rda", ".rdata", ".pkl", ".feather"}


def read_table(
    path: FilePath,
    *,
    sheet: str | int | None = None,
    encoding: str = "utf-8-sig",
    sep: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    header_row: int | None = None,
    skip_rows: int | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, Parquet, Stata, SAS or SPSS file.

    The separator, the decimal mark, the header and the spelling of dates are found from the file. Where it leaves one
    of them open, a StatselectError names the option that settles it.

    Args:
        sheet: A sheet's name, or its position from 1.
        encoding: The encoding of a file whose text is not UTF-8.
        sep: The character between cells.
        decimal: The decimal mark, "." or ",".
        date_order: "dmy", "mdy" or "ymd", for dates such as 01/02/2024.
        header_row: The line that holds the column names, counted from 1.
        skip_rows: How many rows under the header to leave out, such as a row of units.
    """
    options = ReadingOptions(sheet, encoding, sep, decimal, date_order, header_row, skip_rows)
    cells = read_cells(path, options, as_typed=False)
    if isinstance(cells, pd.DataFrame):
        return cells
    frame = convert_columns(cells, options)
    refuse_totals(frame)
    return frame.set_index(ROW_LABELS).rename_axis(None) if ROW_LABELS in frame.columns else frame


def read_cells(
    path: FilePath, options: ReadingOptions, *, as_typed: bool, is_factor: Callable[[str], bool] | None = None
) -> RawTable | pd.DataFrame:
    """Return the cells of a text file or workbook, or the finished frame of a format that stores its types.

    `is_factor` says by name which columns take their value labels, in place of the labels' own evidence.
    """
    file = _existing_file(path)
    kind = next((each for each in _FORMATS if file.suffix.lower() in each.extensions), _TEXT)
    options.refuse(kind.unused_options, kind.name)
    with _explaining_failures(path, kind, options.encoding):
        if kind is _TEXT:
            return read_delimited(file, options, as_typed=as_typed)
        if kind is _WORKBOOK:
            return read_workbook(file, options, as_typed=as_typed)
        if kind is _PARQUET:
            return pd.read_parquet(file, engine="pyarrow")
        return read_labelled(file, None if options.encoding == ReadingOptions.encoding else options.encoding, is_factor)


def _existing_file(path: FilePath) -> Path:
    try:
        file = Path(path).expanduser().absolute()
        if file.is_dir():
            raise StatselectError(f"{path} is a folder. Name a data file in it.")
        if not file.exists():
            nearby = [other.name for other in file.parent.glob("*")]
            raise StatselectError(f"There is no file {path}.{nearest_name(file.name, nearby) or ' Check the path.'}")
        if not file.is_file() or file.suffix.lower() in _UNREAD:
            raise StatselectError(f"Cannot read {path} as a table. Save the data as a CSV, Excel or Parquet file.")
        file.open("rb").close()
    except TypeError:
        raise StatselectError(f'Give the path of a file, such as "data.csv"; got a {type(path).__name__}.') from None
    except OSError as error:
        raise StatselectError(
            f"Cannot open {path} ({error.strerror}). Check its permissions, and close it in other programs."
        ) from error
    return file


@contextmanager
def _explaining_failures(path: FilePath, kind: _Format, encoding: str) -> Iterator[None]:
    try:
        yield
    except (StatselectError, MemoryError):
        raise
    except ImportError as error:
        if not kind.extra:
            raise
        raise lacking_extra(f"To read {kind.name}", kind.extra) from error
    # Each library has its own errors for a damaged file, with no base in common.
    except Exception as error:
        raise StatselectError(_diagnosis(path, kind, encoding, error)) from error


def _diagnosis(path: FilePath, kind: _Format, encoding: str, error: Exception) -> str:
    """The extension is blamed only when the file does not start as its kind does."""
    with Path(path).expanduser().open("rb") as stream:
        start = stream.read(256)
    failure = f"Cannot read {path} as {kind.name} ({str(error).strip()[:200]})."
    actual = next((each for each in _FORMATS if re.match(each.signature, start)), _TEXT)
    if not start:
        return f"{path} is empty. Copy or save the file again."
    if actual is not kind:
        what = f"is not {kind.name}" if actual is _TEXT else f"looks like {actual.name} ({actual.extensions[0]})"
        return f"Cannot read {path}: it {what}. Check the extension."
    if is_gzip(Path(path)) != start.startswith(b"\x1f\x8b"):
        return f"Cannot read {path}: the name must end in .gz if, and only if, gzip compressed it. Check the extension."
    if isinstance(error, UnicodeError) or "encoding" in str(error):
        return (
            f"The text in {path} is not {encoding.removesuffix('-sig').upper()}. Save it as UTF-8, or name its "
            "encoding, such as --encoding cp1252 (Windows) or --encoding utf-16."
        )
    return f"{failure} It may be damaged, cut short or locked by a password: copy or save the file again."
