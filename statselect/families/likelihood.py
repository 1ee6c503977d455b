"""Families with a canonical link. Each is its cumulant function b, its derivatives, and its conjugate."""

from abc import abstractmethod
from typing import Any

import numpy as np

from statselect.design.design import Design
from statselect.design.samples.rows import RowSample
from statselect.errors import StatselectError
from statselect.families.base import Family
from statselect.numerics.glm import GeneralisedLinear
from statselect.numerics.newton import Observations


class Likelihood(Family):
    @abstractmethod
    def cumulant(self, predictor: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def variance(self, mean: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def link(self, mean: Any) -> Any: ...

    @abstractmethod
    def conjugate(self, mean: np.ndarray) -> np.ndarray:
        """The largest value of mean × η − b(η); NaN or infinite for an impossible mean."""

    def unit_deviance(self, y: np.ndarray, predictor: np.ndarray) -> np.ndarray:
        return np.maximum(2 * (self.conjugate(y) + self.cumulant(predictor) - y * predictor), 0)

    def observations(self, sample: RowSample) -> Observations:
        return Observations(self, sample.y, sample.weights, sample.offset)

    def empty_model(self, sample: RowSample) -> GeneralisedLinear:
        layout = sample.layout
        return GeneralisedLinear(
            self.observations(sample), sample.columns(), sample.cross_products, layout.blocks, layout.intercept
        )

    def baseline(self, sample: RowSample) -> float:
        return float(self.observations(sample).fit(np.ones((1, len(sample))), None).coefficients[0])

    def require(self, design: Design, wanted: str) -> None:
        rows = design.partitions.parts[0]
        if not (allowed := self.allows(rows.y[rows.used])).all():
            row = rows.used[np.argmin(allowed)]
            raise StatselectError(
                f'family="{self.name}" needs {wanted}, but {design.formula.response.label} is {rows.y[row]:g} in row '
                f"{rows.index[row]}. Recode the response, or choose another family."
            )
