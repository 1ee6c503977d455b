"""Where the table starts among the first rows of a text file or a sheet, and what its columns are called."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from statistics import multimode
from typing import Any, NamedTuple

from statselect.errors import StatselectError
from statselect.files.dates import is_date
from statselect.files.numbers import is_bare_number, is_missing, is_number, read_number
from statselect.files.options import ReadingOptions


class Line(NamedTuple):
    """A row that is not empty, with its cells stripped of spaces."""

    line: int
    cells: list[str]

    @property
    def extent(self) -> int:
        """The number of cells up to the last filled one."""
        return next(count for count in range(len(self.cells), 0, -1) if self.cells[count - 1])


@dataclass(frozen=True)
class TableStart:
    header_line: int
    names: list[str]  # An unnamed column has "".
    body: list[Line]  # The first rows of data.


def find_layout(rows: Sequence[Line], options: ReadingOptions) -> TableStart:
    if options.header_row:
        rows = [row for row in rows if row.line >= options.header_row]
        if not rows or rows[0].line != options.header_row:
            raise StatselectError(f"Line {options.header_row} is empty. Give --header-row the line of column names.")
    elif rows:
        rows = rows[_count_titles(rows) :]
        _refuse_numbers_as_names(rows[0])
    else:
        raise StatselectError("The file is empty. It needs a row of column names and rows of data.")
    header = rows[0]
    body = list(rows[1 + (options.skip_rows or 0) :])
    if not body:
        raise StatselectError(
            f"There are no rows of data under the column names on line {header.line}. "
            "Check the file, and --header-row and --skip-rows if you gave them."
        )
    names = ["", *header.cells] if _lacks_a_name_for_labels(header, body) else header.cells
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise StatselectError(
                f"Line {header.line} has {count} columns called {name!r}. "
                "Rename them, or pass --header-row if the column names are on another line."
            )
    if options.skip_rows is None:
        _refuse_units(body)
    return TableStart(header.line, names, body)


def with_blank_rows(
    rows: Iterable[tuple[int, list[Any]]], layout: TableStart, options: ReadingOptions
) -> Iterator[list[Any]]:
    """Yield the cells of numbered rows. In a table of one column, a blank line above a value is a row with a gap."""
    if len(list(filter(None, layout.names))) > 1:
        yield from (cells for _, cells in rows)
        return
    expected = layout.body[0].line if options.skip_rows else layout.header_line + 1
    for line, cells in rows:
        yield from [[""] * len(cells)] * (line - expected)
        yield cells
        expected = line + 1 + sum(str(cell).count("\n") for cell in cells)


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def _count_titles(rows: Sequence[Line]) -> int:
    """Count the titles, comments and export details above the column names."""
    width = max(multimode(row.extent for row in rows))
    for at, (row, below) in enumerate(pairwise(rows)):
        filled = sum(map(bool, row.cells))
        if filled >= width or (filled == row.extent - 1 == width - 1 and not row.cells[0]):
            return at
        if row.cells[0].startswith("#") or (filled == 1 and (width > 2 or below.line > row.line + 1)):
            continue
        # A fuller row is only passed over for one that looks more like column names.
        full = next((later for later in rows[at + 1 :] if later.extent >= width), None)
        if (
            not full
            or any(is_bare_number(cell) or is_date(cell) for cell in full.cells)
            or not all(full.cells[1:width])
        ):
            return at
        set_apart = full.line - row.line > rows.index(full) - at
        if not set_apart and 2 * filled > width:
            return at
    return len(rows) - 1


def _lacks_a_name_for_labels(header: Line, body: Sequence[Line]) -> bool:
    """R's write.table gives each row a label, and the header no cell for it."""
    width = len(header.cells) + 1
    labels = {row.cells[0] for row in body if row.cells[0].isdecimal() or not is_number(row.cells[0])}
    return (
        all(header.cells)
        and all(len(row.cells) == width for row in body)
        and any(row.cells[-1] for row in body)
        and len(labels) == len(body)
    )


def _refuse_numbers_as_names(header: Line) -> None:
    """Years and wavelengths are names, but they rise from left to right."""
    names = list(filter(None, header.cells))
    read = (read_number(name, ".") or read_number(name, ",") for name in names if is_bare_number(name))
    numbers = [float(number.digits) for number in read if number]
    rising = numbers == sorted(set(numbers))
    like_data = len(numbers) == len(names) or not all(number.is_integer() for number in numbers)
    if like_data and 2 * len(numbers) >= len(names) and not (rising and len(numbers) > 2):
        raise StatselectError(
            f"Line {header.line} starts with {names[0]!r} and looks like data. Add a row of column names above it, "
            f"or pass --header-row {header.line} if these are the names."
        )


def _refuse_units(body: Sequence[Line]) -> None:
    """Refuse a first row that has words where the rows below have numbers, and no value of its own."""
    first, *rest = body
    if any(map(_is_value, first.cells)):
        return
    units: list[str] = []
    labels: list[str] = []
    for cell, *below in zip_longest(first.cells, *(row.cells for row in rest), fillvalue=""):
        if not is_missing(cell):
            values = [value for value in below if not is_missing(value)]
            over_numbers = values and all(map(_is_value, values))
            (units if over_numbers else labels).append(cell)
    # One word beside ordinary labels, or "about 3" or "3+", is a stray value rather than a unit.
    units = [unit for unit in units if not any(word[0].isdigit() for word in unit.lstrip("<>~=").split())]
    if len(units) > bool(labels):
        raise StatselectError(
            f"Line {first.line} has {units[0]!r} above a column of numbers. Pass --skip-rows 1 if it is a row of "
            f"units, --header-row {first.line} if it holds the column names, or --skip-rows 0 if it is data."
        )
