"""Numbers as people write them: 1,234.5 and 1.234,5 and 1 234,5 and ($1,234.50)."""

import re
from collections.abc import Iterable, Sequence

from statselect.missing_words import MISSING_WORDS

# A workbook stores most numbers as numbers, which no decimal mark can change.
Cell = str | int | float

_CURRENCY = re.compile("[$€£¥₹]")


def _number_pattern(mark: str, thousands: str) -> re.Pattern[str]:
    gap = f"[{thousands} \u00a0\u202f\u2009'’]"
    grouped = rf"[1-9]\d{{0,2}}(?:{gap}\d{{3}})+|[1-9]\d?(?:,\d\d)+{gap}\d{{3}}"  # The second is Indian: 12,34,567.
    currency = rf"(?:\s?{_CURRENCY.pattern}\s?)?"
    return re.compile(
        rf"{currency}(?:(?P<bracket>\()|(?P<sign>[-+−]?)){currency}(?=[{mark}]?\d)(?P<whole>\d*|{grouped})"
        rf"(?P<fraction>[{mark}]\d*)?(?P<exponent>e[-+]?\d+)?{currency}(?(bracket)\))",
        re.IGNORECASE,
    )


_PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE | re.ASCII)
_NOT_DIGIT = re.compile(r"\D")


def plain_number(cell: Cell, mark: str) -> str | None:
    """Respell a number whose decimal mark is `mark` as Python would read it. Anything else gives None."""
    if not isinstance(cell, str) or cell.isdecimal():
        return str(cell)
    if not (match := _PATTERNS[mark].fullmatch(cell)):
        return cell if _INFINITY.fullmatch(cell) else None
    bracket, sign, whole, fraction, exponent = match.groups("")
    sign = "-" if bracket or sign == "−" else sign
    return sign + _NOT_DIGIT.sub("", whole) + fraction.replace(",", ".") + exponent


def is_number(cell: Cell) -> bool:
    return not isinstance(cell, str) or any(pattern.fullmatch(cell) for pattern in (*_PATTERNS.values(), _INFINITY))


def is_missing(cell: Cell) -> bool:
    return isinstance(cell, str) and cell.lower() in MISSING_WORDS


def mostly_numbers(cells: Iterable[Cell]) -> bool:
    """Whether numbers, in at most one currency, are at least half of the distinct values."""
    values = [cell for cell in set(cells) if not is_missing(cell)]
    numbers = [str(cell) for cell in values if is_number(cell)]
    if all(number.startswith("(") for number in numbers):  # Labels such as (1) and (2), not an accountant's losses.
        return False
    return len(values) <= 2 * len(numbers) and len(set(_CURRENCY.findall("".join(numbers)))) < 2


def proven_marks(cells: Sequence[Cell]) -> set[str]:
    """The decimal marks that some cell needs: 12,5 proves a comma, and 1,234 proves nothing."""
    return {
        mark
        for mark, other in (".,", ",.")
        if any(
            isinstance(cell, str) and _PATTERNS[mark].fullmatch(cell) and not _PATTERNS[other].fullmatch(cell)
            for cell in cells
        )
    }
