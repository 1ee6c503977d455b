"""A model fitted by maximum likelihood, which terms enter and leave.

Rank does not depend on the working weights, so a least-squares model of the same columns keeps track of it. One
Newton step towards each neighbouring model bounds that model's deviance, and a search fits only those that could win.
"""

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Self

import numpy as np

from statselect.numerics.blocks import Blocks
from statselect.numerics.cross_products import CrossProducts
from statselect.numerics.firth import firth
from statselect.numerics.fitter import Fitter, Maximum
from statselect.numerics.least_squares import LeastSquares
from statselect.numerics.linear_model import LinearModel
from statselect.numerics.neighbours import newton_steps
from statselect.numerics.newton import DEVIANCE_FLOOR

_FITS_KEPT = 32
# A Newton step that reaches further than this is a worse start than none.
_USEFUL_REACH = 5
# A bound is lowered by this share of the deviance, for rounding.
_ROUNDING = 1e-9
_RIDGE = 1e-7


class GeneralisedLinear:
    floor = DEVIANCE_FLOOR

    def __init__(
        self,
        fitter_for: Callable[[np.ndarray, np.ndarray], Fitter],
        cross_products: CrossProducts,
        blocks: Blocks,
        intercept: bool,
    ) -> None:
        """`fitter_for` takes the centre and the spread by which the design columns are to be standardised."""
        cross_products = cross_products.about(intercept)
        self.blocks = blocks
        self.ranks = LeastSquares(cross_products, blocks)
        self.centre = cross_products.mean[:-1]
        self.spread = self.ranks.basis.scale[:-1] / np.sqrt(cross_products.weight)
        self.fitter = fitter_for(self.centre, self.spread)
        self._ones = np.array([len(self.centre)] if intercept and self.fitter.objective.has_intercept else [], np.intp)
        self.maximum = self.fitter.maximum(self._ones)
        # Shared with copies of this model.
        self._fits: dict[bytes, Maximum] = {}
        # For each term that `trials` has priced, the columns and the step that lead towards its model.
        self._steps: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self.deviance = self.maximum.deviance
        self.df = 0

    @property
    def terms(self) -> np.ndarray:
        return self.ranks.terms

    @terms.setter
    def terms(self, terms: np.ndarray) -> None:
        self.ranks.terms = terms

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin.ranks = self.ranks.copy()
        return twin

    def add(self, terms: list[int] | np.ndarray) -> None:
        self.ranks.add(terms)
        self._refit(terms)

    def remove(self, terms: list[int] | np.ndarray) -> None:
        self.ranks.remove(terms)
        self._refit(terms)

    def trial(self, term: int) -> tuple[float, int]:
        if self.terms[term]:
            ranks = self.ranks.copy()
            ranks.remove([term])
            active = ranks.basis.active
        else:
            active = np.append(self.ranks.basis.active, self.ranks.entering_columns(term)[0])
        return self._fit(active, term).deviance, len(active)

    def trials(self, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        df = self.ranks.trials(terms)[1]
        exact = df == self.df
        # A smaller model never fits better, and a larger one might fit exactly.
        deviance = np.where(exact | self.terms[terms], self.deviance, self.floor)
        for batch in self._batches(terms, np.flatnonzero(~exact)):
            falls = self._greatest_falls(terms[batch], df[batch] - self.df)
            deviance[batch] = np.fmax(deviance[batch], self.deviance * (1 - _ROUNDING) - falls)
        return deviance, df, exact

    def fitted(self) -> LinearModel:
        parameters = self.parameters()
        slopes = parameters[: len(self.centre)] / self.spread
        intercept = parameters[len(self.centre)] - self.centre @ slopes
        return LinearModel.of(intercept, slopes, self.fitter.nuisance(parameters))

    def parameters(self) -> np.ndarray:
        """For the standardised columns: those of maximum likelihood, or Firth's if those are infinite."""
        maximum = self.maximum
        if maximum.runaway is None:
            return maximum.parameters
        if "firth" not in maximum.notes:
            maximum.notes["firth"] = firth(self.fitter, maximum)
        return maximum.notes["firth"]

    def polish(self) -> None:
        """Make the fit as precise as its estimates deserve."""
        self.maximum = self.fitter.polished(self.maximum)

    def covariance_root(self, columns: np.ndarray) -> np.ndarray:
        """A root of the inverse information, for the predictor at the centre and then the slopes of `columns`."""
        used = self.maximum.used
        root = np.zeros((len(self.centre) + 1, len(columns) + 1))
        root[used, : len(used)] = self.fitter.covariance_root(self.maximum, self.parameters())
        return np.vstack([root[-1], root[columns] / self.spread[columns, None]])

    def runaway_columns(self) -> np.ndarray:
        """The columns whose maximum likelihood estimates are infinite, with -1 for the intercept."""
        maximum = self.maximum
        if maximum.runaway is None:
            return np.empty(0, dtype=np.intp)
        heading = np.zeros(len(self.centre) + 1)
        heading[maximum.used] = maximum.runaway
        moves = np.abs(heading)
        moves[-1] = len(self._ones) * abs(heading[-1] - heading[:-1] @ (self.centre / self.spread))
        columns = np.flatnonzero(moves > 1e-4 * moves[:-1].max(initial=0))
        return np.where(columns == len(self.centre), -1, columns)

    def _batches(self, terms: np.ndarray, positions: np.ndarray) -> Iterator[np.ndarray]:
        """Entries and then removals, with few enough new columns at a time that their information stays small."""
        positions = positions[np.argsort(self.terms[terms[positions]], kind="stable")]
        new_columns = np.cumsum(self.blocks.widths[terms[positions]] * ~self.terms[terms[positions]])
        number = new_columns // max(self.df, self.fitter.columns_at_once)
        yield from np.split(positions, np.flatnonzero(np.diff(number)) + 1) if len(positions) else ()

    def _greatest_falls(self, terms: np.ndarray, added_df: np.ndarray) -> np.ndarray:
        """The most by which each move could lower the deviance, or NaN if there is no telling."""
        used = self.maximum.used
        leaving = self.terms[terms]
        owner = np.append(self.blocks.owner, -1)[used]
        losing = [np.flatnonzero(owner == term) for term in terms[leaving]]
        gaining = [self._entering_columns(*each) for each in zip(terms[~leaving], added_df[~leaving], strict=True)]
        columns = np.concatenate([used, *gaining])
        ends = len(used) + np.cumsum(added_df[~leaving])
        places = [np.arange(end - len(each), end) for end, each in zip(ends, gaining, strict=True)]
        quadratic = self.fitter.quadratic(self.maximum, columns)
        if self.maximum.runaway is not None:
            # Rows that are fitted perfectly can stay so, and a little ridge keeps the steps from chasing them.
            ridge = _RIDGE * np.diag(quadratic.information.diagonal() * (np.arange(len(columns)) < len(used)))
            quadratic = replace(quadratic, information=quadratic.information + ridge)
        moves = newton_steps(quadratic, self.maximum.parameters[used], places, losing)
        if moves is None:
            return np.full(len(terms), np.nan)
        # Where another term's aliases take over from one that leaves, the step does not lead to the model.
        moves.falls[leaving] = np.where(-added_df[leaving] == list(map(len, losing)), moves.falls[leaving], np.nan)
        falls, reach = self.fitter.greatest_falls(self.maximum, columns, moves)
        for move in np.flatnonzero(np.isfinite(moves.falls) & (reach < _USEFUL_REACH)).tolist():
            self._steps[int(terms[move])] = columns, moves.steps[move]
        return np.where(np.isfinite(moves.falls), falls, np.nan)

    def _entering_columns(self, term: int, count: int) -> np.ndarray:
        if count == self.blocks.widths[term]:
            return np.arange(self.blocks.starts[term], self.blocks.starts[term + 1])
        return self.ranks.entering_columns(term)[0]

    def _fit(self, active: np.ndarray, term: int | None) -> Maximum:
        """The fit of some columns, which may differ from this model's by one `term`."""
        used = np.concatenate([np.sort(active), self._ones])
        if (key := used.tobytes()) == self.maximum.used.tobytes():
            return self.maximum
        if (maximum := self._fits.pop(key, None)) is None:
            start = self.maximum.parameters.copy()
            if term in self._steps:
                columns, step = self._steps[term]
                start[columns] += step
            maximum = self.fitter.maximum(used, self.maximum, start)
        self._fits[key] = maximum
        if len(self._fits) > _FITS_KEPT:
            del self._fits[next(iter(self._fits))]
        return maximum

    def _refit(self, moved: list[int] | np.ndarray) -> None:
        self.maximum = self._fit(self.ranks.basis.active, int(moved[0]) if len(moved) == 1 else None)
        self.deviance = self.maximum.deviance
        self.df = self.ranks.df
        self._steps = {}
