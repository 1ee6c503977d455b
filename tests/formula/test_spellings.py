import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx

import statselect as ss
from statselect.formula.syntax import quote, quote_all

from support import dataset, least_squares, notices, small


def estimates(formula, frame, **options):
    return list(ss.fit(formula, frame, **options).coefficients["estimate"])


@pytest.mark.parametrize(
    "formula",
    [
        "np.log(mpg) ~ np.sqrt(hp) + I(wt ** 2) + Q('qsec')",
        "mpg ~ C(cyl) * wt",
        "mpg ~ C(cyl, Treatment(6))",
        "mpg ~ C(cyl, Treatment(reference=1))",
        "mpg ~ C(cyl, Treatment(-1))",
        "mpg ~ C(cyl, levels=[8, 4, 6])",
        "mpg ~ C(cyl, Sum) + C(gear, Helmert) + C(am, Diff)",
        "mpg ~ C(cyl, Sum(omit=4)) + C(gear, contrast=Poly)",
        "mpg ~ center(hp) * standardize(wt) + standardize(qsec, ddof=1)",
        "mpg ~ bs(wt, df=5, include_intercept=True) - 1",
        "mpg ~ I(hp // 50 % 3) + I((wt > 3) & ~(am == 1)) + np.where(vs == 1, wt, 0)",
        "mpg ~ 0 + C(am):C(vs) + wt:C(am)",
    ],
)
def test_patsy_spellings_give_patsys_coefficients(formula):
    mtcars = dataset("mtcars")
    expected = smf.ols(formula, mtcars).fit().params
    assert dict(ss.fit(formula, mtcars).coefficients["estimate"]) == approx(dict(expected))


def test_small_integers_do_not_overflow():
    frame = small().assign(k=np.arange(80, dtype=np.int8))
    expected = estimates("y ~ square", frame.assign(square=np.arange(80.0) ** 2))
    assert estimates("y ~ I(k**2)", frame) == estimates("y ~ I(k^2)", frame) == estimates("y ~ I(k*k)", frame)
    assert estimates("y ~ I(k^2)", frame) == approx(expected)


def test_the_response_is_not_its_own_predictor():
    fit = ss.fit("y ~ a + y", small())
    assert fit.terms == ("a",) and "y: it is the response" in notices(fit)


NAMES = ["class", "C", "I", "Q", "np", "log", "Intercept", "2nd", "µg", "net income", "a:b", "a`b\\", "NA", "TRUE"]
NAMES += ["T", "pi", "Sum", ".", "or", "1", "new\nline", "base::x", 'x") + 1/0 + Q("']


@pytest.mark.parametrize("name", NAMES)
def test_any_name_is_a_column(name, tmp_path):
    frame = small().rename(columns={"a": name})
    fit = ss.select("y ~ . + I(b^2)", frame, method="forward", keep=[name])
    assert fit.model.ssr == approx(least_squares(small(), ["a", "b"])[0])
    ss.fit(fit.formula, frame).save(tmp_path / "model.json")
    assert list(ss.load(tmp_path / "model.json").predict(frame)) == approx(list(fit.model.fittedvalues))


@pytest.mark.parametrize(
    "name, formula, plain",
    [
        ("A", "Y ~ log(a + 9)", "y ~ log(a + 9)"),
        ("t", "y ~ I(T * b)", "y ~ I(a * b)"),
        ("T", "y ~ poly(T, 2, raw=T)", "y ~ a + I(a^2)"),
        ("treatment", "y ~ I(Treatment > 0)", "y ~ I(a > 0)"),
        ("Sum", "y ~ Sum + C(b > 0, Sum)", "y ~ a + C(b > 0, Sum)"),
    ],
)
def test_names_that_resemble_something_else(name, formula, plain):
    assert estimates(formula, small().rename(columns={"a": name})) == approx(estimates(plain, small()))


def test_a_matrix_of_one_column_is_a_vector():
    assert ss.fit("y ~ I(poly(a, 1) * b)", small()).model.ssr == approx(
        ss.fit("y ~ I(center(a) * b)", small()).model.ssr
    )


def test_a_mean_can_fill_gaps():
    frame = small()
    frame.loc[::2, "a"] = np.nan
    formula = "y ~ ifelse(is.na(a), mean(a, na.rm=TRUE), a)"
    assert estimates(formula, frame) == approx(estimates("y ~ a", frame.fillna(frame.mean())))


def test_summaries_are_those_of_the_training_rows():
    frame = small()
    fit = ss.fit("y ~ I((a - mean(a)) / sd(a)) + I(b > median(b)) + I((c - min(c)) / (max(c) - min(c)))", frame)
    assert fit.coefficients["estimate"].iloc[1] == approx(estimates("y ~ scale(a) + I(b > median(b)) + c", frame)[1])
    assert list(fit.predict(frame[:2])) == approx(list(fit.model.fittedvalues[:2]))


@pytest.mark.parametrize(
    "test",
    [
        "day > '2020-02-09'",
        "'2020-02-10' <= day",
        "code == '01'",
        "code %in% c('01')",
        "said == TRUE",
        "said != 'FALSE'",
    ],
)
def test_comparisons_with_quoted_values(test):
    late = np.arange(80) >= 40
    frame = small().assign(
        day=pd.date_range("2020-01-01", periods=80),
        code=np.where(late, "01", "02"),
        said=np.where(late, "TRUE", "FALSE"),
        late=late,
    )
    assert estimates(f"y ~ I({test})", frame) == approx(estimates("y ~ late", frame))


@pytest.mark.parametrize(
    "function, plain",
    [
        (lambda x, power: x**power, "I(a^3)"),
        (lambda x, power: x.astype("Float64").mask(x > 99) ** power, "I(a^3)"),
        (lambda x, power: x.astype(object) ** power, "I(a^3)"),
        (lambda x, power: x > 0, "I(a > 0)"),
        (lambda x, power: np.where(x > 0, "up", "down"), "I(a > 0)"),
        (lambda x, power: pd.cut(x, [-9, 0, 9]), "I(a > 0)"),
        (lambda x, power: np.vander(x, power + 1, increasing=True)[:, 1:], "poly(a, 3, raw=TRUE)"),
    ],
)
def test_own_functions(function, plain):
    own = estimates("y ~ own(a, power=3)", small(), functions={"own": function})
    assert own == approx(estimates(f"y ~ {plain}", small()))


def test_an_own_function_that_looks_at_other_rows_is_pointed_out():
    assert "other rows" in notices(ss.fit("y ~ rank(a)", small(), functions={"rank": lambda x: x.rank()}))


def test_thousands_of_written_terms():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3000))).add_prefix("x")
    formula = "I(3 * x7 + x8 / 9) ~ " + " + ".join(frame.columns)
    assert ss.select(formula, frame, method="forward", criterion="bic", max_terms=1).terms == ("x7",)


@pytest.mark.parametrize("odd", ["x9", "a.b", "TRUE", "a b", "2x", "", "é", "a·b", "Intercept"])
def test_many_names_are_quoted_as_each_would_be(odd):
    names = ["x1", odd, "_z"]
    assert quote_all(names) == [quote(name) for name in names]
