"""The result of a search. `statselect.Selection` adds reports and charts to it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any, Self

import pandas as pd

from statselect.errors import StatselectError, require_one_of
from statselect.files.atomic import FilePath
from statselect.fitting import fit as final_fit
from statselect.fitting.findings import event_of, search_notices
from statselect.fitting.search import Search
from statselect.methods.catalogue import FIXED
from statselect.options import CRITERIA, require_whole
from statselect.runtime import working
from statselect.scoring import saving
from statselect.scoring.predictor import Predictor
from statselect.statistics import alternatives, path_table, stability, validation
from statselect.statistics.collinearity import Collinearity, collinearity
from statselect.statistics.influence import influence_table
from statselect.statistics.reasons import Reasons
from statselect.statistics.statsmodels_fit import statsmodels_result
from statselect.statistics.summary import summary


class Result:
    """A chosen model, the path that led to it, and the means to check both.

    Attributes:
        terms: The chosen terms as they were spelled, in formula order.
        formula: The formula of the chosen model.
        method, criterion, family, n_rows: What ran, and on how many rows.
        event: For a binomial model, the outcome whose probability it gives.
        optimal: For best subset, whether the choice is proved; otherwise None.
        gap: For best subset, the most that another model could gain in the criterion.
        coefficients: A row for each estimated column. Its tests ignore the selection; see `inference`.
        notices: What was done to the data, and what deserves attention.
    """

    def __init__(self, search: Search) -> None:
        design, options, outcome = search.design, search.options, search.outcome
        self.search = search
        self.terms = design.labels(outcome.terms)
        self.formula = design.formula.spelled(self.terms)
        self.method, self.family, self.n_rows = options.method, options.family, design.n_rows
        self.criterion = None if self.method == FIXED else search.procedure.criterion
        self.event = event_of(search)
        self.optimal = search.proved if self.method == "best_subset" else None
        self.gap: float | None = outcome.path.findings.get("gap") if search.procedure.size is None else None
        self._classical = self.estimates = final_fit.classical_estimates(search)
        if options.cov_type != "nonrobust":
            self.estimates = final_fit.robust_estimates(search, self._classical)
        self.coefficients = final_fit.coefficient_table(design, self.estimates)
        self.notices = [*design.notices, *search_notices(search, self._classical)]

    def __repr__(self) -> str:
        return summary(self.search, self.formula, self.coefficients, self.notices)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "model"}

    @cached_property
    def model(self) -> Any:
        """The chosen model as a statsmodels result."""
        if not self.search.procedure.method.subset:
            raise _NoModel(f"{self.method} has no statsmodels model, as its estimates are shrunk. Use coefficients.")
        with self._working():
            return statsmodels_result(self.search, self._classical, self.estimates)

    @cached_property
    def path(self) -> pd.DataFrame:
        """A row for each model that the search visited, with every criterion."""
        with self._working():
            return path_table.path_table(self.search)

    @cached_property
    def coefficient_path(self) -> pd.DataFrame:
        """The coefficients of each model of `path`."""
        return path_table.coefficient_path(self.search)

    @cached_property
    def loadings(self) -> pd.DataFrame:
        """For pcr and pls, each standardised column's loading on each component."""
        if "loadings" not in self.search.outcome.path.findings:
            raise _NoModel(f"Only pcr and pls have loadings; the method was {self.method}.")
        columns, loadings = self.search.outcome.path.findings["loadings"]
        names = [self.search.design.column_names[column] for column in columns]
        return pd.DataFrame(loadings.T, index=names, columns=pd.RangeIndex(1, len(loadings) + 1, name="component"))

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor.of(self.search, self.estimates, self.formula, self.event)

    def choose(self, criterion: str | None = None, *, step: int | None = None) -> Self:
        """Another model from the same search: the best under another criterion, or the one at a step of `path`."""
        if (criterion is None) == (step is None) or self.method == FIXED:
            raise StatselectError(
                'After select, give choose one of a criterion and a step: choose("aic"), choose(step=3).'
            )
        with self._working():
            if criterion is not None:
                require_one_of("criterion", criterion, CRITERIA)
                return type(self)(self.search.by_criterion(criterion))
            require_whole("step", step, 0)
            if step is None or step >= len(self.search.outcome.path):
                raise StatselectError(f"The path's last step is {len(self.search.outcome.path) - 1}; got {step}.")
            return type(self)(self.search.by_row(int(step)))

    def why(self, term: str) -> str:
        """A sentence on why a candidate is in the model or out of it."""
        with self._working():
            return self.reasons.sentence(term)

    @cached_property
    def reasons(self) -> Reasons:
        return Reasons(self.search)

    def runners_up(self, count: int = 10) -> pd.DataFrame:
        """The best models under the criterion, and the `difference` of each from the best."""
        require_whole("count", count, 1)
        return self._once(("runners_up", count), lambda: alternatives.runners_up(self.search, count)).copy()

    def agreement(self, by: str = "method") -> pd.DataFrame:
        """What each other search would choose or, with by="criterion", what each criterion would on this path."""
        require_one_of("by", by, ["method", "criterion"])
        compute = alternatives.by_method if by == "method" else alternatives.by_criterion
        return self._once(("agreement", by), lambda: compute(self.search)).copy()

    def collinearity(self, of: str = "candidates") -> Collinearity:
        """Exact dependencies, variance inflation and the condition number, of the "candidates" or the "chosen"."""
        require_one_of("of", of, ["candidates", "chosen"])
        design, candidates, terms = self.search.design, self.search.outcome.candidates, self.search.outcome.terms
        terms = terms | (of == "candidates")
        fits = candidates.full_model_fits or (of == "chosen" and self.search.procedure.method.subset)
        fits = fits or candidates.residual_df(design.layout.blocks.widths[terms].sum()) > 0
        return self._once(("collinearity", of), lambda: collinearity(design, candidates.sample, terms, fits))

    def influence(self) -> pd.DataFrame:
        """For each row: `fitted`, `residual`, `standardised`, `studentised`, `leverage` and `cooks_distance`."""
        with self._working():
            return influence_table(self.search, self._classical)

    def validate(self, cv: Any = None, groups: Any = None, test: Any = None) -> validation.Validation:
        """The error on rows that the whole procedure, search included, has not seen.

        `cv` and `groups` default to those of the search. `test` is a separate frame, on which this model is scored.
        """
        search = self.search
        if test is not None:
            if cv is not None or groups is not None:
                raise StatselectError("A test frame takes the place of folds. Give test alone, or cv and groups.")
            with self._working():
                return validation.on_test_rows(search, test)
        scheme = search.study.scheme(search.options.cv if cv is None else cv, groups)
        key = search.options.cv if cv is None and isinstance(search.options.cv, str | int | float) else cv
        if not all(isinstance(each, str | int | float | None) for each in (key, groups)):
            with self._working():
                return validation.by_folds(search, scheme)
        return self._once(("validation", key, groups), lambda: validation.by_folds(search, scheme))

    def stability(self, resamples: int = 200, by: str = "term") -> pd.DataFrame:
        """How often each "term", "column" or "model" is chosen on random halves of the rows.

        `median`, `low` and `high` are the 50th, 5th and 95th percentiles of a column's estimate when it is chosen.
        """
        require_whole("resamples", resamples, 1)
        require_one_of("by", by, ["term", "column", "model"])
        with self._working():
            return stability.stability_table(self.search, resamples, by)

    def inference(self) -> pd.DataFrame:
        """For each chosen term, the classical `p_value`, and `p_adjusted`, which stays valid after the search."""
        return self._once("inference", lambda: stability.inference_table(self.search, self.estimates)).copy()

    def predict(self, new: Any, *, original_scale: bool = False) -> pd.Series:
        """Predict each row of `new`. A row that cannot be scored is NaN, and `predict_intervals` says why."""
        return self.predictor.predict(new, original_scale=original_scale)

    def predict_intervals(self, new: Any, level: float = 0.95, *, original_scale: bool = False) -> pd.DataFrame:
        """Return `prediction`, `low`, `high` and `note` for each row of `new`."""
        return self.predictor.predict_intervals(new, level, original_scale=original_scale)

    def save(self, path: FilePath) -> None:
        """Write the model as JSON, for `statselect.load`."""
        saving.save(self.predictor, path)

    def _working(self) -> AbstractContextManager[None]:
        return working(self.search.options.n_jobs, self.search.options.progress)

    def _once(self, key: object, compute: Callable[[], Any]) -> Any:
        if key not in self.search.kept:
            with self._working():
                self.search.kept[key] = compute()
        return self.search.kept[key]


class _NoModel(StatselectError, AttributeError):
    """Also an AttributeError, so that `hasattr` and notebooks' completion work."""
