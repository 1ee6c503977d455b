"""Refusing a response that a family cannot have, with the row and the family that would fit."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from statselect.design.design import Design
from statselect.design.rows.coded import Rows
from statselect.errors import StatselectError, listing
from statselect.formula.values import LOGICAL


@dataclass(frozen=True)
class Range:
    """The values that the response takes in the rows used, and the first that is not allowed, with its row."""

    least: float
    most: float
    whole: bool
    refused: tuple[float, Any] | None

    @classmethod
    def of(cls, allows: Callable[[np.ndarray], np.ndarray], rows: Rows) -> "Range":
        y = rows.y[rows.used]
        wrong = rows.used[~allows(y)]
        refused = (rows.y[wrong[0]], rows.index[wrong[0]]) if len(wrong) else None
        return cls(y.min(initial=np.inf), y.max(initial=-np.inf), bool((y == y.round()).all()), refused)

    @classmethod
    def merged(cls, parts: list["Range"]) -> "Range":
        refused = next((part.refused for part in parts if part.refused), None)
        whole = all(part.whole for part in parts)
        return cls(min(part.least for part in parts), max(part.most for part in parts), whole, refused)

    @property
    def families(self) -> str:
        if self.least < 0:
            return 'family="gaussian"'
        if self.whole:
            return 'family="poisson" or "negative_binomial"'
        return 'family="gamma"' if self.least > 0 else 'family="tweedie"'


def require(design: Design, family: str, wanted: str, allows: Callable[[np.ndarray], np.ndarray]) -> Range:
    found = design.partitions.reduce(partial(Range.of, allows), Range.merged)
    if found.refused:
        value, row = found.refused
        raise StatselectError(
            f'family="{family}" needs {wanted}, but {design.formula.response.label} is {value:g} in row {row}. '
            f"Recode the response, or use {found.families}, which would fit its values."
        )
    return found


def require_amounts(design: Design, family: str, wanted: str, allows: Callable[[np.ndarray], np.ndarray]) -> Range:
    """For a log link."""
    name = design.formula.response.label
    if design.outcomes and design.outcomes != LOGICAL:
        labels = listing(map(repr, design.outcomes), 4)
        raise StatselectError(
            f'family="{family}" needs {wanted}, but {name} holds labels ({labels}). Try family="binomial".'
        )
    found = require(design, family, wanted, allows)
    if found.most == 0:
        raise StatselectError(f"{name} is zero in every row used, so there is nothing to model.")
    return found
