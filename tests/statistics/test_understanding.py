import pickle

import numpy as np
import pytest
import statsmodels.formula.api as smf
from pytest import approx

import statselect as ss

from support import dataset, from_r, simulate, small


def test_why_gives_the_change_and_the_test():
    fit = ss.select("y ~ .", small())
    smaller, chosen, larger = (smf.ols(f"y ~ {terms}", small()).fit() for terms in ("a", "a + b", "a + b + c"))
    assert (
        fit.why("b") == f"b is in: removing it would raise BIC by {smaller.bic - chosen.bic:.0f} (t test, p < 0.0001)."
    )
    assert fit.why("c") == (
        f"c is out: adding it would raise BIC by {larger.bic - chosen.bic:.3g} (t test, p = {larger.pvalues['c']:.2g})."
    )


@pytest.mark.parametrize(
    "term, reason",
    [
        ("total", "aliased with a and b"),
        ("c:e", "hierarchy blocks it without c"),
        ("e", "kept in every model"),
        ("a", "margin of a:b"),
        ("b:a", "a:b is in"),
        ("flat", "left out before the search"),
    ],
)
def test_why_covers_every_kind_of_candidate(term, reason):
    frame = small().assign(total=lambda d: d.a + d.b, flat=1, y=lambda d: d.y + d.a * d.b)
    assert reason in ss.select("y ~ . + a:b + c:e", frame, keep="e").why(term)


def test_why_names_what_overruled_the_criterion():
    assert "limit on its size" in ss.select("y ~ .", small(), max_terms=1).why("b")
    assert "first enters at a penalty" in ss.select("y ~ .", small(), method="lasso").why("b")
    with pytest.raises(ss.StatselectError, match="Did you mean 'Income'"):
        ss.select("Balance ~ .", dataset("credit")).why("Incme")


def test_agreement_is_what_the_other_searches_and_criteria_choose():
    hitters = dataset("hitters")
    fit = ss.select("Salary ~ .", hitters, method="forward")
    for method, row in fit.agreement().iterrows():
        assert row["terms"] == ss.select("Salary ~ .", hitters, method=method).terms
        assert row["agrees"] == (row["terms"] == fit.terms)
    for criterion, row in fit.agreement("criterion").iterrows():
        assert (
            row["terms"]
            == fit.choose(criterion).terms
            == ss.select("Salary ~ .", hitters, method="forward", criterion=criterion).terms
        )
    assert "forward" in ss.select("y ~ .", simulate(20, 30, 2)[0]).agreement().loc["backward", "note"]


def test_choose_stays_on_the_path():
    fit = ss.select("Salary ~ .", dataset("hitters"), method="backward")
    assert fit.choose(step=4).terms == fit.path["terms"][4]
    assert (
        fit.choose("cv").terms == ss.select("Salary ~ .", dataset("hitters"), method="backward", criterion="cv").terms
    )
    assert (fit.criterion, fit.choose("aic").criterion) == ("bic", "aic")
    for arguments in ({}, {"step": 20}, {"step": -1}, {"criterion": "aic", "step": 1}):
        with pytest.raises(ss.StatselectError, match="step"):
            fit.choose(**arguments)


def test_collinearity():
    credit = dataset("credit")
    found = ss.select("Balance ~ .", credit).collinearity()
    assert list(found.vif["gvif"]) == approx(from_r("gvif"))
    x = smf.ols("Balance ~ " + " + ".join(credit.columns[:-1]), credit).exog[:, 1:]
    assert found.condition_number == approx(np.sqrt(np.linalg.cond(np.corrcoef(x.T))))
    frame = small().assign(total=lambda d: d.a + d.b, degrees=lambda d: 32 - 1.8 * d.c)
    assert ss.select("y ~ .", frame).collinearity().dependencies == ["total = a + b", "degrees = 32 - 1.8 × c"]
    assert "cannot fit" in str(ss.select("y ~ .", simulate(20, 30, 2)[0]).collinearity())


@pytest.mark.parametrize(
    "case, formula, data, options",
    [
        ("weighted", "mpg ~ wt + hp", "mtcars", {"weights": "carb"}),
        ("logistic", "low ~ lwt + smoke", "birthwt", {"family": "binomial"}),
    ],
)
def test_influence_matches_r(case, formula, data, options):
    table = ss.fit(formula, dataset(data), **options).influence()
    for name, expected in from_r("influence")[case].items():
        assert list(table[name][:5]) == approx(expected)


def test_the_summary_labels_its_p_values_and_an_uncentred_r2():
    text = " ".join(str(ss.select("y ~ 0 + .", small())).split())
    assert "chose 2 of 4 terms on 80 rows" in text and "ignore the selection" in text and "Uncentred R²" in text
    assert "ignore the selection" not in " ".join(str(ss.fit("y ~ a", small())).split())
    assert "\x1b" not in str(ss.fit("y ~ .", small().rename(columns={"a": "\x1b[2J"})))


def test_a_pickled_result_can_still_do_everything():
    fit = ss.select("log(Salary) ~ .", dataset("hitters"))
    before = fit.validate().error, fit.model.ssr
    twin = pickle.loads(pickle.dumps(fit))
    assert (twin.validate().error, twin.model.ssr, str(twin)) == (*before, str(fit))
    assert twin.validate(5).error == approx(fit.validate(5).error)


@pytest.mark.parametrize("option", [{"method": "forward"}, {"criterion": "aic"}, {"max_terms": 2}])
def test_fit_refuses_search_options(option):
    with pytest.raises(ss.StatselectError, match=next(iter(option))):
        ss.fit("y ~ a", small(), **option)


def test_agreement_shows_the_search_s_own_choice_beside_a_step_picked_by_hand():
    fit = ss.select("y ~ .", small(), method="forward")
    row = fit.choose(step=1).agreement().loc["forward"]
    assert (row["terms"], row["agrees"]) == (fit.terms, False)
