"""Cross-products with the widest factor absorbed, in a size that grows with its levels and not with their square.

A model that holds a factor fits each level's mean exactly, so the other columns matter only as they vary within levels
(Frisch, Waugh and Lovell). Each level's weight and means, and a root of what varies within, therefore say everything.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from statselect.numerics.coded_matrix import Coded
from statselect.numerics.cross_products import CrossProducts, centre, compress
from statselect.numerics.indicators import Indicators


@dataclass(frozen=True)
class WideFactor:
    """A term, its coding, and the first of its design columns."""

    term: int
    coding: Indicators
    start: int

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + len(self.coding))

    def owns(self, columns: np.ndarray) -> np.ndarray:
        return (columns >= self.span.start) & (columns < self.span.stop)

    def among_others(self, columns: np.ndarray) -> np.ndarray:
        """The places that other design columns have once the factor's are taken out."""
        return np.where(columns < self.start, columns, columns - len(self.coding))

    def spliced(self, others: np.ndarray, own: np.ndarray) -> np.ndarray:
        """Values for the other columns and for the factor's, in the design's order along the last axis."""
        return np.concatenate([others[..., : self.start], own, others[..., self.start :]], axis=-1)


@dataclass(frozen=True)
class Levelled:
    """The other columns of [X y], by level."""

    weights: np.ndarray
    mean: np.ndarray
    # Each level's means less `mean`, which keeps the digits of large numbers. An absent level has zeros.
    deviations: np.ndarray
    within: np.ndarray
    rows: int
    # A root of all the variation, where it was quicker to find along with the rest.
    overall: np.ndarray | None = None

    @classmethod
    def of(cls, columns: np.ndarray, factor: Coded, weights: np.ndarray | None) -> "Levelled":
        """Reduce a block with a row for each column. The block is overwritten."""
        mean = centre(columns, weights)
        totals = factor.sums(weights).astype(float)
        by_row = np.ascontiguousarray(columns.T)
        deviations = np.zeros((factor.n_levels, len(columns)))
        # The second pass removes the rounding of the first, which would pass for variation.
        for _ in range(2):
            shift = per_weight(factor.indicators(weights) @ by_row, totals)
            by_row -= shift[factor.codes]
            deviations += shift
        if weights is not None:
            by_row *= np.sqrt(weights)[:, None]
        return cls(totals, mean, deviations, compress(by_row), len(by_row))

    @classmethod
    def merged(cls, parts: Sequence["Levelled"]) -> "Levelled":
        first = parts[0].mean
        totals = np.sum([part.weights for part in parts], axis=0)
        present = [np.flatnonzero(part.weights) for part in parts]
        means = [part.deviations[own] + (part.mean - first) for part, own in zip(parts, present, strict=True)]
        sums = np.zeros_like(parts[0].deviations)
        for part, own, own_means in zip(parts, present, means, strict=True):
            sums[own] += part.weights[own, None] * own_means
        level_means = per_weight(sums, totals)
        for part, own, own_means in zip(parts, present, means, strict=True):
            own_means -= level_means[own]
            own_means *= np.sqrt(part.weights[own, None])
        shift = sums.sum(axis=0) / totals.sum()
        within = compress(np.vstack([*(part.within for part in parts), *means]))
        deviations = (level_means - shift) * (totals > 0)[:, None]
        return cls(totals, first + shift, deviations, within, sum(part.rows for part in parts))

    def pooling(self, levels: np.ndarray) -> CrossProducts:
        """The cross-products, about `mean`, if some levels share the intercept and the rest have their own."""
        weights = self.weights[levels]
        deviations = self.deviations[levels]
        total = float(weights.sum())
        shift = weights @ deviations / (total or 1.0)
        between = np.sqrt(weights)[:, None] * (deviations - shift)
        root = compress(np.vstack([self.within, between])) if len(levels) > 1 else self.within
        return CrossProducts(root, shift, total, self.rows)


def per_weight(sums: np.ndarray, totals: np.ndarray) -> np.ndarray:
    return sums / np.where(totals > 0, totals, 1.0)[:, None]


class AbsorbedProducts(CrossProducts):
    """They serve wherever plain ones do. Only `root` has a size of levels squared, and it is made on request."""

    def __init__(
        self, factor: WideFactor, levelled: Levelled, coarse: np.ndarray | None = None, intercept: bool = True
    ) -> None:
        self.factor = factor
        self.levelled = levelled
        self.coarse = coarse
        self.intercept = intercept
        self.about_zero = not intercept
        self.rows = levelled.rows
        self.weight = float(levelled.weights.sum())
        self._shares = levelled.weights[factor.coding.levels] / (self.weight or 1.0)
        self.mean = factor.spliced(levelled.mean, self._shares) * intercept

    def __repr__(self) -> str:
        return f"<AbsorbedProducts of {self.rows} rows>"

    @cached_property
    def root(self) -> np.ndarray:  # type: ignore[override]
        levelled = self.levelled
        present = np.flatnonzero(self.levelled.weights)
        dummies = self.factor.coding.take(present, axis=1).T - self._shares * self.intercept
        means = levelled.deviations[present] + (0 if self.intercept else levelled.mean)
        between = np.sqrt(levelled.weights[present, None]) * self.factor.spliced(means, dummies)
        within = self.factor.spliced(levelled.within, np.zeros((len(levelled.within), len(self._shares))))
        return np.vstack([between, within])

    @cached_property
    def pooled(self) -> CrossProducts:
        """Of the other columns, for the models that lack the factor."""
        levelled = self.levelled
        root = levelled.pooling(np.flatnonzero(levelled.weights)).root if levelled.overall is None else levelled.overall
        coarse = None if self.coarse is None else np.delete(self.coarse, self.factor.span)
        return CrossProducts(root, levelled.mean, self.weight, self.rows, coarse).about(self.intercept)

    def beside(self, bare: np.ndarray) -> CrossProducts:
        """Of the other columns, for the models that have a column for every level but the `bare` ones."""
        products = self.levelled.pooling(bare)
        products = replace(products, mean=products.mean + self.levelled.mean, coarse=self.pooled.coarse)
        return replace(products.about(self.intercept), former_norms=self.pooled.norms())

    def about(self, intercept: bool) -> "AbsorbedProducts":
        return self if intercept else AbsorbedProducts(self.factor, self.levelled, self.coarse, intercept)

    def with_coarse(self, coarse: np.ndarray | None) -> "AbsorbedProducts":
        return self if coarse is None else AbsorbedProducts(self.factor, self.levelled, coarse, self.intercept)

    def take(self, columns: np.ndarray) -> CrossProducts:
        columns = np.asarray(columns, dtype=np.intp)
        if not self.factor.owns(columns).any():
            return self.pooled.take(self.factor.among_others(columns))
        plain = CrossProducts(self.root, self.mean, self.weight, self.rows, self.coarse, about_zero=self.about_zero)
        return plain.take(columns)

    def condensed(self, columns: np.ndarray) -> tuple[CrossProducts, np.ndarray]:
        """The other columns' means span only a few directions among the levels, and those stand in for the factor."""
        own = self.factor.owns(columns)
        levelled = self.levelled
        if not own.any():
            return self.take(columns), columns
        others = self.factor.among_others(columns[~own])
        coded = self.factor.coding.any(axis=0) | self.intercept
        means = levelled.deviations + (0 if self.intercept else levelled.mean)
        between = compress(np.sqrt(levelled.weights[coded, None]) * means[coded][:, np.append(others, -1)])
        root = np.vstack([between, self.beside(np.flatnonzero(~coded)).take(others).root])
        count = len(between)
        place = int(own.argmax())
        at = np.full(count, place)
        pooled = self.pooled.take(others)
        coarse = None if pooled.coarse is None else np.insert(pooled.coarse, at, False)
        root = np.insert(root, at, np.eye(len(root), count), axis=1)
        kept = np.insert(columns[~own], at, np.resize(columns[own], count))
        return replace(pooled, root=root, mean=np.insert(pooled.mean, at, 0.0), coarse=coarse), kept

    def norms(self) -> tuple[np.ndarray, np.ndarray]:
        raw = np.sqrt(self.weight * self._shares)
        centred = raw * np.sqrt(np.maximum(1 - self._shares * self.intercept, 0))
        others = self.pooled.norms()
        return self.factor.spliced(others[0], centred), self.factor.spliced(others[1], raw)

    def times(self, values: np.ndarray) -> np.ndarray:
        levelled = self.levelled
        factor = self.factor
        others = np.delete(values, factor.span)
        means = levelled.deviations if self.intercept else levelled.deviations + levelled.mean
        between = means @ others
        between[factor.coding.levels] += values[factor.span]
        if self.intercept:
            between -= levelled.weights @ between / self.weight
        between *= levelled.weights
        within = (levelled.within @ others) @ levelled.within
        return factor.spliced(within + between @ means, between[factor.coding.levels])

    def squared_lengths(self, constants: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        levelled = self.levelled
        factor = self.factor
        others = np.delete(coefficients, factor.span, axis=1)
        within = levelled.within @ others.T
        between = levelled.deviations @ others.T + (constants + others @ levelled.mean)
        between[factor.coding.levels] += coefficients[:, factor.span].T
        return np.einsum("ij,ij->j", within, within) + levelled.weights @ between**2

    def _stacked(self, parts: Sequence[CrossProducts]) -> "AbsorbedProducts":
        levelled = [part.levelled for part in parts if isinstance(part, AbsorbedProducts)]
        assert len(levelled) == len(parts)
        return AbsorbedProducts(self.factor, Levelled.merged(levelled))
