"""The chosen model as a statsmodels result.

statsmodels' own solver loses every digit on badly scaled columns, so its result classes are handed our solution.
"""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from statselect.design.samples.rows import RowSample
from statselect.families.estimates import Estimates
from statselect.families.likelihood import Likelihood
from statselect.fitting.search import Search


def statsmodels_result(search: Search, classical: Estimates, reported: Estimates) -> Any:
    design, rows = search.design, search.study.rows
    order = np.append(0, 1 + np.argsort(classical.columns))[1 - design.formula.intercept :]
    x = rows.some_columns(classical.columns)
    names = np.array(["Intercept", *(design.column_names[column] for column in classical.columns)], dtype=object)
    index = rows.rows.index[rows.positions]
    exog = pd.DataFrame(np.vstack([np.ones(len(rows)), x])[order].T, index=index, columns=names[order])
    family, unscaled = search.procedure.family, classical.unscaled()
    endog = pd.Series(rows.y - rows.offset * family.least_squares, index=index, name=design.formula.response.label)
    params, root = np.append(classical.intercept, classical.slopes)[order], unscaled.coefficient_root()[order]
    if not len(params):
        # statsmodels cannot hold a model with no column at all, so it gets one of zeros.
        exog, params, root = pd.DataFrame({"(none)": 0.0}, index=index), np.zeros(1), np.zeros((1, len(x) + 1))
    if isinstance(family, Likelihood):
        return _generalised(search, rows, endog, exog, params, root, classical)
    pseudoinverse = root @ (unscaled.standardised(x) * np.sqrt(rows.weights)[:, None]).T
    result = _least_squares(search, rows, endog, exog, params, root, pseudoinverse)
    if design.partitions.distributed:
        _as_if_all_rows(result._results, search, classical, reported.coefficient_root()[order])
    return result


def _covariance(search: Search, rows: RowSample) -> dict[str, Any]:
    cov_type = search.options.cov_type
    if cov_type != "cluster":
        return {"cov_type": cov_type}
    assert rows.rows.groups is not None
    return {"cov_type": cov_type, "cov_kwds": {"groups": rows.rows.groups[rows.positions]}}


def _least_squares(
    search: Search,
    rows: RowSample,
    endog: pd.Series,
    exog: pd.DataFrame,
    params: np.ndarray,
    root: np.ndarray,
    pseudoinverse: np.ndarray,
) -> Any:
    from statsmodels.regression import linear_model

    constant = {"hasconst": search.design.formula.intercept}
    if rows.rows.weights is None:
        model, results = linear_model.OLS(endog, exog, **constant), linear_model.OLSResults
    else:
        model, results = linear_model.WLS(endog, exog, rows.weights, **constant), linear_model.RegressionResults
    model.pinv_wexog, model.normalized_cov_params = pseudoinverse, root @ root.T
    model.rank = int(root.any(axis=1).sum())
    with np.errstate(divide="ignore"):
        model.wexog_singular_values = 1 / np.linalg.svd(root, compute_uv=False)[::-1]
    result = results(model, params, normalized_cov_params=model.normalized_cov_params, **_covariance(search, rows))
    return linear_model.RegressionResultsWrapper(result)


def _generalised(
    search: Search,
    rows: RowSample,
    endog: pd.Series,
    exog: pd.DataFrame,
    params: np.ndarray,
    root: np.ndarray,
    classical: Estimates,
) -> Any:
    from statsmodels.genmod import families, generalized_linear_model

    model = generalized_linear_model.GLM(
        endog,
        exog,
        family=getattr(families, search.procedure.family.name.title())(),
        offset=rows.rows.offset if rows.rows.offset is None else rows.offset,
        var_weights=rows.rows.weights if rows.rows.weights is None else rows.weights,
        hasconst=search.design.formula.intercept,
    )
    scale, converged = classical.scale, classical.converged and not len(classical.runaway)
    model.scale, model.scaletype = scale, None if scale == 1 else "X2"
    model.df_model, model.df_resid = len(params) - 1, len(endog) - len(params)
    with warnings.catch_warnings():
        # Separation is in the notices, with the term's name.
        warnings.simplefilter("ignore")
        model.mu = model.predict(params)
        result = generalized_linear_model.GLMResults(model, params, root @ root.T, scale, **_covariance(search, rows))
    result.method, result.converged, result.fit_history = "Newton", converged, {"iteration": 0}
    # The dispersion widens the errors. The likelihood stays the family's own, as in the path.
    result._cache.update(llf=result.llf_scaled(1.0), aic=result.info_criteria("aic", scale=1.0))
    result._cache.update(bic_llf=result.info_criteria("bic", scale=1.0))
    result.mle_settings = {"optimizer": "Newton"}
    return generalized_linear_model.GLMResultsWrapper(result)


def _as_if_all_rows(result: Any, search: Search, classical: Estimates, covariance_root: np.ndarray) -> None:
    """A Dask frame's result holds a sample of the rows. Its statistics are those of them all."""
    candidates, rss = search.outcome.candidates, classical.scale * classical.test_df
    constant = candidates.family.likelihood_constant(candidates.sample, search.design.log_weight)
    result.df_resid = result.model.df_resid = classical.test_df
    result.cov_params_default = covariance_root @ covariance_root.T
    result._cache.clear()
    result._cache.update(
        nobs=float(candidates.rows),
        ssr=rss,
        scale=classical.scale,
        llf=-(candidates.rows * np.log(rss) + constant) / 2,
        centered_tss=candidates.sample.cross_products.norms()[0][-1] ** 2,
        uncentered_tss=candidates.sample.cross_products.norms()[1][-1] ** 2,
    )
    result.__dict__.update(result._cache)
