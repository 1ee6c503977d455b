"""What a search needs from a likelihood."""

from abc import ABC, abstractmethod
from typing import Any, Protocol, Self

import numpy as np

from statselect.design.design import Design
from statselect.numerics.linear_model import LinearModel
from statselect.numerics.tails import log_chi2_tail


class Model(Protocol):
    """A fitted model that terms enter and leave. `terms` is a mask, and `df` the rank without the intercept."""

    terms: np.ndarray
    deviance: float
    df: int
    # Every exact fit has this deviance.
    floor: float

    def add(self, terms: list[int] | np.ndarray) -> None: ...
    def remove(self, terms: list[int] | np.ndarray) -> None: ...
    def copy(self) -> Self: ...

    def fitted(self) -> LinearModel: ...

    def trial(self, term: int) -> tuple[float, int]:
        """The deviance and df if the term entered, or left."""

    def trials(self, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`trial` for many terms, and a mask of the exact deviances. The others are lower bounds."""


class Family(ABC):
    name: str
    least_squares = False
    # What exp(coefficient) is called, where it means something.
    ratio: str | None = None
    stratified = False
    # Whether the data can vary more than the likelihood allows.
    may_overdisperse = False

    @abstractmethod
    def check_response(self, design: Design) -> None: ...

    @abstractmethod
    def empty_model(self, sample: Any) -> Model: ...

    @abstractmethod
    def mean(self, predictor: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def unit_deviance(self, y: np.ndarray, predictor: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def baseline(self, sample: Any) -> float:
        """The intercept of the model that guesses the mean."""

    @abstractmethod
    def likelihood_constant(self, sample: Any, log_weight: float) -> float:
        """The part of -2 log-likelihood that is the same in every model."""

    def allows(self, y: np.ndarray) -> np.ndarray:
        """Which values the response can take."""
        return np.isfinite(y)

    def log_p(self, gain: Any, df: Any, larger_deviance: Any, residual_df: Any) -> np.ndarray:
        """The test of a term that lowers the deviance by `gain`, to that of the larger model."""
        return log_chi2_tail(np.maximum(gain, 0), df)
