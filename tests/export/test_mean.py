import numpy as np
import pytest
from pytest import approx

import statselect as ss

from support import small


@pytest.fixture(scope="module")
def wages():
    """The spread of the log grows with its level, which one unweighted factor would miss."""
    return small(20_000).assign(
        pay=lambda d: np.exp(2 + 0.5 * d.a + (0.4 + 0.4 * (d.a > 0)) * d.c), n=np.resize([1, 4], 20_000)
    )


@pytest.mark.parametrize("response", ["log(pay)", "log10(pay)", "log1p(pay)", "log(pay + 3, 2)"])
def test_sums_are_right_on_new_rows(response, wages):
    train, new = wages[:10_000], wages[10_000:]
    fit = ss.fit(f"{response} ~ a", train)
    assert fit.predict(train, original_scale="mean").sum() == approx(train.pay.sum())
    assert fit.predict(new, original_scale="mean").sum() == approx(new.pay.sum(), rel=0.03)
    assert fit.predict(new, original_scale=True).sum() < 0.9 * new.pay.sum()


def test_counts_are_rows(wages):
    table = wages[:300]
    counted = ss.fit("log(pay) ~ a + offset(b / 9)", table, weights="n", weight_type="count")
    listed = ss.fit("log(pay) ~ a + offset(b / 9)", table.loc[table.index.repeat(table.n)])
    assert list(counted.predict(table, original_scale="mean")) == approx(
        list(listed.predict(table, original_scale="mean"))
    )


@pytest.mark.parametrize("weight_type", ["precision", "sampling"])
def test_only_weights_that_stand_for_cases_weigh_the_total(weight_type, wages):
    table = wages[:300]
    fit = ss.fit("log(pay) ~ a", table, weights="n", weight_type=weight_type)
    cases = table.n if weight_type == "sampling" else 1
    assert (cases * fit.predict(table, original_scale="mean")).sum() == approx((cases * table.pay).sum())


def test_the_interval_is_still_for_one_observation_and_the_factor_is_saved(wages, tmp_path):
    fit, new = ss.fit("log(pay) ~ a", wages[:300]), wages[:5]
    fit.save(tmp_path / "model.json")
    mean = ss.load(tmp_path / "model.json").predict_intervals(new, original_scale="mean")
    assert np.allclose(mean[["low", "high"]], fit.predict_intervals(new, original_scale=True)[["low", "high"]])
    assert list(mean["prediction"]) == approx(list(fit.predict(new, original_scale="mean")))


@pytest.mark.parametrize("response, scale, message", [("pay", "mean", "is not one"), ("log(pay)", "sum", "must be")])
def test_refusals(response, scale, message, wages):
    with pytest.raises(ss.StatselectError, match=message):
        ss.fit(f"{response} ~ a", wages[:50]).predict(wages[:5], original_scale=scale)
