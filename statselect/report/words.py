"""Numbers and names as a reader should see them. A number that does not exist is a dash."""

import math
import re
from collections.abc import Iterable, Sequence

from statselect.errors import listing

ABSENT = "–"
# Controls, line separators, direction overrides and what XML forbids.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_QUOTED = re.compile(r"`((?:[^`\\]|\\.)+)`", re.DOTALL)
_LEVEL = re.compile(r"\[T\.((?:[^\[\]]|\[[^\[\]]*\])*)\]")


def visible(text: object) -> str:
    """Spell out the characters that would break a line, a file or the text around them."""
    return _INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], str(text))


class Rounded(str):
    """A number's text, which remembers the number for the tables of a workbook."""

    value: float

    @classmethod
    def of(cls, value: float, text: str) -> "Rounded":
        rounded = cls(text)
        rounded.value = float(value)
        return rounded


def number(value: float, digits: int = 3) -> str:
    """To significant digits, though a whole part is never rounded away.

    The minus sign is the keyboard's, so that a table pastes into a spreadsheet as numbers.
    """
    if not math.isfinite(value):
        return ABSENT
    if value == 0:
        return Rounded.of(0, "0")
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    if -5 < int(exponent) < 12:
        return fixed(value, max(0, digits - 1 - int(exponent)))
    return Rounded.of(value, f"{mantissa}e{int(exponent)}")


def fixed(value: float, decimals: int = 2) -> str:
    if not abs(value) < 1e12:
        return number(value)
    return Rounded.of(value, f"{value:z,.{decimals}f}")


def alike(values: Iterable[float], digits: int = 3) -> list[str]:
    """Values of one quantity, all with the decimals that give a typical one its significant digits."""
    values = list(values)
    sizes = sorted(abs(value) for value in values if math.isfinite(value) and value)
    if all(float(size).is_integer() for size in sizes):
        return list(map(whole, values))
    decimals = digits - 1 - math.floor(math.log10(sizes[len(sizes) // 4])) if sizes else 0
    return [number(value, digits) if decimals > 7 else fixed(value, max(decimals, 0)) for value in values]


def apart(values: Iterable[float], least: int = 3) -> list[str]:
    """The points of one interval, with enough digits to show its width."""
    values = list(values)
    width = max(values) - min(values)
    digits = 1.5 + math.log10(max(map(abs, values)) / width) if 0 < width < math.inf else least
    return [number(value, min(max(math.ceil(digits), least), 10)) for value in values]


def whole(value: float) -> str:
    return fixed(value, 0)


def p_value(value: float) -> str:
    if value < 1e-4:
        return Rounded.of(value, "<0.0001")
    return fixed(value, 4 if value < 0.00095 else 3)


def percent(share: float, decimals: int = 0) -> str:
    return Rounded.of(share, f"{fixed(100 * share, decimals)}%") if math.isfinite(share) else ABSENT


def percent_change(ratio: float, digits: int = 3) -> str:
    return Rounded.of(ratio - 1, f"{number(100 * (ratio - 1), digits)}%") if math.isfinite(ratio) else ABSENT


def shortened(text: str, most: int) -> str:
    """Cut from the middle, because long names tend to differ at their ends."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[len(text) - (most - 1) // 2 :]}"


def plain(text: str) -> str:
    """Terms without a formula's quoting or a column's coding: `lot area` is lot area, and zone[T.C] is zone (C)."""
    return _LEVEL.sub(r" (\1)", _QUOTED.sub(r"\1", text))


def term_names(labels: Iterable[str], most: int = 8) -> str:
    return names(map(plain, labels), most)


def first_of(shown: int, total: int, what: str) -> str:
    return f"It shows {shown:,} of the {total:,} {what}." if shown < total else ""


def capped(texts: Sequence[str], most: int, home: str) -> list[str]:
    """The first of a list, and where the rest are."""
    more = [f"… and {len(texts) - most:,} more in {home}."] if len(texts) > most else []
    return [shortened(plain(text), 1000) for text in texts[:most]] + more


def names(labels: Iterable[object], most: int = 8) -> str:
    return listing((shortened(str(label), 60) for label in labels), most) or "none"


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))
