"""A report says what the result's own members say."""

import re

import numpy as np
import pytest
from pytest import approx
from sklearn.metrics import roc_auc_score

import statselect as ss

from support import dataset, simulate, small


def test_sections_come_in_order(hitters_page):
    order = ["answer", "coefficients", "path", "validation", "stability", "residuals", "data", "methods"]
    assert [a["id"] for tag, a in hitters_page.tags if tag == "section"] == order
    assert [a["href"] for tag, a in hitters_page.tags if tag == "a"] == [f"#{name}" for name in order]


def test_answer_gives_the_terms_and_a_log_error_in_per_cent(hitters, hitters_page):
    answer, found = hitters_page.sections["answer"], hitters.validate()
    assert f"Forward selection by AIC chose {len(hitters.terms)} of 19 terms on 263 rows" in answer
    assert all(term in answer for term in hitters.terms)
    shown = re.search(r"misses Salary by about (\S+%); guessing the mean misses by (\S+%)", answer).groups()
    expected = 100 * np.expm1(np.sqrt([found.error, found.baseline_error]))
    assert list(map(hitters_page.number, shown)) == approx(expected, rel=5e-3)


def test_answer_warns_of_at_most_three_things(hitters_page):
    box = re.search(r'class="points warning">(.*?)</div>', hitters_page.path.read_text("utf-8"), re.S)[1]
    assert 1 <= box.count("<li>") <= 3


def test_answer_gives_other_errors_in_the_responses_units(simple, page_of):
    answer = page_of(simple, sections=["answer"]).text
    assert f"misses y by about {np.sqrt(simple.validate().error):.3f};" in answer
    assert "y rises with a and b" in answer


def test_coefficients_match(hitters, hitters_page):
    rows, number = hitters_page.table("Coefficients"), hitters_page.number
    adjusted, frequency = hitters.inference()["p_adjusted"], hitters.stability()["frequency"]
    vif = hitters.collinearity("chosen").vif["vif"]
    numeric = [term for term in hitters.terms if term in hitters.coefficients.index]
    assert len(numeric) > 4
    for term in numeric:
        row, own = rows[term], hitters.coefficients.loc[term]
        shown = [number(row[title]) for title in ("Estimate", "Std. error", "95% low", "95% high")]
        assert shown == approx(list(own[["estimate", "std_error", "conf_low", "conf_high"]]), rel=5e-3)
        assert number(row["p classical"].lstrip("<")) == approx(own["p_value"], abs=6e-4)
        assert number(row["p adjusted"].lstrip("<")) == approx(adjusted[term], abs=6e-4)
        assert number(row["Chosen"]) == approx(100 * frequency[term], abs=0.51)
        assert number(row["VIF"]) == approx(vif[term], abs=0.051)
    assert "ignore the selection" in hitters_page.sections["coefficients"]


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
    assert f"AUC {roc_auc_score(rows['actual'], rows['prediction']):.3f}" in page.labels("roc")
    assert "calibration" in page.images and "predictions" not in page.images
    assert "Mean deviance" in page.table("Training and held-out")["Honest"]


def test_poisson_report_has_rate_ratios_and_says_what_it_allowed_for(page_of):
    frame = dataset("quine").assign(exposure=lambda d: 1 + d.index % 3)
    fit = ss.fit("Days ~ Eth + offset(log(exposure))", frame, family="poisson")
    page = page_of(fit, sections=["answer", "coefficients", "methods"])
    assert page.number(page.table("Coefficients")["N"]["Rate ratio"]) == approx(np.exp(fit.model.params.iloc[1]), 5e-3)
    assert "overdispersed" in page.sections["answer"] and "offset was log(exposure)" in page.sections["methods"]


def test_separated_estimates_are_not_findings(page_of):
    fit = ss.fit("z ~ a", small().assign(z=lambda d: d.a > 0), family="binomial")
    page = page_of(fit, sections=["answer", "coefficients", "residuals"])
    assert "separation is complete" in page.sections["residuals"]
    assert page.table("Coefficients")["a"]["Estimate"] == "separated" and "separation" in page.sections["answer"]


def test_robust_errors_say_which_tests_the_search_used(page_of):
    fit = ss.select("y ~ .", small(), method="backward", criterion="pvalue", cov_type="HC3")
    text = page_of(fit, sections=["methods"]).text
    assert "(HC3)" in text and "ordinary t-tests and partial F-tests" in text


def test_shrinkage_has_paths_and_no_classical_tests(page_of):
    page = page_of(ss.select("y ~ .", small(), method="lasso", cv=2), sections=["coefficients", "path", "validation"])
    assert {"coefficient_path", "cv"} <= set(page.images) and "Chosen" in page.labels("cv")
    assert not {"Std. error", "p classical"} & set(page.table("Coefficients")["a"])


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
    assert comparison.verdict() in comparison_page.sections["answer"]
    assert f"ridge: {comparison.table.loc['ridge', 'note']}" in comparison_page.sections["errors"]
    assert comparison_page.table("What each method")["forward"]["Terms"] == "a and b"
    assert set(comparison_page.images) == {"errors", "differences", "terms"}
