"""Laws 2, 4 and 5: counts are rows, nothing sees a held-out response, and noise stays noise."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import statselect as ss

import row_kinds
from support import small

RESPONSES = {
    "gaussian": lambda rng, x: (x + rng.standard_normal(len(x))).round(),
    "binomial": lambda rng, x: rng.binomial(1, 1 / (1 + np.exp(-x))),
    "poisson": lambda rng, x: rng.poisson(np.exp(x / 2)),
    "negative_binomial": lambda rng, x: rng.poisson(np.exp(x / 2) * rng.gamma(1, 1, len(x))),
    "gamma": lambda rng, x: np.ceil(np.exp(x / 2) * rng.gamma(2, 1, len(x))),
    "tweedie": lambda rng, x: np.floor(np.exp(x / 2) * rng.gamma(2, 1, len(x))),
}


def people_and_table(family, seed=0, rows=500):
    rng = np.random.default_rng(seed)
    people = pd.DataFrame({"a": rng.choice([0, 0, 0, 1, 2, 4], rows), "g": rng.choice(list("ppqr"), rows)})
    people["c"] = rng.integers(2, size=rows)
    people["y"] = RESPONSES[family](rng, 0.5 * people.a - (people.g == "q"))
    return people, people.value_counts().rename("n").reset_index()


@pytest.mark.parametrize("method", ["auto", "backward"])
@pytest.mark.parametrize("family", RESPONSES)
def test_counts_are_rows(family, method):
    (people, table), formula = people_and_table(family), "y ~ ns(a, 2) + g * c"
    plain = ss.select(formula, people, family=family, method=method)
    counted = ss.select(formula, table, family=family, method=method, weights="n", weight_type="count")
    assert (counted.terms, counted.method, counted.criterion) == (plain.terms, plain.method, plain.criterion)
    figures = ["estimate", "std_error", "p_value"]
    assert counted.coefficients[figures].to_numpy() == approx(plain.coefficients[figures].to_numpy(), rel=1e-4)
    assert counted.path[["aic", "bic", "r2"]].to_numpy() == approx(
        plain.path[["aic", "bic", "r2"]].to_numpy(), abs=1e-4
    )
    assert counted.model.aic == approx(plain.model.aic) and counted.model.nobs == 500
    assert counted.validate(cv=5).r2 == approx(plain.validate(cv=5).r2, abs=0.03)


@pytest.mark.parametrize("cov_type", ["HC1", "HC3", "jackknife"])
@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_counts_are_rows_in_a_sandwich(family, cov_type):
    people, table = people_and_table(family)
    plain = ss.fit("y ~ a + g", people, family=family, cov_type=cov_type)
    counted = ss.fit("y ~ a + g", table, family=family, cov_type=cov_type, weights="n", weight_type="count")
    assert list(counted.coefficients["conf_low"]) == approx(list(plain.coefficients["conf_low"]))


def test_trials_are_rows_and_leaving_one_out_is_exact():
    people, _ = people_and_table("binomial", rows=120)
    table = people.groupby(["a", "g"])["y"].agg(s="sum", n="size").reset_index()
    plain = ss.fit("y ~ a + g", people, family="binomial")
    for formula, options in [("cbind(s, n - s)", {}), ("s / n", {"family": "binomial", "weights": "n"})]:
        counted = ss.fit(f"{formula} ~ a + g", table, **options)
        assert list(counted.coefficients["std_error"]) == approx(list(plain.coefficients["std_error"]))
        assert counted.model.bic == approx(plain.model.bic)
        for name in ("error", "std_error", "r2", "training_error"):
            assert getattr(counted.validate("loo"), name) == approx(getattr(plain.validate("loo"), name))
        assert counted.validate(test=table).error == approx(plain.validate(test=people).error)


def test_counts_weigh_the_median_and_the_rare_levels():
    people, _ = people_and_table("gaussian")
    people["a"] = people.a.mask(people.index % 9 == 0)
    table = people.value_counts(dropna=False).rename("n").reset_index()
    options = {"missing": "impute", "min_level_count": 200}
    counted = ss.fit("y ~ a + g", table, weights="n", weight_type="count", **options)
    assert list(counted.predict(people)) == approx(list(ss.fit("y ~ a + g", people, **options).predict(people)))


def test_a_billion_cases_are_never_expanded():
    table = people_and_table("binomial")[1].assign(n=lambda d: d.n * 10**7)
    fit = ss.select("y ~ a + g", table, family="binomial", weights="n", cv=3)
    assert fit.validate().error == approx(fit.validate().training_error, rel=1e-3)


@pytest.mark.parametrize("method", ["mixed", "lasso", "discover"])
@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_nothing_sees_a_held_out_response(family, method):
    frame, folds = people_and_table(family, rows=150)[0], np.arange(150) % 3
    spoilt = frame.assign(y=frame.y.where(folds > 0, 9 * frame.c))
    options = {"family": family, "method": method, "criterion": "cv" if method != "discover" else "auto", "cv": 3}
    first, second = (ss.select("y ~ .", each, **options).validate(cv=folds).predictions for each in (frame, spoilt))
    assert list(first[folds == 0]) == approx(list(second[folds == 0]))


@pytest.mark.parametrize(
    "kind", ["grouped", "counted", "overdispersed_trials", "survey", "overdispersed", "random_walks", "shared_days"]
)
def test_noise_stays_noise(kind):
    """benchmarks/inference.py measures the rates. Ignoring the dependence gives a false discovery in most runs."""
    for seed in range(2):
        formula, frame, options = getattr(row_kinds, kind)(np.random.default_rng(seed))
        table = ss.select(formula, frame, cv=4, **options).inference()
        assert set(table.index[table["p_adjusted"] < 0.05]) <= {"dose"}


def test_sampling_weights_have_no_scale():
    frame = small(300).assign(w=np.resize([1, 2, 7], 300), event=lambda d: d.y + 2 * d.e > 0)
    first, second = (
        ss.select(
            "event ~ a + b + c", frame.assign(w=frame.w * scale), family="binomial", weights="w", weight_type="sampling"
        )
        for scale in (1, 1234.5)
    )
    assert first.coefficients.drop(columns="term").to_numpy() == approx(
        second.coefficients.drop(columns="term").to_numpy()
    )
    assert list(first.path["bic"]) == approx(list(second.path["bic"]))
