"""Sentences and digits that would mislead in one kind of analysis, though they are right in the usual one."""

import numpy as np

import statselect as ss
from statselect.report import words

from support import dataset, small


def test_a_narrow_interval_keeps_its_ends_apart(page_of):
    fit = ss.fit("y ~ a + b", small().assign(y=lambda d: 100 + d.y / 1000))
    page = page_of(fit, sections=["coefficients"])
    low, estimate, high = (
        page.number(page.table("Coefficients")["Intercept"][title]) for title in ("95% low", "Estimate", "95% high")
    )
    assert low < estimate < high


def test_counts_have_no_decimals():
    assert words.alike([143.0, 19.0, 0.0], 4) == ["143", "19", "0"]


def test_weighted_robust_errors_are_named_for_what_they_are(page_of):
    fit = ss.select("y ~ a + b", small().assign(w=range(1, 81)), method="forward", weights="w", cov_type="HC3")
    for text in (page_of(fit, sections=["coefficients"]).text, fit._repr_html_(), " ".join(str(fit).split())):
        assert "for a row of weight 1" in text and "still ignore the selection" in text and "are classical" not in text


def test_the_baseline_of_an_offset_is_not_the_mean(page_of):
    text = page_of(ss.fit("y ~ a + offset(b)", small(), cv=2), sections=["answer", "validation"]).text
    assert "guessing from the offset" in text and "guessing the mean" not in text.lower()


def test_no_intercept_is_not_centred_or_called_collinear(page_of):
    frame = small().assign(a=lambda d: d.a + 50, b=lambda d: d.b + 50)
    fit = ss.select("y ~ 0 + a + b", frame, method="forward", criterion="cp", keep=["a", "b"], cv=2)
    text = page_of(fit, sections=["answer", "data", "methods"]).text
    assert "not centred" in text and "nearly duplicate" not in text and "n + 2k," in text


def test_a_step_picked_by_hand_is_credited_to_no_rule(simple, page_of):
    page = page_of(simple.choose(step=4), sections=["answer", "path"])
    assert "Step 4 was picked by hand" in page.sections["answer"]
    assert "Forward selection" not in page.table("Each search under BIC")


def test_a_much_better_size_is_a_warning(simple, page_of):
    assert "may predict much better" in page_of(simple.choose(step=1), sections=["answer"]).text
    assert "may predict much better" not in page_of(simple, sections=["answer"]).text


def test_one_validation_set_is_a_warning_and_no_yardstick_for_training(page_of):
    page = page_of(ss.fit("y ~ a + b", small(), cv=0.2), sections=["answer", "validation"])
    assert "one set of 16 held-out rows" in page.text and not page.table("Training and held-out")["Training"]["R²"]


def test_ridge_chooses_no_terms(page_of):
    text = page_of(ss.select("y ~ a + b", small(), method="ridge", cv=2), sections=["answer", "methods"]).text
    assert "2 of 2" not in text and "and 2 terms" not in text and "The penalty with the least" in text


def test_imputation_outranks_doubts_about_terms(page_of):
    frame = dataset("hitters").assign(Hits=lambda d: d.Hits.mask(np.arange(len(d)) % 9 == 0))
    fit = ss.select("Salary ~ AtBat + Hits + CHits + CRuns", frame, method="forward", missing="impute", cv=2)
    assert page_of(fit, sections=["answer"]).text.split("Beware")[1].split()[0] == "Imputed"
