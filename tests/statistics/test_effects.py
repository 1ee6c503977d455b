"""Effects and contrasts, against the model's own predictions."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx

import statselect as ss
from statselect.statistics.effect_chart import effect_chart
from statselect.statistics.statements import statements

from support import dataset, small


def awkward(rows=300):
    rng = np.random.default_rng(1)
    frame = small(rows).assign(g=rng.choice(list("pqr"), rows), k=rng.integers(1, 4, rows), t=rng.uniform(1, 3, rows))
    frame["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), "D")
    frame["n"] = rng.poisson(frame.t * np.exp(0.3 * frame.a))
    frame["gappy"] = frame.b.mask(rng.random(rows) < 0.2)
    return frame


@pytest.mark.filterwarnings("ignore:.*extrapolation")
@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ ns(a, 3) * g + I(a * b) + factor(k) + day", {}),
        ("y ~ a * gappy + is.na(gappy) + g", {"missing": "impute", "weights": "t"}),
        ("n ~ a * g + t + offset(log(t))", {"family": "poisson"}),
        ("n ~ poly(a, 2) + g", {"family": "negative_binomial"}),
        ("n ~ a + g", {"family": "tweedie"}),
        ("I(y > 0) ~ a * b + g", {"family": "binomial"}),
        ("Surv(t, n > 1) ~ a * g + strata(k)", {}),
    ],
)
def test_an_effect_is_the_mean_prediction(formula, options):
    frame = awkward()
    fit = ss.fit(formula, frame, **options)
    for name in fit.variables:
        curve = fit.effect(name).iloc[[0, -1]]
        expected = [fit.predict(frame.assign(**{name: value})).mean() for value in curve["value"]]
        assert list(curve["prediction"]) == approx(expected)
        assert ((curve.low < curve.prediction) & (curve.prediction < curve.high)).all()
    both = fit.effect("a", by="g", at=[0.5])
    assert list(both["prediction"]) == approx([fit.predict(frame.assign(a=0.5, g=g)).mean() for g in both["by"]])


def test_the_interval_is_the_delta_method_on_the_links_scale():
    frame = dataset("birthwt")
    ours = ss.fit("low ~ lwt * smoke + age", frame, family="binomial").effect("smoke", at=1).iloc[0]
    theirs = smf.logit("low ~ lwt * smoke + age", frame).fit(disp=0)
    mean = theirs.get_prediction(frame.assign(smoke=1), average=True)
    reach = 1.959964 * float(np.squeeze(mean.se)) / (ours.prediction * (1 - ours.prediction))
    assert np.log(ours.high / (1 - ours.high) * (1 - ours.low) / ours.low) / 2 == approx(reach, rel=1e-4)


def test_a_contrast_is_averaged_over_the_partner():
    frame = dataset("birthwt")
    ours = ss.fit("bwt ~ lwt * smoke", frame).contrasts().set_index("variable").loc["smoke"]
    theirs = smf.ols("bwt ~ center(lwt) * smoke", frame).fit()
    assert list(ours[["estimate", "low", "high"]]) == approx([theirs.params["smoke"], *theirs.conf_int().loc["smoke"]])


def test_a_ratio_does_not_depend_on_the_base_of_the_log():
    tables = [ss.fit(f"{log}(bwt) ~ lwt + ht", dataset("birthwt")).contrasts() for log in ("log", "log10")]
    assert list(tables[0]["estimate"]) == approx(list(tables[1]["estimate"]))
    assert list(tables[0].loc[1, ["value", "against", "scale"]]) == [1, 0, "ratio"]


def test_what_the_data_cannot_tell_is_missing():
    fit = ss.fit("y ~ a + b + total", small().eval("total = a + b"))
    assert fit.contrasts()["estimate"].isna().all()
    table = ss.fit("Days ~ Age * Lrn", dataset("quine")).effect("Age", by="Lrn")
    assert table[table["prediction"].isna()][["value", "by"]].to_numpy().tolist() == [["F3", "SL"]]


def test_many_rows_are_averaged_closely():
    frame = small(60_000).assign(y=lambda d: d.y + 3 * d.c > 0)
    fit = ss.fit("y ~ a + c", frame, family="binomial")
    assert fit.effect("a", at=[1])["prediction"][0] == approx(fit.predict(frame.assign(a=1)).mean(), abs=1e-4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"variable": "dy"}, "Did you mean 'day'"),
        ({"variable": "a", "by": "a"}, "another variable"),
        ({"variable": "g", "at": ["z"]}, "its levels, such as 'p'"),
        ({"variable": "a", "at": ["high"]}, "finite numbers"),
        ({"variable": "a", "at": []}, "a list of values"),
        ({"variable": "day", "at": [3]}, "takes dates"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ss.StatselectError, match=message):
        ss.fit("y ~ a + g + day", awkward()).effect(**arguments)


def test_partial_residuals_scatter_about_their_curve():
    frame = awkward()
    fit = ss.fit("y ~ a * g + b", frame)
    chart = effect_chart(fit._analysis, "a")
    own = chart.curve[chart.curve["by"] == frame.g[0]]
    on_the_curve = np.interp(frame.a[0], own["value"], own["prediction"])
    assert chart.partner == "g"
    assert chart.residuals["partial"][0] - on_the_curve == approx(frame.y[0] - fit.predict(frame)[0])


def test_statements_name_each_shape():
    rng = np.random.default_rng(0)
    frame = small(500).assign(area=rng.uniform(500, 3000, 500), size=rng.lognormal(size=500))
    frame["copy"] = frame.e + rng.normal(0, 0.1, 500)
    frame["y"] = frame.eval("area / 500 + log(size) + a ** 2 + exp(b / 2) + e") + rng.normal(0, 0.3, 500)
    fit = ss.fit("y ~ area + log(size) + poly(a, 2) + exp(b / 2) + e + copy", frame)
    table = statements(fit._analysis)
    assert list(table["shape"][["area", "size", "a", "b"]]) == ["straight", "proportional", "turns", "bends"]
    assert table["estimate"]["area"] == approx(table["step"]["area"] * fit.coefficients["estimate"]["area"])
    assert abs(table["turn"]["a"]) < 0.2 and table["twins"]["e"] == ("copy",) and table["twins"]["a"] == ()


def test_a_factor_of_many_levels_is_taken_in_parts():
    frame = small(4000).assign(shop=[f"s{number % 1600}" for number in range(4000)])
    fit = ss.fit("y ~ a + shop", frame)
    last = fit.contrasts().iloc[-1]
    expected = fit.coefficients.loc[f"shop[T.{last['value']}]", ["estimate", "conf_low", "conf_high"]]
    assert last["against"] == "s0" and list(last[["estimate", "low", "high"]]) == approx(list(expected))


def schools(rows=900):
    """Schools 3 and 18 add 2, and each school's number adds a tenth of itself."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"school": rng.integers(1, 30, rows) * 1.0, "x": rng.standard_normal(rows)})
    return frame.assign(y=frame.x + 2 * frame.school.isin([3, 18]) + frame.school / 10 + rng.normal(0, 0.01, rows))


@pytest.mark.parametrize("term", ["I(school %in% c(3, 18))", "I(is.na(school) | school %in% c(3, 18)) * x"])
def test_a_number_that_is_only_used_as_labels_has_levels(term):
    frame = schools().assign(y=lambda d: d.y - d.school / 10)
    fit = ss.fit(f"y ~ x + {term}", frame)
    curve = fit.effect("school")
    assert list(curve["value"]) == list(range(1, 30))
    assert list(curve["prediction"]) == approx(frame.x.mean() + 2 * curve["value"].isin([3, 18]), abs=0.01)
    assert effect_chart(fit._analysis, "school").kind == "levels"
    assert (fit.contrasts()["variable"] == "school").sum() == 28
    assert abs(statements(fit._analysis).loc["school", "estimate"]) == approx(2, abs=0.01)


@pytest.mark.parametrize("terms", ["I(school %in% c(3, 18))", "I(school == 3) + I(school != 18)"])
@pytest.mark.parametrize("jitter", [0, 0.01])
def test_the_curve_of_a_number_holds_the_values_that_the_formula_picks_out(terms, jitter):
    frame = schools()
    frame["school"] += np.linspace(0, jitter, len(frame)) * ~frame.school.isin([3, 18])
    fit = ss.fit(f"y ~ x + school + {terms}", frame)
    curve = fit.effect("school").set_index("value")["prediction"] - frame.x.mean()
    assert list(curve[[3, 18]]) == approx([2.3, 3.8], abs=0.01)
    assert {3, 18} <= set(fit.contrasts()["value"])
    assert statements(fit._analysis).loc["school", "shape"] == "levels"


def test_one_far_row_does_not_set_an_effect_against_the_grain():
    frame = schools(200).assign(z=lambda d: d.school / 10, y=lambda d: d.x + d.school / 10 + np.sin(d.index) / 10)
    frame.loc[0, ["x", "z", "y"]] = 999, 0.1, 999
    assert not statements(ss.fit("y ~ x + z", frame)._analysis)["against_the_grain"].any()
