"""Reasons follow the rule that the search used."""

import pytest
from pytest import approx

import statselect as ss
from statselect.statistics.path_reasons import why_it_stopped
from statselect.statistics.reasons import left_out

from support import dataset, simulate, small


@pytest.mark.parametrize(
    ("options", "reason", "stopped"),
    [
        ({"criterion": "aic"}, "raise AIC", "AIC is best at step 2"),
        ({"criterion": "pvalue"}, "needs p ≤ 0.05", "no other term had p ≤ 0.05"),
        ({"criterion": "cv_1se"}, "cross-validation chose 2 terms", "cross-validated error"),
        ({"max_terms": 1}, "BIC", "limit of 1 term"),
    ],
)
def test_the_rule_is_the_searchs_own(options, reason, stopped):
    fit = ss.select("y ~ a + b + c", small(), method="forward", **options)
    assert reason in fit.why("c") and stopped in why_it_stopped(fit._analysis)


def test_overdispersed_counts_are_judged_by_a_quasi_criterion():
    reason = ss.select("Days ~ .", dataset("quine"), family="poisson").why("Sex")
    assert "raise QBIC" in reason and "F test" in reason


def test_the_nearest_miss_comes_first():
    frame = dataset("credit")
    fit = ss.select("Balance ~ .", frame, method="mixed")
    table = left_out(fit._analysis)
    now = fit.model.bic
    changes = {term: ss.fit(f"{fit.formula} + {term}", frame).model.bic - now for term in table.index}
    assert table["change"].to_dict() == approx(changes) and table["change"].is_monotonic_increasing


def test_a_term_that_is_out_gets_the_robust_test_that_it_would_have():
    fit = ss.select("y ~ a + b + c", small(), cov_type="HC3")
    expected = ss.fit("y ~ a + b + c", small(), cov_type="HC3").anova()["p_value"]["c"]
    assert left_out(fit._analysis)["p_value"]["c"] == approx(expected)


def test_a_discovered_formula_is_explained_by_variable():
    fit = ss.select("y ~ .", simulate(300, 8, 1)[0].eval("y = y + abs(x1)"), method="discover")
    assert fit.why("x1").startswith("x1 is in: it acts through")
    assert "its charge" in fit.why(left_out(fit._analysis).index[0])
    with pytest.raises(ss.StatselectError, match="not one of the variables"):
        fit.why("f")


def test_a_discovered_formula_that_was_cut_short_does_not_blame_the_charges():
    frame = small(300).assign(y=lambda d: d.y + 9 * d.c + 3 * d.e)
    capped = ss.select("y ~ c + e", frame, method="discover", max_terms=1, interactions=1)
    assert capped.why("e").startswith("e is out: the model reached the limit of 1 term that max_terms sets;")
    assert why_it_stopped(capped._analysis) == "The model reached the limit of 1 term that max_terms sets."
    assert "Interactions were ruled out" in capped.checks()["message"]["shape"]
    assert "chosen at step 0, before the end of the path" in capped.choose(step=0).why("c")
