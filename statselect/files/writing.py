"""Write a file's rows again, with their predictions beside them."""

import re
import sys
from pathlib import Path
from typing import IO, Any

import pandas as pd

from statselect.errors import StatselectError, counted, lacking_extra
from statselect.files.atomic import FilePath, refuse_overwriting, replacing
from statselect.files.columns import convert_columns
from statselect.files.numbers import is_number
from statselect.files.options import ReadingOptions
from statselect.files.raw_table import ROW_LABELS, unused_name
from statselect.files.reading import read_cells
from statselect.files.spreadsheet import write_table

_SEPARATORS = {".csv": ",", "": ",", ".tsv": "\t"}
_TYPED = (".parquet", ".xlsx")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
# Digits that a number would lose: leading zeros, or more than a float holds.
_IDENTIFIER = re.compile(r"\s*(0\d+|[-+]?\d{16,})\s*")


def write_scored(path: FilePath | None, source: FilePath, scores: pd.DataFrame, **reading_options: Any) -> None:
    """Write the rows of `source` and, by position, the columns of `scores`.

    The format is CSV, TSV, Excel or Parquet by the extension of `path`; None is CSV on standard output.
    """
    extension = "" if path is None else Path(path).suffix.lower()
    if extension not in (*_SEPARATORS, *_TYPED):
        raise StatselectError(f"Cannot write {path}: the name must end in .csv, .tsv, .xlsx or .parquet.")
    if path is not None:
        refuse_overwriting([path], [source])
    table = _input_rows(source, ReadingOptions(**reading_options), with_types=extension in _TYPED)
    if len(table) != len(scores):
        raise StatselectError(
            f"{source} has {counted(len(table), 'row')}, but {len(scores):,} were scored. "
            "Run again once the file has stopped changing."
        )
    names = [unused_name(name, list(table.columns)) for name in scores.columns]
    table = pd.concat([table, scores.set_axis(names, axis=1).reset_index(drop=True)], axis=1)
    if path is None:
        # Bytes where possible, so that the console's encoding cannot damage a cell.
        sys.stdout.flush()
        _write_text(table, getattr(sys.stdout, "buffer", sys.stdout), ",")
        return
    if extension == ".xlsx":
        write_table(table, path)
        return
    with replacing(path) as scratch:
        if extension == ".parquet":
            _write_parquet(table, scratch)
        else:
            _write_text(table, scratch, _SEPARATORS[extension])


def _input_rows(source: FilePath, options: ReadingOptions, *, with_types: bool) -> pd.DataFrame:
    """Return the cells as typed or, `with_types`, converted wherever that loses nothing."""
    cells = read_cells(source, options, as_typed=True)
    if isinstance(cells, pd.DataFrame):
        if cells.index.names == [None] and cells.index.equals(pd.RangeIndex(len(cells))):
            return cells.rename(columns=str)
        unnamed = [ROW_LABELS] if cells.index.nlevels == 1 else [f"level_{at}" for at in range(cells.index.nlevels)]
        names = [name or default for name, default in zip(cells.index.names, unnamed, strict=False)]
        names = [unused_name(str(name), list(cells.columns)) for name in names]
        return cells.reset_index(names=names).rename(columns=str)
    if not with_types:
        return cells.frame
    table = convert_columns(cells, options)
    for name, column in cells.frame.items():
        if any(isinstance(cell, str) and _IDENTIFIER.fullmatch(cell) for cell in column.unique()):
            table[name] = column.astype("string")
    return table


def _write_parquet(table: pd.DataFrame, path: Path) -> None:
    try:
        table.to_parquet(path, engine="pyarrow", index=False)
    except ImportError as error:
        raise lacking_extra("To write a Parquet file", "parquet") from error


def _write_text(table: pd.DataFrame, target: Path | IO[Any], separator: str) -> None:
    columns = [column if column.dtype.kind in "iufbmM" else _defuse_column(column) for _, column in table.items()]
    header = [_defuse(name) for name in table.columns]
    # With CRLF, as RFC 4180 has it, a cell that holds either character is quoted.
    pd.concat(columns, axis=1).to_csv(target, sep=separator, header=header, index=False, lineterminator="\r\n")


def _defuse_column(column: pd.Series) -> pd.Series:
    return pd.Series([_defuse(cell) for cell in column.tolist()], dtype=object)


def _defuse(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run. A lone dash is a missing value, and harmless."""
    if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) and cell != "-":
        return cell if cell[0] in "+-" and is_number(cell.strip()) else f"'{cell}"
    return cell
