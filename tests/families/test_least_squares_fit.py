import numpy as np
import pytest
import statsmodels.formula.api as smf
from pytest import approx

import statselect as ss

from support import chosen_row, notices, small


def weighted():
    return small(120).assign(w=np.resize([0.5, 1, 4], 120), unit=np.arange(120) // 3, g=list("pqrs") * 30)


@pytest.mark.parametrize("cov_type", ["nonrobust", "HC0", "HC1", "HC2", "HC3", "cluster"])
@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("formula", ["y ~ g + a + b", "y ~ 0 + a + b"])
def test_matches_statsmodels(cov_type, weights, formula):
    frame = weighted()
    fit = ss.fit(formula, frame, weights=weights, cov_type=cov_type, groups="unit")
    robust = {"cov_kwds": {"groups": frame.unit}} if cov_type == "cluster" else {}
    expected = smf.wls(formula, frame, weights=frame.w if weights else 1.0).fit(cov_type=cov_type, use_t=True, **robust)
    table = np.column_stack([expected.params, expected.bse, expected.tvalues, expected.pvalues, expected.conf_int()])
    assert fit.coefficients.drop(columns="term").to_numpy() == approx(table)
    for name in ("bse", "pvalues", "rsquared", "fvalue", "aic", "condition_number", "resid"):
        assert np.array(getattr(fit.model, name)) == approx(np.array(getattr(expected, name)))
    assert chosen_row(fit)[["aic", "bic", "r2"]].tolist() == approx([expected.aic, expected.bic, expected.rsquared])
    assert "Regression Results" in str(fit.model.summary())


@pytest.mark.parametrize("method", ["forward", "backward", "mixed", "best_subset", "lasso"])
def test_weights_reach_the_search_and_zero_weights_are_dropped(method):
    frame = small(200).assign(w=np.resize([1, 1e-7, 0, 2], 200))
    frame["y"] += 50 * frame.c * (frame.w < 1e-3)
    fit = ss.select("y ~ .", frame, weights="w", method=method, criterion="cv_1se")
    assert (fit.terms, fit.n_rows) == (("a", "b"), 150)
    assert "50 rows with zero weight" in notices(fit)


def test_an_offset_is_subtracted():
    fit = ss.fit("y ~ b + offset(2 * a)", small())
    expected = smf.ols("I(y - 2 * a) ~ b", small()).fit()
    assert list(fit.coefficients["estimate"]) == approx(list(expected.params))
    assert list(fit.predict(small())) == approx(list(expected.fittedvalues + 2 * small().a))
    assert fit.validate("loo").error == approx(np.mean(expected.get_influence().resid_press ** 2))


def test_a_model_with_no_columns_at_all():
    fit = ss.select("c ~ 0 + a", small())
    assert fit.terms == () and fit.model.ssr == approx((small().c ** 2).sum())
    assert list(fit.predict(small())) == [0] * 80


@pytest.mark.parametrize("dtype", ["float32", "Float32", "float32[pyarrow]"])
def test_a_sum_in_single_precision_is_an_alias(dtype):
    frame = small().assign(a=lambda d: d.a + 50, total=lambda d: d.a + d.b).astype(dtype)
    fit = ss.fit("y ~ a + b + total", frame)
    assert list(fit.coefficients.index) == ["Intercept", "a", "b"] and "total = a + b" in notices(fit)
    assert fit.predict(frame).notna().all()
    assert ss.select("y ~ .", frame).path["df"].max() == 4


def test_a_near_alias_gets_a_notice():
    frame = small().assign(total=lambda d: (d.a + d.b).round(3))
    assert "a, b and total are nearly collinear" in notices(ss.fit("y ~ .", frame))
