"""The functions that users call."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from statselect.comparison import Comparison
from statselect.errors import StatselectError
from statselect.fitting.analysis import Analysis
from statselect.fitting.settings import check_names
from statselect.options import Options
from statselect.runtime import working
from statselect.selection import Selection
from statselect.statistics.comparison import Compared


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
        method: forward, backward, mixed (or stepwise), best_subset, discover, stagewise, ridge, lasso, elastic_net,
            relaxed_lasso, group_lasso, pcr or pls. "auto" is best_subset where that is cheap and otherwise mixed; when
            the rows are not more than twice the columns it is forward, or for a likelihood the lasso.
        criterion: aic, aicc, bic, ebic, qaic, qaicc, qbic, cp, bic_cp, adj_r2, pvalue, cv or cv_1se. "auto" is bic for
            subset methods, unless the rows are few, grouped, in time order or overdispersed, and cv for the others.
        p_enter, p_remove: The thresholds of criterion="pvalue", which changing one implies.
        stop_early: Stop at the first step that does not improve, as R's `step` does, rather than walk the whole path.
        start: Where a mixed search starts: "null", "full" or a list of terms.
        keep: Terms that every model holds, unpenalised, with their margins.
        max_terms: The most terms that the model may have.
        hierarchy: Whether a:b needs a and b, and I(x^2) needs x. False frees numeric terms only.
        all_sizes: Make best subset prove its model of every size, even with more than 30 terms.
        time_limit: The seconds after which best subset returns the best model so far.
        cv: A number of folds, "loo", a fraction to hold out, a fold label for each row, or a scikit-learn splitter.
        groups: A column whose rows belong together: in every split, and in the standard errors.
        seed: The seed of every random split.
        time: The column that orders the rows. "auto" takes a date along which the residuals are autocorrelated.
        family: gaussian, binomial, poisson, negative_binomial, gamma, tweedie or cox. "auto" is binomial for two
            labels or cbind, cox for Surv, and otherwise gaussian.
        tweedie_power: The Tweedie family's variance power.
        event: The outcome whose probability a binomial model gives; by default the later label.
        weights, weight_type: A column of weights, and whether they are "precision", "count" or "sampling" weights.
        cov_type: nonrobust, HC0 to HC3, cluster, jackknife or HAC. "auto" follows groups, time and the weights.
        missing: "drop" or "impute". "auto" drops incomplete rows if that costs at most 20% of them.
        min_level_count: Pool the levels of a factor that have fewer rows than this.
        l1_ratio: The lasso's share of the elastic net's penalty.
        interactions: The most variables in one discovered term.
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


def compare(
    formula: str | Mapping[str, str], data: Any, *, methods: Iterable[str] | None = None, **options: Any
) -> Comparison:
    """Run several methods on identical folds, each with its own tuning, beside the null and full models.

    It takes the options of `select`. One that tunes a method, such as `l1_ratio`, goes to the methods that have it.
    "boosting" among `methods` adds boosted trees as a yardstick.

    Given a dict of name to formula, it fits each as `fit` would, to the rows that all can use.
    """
    checked = Options.checked(**options)
    with working(checked.n_jobs, checked.progress):
        if not isinstance(formula, Mapping):
            check_names(checked)
            return Comparison(Compared.of_methods(formula, data, methods, checked))
        if methods is not None:
            raise StatselectError("compare takes several formulas or several methods, and not both.")
        if checked.criterion not in ("auto", "aic", "aicc", "bic"):
            raise StatselectError(f"Formulas are weighed by aic, aicc or bic; got criterion={checked.criterion!r}.")
        check_names(checked.without(["criterion"]), searching=False)
        return Comparison(Compared.of_formulas(formula, data, checked))
