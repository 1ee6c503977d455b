import numpy as np
import pytest
from pytest import approx
from statsmodels.duration.hazard_regression import PHReg

import statselect as ss

from support import small

FRAME = small(120).assign(
    t=lambda rows: np.exp(rows.c - rows.a / 2),
    died=np.arange(120) % 5 > 0,
    site=np.resize(["north", "south", "north"], 120),
    sex=np.resize(["f", "f", "m"], 120),
)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("cox") / "model.json"
    ss.fit("Surv(t, died) ~ a + b + strata(site, sex)", FRAME).save(path)
    return ss.load(path)


def test_each_stratum_has_breslows_curve(model):
    strata = FRAME.site + FRAME.sex
    risks = np.exp(FRAME[["a", "b"]] @ PHReg(FRAME.t, FRAME[["a", "b"]], FRAME.died, strata=strata).fit().params)
    curves = model.predict_survival(FRAME[:3], [0.5, 2])
    for row in range(3):
        same = FRAME[strata == strata[row]]
        steps = same.died / [risks[same.index[same.t >= time]].sum() for time in same.t]
        expected = [np.exp(-risks[row] * steps[same.t <= time].sum()) for time in (0.5, 2)]
        assert list(curves.loc[row]) == approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    "site, sex, hint",
    [("east", "f", "level that was not fitted"), (None, "f", "missing"), ("south", "m", "combination")],
)
def test_a_stratum_that_was_not_fitted(site, sex, hint, model):
    with pytest.warns(ss.StatselectWarning, match=hint):
        curves = model.predict_survival({"a": 0, "b": 0, "site": [" North", site], "sex": ["f", sex]}, 1)
    assert list(curves[1].isna()) == [False, True]


def test_the_hazard_needs_no_strata(model):
    assert model.predict(FRAME[["a", "b"]]).equals(model.predict(FRAME))


def test_times_are_checked(model):
    with pytest.warns(ss.StatselectWarning, match="followed beyond"):
        model.predict_survival(FRAME, 1e6)
    for times in ([], "soon", [1, np.nan], None):
        with pytest.raises(ss.StatselectError, match="finite numbers"):
            model.predict_survival(FRAME, times)
    with pytest.raises(ss.StatselectError, match="Cox model"):
        ss.fit("y ~ a", FRAME).predictor.predict_survival(FRAME, 1)
