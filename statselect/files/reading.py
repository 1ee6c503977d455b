"""Read a data file as its author meant it, or say what is in doubt."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from statselect.errors import StatselectError, suggestion
from statselect.files.atomic import FilePath
from statselect.files.columns import convert_columns
from statselect.files.delimited import read_delimited
from statselect.files.options import ReadingOptions
from statselect.files.raw_table import ROW_LABELS, RawTable
from statselect.files.totals import refuse_totals
from statselect.files.workbook import read_workbook

TEXT, WORKBOOK, PARQUET, STATA, SAS = "a text file", "a workbook", "a Parquet file", "a Stata file", "a SAS file"
_FORMATS = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], WORKBOOK),
    **dict.fromkeys([".parquet", ".pq"], PARQUET),
    **dict.fromkeys([".sas7bdat", ".xpt"], SAS),
    ".dta": STATA,
}
_UNREAD = {".json", ".jsonl", ".xml", ".html", ".pdf", ".zip", ".rds", ".rda", ".rdata", ".sav", ".pkl", ".feather"}
_EXTRAS = {WORKBOOK: "excel", PARQUET: "parquet"}
_LAYOUT_OPTIONS = {"sheet", "sep", "decimal", "date_order", "header_row", "skip_rows"}
_UNUSED_OPTIONS = {
    TEXT: {"sheet"},
    WORKBOOK: {"sep", "encoding"},
    PARQUET: _LAYOUT_OPTIONS | {"encoding"},
    STATA: _LAYOUT_OPTIONS | {"encoding"},
    SAS: _LAYOUT_OPTIONS,
}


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
    """Read a CSV, TSV, Excel, Parquet, Stata or SAS file.

    The separator, the decimal mark, the header and the spelling of dates are found from the file. Where it leaves one
    of them open, a StatselectError names the option that settles it.

    Args:
        sheet: A sheet's name, or its position from 1.
        encoding: The encoding of a text or SAS file that is not UTF-8.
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


def read_cells(path: FilePath, options: ReadingOptions, *, as_typed: bool) -> RawTable | pd.DataFrame:
    """Return the cells of a text file or workbook, or the finished frame of a format that stores its types."""
    file = _existing_file(path)
    kind = _FORMATS.get(file.suffix.lower(), TEXT)
    options.refuse(_UNUSED_OPTIONS[kind], kind)
    with _explaining_failures(path, kind, options.encoding):
        if kind == TEXT:
            return read_delimited(file, options, as_typed=as_typed)
        if kind == WORKBOOK:
            return read_workbook(file, options)
        if kind == PARQUET:
            return pd.read_parquet(file, engine="pyarrow")
        frame = pd.read_stata(file) if kind == STATA else pd.read_sas(file, encoding=options.encoding)
        # Stata and SAS store missing text as an empty string.
        return frame.mask(frame.isin([""]))


def _existing_file(path: FilePath) -> Path:
    with _explaining_failures(path, "a file", ""):
        file = Path(path).expanduser().absolute()
        if file.is_dir():
            raise StatselectError(f"{path} is a folder. Name a data file in it.")
        if not file.exists():
            nearby = [other.name for other in file.parent.glob("*")]
            raise StatselectError(f"There is no file {path}.{suggestion(file.name, nearby) or ' Check the path.'}")
        if not file.is_file() or file.suffix.lower() in _UNREAD:
            raise StatselectError(f"Cannot read {path} as a table. Save the data as a CSV, Excel or Parquet file.")
    return file


@contextmanager
def _explaining_failures(path: FilePath, kind: str, encoding: str) -> Iterator[None]:
    try:
        yield
    except (StatselectError, MemoryError):
        raise
    except ImportError as error:
        if kind not in _EXTRAS:
            raise
        raise StatselectError(f'To read {kind}, run: pip install "statselect[{_EXTRAS[kind]}]"') from error
    except PermissionError as error:
        raise StatselectError(f"Cannot open {path}. Check its permissions, and close it in other programs.") from error
    # Each library has its own errors for a damaged file, with no base in common.
    except Exception as error:
        if isinstance(error, UnicodeError) and kind in (TEXT, SAS):
            raise StatselectError(
                f"{path} is not {encoding.removesuffix('-sig').upper()} text. Save it as UTF-8, or name its encoding, "
                "such as --encoding cp1252 (Excel on Windows) or --encoding utf-16."
            ) from error
        raise StatselectError(
            f"Cannot read {path} as {kind} ({str(error).strip()[:200]}). Check the extension, or save the file again."
        ) from error
