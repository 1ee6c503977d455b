import hashlib
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import statselect as ss

from support import small

pytestmark = pytest.mark.filterwarnings("ignore::statselect.StatselectWarning")
HERE = Path(__file__).parent


def frame(rows=80):
    data = small(rows).assign(g=np.resize(list("pqrq"), rows), w=np.resize([1.0, 2, 3, 4, 5], rows))
    data["total"], data["n"] = data.a + data.b, np.round(np.exp(data.a / 2))
    data.loc[[3, 9], "c"] = np.nan
    return data.assign(sold=np.where(data.y + 3 * data.e > 0, "yes", "no"))


TERMS = "a + b + total + ns(c, 2) + g"


@pytest.mark.parametrize(
    "formula, options",
    [
        *(
            (f"y ~ {TERMS}", {"method": method})
            for method in [
                "mixed",
                "best_subset",
                "stagewise",
                "ridge",
                "lasso",
                "elastic_net",
                "relaxed_lasso",
                "pcr",
                "pls",
            ]
        ),
        (f"sold ~ {TERMS}", {"family": "binomial"}),
        ("I(a > 0) ~ a + g", {"family": "binomial"}),
        (f"n ~ {TERMS} + offset(log(w))", {"family": "poisson"}),
        (f"y ~ 0 + {TERMS}", {"weights": "w", "cov_type": "HC3", "keep": ["a", "b", "total"]}),
        (f"y ~ {TERMS}", {"missing": "impute", "min_level_count": 30, "keep": ["g", "ns(c, 2)"]}),
        ("e ~ a", {}),
    ],
)
def test_saved_and_pickled_models_score_identically(formula, options, tmp_path):
    fit = ss.select(formula, frame(), cv=3, **{"method": "forward"} | options)
    new = frame(12).assign(g=list("pqrz") * 3)
    fit.save(tmp_path / "model.json")
    for model in (ss.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(fit))):
        pd.testing.assert_frame_equal(model.predict_intervals(new), fit.predict_intervals(new), check_exact=True)
        assert (model.formula, model.terms, model.event) == (fit.formula, fit.terms, fit.event)


def test_a_pickled_selection_can_still_be_worked_with():
    fit = ss.select(f"y ~ {TERMS}", frame(), method="forward", cv=3)
    expected = fit.model.ssr, fit.choose(step=1).terms
    again = pickle.loads(pickle.dumps(fit))
    assert (again.model.ssr, again.choose(step=1).terms) == expected
    assert again.validate().error == fit.validate().error


@pytest.mark.parametrize("terms", ["many", "a + b + total + many + g"])
def test_a_factor_of_many_levels_scores_identically(terms, tmp_path):
    rows = frame(600).assign(many=[f"level {row % 150}" for row in range(600)])
    fit = ss.fit(f"y ~ {terms}", rows)
    fit.save(tmp_path / "model.json")
    scores = ss.load(tmp_path / "model.json").predict_intervals(rows)
    pd.testing.assert_frame_equal(scores, fit.predict_intervals(rows), rtol=1e-12)
    assert list(scores["prediction"]) == approx(list(fit.model.fittedvalues))


def test_no_training_rows_are_saved(tmp_path):
    rows = frame(4000).assign(person=[f"name {row}" for row in range(4000)])
    ss.fit("y ~ a + scale(b) + g + I(person == 'name 7')", rows).save(tmp_path / "model.json")
    text = (tmp_path / "model.json").read_text()
    assert len(text) < 4000 and "name 8" not in text


def test_own_functions_are_passed_again(tmp_path):
    functions = {"cube": lambda x: x**3, "unused": abs}
    fit = ss.fit("y ~ cube(a)", frame(), functions=functions)
    fit.save(tmp_path / "model.json")
    with pytest.raises(ss.StatselectError, match="your own cube"):
        ss.load(tmp_path / "model.json")
    with pytest.raises(ss.StatselectError, match="must map names"):
        ss.load(tmp_path / "model.json", functions=[abs])
    loaded = ss.load(tmp_path / "model.json", functions={"cube": functions["cube"]})
    assert loaded.predict(frame()).equals(fit.predict(frame()))


@pytest.mark.parametrize(
    "spoil, hint",
    [
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: "", "cut short"),
        (lambda text: "[1, 2]", "not a statselect model"),
        (lambda text: text.replace('"n_rows": 80', '"n_rows": 81'), "edited"),
        (lambda text: text.replace('"version": 2', '"version": "2"'), "edited"),
        (lambda text: text.replace('"version": 2', '"version": 3'), "Upgrade"),
    ],
)
def test_spoilt_files(spoil, hint, tmp_path):
    path = tmp_path / "model.json"
    ss.fit("y ~ a", frame()).save(path)
    path.write_text(spoil(path.read_text()))
    with pytest.raises(ss.StatselectError, match=hint):
        ss.load(path)


@pytest.mark.parametrize(
    "change, hint",
    [({"shrinkage": [1]}, "Upgrade"), ({"family": "weibull"}, "Upgrade"), ({"coefficients": None}, "damaged")],
)
def test_a_file_outside_the_schema_is_refused(change, hint, tmp_path):
    path = tmp_path / "model.json"
    ss.fit("y ~ a", frame()).save(path)
    content = json.loads(path.read_text())
    content["model"] |= change
    content["checksum"] = hashlib.sha256(json.dumps(content["model"], sort_keys=True).encode()).hexdigest()
    path.write_text(json.dumps(content))
    with pytest.raises(ss.StatselectError, match=hint):
        ss.load(path)


def test_reformatting_is_not_editing(tmp_path):
    path, fit = tmp_path / "model.json", ss.fit("y ~ a + g", frame())
    fit.save(path)
    path.write_text(json.dumps(json.loads(path.read_text()), indent=2, sort_keys=True), encoding="utf-8-sig")
    assert ss.load(path).predict(frame()).equals(fit.predict(frame()))


def test_places_that_are_not_files(tmp_path):
    for place in (tmp_path, tmp_path / "absent" / "model.json", None):
        with pytest.raises(ss.StatselectError):
            ss.load(place)
        with pytest.raises(ss.StatselectError):
            ss.fit("y ~ a", frame()).save(place)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    path = tmp_path / "model.json"
    path.write_text("old")
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(ss.StatselectError, match="No space"):
        ss.fit("y ~ a", frame()).save(path)
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


def test_a_version_1_file_scores_as_it_did():
    """Never rewrite these two files: a change to the format needs a new version, with files of its own."""
    rows = pd.read_csv(HERE / "version_1_scores.csv")
    scores = ss.load(HERE / "version_1.json").predict_intervals(rows, original_scale=True)
    numbers = ["prediction", "low", "high"]
    assert scores[numbers].to_numpy() == approx(rows[numbers].to_numpy(), rel=1e-10, nan_ok=True)
    assert list(scores["note"] != "") == list(rows["prediction"].isna())


def test_version_2_files_score_as_they_did():
    """Between them they have every optional part. Never rewrite them either."""
    rows = pd.read_csv(HERE / "version_2_scores.csv")
    scores = ss.load(HERE / "version_2.json").predict_intervals(rows, original_scale="mean")
    scores["survival"] = ss.load(HERE / "version_2_cox.json").predict_survival(rows, 1)[1]
    numbers = ["prediction", "low", "high", "survival"]
    assert scores[numbers].to_numpy() == approx(rows[numbers].to_numpy(), rel=1e-10, nan_ok=True)
    assert list(scores["note"] != "") == list(rows["note"].notna())
