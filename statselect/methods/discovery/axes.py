"""The scales that pieces are cut from. A variable gives one or more: itself, its log, its gaps, its calendar."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from statselect.formula.functions import FUNCTIONS
from statselect.formula.syntax import quote
from statselect.formula.values import Levels, Vector, as_levels, logical

BINS = 40
LEAST_NAMED = 3
# A tail is heavy if it reaches this many times the middle 80% beyond it. Then this share of the rows is clipped.
FENCE = 0.9
# A straight line is left whole unless the tail reaches this far, which a normal one does not.
FAR_FENCE = 1.35
TAIL = 0.01
# A log is offered if the upper tail is this many times as long as the lower.
SKEW = 1.6
_CLIPPED_CASES = (2, 35)
_FEWEST_VALUES_FOR_A_LOG = 7
_LEAST_SPAN_FOR_A_LOG = 3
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
        """The levels that a mask marks. One of very few cases is left with the rest, like one that was never seen."""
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


def number_axes(variable: str, values: np.ndarray, counts: np.ndarray, support: int, is_date: bool) -> Iterator[Axis]:
    known = np.isfinite(values)
    if not known.any():
        return
    fill = None
    if not known.all():
        yield from level_axes(variable, f"is.na({quote(variable)})", logical(~known), counts)
        fill = _Ranks(values[known], counts[known]).middle()
    if is_date:
        yield from _calendar_axes(variable, values, counts)
    values = values if fill is None else np.where(known, values, fill)
    ranks = _Ranks(values, counts)
    knots = ranks.knots(support)
    centre = ranks.middle()
    for shift in [None] if is_date else [None, *ranks.log_shifts()]:
        tails = ranks.tails(shift)
        low, high = ranks.ends(tails > FENCE)
        inner = knots[(knots >= low) & (knots < high)]
        if len(inner):
            # The log of a small count needs a floor, since a new row could well have a zero.
            floored = shift == 0 and low <= 3 * ranks.resolution
            clipped = (bool(low > ranks.distinct[0] or floored), bool(high < ranks.distinct[-1]))
            mild = not floored and bool(tails.max() <= FAR_FENCE)
            edges = np.concatenate([[low], inner, [high]])
            codes = np.searchsorted(inner, values)
            yield NumberAxis(variable, values, edges, codes, clipped, mild, centre, fill, shift, is_date)


def _calendar_axes(variable: str, days: np.ndarray, counts: np.ndarray) -> Iterator[LevelAxis]:
    for function, least_span in _CALENDAR.items():
        if np.nanmax(days) - np.nanmin(days) >= least_span:
            levels = as_levels(FUNCTIONS[function](days))
            yield from level_axes(variable, f"{function}({quote(variable)})", levels, counts)


class _Ranks:
    """A variable's order statistics, among cases and not rows."""

    def __init__(self, values: np.ndarray, counts: np.ndarray) -> None:
        self.distinct, codes = np.unique(values, return_inverse=True)
        self.reached = np.cumsum(np.bincount(codes, counts))
        self.cases = float(self.reached[-1])
        self.tail = int(np.clip(TAIL * self.cases, *_CLIPPED_CASES))
        gaps = np.diff(self.distinct, append=self.distinct[-1])
        self.resolution = gaps[:-1].min(initial=np.inf)
        # Rounding may go into the gap after a value, but not far along one that leads to an outlier.
        middle = np.ptp(self.at(self.cases * np.array([0.1, 0.9])))
        self.gaps = np.minimum(gaps, middle or np.inf)

    def at(self, ranks: np.ndarray | float) -> np.ndarray:
        return self.distinct[self._positions(ranks)]

    def _positions(self, ranks: np.ndarray | float) -> np.ndarray:
        return np.searchsorted(self.reached[:-1], ranks, side="right")

    def round_near(self, ranks: np.ndarray, reach: float) -> np.ndarray:
        """For each rank, the roundest number that is within `reach` ranks of it."""
        highest = self._positions(ranks + reach)
        return roundest(self.at(ranks), self.at(ranks - reach), self.distinct[highest] + self.gaps[highest] / 2)

    def middle(self) -> float:
        return float(self.round_near(np.array([self.cases / 2]), self.cases / 10)[0])

    def knots(self, support: int) -> np.ndarray:
        if len(self.distinct) <= BINS // 2:
            return self.round_near(self.reached[:-1] - 0.5, 0)
        shares = np.arange(1, BINS) / BINS
        ranks = np.clip(shares * self.cases, support, self.cases - 1 - support)
        return np.unique(self.round_near(ranks, self.cases / (3 * BINS)))

    def log_shifts(self) -> list[float]:
        """What to add before a log, if the variable is skewed enough for one."""
        if len(self.distinct) < _FEWEST_VALUES_FOR_A_LOG or self.distinct[0] < 0:
            return []
        low, median, high = self.at(np.array([self.tail, self.cases / 2, self.cases - self.tail]))
        shift = 0.0
        if self.distinct[0] == 0:
            small = self.at(self.reached[0] + (self.cases - self.reached[0]) / 10)
            shift = float(10 ** np.floor(np.log10(small)))
        spans = self.distinct[-1] + shift > _LEAST_SPAN_FOR_A_LOG * (self.distinct[0] + shift)
        return [shift] if spans and high - median > SKEW * (median - low) else []

    def tails(self, shift: float | None) -> np.ndarray:
        """How far each tail reaches on an axis's scale, in lengths of the middle 80%."""
        points = self.at(self.cases * np.array([0, 0.1, 0.9, 1]))
        lower, middle, upper = np.diff(points if shift is None else np.log(points + shift))
        return np.array([lower, upper]) / max(middle, 1e-9 * (lower + upper), 1e-300)

    def ends(self, heavy: np.ndarray) -> tuple[float, float]:
        """The range, less the tails that are heavy."""
        ends = self.distinct[[0, -1]]
        if len(self.distinct) > 2 and heavy.any():
            # Rounding goes inwards, lest it land on an outlier.
            reach = self.tail // 3
            inner = self.round_near(np.array([self.tail + reach, self.cases - 1 - self.tail - reach]), reach)
            if inner[0] < inner[1]:
                ends = np.where(heavy, np.minimum(inner, ends[1]), ends)
        return float(ends[0]), float(ends[1])


def roundest(targets: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    """In each range, the number with the fewest digits, and of those the nearest to its target."""
    size = np.maximum(np.maximum(np.abs(lows), np.abs(highs)), 1e-280)
    units = 10.0 ** (np.floor(np.log10(size))[:, None] + _POWERS) * _MULTIPLES
    # The slack lets 0.3 count as three tenths.
    first = np.ceil(lows[:, None] / units - 1e-9)
    last = np.floor(highs[:, None] / units + 1e-9)
    nearest = np.minimum(np.maximum(np.round(targets[:, None] / units), first), last) * units
    fits = (first <= last) & (np.abs(nearest - targets[:, None]) <= (highs - lows + 1e-15 * size)[:, None])
    chosen = np.where(fits.any(axis=1), nearest[np.arange(len(targets)), fits.argmax(axis=1)], targets)
    return np.array([float(f"{value:.15g}") + 0.0 for value in chosen.tolist()])


# Units of 10, 5, 1, 0.5 and so on, beside a number's leading digit.
_POWERS = np.repeat(np.arange(1, -14, -1), 2)
_MULTIPLES = np.tile([1.0, 0.5], 15)
