import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from pytest import approx
from scipy.stats import chi2

import statselect as ss

from support import chosen_row, dataset, from_r, notices, simulate, small

FAMILIES = {"binomial": sm.families.Binomial(), "poisson": sm.families.Poisson()}


def outcomes(family, rows=300, seed=0):
    rng, frame = np.random.default_rng(seed), small(rows, seed)
    frame = frame.assign(g=rng.choice(list("pqr"), rows), t=rng.uniform(0.5, 2, rows), unit=np.arange(rows) % 40)
    predictor = 0.6 * frame.a - 0.4 * frame.b + 0.5 * (frame.g == "q") + np.log(frame.t)
    return frame.assign(
        y=rng.poisson(np.exp(predictor)) if family == "poisson" else rng.binomial(1, 1 / (1 + np.exp(-predictor)))
    )


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("cov_type", ["nonrobust", "HC0", "HC3", "cluster"])
@pytest.mark.parametrize("formula", ["y ~ g + a + b", "y ~ 0 + g + a + b"])
def test_matches_statsmodels(family, cov_type, formula):
    frame = outcomes(family)
    fit = ss.fit(f"{formula} + offset(log(t))", frame, family=family, cov_type=cov_type, groups="unit")
    robust = {"cov_kwds": {"groups": frame.unit}} if cov_type == "cluster" else {}
    expected = smf.glm(formula, frame, family=FAMILIES[family], offset=np.log(frame.t)).fit(
        cov_type=cov_type, tol=1e-13, **robust
    )
    for column, name in [("estimate", "params"), ("std_error", "bse"), ("p_value", "pvalues")]:
        assert list(fit.coefficients[column]) == approx(list(getattr(expected, name)), rel=1e-5)
        assert list(getattr(fit.model, name)) == approx(list(getattr(expected, name)), rel=1e-5)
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
        ss.fit("y ~ a + b", frame, family=family, weights="t"),
        smf.glm("y ~ a + b", frame, family=FAMILIES[family], var_weights=frame.t).fit(tol=1e-13),
    )
    assert list(fit.coefficients["std_error"]) == approx(list(expected.bse))
    assert chosen_row(fit)["aic"] == approx(fit.model.aic)
    assert fit.predict_intervals(frame)[["low", "high"]].to_numpy() == approx(expected.get_prediction(frame).conf_int())


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("seed", range(4))
def test_bounds_never_exceed_the_fitted_deviance(family, seed):
    frame = outcomes(family, 120, seed).assign(twin=lambda d: d.a + d.b)
    problem = ss.select(
        "y ~ a + b + c + e + g + twin + offset(log(t))", frame, family=family
    )._analysis.search.candidates
    model, terms = problem.model_of(np.random.default_rng(seed).random(6) < 0.6), np.arange(6)
    bounds, df, _ = model.trials(terms)
    exact = np.array([model.trial(term) for term in terms])
    assert (bounds <= exact[:, 0] + 1e-8).all() and list(df) == list(exact[:, 1])
    assert (exact[:, 0] - bounds).min() < 0.01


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


@pytest.mark.parametrize("method", ["forward", "backward", "mixed", "best_subset"])
def test_complete_separation_names_the_term(method):
    fit = ss.select("low ~ .", dataset("birthwt"), family="binomial", method=method)
    assert fit.terms == ("bwt",) and "separation: bwt" in notices(fit)
    assert fit.coefficients["estimate"].isna().all()


@pytest.mark.parametrize("family", FAMILIES)
def test_a_level_with_no_events_loses_only_its_own_estimate(family):
    frame = outcomes(family).assign(y=lambda d: d.y * (d.g != "r"))
    fit = ss.fit("y ~ g + a + b + offset(log(t))", frame, family=family)
    rest = frame[frame.g != "r"]
    expected = smf.glm("y ~ g + a + b", rest, family=FAMILIES[family], offset=np.log(rest.t)).fit(tol=1e-13)
    assert "separation: g can" in notices(fit)
    assert fit.coefficients["estimate"].dropna().to_dict() == approx(expected.params.to_dict())
    assert fit.coefficients["std_error"].dropna().to_dict() == approx(expected.bse.to_dict(), rel=1e-4)


def test_a_strong_effect_is_not_separation():
    frame = simulate(3000, 2, 2, sigma=0.15)[0].assign(y=lambda d: d.y > 0)
    assert "separation" not in notices(ss.fit("y ~ .", frame, family="binomial"))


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
    assert [frame.y.iloc[rows].sum() for rows, _ in validation._scored.predicted] == [1] * 10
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


def test_relative_weights_get_a_notice_and_counts_do_not():
    frame = dataset("birthwt")
    relative, counts = (ss.select("low ~ ptl", frame.assign(w=w), family="binomial", weights="w") for w in (1 / 189, 5))
    assert "189 rows count as 1.0" in notices(relative) and "count as" not in notices(counts)
