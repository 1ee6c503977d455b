"""The scales that pieces are cut from. A variable gives one or more: itself, its log, its gaps, its calendar."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from statselect.formula.functions import FUNCTIONS
from statselect.formula.syntax import quote
from statselect.formula.values import Levels, Vector, as_levels, logical
from statselect.methods.discovery.jumps import moved_to_jumps
from statselect.methods.discovery.ranks import Ranks

# A level is named in a group only if it has this many cases.
LEAST_NAMED = 2
# A tail is heavy, and is clipped, if it reaches this many times the middle 80% beyond it.
FENCE = 0.8
# A straight line is left whole unless the tail reaches this far, which a normal one does not.
FAR_FENCE = 1.35
_MAY_BE_A_SAMPLE = 10_000
# A tail stays whole if a line gains this many dispersions by it.
CARRIES_ON = 8.0
_CALENDAR = {"weekdays": 14, "months": 365}


@dataclass(frozen=True)
class LevelAxis:
    """`subject` is the text that gives the levels. A gap is one more level, after the `labels`."""

    variable: str
    subject: str
    labels: tuple[str, ...]
    codes: np.ndarray
    # The cases at each level.
    sizes: np.ndarray
    is_number: bool

    @property
    def bins(self) -> int:
        return len(self.sizes)

    def named(self, inside: np.ndarray) -> tuple[int, ...]:
        """The levels that a mask marks. One of a single case is left with the rest, like one that was never seen."""
        return tuple(np.flatnonzero(inside & (self.sizes >= LEAST_NAMED)).tolist())


@dataclass(frozen=True)
class NumberAxis:
    """Bin b holds the values above `edges[b]`, up to `edges[b + 1]`. The edges are in the variable's own units."""

    variable: str
    values: np.ndarray
    edges: np.ndarray
    codes: np.ndarray
    # Whether values are clipped to the first edge and to the last.
    clipped: tuple[bool, bool]
    # Whether the clipping is of tails that a normal variable could have.
    mild: bool
    # Whether it is a log that must stay clipped below.
    floored: bool
    # A round number near the middle.
    centre: float
    # What stands in for a gap, if there are any.
    fill: float | None
    # If the axis is a log, what is added first.
    shift: float | None
    is_date: bool

    @property
    def bins(self) -> int:
        return len(self.edges) - 1

    def scaled(self, values: np.ndarray | float) -> np.ndarray:
        return np.asarray(values) if self.shift is None else np.log(values + self.shift)

    @cached_property
    def clipped_values(self) -> np.ndarray:
        """The scaled values, held between the outer edges."""
        return self.scaled(np.minimum(np.maximum(self.values, self.edges[0]), self.edges[-1]))


Axis = LevelAxis | NumberAxis


class Grid(NamedTuple):
    """The axes as arrays, a row for each. A number is centred and has a range of 1. A factor's edges are NaN."""

    codes: np.ndarray
    values: np.ndarray
    bins: np.ndarray
    edges: np.ndarray

    @classmethod
    def of(cls, axes: list[Axis]) -> "Grid":
        codes = np.array([axis.codes for axis in axes], dtype=np.uint32)
        values = np.zeros(codes.shape, dtype=np.float32)
        most = max((axis.bins for axis in axes if isinstance(axis, NumberAxis)), default=0)
        edges = np.full((len(axes), most + 1), np.nan)
        for index, axis in enumerate(axes):
            if isinstance(axis, NumberAxis):
                centre = axis.scaled(axis.centre)
                scaled = axis.scaled(axis.edges)
                span = scaled[-1] - scaled[0]
                values[index] = (axis.clipped_values - centre) / span
                edges[index, : axis.bins + 1] = (scaled - centre) / span
        return cls(codes, values, np.array([axis.bins for axis in axes]), edges)


def level_axes(variable: str, subject: str, values: Vector, counts: np.ndarray) -> Iterator[LevelAxis]:
    """Only the levels that these rows have count, and a single one gives no axis."""
    levels = as_levels(values)
    codes = np.where(levels.codes < 0, len(levels.labels), levels.codes)
    sizes = np.bincount(codes, counts)
    present = np.flatnonzero(sizes)
    if len(present) > 1:
        labels = tuple(levels.labels[code] for code in present if code < len(levels.labels))
        yield LevelAxis(
            variable, subject, labels, (np.cumsum(sizes > 0) - 1)[codes], sizes[present], not isinstance(values, Levels)
        )


def number_axes(
    variable: str, values: np.ndarray, counts: np.ndarray, scores: np.ndarray, support: int, is_date: bool
) -> Iterator[Axis]:
    known = np.isfinite(values)
    if not known.any():
        return
    fill = None
    if not known.all():
        yield from level_axes(variable, f"is.na({quote(variable)})", logical(~known), counts)
        fill = Ranks(values[known], counts[known]).middle()
    if is_date:
        yield from _calendar_axes(variable, values, counts)
    values = values if fill is None else np.where(known, values, fill)
    ranks = Ranks(values, counts)
    knots = moved_to_jumps(ranks.knots(support), ranks, scores, support)
    centre = ranks.middle()
    is_count = ranks.distinct[0] <= 3 * ranks.resolution
    for shift in [None] if is_date else [None, *ranks.log_shifts()]:
        tails = ranks.tails(shift)
        heavy = tails > FENCE
        if shift is None and heavy.any() and _line_carries_on(ranks, scores, *ranks.ends(heavy)):
            heavy[:] = False
        low, high = ranks.ends(heavy)
        inner = knots[(knots >= low) & (knots < high)]
        if len(inner):
            # A log needs a floor where a zero is likely: in a new row of small counts, or among rows left unsampled.
            floored = shift is not None and bool(ranks.cases >= _MAY_BE_A_SAMPLE or (shift == 0 and is_count))
            clipped = (bool(low > ranks.distinct[0] or floored), bool(high < ranks.distinct[-1]))
            mild = not floored and bool(tails.max() <= FAR_FENCE)
            edges = np.concatenate([[low], inner, [high]])
            codes = np.searchsorted(inner, values)
            yield NumberAxis(variable, values, edges, codes, clipped, mild, floored, centre, fill, shift, is_date)


def _line_carries_on(ranks: Ranks, scores: np.ndarray, low: float, high: float) -> bool:
    """Whether the response follows a line clearly better without a clip, even if the furthest values are drawn in."""
    cases = np.diff(ranks.reached, prepend=0)
    totals = np.bincount(ranks.codes, scores)
    gains = []
    for ends in [(low, high), (min(low, ranks.distinct[1]), max(high, ranks.distinct[-2]))]:
        values = np.clip(ranks.distinct, *ends)
        values -= np.average(values, weights=cases)
        gains.append((totals @ values) ** 2 / (cases @ values**2 + 1e-300))
    return gains[1] - gains[0] > CARRIES_ON * max(1 - gains[1] / ranks.cases, 0)


def _calendar_axes(variable: str, days: np.ndarray, counts: np.ndarray) -> Iterator[LevelAxis]:
    for function, least_span in _CALENDAR.items():
        if np.nanmax(days) - np.nanmin(days) >= least_span:
            levels = as_levels(FUNCTIONS[function](days))
            yield from level_axes(variable, f"{function}({quote(variable)})", levels, counts)
