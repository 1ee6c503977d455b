"""The first screen: its figures are the result's own, and its sentences are true of them."""

import re
from types import SimpleNamespace

import numpy as np
import pytest
from pytest import approx

import statselect as ss
from statselect.report.effect_words import what_it_does
from statselect.report.scales import Scale

from support import small


def test_it_leads_with_the_median_miss_in_real_units(hitters, hitters_page):
    answer, metrics = hitters_page.sections["answer"], hitters.validate().metrics["estimate"]
    shown = re.search(r"predicts Salary .* within (\S+) of the truth \(in relative terms, (\S+)%", answer).groups()
    expected = metrics[["median_error", "median_percent_error"]]
    assert list(map(hitters_page.number, shown)) == approx(list(expected), rel=0.02)
    assert answer.index("What matters most") < answer.index("Forward selection by AIC chose")


def test_three_warnings_show_and_the_rest_are_folded(page_of):
    frame = small(100).assign(b=lambda d: d.b.mask(d.index % 9 == 0), y=lambda d: np.exp(d.y))
    page = page_of(
        ss.select("y ~ .", frame, method="forward", missing="impute", cv=0.2).choose(step=3), sections=["answer"]
    )
    boxes = re.findall(r'class="points warning">(.*?)</div>', page.path.read_text("utf-8"), re.S)
    first, rest = (box.count("<li>") for box in boxes)
    assert first == 3 and f"{rest} more thing" in page.text


def test_an_effect_is_in_the_variables_own_units(page_of):
    fit = ss.fit("log(Sale_Price) ~ Gr_Liv_Area + Central_Air", ss.load_ames(), cv=2)
    page = page_of(fit, sections=["answer"])
    row = page.table("What matters most")["Gr_Liv_Area"]
    change, low, high = 100 * np.expm1(
        100 * fit.coefficients.loc["Gr_Liv_Area", ["estimate", "conf_low", "conf_high"]].astype(float)
    )
    assert row["What it does"] == f"100 more: Sale_Price is {change:.1f}% higher ({low:.1f} to {high:.1f})."
    assert page.number(row["Share"]) == approx(100 * fit.importance()["share"]["Gr_Liv_Area"], abs=0.051)


def test_near_duplicates_get_no_direction(page_of):
    frame = small(300).assign(twin=lambda d: d.a + 0.1 * d.c)
    page = page_of(ss.fit("y ~ a + twin + b", frame, cv=2), sections=["answer", "effects"])
    (together,) = (row for name, row in page.table("What matters most").items() if "twin" in name)
    assert "nearly duplicate" in together["What it does"]
    assert not page.table("The effect of each")["twin"]["Difference"]


def test_a_term_that_rests_on_one_row_is_not_ranked(page_of):
    frame = small(300).assign(roof=["tile"] + ["slate", "tin"] * 149 + ["tin"])
    frame.loc[0, "y"] += 60
    page = page_of(ss.select("y ~ a + b + roof", frame, method="forward", cv=2), sections=["answer"])
    assert set(page.table("What matters most")) == {"a", "b"} and "resting on a few rows: roof" in page.text


def test_prose_and_charts_have_no_codes(page_of):
    frame = small(90).assign(g=["u", "v", "w"] * 30).rename(columns={"a": "lot area", "g": "zone code"})
    fit = ss.select("y ~ `lot area` * `zone code` + b", frame, keep="zone code", method="forward", cv=2)
    page = page_of(fit, sections=["answer", "effects", "path", "data"])
    texts = [text for name, text in page.sections.items() if name] + [
        each for kind in page.images for each in page.labels(kind)
    ]
    assert "lot area" in page.sections["answer"] and not [text for text in texts if "`" in text or "[T." in text]


@pytest.mark.parametrize(
    ("figures", "said"),
    [
        ((1.033, 1.031, 1.035), "is 3.3% higher (3.1 to 3.5)"),
        ((0.8, 0.7, 0.9), "is 20% lower (10 to 30)"),
        ((1.98, 1.04, 3.79), "is 1.98 times as high (1.04 to 3.79)"),
        ((0.013, 0.002, 0.11), "is 0.013 times as high (0.002 to 0.110)"),
        ((1.2, 0.9, 1.6), "no clear difference in y (from 10% lower to 60% higher)"),
        ((1.5, np.nan, np.nan), "is 50% higher"),
    ],
)
def test_a_ratio_in_words(figures, said, simple):
    about = {
        "shape": "levels",
        "value": "b",
        "against": "a",
        "scale": "ratio",
        "partner": None,
        "against_the_grain": False,
    }
    statement = SimpleNamespace(**about, **dict(zip(("estimate", "low", "high"), figures, strict=True)))
    assert what_it_does(statement, Scale.of(simple._analysis)).endswith(f"{said}.")


def test_a_miss_is_in_the_units_that_it_names_under_a_log_link_too(page_of):
    fit = ss.fit("log(Sale_Price) ~ Gr_Liv_Area", ss.load_ames().head(200), family="gamma", cv=2)
    page = page_of(fit, sections=["answer"])
    miss = fit.validate().metrics["estimate"]["median_error"]
    assert miss > 1000 and f"predictions of Sale_Price are within {miss:,.0f}" in page.text
    assert "median miss in Sale_Price" in page.text


def test_rounding_never_turns_a_small_quartile_into_zero(page_of):
    frame = small(101).assign(dose=np.repeat([0, 4, 30, 198, 900], [10, 25, 30, 26, 10]))
    frame["y"] += np.log1p(frame["dose"])
    page = page_of(ss.fit("y ~ log1p(dose)", frame, cv=2), sections=["answer"])
    assert "200 rather than 4" in page.text


def test_the_first_sentence_names_an_offset(page_of):
    page = page_of(ss.fit("y ~ a + offset(b)", small(), cv=2), sections=["answer"])
    assert "predicts y from a, with the offset b." in page.text


def test_imputation_is_a_warning_only_where_the_model_uses_the_variable(page_of):
    frame = small(100).assign(noise=np.where(np.arange(100) % 4, np.arange(100) % 2, np.nan))
    for keep, warned in ((None, False), ("noise", True)):
        fit = ss.select("y ~ a + noise", frame, missing="impute", keep=keep, cv=2)
        assert ("noise" in fit.terms) == warned == ("Imputed" in page_of(fit, sections=["answer"]).text)


def test_a_likelihood_that_predicts_exactly_can_be_tested(page_of):
    frame = small(40).assign(y=lambda rows: np.exp(rows["a"] > 0))
    fit = ss.fit("y ~ I(a > 0)", frame, family="tweedie", cv=2)
    page = page_of(fit, sections=["answer"], test=frame.assign(y=frame["y"] + 1))
    assert "times the held-out one" not in page.text
