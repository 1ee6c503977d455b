"""What `select` and `fit` return. It checks its arguments, and the layers below do the work."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from statselect.average import Average
from statselect.errors import NoSuchMember, StatselectError, require_one_of
from statselect.files.atomic import FilePath
from statselect.fitting.analysis import Analysis
from statselect.notices import Notice
from statselect.options import CRITERIA, MOST_REPETITIONS, require_whole
from statselect.scoring import saving
from statselect.scoring.predictor import Predictor
from statselect.statistics import alternatives, averaging, findings, path_table, stability, validation
from statselect.statistics.anova import anova
from statselect.statistics.checks import checks
from statselect.statistics.collinearity import Collinearity, collinearity
from statselect.statistics.contrasts import contrasts
from statselect.statistics.effects import effect
from statselect.statistics.importance import importance
from statselect.statistics.inference import inference
from statselect.statistics.influence import influence
from statselect.statistics.reasons import Reasons
from statselect.statistics.sensitivity import sensitivity
from statselect.statistics.statsmodels_fit import statsmodels_result
from statselect.statistics.summary import summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Selection:
    """A chosen model, the path that led to it, and the means to check both.

    Attributes:
        terms: The chosen terms as they were spelled, in formula order.
        formula: The formula of the chosen model.
        method, criterion, family, n_rows: What ran, and on how many rows.
        event: For a binomial model, the outcome whose probability it gives.
        optimal: For best subset, whether the choice is proved; otherwise None.
        gap: For best subset, the most that another model could gain in the criterion.
        coefficients: A row for each estimated column. Its tests ignore the selection; see `inference`.
    """

    def __init__(self, analysis: Analysis) -> None:
        fit = analysis.fit
        search = analysis.search
        self._analysis = analysis
        self.terms = fit.labels
        self.formula = fit.formula
        self.family = fit.family.name
        self.n_rows = fit.design.n_rows
        self.event = fit.event
        self.coefficients = fit.coefficients.copy()
        self.method = search.options.method if search else "fixed"
        self.criterion = search.criterion if search else None
        self.optimal = search.optimal if search else None
        self.gap = search.path.proof.gap if search and search.path.proof and not search.by_hand else None

    def __repr__(self) -> str:
        return summary(self._analysis)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "model"}

    @property
    def variables(self) -> tuple[str, ...]:
        """The columns of the data that the chosen terms use."""
        return self._analysis.fit.variables

    @cached_property
    def notices(self) -> list[Notice]:
        """What was done to the data, and what deserves attention."""
        return list(findings.notices(self._analysis))

    @cached_property
    def model(self) -> Any:
        """The chosen model as a statsmodels result."""
        if self._analysis.fit.estimates.shrunk:
            raise NoSuchMember(
                f"{self.method} has no statsmodels model, as its estimates are shrunk. Use coefficients."
            )
        with self._analysis.working():
            return statsmodels_result(self._analysis)

    @cached_property
    def path(self) -> pd.DataFrame:
        """A row for each model that the search visited, with every criterion."""
        return path_table.path_table(self._analysis)

    @cached_property
    def coefficient_path(self) -> pd.DataFrame:
        """The coefficients of each model of `path`."""
        return path_table.coefficient_path(self._analysis)

    @cached_property
    def loadings(self) -> pd.DataFrame:
        """For pcr and pls, each standardised column's loading on each component."""
        if (table := path_table.loadings(self._analysis)) is None:
            raise NoSuchMember(f"Only pcr and pls have loadings; the method was {self.method}.")
        return table

    @cached_property
    def predictor(self) -> Predictor:
        """The model apart from its rows, as `statselect.load` would return it."""
        with self._analysis.working():
            return Predictor.of(self._analysis.fit)

    def anova(self) -> pd.DataFrame:
        """Type II tests by term: `df`, `statistic` and `p_value`. They ignore the search; see `inference`."""
        return anova(self._analysis)

    def importance(self) -> pd.DataFrame:
        """Each variable's Shapley `share` of the deviance explained, largest first. The shares sum to R²."""
        return importance(self._analysis)

    def effect(self, variable: str, by: str | None = None, at: Any = None) -> pd.DataFrame:
        """The mean `prediction` over the rows with the variable set to each `value`, and its 95% interval."""
        return effect(self._analysis, variable, by, at)

    def contrasts(self) -> pd.DataFrame:
        """A number's upper quartile against its lower one, and each level against the commonest."""
        return contrasts(self._analysis)

    def checks(self) -> pd.DataFrame:
        """For each assumption, whether it `passed`, and a `message` with the figure and the call that mends it."""
        return checks(self._analysis)

    def choose(self, criterion: str | None = None, *, step: int | None = None) -> Self:
        """Another model from the same search: the best under another criterion, or the one at a step of `path`."""
        search = self._analysis.search
        if (criterion is None) == (step is None) or search is None:
            raise StatselectError(
                'After select, give choose one of a criterion and a step: choose("aic"), choose(step=3).'
            )
        with self._analysis.working():
            if criterion is not None:
                require_one_of("criterion", criterion, CRITERIA)
                return type(self)(Analysis.of_choice(search.by_criterion(criterion)))
            require_whole("step", step, 0, most=None)
            if step is None or step >= len(search.path):
                raise StatselectError(f"The path's last step is {len(search.path) - 1}; got {step}.")
            return type(self)(Analysis.of_choice(search.by_row(int(step))))

    def why(self, term: str) -> str:
        """A sentence on why a candidate is in the model or out of it."""
        with self._analysis.working():
            return self._reasons.sentence(_text("why", term))

    @cached_property
    def _reasons(self) -> Reasons:
        return Reasons(self._analysis)

    def runners_up(self, count: int = 10) -> pd.DataFrame:
        """The best models under the criterion, and the `difference` of each from the best."""
        require_whole("count", count, 1, MOST_REPETITIONS)
        return alternatives.runners_up(self._analysis, count)

    def average(self) -> Average:
        """The average of the candidate models, weighted by the criterion; by BIC if that gives no weights."""
        return Average(averaging.average(self._analysis))

    def sensitivity(self, term: str) -> pd.DataFrame:
        """A term's estimate under each adjustment: `crude`, `selected`, `full` and `double_selection`."""
        return sensitivity(self._analysis, _text("sensitivity", term))

    def agreement(self, by: str = "method") -> pd.DataFrame:
        """What each other search would choose or, with by="criterion", what each criterion would on this path."""
        require_one_of("by", by, ["method", "criterion"])
        return (alternatives.by_method if by == "method" else alternatives.by_criterion)(self._analysis)

    def collinearity(self, of: str = "candidates") -> Collinearity:
        """Exact dependencies, variance inflation and the condition number, of the "candidates" or the "chosen"."""
        require_one_of("of", of, ["candidates", "chosen"])
        return collinearity(self._analysis, of)

    def influence(self) -> pd.DataFrame:
        """For each row: `fitted`, `residual`, `standardised`, `studentised`, `leverage` and `cooks_distance`."""
        return influence(self._analysis)

    def validate(self, cv: Any = None, groups: Any = None, test: Any = None) -> validation.Validation:
        """The error on rows that the whole procedure, search included, has not seen.

        `cv` and `groups` default to those of the search. `test` is a separate frame, on which this model is scored.
        """
        return validation.validation(self._analysis, cv, groups, test)

    def stability(self, resamples: int | None = None, by: str = "term") -> pd.DataFrame:
        """How often each "term", "column" or "model" is chosen on random halves of the rows: 200, or fewer if slow.

        `median`, `low` and `high` are the 50th, 5th and 95th percentiles of a column's estimate when it is chosen.
        """
        if resamples is None:
            resamples = stability.default_resamples(self._analysis)
        require_whole("resamples", resamples, 1, MOST_REPETITIONS)
        require_one_of("by", by, ["term", "column", "model"])
        return stability.stability(self._analysis, resamples, by)

    def inference(self) -> pd.DataFrame:
        """For each chosen term, the classical `p_value`, and `p_adjusted`, which stays valid after the search."""
        return inference(self._analysis)

    def predict(self, new: Any, *, original_scale: bool | str = False) -> pd.Series:
        """Predict each row of `new`. A row that cannot be scored is NaN, and `predict_intervals` says why."""
        return self.predictor.predict(new, original_scale=original_scale)

    def predict_intervals(self, new: Any, level: float = 0.95, *, original_scale: bool | str = False) -> pd.DataFrame:
        """Return `prediction`, `low`, `high` and `note` for each row of `new`."""
        return self.predictor.predict_intervals(new, level, original_scale=original_scale)

    def predict_survival(self, new: Any, times: Any) -> pd.DataFrame:
        """For a Cox model, the chance of surviving: a row for each row of `new`, and a column for each time."""
        return self.predictor.predict_survival(new, times)

    def to_sql(self, table: str | Sequence[str], dialect: str = "ansi", *, original_scale: bool | str = False) -> str:
        """A SELECT of the table's columns and `prediction`, which is NULL in a row that cannot be scored."""
        return self.predictor.to_sql(table, dialect, original_scale=original_scale)

    def equation(self, digits: int = 10, *, original_scale: bool | str = False) -> str:
        """The model as plain arithmetic on the data's columns, with its coefficients to `digits` digits."""
        return self.predictor.equation(digits, original_scale=original_scale)

    def save(self, path: FilePath) -> None:
        """Write the model as JSON, for `statselect.load`."""
        saving.save(self.predictor, path)

    def report(
        self,
        path: FilePath,
        *,
        title: str | None = None,
        sections: Iterable[str] | None = None,
        templates: FilePath | None = None,
        test: Any = None,
    ) -> Path:
        """Write a report, as HTML, Markdown, Word or Excel by the extension of `path`, and return the path.

        A section that `sections` does not list is not computed. `templates` is a folder that overrides ours, or a
        Word file for a house style. `test` adds the results on a separate frame.
        """
        from statselect.report import write_selection_report

        with self._analysis.working():
            return write_selection_report(self._analysis, path, title, sections, templates, test)

    def plot(self, kind: str, variable: str | None = None) -> "Figure":
        """One chart of the report, as a matplotlib figure. "effect" and "sensitivity" take a `variable`."""
        from statselect.report import selection_chart

        with self._analysis.working():
            return selection_chart(self._analysis, kind, variable)

    def _repr_html_(self) -> str:
        from statselect.report import selection_html

        return selection_html(self._analysis)


def _text(member: str, name: object) -> str:
    if not isinstance(name, str):
        raise StatselectError(f'{member} takes a name as text, such as "age"; got {name!r}.')
    return name
