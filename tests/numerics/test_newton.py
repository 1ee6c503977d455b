"""A leap along a likelihood's tail ends where plain steps would, and sooner."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import statselect as ss
from statselect.numerics import newton

from reference.likelihoods import with_response
from support import notices


def counting_quadratics(monkeypatch):
    calls = []
    of = newton.Quadratic.of
    monkeypatch.setattr(newton.Quadratic, "of", lambda *arguments: calls.append(1) or of(*arguments))
    return calls


@pytest.mark.parametrize("family", ["binomial", "poisson", "negative_binomial", "tweedie", "cox"])
def test_separated_searches_are_the_same_without_leaps(family, monkeypatch):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_normal((300, 3)), columns=["a", "b", "c"])
    frame["g"] = np.where(np.arange(300) < 9, "rare", rng.choice(list("pqr"), 300))
    frame["h"] = np.where(np.arange(300) < 4, "rarer", rng.choice(list("st"), 300))
    frame, response = with_response(frame, family, 0.7 * frame.a.to_numpy(), 1)
    frame["died" if "died" in frame else "y"] *= frame.g != "rare"
    frame["w"] = np.resize([1, 2, 3], len(frame))
    options = {"family": family, "method": "forward", "weights": "w", "criterion": "aic"}
    formula = f"{response} ~ a + b + g + h + offset(c / 5)"
    calls = counting_quadratics(monkeypatch)
    leaping = ss.select(formula, frame, **options)
    with_leaps = len(calls)
    monkeypatch.setattr(newton, "_LITTLE_LEFT", 0)
    stepping = ss.select(formula, frame, **options)
    assert with_leaps < len(calls) - with_leaps
    assert list(leaping.path["terms"]) == list(stepping.path["terms"])
    assert list(leaping.path["aic"]) == approx(list(stepping.path["aic"]), abs=1e-6)
    assert list(leaping.coefficients["estimate"]) == approx(list(stepping.coefficients["estimate"]), abs=1e-5)
    assert ("separation" in notices(leaping)) and ("separation" in notices(stepping))


@pytest.mark.parametrize("weight", [1e-2, 1e-3, 1e-4, 1e-5, 1e-6])
def test_a_distant_maximum_is_not_taken_for_an_infinite_one(weight):
    """One level's only count has next to no weight, so its mean is tiny but not zero."""
    frame = pd.DataFrame({"y": [2, 3, 1, 2, 0, 0, 0, 1], "g": list("aaaabbbb"), "w": [1] * 7 + [weight]})
    fit = ss.fit("y ~ g", frame, family="poisson", weights="w", weight_type="sampling")
    assert "separation" not in notices(fit)
    assert fit.coefficients["estimate"].sum() == approx(np.log(weight / (3 + weight)), abs=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_a_level_that_dies_first_is_in_the_limit_a_stratum(seed):
    """Newton's first step gives it so high a hazard that the information about it is lost in rounding."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": rng.standard_normal(400), "first": np.arange(400) < 8})
    frame, response = with_response(frame, "cox", 0.7 * frame.a.to_numpy(), seed)
    frame["y"] += ~frame["first"] * frame.y.max()
    frame["died"] |= frame["first"]
    both = ss.select(f"{response} ~ a + first", frame, method="forward")
    stratified = ss.select(f"{response} ~ a + strata(first)", frame, method="forward")
    assert both.path["aic"].iloc[-1] == approx(stratified.path["aic"].iloc[-1] + 2, abs=1e-5)
    assert "separation" in notices(both)
