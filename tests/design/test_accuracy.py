"""Ill-conditioned designs against exact rational arithmetic, and independence of units."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import statselect as ss

from support import dataset, notices, small


def exact_least_squares(columns, y):
    """The normal equations, with an intercept, solved without rounding."""
    vectors = [[Fraction(value) for value in column] for column in ([1] * len(y), *columns, y)]
    rows = [[sum(p * q for p, q in zip(u, v, strict=True)) for v in vectors] for u in vectors[:-1]]
    for position in range(len(rows)):
        pivot = [value / rows[position][position] for value in rows[position]]
        rows = [[value - row[position] * part for value, part in zip(row, pivot, strict=True)] for row in rows]
        rows[position] = pivot
    return [float(row[-1]) for row in rows]


def test_longley():
    frame = dataset("longley")
    expected = exact_least_squares([frame[name].tolist() for name in frame.columns[:-1]], frame.Employed.tolist())
    assert list(ss.fit("Employed ~ .", frame).coefficients["estimate"]) == approx(expected, rel=1e-11, abs=0)


@pytest.mark.parametrize(
    "x, degree, noise, digits",
    [(np.arange(21.0), 5, 0, 8), (np.arange(21.0), 5, 2e3, 8), (np.linspace(-8.8, -3.1, 82), 10, 1e6, 6)],
    ids=["exact quintic", "noisy quintic", "degree ten far from zero"],
)
def test_polynomials(x, degree, noise, digits):
    y = np.polyval(np.ones(degree + 1), x) + np.random.default_rng(0).normal(0, noise, len(x))
    expected = exact_least_squares([[Fraction(value) ** k for value in x] for k in range(1, degree + 1)], y)
    fit = ss.fit("y ~ x" + "".join(f" + I(x^{k})" for k in range(2, degree + 1)), pd.DataFrame({"x": x, "y": y}))
    assert list(fit.coefficients["estimate"]) == approx(expected, rel=10.0**-digits, abs=0)


def test_a_polynomial_beyond_working_precision_still_scores_its_own_rows():
    frame = pd.DataFrame({"x": np.linspace(-8.8, -3.1, 82)}).assign(y=lambda rows: np.sin(rows.x))
    assert list(ss.fit("y ~ poly(x, 16, raw=TRUE)", frame).predict(frame)) == approx(list(frame.y), abs=1e-4)


@pytest.mark.parametrize("method", ["forward", "backward", "mixed", "ridge", "lasso", "pls"])
def test_no_result_depends_on_units(method):
    frame = small()
    rescaled = frame.assign(a=frame.a * 1e9, b=frame.b * 1e-6, c=frame.c * 1e4 + 1.7e9, y=frame.y * 1e-12)
    plain, fit = (ss.select("y ~ .", rows, method=method, cv=3) for rows in (frame, rescaled))
    assert fit.terms == plain.terms
    assert fit.predict_intervals(rescaled).iloc[:, :3].to_numpy() * 1e12 == approx(
        plain.predict_intervals(frame).iloc[:, :3].to_numpy(), rel=1e-5
    )


@pytest.mark.parametrize("term", ["poly(a, 3)", "ns(a, 3)", "bs(a, 5)", "scale(a)"])
def test_transforms_of_epoch_seconds(term):
    frame = small()
    seconds = frame.assign(a=frame.a * 3600 + 1.7e9)
    assert list(ss.fit(f"y ~ {term}", seconds).model.params) == approx(list(ss.fit(f"y ~ {term}", frame).model.params))


def test_end_is_start_plus_duration():
    frame = small().assign(start=lambda rows: 1.7e9 + 100 * rows.a, duration=lambda rows: 60 + 10 * rows.b)
    frame["end"] = frame.start + frame.duration
    fit = ss.fit("y ~ start + duration + end", frame)
    assert fit.model.df_resid == 77 and "end = start + duration" in notices(fit)
    assert list(fit.predict(frame)) == approx(list(ss.fit("y ~ a + b", frame).predict(frame)), abs=1e-6)
