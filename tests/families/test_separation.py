import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.optimize import minimize_scalar

import statselect as ss

from reference.likelihoods import likelihoods_from_r, with_response
from support import dataset, notices, simulate, small


def test_matches_logistf():
    fit = ss.fit("low ~ I(bwt > 3000) + age + smoke", dataset("birthwt"), family="binomial")
    assert list(fit.coefficients["estimate"]) == approx(likelihoods_from_r("firth"), rel=1e-5)
    assert "separation: I(bwt > 3000) can" in notices(fit) and "Firth" in notices(fit)


@pytest.mark.parametrize("method", ["forward", "backward", "mixed", "best_subset"])
def test_complete_separation_solves_firths_equations(method):
    frame = dataset("birthwt")
    fit = ss.select("low ~ .", frame, family="binomial", method=method)
    assert fit.terms == ("bwt",) and "separation: bwt" in notices(fit)
    x, chance = np.column_stack([np.ones(189), frame.bwt / 1000]), fit.predict(frame).to_numpy()
    leverage = (np.linalg.qr(x * np.sqrt(chance * (1 - chance))[:, None])[0] ** 2).sum(axis=1)
    assert x.T @ (frame.low - chance + leverage * (0.5 - chance)) == approx([0, 0], abs=1e-5)


def test_a_level_with_no_counts_gains_half_of_one():
    frame = pd.DataFrame({"g": list("ab") * 10, "y": [2, 0, 3, 0] * 5})
    assert list(ss.fit("y ~ g", frame, family="poisson").predict(frame[:2])) == approx([2.55, 0.05], rel=1e-5)


def test_a_monotone_partial_likelihood_is_penalised():
    frame = pd.DataFrame({"time": np.arange(12), "x": [1] * 5 + [0] * 7, "died": [1] * 5 + [0] * 7})
    exposed = np.arange(5, 0, -1)

    def penalised(slope):
        share = exposed * np.exp(slope) / (exposed * np.exp(slope) + 7)
        return -np.log(share).sum() - np.log(share @ (1 - share)) / 2

    fit = ss.fit("Surv(time, died) ~ x", frame)
    assert fit.coefficients["estimate"].item() == approx(minimize_scalar(penalised, (0, 3)).x, rel=1e-5)


@pytest.mark.parametrize("family", ["binomial", "poisson", "negative_binomial", "tweedie", "cox"])
def test_only_the_separating_term_is_named(family):
    frame = small(240).assign(g=list("pqr") * 80)
    frame, response = with_response(frame, family, frame.a - 30 * (frame.g == "r"))
    fit = ss.select(f"{response} ~ g + a + c", frame, family=family, method="backward")
    assert "separation: g can" in notices(fit)
    assert -12 < fit.coefficients["estimate"]["g[T.r]"] < -2 and fit.coefficients["std_error"].max() < 3


@pytest.mark.parametrize("criterion", ["bic", "cv"])
def test_one_exception_does_not_swamp_the_held_out_error(criterion):
    frame = pd.DataFrame({"x": [0] * 60 + [1] * 40, "y": [0] * 40 + [1] * 59 + [0]})
    fit = ss.select("y ~ x", frame, family="binomial", criterion=criterion)
    assert fit.terms == ("x",) and "separation" not in notices(fit)
    assert fit.validate().predictions.max() < 0.99 and fit.validate().error < 1


def test_a_strong_effect_is_not_separation():
    frame = simulate(3000, 2, 2, sigma=0.15)[0].assign(y=lambda d: d.y > 0)
    assert "separation" not in notices(ss.fit("y ~ .", frame, family="binomial"))


def test_a_far_outlier_is_not_separation():
    frame = with_response(small(200), "binomial", small(200).a)[0]
    frame.loc[0, ["a", "y"]] = [9999, 1]
    fit, rest = (ss.select("y ~ a + c", each, family="binomial") for each in (frame, frame[1:]))
    assert "separation" not in notices(fit)
    assert list(fit.coefficients["estimate"]) == approx(list(rest.coefficients["estimate"]))


def test_the_relaxed_lasso_says_when_its_refit_is_firths():
    frame = simulate(120, 4, 2)[0].assign(y=lambda rows: 1 * (rows["x2"] > 0))
    fit = ss.select("y ~ .", frame, family="binomial", method="relaxed_lasso")
    refit = ss.fit(fit.formula, frame, family="binomial")
    assert fit.terms == ("x2",) and "separation: x2 can" in notices(fit)
    assert list(fit.coefficients["estimate"]) == approx(list(refit.coefficients["estimate"]), rel=1e-4)
    assert "separation" not in notices(ss.select("y ~ .", frame, family="binomial", method="lasso"))
