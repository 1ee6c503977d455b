"""Results at the edges still get a report, which is small and never shows a number that does not exist."""

import re

import numpy as np
import pytest

import statselect as ss
from statselect.report import words
from statselect.statistics import validation

from support import simulate, small

CASES = {
    "nothing chosen": lambda: ss.select("c ~ a + e", small(), criterion="pvalue", p_enter=1e-4),
    "exact fit": lambda: ss.select("y ~ .", small().assign(y=lambda d: d.a - d.b), method="forward"),
    "three rows": lambda: ss.select("y ~ a", small(3), method="forward"),
    "wide": lambda: ss.select("y ~ .", simulate(16, 40, 2)[0], criterion="ebic"),
    "no intercept, aliased": lambda: ss.fit("y ~ 0 + a + I(2*a)", small(), cv="loo"),
    "no columns": lambda: ss.fit("y ~ 0", small()),
    "weights, one split": lambda: ss.select("y ~ .", small().assign(w=range(80)), method="ridge", weights="w", cv=0.2),
    "tiny units": lambda: ss.fit("y ~ a", small().assign(y=lambda d: d.y * 1e-15, a=lambda d: d.a * 1e9)),
}


@pytest.mark.parametrize("name", CASES)
def test_no_missing_number_shows(name, page_of):
    page = page_of(CASES[name]())
    charts = [text for kind in page.images for text in page.labels(kind)]
    alts = [attributes["alt"] for tag, attributes in page.tags if tag == "img"]
    assert page.tables and not re.search(r"\b(nan|inf)\b", " ".join([page.text, *charts, *alts]), re.I)
    assert ("could not be computed" in page.text) == (name == "exact fit")


def test_failed_resampling_says_why_and_is_tried_once(page_of, monkeypatch):
    calls = []

    def refuse(*_):
        calls.append(1)
        raise ss.StatselectError("The folds are too small.")

    monkeypatch.setattr(validation, "cross_validate", refuse)
    page = page_of(ss.fit("y ~ a", small()), sections=["answer", "validation", "data", "methods"])
    assert all("The folds are too small." in page.sections[name] for name in ("answer", "validation"))
    assert len(calls) == 1 and page.table("Rows and columns")


def test_a_huge_factor_is_one_row(page_of):
    frame = small(600).assign(g=[f"L{row % 150}" for row in range(600)])
    page = page_of(ss.fit("y ~ e + g", frame), sections=["effects", "coefficients"])
    assert list(page.table("Coefficients")) == ["Intercept", "e", "g"]
    assert page.table("The effect of each")["g"]["Value"] == "150 levels" and page.text.count("L1") < 20


def test_many_rows_stay_small_and_keep_their_outlier(page_of):
    frame = small(200_000)
    frame.loc[123_456, "y"] = 50
    page = page_of(ss.fit("y ~ a + b", frame), sections=["residuals"])
    assert page.path.stat().st_size < 500_000 and "123456" in page.labels("residuals")


@pytest.mark.parametrize(
    ("value", "text"),
    [(0, "0"), (-0.012345, "-0.0123"), (9.996, "10.0"), (1234567.8, "1,234,568"), (2.5e-7, "2.50e-7"), (np.inf, "–")],
)
def test_numbers(value, text):
    assert words.number(value) == text


def test_a_long_formula_is_folded_whole(page_of):
    fit = ss.fit("y ~ .", simulate(300, 120, 2)[0])
    assert page_of(fit, sections=["coefficients"]).code[0].split() == fit.formula.split()
