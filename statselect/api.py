"""The functions that users call, and their results."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from statselect.files.atomic import FilePath
from statselect.fitting.analysis import Analysis
from statselect.fitting.model_frame import ModelFrame
from statselect.fitting.settings import check_names
from statselect.options import Options
from statselect.runtime import working
from statselect.selection import Selection
from statselect.statistics.comparison import Contest, checked_methods

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Comparison(Contest[Selection]):
    __doc__ = Contest.__doc__

    def report(self, path: FilePath, *, title: str | None = None, templates: FilePath | None = None) -> Path:
        """Write a report, as HTML or Markdown by the extension of `path`, and return the path."""
        from statselect.report import write_comparison_report

        return write_comparison_report(self, path, title, templates)

    def plot(self, kind: str = "errors") -> "Figure":
        """One chart of the report, as a matplotlib figure."""
        from statselect.report import comparison_chart

        return comparison_chart(self, kind)

    def _repr_html_(self) -> str:
        from statselect.report import comparison_html

        return comparison_html(self)


def select(
    formula: str,
    data: Any,
    *,
    method: str = "auto",
    criterion: str = "auto",
    p_enter: float = 0.05,
    p_remove: float = 0.10,
    stop_early: bool = False,
    start: str | Iterable[str] = "null",
    keep: str | Iterable[str] | None = None,
    max_terms: int | None = None,
    hierarchy: bool = True,
    all_sizes: bool = False,
    time_limit: float = 60,
    cv: Any = 10,
    groups: str | None = None,
    seed: int = 0,
    time: str | bool = "auto",
    family: str = "auto",
    tweedie_power: float = 1.5,
    event: Any = None,
    weights: str | None = None,
    weight_type: str = "auto",
    cov_type: str = "auto",
    missing: str = "auto",
    min_level_count: int | None = None,
    l1_ratio: float = 0.5,
    interactions: int = 2,
    functions: Mapping[str, Callable[..., Any]] | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **unknown: Any,
) -> Selection:
    """Search the terms of an R-style formula for the best model, and fit it.

    Args:
        formula: Such as "log(price) ~ . - id + I(area^2)".
        data: A pandas, Polars, Arrow or Dask frame. It is never changed.
        method: forward, backward, mixed, best_subset, stagewise, ridge, lasso, elastic_net, relaxed_lasso, pcr or pls.
            "auto" is best_subset for least squares with at most 30 terms, mixed for more, and forward when the rows
            are not more than twice the columns.
        criterion: aic, aicc, bic, ebic, cp, bic_cp, adj_r2, pvalue, cv or cv_1se. "auto" is bic for subset methods,
            or cv_1se when rows are that few, and cv for the other methods.
        p_enter, p_remove: The thresholds of criterion="pvalue", which changing one implies.
        stop_early: Stop at the first step that does not improve, as R's `step` does, rather than walk the whole path.
        start: Where a mixed search starts: "null", "full" or a list of terms.
        keep: Terms that every model holds, unpenalised, with their margins.
        max_terms: The most terms that the model may have.
        hierarchy: Whether a:b needs a and b, and I(x^2) needs x. False frees numeric terms only.
        all_sizes: Make best subset prove its model of every size, even with more than 30 terms.
        time_limit: The seconds after which best subset returns the best model so far.
        cv: A number of folds, "loo", a fraction to hold out, a fold label for each row, or a scikit-learn splitter.
        groups: A column whose rows stay together in every split.
        seed: The seed of every random split.
        family: gaussian, binomial or poisson.
        weights: A column of precision weights.
        cov_type: nonrobust, HC0 to HC3, or cluster (by `groups`).
        missing: "drop" or "impute". "auto" drops incomplete rows if that costs at most 20% of them.
        min_level_count: Pool the levels of a factor that have fewer rows than this.
        l1_ratio: The lasso's share of the elastic net's penalty.
        functions: Your own functions for the formula, by name.
        n_jobs, progress: The cores to use and whether to show progress. No result depends on them.

    Example:
        >>> import statselect as ss
        >>> ss.select("log(Sale_Price) ~ Gr_Liv_Area + Year_Built + Mo_Sold", ss.load_ames()).terms
        ('Gr_Liv_Area', 'Year_Built')
    """
    given = {name: value for name, value in locals().items() if name not in ("formula", "data", "unknown")}
    options = Options.checked(**given, **unknown)
    check_names(options)
    with working(options.n_jobs, options.progress):
        return Selection(Analysis.of_search(formula, data, options))


def fit(formula: str, data: Any, **options: Any) -> Selection:
    """Fit one given model. It takes the options of `select` that are not about searching."""
    checked = Options.checked(**options)
    check_names(checked, searching=False)
    with working(checked.n_jobs, checked.progress):
        return Selection(Analysis.of_given(formula, data, checked))


def compare(formula: str, data: Any, *, methods: Iterable[str] | None = None, **options: Any) -> Comparison:
    """Run several methods on identical folds, each with its own tuning, beside the null and full models.

    It takes the options of `select`. One that tunes a method, such as `l1_ratio`, goes to the methods that have it.
    """
    checked = Options.checked(**options)
    check_names(checked)
    names = checked_methods(methods, checked)
    with working(checked.n_jobs, checked.progress):
        return Comparison(ModelFrame.of(formula, data, checked), names, Selection)
