"""A variable's order statistics, and the round numbers that its knots, centre and ends are set at."""

import numpy as np

BINS = 40
# Of a heavy tail, this share of the rows is clipped.
TAIL = 0.01
# A log is offered if the upper tail is this many times as long as the lower, or the tails lie a wide ratio apart.
SKEW = 1.2
_WIDE_RATIO = 10
_CLIPPED_CASES = (2, 35)
_FEWEST_VALUES_FOR_A_LOG = 7
_LEAST_SPAN_FOR_A_LOG = 3


class Ranks:
    """A variable's order statistics, among cases and not rows."""

    def __init__(self, values: np.ndarray, counts: np.ndarray) -> None:
        self.distinct, self.codes = np.unique(values, return_inverse=True)
        self.reached = np.cumsum(np.bincount(self.codes, counts))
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

    def round_near(self, ranks: np.ndarray, reach: np.ndarray | float) -> np.ndarray:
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
        is_skewed = high - median > SKEW * (median - low)
        is_wide = shift == 0 and high > _WIDE_RATIO * low
        return [shift] if spans and (is_skewed or is_wide) else []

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
