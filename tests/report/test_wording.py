"""Sentences and digits that would mislead in one kind of analysis, though they are right in the usual one."""

import itertools

import numpy as np
import pandas as pd
import pytest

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


def test_no_intercept_is_not_centred_or_counted(page_of):
    frame = small().assign(a=lambda d: d.a + 50, b=lambda d: d.b + 50)
    fit = ss.select("y ~ 0 + a + b", frame, method="forward", criterion="cp", keep=["a", "b"], cv=2)
    text = page_of(fit, sections=["data", "methods"]).text
    assert "not centred" in text and "m counts the estimated columns." in text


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


def test_imputation_is_a_warning(page_of):
    fit = ss.fit("y ~ a + b", small().assign(a=lambda d: d.a.mask(d.index % 9 == 0)), missing="impute", cv=2)
    assert "Imputed" in page_of(fit, sections=["answer"]).text.partition("Beware")[2]


def test_a_small_experiment_has_no_figures_from_halves(page_of):
    runs = pd.DataFrame(itertools.product([-1, 1], repeat=4), columns=list("ABCD"))
    fit = ss.select("y ~ A + B + C + D", runs.assign(y=10 * runs.A + 5 * runs.C + small(16).e))
    page = page_of(fit, sections=["answer", "coefficients", "stability", "methods"])
    assert not {"p adjusted", "Chosen"} & set(page.table("The evidence")["A"])
    assert "too few" in page.sections["stability"] and "subsamples" not in page.sections["methods"]


ROWS = small(120).assign(g=np.arange(120) // 4, t=np.arange(120), w=1 + np.arange(120) % 3)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"groups": "g"}, ["On new groups of g,", "half of the groups", "clustered by g"]),
        ({"time": "t"}, ["On later rows,", "half of the periods", "autocorrelation along t"]),
        (
            {"weights": "w", "weight_type": "count"},
            ["240 cases in 120 rows", "number of cases, 240", "half of the cases"],
        ),
        ({"weights": "w", "weight_type": "sampling"}, ["sampling weights in w", "effective number of rows"]),
    ],
    ids=["groups", "time", "counts", "sampling"],
)
def test_dependent_rows_are_described_as_they_were_treated(options, said, page_of):
    fit = ss.select("y ~ a + b", ROWS, method="forward", criterion="bic", cv=3, **options)
    text = page_of(fit, sections=["answer", "stability", "methods"]).text
    assert [phrase for phrase in said if phrase not in text] == []


def test_a_quasi_criterion_is_defined(page_of):
    fit = ss.select("Days ~ Eth + Age", dataset("quine"), family="poisson")
    assert "QBIC = m ln n − 2 ln L/ĉ" in page_of(fit, sections=["methods"]).text


def test_another_family_does_not_speak_of_counts(page_of):
    fit = ss.fit("z ~ a + b", small().assign(z=lambda d: np.exp(d.y / 3)), family="gamma", cv=2)
    text = page_of(fit, sections=["answer", "coefficients", "methods"]).text
    assert "gamma regression" in text and "Ratio of means" in text and "count" not in text and " rate" not in text


def test_the_path_says_why_it_stopped_and_who_did_better(page_of):
    frame = small(200).assign(b=lambda d: d.a + 0.1 * d.b)
    frame = frame.assign(y=10 * (frame.a - frame.b) + 0.3 * frame.e)
    fit = ss.select("y ~ a + b + c", frame, method="mixed")
    text = page_of(fit, sections=["path"]).text
    assert not fit.terms and "stopped" in text and "finds a model whose BIC is better by" in text
