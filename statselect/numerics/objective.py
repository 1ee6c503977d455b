"""A deviance as a function of the linear predictor: all that a fit, a search or a penalty needs from a likelihood."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from statselect.numerics.matrix import Matrix


@dataclass
class Expansion:
    """The log-likelihood to second order about one linear predictor.

    `score` is its derivative by each row's predictor, and `working` the row's information. Both carry the row's
    weight. Where rows are not independent, diag(`working`) is at least the whole information.
    """

    deviance: float
    score: np.ndarray
    working: np.ndarray

    def information(self, matrix: Matrix) -> np.ndarray:
        """The exact information about the coefficients of some columns."""
        return matrix.gram(self.working)


@dataclass
class NuisanceTerms:
    """Derivatives by the logarithm of the nuisance parameter. `shared` is its information with each row's predictor."""

    score: float
    information: float
    shared: np.ndarray


class Objective(ABC):
    """A `predictor` always includes the offset. `nuisance` is NaN for a likelihood that has none.

    With a nuisance parameter, the deviance is −2 log-likelihood less a constant that does not depend on it.
    """

    weights: np.ndarray
    offset: np.ndarray
    # False where adding a constant to the predictor changes nothing.
    has_intercept = True
    has_nuisance = False
    # True where the deviance is on a scale that must be estimated.
    has_dispersion = False
    # True where the observed information is the expected.
    is_canonical = False

    @abstractmethod
    def at(self, predictor: np.ndarray, nuisance: float = np.nan) -> Expansion: ...

    @abstractmethod
    def first_guess(self) -> np.ndarray:
        """A predictor from which Newton's method can start."""

    @abstractmethod
    def information_slope(self, predictor: np.ndarray, nuisance: float, columns: np.ndarray) -> np.ndarray:
        """The derivative, by each row's predictor, of the trace of the expected information about `columns`."""

    def deviance(self, predictor: np.ndarray, nuisance: float = np.nan) -> float:
        return self.at(predictor, nuisance).deviance

    def expected(self, predictor: np.ndarray, nuisance: float = np.nan) -> Expansion:
        """As `at`, with the expected information in place of the observed."""
        return self.at(predictor, nuisance)

    def reach(self, changes: np.ndarray) -> np.ndarray:
        """How far each change to the predictor goes. On the way the information shrinks by at most exp(−reach)."""
        return np.maximum(changes.max(axis=-1), -changes.min(axis=-1))

    def least_deviance(self, expansion: Expansion, changes: np.ndarray) -> np.ndarray | None:
        """A lower bound on the deviance of each model to which a row of `changes` is Newton's step, if there is one."""
        return None

    def nuisance_terms(self, predictor: np.ndarray, nuisance: float) -> NuisanceTerms:
        raise NotImplementedError

    def nuisance_rows(self, predictor: np.ndarray, nuisance: float) -> float:
        """At least how many rows tell of the nuisance parameter, if it were a normal variance."""
        return np.inf
