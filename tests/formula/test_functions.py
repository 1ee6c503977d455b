"""Dates, polynomial contrasts and the factors that are learnt from the rows."""

import numpy as np
import pandas as pd
import patsy
import pytest
from pytest import approx

import statselect as ss
from statselect.formula.contrasts import patsy_contrast

from support import notices, small

MOMENTS = pd.Series(pd.date_range("1965-12-28", periods=400, freq="1213h"))


@pytest.mark.parametrize(
    "function, expected",
    [
        ("year", MOMENTS.dt.year),
        ("month", MOMENTS.dt.month),
        ("weekday", MOMENTS.dt.isocalendar().day),
        ("hour", MOMENTS.dt.hour),
        ("as.Date", (MOMENTS - pd.Timestamp(0)).dt.days),
    ],
)
def test_the_parts_of_a_date(function, expected):
    frame = small(400).assign(t=MOMENTS.mask(MOMENTS.index == 0), expected=expected.astype(float))
    fit = ss.fit(f"y ~ {function}(t)", frame)
    assert list(fit.model.params) == approx(list(ss.fit("y ~ expected", frame[1:]).model.params))


@pytest.mark.parametrize("function, names", [("weekdays", MOMENTS.dt.day_name()), ("months", MOMENTS.dt.month_name())])
def test_the_names_of_days_and_months(function, names):
    frame = small(400).assign(t=MOMENTS.mask(MOMENTS.index == 0), g=names)
    fit = ss.fit(f"y ~ {function}(t)", frame)
    assert list(fit.model.params) == approx(list(ss.fit("y ~ g", frame[1:]).model.params))


def test_a_time_zone_is_pointed_out():
    frame = small(400).assign(t=MOMENTS.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"))
    assert "in UTC, not Asia/Tokyo" in notices(ss.fit("y ~ hour(t)", frame))


def test_polynomial_contrasts_are_patsys_and_stay_orthonormal():
    ours, theirs = (each.code_with_intercept(list("abcdefg")) for each in (patsy_contrast("Poly", None), patsy.Poly()))
    assert ours.matrix == approx(theirs.matrix) and ours.column_suffixes == theirs.column_suffixes
    wide = patsy_contrast("Poly", None).code_without_intercept(list(range(170))).matrix
    assert wide.T @ wide == approx(np.eye(169), abs=1e-10) and wide.sum(axis=0) == approx(0, abs=1e-10)


def test_labels_follow_the_order_of_the_categories():
    frame = small().assign(g=pd.Categorical(["low", "high"] * 40, ["unused", "low", "high"]))
    estimates = ss.fit("y ~ 0 + factor(g, labels = c('L', 'H'))", frame).coefficients["estimate"]
    assert estimates.filter(like="[H]").item() == approx(frame.y[1::2].mean())


def test_cut_names_its_intervals_as_r_does():
    names = ss.fit("y ~ 0 + cut(k, 3)", small().assign(k=np.arange(80) % 10 + 1)).coefficients.index
    assert list(names) == [f"cut(k, 3)[{span}]" for span in ("(0.991,4]", "(4,7]", "(7,10]")]
