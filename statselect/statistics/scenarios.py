"""What a model predicts, on average over its rows, when some variables are set to given values in every row.

Only the terms that use those variables change. If those terms use no other variable, they are built for one row and
stand for all. The uncertainty of an average is that of the linear predictor at the average's gradient.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from statselect.design.samples.rows import RowSample
from statselect.design.terms.encoder import Encoder
from statselect.fitting.analysis import Analysis, kept
from statselect.fitting.fit import Fit
from statselect.formula.terms import Expression
from statselect.formula.values import Levels, Vector, as_levels, as_numbers, is_missing
from statselect.statistics.variables import Variable

# Beyond these, an average is over rows that are spread evenly through the range of the predictions.
_MOST_ROWS = 20_000
_LEAST_ROWS = 200
_MOST_WORK = 3e8
_VALUES_AT_ONCE = 2**21
# A relation among the columns is broken if it misses by this share of its parts.
BREACH = 1e-6


@dataclass(frozen=True)
class Averages:
    """For each scenario: the average, NaN if the data cannot determine it, and its gradient as `slope` × [1, `x`]."""

    value: np.ndarray
    slope: np.ndarray
    # A row for each estimated column.
    x: np.ndarray
    # How far the average breaks each relation that the columns obey in the data, a row for each.
    breach: np.ndarray


@kept
def linear_predictor(analysis: Analysis) -> np.ndarray:
    return analysis.fit.rows.predictor(analysis.fit.model)


@dataclass(frozen=True)
class Scenarios:
    """`points` has a row for each of the `variables`, and a column for each scenario."""

    analysis: Analysis
    variables: list[Variable]
    points: np.ndarray

    @property
    def fit(self) -> Fit:
        return self.analysis.fit

    @cached_property
    def _names(self) -> set[str]:
        return {each.name for each in self.variables}

    @cached_property
    def terms(self) -> list[int]:
        return sorted({term for name in self._names for term in self.fit.terms_using(name).tolist()})

    @cached_property
    def columns(self) -> np.ndarray:
        return self.fit.design.layout.blocks.columns(self.terms)

    @cached_property
    def _encoder(self) -> Encoder:
        return self.fit.design.encoder.only(self.terms)

    @cached_property
    def _offsets(self) -> list[Expression]:
        return [each for each in self.fit.design.formula.offsets if self._names & set(each.columns)]

    @cached_property
    def partners(self) -> list[str]:
        """The other variables of the terms that change."""
        used = (name for each in [*self._encoder.expressions, *self._offsets] for name in each.columns)
        return [name for name in dict.fromkeys(used) if name not in self._names]

    def own_part(self, rows: RowSample) -> np.ndarray:
        """What the terms that change give to the linear predictor of some rows as they are."""
        own = replace(self.fit.model, intercept=np.zeros(()), slopes=np.zeros(rows.width))
        own.slopes[self.columns] = self.fit.model.slopes[self.columns]
        if not own.slopes.any() and not self._offsets:
            return np.zeros(len(rows))
        columns = {name: rows.variable(name) for name in [*self._names, *self.partners]}
        return rows.predictor(own) - rows.offset + self._offset(columns, len(rows))

    def averages(self, linear: bool) -> Iterator[Averages]:
        """Of the predictions or, if `linear`, of the part of the linear predictor that changes.

        They come some scenarios at a time, since a factor of many levels has as many scenarios as columns.
        """
        fit = self.fit
        rows, weights, rest = self._rows(linear)
        for x, offset in self._blocks(rows):
            predictor = np.tensordot(fit.model.slopes[self.columns], x, 1) + offset + rest
            means = predictor if linear else fit.family.mean(predictor)
            # How far each average moves with each row's linear predictor.
            pulls = weights * (np.ones_like(means) if linear else fit.family.mean_slope(means))
            slope = pulls.sum(axis=1)
            pulls /= np.where(slope > 0, slope, 1.0)[:, None]
            gradient = np.zeros((rows.width, len(slope)))
            gradient[self.columns] = np.einsum("kvn,vn->kv", x, pulls) if self.partners else x[..., 0]
            if not linear:
                self._add_other_columns(gradient, rows, pulls)
            yield Averages(means @ weights, slope, gradient[fit.estimates.columns], self._breach(gradient))

    def _add_other_columns(self, gradient: np.ndarray, rows: RowSample, pulls: np.ndarray) -> None:
        others = np.setdiff1d(self._used_columns, self.columns)
        start = 0
        for chunk in rows.chunked(8192) if len(others) else ():
            gradient[others] += chunk.compact_columns(others) @ pulls[:, start : start + len(chunk)].T
            start += len(chunk)

    @property
    def _used_columns(self) -> np.ndarray:
        return np.union1d(self.fit.estimates.columns, self.fit.estimates.aliases)

    @cached_property
    def _relations(self) -> np.ndarray:
        """Each row times [1, design columns] is zero in the data. It is scaled by the sizes of its parts."""
        estimates = self.fit.estimates
        relations = np.zeros((len(estimates.aliases), 1 + self.fit.rows.width))
        if not len(relations):
            return relations
        relations[:, np.append(0, 1 + estimates.columns)] = estimates.relations
        relations[np.arange(len(relations)), 1 + estimates.aliases] = -1
        sample = self.fit.candidates.sample
        spreads = sample.cross_products.norms()[1] / np.sqrt(sample.total_weight)
        sizes = np.abs(relations) @ np.append(1.0, spreads[:-1])
        return relations / np.where(sizes > 0, sizes, 1.0)[:, None]

    def _breach(self, x: np.ndarray) -> np.ndarray:
        return self._relations[:, :1] + self._relations[:, 1:] @ x

    def _rows(self, linear: bool) -> tuple[RowSample, np.ndarray, np.ndarray | float]:
        """The rows to average over, their shares, and the part of their linear predictor that does not change."""
        rows = self.fit.rows
        if linear and not self.partners:
            return rows.subset(slice(1)), np.ones(1), 0.0
        weights = rows.case_weights
        rest = linear_predictor(self.analysis) - self.own_part(rows)
        members = self._comparable_rows()
        width = len(self.columns) if self.partners else 1 + len(self._used_columns) / 50
        most = int(np.clip(_MOST_WORK / self.points.shape[1] / max(width, 1), _LEAST_ROWS, _MOST_ROWS))
        if len(members) > most:
            members, weights = _evenly_spread(members, rest[members], weights[members], most)
        else:
            weights = weights[members]
        return rows.subset(members), weights / weights.sum(), 0.0 if linear else rest[members]

    def _comparable_rows(self) -> np.ndarray:
        """Where the columns are aliased, the rows that the model can score in most of the scenarios, and in the same.

        A house with no basement has no prediction for a basement of good quality, and a student of a kind that was
        never seen in one age group has none for that group.
        """
        rows = self.fit.rows
        own = self._relations[:, 1 + self.columns]
        everything = np.arange(len(rows))
        if not len(own := own[own.any(axis=1)]):
            return everything
        most = int(max(_MOST_WORK / self.points.shape[1] / max(own.shape), _LEAST_ROWS))
        members = everything[:: -(-len(rows) // most)]
        some = rows.subset(members)
        weights = rows.case_weights[members]
        as_they_are = (own @ some.some_columns(self.columns))[:, None]
        scorable = np.vstack(
            [(np.abs(np.tensordot(own, x, 1) - as_they_are) < BREACH).all(axis=0) for x, _ in self._blocks(some)]
        )
        common = scorable[scorable @ weights >= weights.sum() / 2].all(axis=0)
        return members[common] if common.any() else everything

    def _blocks(self, rows: RowSample) -> Iterator[tuple[np.ndarray, np.ndarray | float]]:
        """Some scenarios at a time, with the changing columns by scenario and row, and the changing offsets."""
        n_rows = len(rows) if self.partners else 1
        partners = {name: rows.variable(name) for name in self.partners}
        size = max(1, _VALUES_AT_ONCE // max(n_rows * len(self.columns), len(rows), rows.width))
        for start in range(0, self.points.shape[1], size):
            points = self.points[:, start : start + size]
            count = points.shape[1]
            columns = {name: column[np.tile(np.arange(n_rows), count)] for name, column in partners.items()}
            for variable, own in zip(self.variables, points, strict=True):
                columns[variable.name] = variable.vector(np.repeat(own, n_rows))
            x = self._encoded(columns, count * n_rows).reshape(-1, count, n_rows)
            offset = np.reshape(self._offset(columns, count * n_rows), (count, n_rows)) if self._offsets else 0.0
            yield x, offset

    def _offset(self, columns: dict[str, Vector], count: int) -> np.ndarray | float:
        evaluator = self._encoder.evaluator
        return sum((as_numbers(evaluator.vector(each.node, columns, count)) for each in self._offsets), 0.0)

    def _encoded(self, columns: dict[str, Vector], count: int) -> np.ndarray:
        """NaN where a value is one that the formula cannot take."""
        encoder = self._encoder
        vectors = []
        unknown = np.zeros(count, dtype=bool)
        for index, expression in enumerate(encoder.expressions):
            vector = encoder.evaluator.vector(expression.node, columns, count)
            if index in encoder.level_sets:
                vector = encoder.level_sets[index].code(as_levels(vector))
            elif not isinstance(vector, Levels) and is_missing(vector).any():
                vector = encoder.patched(index, vector, columns, self.fit.rows.fills)
            unknown |= is_missing(vector)
            vectors.append(vector)
        x = np.empty((len(self.columns), count))
        with np.errstate(invalid="ignore"):
            encoder.fill(vectors, slice(None), x)
        x[:, unknown | ~np.isfinite(x).all(axis=0)] = np.nan
        return x


def _evenly_spread(members: np.ndarray, key: np.ndarray, weights: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
    """Rows at equal steps of weight along `key`, and how often each is taken."""
    order = np.argsort(key)
    passed = np.cumsum(weights[order])
    taken = order[np.searchsorted(passed, (np.arange(count) + 0.5) / count * passed[-1])]
    return np.unique(members[taken], return_counts=True)
