import numpy as np
import pandas as pd
import pytest

import statselect as ss

from doors import assert_same, in_equation
from support import dataset, small


def test_it_reads_as_the_coefficient_table():
    fit = ss.fit("log(mpg) ~ wt + factor(cyl) + log(hp):am", dataset("mtcars"))
    b = fit.coefficients["estimate"].abs().map("{:.4g}".format)
    assert fit.equation(4).splitlines() == [
        f"log(mpg) = {b['Intercept']}",
        f"  - {b['wt']} * wt",
        f"  - {b['factor(cyl)[T.6]']} * (cyl == 6)",
        f"  - {b['factor(cyl)[T.8]']} * (cyl == 8)",
        f"  - {b['log(hp):am']} * am * log(hp)",
    ]


def test_a_link_and_an_undone_logarithm_are_a_second_line():
    frame = small().assign(score=lambda d: d.c, won=lambda d: np.where(d.y > 0, "yes", "no"), n=lambda d: d.y + 9)
    assert ss.fit("won ~ score", frame).equation().endswith("\nP(won is yes) = 1 / (1 + exp(-score1))")
    assert ss.fit("log(n + 1) ~ a", frame).equation(original_scale=True).endswith("\nn = exp(score) - 1")


def test_few_digits_never_move_a_threshold():
    text = ss.fit("y ~ I(a > 0.123456789) + pmax(b - 0.987654321, 0)", small()).equation(2)
    assert "(a > 0.123456789)" in text and "pmax(b - 0.987654321, 0)" in text


def test_odd_names_levels_and_dates_read_back():
    frame = small().assign(g=np.resize(['say "hi"', "it's", "a\\b"], 80), day=pd.date_range("2024-01-01", periods=80))
    frame = frame.rename(columns={"a": "net income"})
    fit = ss.fit('y ~ `net income` * g + I(day >= "2024-02-01") + weekday(day)', frame)
    assert '(day >= "2024-02-01")' in fit.equation() and fit.equation().startswith("# A date counts")
    assert_same(in_equation(fit.equation(), frame), fit.predict(frame))


def test_a_model_of_no_terms():
    assert ss.fit("y ~ 1", small()).equation(3) == f"y = {small().y.mean():.3g}"


@pytest.mark.parametrize("digits", [0, 2.5, "6", 18])
def test_bad_digits(digits):
    with pytest.raises(ss.StatselectError, match=r"digits (must be a whole number|can be at most 17)"):
        ss.fit("y ~ a", small()).equation(digits)


def test_each_fill_is_stated_once():
    frame = small().assign(g=np.resize(list("pq"), 80))
    text = ss.fit('y ~ a + pmax(a, 0) + I(b * (g != "q"))', frame, missing="impute").equation()
    assert text.startswith("a_filled = ifelse(is.na(a), ") and text.count("is.na(a)") == 1
    assert "pmax(a_filled, 0)" in text and '(g_filled != "q")' in text
