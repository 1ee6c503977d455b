import numpy as np
import pytest
import statsmodels.formula.api as smf
from pytest import approx
from statsmodels.stats.anova import anova_lm

import statselect as ss
from statselect.resampling.halves import combined_p_values

from support import dataset, simulate, small


def test_stability_separates_signal_from_noise():
    frame, true = simulate(300, 10, 3)
    fit = ss.select("y ~ .", frame, method="mixed")
    table, models = fit.stability(60), fit.stability(60, by="model")
    assert table.loc[list(true), "frequency"].min() == 1 and table["frequency"].drop(list(true)).mean() < 0.1
    assert (table.loc[list(true), "low"] < 1.1).all() and (table.loc[list(true), "high"] > 0.9).all()
    assert set(models["terms"][0]) == true and models["frequency"].sum() == approx(1)


def test_a_factor_has_its_spread_by_column():
    fit = ss.select("y ~ .", small(200).assign(g=list("pqrs") * 50, y=lambda d: d.y + 3 * (d.g == "q")))
    assert fit.stability(20, by="column").loc["g[T.q]", "median"] == approx(3, abs=0.3)
    assert np.isnan(fit.stability(20).loc["g", "median"])


def test_halves_keep_groups_whole_and_draw_without_replacement():
    frame = small(60).assign(unit=np.arange(60) // 5)
    analysis = ss.select("y ~ .", frame, groups="unit")._analysis
    draws = [analysis.scheme().halves(analysis.frame.rows, 0.5, draw).held_out[0] for draw in (1, 2)]
    assert all(frame.unit[rows].value_counts().tolist() == [5] * 6 for rows in draws) and set(draws[0]) != set(draws[1])


def test_p_values_combine_by_the_best_quantile():
    p_values = np.column_stack(
        [np.full(50, 0.001), np.ones(50), np.r_[np.zeros(2), np.ones(48)], np.r_[np.full(10, 0.002), np.ones(40)]]
    )
    assert combined_p_values(p_values) == approx([0.001 * (1 - np.log(0.05)), 1, 1, 0.01 * (1 - np.log(0.05))])


def test_adjusted_p_values_hold_their_level_and_have_power():
    tables = [
        ss.select("y ~ .", simulate(60, 25, 0, seed=s)[0], method="forward", criterion="aic", max_terms=5).inference()
        for s in range(12)
    ]
    assert sum((table["p_value"] < 0.05).any() for table in tables) >= 8
    assert not any((table["p_adjusted"] < 0.05).any() for table in tables)
    frame, true = simulate(200, 20, 4)
    for options in ({"method": "mixed"}, {"method": "mixed", "cov_type": "HC3"}, {"method": "lasso", "cv": 3}):
        table = ss.select("y ~ .", frame, **options).inference()
        assert set(table.index[table["p_adjusted"] < 0.05]) == true


def test_clustered_tests_see_through_repeated_rows():
    frame = simulate(40, 8, 0, seed=1)[0].assign(unit=range(40)).loc[np.repeat(range(40), 20)]
    assert (
        ss.select("y ~ .", frame, groups="unit", cov_type="cluster", method="mixed").inference()["p_adjusted"].min()
        > 0.05
    )


def test_a_given_model_has_the_partial_f_tests_unadjusted():
    formula, credit = "Balance ~ Ethnicity + Income + Age", dataset("credit")
    table = ss.fit(formula, credit).inference()
    assert list(table["p_value"]) == approx(list(anova_lm(smf.ols(formula, credit).fit(), typ=2)["PR(>F)"][:3]))
    assert list(table["p_adjusted"]) == list(table["p_value"])
    robust = smf.ols(formula, credit).fit(cov_type="HC1", use_t=True).wald_test_terms(scalar=True).table["pvalue"][1:]
    assert list(ss.fit(formula, credit, cov_type="HC1").inference()["p_value"]) == approx(list(robust))


def test_too_few_rows_to_halve():
    with pytest.raises(ss.StatselectError, match="at least 6 rows"):
        ss.select("y ~ a", small(5)).stability()
