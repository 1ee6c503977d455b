"""A delimited text file, record by record: slow, but it knows the line of every fault."""

import csv
import gzip
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from statistics import multimode
from typing import IO, Any

from statselect.errors import StatselectError, counted
from statselect.files.layout import Line, TableStart
from statselect.files.numbers import is_number
from statselect.files.options import ReadingOptions

# The first line of a record, and its cells.
Record = tuple[int, list[str]]

HEAD_CHARACTERS = 20_000
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)


def is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def open_file(path: Path, mode: str, **text_options: Any) -> IO[Any]:
    opener: Any = gzip.open if is_gzip(path) else open
    return opener(path, mode, **text_options)


def read_lines(path: Path, options: ReadingOptions) -> Iterator[str]:
    """Yield the file's lines, with those that are known not to be part of the table left blank."""
    with open_file(path, "rt", encoding=options.encoding, newline="") as stream:
        for number, line in enumerate(stream, 1):
            if "\0" in line:
                if line.count("\0") == 1 and number > 1:
                    raise StatselectError(f"Line {number} holds a NUL character, so the file is damaged. Remove it.")
                raise UnicodeError  # UTF-16 without a byte order mark, or not text at all.
            if number == 1:
                line = line.removeprefix("\ufeff")
            yield "\n" if number < (options.header_row or 0) else line


def read_head(path: Path, options: ReadingOptions) -> list[str]:
    """Return the first lines: many short ones, or a few long ones."""
    lines = read_lines(path, options)
    head = list(islice(lines, (options.header_row or 0) + (options.skip_rows or 0)))
    size = 0
    for line in lines:
        head.append(line)
        size += len(line)
        if size > HEAD_CHARACTERS:
            break
    return head + list(islice(lines, 4))


def split_records(lines: Iterable[str], separator: str, *, checked: bool = False) -> Iterator[Record]:
    """Yield each record that is not empty."""
    source: list[str] = []

    def remembered() -> Iterator[str]:
        for line in lines:
            source.append(line)
            yield line

    csv.field_size_limit(2**31 - 1)
    reader = csv.reader(remembered(), delimiter=separator, skipinitialspace=True)
    for cells in reader:
        line = reader.line_num - len(source) + 1
        if checked and len(source) > 1:
            _refuse_open_quote(source, separator, line)
        if any(map(str.strip, cells)) and not (line == 1 and _EXCEL_HINT.fullmatch(source[0])):
            yield line, cells
        source.clear()


def _refuse_open_quote(source: list[str], separator: str, line: int) -> None:
    """A stray quotation mark would swallow the rows below it into one cell."""
    try:
        list(csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        raise StatselectError(
            f'Line {line} opens a quotation mark (") that is not closed. Close or remove it.'
        ) from None


def split_head(head: list[str], separator: str) -> list[Line]:
    return [Line(line, [cell.strip() for cell in cells]) for line, cells in split_records(head, separator)]


def find_separator(head: list[str], path: Path) -> str:
    """Choose the separator that splits the most rows evenly. A tab stands for a file of one column."""
    if head and (hint := _EXCEL_HINT.fullmatch(head[0])):
        return str(ReadingOptions(sep=hint[1]).separator)
    lines = [line.strip() for line in head if line.strip()]
    # A comma under a lone name is part of a number: 1,5 is not two cells.
    if len(lines) > 1 and not set(lines[0]) & set(",;\t| ") and all(map(is_number, lines[1:])):
        return "\t"
    text = "".join(head)
    scores = {separator: _evenness(split_head(head, separator)) for separator in "\t;|," if separator in text}
    if not any(even for even, _ in scores.values()) and {".txt", ".dat"} & set(path.suffixes):
        scores[" "] = _evenness(split_head(head, " "))
    best = max(scores, key=scores.__getitem__, default="\t")
    if best in scores and scores[best][0]:
        return best
    return "," if "," in scores else "\t"


def _evenness(rows: list[Line]) -> tuple[int, float]:
    """Count the rows of the usual length. The share of numbers in the last of them settles a tie."""
    split = [row.cells for row in rows if len(row.cells) > 1]
    if not split or 3 * len(split) < len(rows):
        return 0, 0.0
    usual = max(multimode(map(len, split)))
    even = [cells for cells in split if len(cells) == usual]
    sample = even[-1][:100]
    return len(even), sum(map(is_number, sample)) / len(sample)


def even_rows(records: Iterable[Record], layout: TableStart, separator: str) -> Iterator[Record]:
    """Yield the rows of data with one cell per column. Only separators at the end of a row may be extra or absent."""
    width = len(layout.names)
    least = Line(layout.header_line, layout.names).extent
    for line, cells in records:
        if line < layout.body[0].line:
            continue
        if len(cells) < least or any(map(str.strip, cells[width:])):
            raise StatselectError(
                f"Line {line} ({separator.join(cells)[:40]!r}) has {counted(len(cells), 'cell')}, but line "
                f"{layout.header_line} names {counted(least, 'column')}. Correct or remove the line, quoting any cell "
                f"that holds {separator!r}, or pass --sep or --header-row if the separator or the header is another."
            )
        yield line, cells[:width] + [""] * (width - len(cells))
