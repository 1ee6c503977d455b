import warnings

import numpy as np
import pandas as pd
import pytest

import statselect as ss

from support import small

FRAME = small(400).assign(
    size=np.geomspace(1, 1000, 400), day=pd.date_range("2013-01-01", periods=400), k=np.arange(400) % 4
)
FRAME["twice"] = FRAME["size"] * (2 + FRAME.c / 100)
NEXT_YEAR = pd.Timestamp("2014-09-01")


def notes(model, **changes):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        scores = model.predict_intervals(FRAME[200:201].assign(**changes))
    assert scores["prediction"].notna().all()
    assert [each.filename for each in caught] == [__file__] * (scores["note"].item() != "")
    return scores["note"].item()


@pytest.mark.parametrize(
    "terms, changes, note",
    [
        ("a + size", {"size": 10_000}, "size is 10000, outside the range that was fitted (1 to 1000)"),
        ("poly(size, 3) + log(size)", {"size": 1e5}, "size is 100000, outside the range that was fitted (1 to 1000)"),
        ("log(size)", {"size": 0.01}, "size is 0.01, outside the range that was fitted (1 to 1000)"),
        ("ns(day, 4)", {"day": NEXT_YEAR}, "day is 2014-09-01, outside the range that was fitted (2013-01-01"),
        ("a:factor(k)", {"a": -50}, "a is -50, outside"),
        ("I(twice / size)", {"twice": 500, "size": 5}, "I(twice / size) is 100, outside"),
    ],
)  # fmt: skip
def test_a_row_far_outside_keeps_its_prediction_and_gets_a_note(terms, changes, note, tmp_path):
    fit = ss.fit(f"y ~ {terms}", FRAME)
    fit.save(tmp_path / "model.json")
    for model in (fit, ss.load(tmp_path / "model.json")):
        found = notes(model, **changes)
        assert found.startswith(note) and ";" not in found


@pytest.mark.parametrize(
    "terms, changes",
    [
        ("size", {"size": 1050}),
        ("pmin(size, 100) + I(size > 10)", {"size": 1e6}),
        ("month(day)", {"day": NEXT_YEAR}),
        ("a + offset(size)", {"size": 1e6}),
    ],
)
def test_a_row_that_the_terms_cover_gets_none(terms, changes):
    assert notes(ss.fit(f"y ~ {terms}", FRAME), **changes) == ""


def test_the_range_is_that_of_the_rows_used():
    frame = FRAME.assign(y=FRAME.y.mask(FRAME["size"] > 100), a=FRAME.a.mask(FRAME.index < 9))
    fit = ss.fit("y ~ size + ns(a, 2)", frame, missing="impute")
    assert "size is 500" in notes(fit, size=500) and notes(fit, a=np.nan) == ""
