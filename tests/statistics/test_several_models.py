"""Runners-up, averaging, formulas side by side, and an effect under each adjustment."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from pytest import approx

import statselect as ss
from statselect.methods import rivals

from support import dataset, simulate, small, subsets

BIRTHWT = "low ~ smoke + age + lwt + C(race) + ptl + ht + ui"


def mixed_columns(rows=90, seed=0):
    frame = small(rows, seed).assign(g=np.resize(list("pqr"), rows), w=np.resize([1, 2, 0.5, 1], rows))
    return frame.assign(
        y=frame.y + 2 * np.sin(5 * frame.e) + 0.4 * (frame.g == "q"),
        event=(frame.a + frame.e > 0.3 * frame.c**3) ^ (frame.index % 7 == 0),
    )


def by_brute_force(frame, response, terms, fit_one):
    fits = [fit_one(f"{response} ~ {' + '.join(subset) or '1'}", frame) for subset in subsets(terms)]
    weights = np.exp(-np.array([each.aic for each in fits]) / 2)
    weights /= weights.sum()
    estimates, errors = (pd.DataFrame([getattr(each, name) for each in fits]).fillna(0) for name in ("params", "bse"))
    mean = weights @ estimates
    return weights, mean, np.sqrt(weights @ (errors**2 + (estimates - mean) ** 2))


@pytest.mark.parametrize(
    "response, options, fit_one",
    [
        ("y", {}, lambda formula, d: smf.ols(formula, d).fit()),
        ("y", {"weights": "w"}, lambda formula, d: smf.wls(formula, d, weights=d.w).fit()),
        ("y", {"cov_type": "HC3"}, lambda formula, d: smf.ols(formula, d).fit(cov_type="HC3")),
        ("I(1 * event)", {"family": "binomial"}, lambda formula, d: smf.logit(formula, d).fit(disp=0)),
    ],
)
def test_the_average_is_that_of_every_model(response, options, fit_one):
    frame, terms = mixed_columns(), ["g", "a", "b", "c", "a:g"]
    weights, mean, errors = by_brute_force(frame, response, terms, fit_one)
    fit = ss.select(f"{response} ~ {' + '.join(terms)}", frame, criterion="aic", method="mixed", **options)
    average = fit.average()
    assert list(average.models["weight"]) == approx(sorted(weights, reverse=True), abs=1e-7)
    assert list(fit.runners_up(4)["weight"]) == approx(list(average.models["weight"][:4]))
    assert average.coefficients["estimate"].to_dict() == approx(mean.to_dict(), abs=1e-6)
    assert average.coefficients["std_error"].to_dict() == approx(errors.to_dict(), rel=2e-3)
    assert average.inclusion["a:g"] == approx(
        sum(w for w, s in zip(weights, subsets(terms), strict=True) if "a:g" in s)
    )
    assert "all 20 admissible" in str(average)


def test_the_average_is_repeated_in_each_fold_and_saves(tmp_path):
    frame, folds = mixed_columns().assign(total=lambda d: d.a + d.b), np.arange(90) // 30

    def average(rows):
        return ss.select("y ~ a + b + total + c + g", rows, criterion="aicc").average()

    expected = pd.concat(average(frame[folds != k]).predict(frame[folds == k]) for k in range(3)).sort_index()
    whole = pickle.loads(pickle.dumps(average(frame)))
    assert list(whole.validate(cv=folds).predictions) == approx(list(expected))
    whole.save(tmp_path / "m.json")
    assert ((frame.y - ss.load(tmp_path / "m.json").predict(frame)) ** 2).mean() == approx(
        whole.validate().training_error
    )


def test_among_many_terms_the_average_takes_those_within_a_distance(monkeypatch):
    frame = simulate(150, 11, 3, rho=0.5, sigma=2)[0]
    every = ss.select("y ~ .", frame).average().models
    monkeypatch.setattr(rivals, "every_model", lambda candidates: None)
    near = ss.select("y ~ .", frame).average()
    assert "within 10 of the best BIC" in near.description
    assert set(near.models["terms"]) == set(every["terms"][every["weight"] >= every["weight"][1] * np.exp(-5)])


def test_groups_flatten_the_weights():
    rng = np.random.default_rng(0)
    sites = simulate(20, 5, 0)[0].assign(site=range(20)).loc[np.repeat(range(20), 25)]
    frame = sites.assign(y=sites.y + 0.3 * rng.standard_normal(500))
    assert ss.select("y ~ . - site", frame).average().inclusion.max() > 0.99
    grouped = ss.select("y ~ .", frame, groups="site").average()
    assert grouped.inclusion.max() < 0.8 and "design effect" in grouped.description


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_runners_up_after_a_stepwise_search_are_the_best_of_all(family, seed, monkeypatch):
    frame = simulate(150, 7, 3, rho=0.8, sigma=3, seed=seed)[0]
    formula = "y ~ ." if family == "gaussian" else "I(y > 0) ~ ."
    expected = ss.select(formula, frame, method="mixed", family=family).runners_up(5)
    monkeypatch.setattr(rivals, "every_model", lambda candidates: None)
    found = ss.select(formula, frame, method="mixed", family=family).runners_up(5)
    assert list(found["terms"]) == list(expected["terms"]) and expected["proved"].all() and not found["proved"].any()


def test_formulas_share_their_rows_and_folds():
    air = dataset("airquality").rename(columns={"Solar.R": "Sun"})
    formulas = {"wind": "Ozone ~ Wind", "curved": "Ozone ~ poly(Wind, 2) + Temp", "sun": "Ozone ~ Wind + Sun"}
    labels = np.arange(len(air)) % 4
    comparison, complete = ss.compare(formulas, air, cv=labels), air.dropna()
    for name, formula in formulas.items():
        alone = ss.fit(formula, complete, cv=labels[complete.index])
        assert comparison.table.loc[name, ["aic", "error"]].tolist() == approx(
            [alone.model.aic, alone.validate().error]
        )
        assert comparison.std_errors[name].dropna().to_dict() == approx(alone.coefficients["std_error"].to_dict())
    tests = comparison.tests.set_index(["smaller", "larger"])
    expected = sm.stats.anova_lm(
        *(smf.ols(each, complete).fit() for each in ("Ozone ~ Wind", "Ozone ~ Wind + I(Wind**2) + Temp"))
    )
    assert list(tests.index) == [("wind", "curved"), ("wind", "sun")]
    assert tests.loc[("wind", "curved"), ["statistic", "p_value"]].tolist() == approx(
        [expected["F"][1], expected["Pr(>F)"][1]]
    )
    assert comparison.table["weight"].sum() == approx(1)


def test_nested_tests_follow_the_family_and_the_errors():
    frame = mixed_columns().assign(site=np.arange(90) // 3)
    logistic = ss.compare({"small": "event ~ a", "large": "event ~ a + g"}, frame, family="binomial", cv=3)
    assert logistic.tests["statistic"][0] == approx(logistic["small"].model.deviance - logistic["large"].model.deviance)
    grouped = ss.compare({"small": "y ~ a", "large": "y ~ a + c"}, frame, groups="site", cv=3)
    assert grouped.tests["p_value"][0] == approx(grouped["large"].coefficients["p_value"]["c"])


def test_fixed_effects_and_their_rival_get_the_same_folds():
    frame = small(120).assign(site=np.arange(120) // 10)
    comparison = ss.compare({"pooled": "y ~ a", "within": "y ~ a + factor(site)"}, frame, groups="site")
    assert all("within groups" in each.validate().description for each in comparison.values())


@pytest.mark.parametrize(
    "formulas, options, hint",
    [
        ({"a": "y ~ a"}, {}, "at least two"),
        ({"a": "y ~ a", "b": "abs(y) ~ a"}, {}, "same left side"),
        ({"a": "y ~ a", "b": "y ~ b"}, {"methods": ["lasso"]}, "not both"),
        ({"a": "y ~ a", "b": "y ~ b"}, {"keep": "a"}, "keep"),
        ({"a": "y ~ a", "b": "y ~ bb"}, {}, "no column 'bb'"),
    ],
)
def test_refusals(formulas, options, hint):
    with pytest.raises(ss.StatselectError, match=hint):
        ss.compare(formulas, small(), **options)


def test_boosted_trees_are_a_yardstick_and_not_a_candidate():
    frame = small(400).assign(y=lambda d: d.y + 4 * np.abs(d.c))
    comparison = ss.compare("y ~ .", frame, methods=["mixed", "boosting"], cv=3)
    assert comparison.table.loc["boosting", "error"] < 0.5 * comparison.table.loc["mixed", "error"]
    assert comparison.best != "boosting" and "boosting" not in comparison and "yardstick" in str(comparison)


def test_selection_moves_the_effect_of_smoking():
    birthwt = dataset("birthwt")
    fit = ss.select(BIRTHWT, birthwt, family="binomial", keep="smoke")
    table = fit.sensitivity("smoke")
    for row in table.itertuples():
        expected = smf.logit(f"low ~ {' + '.join(['smoke', *row.adjusted_for])}", birthwt).fit(disp=0)
        assert [row.estimate, row.conf_low] == approx([expected.params["smoke"], expected.conf_int()[0]["smoke"]])
    assert table["estimate"]["selected"] == fit.coefficients["estimate"]["smoke"]
    assert "C(race)" in table["adjusted_for"]["double_selection"] and "adding C(race)" in table["note"]["selected"]
    assert fit.inference()["p_adjusted"]["smoke"] == approx(table["p_value"]["double_selection"])


def test_double_selection_covers_where_selection_does_not():
    def covers(seed):
        frame, rng = simulate(200, 12, 0, seed=seed)[0], np.random.default_rng(500 + seed)
        dose = frame.x0 + 0.5 * rng.standard_normal(200)
        frame = frame.assign(dose=dose, y=frame.y + 0.3 * frame.x0)
        table = ss.select("y ~ .", frame, keep="dose", method="mixed").sensitivity("dose")
        return table["conf_low"] * table["conf_high"] < 0

    coverage = pd.DataFrame(map(covers, range(30))).mean()
    assert coverage["double_selection"] >= 0.85 and coverage["selected"] < 0.7


def test_sensitivity_needs_one_effect():
    frame = mixed_columns().assign(y=lambda d: d.y + 9 * d.a * d.b, twin=lambda d: 2 * d.c)
    fit = ss.select("y ~ a * b + g + c + twin", frame, keep=["g", "c"])
    assert fit.sensitivity("g[T.q]")["estimate"]["selected"] == fit.coefficients["estimate"]["g[T.q]"]
    assert np.isnan(fit.sensitivity("c")["estimate"]["full"])
    for term, hint in (("g", "Name one"), ("a", "no single effect"), ("z", "not a term")):
        with pytest.raises(ss.StatselectError, match=hint):
            fit.sensitivity(term)


def test_a_few_rows_of_a_long_table_can_keep_two_formulas_from_being_nested():
    frame = simulate(12_000, 2, 2)[0]
    frame["marked"] = 1.0 * (frame.index % 3 == 1)
    formulas = {"marked": "y ~ marked", "others": "y ~ x0 + x1", "all": "y ~ I(1 - marked) + x0"}
    tests = ss.compare(formulas, frame).tests
    assert list(zip(tests["smaller"], tests["larger"], strict=True)) == [("marked", "all")]


def test_an_average_takes_a_test_frame_or_folds_and_not_both():
    with pytest.raises(ss.StatselectError, match="takes the place of folds"):
        ss.select("y ~ a + b", small()).average().validate(cv=5, test=small())
