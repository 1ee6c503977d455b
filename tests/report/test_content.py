"""A report says what the result's own members say."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import statselect as ss

from support import dataset, simulate, small


def test_sections_come_in_order(hitters_page):
    order = ["answer", "effects", "coefficients", "path", "validation", "stability", "residuals", "data", "methods"]
    assert [a["id"] for tag, a in hitters_page.tags if tag == "section"] == order
    assert [a["href"] for tag, a in hitters_page.tags if tag == "a"] == [f"#{name}" for name in order]


def test_coefficients_and_their_evidence_match(hitters, hitters_page):
    rows, evidence, number = hitters_page.table("Coefficients"), hitters_page.table("The evidence"), hitters_page.number
    adjusted, frequency = hitters.inference()["p_adjusted"], hitters.stability()["frequency"]
    vif, tests = hitters.collinearity("chosen").vif["vif"], hitters.anova()
    numeric = [term for term in hitters.terms if term in hitters.coefficients.index]
    assert len(numeric) > 4
    for term in numeric:
        row, own = rows[term], hitters.coefficients.loc[term]
        assert [number(row["Estimate"]), number(row["Std. error"])] == approx([own.estimate, own.std_error], rel=5e-3)
        changes = [number(row[title]) for title in ("Change", "95% low", "95% high")]
        assert changes == approx(100 * np.expm1([own.estimate, own.conf_low, own.conf_high]), rel=5e-3)
        row = evidence[term]
        assert [number(row["p"]), number(row["p adjusted"])] == approx([tests.p_value[term], adjusted[term]], abs=6e-4)
        assert number(row["Chosen"]) == approx(100 * frequency[term], abs=0.51)
        assert number(row["VIF"]) == approx(vif[term], abs=0.051)
    assert "ignore the selection" in hitters_page.sections["coefficients"]
    assert hitters.equation() in "\n".join(hitters_page.code)


def test_a_spline_is_one_row_and_has_contrasts(page_of):
    fit = ss.fit("low ~ ns(age, 3) + smoke", dataset("birthwt"), family="binomial")
    page = page_of(fit, sections=["effects", "coefficients"])
    assert list(page.table("Coefficients")) == ["Intercept", "ns(age, 3)", "smoke"]
    own, row = fit.contrasts().set_index("variable").loc["age"], page.table("The effect of each")["age"]
    shown = [page.number(row[title]) for title in ("Value", "Against", "Odds ratio", "95% low")]
    assert shown == approx([own["value"], own["against"], own["estimate"], own["low"]], rel=5e-3)


def test_levels_stand_under_their_term_with_the_reference(page_of):
    fit = ss.fit('mpg ~ wt + C(cyl, Treatment("6"))', dataset("mtcars"))
    rows = page_of(fit, sections=["coefficients"]).table("Coefficients")
    assert list(rows)[2:] == ['C(cyl, Treatment("6"))', "6 (7 rows)", "4", "8"]
    assert rows["6 (7 rows)"]["Estimate"] == "reference"


def test_path_reasons_and_runners_up_match(hitters, hitters_page):
    steps, number = hitters_page.table("The models on the path"), hitters_page.number
    assert [number(row["AIC"]) for row in steps.values()] == approx(list(hitters.path["aic"]), abs=0.051)
    reasons = hitters_page.table("Why each term")
    assert set(reasons) == set(dataset("hitters")) - {"Salary", *hitters.terms}
    assert all(hitters.why(term).endswith(row["Reason"][1:]) for term, row in reasons.items())
    behind = [number(row["Behind by"]) for row in hitters_page.table("The best of").values()]
    assert behind == approx(list(hitters.runners_up()["difference"]), abs=0.0051)
    chosen = [number(row["Step"]) for row in hitters_page.table("Each criterion").values()]
    assert chosen == list(hitters.agreement("criterion")["step"])
    assert len(hitters_page.table("Each search")) == 4


def test_errors_and_named_rows_match(hitters, hitters_page):
    found, rows = hitters.validate(), hitters_page.table("Training and held-out")
    shown = [hitters_page.number(row["Mean squared error"]) for row in rows.values()]
    assert shown == approx([found.training_error, found.naive_error, found.error, found.baseline_error], rel=1e-3)
    assert hitters_page.number(hitters_page.table("Accuracy")["Median miss"]["95% low"]) == approx(
        found.metrics["low"]["median_error"], rel=5e-3
    )
    worst = (found.rows["actual"] - found.predictions).abs().nlargest(5).index.astype(str)
    assert list(hitters_page.table("The rows predicted worst")) == list(worst)
    assert set(worst[:3]) <= set(hitters_page.labels("predictions"))
    influential = hitters.influence()["cooks_distance"].nlargest(5).index.astype(str)
    assert list(hitters_page.table("The most influential")) == list(influential)
    assert hitters_page.table("Rows and columns")["Rows dropped"]["Count"] == "59"


def test_logistic_report_has_odds_ratios_roc_and_calibration(page_of):
    fit = ss.fit("low ~ lwt + smoke + ht", dataset("birthwt"), family="binomial")
    page, rows = page_of(fit, sections=["answer", "coefficients", "validation"]), fit.validate().rows
    shown = [page.number(page.table("Coefficients")["smoke"][title]) for title in ("Odds ratio", "95% low")]
    assert shown == approx(list(np.exp(fit.coefficients.loc["smoke", ["estimate", "conf_low"]].astype(float))), 5e-3)
    auc = fit.validate().metrics.loc["auc"]
    assert f"AUC {auc['estimate']:.3f}" in page.labels("roc")
    assert all(text in page.sections["answer"] for text in ("events in 189 rows", f"AUC ({auc['low']:.2f} to"))
    caught = (rows["prediction"] >= 0.5)[rows["actual"] == 1].mean()
    assert page.number(page.table("Acting at each")["0.5"]["Sensitivity"]) == approx(100 * caught, abs=0.51)
    assert "calibration" in page.images and "predictions" not in page.images
    assert "Mean deviance" in page.table("Training and held-out")["Honest"]


def test_poisson_report_has_rate_ratios_and_says_what_it_allowed_for(page_of):
    frame = dataset("quine").assign(exposure=lambda d: 1 + d.index % 3)
    fit = ss.fit("Days ~ Eth + offset(log(exposure))", frame, family="poisson")
    page = page_of(fit, sections=["answer", "coefficients", "methods"])
    assert page.number(page.table("Coefficients")["N"]["Rate ratio"]) == approx(np.exp(fit.model.params.iloc[1]), 5e-3)
    assert (
        page.sections["answer"].count("negative_binomial") == 1
        and "offset was log(exposure)" in page.sections["methods"]
    )


def test_separated_estimates_are_named_as_firths(page_of):
    fit = ss.fit("z ~ a", small().assign(z=lambda d: d.a > 0), family="binomial")
    page = page_of(fit, sections=["answer", "coefficients"])
    assert "Firth's estimates" in page.sections["coefficients"] and "separat" in page.sections["answer"]


def test_a_cox_model_has_hazard_ratios_concordance_and_survival_curves(page_of):
    frame = small(150).assign(time=lambda d: np.exp(-d.a + d.c), died=lambda d: d.e < 0.5)
    fit = ss.select("Surv(time, died) ~ a + b", frame, method="forward", cv=3)
    page = page_of(fit, sections=["answer", "coefficients", "validation", "methods"])
    ratio = page.number(page.table("Coefficients")["a"]["Hazard ratio"])
    assert ratio == approx(np.exp(fit.coefficients["estimate"]["a"]), rel=5e-3)
    assert f"{fit.validate().metrics['estimate']['concordance']:.0%} of the time" in page.sections["answer"]
    assert {"Low", "Middle", "High"} <= set(page.labels("survival")) and "predictions" not in page.images
    assert f"n is the number of events, {frame.died.sum()}" in page.text
    assert "Training" not in page.table("Training and held-out") and "intercept" not in page.sections["methods"]


def test_a_discovered_model_is_judged_by_variable(page_of):
    frame = small(200).assign(y=lambda d: d.y + 4 * np.maximum(d.c, 0))
    fit = ss.select("y ~ a + c + e", frame, method="discover", interactions=1, cv=3)
    page = page_of(fit, sections=["effects", "coefficients", "path"])
    assert list(page.table("The evidence for each variable")) == ["a", "c"]
    assert list(page.table("Why each variable")) == ["e"] and {"effect", "effect-2"} <= set(page.images)
    assert "pmax(c" in page.sections["path"]


def test_a_test_frame_gets_an_external_validation(simple, page_of):
    test = small().tail(60).assign(y=lambda d: d.y + 3)
    page = page_of(simple, sections=["answer", "validation"], test=test)
    miss = (test.y - simple.predict(test)).abs().median()
    assert page.number(page.table("Accuracy on the test")["Median miss"]["Estimate"]) == approx(miss, rel=5e-3)
    assert "worse on the test set" in page.sections["answer"] and "test_predictions" in page.images
    with pytest.raises(ss.StatselectError, match="Add one to sections"):
        page_of(simple, sections=["data"], test=test)


def test_a_kept_term_is_marked_and_shown_under_each_adjustment(page_of):
    formula = "low ~ smoke + age + lwt + C(race) + ptl + ht + ui"
    fit = ss.select(formula, dataset("birthwt"), family="binomial", keep="smoke", method="forward")
    page = page_of(fit, sections=["answer", "effects", "coefficients", "stability"])
    ratios = np.exp(fit.sensitivity("smoke")["estimate"])
    shown = [page.number(row["Odds ratio"]) for row in page.table("The effect of smoke").values()]
    assert shown == approx(list(ratios), rel=5e-3) and "with C(race)" in page.labels("sensitivity")
    assert f"is {ratios['selected']:.2f} in the selected model, but {ratios['double_selection']:.2f}" in page.text
    assert page.table("The evidence")["smoke"]["Chosen"] == "kept" and "smoke" not in page.labels("stability")


def test_robust_errors_say_which_tests_the_search_used(page_of):
    fit = ss.select("y ~ .", small(), method="backward", criterion="pvalue", cov_type="HC3")
    text = page_of(fit, sections=["methods"]).text
    assert "(HC3)" in text and "ordinary t or F test" in text


def test_shrinkage_has_paths_and_no_classical_tests(page_of):
    page = page_of(ss.select("y ~ .", small(), method="lasso", cv=2), sections=["coefficients", "path", "validation"])
    assert {"coefficient_path", "cv"} <= set(page.images) and "Chosen" in page.labels("cv")
    assert not {"Std. error", "p"} & set(page.table("Coefficients")["a"])


def test_components_have_variance_and_loadings(page_of):
    fit = ss.select("y ~ .", small(), method="pls")
    page = page_of(fit, sections=["path", "stability"])
    assert {"variance", "loadings"} <= set(page.images) and "stability" not in page.sections
    assert page.number(page.table("Loadings")["a"]["Component 1"]) == approx(fit.loadings.loc["a", 1], abs=6e-4)


def test_unfinished_best_subset_gives_its_gap(page_of):
    frame, _ = simulate(150, 60, 20, rho=0.8, sigma=6)
    fit = ss.select("y ~ .", frame, method="best_subset", time_limit=1e-6)
    text = page_of(fit, sections=["path"]).text
    assert not fit.optimal and f"at most {fit.gap:.3g} in BIC" in text and "of all admissible" not in text


def test_dask_charts_say_that_they_show_a_sample(page_of):
    dd = pytest.importorskip("dask.dataframe")
    fit = ss.fit("y ~ .", dd.from_pandas(simulate(120_000, 2, 1)[0], npartitions=2))
    page = page_of(fit, sections=["residuals"])
    assert page.text.count("seeded sample") >= 4 and "120,000" in page.text


def test_comparison_matches_its_table(comparison, comparison_page):
    rows, ran = comparison_page.table("Honest error"), comparison.table.dropna(subset="error")
    shown = {name: comparison_page.number(row["Error"]) for name, row in rows.items()}
    assert shown == approx(ran["error"].to_dict(), rel=1e-3)
    assert f"{comparison.best} has the least error" in comparison_page.sections["answer"]
    assert f"ridge: {comparison.table.loc['ridge', 'note']}" in comparison_page.sections["errors"]
    assert comparison_page.table("What each method")["forward"]["Terms"] == "a and b"
    assert set(comparison_page.images) == {"errors", "differences", "terms"}


def test_formulas_stand_side_by_side(formulas, formulas_page):
    (rows,) = (rows for caption, rows in formulas_page.tables.items() if caption.startswith("Estimates"))
    shown = [formulas_page.number(row["controls"]) for row in rows[:2]]
    assert shown == approx([formulas.coefficients["controls"]["a"], formulas.std_errors["controls"]["a"]], rel=5e-3)
    table = formulas_page.table("Estimates")
    assert [table["g"][name] for name in formulas] == ["", "yes", ""] and table["ns(b, 3)"]["curve"] == "yes"
    assert [formulas_page.number(table["AIC"][name]) for name in formulas] == approx(list(formulas.table.aic), abs=0.06)
    assert "Tests between nested models" in formulas_page.tables


def test_a_yardstick_is_shown_but_not_ranked(page_of):
    page = page_of(ss.compare("y ~ a + b", small(), methods=["boosting", "forward"], cv=2))
    assert list(page.table("Honest error").values())[-1]["Verdict"] == "yardstick"
    assert "boosting" in page.labels("errors")


def test_the_effect_of_being_missing_is_said_and_drawn(page_of):
    frame = small(200).assign(y=lambda d: 20 + d.a + 8 * (d.c > 0.5) + 0.1 * d.e, a=lambda d: d.a.mask(d.c > 0.5))
    filled = "y ~ ifelse(is.na(a), 0, a)"
    page = page_of(ss.fit(filled + " + is.na(a)", frame, cv=3), sections=["answer", "effects"])
    mean = frame.y[frame.a.isna()].mean()
    assert f"dotted line is for a missing a: {mean:.1f}." in page.text
    said = page.table("What matters most")["a"]["What it does"].partition("Missing rather than")[2]
    assert float(said.split()[3]) == approx(8 - frame.a.quantile(0.25), abs=0.06)
    assert "issing" not in page_of(ss.fit(filled, frame, cv=3), sections=["effects"]).sections["effects"]


def test_a_gap_that_acts_only_in_a_product_has_a_contrast():
    frame = small(200).assign(y=lambda d: d.y + 8 * (d.c > 0.5) * d.e**2, a=lambda d: d.a.mask(d.c > 0.5))
    fit = ss.fit("y ~ I(is.na(a) * e^2)", frame)
    expected = fit.coefficients["estimate"].iloc[-1] * (frame.e**2).mean()
    assert fit.contrasts().set_index("value")["estimate"]["(missing)"] == approx(expected)


def test_a_group_of_many_levels_does_not_widen_the_summary():
    frame = small(200).assign(code=np.arange(200))
    fit = ss.fit(f"y ~ a + I(code %in% c({', '.join(map(str, range(0, 200, 2)))}))", frame)
    assert max(map(len, repr(fit).splitlines())) < 180


def test_a_weekday_effect_is_drawn_day_by_day_and_is_no_turn(page_of):
    days = pd.date_range("2020-01-01", periods=202)
    frame = small(202).assign(day=days, y=lambda d: 5.0 * (days.day_of_week > 4) + 0.1 * d.e)
    fit = ss.fit('y ~ I(weekdays(day) %in% c("Saturday", "Sunday"))', frame, time=False, cv=3)
    curve = fit.effect("day")
    assert set(curve["value"].diff().dt.days.dropna()) == {1}
    assert curve["prediction"].tolist() == approx((5.0 * (curve["value"].dt.day_of_week > 4)).tolist(), abs=0.05)
    said = page_of(fit, sections=["answer"]).table("What matters most")["day"]["What it does"]
    assert said.startswith("2020-05-31 rather than 2020-02-20: y is 5.0")
    assert said.endswith("follows the day of the week.")


def test_a_chart_of_some_levels_counts_them_all(page_of):
    fit = ss.fit("y ~ g", small(200).assign(g=[f"g{row % 40}" for row in range(200)]), cv=2)
    assert "16 of the 40 levels" in page_of(fit, sections=["effects"]).text
