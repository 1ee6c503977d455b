"""The models that a search may choose among: some rows' terms, under a family and the options."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from statselect.design.samples.cells import Sample, effective_cases, n_cases
from statselect.design.terms.hierarchy import Layout
from statselect.families.base import Family, Model
from statselect.methods.criteria import Criteria
from statselect.numerics.tails import log_f_tail
from statselect.options import QUASI_CRITERIA, Options

# Nested factors can alias most of their columns, and with fewer than this it is quick to see whether they do.
_FEW_COLUMNS = 1000


@dataclass(frozen=True)
class Candidates:
    """`options` names the method and the criterion themselves, never "auto"."""

    sample: Sample
    family: Family
    options: Options
    # The terms that a mixed search starts from, if they are listed.
    start: np.ndarray | None = None
    # What the caller will look at: the path, only the model that the criterion chooses, or the best of every size.
    wanted: Literal["path", "choice", "every_size"] = "path"
    # In a fold that tunes a path, the sizes of that path's models, so that a method can use the same penalties.
    grid: np.ndarray | None = None
    # In a fold, whether all the rows were already too few for the full model. It is slow to find that out again.
    cramped: bool = False

    @property
    def layout(self) -> Layout:
        return self.sample.layout

    @cached_property
    def cases(self) -> int:
        """The rows, or the sum of their counts."""
        return n_cases(self.sample)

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

    def has_room_for(self, df: Any) -> Any:
        """Whether `df` is at most `max_df`, which is spared its fit of the full model until half way."""
        is_small = df <= min(self.residual_df(0) // 2, self.residual_df(1))
        return is_small if np.all(is_small) else df <= self.max_df

    def residual_df(self, df: Any) -> Any:
        return self.cases - self.layout.intercept - df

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

    @property
    def every_term(self) -> np.ndarray:
        return np.ones(len(self.layout.blocks), dtype=bool)

    @cached_property
    def full(self) -> Model:
        return self.model_of(self.every_term)

    @cached_property
    def full_model_fits(self) -> bool:
        """Whether the model with every candidate leaves a residual. Aliases can allow it among many columns."""
        room = self.residual_df(0)
        if self.columns < room:
            return True
        if self.cramped or self.columns >= max(2 * room, 0 if self.layout.blocks.all_single else _FEW_COLUMNS):
            return False
        # Repeated rows lower the rank too, but the columns still pass through every row.
        interpolates = self.full.df > room // 2 and self.full.deviance <= self.floor
        return self.full.df < room and not interpolates

    @property
    def criteria(self) -> Criteria:
        """Not kept: it refers back to these candidates, and such a cycle would hold the rows in memory."""
        cases = effective_cases(self.sample)
        size = self.family.information_size(self.sample, cases)
        return Criteria(self.family, cases, size, self.columns, self.layout.intercept, lambda: self.dispersion)

    @cached_property
    def dispersion(self) -> float:
        """A subsample may be too short for the full model; its own null model is then the cautious stand-in."""
        estimate = self.family.dispersion(self.sample, self.full if self.full_model_fits else self._empty)
        # An exact fit has none, and criteria divide by it.
        return max(estimate, self.floor / self.cases)

    def log_p(self, deviance: Any, df: Any, other_deviance: Any, other_df: Any) -> np.ndarray:
        """The test between nested models, whichever is the larger. It is 0 where they do not differ."""
        other_is_larger = other_df > df
        step = np.abs(other_df - df)
        gain = np.where(other_is_larger, deviance - other_deviance, other_deviance - deviance)
        residual_df = self.residual_df(np.maximum(df, other_df))
        if self.options.criterion in QUASI_CRITERIA or self.family.has_dispersion:
            log_p = log_f_tail(np.maximum(gain, 0) / np.maximum(step, 1) / self.dispersion, step, residual_df)
        else:
            log_p = self.family.log_p(gain, step, np.where(other_is_larger, other_deviance, deviance), residual_df)
        return np.where((step > 0) & (residual_df > 0), log_p, 0.0)
