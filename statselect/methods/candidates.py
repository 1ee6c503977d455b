"""One search to run: some rows, a family and the options."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from statselect.design.samples.cells import Sample
from statselect.design.terms.hierarchy import Layout
from statselect.families.base import Family, Model
from statselect.methods.criteria import Criteria
from statselect.options import Options


@dataclass(frozen=True)
class Candidates:
    """`options` names the method and the criterion themselves, never "auto"."""

    sample: Sample
    family: Family
    options: Options
    # The terms that a mixed search starts from, if they are listed.
    start: np.ndarray | None = None
    # In a fold of cross-validation, the sizes of the path that is being tuned.
    sizes: np.ndarray | None = None
    # Whether the caller will look at the chosen model alone.
    choice_only: bool = False

    @property
    def layout(self) -> Layout:
        return self.sample.layout

    @cached_property
    def rows(self) -> int:
        return len(self.sample)

    @property
    def columns(self) -> int:
        return int(self.layout.blocks.starts[-1])

    @property
    def max_terms(self) -> int:
        return len(self.layout.blocks) if self.options.max_terms is None else self.options.max_terms

    @cached_property
    def max_df(self) -> int:
        """Where the columns could fit the rows exactly, a search stops half way unless `max_terms` says otherwise."""
        room = self.residual_df(0)
        if self.columns < room or self.options.max_terms is not None or self.full_model_fits:
            return room - 1
        return room // 2

    def residual_df(self, df: Any) -> Any:
        return self.rows - self.layout.intercept - df

    @cached_property
    def _empty(self) -> Model:
        return self.family.empty_model(self.sample)

    @property
    def null_deviance(self) -> float:
        return self._empty.deviance

    @property
    def floor(self) -> float:
        """The deviance of an exact fit."""
        return self._empty.floor

    def model_of(self, terms: np.ndarray) -> Model:
        """A fresh fit of the terms that a mask marks."""
        model = self._empty.copy()
        if terms.any():
            model.add(self.layout.in_order(terms))
        return model

    @cached_property
    def full(self) -> Model:
        return self.model_of(np.ones(len(self.layout.blocks), dtype=bool))

    @cached_property
    def full_model_fits(self) -> bool:
        """Whether the model with every candidate leaves a residual. Aliases can allow it among many columns."""
        room = self.residual_df(0)
        return self.columns < room or (
            self.columns < max(2 * room, 0 if self.layout.blocks.all_single else 1000) and self.full.df < room
        )

    @property
    def criteria(self) -> Criteria:
        """Not kept: it refers back to this problem, and such a cycle would hold the rows in memory."""
        least_squares = self.family.least_squares
        return Criteria(self.rows, self.columns, self.layout.intercept, least_squares, lambda: self._variance)

    @cached_property
    def _variance(self) -> float:
        """A subsample may be too short for the full model; its own null model is then the cautious stand-in."""
        model = self.full if self.full_model_fits else self._empty
        return model.deviance / max(self.residual_df(model.df), 1)

    def log_p(self, deviance: Any, df: Any, other_deviance: Any, other_df: Any) -> np.ndarray:
        """The test between nested models, whichever is the larger. It is 0 where they do not differ."""
        larger, step = other_df > df, np.abs(other_df - df)
        gain = np.where(larger, deviance - other_deviance, other_deviance - deviance)
        best, left = np.where(larger, other_deviance, deviance), self.residual_df(np.maximum(df, other_df))
        return np.where((step > 0) & (left > 0), self.family.log_p(gain, step, best, left), 0.0)
