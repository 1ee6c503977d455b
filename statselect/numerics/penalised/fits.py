"""A penalised fit that moves from one penalty to the next, using only the columns that are in play."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from statselect.numerics.matrix import Dense
from statselect.numerics.newton import DEVIANCE_FLOOR, LARGEST_NUISANCE
from statselect.numerics.objective import Expansion, Objective
from statselect.numerics.penalised.penalty import Penalty
from statselect.numerics.penalised.quadratics import ByColumns, ByGroups, ByRows, PenalisedQuadratic

# `ByRows` divides by the ridge, and below this share of the curvature loses too many digits.
_LEAST_RIDGE = 1e-8
_MOST_STEPS = 100
# The information is computed again when a step leaves more than this share of the gradient's error.
_SLOW = 0.2
# No step changes a row's predictor by more.
_LONGEST_STEP = 10.0


@dataclass(frozen=True)
class Accuracy:
    """A step is the last if it changes the pulls by a share of the largest, or the deviance by a share of itself."""

    pulls: float
    deviance: float
    # The share of λ to which block descent settles the pulls.
    descent: float
    # The precision in which the columns that are not in play are checked.
    screening: type

    @classmethod
    def full(cls) -> "Accuracy":
        return cls(1e-4, 1e-18, 1e-8, np.float64)

    @classmethod
    def for_tuning(cls, cases: float) -> "Accuracy":
        """The last step gains less than one case's deviance, and its own error is a small part of that."""
        return cls(3e-2, min(3e-5, 0.3 / cases), 2e-4, np.float32)


class PenalisedFit(ABC):
    """`x` has a row for each column in play, `penalty` is theirs, and `beta` the last solution."""

    x: np.ndarray
    penalty: Penalty
    beta: np.ndarray
    deviance = np.nan
    nuisance = np.nan

    def __init__(self, accuracy: Accuracy) -> None:
        self.accuracy = accuracy
        self._quadratic: PenalisedQuadratic | None = None

    def use(self, x: np.ndarray, penalty: Penalty, beta: np.ndarray) -> None:
        """Put other columns in play. Among them, `beta` is the last solution."""
        self.x = x
        self.penalty = penalty
        self.beta = beta
        self._quadratic = None

    @abstractmethod
    def solve(self, strength: float) -> None:
        """Move to the solution at λ = `strength`."""

    @abstractmethod
    def score(self) -> np.ndarray:
        """At the last solution, a value for each row. Its product with a column is that column's pull."""

    @abstractmethod
    def _gram(self) -> np.ndarray:
        """The loss's second derivatives by the coefficients."""

    @abstractmethod
    def _root(self) -> np.ndarray:
        """A matrix that, times its transpose, is `_gram`."""

    def _approximation(self, beta: np.ndarray, pulls: np.ndarray, strength: float) -> PenalisedQuadratic:
        columns, rows = self.x.shape
        if not self.penalty.groups.all_single:
            return ByGroups(self._gram(), self.penalty, beta, pulls, self.accuracy.descent)
        if columns > 2 * rows + 100 and self.penalty.ridge:
            root = self._root()
            if strength * self.penalty.ridge > _LEAST_RIDGE * np.vdot(root, root) / columns:
                return ByRows(root, self.penalty, beta, pulls)
        return ByColumns(self._gram(), self.penalty, beta, pulls)


class PenalisedSquares(PenalisedFit):
    """The loss is ‖y − βx‖²/2, which is its own quadratic."""

    def __init__(self, y: np.ndarray, accuracy: Accuracy) -> None:
        super().__init__(accuracy)
        self.y = y

    def solve(self, strength: float) -> None:
        if not len(self.x):
            return
        if self._quadratic is None:
            self._quadratic = self._approximation(self.beta, self.x @ self.score(), strength)
        self._quadratic.minimise(strength)
        self.beta = self._quadratic.beta

    def score(self) -> np.ndarray:
        return self.y - self.beta @ self.x

    def _gram(self) -> np.ndarray:
        return self.x @ self.x.T

    def _root(self) -> np.ndarray:
        return self.x


class PenalisedLikelihood(PenalisedFit):
    """The loss is half the mean deviance, minimised by proximal Newton steps.

    The information costs far more than the gradient and changes slowly along a path, so it is kept for as long as the
    steps converge fast. The first step at each penalty predicts the solution, and the next ones correct it.
    """

    def __init__(self, objective: Objective, accuracy: Accuracy) -> None:
        super().__init__(accuracy)
        self.objective = objective
        self.nuisance = 1.0 if objective.has_nuisance else np.nan
        self._weight = float(objective.weights.sum())
        self._predictor = np.empty(0)

    def use(self, x: np.ndarray, penalty: Penalty, beta: np.ndarray) -> None:
        is_there = len(self._predictor) and self._point is self.beta
        super().use(x, penalty, beta)
        if is_there:
            self._settle(beta, self._predictor, self._expansion)
        else:
            self._go_to(beta)

    def solve(self, strength: float) -> None:
        last_error = np.inf
        for _ in range(_MOST_STEPS if len(self.x) else 0):
            is_fresh = self._quadratic is None
            if self._quadratic is None:
                self._quadratic = self._approximation(self._point, self._pulls, strength)
            quadratic = self._quadratic
            quadratic.minimise(strength)
            step = quadratic.beta - self._point
            change = self._pulls - quadratic.pulls
            error = np.abs(change).max()
            fall = self._weight * float(step @ change)
            accuracy = self.accuracy
            if error <= accuracy.pulls * self._largest_pull or fall <= accuracy.deviance * abs(
                self._expansion.deviance
            ):
                self.beta = quadratic.beta.copy()
                self.deviance = self._expansion.deviance - 2 * self._weight * float(step @ self._pulls) + fall
                return
            moved = self._move_towards(quadratic, strength)
            if not moved and is_fresh:
                # Rounding in the deviance hides whatever is left to gain.
                break
            if not moved or error > _SLOW * last_error:
                self._quadratic = None
            last_error = error
        self.beta = self._point
        self.deviance = max(self._expansion.deviance, DEVIANCE_FLOOR)

    def score(self) -> np.ndarray:
        if self._point is not self.beta:
            self._go_to(self.beta)
        return self._expansion.score / self._weight

    def _gram(self) -> np.ndarray:
        return self._expansion.information(Dense(self.x)) / self._weight

    def _root(self) -> np.ndarray:
        values, vectors = np.linalg.eigh(self._expansion.information(Dense(np.eye(self.x.shape[1]))) / self._weight)
        return self.x @ (vectors * np.sqrt(np.maximum(values, 0)))

    def _move_towards(self, quadratic: PenalisedQuadratic, strength: float) -> bool:
        """Go to a quadratic's minimum, or part of the way if that overshoots. False if no step goes down."""
        charge = 2 * self._weight * strength
        value = self._expansion.deviance + charge * self.penalty.value(self._point)
        limit = value + 1e-13 * (abs(value) + self._weight)
        beta = quadratic.beta.copy()
        predictor = beta @ self.x + self.objective.offset
        for _ in range(20):
            with np.errstate(all="ignore"):
                expansion = self.objective.at(predictor, self.nuisance)
            if expansion.deviance + charge * self.penalty.value(beta) <= limit:
                self._settle(beta, predictor, self._with_best_nuisance(predictor) or expansion)
                return True
            self._quadratic = None
            share = min(0.5, _LONGEST_STEP / max(np.abs(predictor - self._predictor).max(), _LONGEST_STEP))
            beta = self._point + share * (beta - self._point)
            predictor = self._predictor + share * (predictor - self._predictor)
        return False

    def _go_to(self, beta: np.ndarray) -> None:
        predictor = beta @ self.x + self.objective.offset
        self._settle(beta, predictor, self._with_best_nuisance(predictor) or self.objective.at(predictor))

    def _settle(self, beta: np.ndarray, predictor: np.ndarray, expansion: Expansion) -> None:
        """Make this the point about which the likelihood is expanded."""
        self._point = beta
        self._predictor = predictor
        self._expansion = expansion
        self._pulls = self.x @ expansion.score / self._weight
        self._largest_pull = np.abs(self._pulls).max(initial=0)
        if self._quadratic is not None:
            # A quadratic is kept only when the fit has gone to its minimum.
            self._quadratic.pulls[:] = self._pulls

    def _with_best_nuisance(self, predictor: np.ndarray) -> Expansion | None:
        """The likelihood need not be concave in its nuisance parameter, so each step goes a limited way uphill."""
        if not self.objective.has_nuisance:
            return None
        for _ in range(_MOST_STEPS):
            terms = self.objective.nuisance_terms(predictor, self.nuisance)
            change = terms.score / max(terms.information, abs(terms.score), 1e-300)
            before = self.nuisance
            self.nuisance = min(before * float(np.exp(change)), LARGEST_NUISANCE)
            if abs(np.log(self.nuisance / before)) < 1e-2 or abs(terms.score) < 1e-12 * self._weight:
                break
        return self.objective.at(predictor, self.nuisance)
