import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from pytest import approx
from scipy.stats import chi2

import statselect as ss

from reference.likelihoods import likelihoods_from_r
from support import chosen_row, dataset, from_r, notices, small

FAMILIES = {"binomial": sm.families.Binomial(), "poisson": sm.families.Poisson()}


def outcomes(family, rows=300, seed=0):
    rng, frame = np.random.default_rng(seed), small(rows, seed)
    frame = frame.assign(g=rng.choice(list("pqr"), rows), t=rng.uniform(0.5, 2, rows), unit=np.arange(rows) % 40)
    predictor = 0.6 * frame.a - 0.4 * frame.b + 0.5 * (frame.g == "q") + np.log(frame.t)
    return frame.assign(
        y=rng.poisson(np.exp(predictor)) if family == "poisson" else rng.binomial(1, 1 / (1 + np.exp(-predictor)))
    )


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("cov_type", ["nonrobust", "HC0", "cluster"])
@pytest.mark.parametrize("formula", ["y ~ g + a + b", "y ~ 0 + g + a + b"])
def test_matches_statsmodels(family, cov_type, formula):
    frame = outcomes(family)
    fit = ss.fit(f"{formula} + offset(log(t))", frame, family=family, cov_type=cov_type, groups="unit")
    robust = {"cov_kwds": {"groups": frame.unit}} if cov_type == "cluster" else {}
    expected = smf.glm(formula, frame, family=FAMILIES[family], offset=np.log(frame.t)).fit(
        cov_type=cov_type, tol=1e-13, **robust
    )
    for column, name in [("estimate", "params"), ("std_error", "bse")]:
        assert list(fit.coefficients[column]) == approx(list(getattr(expected, name)), rel=1e-5)
        assert list(getattr(fit.model, name)) == approx(list(getattr(expected, name)), rel=1e-5)
    assert list(fit.model.pvalues) == approx(list(fit.coefficients["p_value"]))
    assert chosen_row(fit)[["deviance", "aic", "bic"]].tolist() == approx(
        [expected.deviance, expected.aic, expected.bic_llf]
    )
    assert (fit.model.aic, fit.model.df_resid) == approx((expected.aic, expected.df_resid))
    assert list(fit.predict(frame)) == approx(list(expected.fittedvalues))
    assert "Generalized Linear Model" in str(fit.model.summary())


@pytest.mark.parametrize("family", FAMILIES)
def test_weights_and_intervals_match_statsmodels(family):
    frame = outcomes(family).assign(t=lambda d: d.t / 2)
    fit, expected = (
        ss.fit("y ~ a + b", frame, family=family, weights="t", weight_type="precision"),
        smf.glm("y ~ a + b", frame, family=FAMILIES[family], var_weights=frame.t).fit(tol=1e-13),
    )
    assert list(fit.coefficients["std_error"]) == approx(list(expected.bse))
    assert chosen_row(fit)["aic"] == approx(fit.model.aic)
    assert fit.predict_intervals(frame)[["low", "high"]].to_numpy() == approx(expected.get_prediction(frame).conf_int())


def test_steps_use_the_likelihood_ratio_test():
    path = ss.select(
        "y ~ a + b + c + g", outcomes("binomial"), family="binomial", method="forward", criterion="pvalue"
    ).path
    assert list(path["p_value"][1:]) == approx(list(chi2.sf(-path["deviance"].diff(), path["df"].diff())[1:]))


@pytest.mark.parametrize(
    "recode, event", [(lambda y: y, "1"), (lambda y: y == 1, "True"), (lambda y: y.map({0: "no", 1: "yes"}), "yes")]
)
def test_a_binary_response_in_any_spelling(recode, event):
    frame = outcomes("binomial")
    fit = ss.fit("y ~ a", frame.assign(y=recode(frame.y)), family="binomial")
    assert fit.event == event and f"y is {event}" in notices(fit)
    assert list(fit.coefficients["estimate"]) == approx(list(smf.logit("y ~ a", frame).fit(disp=0).params))
    assert fit.validate(test=frame.assign(y=recode(frame.y))).error == approx(fit.model.deviance / 300)


def test_overdispersion_widens_the_errors_as_quasipoisson_does():
    fit = ss.fit("Days ~ Eth + Age", dataset("quine"), family="poisson")
    assert list(fit.coefficients["std_error"]) == approx(from_r("quasipoisson")) == list(fit.model.bse)
    assert "overdispersed" in notices(fit)


def test_units_do_not_matter():
    frame = outcomes("binomial")
    plain, odd = (
        ss.fit("y ~ a + b", d, family="binomial")
        for d in (frame, frame.assign(a=frame.a * 1e4 + 1.7e9, b=frame.b * 1e-8))
    )
    assert list(odd.coefficients["statistic"][1:]) == approx(list(plain.coefficients["statistic"][1:]))


def test_folds_are_stratified_and_scored_by_deviance():
    frame = outcomes("binomial", 200).assign(y=np.arange(200) % 20 == 0)
    validation = ss.fit("y ~ a", frame, family="binomial").validate()
    assert [part.y.sum() for part in validation._scored.predicted] == [1] * 10
    assert validation.error == approx(
        -2 * np.log(np.where(frame.y, validation.predictions, 1 - validation.predictions)).mean()
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_stability_and_inference(family):
    fit = ss.select("y ~ a + c + e + offset(log(t))", outcomes(family, 600), family=family, criterion="cv", cv=3)
    assert fit.stability(50).loc["a", "frequency"] > 0.9 and fit.inference().loc["a", "p_adjusted"] < 0.01


@pytest.mark.parametrize(
    "formula, options, hint",
    [
        ("g ~ a", {"family": "binomial"}, "two outcomes"),
        ("t ~ a", {"family": "binomial"}, "0 and 1"),
        ("I(t > 0) ~ a", {"family": "binomial"}, "both outcomes"),
        ("a ~ b", {"family": "poisson"}, "zero or more"),
        ("g ~ a", {}, "binomial"),
        ("y ~ a", {"family": "binomial", "criterion": "cp"}, "cp"),
        ("y ~ a", {"family": "logistic"}, "binomial"),
    ],
)
def test_refusals(formula, options, hint):
    with pytest.raises(ss.StatselectError, match=hint):
        ss.select(formula, outcomes("binomial"), **options)


@pytest.mark.parametrize(
    "family, formula, name",
    [
        ("binomial", "low ~ age + smoke", "birthwt"),
        ("poisson", "Days ~ Eth + Age", "quine"),
        ("gamma", "Ozone ~ Wind + Temp", "airquality"),
    ],
)
@pytest.mark.parametrize("cov_type", ["HC0", "HC1", "HC2", "HC3"])
def test_robust_errors_match_sandwich(family, formula, name, cov_type):
    frame = dataset(name).dropna()
    fit = ss.fit(formula, frame, family=family, cov_type=cov_type)
    assert list(fit.coefficients["std_error"]) == approx(likelihoods_from_r("robust")[family][cov_type], rel=1e-5)


def test_trials_have_the_deviance_of_their_cases():
    cases = outcomes("binomial").assign(a=lambda d: d.a.round())
    table = cases.groupby(["a", "g"], as_index=False).y.agg(s="sum", n="size")
    counted, plain = ss.select("cbind(s, n - s) ~ a + g", table), ss.select("y ~ a + g", cases, family="binomial")
    assert list(counted.path["deviance"]) == approx(list(plain.path["deviance"]))


def test_high_powers_lose_no_accuracy():
    frame = outcomes("binomial").assign(a=lambda d: d.a + 30)
    powers = " + ".join(f"I(a^{power})" for power in range(1, 6))
    raw, orthogonal = (ss.fit(f"y ~ {terms}", frame, family="binomial") for terms in (powers, "poly(a, 5)"))
    assert list(raw.predict(frame)) == approx(list(orthogonal.predict(frame)), abs=1e-5)
    assert raw.coefficients["statistic"].iloc[-1] == approx(orthogonal.coefficients["statistic"].iloc[-1], rel=1e-4)
