"""Every dtype and kind of frame gives the model of the plain one."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx

import statselect as ss

from support import notices, small

pytestmark = pytest.mark.filterwarnings("ignore::statselect.StatselectWarning")

K = pd.Series(np.arange(80) % 7, dtype=float).where(np.arange(80) > 0)
TEXT = K.map(dict(enumerate("pqrpqrp")))
FLAG = (K > 2).astype("boolean").where(K.notna())
SPAN = pd.to_timedelta(K, "D")
DAY = pd.Timestamp("1970-01-01") + SPAN


def arrow(column, kind=None):
    values = pa.array(column, from_pandas=True)
    return pd.Series(pd.arrays.ArrowExtensionArray(values.cast(kind) if kind else values))


NUMBERS = {
    **{name: K.astype(name) for name in ("float16", "float32", "Float64", "Int8", "UInt64", "object", "Sparse")},
    "text": K.map("{:g}".format).replace("nan", "n/a"),
    "numbers and text": pd.Series(["#DIV/0!", " 1 ", *K[2:]]),
    "objects with NA": K.astype("Int64").astype(object),
    "Decimal": K.map(Decimal),
    "datetime": DAY,
    "zoned": DAY.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
    "date objects": DAY.dt.date,
    "ISO text": DAY.dt.strftime("%Y-%m-%d"),
    "period": DAY.dt.to_period("D"),
    "timedelta": SPAN,
    "timedelta objects": SPAN.astype(object),
    "arrow int": arrow(K, pa.int8()),
    "arrow decimal": arrow(K, pa.decimal128(9, 2)),
    "arrow date": arrow(DAY, pa.date32()),
    "arrow timestamp": arrow(DAY, pa.timestamp("ms", "UTC")),
    "arrow duration": arrow(SPAN),
}
FACTORS = {
    **{name: TEXT.astype(name) for name in ("object", "string", "category")},
    "blank": TEXT.fillna(" "),
    "unused levels": pd.Categorical(TEXT, ["unused", "p", "q", "r"], ordered=True),
    "very many unused levels": pd.Categorical(TEXT, ["p", "q", "r", *map(str, range(30_000))]),
    "categories that are numbers": pd.Categorical(TEXT.map({"p": 5, "q": 6, "r": 9})),
    "intervals": pd.cut(TEXT.map({"p": 1, "q": 2, "r": 3}), 3),
    "arrow string": arrow(TEXT),
    "arrow string view": arrow(TEXT, pa.string_view()),
    "arrow dictionary": arrow(TEXT, pa.dictionary(pa.int8(), pa.string())),
}
FLAGS = {"boolean": FLAG, "bool objects": FLAG.astype(object), "arrow bool": arrow(FLAG)}
CASES = {
    f"{kind}: {name}": (column, plain)
    for kind, columns, plain in [("number", NUMBERS, K), ("factor", FACTORS, TEXT), ("flag", FLAGS, FLAG.astype(float))]
    for name, column in columns.items()
}


@pytest.mark.parametrize("case", CASES)
def test_dtypes(case):
    column, plain = CASES[case]
    frame = small()[["y"]].assign(x=column)
    x = np.column_stack([np.ones(79), pd.get_dummies(plain[1:].to_frame(), drop_first=True)]).astype(float)
    expected = np.linalg.lstsq(x, frame.y[1:])[0]
    fit = ss.fit("y ~ .", frame)
    assert list(fit.coefficients["estimate"]) == approx(expected)
    assert list(fit.predict(frame)) == approx([np.nan, *x @ expected], nan_ok=True)
    assert fit.predict(frame[:0]).empty


@pytest.mark.parametrize("values", [[[1]] * 80, [{}] * 80, np.arange(80) * 1j])
def test_other_values_matter_only_when_used(values):
    frame = small().assign(odd=values)
    assert ss.fit("y ~ . - odd", frame).n_rows == 80
    with pytest.raises(ss.StatselectError, match="'odd'"):
        ss.fit("y ~ .", frame)


def test_a_boolean_response_is_one_column():
    frame = small().assign(y=lambda rows: rows.y > 0)
    assert ss.fit("y ~ a", frame).coefficients.equals(ss.fit("y ~ a", frame.astype(float)).coefficients)


def mixed():
    return small().assign(k=K.astype("Int64"), g=TEXT, flag=FLAG, day=pd.date_range("2020-01-01", periods=80))


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).cast({"g": pl.Enum(["p", "q", "r"]), "day": pl.Date}),
        lambda frame: pl.from_pandas(frame).cast({"g": pl.Categorical}),
        pa.Table.from_pandas,
        lambda frame: frame.to_dict("list"),
        lambda frame: frame.to_dict("records"),
        lambda frame: frame.set_axis([0] * 80),
        lambda frame: frame.set_axis(range(80, 0, -1)),
        lambda frame: frame.set_axis(pd.MultiIndex.from_arrays([TEXT, K])),
    ],
)
def test_kinds_of_frame_and_index(convert):
    plain, frame = ss.fit("y ~ .", mixed()), convert(mixed())
    fit = ss.fit("y ~ .", frame)
    assert dict(fit.model.params) == approx(dict(plain.model.params))
    predictions = fit.predict(frame)
    assert list(predictions) == approx(list(plain.predict(mixed())), nan_ok=True)
    assert not isinstance(frame, pd.DataFrame) or predictions.index.equals(frame.index)


@pytest.mark.parametrize(
    "labels, response, terms",
    [
        (range(5), "`4`", ("`0`", "`1`")),
        ([1.5, None, True, "e", "y"], "y", ("`1.5`", "`None`")),
        (pd.MultiIndex.from_tuples([*(("x", name) for name in "abce"), ("y", "")]), "y", ("x_a", "x_b")),
    ],
)
def test_labels_that_are_not_text(labels, response, terms):
    frame = small().set_axis(labels, axis=1)
    fit = ss.select(f"{response} ~ .", frame, method="forward")
    assert fit.terms == terms and list(fit.predict(frame)) == approx(list(fit.model.fittedvalues))


@pytest.mark.parametrize(
    "data, hint",
    [
        ("houses.csv", "read_table"),
        (np.ones((9, 2)), "pandas.DataFrame"),
        (pl.LazyFrame({"y": [1]}), "collect"),
        ({"y": [1, 2], "a": [1]}, "same length"),
        (small()[:0], "no rows"),
        (small()[:1], "at least 2 rows"),
        (small().rename(columns={"b": "a"}), "more than one column named 'a'"),
    ],
)
def test_unusable_data(data, hint):
    with pytest.raises(ss.StatselectError, match=hint):
        ss.fit("y ~ .", data)


@pytest.mark.parametrize("make", [small, mixed])
def test_the_callers_frame_and_the_result_never_affect_each_other(make):
    def spoil(x):
        x[:] = 0
        return x + np.arange(len(x)) % 2

    def run(rows):
        return ss.select("y ~ . + spoil(c)", rows, method="forward", missing="impute", functions={"spoil": spoil}, cv=3)

    frame, expected = make(), run(make())
    fit = run(frame)
    fit.predict(frame)
    pd.testing.assert_frame_equal(frame, make())
    frame.loc[:, ["a", "y"]] = 0.0
    frame.iloc[3, 1] = 1e6
    del frame["c"]
    assert (fit.model.ssr, fit.validate().error) == (expected.model.ssr, expected.validate().error)


def test_a_dask_frame_learns_what_pandas_does():
    import dask.dataframe as dd

    frame = small(60_000).round(2).assign(g=np.repeat(list("rqp"), 20_000), seven=7)
    frame.loc[::50, "c"] = np.nan
    formula = "y ~ . - a - b + poly(a, 2) + ns(b, 3) + I(e - mean(e) > 0) - g + relevel(g, 2)"
    whole, parted = ss.fit(formula, frame), ss.fit(formula, dd.from_pandas(frame, npartitions=3))
    assert dict(parted.coefficients["estimate"]) == approx(dict(whole.coefficients["estimate"]))
    assert notices(parted).startswith(notices(whole))


def test_text_categories_that_look_like_numbers_sort_as_text_on_dask():
    dd = pytest.importorskip("dask.dataframe")
    frame = small(60_000).assign(g=np.repeat(["30", "4", "100"], 20_000))
    for rows in (frame, dd.from_pandas(frame, npartitions=3)):
        names = ss.fit("y ~ g", rows.astype({"g": "category"})).coefficients.index
        assert list(names) == ["Intercept", "g[T.30]", "g[T.4]"]
