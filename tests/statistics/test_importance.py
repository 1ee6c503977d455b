"""Shapley shares, against a refit of every subset."""

from functools import cache
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import statselect as ss
from statselect.statistics import importance

from support import chosen_row, dataset, least_squares, simulate


def brute_force(worth, names):
    worth, count = cache(worth), len(names)
    shares = dict.fromkeys(names, 0.0)
    for name in names:
        for size in range(count):
            for others in map(frozenset, combinations(set(names) - {name}, size)):
                shares[name] += (worth(others | {name}) - worth(others)) / count / comb(count - 1, size)
    return shares


def present(terms, names):
    return [term for term in terms if set(term.split(":")) <= names]


def test_least_squares_with_products_an_empty_cell_and_an_alias():
    rng = np.random.default_rng(0)
    frame = dataset("quine").assign(y=lambda d: np.log1p(d.Days), x=rng.normal(size=146), z=rng.normal(size=146))
    frame["total"] = frame.x + frame.z
    terms = ["Age", "Lrn", "Eth", "x", "z", "total", "Age:Lrn", "Eth:x"]
    null = least_squares(frame, [])[0]
    expected = brute_force(lambda names: -least_squares(frame, present(terms, names))[0] / null, terms[:6])
    assert ss.fit("y ~ " + " + ".join(terms), frame).importance()["share"].to_dict() == approx(expected, abs=1e-7)


@pytest.mark.parametrize(
    ("response", "family"), [("low", "binomial"), ("ftv", "poisson"), ("bwt", "gamma"), ("Surv(bwt, low)", "cox")]
)
def test_likelihoods_are_refitted(response, family):
    frame, terms = dataset("birthwt"), ["lwt", "smoke", "age", "lwt:smoke"]

    def worth(names):
        formula = f"{response} ~ " + " + ".join(["1", *present(terms, names)])
        return chosen_row(ss.fit(formula, frame, family=family))["r2"]

    shares = ss.fit(f"{response} ~ lwt * smoke + age", frame, family=family).importance()["share"]
    assert shares.to_dict() == approx(brute_force(worth, terms[:3]), abs=1e-7)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_sampled_shares_are_close_to_the_exact_ones(family, monkeypatch):
    frame = simulate(300, 9, 4, rho=0.7)[0]
    frame["y"] = frame.y if family == "gaussian" else frame.y > 0
    exact = ss.fit("y ~ .", frame, family=family).importance()["share"]
    monkeypatch.setattr(importance, "_ALWAYS_EXACT", 0)
    monkeypatch.setattr(importance, "_SECONDS", 0.005 if family == "gaussian" else 0.1)
    sampled = ss.fit("y ~ .", frame, family=family).importance()["share"]
    assert 0 < (sampled - exact).abs().max() < 0.015 and sampled.sum() == approx(exact.sum())


@pytest.mark.parametrize(("method", "columns"), [("lasso", 12), ("pls", 12), ("ridge", 150)])
def test_the_shares_of_a_shrunk_model_sum_to_its_r2(method, columns):
    frame, true = simulate(120, columns, 3, sigma=0.3)
    fit = ss.select("y ~ .", frame, method=method)
    shares = fit.importance()["share"]
    assert shares.sum() == approx(1 - ((frame.y - fit.predict(frame)) ** 2).mean() / frame.y.var(ddof=0))
    assert set(shares.index[:3]) == true


def test_the_empty_model_has_empty_tables():
    fit = ss.fit("y ~ 1", pd.DataFrame({"y": np.random.default_rng(0).normal(size=60)}))
    assert fit.importance().empty and fit.anova().empty and fit.contrasts().empty and fit.checks()["passed"].all()
