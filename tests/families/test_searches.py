"""A search that skips fits, or previews them on a pilot, must choose as one that makes them all."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import statselect as ss
from statselect.design.samples import passes
from statselect.families import fitters
from statselect.fitting.model_frame import ModelFrame
from statselect.options import Options

from reference.likelihoods import LIKELIHOODS, with_response
from support import notices


def awkward(family, rows, seed, rare=0.05):
    """Correlated, long-tailed, aliased and rare columns."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": rng.standard_normal(rows), "tailed": rng.standard_t(2, rows)})
    frame["b"] = 2 * frame.a + rng.standard_normal(rows)
    frame["twin"] = frame.a + frame.b
    frame["flag"] = 1.0 * (np.arange(rows) % 10 == 0)
    frame["g"] = np.where(np.arange(rows) < rare * rows, "rare", rng.choice(list("pqr"), rows))
    parts = np.column_stack([frame.a, frame.tailed.clip(-3, 3), frame.b / 2, frame.flag, frame.g == "q"])
    return with_response(frame, family, parts @ (0.6 * rng.standard_normal(5)), seed)


@pytest.mark.parametrize("family", LIKELIHOODS)
def test_bounds_never_exceed_the_fitted_deviance(family):
    slack = []
    for seed in range(8):
        data, response = awkward(family, [40, 200][seed % 2], seed)
        frame = ModelFrame.of(f"{response} ~ .", data, Options(family=family))
        model, terms = frame.family.empty_model(frame.rows), np.arange(6)
        model.add(np.flatnonzero(np.random.default_rng(seed).random(6) < 0.5))
        bounds, df, exact = model.trials(terms)
        fitted = np.array([model.trial(term) for term in terms])
        assert (bounds <= fitted[:, 0] + 1e-6).all() and list(df) == list(fitted[:, 1])
        slack += list((fitted[:, 0] - bounds)[~exact])
    assert min(slack) < 0.2


@pytest.mark.parametrize("family", LIKELIHOODS)
def test_best_subset_matches_enumeration(family):
    frame, response = awkward(family, 100, 1)
    terms = np.array(["a", "b", "tailed", "g"])
    subsets = [terms[np.array(mask, dtype=bool)] for mask in np.ndindex(2, 2, 2, 2)]
    best = min(
        ss.fit(" + ".join([f"{response} ~ 1", *each]), frame, family=family).path["aic"].item() for each in subsets
    )
    fit = ss.select(f"{response} ~ {' + '.join(terms)}", frame, family=family, method="best_subset", criterion="aic")
    assert fit.path["aic"][fit.path["chosen"]].item() == approx(best)


@pytest.mark.parametrize(
    "family, method", list(zip(LIKELIHOODS[:-1], ["mixed", "backward", "forward", "mixed", "best_subset"], strict=True))
)
@pytest.mark.parametrize("compiled", [False, True])
def test_a_pilot_changes_nothing(family, method, compiled, monkeypatch):
    frame, response = awkward(family, 12_000, 3, rare=0.001)
    frame["tailed"] = frame.tailed.clip(*((-5, 5) if family == "tweedie" else (None, None)))
    if family != "gamma":
        frame["y"] *= frame.g != "rare"
    frame["w"] = np.resize([1, 2, 3], len(frame))
    options = {"family": family, "method": method, "weights": "w", "criterion": "aic"}
    formula = f"{response} ~ . - twin + offset(flag / 3)"
    direct = ss.select(formula, frame, **options)
    monkeypatch.setattr(passes, "_PILOT_ROWS", 2000)
    if compiled:
        monkeypatch.setattr(fitters, "_ROWS_WORTH_COMPILING", 6000)
        monkeypatch.setattr(fitters, "_ROWS_IN_A_PART", 5000)
    piloted = ss.select(formula, frame, **options)
    assert fitters.is_long(piloted._analysis.fit.rows)
    assert list(piloted.path["terms"]) == list(direct.path["terms"])
    assert list(piloted.path["aic"]) == approx(list(direct.path["aic"]), abs=0.01)
    assert list(piloted.coefficients["statistic"]) == approx(list(direct.coefficients["statistic"]), rel=1e-3, abs=1e-3)
    assert ("separation" in notices(piloted)) == ("separation" in notices(direct)) == (family != "gamma")
