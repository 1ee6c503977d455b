"""Which rows, columns and levels are used, and what is said about the others."""

import numpy as np
import pytest
from pytest import approx

import statselect as ss

from support import least_squares, notices, small


def with_gaps(**gaps):
    frame = small()
    for name, rows in gaps.items():
        frame.loc[rows, name] = np.nan
    return frame


def test_every_model_is_fitted_to_the_same_rows():
    frame = with_gaps(c=range(10), y=[70, 71])
    fit = ss.select("y ~ .", frame, method="forward")
    assert list(fit.path["rss"]) == approx([least_squares(frame.dropna(), terms)[0] for terms in fit.path["terms"]])
    assert "2 rows with no value for the response" in notices(fit) and "c (10)" in notices(fit)


@pytest.mark.parametrize("term", ["center(a)", "scale(a)", "bs(a, df=4)", "ns(a, 3)", "poly(a, 2)", "I(a > 0)"])
def test_a_gap_costs_one_row_and_transforms_learn_from_the_rest(term):
    frame = with_gaps(a=[0], b=[1])
    fit, complete = (ss.fit(f"y ~ {term} + b", rows) for rows in (frame, frame.dropna()))
    assert fit.n_rows == 78 and list(fit.model.params) == approx(list(complete.model.params))


def test_auto_drops_at_most_a_fifth_of_the_rows_with_a_response():
    assert ss.fit("y ~ .", with_gaps(y=range(30), c=range(40))).n_rows == 40
    frame = with_gaps(y=range(30), c=range(41))
    with pytest.raises(ss.StatselectError, match=r'11 of 50.* c \(11\).*"drop".*"impute"'):
        ss.fit("y ~ .", frame)
    assert ss.fit("y ~ .", frame, missing="drop").n_rows == 39


def test_the_gaps_of_a_removed_column_cost_nothing():
    assert ss.fit("y ~ . - c", with_gaps(c=range(70))).n_rows == 80


def test_impute_uses_the_median_and_a_level_of_its_own():
    frame = with_gaps(a=range(30), y=[79]).assign(g=["p", "q", "r", None] * 20)
    filled = frame.fillna({"a": frame.a[:79].median(), "g": "unknown"})
    fit, plain = ss.fit("y ~ a * g + exp(a)", frame, missing="impute"), ss.fit("y ~ a * g + exp(a)", filled)
    assert list(fit.predict(frame)) == approx(list(plain.predict(filled)))
    assert "g[T.(missing)]" in fit.coefficients.index and "a (30)" in notices(fit) and "g (19)" in notices(fit)


def test_medians_are_learnt_in_each_fold():
    frame, folds = with_gaps(a=range(0, 80, 3)).sort_values("y", ignore_index=True), np.arange(80) // 20
    errors = []
    for fold in range(4):
        filled = frame.fillna(frame[folds != fold].median())
        training, held_out = filled[folds != fold], filled[folds == fold]
        errors += list(held_out.y - np.polyval(np.polyfit(training.a, training.y, 1), held_out.a))
    assert ss.fit("y ~ a", frame, missing="impute").validate(cv=folds).error == approx(np.mean(np.square(errors)))


@pytest.mark.parametrize(
    "formula, hint", [("y ~ a + empty", "nothing to impute"), ("y ~ log(end - a)", "its own median")]
)
def test_what_cannot_be_imputed(formula, hint):
    frame = small().assign(empty=np.nan, end=lambda rows: (rows.a + 0.1).where(rows.a < 1))
    with pytest.raises(ss.StatselectError, match=hint):
        ss.fit(formula, frame, missing="impute")


def test_an_unseen_level_in_a_fold_is_scored_as_the_commonest():
    frame, folds = small().assign(g=["lone", *["p", "q", "q"] * 26, "q"]), np.arange(80) % 2
    errors = []
    for fold in range(2):
        means = frame[folds != fold].groupby("g").y.mean()
        errors += list((frame.y - frame.g.map(means).fillna(means["q"]))[folds == fold])
    assert ss.fit("y ~ g", frame).validate(cv=folds).error == approx(np.mean(np.square(errors)))


@pytest.mark.parametrize(
    "name, values, reason",
    [
        ("seven", 7, "same value"),
        ("seven", [7, None] * 40, "same value"),
        ("word", "same", "same value"),
        ("empty", None, "no row has a value"),
        ("label", [f"row {row}" for row in range(79)] + ["row 0"], "different text"),
        ("label", [f"car {row % 60}" for row in range(80)], "different text"),
        ("id", range(1, 81), "numbers the rows"),
        ("PassengerId", range(9000, 1000, -100), "numbers the rows"),
        ("Row No.", range(80), "numbers the rows"),
        ("Unnamed: 0", range(80), "row labels"),
        ("...1", range(80), "row labels"),
    ],
)
def test_dot_leaves_out_useless_columns(name, values, reason):
    frame = small().assign(**{name: values})
    fit = ss.fit("y ~ .", frame)
    assert fit.terms == ("a", "b", "c", "e") and fit.n_rows == 80
    assert name in notices(fit) and reason in notices(fit)
    assert not ss.fit("y ~ a", frame).notices and not ss.fit(f"y ~ . - `{name}`", frame).notices


@pytest.mark.parametrize(
    "name, values",
    [
        ("week", range(80)),
        ("x", range(80)),
        ("acid", range(0, 800, 10)),
        ("site_id", [1, 2, 3, 4] * 20),
        ("subject", [f"s{row // 2}" for row in range(80)]),
    ],
)
def test_dot_keeps_columns_that_only_resemble_identifiers(name, values):
    assert name in ss.fit("y ~ .", small().assign(**{name: values})).terms


@pytest.mark.parametrize("spelling, scale", [("{}%", 0.01), ("{} kg", 1), ("${:,}", 1), ("EUR {}", 1)])
def test_text_in_a_frame_is_read_as_in_a_file(spelling, scale):
    amounts = np.arange(80) * 30
    fit = ss.fit("y ~ x", small().assign(x=list(map(spelling.format, amounts))))
    assert list(fit.model.params) == approx(list(ss.fit("y ~ x", small().assign(x=amounts * scale)).model.params))
    with pytest.warns(ss.StatselectWarning, match="not a number: '30 lb'"):
        scores = fit.predict({"x": [spelling.format(30), "30 lb"]})
    assert scores[0] == approx(fit.predict({"x": 30 * scale}).item())


@pytest.mark.parametrize("levels", [["1.1", "1.10", "1.2"], ["10 mg", "20 mg", "50 mg"]])
def test_factor_keeps_text_that_numbers_would_lose(levels):
    names = ss.fit("y ~ 0 + factor(g)", small().assign(g=np.resize(levels, 80))).coefficients.index
    assert list(names) == [f"factor(g)[{level}]" for level in levels]


def test_na_as_a_level_gets_a_notice():
    assert "'NA' in 20 rows" in notices(ss.fit("y ~ g", small().assign(g=["NA", "None", "Gd", "Gd"] * 20)))


@pytest.mark.parametrize("dtype", [object, "category"])
def test_levels_that_differ_only_in_unicode_form_are_one(dtype):
    composed, decomposed = "caf\u00e9", "cafe\u0301"
    frame = small().assign(g=[composed, decomposed, "tea", "tea"] * 20).astype({"g": dtype})
    for formula in ("y ~ g", f"y ~ I(g == '{decomposed}')"):
        assert list(ss.fit(formula, frame).predict(frame[:2])) == approx([frame.y[frame.g != "tea"].mean()] * 2)


def test_a_column_inside_a_function_is_not_said_to_be_left_out():
    frame = small().assign(label=[f"row {row}" for row in range(80)])
    assert "Left out" not in notices(ss.fit("y ~ a + I(label %in% c('row 1', 'row 2'))", frame))


def test_dot_skips_weights_groups_and_offsets():
    frame = small().assign(w=[0, 1, 2, 3] * 20, site=list("pqrst") * 16)
    fit = ss.fit("y ~ . + offset(2 * a)", frame, weights="w", groups="site")
    assert (fit.terms, fit.n_rows) == (("b", "c", "e"), 60) and "20 rows with zero weight" in notices(fit)


@pytest.mark.parametrize(
    "values, levels",
    [
        (["NA", "None", "Gd", "Gd"] * 20, ["NA", "None"]),
        (["18.00.00", "19.00.00"] * 40, ["19.00.00"]),
        ([f"{hour}.00.00" for hour in range(10, 30)] * 4, [f"{hour}.00.00" for hour in range(11, 30)]),
        (["(1)", "(2)"] * 40, ["(2)"]),
        (["1", "2", "3+", "3+"] * 20, ["2", "3+"]),
        (["1", "2", "3+"] * 26 + ["1", "NA"], ["2", "3+", "NA"]),
    ],
)
def test_levels_that_look_like_something_else(values, levels):
    assert list(ss.fit("y ~ g", small().assign(g=values)).coefficients.index[1:]) == [f"g[T.{each}]" for each in levels]


@pytest.mark.parametrize(
    "stray, others",
    [
        ("about 3", range(79)),
        ("<0.5", range(79)),
        ("1,5", range(79)),
        ("5 lb", [f"{n} kg" for n in range(79)]),
        ("12", [f"{n}%" for n in range(79)]),
        ("two", [1, 2, 3] * 26 + [1]),
        ("2020-01-01", range(79)),
        ("unknown", ["2020-01-01", "2020-02-01"] * 39 + ["2020-03-01"]),
        ("0", ["2020-01-01", "2020-02-01"] * 39 + ["2020-03-01"]),
    ],
)
def test_a_stray_word_is_quoted_with_its_row(stray, others):
    frame = small().assign(x=[*others, stray])
    with pytest.raises(ss.StatselectError, match=f"'x'.*row 79 has '{stray}'"):
        ss.fit("y ~ .", frame)
    assert ss.select("y ~ a + factor(x)", frame, method="forward", criterion="bic", max_terms=1).n_rows == 80


def test_long_codes_are_never_merged():
    frame = small().assign(code=10**17 + np.arange(80) % 3)
    with pytest.raises(ss.StatselectError, match="category"):
        ss.fit("y ~ factor(code)", frame)
    assert len(ss.fit("y ~ factor(code)", frame.astype({"code": "category"})).coefficients) == 3


def test_lookalike_levels_are_pointed_out():
    fit = ss.fit("y ~ g", small().assign(g=["Yes", "yes", "No", "No"] * 20))
    assert len(fit.coefficients) == 3 and "'Yes' and 'yes'" in notices(fit)


def test_levels_of_dropped_rows_are_dropped():
    frame = with_gaps(a=[0, 1]).assign(g=["first", "first", *"pq" * 39], h=["gone", "gone", *"u" * 78])
    fit = ss.fit("y ~ a + g + h", frame)
    assert list(fit.coefficients.index) == ["Intercept", "a", "g[T.q]"] and "h has only the level 'u'" in notices(fit)


def test_rare_levels_are_pooled():
    frame = small().assign(g=["r1", "r1", "r2", "r3", *"kkk", *"p" * 33, *"q" * 40])
    fit, pooled = ss.fit("y ~ g", frame, min_level_count=3), frame.g.str[0]
    assert list(fit.predict(frame)) == approx(list(frame.y.groupby(pooled).transform("mean")))
    assert "'r1', 'r2' and 'r3'" in notices(fit)


@pytest.mark.parametrize(
    "values, hint", [([np.inf, *range(79)], "not finite in 1 row"), (np.arange(80) * 1e200, "Change the units")]
)
def test_values_that_cannot_be_computed_with(values, hint):
    with pytest.raises(ss.StatselectError, match=hint):
        ss.fit("y ~ .", small().assign(x=values))
