"""Columns of numbers that count the rows. On a sorted file, one predicts the response better than anything real."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from math import inf

import numpy as np

_THING = "row|line|obs|observation|case|record|serial|seq|sequence|subject|patient|participant|respondent|customer"
_NUMBER = rf"({_THING}|s|sl|sr|sample)?[\W_]*(no|nr|num|number|index|idx)\.?"
# id, customer_id, PassengerId and ID_CODE.
_is_id = re.compile(r"(.*[\W_])?(?i:id)|.*[a-z](Id|ID)|(?i:id)[\W_].*").fullmatch
# These may be something else, such as a price index or an acid. X is R's name for row labels that it read back.
_may_be_id = re.compile(rf"(?i:.*id|id[\W_].*|#|key|order|{_THING}|{_NUMBER})|X(\.1)?").fullmatch
_NUMBERED = ("id", "Id", "ID", "X.")
_ENOUGH_ROWS = 10
# The share of a run of numbers that is left once some rows have been filtered out.
_MOST = 0.8


def identifier_names(names: Iterable[str]) -> list[str]:
    # Thousands of columns are mostly numbered ones, such as x17, which the pattern is slow to turn down.
    return [name for name in names if (not name[-1:].isdigit() or name[:2] in _NUMBERED) and _may_be_id(name)]


@dataclass(frozen=True)
class Count:
    """Whole numbers that are all different within each partition."""

    rows: int
    low: float
    high: float

    @classmethod
    def of(cls, vector: np.ndarray) -> "Count | None":
        values = np.sort(vector[np.isfinite(vector)])
        if (values != np.round(values)).any() or (np.diff(values) == 0).any():
            return None
        return cls(len(values), values.min(initial=inf), values.max(initial=-inf))

    @classmethod
    def merged(cls, parts: list["Count"]) -> "Count":
        lows = [part.low for part in parts]
        highs = [part.high for part in parts]
        return cls(sum(part.rows for part in parts), min(lows), max(highs))

    def identifies_rows(self, name: str) -> bool:
        span = self.high - self.low + 1
        if self.rows < _ENOUGH_ROWS or span < self.rows:
            return False
        return bool(_is_id(name)) or self.rows >= _MOST * span
