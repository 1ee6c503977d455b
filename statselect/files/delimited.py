"""Delimited text, at the speed of pandas' parser.

The first rows give the layout and say which columns are numbers. pandas then reads the file itself. It pads short rows
and follows a stray quotation mark without a word, so its result is checked, and at any doubt the file is gone through
record by record, which either names the faulty line or makes a regular copy for pandas to read.
"""

import csv
import io
import warnings
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from statselect.files import text
from statselect.files.layout import Line, TableStart, find_layout, with_blank_rows
from statselect.files.numbers import is_missing, mostly_numbers, proven_marks
from statselect.files.options import ReadingOptions
from statselect.files.raw_table import RawTable, name_columns
from statselect.missing_words import GAP_MARKERS


def read_delimited(path: Path, options: ReadingOptions, *, as_typed: bool) -> RawTable:
    """Read the cells. With `as_typed` all are text; otherwise columns of plain numbers are already numbers."""
    head = text.read_head(path, options)
    separator = options.separator or text.find_separator(head, path)
    layout = find_layout(text.split_head(head, separator), options)
    columns = list(zip_longest(*(row.cells for row in layout.body), fillvalue=""))
    numeric = {at: cells for at, cells in enumerate(columns) if mostly_numbers(cells[:50])}
    marks = proven_marks([cell for cells in numeric.values() for cell in cells if "," in cell or "." in cell])
    if separator == "," and "." in marks:
        marks = {"."}
    decimal = options.decimal or (marks.pop() if len(marks) == 1 else None)
    missing_words = {cell for cells in numeric.values() for cell in cells if is_missing(cell)}
    parser = _Parser(separator, decimal, set(numeric), missing_words, as_typed)
    table = _read_directly(path, head, layout, parser, options) or _read_by_record(path, layout, parser, options)
    return replace(table, frame=name_columns(table.frame, layout.names))


@dataclass(frozen=True)
class _Parser:
    separator: str
    decimal: str | None
    numeric: set[int]  # The columns that start with numbers, and so may hold missing words.
    missing_words: set[str]  # Those among the numbers of the first rows.
    as_typed: bool

    def read(self, source: Path | bytes, width: int, encoding: str = "utf-8", skip: int = 0) -> RawTable:
        """Parse the columns of plain numbers, and give those that need judgement as text."""

        def parse(**choices: Any) -> pd.DataFrame:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                return pd.read_csv(
                    source if isinstance(source, Path) else io.BytesIO(source),
                    compression="gzip" if isinstance(source, Path) and text.is_gzip(source) else None,
                    encoding=encoding,
                    sep=self.separator,
                    skipinitialspace=True,
                    skiprows=skip,
                    header=None,
                    names=range(width),
                    keep_default_na=False,
                    **choices,
                )

        if self.as_typed:
            return RawTable(parse(dtype=str, na_values=[""]), self.separator, self.decimal)
        missing = {"", "NA", *self.missing_words}
        by_column = {at: missing if at in self.numeric else {""} for at in range(width)}
        mark = "," if self.decimal == "," and self.separator != "," else "."
        frame = parse(
            decimal=mark,
            na_values=missing if len(self.numeric) == width else by_column,  # One list is much faster.
        )
        # While the decimal mark is in doubt, 1.234 may be a whole number.
        settled = "biuf" if self.decimal == mark or (self.decimal is None and self.separator == ",") else "biu"
        others = [at for at, dtype in enumerate(frame.dtypes) if dtype.kind not in settled]
        # pandas parses in blocks, so a column of text comes back damaged if one block looked like numbers.
        again = [at for at in others if at in self.numeric or infer_dtype(frame[at]) != "string"]
        if "NA" not in self.missing_words and any(frame[at].isin(["NA"]).any() for at in others):
            # Whether that is a level depends on how the gaps among the numbers were written.
            again = sorted({*again, *(at for at in self.numeric if frame[at].hasnans)})
        if again:
            texts = parse(dtype=str, na_values=[""], usecols=again)
            frame = pd.concat([frame.drop(columns=again), texts], axis=1).sort_index(axis=1)
        markers = frozenset(word for word in self.missing_words if word.lower() in GAP_MARKERS)
        return RawTable(frame, self.separator, self.decimal, markers)


def _read_directly(
    path: Path, head: list[str], layout: TableStart, parser: _Parser, options: ReadingOptions
) -> RawTable | None:
    """Return what pandas makes of the file, unless there is reason to doubt it."""
    skip = layout.body[0].line - 1
    width = len(layout.body[0].cells)
    named = Line(layout.header_line, layout.names).extent
    above = head[:skip]
    # pandas counts skipped lines in its own way around open quotation marks and lone carriage returns.
    plain_start = (options.header_row or 1) == 1 and all(
        line.count('"') % 2 == 0 and line[-1] == "\n" for line in above
    )
    if not plain_start or width < named or any(len(row.cells) != width for row in layout.body):
        return None
    try:
        table = parser.read(path, width, options.encoding, skip)
    except pd.errors.ParserError:
        return None
    frame = table.frame
    if frame.iloc[:, len(layout.names) :].notna().any(axis=None):
        return None
    # pandas passes over blank lines, which in a file of one column are rows.
    if named == 1 and _count_in_file(path, "\n") != layout.header_line + len(frame):
        return None
    words = [frame[at] for at, dtype in enumerate(frame.dtypes) if dtype.kind not in "biuf"]
    if words and _count_in_file(path, "\n") > skip + len(frame) and _count_in_cells(words, "\n"):
        return None
    # An empty row and a short row both end in a missing value.
    ends_empty = frame[named - 1].isna().to_numpy()
    if ends_empty.any():
        maybe_empty = ends_empty & frame[0].isna().to_numpy()
        if maybe_empty.any() and frame[maybe_empty].isna().all(axis=1).any():
            return None
        separator = parser.separator
        extra = _count_in_file(path, separator) - "".join(above).count(separator) - len(frame) * (width - 1)
        if extra != _count_in_cells(words, separator):
            return None
    return table


def _count_in_file(path: Path, character: str) -> int:
    """Count a character's bytes, as if the file ended in a line break."""
    count = 0
    unfinished = False
    with text.open_file(path, "rb") as stream:
        while block := stream.read(2**18):
            count += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(character)))
            unfinished = not block.endswith(b"\n")
    return count + (unfinished and character == "\n")


def _count_in_cells(columns: list[pd.Series], character: str) -> int:
    holding = ((column, column.str.contains(character, regex=False, na=False)) for column in columns)
    return sum("".join(column[holds].tolist()).count(character) for column, holds in holding if holds.any())


def _read_by_record(path: Path, layout: TableStart, parser: _Parser, options: ReadingOptions) -> RawTable:
    records = text.split_records(text.read_lines(path, options), parser.separator, checked=True)
    rows = text.even_rows(records, layout, parser.separator)
    regular = io.StringIO()
    csv.writer(regular, delimiter=parser.separator).writerows(with_blank_rows(rows, layout, options))
    return parser.read(regular.getvalue().encode(), len(layout.names))
