"""Coding does not matter, and counts are rows."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import statselect as ss

RESPONSES = {
    "gaussian": "score",
    "binomial": "event",
    "poisson": "count",
    "negative_binomial": "count",
    "gamma": "time",
    "tweedie": "count",
    "cox": "Surv(time, event)",
}
RENAMED = {"p": "z", "q": "a", "r": "m"}


def rows(seed, count=160):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.normal(size=count), "z": rng.normal(size=count), "w": rng.integers(1, 4, count)})
    frame = frame.assign(g=rng.choice(list(RENAMED), count), h=rng.choice(["no", "yes"], count))
    signal = 0.5 * frame.x * (1 + 1.5 * (frame.g == "q")) + 0.5 * (frame.h == "yes")
    return frame.assign(
        score=signal + rng.normal(size=count),
        event=(signal + rng.logistic(size=count) > 0).astype(int),
        count=rng.poisson(np.exp(signal / 2) * rng.gamma(3, size=count)),
        time=np.ceil(10 * rng.exponential(np.exp(-signal))),
        unit=rng.integers(0, 40, count),
    )


def same(first, second, columns):
    assert first[columns].to_numpy(float) == approx(second[columns].to_numpy(float), rel=1e-4, abs=1e-6, nan_ok=True)


def assert_coding_does_not_matter(make, frame):
    recoded = frame.assign(g=frame.g.map(RENAMED), x=1000 + 7 * frame.x, z=frame.z / 100 - 3)
    first, second = make(frame), make(recoded)
    assert first.terms == second.terms
    same(first.anova(), second.anova(), ["df", "statistic", "p_value"])
    same(first.importance(), second.importance().loc[first.importance().index], ["share"])
    figures = ["prediction", "low", "high"]
    same(first.effect("x"), second.effect("x"), figures)
    same(first.effect("g"), second.effect("g", at=list(RENAMED.values())), figures)
    ordered = [each.contrasts().sort_values("estimate") for each in (first, second)]
    same(*ordered, ["estimate", "low", "high"])
    return first, second


@pytest.mark.parametrize("family", RESPONSES)
@pytest.mark.parametrize("options", [{}, {"cov_type": "HC1"}, {"groups": "unit"}], ids=str)
def test_coding_does_not_matter_in_any_family(family, options):
    formula = f"{RESPONSES[family]} ~ x * g + h * g + z + I(z^2)"
    assert_coding_does_not_matter(lambda data: ss.fit(formula, data, family=family, **options), rows(len(family)))


@pytest.mark.parametrize("method", ["forward", "backward", "mixed", "best_subset"])
def test_coding_does_not_matter_after_a_search(method):
    def search(data):
        return ss.select("score ~ x * g + h + z", data, method=method, criterion="aic", keep="g", n_jobs=1)

    first, second = assert_coding_does_not_matter(search, rows(0, 300))
    assert "x:g" in first.terms
    same(first.inference(), second.inference(), ["p_value", "p_adjusted"])


@pytest.mark.parametrize("method", ["lasso", "ridge", "pls"])
def test_units_do_not_matter_to_a_shrunk_model(method):
    frame = rows(0)
    first, second = (
        ss.select("score ~ x + z + h", each, method=method) for each in (frame, frame.eval("x = 9 * x + 5"))
    )
    same(first.importance(), second.importance(), ["share"])
    same(first.contrasts(), second.contrasts(), ["estimate"])


def test_contrast_codings_do_not_matter():
    first, second = (ss.fit(f"score ~ x * {g}", rows(0)) for g in ("g", "C(g, Sum)"))
    same(first.anova(), second.anova(), ["statistic"])
    same(first.importance(), second.importance(), ["share"])
    same(first.contrasts(), second.contrasts(), ["estimate", "low"])


@pytest.mark.parametrize("family", RESPONSES)
def test_counts_are_rows(family):
    frame, formula = rows(3), f"{RESPONSES[family]} ~ x * g + h"
    counted = ss.fit(formula, frame, family=family, weights="w", weight_type="count")
    long = ss.fit(formula, frame.loc[frame.index.repeat(frame.w)], family=family)
    same(counted.anova(), long.anova(), ["statistic", "p_value"])
    same(counted.importance(), long.importance(), ["share"])
    same(counted.effect("x", by="g"), long.effect("x", by="g"), ["value", "prediction", "low", "high"])
    same(counted.contrasts(), long.contrasts(), ["estimate", "low", "high"])
    test = rows(4)
    metrics = counted.validate(test=test).metrics, long.validate(test=test.loc[test.index.repeat(test.w)]).metrics
    same(*metrics, ["estimate", "low", "high"])
