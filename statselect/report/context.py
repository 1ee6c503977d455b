"""What the sections and charts of one report share: the analysis, and which of its statistics apply."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from statselect.design.design import Design
from statselect.errors import StatselectError
from statselect.families.base import Family
from statselect.fitting.analysis import Analysis
from statselect.fitting.fit import Fit
from statselect.fitting.search import Search
from statselect.notices import Notice
from statselect.options import Options
from statselect.report.document import NotApplicable
from statselect.report.request import SECTIONS
from statselect.report.scales import Scale
from statselect.statistics import findings, stability
from statselect.statistics.inference import inference
from statselect.statistics.influence import influence
from statselect.statistics.validation import Validation, validation

Value = TypeVar("Value")
# Half of the cases must be this many, and this many more than the model's columns, to choose or to test anything.
_SMALLEST_HALF = 15
_SPARE_CASES = 5


def optional(compute: Callable[[], Value]) -> Value | None:
    """For a passing mention. The section that owns the figure says why it is absent."""
    try:
        return compute()
    except StatselectError:
        return None


@dataclass(frozen=True)
class Context:
    analysis: Analysis
    sections: Collection[str] = tuple(SECTIONS)
    # The results on a separate frame.
    test: Validation | None = None
    # The arguments that write this report again.
    asked: Mapping[str, Any] = field(default_factory=dict)

    @property
    def fit(self) -> Fit:
        return self.analysis.fit

    @property
    def design(self) -> Design:
        """That of the chosen model. Where terms are built, the candidates have another."""
        return self.fit.design

    @property
    def family(self) -> Family:
        return self.fit.family

    @property
    def options(self) -> Options:
        return self.analysis.options

    @cached_property
    def scale(self) -> Scale:
        return Scale.of(self.analysis)

    @property
    def search(self) -> Search:
        if self.analysis.search is None:
            raise NotApplicable("The model was given, so there was no search.")
        return self.analysis.search

    @property
    def searched(self) -> bool:
        return self.analysis.search is not None

    @property
    def selects(self) -> bool:
        return self.searched and self.search.method.selects

    @property
    def by_hand(self) -> bool:
        return self.searched and self.search.by_hand

    @property
    def shrunk(self) -> bool:
        return self.fit.estimates.shrunk

    @property
    def unit(self) -> str:
        """What subsamples choose among."""
        return "variable" if stability.by_variable(self.analysis) else "term"

    @cached_property
    def kept(self) -> tuple[str, ...]:
        """Those of the units that every model holds."""
        design = self.analysis.frame.design
        return (design.variables if self.unit == "variable" else design.labels)(design.layout.keep)

    @property
    def notices(self) -> list[Notice]:
        return findings.notices(self.analysis)

    @cached_property
    def exact(self) -> bool:
        return any(notice.kind == "exact" for notice in self.notices)

    @cached_property
    def validation(self) -> Validation:
        return validation(self.analysis)

    @property
    def is_yes_or_no(self) -> bool:
        """Whether each row is an event or not, so that its residuals fall in two bands."""
        return self.family.has_events and self.design.weight_type != "trials"

    @property
    def training_compares(self) -> bool:
        """A held-out row's partial likelihood is measured in larger risk sets than a training row's."""
        return not self.family.has_times

    @property
    def too_small_to_halve(self) -> bool:
        columns = 0 if self.shrunk else len(self.fit.estimates.columns)
        return self.design.n_cases / 2 < max(_SMALLEST_HALF, columns + _SPARE_CASES)

    @property
    def resamples(self) -> int:
        return stability.default_resamples(self.analysis)

    @property
    def stability(self) -> pd.DataFrame:
        self.require_selection()
        return stability.stability(self.analysis, self.resamples, "term")

    def shown_stability(self) -> pd.DataFrame | None:
        """The frequencies, if this report shows them."""
        wanted = "stability" in self.sections and not self.too_small_to_halve
        return optional(lambda: self.stability) if wanted else None

    @property
    def inference(self) -> pd.DataFrame:
        self.require_selection()
        if self.exact or self.too_small_to_halve or not self.fit.labels:
            raise NotApplicable("There is nothing that half of the rows could test.")
        return inference(self.analysis)

    def shown_inference(self) -> pd.DataFrame | None:
        """The adjusted p-values, if this report shows them."""
        return optional(lambda: self.inference) if "coefficients" in self.sections else None

    @cached_property
    def influence(self) -> pd.DataFrame:
        if self.exact:
            raise StatselectError("The fit is exact, so every residual is zero.")
        return influence(self.analysis)

    def require_selection(self) -> None:
        if not self.search.method.selects or not self.analysis.frame.design.term_labels:
            raise NotApplicable(f"There is no choice among terms in {self.search.method.title}.")

    def require_path(self) -> None:
        if len(self.search.path) < 2:
            raise NotApplicable("The path holds only one model.")

    @property
    def sampling_note(self) -> str:
        if not self.design.partitions.distributed:
            return ""
        return f"Based on a seeded sample of {len(self.fit.rows):,} of the {self.design.n_rows:,} rows."


def held_out_rows(found: Validation) -> pd.DataFrame:
    """The rows that have a held-out prediction."""
    return found.rows[np.isfinite(found.rows["prediction"].to_numpy())]
