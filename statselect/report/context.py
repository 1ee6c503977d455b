"""A result as the sections and charts see it: each figure computed on first use, and once."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from statselect.errors import StatselectError
from statselect.methods import rules
from statselect.methods.catalogue import METHODS
from statselect.report.document import NotApplicable
from statselect.report.request import SECTIONS
from statselect.report.scales import Scale
from statselect.resampling.searching import Choice
from statselect.statistics.validation import Validation

# Under complete separation the residuals only approach zero, and stop where the solver does.
_SEPARATED = 1e-5
Value = TypeVar("Value")
RESAMPLES = 200


def optional(compute: Callable[[], Value]) -> Value | None:
    """For a passing mention. The section that owns the figure says why it is absent."""
    try:
        return compute()
    except StatselectError:
        return None


class Context:
    def __init__(self, result: Any, sections: Collection[str] = SECTIONS) -> None:
        self.result, self.analysis, self.sections = result, result._analysis, sections
        self.search, fit = self.analysis.search, self.analysis.fit
        self.design, self.options, self.family = fit.design, self.analysis.options, fit.family
        path = self.analysis.path
        self.outcome = (
            self.search.choice
            if self.search
            else Choice(fit.candidates, fit.terms, fit.model, None, path, 0, None, True)
        )
        self.method = self.search.method if self.search else replace(METHODS["forward"], title="a given model")
        self.scale = Scale.of(self.design, self.family)
        self.searched = self.search is not None
        self.selects = self.searched and self.method.selects
        self.by_hand = self.searched and self.search.by_hand
        self.exact = any(notice.kind == "exact" for notice in result.notices)
        self._kept: dict[str, Any] = {}

    def _once(self, name: str, compute: Callable[[], Value]) -> Value:
        """Remember a failure too, since resampling can run long before it fails."""
        if name not in self._kept:
            try:
                self._kept[name] = compute()
            except StatselectError as error:
                self._kept[name] = error
        if isinstance(self._kept[name], StatselectError):
            raise self._kept[name]
        return self._kept[name]

    @property
    def validation(self) -> Validation:
        return self._once("validation", self.result.validate)

    @cached_property
    def held_out(self) -> pd.DataFrame:
        """The rows that have an out-of-fold prediction."""
        rows = self.validation.rows
        return rows[np.isfinite(rows["prediction"].to_numpy())]

    @property
    def stability(self) -> pd.DataFrame:
        self.require_selection()
        return self._once("stability", self.result.stability)

    @property
    def adjusted(self) -> pd.Series:
        self.require_selection()
        return self._once("inference", self.result.inference)["p_adjusted"]

    @property
    def influence(self) -> pd.DataFrame:
        if self.exact:
            raise StatselectError("The fit is exact, so every residual is zero.")
        table = self._once("influence", self.result.influence)
        if len(self.analysis.fit.estimates.runaway) and table["residual"].abs().max() < _SEPARATED:
            raise StatselectError("The separation is complete, so every residual is zero.")
        return table

    @cached_property
    def vif(self) -> pd.Series:
        return self.result.collinearity("chosen").vif["vif"]

    def require_selection(self) -> None:
        if not self.selects or not self.design.term_labels:
            raise NotApplicable(f"There is no choice among terms in {self.method.title}.")

    def require_path(self) -> None:
        if len(self.outcome.path) < 2:
            raise NotApplicable("The path holds only one model.")

    @cached_property
    def spreads(self) -> np.ndarray:
        """The standard deviation of each design column, and last of the response."""
        cross_products = self.outcome.candidates.sample.cross_products
        return np.linalg.norm(cross_products.root, axis=0) / np.sqrt(cross_products.weight)

    @cached_property
    def standardisers(self) -> np.ndarray:
        """What turns each column's coefficient into the effect of one standard deviation."""
        return self.spreads[:-1] / ((self.spreads[-1] or 1.0) if self.family.from_cross_products else 1.0)

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """The result's table without the intercept, with each row's design `column` and `standardised` estimate."""
        columns = np.sort(self.analysis.fit.estimates.columns)
        table = self.result.coefficients.iloc[int(self.design.formula.intercept) :]
        return table.assign(column=columns, standardised=table["estimate"].to_numpy() * self.standardisers[columns])

    @cached_property
    def importance(self) -> pd.Series:
        """By chosen term, largest first: the share of the null deviance that its removal would leave unexplained.

        A shrunk model has no fit without the term, so there it is the spread of the term's part of the prediction.
        """
        candidates, terms = self.outcome.candidates, np.flatnonzero(self.outcome.terms).tolist()
        if self.method.refits:
            model = candidates.model_of(self.outcome.terms)
            values = [max(model.trial(term)[0] - model.deviance, 0) / candidates.null_deviance for term in terms]
        else:
            root, slopes = candidates.sample.cross_products.root, self.outcome.path.fitted.slopes[self.outcome.row]
            starts, whole = candidates.layout.blocks.starts, np.linalg.norm(root[:, -1]) or 1.0
            spans = (slice(starts[term], starts[term + 1]) for term in terms)
            values = [float(np.linalg.norm(root[:, span] @ slopes[span]) / whole) for span in spans]
        return pd.Series(values, pd.Index(self.result.terms, dtype=object), float).sort_values(
            ascending=False, kind="stable"
        )

    @cached_property
    def curve(self) -> pd.DataFrame:
        """Error against size, by step. Where cross-validation made the choice, these are the errors that it saw."""
        curve, tuning = self.validation.curve, self.outcome.tuning
        if tuning is None:
            return curve
        return curve.assign(error=tuning.errors[curve.index], std_error=tuning.std_errors[curve.index])

    @cached_property
    def cv_choices(self) -> tuple[int, int]:
        """The steps with the least held-out error, and of the smallest model within one standard error of it."""
        candidates, path = self.outcome.candidates, self.outcome.path
        by_row = self.curve.loc[path.rows_at(path.size)]
        errors, margins = by_row["error"].to_numpy(), by_row["std_error"].to_numpy()
        return rules.by_error(candidates, path, errors, None), rules.by_error(candidates, path, errors, margins)

    @property
    def sampling_note(self) -> str:
        if not self.design.partitions.distributed:
            return ""
        return f"Based on a seeded sample of {len(self.analysis.fit.rows):,} of the {self.design.n_rows:,} rows."
