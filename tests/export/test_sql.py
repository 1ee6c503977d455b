import re
import sqlite3
import sys

import duckdb
import numpy as np
import pandas as pd
import pytest
import sqlglot

import statselect as ss
from statselect.export import functions
from statselect.formula.contrasts import CONTRASTS
from statselect.formula.functions import FUNCTIONS
from statselect.formula.transforms import TRANSFORMS

from doors import assert_same, in_duckdb, in_python, in_sqlite
from support import dataset, small

ODD = 'it\'s "odd"; -- `a` ] \\ {x}\n%s'


def assert_sql_agrees(fit, new, **options):
    expected = in_python(fit, new, **options)
    assert_same(in_sqlite(fit.to_sql("cases", "sqlite", **options), new), expected)
    assert_same(in_duckdb(fit.to_sql("cases", "duckdb", **options), new), expected)
    return expected


def test_every_built_in_function_has_a_translation():
    only_of_constants = {"c", *CONTRASTS}
    assert set(FUNCTIONS) - only_of_constants == set(functions.FUNCTIONS)
    assert set(TRANSFORMS) == set(functions.LEARNT)


@pytest.mark.parametrize("name", sorted(functions.maths.OF_ONE_NUMBER))
def test_mathematics_at_the_edges_of_its_domain(name):
    fit = ss.fit(f"y ~ a + offset({name}(k / n))", small().assign(k=1, n=2))
    k = [-1000, -3, -2, -1, -1e-9, 0, 1e-9, 1, 2, 3, 8, 1000, np.nan, 1, -1, 0]
    new = pd.DataFrame({"a": 0.0, "k": k, "n": [1] * 13 + [0] * 3})
    assert np.isfinite(assert_sql_agrees(fit, new)).any()


@pytest.mark.parametrize(
    "term",
    ["k / n", "k %/% n", "k %% n", "k %% 0.1", "k %/% 0.1", "round(k / 2)", "round(5 * k, -1)", "k^n", "n^-1", "2^k",
     "k / n > 1", "pmax(log(k), 1)", "1 / (k / n)", "k / n - n / k", "is.na(k / n)", "floor(log10(k))", "k & n"],
)  # fmt: skip
def test_whole_numbers_zeros_and_infinities(term):
    fit = ss.fit(f"y ~ a + offset(as.numeric({term}))", small().assign(k=1, n=2))
    k, n = np.meshgrid([-7, -1, 0, 1, 3, 5, 1000], [-2, 0, 1, 3])
    assert np.isfinite(assert_sql_agrees(fit, pd.DataFrame({"a": 0, "k": k.ravel(), "n": n.ravel()}))).any()


def test_the_parts_of_dates_over_leap_years_and_centuries():
    days = pd.to_datetime(["1899-12-31", "1900-02-28", "1969-12-31", "2000-02-28", "2023-12-31", "2100-02-28"])
    new = pd.DataFrame({"a": 0.0, "day": (days.to_numpy()[:, None] + np.arange(0, 60, 1, "m8[h]")).ravel()})
    parts = "year(day) + month(day) / 13 + weekday(day) * 17 + hour(day) / 29"
    assert_sql_agrees(ss.fit(f"y ~ a + offset({parts})", small().assign(day=days[3])), new)


def test_a_time_with_a_zone_is_read_in_utc():
    times = pd.date_range("2024-03-09", periods=80, freq="h", tz="America/New_York")
    frame = small().assign(when=times)
    fit = ss.fit("y ~ hour(when) + when", frame)
    assert_sql_agrees(fit, frame)
    assert_sql_agrees(fit, frame.assign(when=times.astype(str)))


@pytest.fixture(scope="module")
def odd():
    frame = small().assign(
        g=np.resize([ODD, "=1+1", "é", "plain"], 80), size=lambda d: np.exp(d.b), event=lambda d: d.y > 0
    )
    frame = frame.rename(columns={"a": 'net "a" ] income'})
    return ss.fit('event ~ ns(`net "a" ] income`, 2) + g + log(size)', frame, family="binomial"), frame


@pytest.mark.parametrize("dialect", ["mysql", "tsql", "bigquery", "snowflake", "spark", "postgres"])
def test_other_dialects_parse_and_mean_the_same(dialect, odd):
    fit, frame = odd
    query = fit.to_sql("cases", dialect)
    sqlglot.parse_one(query, read=dialect)
    # sqlglot has no translation for these.
    query = re.sub(r" COLLATE \w+| CHARACTER SET \w+", "", query).replace("CROSS APPLY", "CROSS JOIN LATERAL")
    query = query.replace("AS FLOAT)", "AS DOUBLE PRECISION)")
    assert_same(in_duckdb(query, frame, written_for=dialect), in_python(fit, frame))


def test_names_and_levels_stay_text(odd):
    fit, frame = odd
    assert np.isfinite(assert_sql_agrees(fit, frame)).all()
    for run in (in_sqlite, in_duckdb):
        assert_same(run(fit.to_sql("cases"), frame), in_python(fit, frame))


def test_the_table_is_a_name_and_never_sql():
    fit = ss.fit("y ~ a", small())
    for table, parts in [("sales.cases", ["sales", "cases"]), (["a.b"], ["a.b"]), (ODD, [ODD])]:
        (statement,) = sqlglot.parse(fit.to_sql(table))
        assert [part.name for part in statement.find(sqlglot.exp.Table).parts] == parts


def test_a_column_that_the_table_lacks_is_an_error_and_not_a_string():
    with pytest.raises(Exception, match="no such column") as caught:
        in_sqlite(ss.fit("y ~ a", small()).to_sql("cases", "sqlite"), small()[["b"]])
    assert isinstance(caught.value, pd.errors.DatabaseError | sqlite3.Error)


def test_a_word_is_not_a_zero_and_only_a_gap_is_filled():
    fit = ss.fit("y ~ a + b", small(), missing="impute")
    new = pd.DataFrame({"a": ["1.5", "NA", "", None, "high"], "b": 1.0})
    assert np.isnan(assert_sql_agrees(fit, new)).tolist() == [False, False, False, False, True]


def test_nan_and_infinity_in_a_float_column():
    query = ss.fit("y ~ I(a > 0)", small()).to_sql("cases", "duckdb")
    with duckdb.connect() as database:
        database.sql("CREATE TABLE cases AS SELECT 'nan'::DOUBLE AS a")
        assert database.sql(query).fetchall()[0][-1] is None


@pytest.mark.parametrize("formula", ["y ~ a + b + total", "y ~ g * h", "y ~ g + nested"])
def test_a_row_that_breaks_a_relation_is_null(formula):
    frame = small().assign(total=lambda d: d.a + d.b, g=np.resize(list("pqrs"), 80), h=np.resize(list("uuv"), 80))
    frame = frame.assign(nested=frame.g.map(dict(zip("pqrs", "xxzz", strict=True))))
    frame = frame[frame.g + frame.h != "qv"]
    new = pd.concat([frame.head(5), frame.head(1).assign(total=9.0, g="q", h="v", nested="z")])
    assert np.isnan(assert_sql_agrees(ss.fit(formula, frame), new)).tolist() == [False] * 5 + [True]


@pytest.mark.parametrize("method", ["lasso", "pcr", "discover"])
def test_chosen_and_shrunk_models(method):
    air = dataset("airquality")
    fit = ss.select("log(Ozone) ~ .", air, method=method, missing="impute")
    for scale in (False, True, "mean"):
        assert np.isfinite(assert_sql_agrees(fit, air, original_scale=scale)).all()


@pytest.mark.parametrize(
    "formula, family",
    [("time ~ age + offset(log(age))", "negative_binomial"), ("time ~ age", "gamma"), ("time ~ age", "tweedie"),
     ("Surv(time, status) ~ ns(age, 2) + sex", "cox"), ("cbind(status, sex) ~ age", "binomial")],
)  # fmt: skip
def test_every_link(formula, family):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers([1, 0, 40, 1], [99, 2, 80, 3], (90, 4)), columns=["time", "status", "age", "sex"])
    assert np.isfinite(assert_sql_agrees(ss.fit(formula, frame, family=family), frame)).all()


@pytest.mark.parametrize(
    "terms", ["code", "ns(x, 60)", "poly(x, 25)", "cut(x, 60)", "log1p(abs(" * 25 + "x" + "))" * 25, "abs(poly(x, 2))"]
)
def test_long_and_deep_models(terms):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.random(900), "code": np.resize([f"c{n}" for n in range(300)], 900)})
    fit = ss.fit(f"y ~ {terms}", frame.assign(y=rng.normal(size=900)))
    assert np.isfinite(assert_sql_agrees(fit, frame.head(20))).all()
    tree = sqlglot.parse_one(fit.to_sql("cases", "sqlserver"), read="tsql")
    assert max(map(_cases_around, tree.find_all(sqlglot.exp.Case)), default=0) <= 10


def _cases_around(node):
    return 0 if node is None else isinstance(node, sqlglot.exp.Case) + _cases_around(node.parent)


def test_a_model_beyond_a_database_is_refused():
    frame = small().assign(x=lambda d: d.a.abs())
    fit = ss.fit("y ~ I(x" + " %% 0.7" * 70 + ")", frame)
    with pytest.raises(ss.StatselectError, match="more than one mysql query can hold"):
        fit.to_sql("cases", "mysql")


@pytest.mark.parametrize("name", ["mine", "log"])
def test_a_users_function_is_refused_by_name(name):
    fit = ss.fit(f"y ~ {name}(a)", small(), functions={name: np.sinh})
    for export in (fit.equation, lambda: fit.to_sql("cases")):
        with pytest.raises(ss.StatselectError, match=f"{name} is your own function"):
            export()


@pytest.mark.parametrize(
    "arguments, message",
    [(("cases", "sqllite"), "Did you mean 'sqlite'"), (("cases", None), "dialect must be"), (("",), "table must be"),
     ((small(),), "table must be"), (("a\0b",), "cannot hold")],
)  # fmt: skip
def test_bad_arguments(arguments, message):
    with pytest.raises(ss.StatselectError, match=message):
        ss.fit("y ~ a", small()).to_sql(*arguments)


def test_without_sqlglot(monkeypatch):
    monkeypatch.setitem(sys.modules, "sqlglot", None)
    fit = ss.fit("y ~ a", small())
    assert fit.equation().startswith("y = ")
    with pytest.raises(ss.StatselectError, match=r"pip install \"statselect\[sql\]\""):
        fit.to_sql("cases")


def test_a_condition_fills_a_gap_that_the_training_rows_never_had():
    frame = small().assign(g=np.resize(list("ppq"), 80))
    fit = ss.fit('y ~ I(a > 0.5) + I(g == "q") + I(b > 0.3 | c > 0.3)', frame, missing="impute")
    new = frame.head(8).assign(a=np.nan, g=[None, "q"] * 4, b=np.nan)
    filled = new.fillna({"a": frame.a.median(), "g": "p", "b": frame.b.median()})
    assert assert_sql_agrees(fit, new).ravel().tolist() == pytest.approx(fit.predict(filled).tolist())


def test_a_gap_that_the_formula_deals_with_gets_no_second_fill():
    frame = small().assign(a=lambda d: d.a.mask(d.c > 0.5))
    fit = ss.fit("y ~ I(ifelse(is.na(a), 7, a) * b)", frame, missing="impute")
    intercept, slope = fit.coefficients["estimate"]
    new = frame.head(1).assign(a=np.nan, b=np.nan)
    assert assert_sql_agrees(fit, new).item() == pytest.approx(intercept + slope * 7 * frame.b.median())
    assert fit.equation().endswith("ifelse(is.na(a), 7, a) * b_filled)") and "a_filled" not in fit.equation()
