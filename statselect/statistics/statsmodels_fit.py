"""The chosen model as a statsmodels result, each member of which gives the right value or refuses.

statsmodels' own solver loses every digit on badly scaled columns, so its result classes are handed our solution.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from scipy.linalg import rq, solve_triangular

from statselect.design.new_rows import NewRows
from statselect.errors import NoSuchMember, StatselectError
from statselect.fitting.analysis import Analysis
from statselect.fitting.fit import Fit
from statselect.runtime import total_memory
from statselect.statistics.path_table import criterion_values
from statselect.statistics.patsy_design import design_info
from statselect.statistics.summary import robustness

# These are computed from the rows that the result holds, each taken as one observation.
_FROM_ROWS = (
    *(f"HC{kind}_se" for kind in range(4)),
    *(f"cov_HC{kind}" for kind in range(4)),
    *("get_robustcov_results", "get_influence", "outlier_test", "compare_lm_test"),
)
_COV_NAMES = {"jackknife": "cluster-jk", "survey": "HC0", "both": "cluster"}


def statsmodels_result(analysis: Analysis) -> Any:
    fit = analysis.fit
    design = fit.design
    rows = fit.rows
    classical = fit.classical
    order = fit.coefficient_order
    _require_room(len(rows), len(order))
    index = rows.rows.index[rows.positions]
    x = np.vstack([np.ones(len(rows)), rows.some_columns(classical.columns)])[order]
    exog = pd.DataFrame(x.T, index=index, columns=fit.coefficients.index)
    endog = pd.Series(rows.y, index=index, name=design.formula.response.label)
    params = classical.values[order]
    root = classical.unscaled().coefficient_root()[order]
    if not len(params):
        # statsmodels cannot hold a model with no column at all, so it gets one of zeros.
        exog = pd.DataFrame({"(none)": 0.0}, index=index)
        params = np.zeros(1)
        root = np.zeros((1, 1))
    wrapper = fit.family.fitted_as(fit.model).statsmodels_result(rows, endog, exog, params, root, classical.scale)
    result = getattr(wrapper, "_results", wrapper)
    result.converged = classical.converged
    if design.partitions.distributed or design.weight_type in ("count", "sampling"):
        _as_if_all_cases(result, fit)
    _with_our_likelihood(result, analysis)
    if len(order):
        _with_our_covariance(result, fit)
        _with_formula(result, fit)
        # The sequential sums of squares of anova_lm, which would otherwise ignore the weights.
        result.effects = solve_triangular(rq(root, mode="economic")[0], params, check_finite=False)
    return wrapper


def _remember(result: Any, **values: Any) -> None:
    """statsmodels keeps what it has computed in one of two places, by its version and the member."""
    result.__dict__.setdefault("_cache", {}).update(values)
    result.__dict__.update(values)


def _as_if_all_cases(result: Any, fit: Fit) -> None:
    """The result holds a Dask frame's sample, or rows whose weights are not precisions. Its figures are the fit's."""
    if fit.family.from_cross_products:
        classical = fit.classical
        products = fit.candidates.sample.cross_products
        centred, uncentred = (each[-1] ** 2 for each in products.norms())
        result.df_resid = result.model.df_resid = classical.test_df
        ssr = classical.scale * classical.test_df
        _remember(result, ssr=ssr, scale=classical.scale, centered_tss=centred, uncentered_tss=uncentred)
    _remember(result, nobs=float(fit.candidates.cases))
    if fit.design.weight_type != "sampling" or fit.design.partitions.distributed:
        result.__class__ = _refusing(result.__class__)


@cache
def _refusing(kind: type) -> type:
    def refuse(name: str, _: Any) -> NoReturn:
        raise NoSuchMember(
            f"{name} would take each row that this result holds as one observation, which is not so for counts or for "
            "a Dask frame's sample. Use cov_type= when fitting, and influence()."
        )

    return type(kind.__name__, (kind,), {name: property(partial(refuse, name)) for name in _FROM_ROWS})


def _with_our_likelihood(result: Any, analysis: Analysis) -> None:
    """A dispersion widens the errors, but the likelihood stays the family's own, as in the path."""
    candidates = analysis.fitted.candidates
    row = [analysis.row]
    family = candidates.family
    deviance = analysis.path.deviance[row]
    df = analysis.path.df[row]
    constant = family.likelihood_constant(candidates.sample, analysis.frame.design.log_weight)
    own, null = (
        -(family.misfit(each, candidates.criteria.cases) + constant) / 2
        for each in (deviance[0], candidates.null_deviance)
    )
    aic, bic = (float(criterion_values(analysis, name, deviance, df)[0]) for name in ("aic", "bic"))
    _remember(result, llf=float(own), llnull=float(null), aic=aic, bic=bic, bic_llf=bic)


def _require_room(rows: int, columns: int) -> None:
    """statsmodels holds the dense design, and several arrays of its size."""
    needed = 8 * 6 * columns * (rows + columns)
    if needed > total_memory():
        raise StatselectError(
            f"statsmodels needs every dummy column, and {rows:,} rows by {columns:,} columns would take "
            f"{needed / 2**30:,.0f} GB of this machine's {total_memory() / 2**30:.0f}. Use coefficients, anova(), "
            "influence() and predict_intervals(), which do without them."
        )


def _with_our_covariance(result: Any, fit: Fit) -> None:
    estimates = fit.estimates
    root = estimates.coefficient_root()[fit.coefficient_order]
    result.cov_params_default = root @ root.T
    result.use_t = bool(np.isfinite(estimates.test_df))
    if result.use_t:
        result.df_resid_inference = estimates.test_df
    if fit.cov_type != "nonrobust":
        result.cov_type = _COV_NAMES.get(fit.cov_type, fit.cov_type)
        result.cov_kwds = {"description": robustness(fit), "use_t": True}


def _with_formula(result: Any, fit: Fit) -> None:
    """So that `predict` reads a frame by name, and the tests of terms take factors whole."""
    model = result.model
    info = design_info(fit)
    model.formula = model.data.formula = fit.formula
    # statsmodels 0.15 renamed it.
    model.data.design_info = model.data.model_spec = info
    if fit.design.formula.offsets and not fit.family.additive_noise:
        for name in {"predict", "get_prediction"} & set(dir(result)):
            setattr(result, name, partial(_with_offset, getattr(result, name), fit))


def _with_offset(method: Callable[..., Any], fit: Fit, exog: Any = None, *arguments: Any, **named: Any) -> Any:
    """statsmodels would take the offset of new rows as zero, though the formula gives it."""
    if exog is not None and named.get("transform", True) and "offset" not in named and not arguments:
        rows = NewRows.read(exog, fit.design.encoder.only([]), fit.design.formula.offsets, None)
        named["offset"] = np.where(rows.failed, np.nan, rows.offset)
    return method(exog, *arguments, **named)
