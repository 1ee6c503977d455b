"""The solutions along falling penalties.

Among many columns few are in use. So a fit is given only those and the ones that are nearest to entering, and its
solution is then checked against all the others.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

import numpy as np

from statselect.numerics.penalised.fits import PenalisedFit
from statselect.numerics.penalised.penalty import Penalty

# How many unused groups are put in play: this many, and a share of the number in use.
_SPARE = 50
_SPARE_SHARE = 0.3
_CLEARLY = 1 + 1e-7


@dataclass(frozen=True)
class Solutions:
    """Each array has a row for each penalty."""

    penalties: np.ndarray
    betas: np.ndarray
    deviance: np.ndarray
    nuisance: np.ndarray

    def with_penalised(self, betas: np.ndarray, count: int) -> "Solutions":
        """With other coefficients in place of the first `count`."""
        return replace(self, betas=np.hstack([betas, self.betas[:, count:]]))


class PenalisedPath:
    def __init__(self, fit: PenalisedFit, x: np.ndarray, penalty: Penalty, start: np.ndarray, screens: bool) -> None:
        """`x` has a row for each column. `start` is a guess at the coefficients that are not penalised."""
        self.fit = fit
        self.x = x
        self.penalty = penalty
        self.screens = screens and penalty.lasso > 0
        self._put_in_play(np.flatnonzero(penalty.weights == 0), start)
        fit.solve(0.0)
        # Just above the λ at which a group enters, so that rounding cannot let it in.
        self.first_penalty = np.inf
        if penalty.lasso:
            self.first_penalty = float(penalty.thresholds(x @ fit.score()).max(initial=0)) * (1 + 1e-12)

    def follow(self, penalties: np.ndarray) -> Solutions:
        betas = np.zeros((len(penalties), len(self.x)))
        deviance, nuisance = np.empty((2, len(penalties)))
        solve = self._solve_among_few if self.screens else self._solve_among_all
        for row, strength in enumerate(penalties.tolist()):
            if 0 < strength < self.first_penalty:
                solve(strength)
            betas[row, self._columns] = self.fit.beta
            deviance[row] = self.fit.deviance
            nuisance[row] = self.fit.nuisance
        return Solutions(penalties, betas, deviance, nuisance)

    def _solve_among_all(self, strength: float) -> None:
        if len(self._columns) < len(self.x):
            self._put_in_play(np.arange(len(self.penalty.weights)), self._beta())
        self.fit.solve(strength)

    def _solve_among_few(self, strength: float) -> None:
        for attempt in count():
            self.fit.solve(strength)
            pulls = self._screened @ self.fit.score().astype(self._screened.dtype)
            thresholds = self.penalty.thresholds(pulls)
            own = thresholds[self._groups]
            thresholds[self._groups] = 0
            if not thresholds.max() > strength * _CLEARLY:
                return
            in_use = (self.fit.penalty.norms(self.fit.beta) > 0) | (self.fit.penalty.weights == 0)
            # After the first attempt groups only join, so the loop must end.
            staying = in_use | (attempt > 0)
            thresholds[self._groups] = np.where(staying, np.inf, own)
            wanted = int(staying.sum() + _SPARE + _SPARE_SHARE * in_use.sum())
            lowest = np.partition(thresholds, -wanted)[-wanted] if wanted < len(thresholds) else 0.0
            self._put_in_play(np.flatnonzero(thresholds >= lowest), self._beta())

    @cached_property
    def _screened(self) -> np.ndarray:
        return self.x.astype(self.fit.accuracy.screening, copy=False)

    def _beta(self) -> np.ndarray:
        beta = np.zeros(len(self.x))
        beta[self._columns] = self.fit.beta
        return beta

    def _put_in_play(self, groups: np.ndarray, beta: np.ndarray) -> None:
        self._groups = groups
        self._columns = self.penalty.groups.columns(groups)
        x = self.x if len(self._columns) == len(self.x) else self.x[self._columns]
        self.fit.use(x, self.penalty.take(groups), beta[self._columns])
