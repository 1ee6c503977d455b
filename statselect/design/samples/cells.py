"""Many rows, dealt at random into cells and reduced to cross-products for each cell.

Folds, inner folds and half-samples are all unions of cells, so after one pass no resampling touches the rows.
The pass is the same for a frame in memory and for the partitions of a Dask frame.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from statselect.design.design import Design
from statselect.design.rows.coded import Rows, shuffled, thinned
from statselect.design.rows.weights import COUNTED
from statselect.design.samples.rows import RowSample, chunk_rows, stand_in_levels
from statselect.design.terms.encoder import Encoder
from statselect.design.terms.hierarchy import Layout
from statselect.numerics.coded_matrix import Coded
from statselect.numerics.cross_products import CrossProducts
from statselect.numerics.linear_model import LinearModel
from statselect.runtime import in_threads

SAMPLED_ROWS = 20_000
_LARGEST_CHUNK = 2**23
_ROWS_WORTH_COUNTING = 8192


@dataclass(frozen=True)
class Cells:
    products: list[CrossProducts]
    # For each factor, the rows of each level in each cell.
    level_counts: dict[int, np.ndarray]
    # The rows whose level could be absent from a training set.
    rare: RowSample | None = None

    @staticmethod
    def merged(parts: list["Cells"]) -> "Cells":
        products = [CrossProducts.merged(each) for each in zip(*(part.products for part in parts), strict=True)]
        return Cells(products, {i: np.sum([part.level_counts[i] for part in parts], 0) for i in parts[0].level_counts})


@dataclass(frozen=True)
class CellSample:
    layout: Layout
    cells: Cells
    members: np.ndarray
    weight_type: str
    stand_ins: dict[int, np.ndarray] | None = None

    def __len__(self) -> int:
        return sum(self.cells.products[cell].rows for cell in self.members)

    @property
    def total_weight(self) -> float:
        return sum(self.cells.products[cell].weight for cell in self.members)

    @cached_property
    def cross_products(self) -> CrossProducts:
        merged = CrossProducts.merged([self.cells.products[cell] for cell in self.members])
        return merged.with_coarse(self.layout.coarse)

    def subset(self, members: np.ndarray) -> "CellSample":
        return replace(self, members=self.members[members])

    def as_seen_by(self, training: "CellSample") -> "CellSample":
        stand_ins = {
            index: stand_in
            for index, counts in self.cells.level_counts.items()
            if (stand_in := stand_in_levels(counts[training.members].sum(axis=0))) is not None
        }
        return replace(self, stand_ins=stand_ins or None)

    def squared_errors(self, models: LinearModel) -> np.ndarray:
        errors = self.cross_products.squared_errors(models.intercept, models.slopes)
        if self.stand_ins and self.cells.rare:
            here = self.rows_in(self.cells.rare)
            errors -= replace(here, stand_ins=None).cross_products.squared_errors(models.intercept, models.slopes)
            errors += here.cross_products.squared_errors(models.intercept, models.slopes)
        return errors

    def rows_in(self, rows: RowSample) -> RowSample:
        """Those of some ranked rows that are in these cells."""
        assert rows.rows.ranks is not None
        cell = rows.rows.ranks[rows.positions] % len(self.cells.products)
        return replace(rows.subset(np.isin(cell, self.members)), stand_ins=self.stand_ins)


Sample = RowSample | CellSample


def n_cases(sample: Sample) -> int:
    """The observations that degrees of freedom are taken from: the rows, or the sum of their counts."""
    return round(sample.total_weight) if sample.weight_type in COUNTED else len(sample)


def effective_cases(sample: Sample) -> float:
    """The n of the likelihood and the criteria. For sampling weights it is Kish's."""
    return len(sample) if sample.weight_type == "precision" else sample.total_weight


@dataclass(frozen=True)
class _Dealer:
    encoder: Encoder
    layout: Layout
    n_rows: int
    n_groups: int | None
    seed: int

    def ranks(self, rows: Rows) -> np.ndarray:
        """The place in the shuffle of each used row, or of its group."""
        if rows.groups is not None and self.n_groups:
            return shuffled(self.n_groups, self.seed)[rows.groups[rows.used]]
        return shuffled(self.n_rows, self.seed, rows.start, rows.start + len(rows.used))

    def reduce(self, count: int, rows: Rows) -> Cells:
        sample = RowSample(self.encoder, self.layout, rows, rows.used)
        if count == 1:
            return Cells([sample.cross_products], {})
        cell = self.ranks(rows) % count
        if sample.keeps_codes and (self.encoder.is_wide or len(sample) > count * _ROWS_WORTH_COUNTING):
            products = in_threads(lambda members: sample.subset(members).cross_products, _members(cell, count))
        else:
            products = _products_by_chunk(sample, cell, count)
        counts = {}
        for index, level_set in self.encoder.level_sets.items():
            codes = rows.vectors[index].codes[rows.used]  # type: ignore[union-attr]
            counts[index] = Coded(cell, count).table(Coded(codes, len(level_set.labels)), None)
        return Cells(products, counts)

    def gather(self, design: Design, wanted: Callable[[Rows], np.ndarray]) -> RowSample:
        def of_partition(rows: Rows) -> Rows:
            chosen = wanted(rows)
            return rows.take(rows.used[chosen], self.ranks(rows)[chosen])

        rows = design.partitions.reduce(of_partition, Rows.joined)
        return RowSample(self.encoder, self.layout, rows, rows.used)


def _members(cell: np.ndarray, count: int) -> list[np.ndarray]:
    """The rows of each cell."""
    order = np.argsort(cell.astype(np.uint16), kind="stable")
    return np.split(order, np.cumsum(np.bincount(cell, minlength=count))[:-1])


def _products_by_chunk(sample: RowSample, cell: np.ndarray, count: int) -> list[CrossProducts]:
    """Each cell's cross-products, from rows that are read in their own order."""
    least = chunk_rows(sample.width)
    size = max(least, min(least * count, _LARGEST_CHUNK // (sample.width + 1)))

    def of_chunk(start: int) -> list[CrossProducts]:
        members = _members(cell[start : start + size], count)
        chunk = sample.subset(start + np.concatenate(members))
        edges = np.cumsum(list(map(len, members)))[:-1]
        weights = [None] * count if sample.rows.weights is None else np.split(chunk.weights, edges)
        return list(map(CrossProducts.of, np.split(chunk.columns(), edges, axis=1), weights))

    starts = range(0, max(len(sample), 1), size)
    so_far: list[list[CrossProducts]] = []
    # A few chunks at a time keeps memory level; their number is fixed so that rounding is too.
    for batch in range(0, len(starts), 8):
        by_cell = zip(*so_far, *in_threads(of_chunk, starts[batch : batch + 8]), strict=True)
        so_far = [in_threads(CrossProducts.merged, list(by_cell))]
    return so_far[0]


def dealer_for(design: Design, seed: int) -> _Dealer:
    return _Dealer(design.encoder, design.layout, design.n_rows, design.n_groups, seed)


def merging_pays(design: Design) -> bool:
    """Whether merging some 20 cells is quicker than counting their rows again. With a wide factor it may not be."""
    widest = design.encoder.widest_factor
    levels = 0 if widest is None else len(widest[2])
    others = len(design.column_names) - levels
    # In twentieths of a nanosecond, as measured: each level of each cell, against each row.
    return 20 * levels * others * (others + 200) < 3000 * design.n_rows


def cell_sample(design: Design, count: int, seed: int) -> CellSample:
    """All the design's rows, in `count` cells."""
    if ("cells", count, seed) not in design.cache:
        dealer = dealer_for(design, seed)
        cells = design.partitions.reduce(partial(dealer.reduce, count), Cells.merged)
        spread = {index: np.count_nonzero(counts, axis=0) for index, counts in cells.level_counts.items()}
        filled = np.flatnonzero([cross_products.rows for cross_products in cells.products])
        rare = {index: scarce for index in spread if (scarce := spread[index] <= max(1, len(filled) // 5)).any()}
        if rare:
            cells = replace(cells, rare=dealer.gather(design, partial(_has_level, rare)))
        design.cache["cells", count, seed] = CellSample(design.layout, cells, filled, design.weight_type)
    return design.cache["cells", count, seed]


def _has_level(levels: dict[int, np.ndarray], rows: Rows) -> np.ndarray:
    return np.any([wanted[rows.vectors[i].codes[rows.used]] for i, wanted in levels.items()], axis=0)  # type: ignore[union-attr]


def row_sample(design: Design, seed: int, ranked: bool = False) -> RowSample:
    """All the rows of a frame in memory, or a seeded sample of a Dask frame's."""
    dealer = dealer_for(design, seed)
    if "rows" not in design.cache:
        if design.partitions.distributed:
            total = design.n_rows
            sample = dealer.gather(
                design, lambda rows: thinned(total, SAMPLED_ROWS, seed, rows.start, rows.start + len(rows.used))
            )
        else:
            rows = design.partitions.parts[0]
            sample = RowSample(design.encoder, design.layout, rows, rows.used, tuple(design.imputed))
        design.cache["rows"] = sample
    sample = design.cache["rows"]
    if ranked and sample.rows.ranks is None:
        ranks = np.zeros(len(sample.rows.y), dtype=np.int64)
        ranks[sample.positions] = dealer.ranks(sample.rows)
        return replace(sample, rows=replace(sample.rows, ranks=ranks))
    return sample
