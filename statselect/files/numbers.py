"""Numbers as people write them: 1,234.5 and 1.234,5 and ($1,234.50) and 12% and 12 kg.

This is the one place that decides whether a text is a number, in a file or in a frame.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import NamedTuple

from statselect.missing_words import MISSING_WORDS

# A workbook stores most numbers as numbers, which no decimal mark can change.
Cell = str | int | float

_CURRENCY = (
    "(?:US|CA|AU|NZ|HK|[ACRS])?[$]|[€£¥₹₩₽₺₪₦₱฿]|Rs[.]?|kr[.]?|zł|Kč|USD|EUR|GBP|JPY|CNY|RMB|INR|CHF|CAD|AUD|NZD|HKD|SGD"
    "|SEK|NOK|DKK|PLN|CZK|HUF|RON|RUB|UAH|TRY|BRL|MXN|ARS|CLP|COP|ZAR|NGN|KES|EGP|AED|SAR|ILS|KRW|IDR|MYR|THB|VND|PKR"
)
# A word after a number is its unit: 12 kg, 3yrs, 5 mg/dL. But 2a, 4th and 9 AM are labels.
_WORD = r"(?!(?i:[ap]m|plus|st|nd|rd|th)$)(?:(?:sq|cu|fl)\.? )?[^\W\d_]+[23]?(?:/[^\W\d_]+[23]?)*\.?"
_UNIT = rf"\s?(?:%|°[CF]?|[℃℉]|[gkKLlm]|m[23])|(?:\s|(?=[^\W\d_]{{2}})){_WORD}"
_is_currency = re.compile(_CURRENCY).fullmatch
# Stand-ins for the unit of a number that has none, where its spelling says something about the others.
_ZERO = "0"
_LOSS = "()"


def _number_pattern(mark: str, thousands: str) -> re.Pattern[str]:
    gap = f"[{thousands} \u00a0\u202f\u2009'’]"
    grouped = rf"[1-9]\d{{0,2}}(?:{gap}\d{{3}})+|[1-9]\d?(?:,\d\d)+{gap}\d{{3}}"  # The second is Indian: 12,34,567.
    return re.compile(
        rf"(?:(?P<before>{_CURRENCY})\s*)?(?:(?P<bracket>\()|(?P<sign>[-+−]?))(?:(?P<inside>{_CURRENCY})\s*)?"
        rf"(?=[{mark}]?\d)(?P<whole>\d*|{grouped})(?P<fraction>[{mark}]\d*)?(?P<exponent>[eE][-+]?\d{{1,4}})?"
        rf"(?P<minus>-)?(?P<after>\s?(?:{_CURRENCY})|{_UNIT})?(?(bracket)\))"
    )


_PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE | re.ASCII)
_ACCOUNTING_DASH = re.compile(rf"({_CURRENCY})\s*[-–—]|[-–—]\s*({_CURRENCY})")
_FROM_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
_NOT_DIGIT = re.compile(r"\D")


class WrittenNumber(NamedTuple):
    digits: str  # As Python would read it.
    unit: str = ""

    def is_in(self, unit: str) -> bool:
        """Whether it belongs in a column of this unit. People leave off a currency, but 12 among 15% is in doubt."""
        if self.unit in (unit, _ZERO):
            return True
        return self.unit in ("", _LOSS) and (not unit or bool(_is_currency(unit)))


def read_number(cell: Cell, mark: str = ".") -> WrittenNumber | None:
    """Read a number whose decimal mark is `mark`. Anything else gives None."""
    if not isinstance(cell, str) or cell.isdecimal():
        return WrittenNumber(str(cell), _ZERO if cell in (0, "0") else "")
    if not cell.isascii():
        cell = cell.translate(_FROM_FULL_WIDTH)
    if not (match := _PATTERNS[mark].fullmatch(cell)):
        if dash := _ACCOUNTING_DASH.fullmatch(cell):
            return WrittenNumber("0", dash[1] or dash[2])
        return WrittenNumber(cell) if _INFINITY.fullmatch(cell) else None
    before, bracket, sign, inside, whole, fraction, exponent, minus, after = match.groups("")
    if minus and (sign or bracket):
        return None
    sign = "-" if bracket or minus or sign == "−" else sign
    digits = sign + _NOT_DIGIT.sub("", whole) + fraction.replace(",", ".") + exponent
    unit = before + inside + _singular(after.strip())
    if unit == "%":
        digits = repr(float(Decimal(digits) / 100))
    return WrittenNumber(digits, unit or (_LOSS if bracket or minus else ""))


def _singular(unit: str) -> str:
    """So that 1 year and 2 Years have one unit."""
    return unit if _is_currency(unit) or len(unit) < 3 else unit.lower().removesuffix(".").removesuffix("s")


def column_unit(units: Counter[str]) -> str | None:
    """The unit of a column whose numbers have these, or None if they are labels such as (1) and (2)."""
    if not (+units).keys() - {_LOSS}:
        return None
    named = [unit for unit, count in units.items() if count and unit not in ("", _ZERO, _LOSS)]
    commonest = max(sorted(named), key=units.__getitem__, default="")
    return commonest if _is_currency(commonest) or units[commonest] >= units[""] else ""


def is_number(cell: Cell) -> bool:
    return bool(read_number(cell, ".") or read_number(cell, ","))


def is_bare_number(cell: Cell) -> bool:
    """Whether it is a number with no word after it. A name or a title may start with one: 2019 sales."""
    number = read_number(cell, ".") or read_number(cell, ",")
    return number is not None and (not number.unit[:1].isalpha() or bool(_is_currency(number.unit)))


def is_missing(cell: Cell) -> bool:
    return isinstance(cell, str) and cell.lower() in MISSING_WORDS


def mostly_numbers(cells: Iterable[Cell]) -> bool:
    """Whether numbers in one unit are at least half of the distinct values."""
    values = [cell for cell in set(cells) if not is_missing(cell)]
    numbers = [number for cell in values if (number := read_number(cell, ".") or read_number(cell, ","))]
    unit = column_unit(Counter(number.unit for number in numbers))
    return unit is not None and len(values) <= 2 * sum(number.is_in(unit) for number in numbers)


def proven_marks(cells: Sequence[Cell]) -> set[str]:
    """The decimal marks that some cell needs: 12,5 proves a comma, and 1,234 proves nothing."""
    texts = [cell for cell in cells if isinstance(cell, str) and not cell.isdecimal()]
    return {
        mark
        for mark, other in (".,", ",.")
        if any(not read_number(text, other) and read_number(text, mark) for text in texts)
    }
