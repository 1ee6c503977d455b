"""Some of a design's rows, in memory: a training set, a held-out set, or all of them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from statselect.design.rows.coded import Rows
from statselect.design.rows.weights import COUNTED
from statselect.design.samples.reduction import Reduction, as_slice
from statselect.design.terms.coded import FEWEST_CODED
from statselect.design.terms.encoder import Encoder, Fills
from statselect.design.terms.hierarchy import Layout
from statselect.formula.transforms import quantiles
from statselect.formula.values import Levels, Vector
from statselect.numerics.absorbed import AbsorbedProducts, WideFactor
from statselect.numerics.coded_matrix import Coded, CodedMatrix
from statselect.numerics.cross_products import CrossProducts
from statselect.numerics.indicators import Indicators
from statselect.numerics.linear_model import LinearModel
from statselect.numerics.matrix import Dense, Matrix
from statselect.runtime import in_threads

# A design with up to this many values is built once, and its samples are slices of it.
_KEPT_WHOLE = 2**23
# With fewer rows, narrow factors are quicker as dummies.
_ROWS_WORTH_CODING = 8192
_ROWS_WORTH_COUNTING = 2048


@dataclass(frozen=True)
class RowSample:
    encoder: Encoder
    layout: Layout
    rows: Rows
    positions: np.ndarray
    # The numeric expressions with gaps, and what fills them: learnt from these rows, or from the training rows.
    imputed: tuple[int, ...] = ()
    borrowed_fills: Fills | None = None
    # For held-out rows, the level that stands in for each level of a factor.
    stand_ins: dict[int, np.ndarray] | None = None
    # A quicker way to the cross-products than reading the rows, which may give None.
    shortcut: Callable[[], CrossProducts | None] | None = None
    # The whole design, a row of this for each row of the data.
    whole: np.ndarray | None = None
    # Where the sample has only some of each row's counted cases: their number, and their mean response.
    own_weights: np.ndarray | None = None
    own_y: np.ndarray | None = None
    # For held-out rows, those that the model was fitted to.
    training: "RowSample | None" = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "whole": None, "shortcut": None}

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def width(self) -> int:
        return int(self.layout.blocks.starts[-1])

    @property
    def weight_type(self) -> str:
        return self.rows.weight_type

    @cached_property
    def y(self) -> np.ndarray:
        return self.rows.y[self.positions] if self.own_y is None else self.own_y

    @cached_property
    def weights(self) -> np.ndarray:
        if self.own_weights is not None:
            return self.own_weights
        return np.ones(len(self)) if self.rows.weights is None else self.rows.weights[self.positions]

    @cached_property
    def total_weight(self) -> float:
        return float(len(self) if self.rows.weights is None else self.weights.sum())

    @property
    def counts(self) -> np.ndarray | None:
        """The cases that each row stands for, if the weights count them."""
        return self.weights if self.weight_type in COUNTED else None

    @property
    def case_weights(self) -> np.ndarray:
        """What an average over the rows is weighted by. A precise row is still one case."""
        return np.ones(len(self)) if self.weight_type == "precision" else self.weights

    @cached_property
    def offset(self) -> np.ndarray:
        return np.zeros(len(self)) if self.rows.offset is None else self.rows.offset[self.positions]

    @property
    def groups(self) -> np.ndarray | None:
        return None if self.rows.groups is None else self.rows.groups[self.positions]

    @property
    def times(self) -> np.ndarray | None:
        return None if self.rows.times is None else self.rows.times[self.positions]

    @cached_property
    def extras(self) -> dict[str, np.ndarray]:
        return {name: values[self.positions] for name, values in self.rows.extras.items()}

    def variable(self, name: str) -> Vector:
        """A column of the data in these rows, gaps and all."""
        return self.rows.columns[name][self.positions]

    @cached_property
    def cross_products(self) -> CrossProducts:
        known = self.shortcut() if self.shortcut else None
        return (known or self._read_products()).with_coarse(self.layout.coarse)

    def _read_products(self) -> CrossProducts:
        if self.encoder.widest_factor is not None:
            return self._absorbed_products(*self.encoder.widest_factor)
        counting = self.keeps_codes and len(self) > self.width
        if counting and (whole := self._reduction(None, None).by_counting()):
            return CrossProducts(whole.within, whole.mean, float(whole.weights[0]), len(self))
        return CrossProducts.merged(in_threads(self._products_of, self._chunks(chunk_rows(self.width))))

    def _absorbed_products(self, term: int, index: int, coding: Indicators) -> AbsorbedProducts:
        codes = self._vectors[index].codes[self._selector].astype(np.intp, copy=False)
        reduction = self._reduction(term, Coded(codes, coding.n_levels))
        others = self.width - len(coding)
        counted = reduction.by_counting() if len(self) >= max(_ROWS_WORTH_COUNTING, 2 * others) else None
        levelled = counted or reduction.from_columns(max(chunk_rows(others), 4 * coding.n_levels))
        return AbsorbedProducts(WideFactor(term, coding, int(self.layout.blocks.starts[term])), levelled)

    def _reduction(self, without: int | None, factor: Coded | None) -> Reduction:
        y = self.y if self.rows.offset is None else self.y - self.offset
        plan = self.encoder.plan(self._vectors, without)
        products = self.encoder.products(without)
        return Reduction(plan, products, self._vectors, self.positions, y, self._given_weights(), factor)

    def _given_weights(self, part: slice = slice(None)) -> np.ndarray | None:
        return None if self.rows.weights is None else self.weights[part]

    @cached_property
    def _selector(self) -> np.ndarray | slice:
        return as_slice(self.positions)

    def subset(
        self, members: np.ndarray | slice, shortcut: Callable[[], CrossProducts | None] | None = None
    ) -> "RowSample":
        return replace(
            self,
            positions=self.positions[members],
            shortcut=shortcut,
            own_weights=None if self.own_weights is None else self.own_weights[members],
            own_y=None if self.own_y is None else self.own_y[members],
        )

    def cases(self) -> np.ndarray:
        """Each row's counted cases: one line of counts, or for trials a line of failures and a line of successes."""
        counts = self.weights.round().astype(np.int64)
        if self.weight_type != "trials":
            return counts[None]
        successes = (self.y * counts).round().astype(np.int64)
        return np.array([counts - successes, successes])

    def with_cases(self, cases: np.ndarray) -> "RowSample":
        """The sample that has only some of `cases()`."""
        counts = cases.sum(axis=0)
        members = np.flatnonzero(counts)
        y = cases[1, members] / counts[members] if len(cases) == 2 else self.y[members]
        return replace(self.subset(members), own_weights=counts[members].astype(float), own_y=y)

    def for_resampling(self) -> "RowSample":
        """The same rows, with the design built once if it is small and the same in every fold."""
        if (
            self.whole is not None
            or self.imputed
            or self.encoder.is_wide
            or len(self.rows.y) * self.width > _KEPT_WHOLE
        ):
            return self
        whole = np.empty((len(self.rows.y), self.width + 1))
        whole[self.rows.used] = replace(self, positions=self.rows.used, own_weights=None, own_y=None).columns().T
        return replace(self, whole=whole, shortcut=partial(self.__dict__.get, "cross_products"))

    def as_seen_by(self, training: "RowSample") -> "RowSample":
        """These rows with the training rows' fills, and their commonest level for each level that they lack."""
        stand_ins = {
            index: stand_in
            for index in self.encoder.level_sets
            if (stand_in := stand_in_levels(training.level_counts(index))) is not None
        }
        fills = training.fills if self.imputed else None
        return replace(self, stand_ins=stand_ins or None, borrowed_fills=fills, shortcut=None, training=training)

    def level_counts(self, index: int) -> np.ndarray:
        levels = self.rows.vectors[index]
        assert isinstance(levels, Levels)
        return np.bincount(levels.codes[self.positions], self.counts, len(levels.labels)).astype(np.int64)

    @cached_property
    def fills(self) -> Fills:
        expressions = self.encoder.expressions
        return self.borrowed_fills or self.typical_values(
            {name for i in self.imputed for name in expressions[i].columns}
        )

    def typical_values(self, names: Iterable[str]) -> Fills:
        """The median or the commonest level of some columns."""
        fills: dict[str, float | str] = {}
        for name in names:
            column = self.rows.columns[name]
            here = column[self.positions]
            if isinstance(here, Levels):
                fills[name] = here.labels[int(np.bincount(here.codes + 1, self.counts, 2)[1:].argmax())]
            elif self.counts is not None and (known := ~np.isnan(here)).any():
                fills[name] = quantiles((here[known], self.counts[known]), np.array(0.5)).item()
            else:
                # A fold in which the column is empty gets a constant, whose value then does not matter.
                fills[name] = float(np.nanmedian(column if np.isnan(here).all() else here))  # type: ignore[arg-type]
        return fills

    @cached_property
    def _vectors(self) -> list[Any]:
        vectors: list[Any] = list(self.rows.vectors)
        for index in self.imputed:
            vectors[index] = self.encoder.imputed(index, vectors[index], self.rows.columns, self.fills)
        for index, stand_in in (self.stand_ins or {}).items():
            vectors[index] = replace(vectors[index], codes=stand_in[vectors[index].codes])
        return vectors

    def columns(self, part: slice = slice(None)) -> np.ndarray:
        """A fresh array with a row for each design column, and a last one for the response less its offset."""
        positions = self.positions[part]
        if self.whole is not None and not self.stand_ins and self.own_y is None:
            return self.whole[positions].T
        rows = as_slice(positions)
        out = np.empty((self.width + 1, len(positions)))
        self.encoder.fill(self._vectors, rows, out)
        out[-1] = self.rows.y[rows] if self.own_y is None else self.own_y[part]
        if self.rows.offset is not None:
            out[-1] -= self.rows.offset[rows]
        return out

    def some_columns(self, columns: np.ndarray) -> np.ndarray:
        """A row for each of some design columns. Only their terms are built."""
        if self.whole is not None and not self.stand_ins:
            return self.whole[self.positions].T[columns]
        x = self.compact_columns(columns)
        return x if isinstance(x, np.ndarray) else x.toarray()

    def compact_columns(self, columns: np.ndarray) -> Any:
        """`some_columns`, as a sparse array if some are a wide factor's."""
        blocks = self.layout.blocks
        terms = np.unique(blocks.owner[columns])
        built = blocks.columns(terms)
        x = self.encoder.of_terms(terms).columns(self._vectors, self._selector, len(self), len(built))
        return x if np.array_equal(built, columns) else x[np.searchsorted(built, columns)]

    def matrix(self, centre: np.ndarray, spread: np.ndarray) -> Matrix:
        """The design columns, centred and scaled, and a column of ones. Factors stay codes where that is quicker."""
        if not self.keeps_codes:
            return Dense.standardised(self.columns(), centre, spread)
        return self.coded_matrix(centre, spread)

    def coded_matrix(self, centre: np.ndarray, spread: np.ndarray) -> CodedMatrix:
        plan = self.encoder.plan(self._vectors)
        return plan.standardised(self._vectors, self._selector, len(self), centre, spread)

    @property
    def keeps_codes(self) -> bool:
        return self.encoder.is_wide or (self.encoder.most_dummies >= FEWEST_CODED and len(self) >= _ROWS_WORTH_CODING)

    def chunked(self, size: int | None = None) -> Iterator["RowSample"]:
        """These rows in parts of some size, or else small enough to build every column of."""
        for part in self._chunks(size or chunk_rows(self.width)):
            chunk = self.subset(part)
            chunk.__dict__["_vectors"] = self._vectors
            yield chunk

    def predictors(self, models: LinearModel) -> Iterator[tuple["RowSample", np.ndarray]]:
        """One chunk of the rows at a time, with its linear predictor under a model, or under each of a batch."""
        used = models.columns
        if not self.keeps_codes:
            for chunk in self.chunked():
                yield chunk, models.predictor(chunk.some_columns(used), used) + chunk.offset
            return
        terms = np.unique(self.layout.blocks.owner[used])
        plan = self.encoder.of_terms(terms).plan(self._vectors)
        slopes = models.slopes[..., self.layout.blocks.columns(terms)]
        ones = np.ones_like(models.intercept)[..., None]
        coefficients = np.concatenate([slopes, ones, models.intercept[..., None]], axis=-1)
        for chunk in self.chunked(chunk_rows(len(plan.built_columns))):
            yield chunk, plan.matrix(self._vectors, chunk._selector, chunk.offset).combine(coefficients)

    def predictor(self, models: LinearModel) -> np.ndarray:
        return np.concatenate([predictor for _, predictor in self.predictors(models)], axis=-1)

    def _chunks(self, size: int) -> list[slice]:
        return [slice(start, start + size) for start in range(0, max(len(self), 1), size)]

    def _products_of(self, part: slice) -> CrossProducts:
        return CrossProducts.of(self.columns(part), self._given_weights(part))


def chunk_rows(width: int) -> int:
    """Enough rows to dwarf the cost of factorising their cross-products, and few enough to stay in cache."""
    return max(8192, min(32 * width, 2**24 // (width + 1)), 2 * width)


def stand_in_levels(counts: np.ndarray) -> np.ndarray | None:
    return None if counts.all() else np.where(counts > 0, np.arange(len(counts)), counts.argmax())
