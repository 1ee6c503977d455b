"""Going back to the rows of a sample, wherever they are. A likelihood must, since its weights change with its fit."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import partial, reduce
from operator import add
from typing import Any, TypeVar

import numpy as np

from statselect.design.design import Design
from statselect.design.rows.coded import Rows
from statselect.design.samples.cells import CellSample, cell_sample, dealer_for, row_sample
from statselect.design.samples.rows import RowSample
from statselect.errors import StatselectError
from statselect.formula.values import Levels, Vector
from statselect.numerics.piloted import chances_of

Sum = TypeVar("Sum")

_PILOT_ROWS = 16_000
_PILOT_ROWS_PER_COLUMN = 50
_THINNING = 60
_MOST_PILOT_VALUES = 2**22
# Below this squared z-score a row is drawn as often as any other, so a variable with none needs no closer look.
_ORDINARY = 50


@dataclass(frozen=True)
class DaskSample(CellSample):
    """Cells of a Dask frame whose rows can be read again."""

    design: Design = field(kw_only=True)
    seed: int = field(kw_only=True)

    @property
    def width(self) -> int:
        return len(self.design.column_names)

    @classmethod
    def of(cls, design: Design, count: int, seed: int) -> "DaskSample":
        cells = cell_sample(design, count, seed)
        return cls(**{each.name: getattr(cells, each.name) for each in fields(cells)}, design=design, seed=seed)


def in_memory(sample: Any) -> RowSample:
    if not isinstance(sample, RowSample):
        raise StatselectError(
            "On a Dask frame, families other than least squares have the subset searches only. "
            'Use method="mixed", or pass frame.compute().'
        )
    return sample


def summed(sample: RowSample | DaskSample, function: Callable[[RowSample], Sum]) -> Sum:
    """The sum of a function over parts of the sample's rows. On a Dask frame this is one pass."""
    if isinstance(sample, RowSample):
        return function(sample)
    cells = len(sample.cells.products)
    of_partition = partial(_of_members, dealer_for(sample.design, sample.seed), cells, sample.members, sample.stand_ins)
    return sample.design.partitions.reduce(partial(_unless_empty, function, of_partition), _sum_of_any)


def remembered_sum(sample: RowSample | DaskSample, method: Callable[[RowSample], float]) -> float:
    """`summed`, for a figure that is asked for again and again."""
    known = sample.__dict__.setdefault("_sums", {})
    if method not in known:
        known[method] = summed(sample, method)
    return known[method]


def at_hand(sample: RowSample | DaskSample) -> RowSample:
    """All the rows of a sample in memory, or a seeded sample of a Dask frame's."""
    if isinstance(sample, RowSample):
        return sample
    return sample.rows_in(row_sample(sample.design, sample.seed, ranked=True))


def _of_members(dealer: Any, cells: int, members: np.ndarray, stand_ins: Any, rows: Rows) -> RowSample:
    positions = rows.used if cells == 1 else rows.used[np.isin(dealer.ranks(rows) % cells, members)]
    return RowSample(dealer.encoder, dealer.layout, rows, positions, stand_ins=stand_ins)


def _unless_empty(function: Callable[[RowSample], Sum], read: Callable[[Rows], RowSample], rows: Rows) -> Sum | None:
    sample = read(rows)
    return function(sample) if len(sample) else None


def _sum_of_any(parts: list[Any]) -> Any:
    present = [part for part in parts if part is not None]
    return reduce(add, present) if present else None


def pilot_rows(rows: int, width: int) -> int:
    """More rows tell closer rivals apart, so the pilot grows with them as far as memory allows."""
    return max(_PILOT_ROWS, _PILOT_ROWS_PER_COLUMN * width, min(rows // _THINNING, _MOST_PILOT_VALUES // (width + 1)))


def pilot_of(sample: RowSample | DaskSample) -> tuple[RowSample, np.ndarray]:
    """A seeded sample of the rows, weighted to stand for them all, and the chance that each had of being drawn."""
    if isinstance(sample, RowSample):
        members, chances = _drawn(sample, pilot_rows(len(sample), sample.width) / len(sample))
        pilot = sample.subset(members)
    else:
        pilot = sample.rows_in(_gathered_pilot(sample.design, sample.seed))
        chances = pilot.extras["chance"]
    return replace(pilot, own_weights=_calibrated(pilot, chances, sample)), chances


def _calibrated(pilot: RowSample, chances: np.ndarray, sample: RowSample | DaskSample) -> np.ndarray:
    """Weights that give the pilot the whole sample's weight and mean response, so that its null model is exact."""
    weights = pilot.weights / chances
    known = np.array([np.ones(len(pilot)), pilot.y - pilot.offset - sample.cross_products.mean[-1]])
    known[1] /= np.abs(known[1]).max() or 1.0
    free = known * weights * (1 - chances)
    lacking = np.array([sample.total_weight, 0.0]) - known @ weights
    return np.maximum(weights + np.linalg.lstsq(free @ known.T, lacking)[0] @ free, weights / 2)


def _gathered_pilot(design: Design, seed: int) -> RowSample:
    if ("pilot", seed) not in design.cache:
        share = pilot_rows(design.n_rows, len(design.column_names)) / design.n_rows
        rows = design.partitions.reduce(partial(_pilot_part, dealer_for(design, seed), share), Rows.joined)
        design.cache["pilot", seed] = RowSample(design.encoder, design.layout, rows, rows.used)
    return design.cache["pilot", seed]


def _pilot_part(dealer: Any, share: float, rows: Rows) -> Rows:
    members, chances = _drawn(RowSample(dealer.encoder, dealer.layout, rows, rows.used), share)
    drawn = replace(rows, columns={}).take(rows.used[members], dealer.ranks(rows)[members])
    return replace(drawn, extras={"chance": chances})


def _drawn(sample: RowSample, share: float) -> tuple[np.ndarray, np.ndarray]:
    if not len(sample):
        return np.empty(0, dtype=np.intp), np.empty(0)
    unusual = np.zeros(len(sample))
    every_row = len(sample) == len(sample.rows.y)
    for vector in [*sample.rows.vectors, sample.rows.y, sample.rows.offset, sample.rows.weights]:
        if vector is not None:
            _mark_unusual(vector if every_row and isinstance(vector, np.ndarray) else vector[sample.positions], unusual)
    chances = chances_of(unusual, min(share, 1.0), _ORDINARY)
    members = np.flatnonzero(np.random.default_rng(sample.rows.start).random(len(sample)) < chances)
    return members, chances[members]


def _mark_unusual(vector: Vector, unusual: np.ndarray) -> None:
    """Raise each row's mark to its squared z-score, which for a level is the inverse of the level's share."""
    if isinstance(vector, Levels):
        counts = np.bincount(vector.codes + 1)
        if len(unusual) > _ORDINARY * counts[counts > 0].min():
            np.maximum(unusual, (len(unusual) / np.maximum(counts, 1))[vector.codes + 1], out=unusual)
        return
    for column in np.atleast_2d(vector.T):
        glimpse = column[:: max(1, len(column) // 2000)]
        centre = glimpse.mean()
        variance = glimpse.var()
        if max(column.max() - centre, centre - column.min()) ** 2 > _ORDINARY * variance:
            squares = (column - column.mean()) ** 2
            np.fmax(unusual, squares / (squares.mean() or 1.0), out=unusual)
