"""Building a table from columns of text."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from statselect.report.document import Cell, Column, Folded, Role, Row, Table
from statselect.report.words import Rounded

# The width of a decimal point, in digits.
_POINT = 0.5
_SHORT = 20
_MOST_UNFOLDED = 14


def table(
    caption: str,
    columns: Mapping[str, Iterable[str]],
    words: Sequence[str] = (),
    roles: Iterable[Role] | None = None,
    note: str = "",
) -> Table:
    """The first column names the rows, and `words` lists the others that hold text. An empty column is left out."""
    texts = {title: list(cells) for title, cells in columns.items()}
    first = next(iter(texts))
    headers = [Column(title, title not in (first, *words)) for title in texts if title == first or any(texts[title])]
    cells = [_cells(texts[header.title], header.numeric) for header in headers]
    roles = marking(False for _ in texts[first]) if roles is None else roles
    rows = [Row(row, role) for row, role in zip(zip(*cells, strict=True), roles, strict=True)]
    return Table(caption, headers, rows, note)


def folded_if_long(reference: Table) -> Table | Folded:
    if len(reference.rows) <= _MOST_UNFOLDED:
        return reference
    return Folded(f"{reference.caption} ({len(reference.rows):,} rows)", [reference])


def marking(chosen: Iterable[object]) -> list[Role]:
    return ["chosen" if each else "plain" for each in chosen]


def spread_over(total: int, most: int, wanted: Iterable[int]) -> np.ndarray:
    """About `most` evenly spaced positions, with the wanted ones among them."""
    return np.union1d(np.linspace(0, total - 1, min(total, most)).round().astype(int), list(wanted)).astype(int)


def _cells(texts: list[str], numeric: bool) -> list[Cell]:
    if not numeric:
        return [Cell(str(text), "long" if len(text) > _SHORT else "short", value=_value(text)) for text in texts]
    tails = [len(text.partition(".")[2]) + _POINT * ("." in text) for text in texts]
    longest = max(tails, default=0)
    return [
        Cell(str(text), "number", longest - tail if any(map(str.isdigit, text)) else 0, _value(text))
        for text, tail in zip(texts, tails, strict=True)
    ]


def _value(text: str) -> float | None:
    return text.value if isinstance(text, Rounded) else None
