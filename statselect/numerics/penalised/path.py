"""The solutions along falling penalties.

Among many columns few are in use. So a fit is given only those and the ones that are nearest to entering, and its
solution is then checked against all the others.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from statselect.numerics.penalised.fits import PenalisedFit
from statselect.numerics.penalised.penalty import Penalty

# How many unused groups are put in play: this many, and a share of the number in use.
_SPARE = 30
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
        self._pulls = x @ fit.score()

    @property
    def first_penalty(self) -> float:
        """Before the path is followed: just above the λ at which a group enters, so that rounding cannot let it in."""
        return float(self.penalty.thresholds(self._pulls).max(initial=0)) * (1 + 1e-12)

    def follow(self, penalties: np.ndarray) -> Solutions:
        betas = np.zeros((len(penalties), len(self.x)))
        deviance, nuisance = np.empty((2, len(penalties)))
        for row, _ in enumerate(self._solve_each(penalties.tolist())):
            betas[row, self._columns] = self.fit.beta
            deviance[row] = self.fit.deviance
            nuisance[row] = self.fit.nuisance
        return Solutions(penalties, betas, deviance, nuisance)

    def _solve_each(self, penalties: list[float]) -> Iterator[None]:
        first = self.first_penalty if self.penalty.lasso else np.inf
        all_in_play = len(self._columns) == len(self.x)
        for strength in penalties:
            if 0 < strength < first and len(self.x):
                if self.screens:
                    self._solve_among_few(strength)
                else:
                    if not all_in_play:
                        self._put_in_play(np.arange(len(self.penalty.weights)), self._beta())
                        all_in_play = True
                    self.fit.solve(strength)
            yield

    def _solve_among_few(self, strength: float) -> None:
        thresholds = self.penalty.thresholds(self._pulls)
        if self._lacks_a_group(thresholds, strength):
            self._choose_groups(thresholds)
        while True:
            self.fit.solve(strength)
            self._pulls = self.x @ self.fit.score()
            thresholds = self.penalty.thresholds(self._pulls)
            if not self._lacks_a_group(thresholds, strength):
                return
            # Groups only join until this penalty is solved, so the loop must end.
            thresholds[self._groups] = np.inf
            self._choose_groups(thresholds)

    def _lacks_a_group(self, thresholds: np.ndarray, strength: float) -> bool:
        due = thresholds > strength * _CLEARLY
        due[self._groups] = False
        return bool(due.any())

    def _choose_groups(self, thresholds: np.ndarray) -> None:
        """Those in use, those whose threshold is infinite, and the next to enter."""
        in_use = self._groups[(self.fit.penalty.norms(self.fit.beta) > 0) | (self.fit.penalty.weights == 0)]
        thresholds[in_use] = np.inf
        count = np.count_nonzero(thresholds == np.inf) + _SPARE + int(_SPARE_SHARE * len(in_use))
        lowest = np.partition(thresholds, -count)[-count] if count < len(thresholds) else 0.0
        self._put_in_play(np.flatnonzero(thresholds >= lowest), self._beta())

    def _beta(self) -> np.ndarray:
        beta = np.zeros(len(self.x))
        beta[self._columns] = self.fit.beta
        return beta

    def _put_in_play(self, groups: np.ndarray, beta: np.ndarray) -> None:
        self._groups = groups
        self._columns = self.penalty.groups.columns(groups)
        x = self.x if len(self._columns) == len(self.x) else self.x[self._columns]
        self.fit.use(x, self.penalty.take(groups), beta[self._columns])
