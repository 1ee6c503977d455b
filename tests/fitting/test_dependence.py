"""Groups, weights, overdispersion and time order, against R and statsmodels."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx

import statselect as ss

import row_kinds
from support import chosen_row, dataset, notices, small

R = json.loads((Path(__file__).parent.parent / "reference" / "dependence.json").read_text())


def births():
    return dataset("birthwt").assign(w=1 + np.arange(1, 190) % 7, site=np.arange(1, 190) % 12)


def series(kind="autoregressive", seed=0):
    return getattr(row_kinds, kind)(np.random.default_rng(seed))[1]


def test_few_groups_get_the_jackknife_and_t():
    fit = ss.fit("bwt ~ lwt + smoke", births(), groups="site")
    table = fit.coefficients
    assert list(table["std_error"]) == approx(R["jackknife"]) == list(fit.model.bse)
    assert list((table["conf_high"] - table["estimate"]) / table["std_error"]) == approx([2.200985] * 3)
    assert list(fit.model.pvalues) == approx(list(table["p_value"])) and "clustered by site" in str(fit)
    old = ss.fit("bwt ~ lwt + smoke", births(), groups="site", cov_type="nonrobust")
    assert old.coefficients.equals(ss.fit("bwt ~ lwt + smoke", births()).coefficients)


def test_sampling_weights_match_svyglm():
    fit = ss.fit("low ~ lwt + smoke", births(), family="binomial", weights="w", weight_type="sampling")
    assert list(fit.coefficients["std_error"]) == approx(R["survey"], rel=1e-5)
    assert list(fit.coefficients["p_value"]) == approx(R["survey_p"], rel=1e-4)


def test_weights_that_could_be_a_surveys_are_refused():
    with pytest.raises(ss.StatselectError, match="weight_type"):
        ss.fit("low ~ lwt", births().assign(w=lambda d: 100 * d.w), family="binomial", weights="w")
    with pytest.raises(ss.StatselectError, match="whole numbers"):
        ss.fit("low ~ lwt", births().assign(w=0.5), family="binomial", weights="w", weight_type="count")


def test_overdispersed_counts_match_quasipoisson():
    fit = ss.select("Days ~ Eth + Age + Lrn", dataset("quine"), family="poisson", keep=["Eth", "Age", "Lrn"])
    assert fit.criterion == "qbic" and chosen_row(fit)["qaic"] == approx(R["qaic"])
    assert list(fit.coefficients["p_value"]) == approx(R["quasi_p"], rel=1e-4) == list(fit.model.pvalues)
    assert list(fit.influence()["studentised"][:8]) == approx(R["quasi_rstudent"], rel=1e-5)
    assert fit.model.aic == approx(chosen_row(fit)["aic"])


def test_the_test_for_overdispersion_holds_its_level_on_rare_counts():
    def fires(seed):
        _, frame, options = row_kinds.rare_counts(np.random.default_rng(seed))
        return "overdispersed" in notices(ss.fit("y ~ dose + offset(log(years))", frame, **options))

    assert sum(map(fires, range(60))) <= 2


def test_influence_and_inflation_of_a_likelihood_match_r():
    fit = ss.fit("low ~ lwt + smoke + factor(race)", births(), family="binomial")
    assert list(fit.influence()["studentised"][:8]) == approx(R["rstudent"], rel=1e-5)
    assert list(fit.influence()["cooks_distance"][:8]) == approx(R["cooks"], rel=1e-5)
    assert list(fit.collinearity("chosen").vif["gvif"]) == approx(R["gvif"], rel=1e-5)


def test_a_groups_own_level_gets_folds_within_groups():
    frame = series("grouped")
    fit = ss.fit("y ~ dose + factor(site)", frame, groups="site")
    assert fit.validate().r2 > 0.3 and "within groups" in fit.validate().description
    assert "new rows from these groups" in notices(fit)
    assert fit.inference()["p_adjusted"].isna().to_dict() == {"dose": False, "factor(site)": True}
    assert "grouped" in ss.fit("y ~ dose", frame, groups="site").validate().description


def test_hac_errors_are_newey_and_wests():
    frame = series().sample(frac=1, random_state=0)
    fit = ss.fit("y ~ dose + x0", frame)
    window = int(np.ceil(1.3 * np.sqrt(300)))
    settings = {"maxlags": window - 1, "use_correction": True}
    expected = smf.ols("y ~ dose + x0", frame.sort_values("day")).fit(cov_type="HAC", cov_kwds=settings)
    bias = 1 - window / 300 + (window / 300) ** 2 / 3
    assert list(fit.coefficients["std_error"]) == approx(list(expected.bse / np.sqrt(bias)))
    assert "along day" in notices(fit) and "along day" not in notices(ss.fit("y ~ dose + x0", frame, time=False))


@pytest.mark.parametrize(
    "spell",
    [
        lambda d: d.set_index("day"),
        lambda d: d.assign(day=d.day.dt.strftime("%Y-%m-%d")),
        lambda d: d.assign(day=d.day.dt.to_period("D")),
        lambda d: d.assign(day=d.day.dt.date),
    ],
)
def test_dates_are_found_in_any_spelling(spell):
    expected = ss.fit("y ~ dose", series().assign(t=range(300)), time="t").coefficients
    pd.testing.assert_frame_equal(ss.fit("y ~ dose", spell(series())).coefficients, expected)


@pytest.mark.parametrize("cv", [5, "loo", 0.2])
@pytest.mark.parametrize("kind, options", [("shared_days", {}), ("panel", {"groups": "site", "time": "day"})])
def test_later_rows_are_predicted_from_earlier_ones(kind, options, cv):
    frame = series(kind)
    analysis = ss.fit("y ~ dose", frame, cv=cv, **options)._analysis
    folds = analysis.scheme().folds(analysis.frame.rows)
    for fold in range(len(folds)):
        training, held_out = (frame.iloc[side.positions] for side in folds.sides(fold))
        assert training.day.max() < held_out.day.min()
        assert not options or cv == 0.2 or set(training.site).isdisjoint(held_out.site)


def test_p_values_are_withheld_only_for_terms_that_wander():
    fit = ss.fit("y ~ dose + x0", series("random_walks"))
    table = fit.inference()
    assert table["p_adjusted"].isna().to_dict() == {"dose": False, "x0": True}
    assert "withheld" in table["note"]["x0"] and "withheld for x0" in notices(fit)


def test_a_discovery_withholds_p_values_by_variable():
    fit = ss.select("y ~ dose + I(2 * x0)", series("random_walks"), method="discover", keep="I(2 * x0)")
    assert "withheld for x0:" in notices(fit)


def test_autocorrelation_in_row_order_points_to_time():
    assert "time=" in notices(ss.fit("y ~ dose", series().drop(columns="day")))
    assert "time=" not in notices(ss.fit("y ~ c", small(200).sort_values("y")))


@pytest.mark.parametrize(
    "options, hint",
    [({"time": "g"}, "other text"), ({"time": "gap"}, "no time in row 3"), ({"groups": "one"}, "two groups")],
)
def test_refusals(options, hint):
    frame = small().assign(g=list("pq") * 40, one=1, gap=lambda d: d.c.mask(d.index == 3))
    with pytest.raises(ss.StatselectError, match=hint):
        ss.fit("y ~ a", frame, **options)


def test_intervals_follow_the_spread_only_where_it_varies(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.uniform(1, 10, 9000), "noise": rng.standard_normal(9000)})
    frame = frame.assign(y=frame.x * (5 + frame.noise), even=5 * frame.x + frame.noise)
    ss.fit("y ~ x", frame[:1500]).save(tmp_path / "m.json")
    bounds = ss.load(tmp_path / "m.json").predict_intervals(frame)
    assert frame.y.between(bounds.low, bounds.high).groupby(pd.qcut(frame.x, 4)).mean().between(0.92, 0.98).all()
    expected = smf.ols("even ~ x", frame[:1500]).fit().get_prediction(frame[:5]).summary_frame()
    assert list(ss.fit("even ~ x", frame[:1500]).predict_intervals(frame[:5])["low"]) == approx(
        list(expected.obs_ci_lower)
    )


@pytest.mark.parametrize(
    "left, options, event",
    [
        ("out", {}, "Yes"),
        ("out", {"event": "NO"}, "no"),
        ("relevel(factor(out), ref = 'Yes')", {}, "no"),
        ("factor(out, levels = c('Yes', 'no'))", {}, "no"),
        ("code", {"event": 1}, "1"),
    ],
)
def test_the_event(left, options, event):
    frame = small(200).assign(
        out=lambda d: np.where(d.y + 3 * d.c > 0, "Yes", "no"), code=lambda d: 1 + (d.out == "Yes")
    )
    fit = ss.fit(f"{left} ~ a", frame, **options)
    assert (fit.family, fit.event, fit.coefficients["estimate"]["a"] > 0) == ("binomial", event, event == "Yes")
    assert fit.validate(test=frame).error == approx(fit.validate().training_error)


def test_a_file_sorted_by_the_response_in_runs_is_no_time_series():
    fit = ss.select("price ~ carat + depth", dataset("diamonds"))
    assert not {"order", "withheld"} & {notice.kind for notice in fit.notices}
