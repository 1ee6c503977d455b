"""R's own fits and predictions, from tests/reference/formulas.R."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import statselect as ss

R = json.loads(Path(__file__).with_name("r_values.json").read_text())
DATA, NEW = pd.DataFrame(R["data"]), pd.DataFrame(R["new"])


@pytest.mark.filterwarnings("ignore::statselect.StatselectWarning")
@pytest.mark.parametrize("case", R["cases"], ids=lambda case: case["formula"])
def test_fits_and_predicts_as_r_does(case, tmp_path):
    fit = ss.fit(case["formula"], DATA)
    assert (fit.model.ssr, fit.model.df_resid) == approx((case["rss"], case["df_resid"]))
    if case["estimates"]:
        assert sorted(fit.coefficients["estimate"]) == approx(case["estimates"], rel=1e-6, abs=1e-9)
    new = DATA[:5] if case["relearnt"] else NEW
    scores = fit.predict_intervals(new)
    # Where the residuals' spread follows the prediction, so do our intervals, and lm's do not.
    for column in ["prediction"] if fit.predictor.spread else ["prediction", "high"]:
        assert list(scores[column]) == approx(np.array(case[column], float), nan_ok=True)
    fit.save(tmp_path / "model.json")
    assert ss.load(tmp_path / "model.json").predict_intervals(new).equals(scores)
    # One row has no spread of its own, so anything that is learnt again shows.
    assert fit.predict(new[1:2]).item() == approx(scores["prediction"][1], nan_ok=True)
    assert len(fit.predict_intervals(new[:0])) == 0
