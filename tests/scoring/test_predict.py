import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from pytest import approx

import statselect as ss

from support import small


def frame():
    rows = small().assign(g=list("pqrq") * 20, w=[1.0, 2, 3, 4, 5] * 16, day=pd.date_range("2020-01-01", periods=80))
    return rows.assign(price=np.exp(rows.y / 3) + 5, flag=rows.b > 0, n=np.round(np.exp(rows.a / 2 + rows.c / 4)))


def test_weighted_intervals_match_statsmodels():
    rows = frame()
    fit, reference = ss.fit("y ~ a * g", rows, weights="w"), smf.wls("y ~ a * g", rows, weights=rows.w).fit()
    for new, weights in [(rows, rows.w), (rows.drop(columns="w"), np.full(80, rows.w.mean()))]:
        expected = reference.get_prediction(rows, weights=np.asarray(weights)).conf_int(obs=True, alpha=0.2)
        assert fit.predict_intervals(new, 0.8)[["low", "high"]].to_numpy() == approx(expected)


@pytest.mark.parametrize("family, response", [("Binomial", "I(1 * (y > 0))"), ("Poisson", "n")])
def test_intervals_for_a_mean_match_statsmodels(family, response):
    rows = frame()
    reference = smf.glm(f"{response} ~ c + g", rows, family=getattr(sm.families, family)(), offset=rows.a / 2).fit()
    expected = reference.get_prediction(rows, offset=rows.a / 2).summary_frame().drop(columns="mean_se")
    scores = ss.fit(f"{response} ~ c + g + offset(a / 2)", rows, family=family.lower()).predict_intervals(rows)
    assert scores.iloc[:, :3].to_numpy() == approx(expected.to_numpy(), rel=1e-5)


def test_each_row_that_cannot_be_scored_keeps_its_place_and_says_why():
    fit = ss.fit("y ~ a + log(w) + g", frame())
    new = pd.DataFrame(
        {"a": [0, None, 0, 0, "two", np.inf, 0, 0], "w": [1, 1, 0, 1, 1, 1, 1, 1], "g": [*"pppzpp", None, "q"]},
        index=[7] * 8,
    )
    with pytest.warns(ss.StatselectWarning, match="6 rows of 8") as caught:
        scores = fit.predict_intervals(new)
    assert len(caught) == 1 and scores.index.equals(new.index)
    assert list(scores["note"]) == [
        "",
        "a is missing",
        "log(w) is not finite",
        "g has a level that was not fitted: 'z'",
        "a is not a number: 'two'",
        "a is not finite",
        "g is missing",
        "",
    ]
    intercept, q = fit.model.params[["Intercept", "g[T.q]"]]
    assert list(scores["prediction"]) == approx([intercept, *[np.nan] * 6, intercept + q], nan_ok=True)
    assert scores[1:7][["low", "high"]].isna().all(axis=None)


@pytest.mark.filterwarnings("ignore::statselect.StatselectWarning")
def test_a_stray_word_among_flags_spoils_only_its_row():
    scores = ss.fit("y ~ I(flag * a)", frame()).predict_intervals({"flag": ["TRUE", "maybe"], "a": [1, 1]})
    assert list(scores["prediction"].notna()) == [True, False] and "'maybe'" in scores["note"][1]


@pytest.mark.filterwarnings("ignore::statselect.StatselectWarning")
def test_a_combination_that_was_never_seen_is_not_guessed():
    rows = frame().assign(total=lambda rows: rows.a + rows.b).query("g != 'r' or flag")
    new = {"g": ["r", "r", "r"], "flag": [True, False, True], "a": 1, "b": 2, "total": [3, 3, 4]}
    scores = ss.fit("y ~ g * flag + a + b + total", rows).predict_intervals(new)
    assert list(scores["prediction"].notna()) == [True, False, False] and "total" in scores["note"][2]


def test_only_the_chosen_columns_are_needed():
    rows = frame()
    fit = ss.select("y ~ a + b + c + g", rows, method="forward")
    assert list(fit.predict(rows[["b", "a"]].rename(columns=str.upper))) == approx(list(fit.model.fittedvalues))
    with pytest.raises(ss.StatselectError, match="needs 'b'"):
        fit.predict(rows[["a"]])


def test_one_column_does_not_stand_for_two():
    rows = frame().rename(columns={"b": "A"})
    with pytest.raises(ss.StatselectError, match="needs 'A'"):
        ss.fit("y ~ a + A", rows).predict(rows[["a"]])


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows.astype(str),
        lambda rows: rows.astype(object),
        lambda rows: rows.astype({"w": int, "flag": int, "g": pd.CategoricalDtype(list("zrqp"))}),
        lambda rows: rows.assign(g=" " + rows.g.str.upper(), code=rows.code.astype(int)),
        lambda rows: rows.iloc[0],
        lambda rows: rows.iloc[0].to_dict(),
    ],
)
def test_new_rows_are_read_as_the_training_rows_were(change):
    rows = frame().assign(code=["01", "02", "01", "02", *["A", "01", "02", "A"] * 19]).sort_values("code")
    fit = ss.fit("y ~ a + factor(w) + flag + day + g + code", rows)
    predictions = fit.predict(change(rows[:30]))
    assert list(predictions) == approx(list(fit.model.fittedvalues[: len(predictions)]))


def test_numbers_are_not_taken_for_dates():
    with pytest.raises(ss.StatselectError, match="'day' held dates"):
        ss.fit("y ~ day", frame()).predict({"day": 20200101})


@pytest.mark.parametrize("formula", ["y ~ 1", "y ~ 0", "y ~ ns(a, 3) * g + day + flag"])
def test_no_new_rows(formula):
    scores = ss.fit(formula, frame()).predict_intervals(pd.DataFrame(columns=frame().columns))
    assert scores.empty and list(scores) == ["prediction", "low", "high", "note"]


@pytest.mark.parametrize(
    "response, undo",
    [
        ("log(price)", np.exp),
        ("np.log1p(price)", np.expm1),
        ("log10(price)", lambda value: 10**value),
        ("I(log(price, base=3))", lambda value: 3**value),
        ("log2(1 + price)", lambda value: 2**value - 1),
        ("log(price - 5)", lambda value: np.exp(value) + 5),
    ],
)
def test_original_scale(response, undo):
    rows = frame()
    fit = ss.fit(f"{response} ~ a + b", rows)
    expected = undo(fit.predict_intervals(rows).iloc[:, :3].to_numpy())
    assert fit.predict_intervals(rows, original_scale=True).iloc[:, :3].to_numpy() == approx(expected)
    assert list(fit.predict(rows, original_scale=True)) == approx(expected[:, 0])


@pytest.mark.parametrize(
    "options, hint", [({"original_scale": True}, "sqrt"), ({"level": 95}, "0.95"), ({"level": "high"}, "0.95")]
)
def test_bad_options(options, hint):
    with pytest.raises(ss.StatselectError, match=hint):
        ss.fit("sqrt(price) ~ a", frame()).predict_intervals(frame(), **options)


@pytest.mark.filterwarnings("ignore:.*extrapolation")
def test_a_test_frame_is_read_as_new_rows_are():
    rows = frame()
    fit, test = ss.fit("y ~ scale(a) + g", rows[:60]), rows[60:]
    assert fit.validate(test=test.astype(str)).error == approx(((test.y - fit.predict(test)) ** 2).mean())
