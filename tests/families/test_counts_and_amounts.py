import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import statselect as ss
from statselect.families.gamma import Gamma

from reference.likelihoods import likelihoods_from_r, with_response
from support import chosen_row, dataset, notices, small


def quine():
    return dataset("quine").assign(w=lambda d: 1 + np.arange(1, len(d) + 1) % 3)


def assert_table(fit, expected):
    for column, member in [("estimate", "params"), ("std_error", "bse")]:
        assert list(fit.coefficients[column]) == approx(expected[column], rel=1e-5)
        assert list(getattr(fit.model, member)) == approx(expected[column], rel=1e-5)


def test_negative_binomial_matches_glm_nb():
    fit = ss.fit("Days ~ Eth + Sex + Age + Lrn", quine(), family="negative_binomial")
    expected = likelihoods_from_r("negative_binomial")
    assert_table(fit, expected)
    assert 1 / fit.model.family.alpha == approx(expected["theta"])
    assert chosen_row(fit)[["aic", "bic"]].tolist() == approx([expected["aic"], expected["bic"]])
    assert "θ 1.275" in str(fit) and "NegativeBinomial" in str(fit.model.summary())


def test_negative_binomial_with_counts_and_an_offset():
    fit = ss.fit("Days ~ Eth + Age + offset(log(w))", quine(), family="negative_binomial", weights="w")
    expected = likelihoods_from_r("negative_binomial_weighted")
    assert_table(fit, expected)
    assert fit.model.aic == approx(expected["aic"])


def test_held_out_counts_are_scored_with_the_training_theta():
    training, test = quine()[::2], quine()[1::2]
    fit = ss.fit("Days ~ Eth", training, family="negative_binomial")
    theta, mean = 1 / fit.model.family.alpha, fit.predict(test)
    ratios = stats.poisson.logpmf(test.Days, test.Days) - stats.nbinom.logpmf(test.Days, theta, theta / (theta + mean))
    assert fit.validate(test=test).error == approx(2 * ratios.mean())


def test_counts_without_extra_variation_get_the_poisson_fit():
    frame = small(200).assign(y=lambda d: np.random.default_rng(0).binomial(6, 1 / (1 + np.exp(-0.3 * d.a))))
    fit, poisson = (ss.fit("y ~ a", frame, family=family) for family in ("negative_binomial", "poisson"))
    assert fit.coefficients["std_error"].tolist() == approx(poisson.coefficients["std_error"].tolist())
    assert fit.model.aic == approx(poisson.model.aic + 2) and "θ is infinite" in notices(fit)


def test_theta_comes_back_from_the_poisson_limit():
    frame = small(200).assign(y=lambda d: np.random.default_rng(0).binomial(9, 1 / (1 + np.exp(-2 * d.a))))
    path = ss.select("y ~ a + c", frame, family="negative_binomial", method="backward").path
    assert path["aic"].iloc[-1] == approx(ss.fit("y ~ 1", frame, family="negative_binomial").model.aic)
    assert path["aic"].iloc[-1] < ss.fit("y ~ 1", frame, family="poisson").model.aic - 10


def test_gamma_matches_glm():
    air, expected = dataset("airquality").dropna(), likelihoods_from_r("gamma")
    fit = ss.fit("Ozone ~ Wind + Temp", air, family="gamma")
    assert_table(fit, expected)
    assert list(fit.coefficients["p_value"]) == approx(expected["p_value"], rel=1e-4)
    names = ["aic", "bic", "deviance"]
    assert chosen_row(fit)[names].tolist() == approx([expected[name] for name in names])
    assert_table(
        ss.fit("Ozone ~ Wind + Temp", air, family="gamma", weights="Month"), likelihoods_from_r("gamma_weighted")
    )


def test_the_gamma_misfit_has_an_inverse():
    deviance = np.array([1e-6, 0.3, 40, 1e5])
    assert Gamma().deviance_at(Gamma().misfit(deviance, 50), 50) == approx(deviance)


@pytest.mark.parametrize("power", [1.2, 1.5])
def test_tweedie_matches_statmod(power):
    fit = ss.fit("Days ~ Eth + Age + offset(log(w))", quine(), family="tweedie", tweedie_power=power, weights="w")
    expected = likelihoods_from_r(f"tweedie_{power}")
    assert_table(fit, expected)
    assert [chosen_row(fit)["deviance"], fit.model.deviance] == approx([expected["deviance"]] * 2)


@pytest.mark.parametrize(
    "family, formula, name",
    [("negative_binomial", "Days ~ (Eth + Sex + Age + Lrn)^2", "quine"), ("gamma", "Ozone ~ .", "airquality")],
)
def test_searches_match_step(family, formula, name):
    fit = ss.select(formula, dataset(name).dropna(), family=family, method="backward", criterion="aic", stop_early=True)
    assert set(fit.terms) == set(likelihoods_from_r(f"{family}_step"))


@pytest.mark.parametrize("family", ["gamma", "tweedie"])
@pytest.mark.parametrize("criterion", ["auto", "aic"])
@pytest.mark.parametrize("unit", [1e-12, 1e9])
def test_the_units_of_amounts_and_weights_do_not_matter(family, criterion, unit):
    frame = small(150).assign(w=np.resize([1.0, 2, 5], 150))
    frame = with_response(frame, family, 0.5 * frame.a + 0.2 * frame.b)[0]
    plain, scaled = (
        ss.select("y ~ .", each, family=family, weights="w", criterion=criterion)
        for each in (frame, frame.assign(y=frame.y * unit, w=frame.w / unit**0.25))
    )
    assert list(scaled.coefficients["statistic"][1:]) == approx(list(plain.coefficients["statistic"][1:]))


@pytest.mark.parametrize("family", ["gamma", "tweedie"])
def test_long_tails_and_many_zeros_do_not_pass_for_signal(family):
    sizes = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(rng.standard_normal((1000, 8))).add_prefix("x")
        claimed = rng.random(1000) < (0.1 if family == "tweedie" else 1)
        sizes.append(
            len(ss.select("y ~ .", frame.assign(y=claimed * rng.lognormal(0, 1.3, 1000)), family=family).terms)
        )
    assert np.mean(sizes) < 0.5


@pytest.mark.parametrize(
    "family, values, hint",
    [
        ("gamma", [1.5, 0, 2], 'y is 0 in row 1.*family="tweedie"'),
        ("gamma", [1, 2, 0], 'row 2.*"poisson" or "negative_binomial"'),
        ("tweedie", [1.5, -2, 0], 'y is -2 in row 1.*family="gaussian"'),
        ("negative_binomial", [-1, 2, 0], 'row 0.*family="gaussian"'),
        ("binomial", [0.5, 1, 3.5], 'row 0.*family="gamma"'),
        ("negative_binomial", ["a", "b", "a"], "labels.*binomial"),
        ("tweedie", [0, 0, 0], "zero in every row"),
        ("gamma", [2, 2, 2], "does not vary"),
    ],
)
def test_an_impossible_response_names_its_row_and_a_family(family, values, hint):
    with pytest.raises(ss.StatselectError, match=hint):
        ss.fit("y ~ a", small(30).assign(y=values * 10), family=family)
