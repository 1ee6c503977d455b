import threading

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.model_selection import GroupKFold, KFold, PredefinedSplit, ShuffleSplit, TimeSeriesSplit

import statselect as ss
from statselect.design import build
from statselect.fitting import model_frame
from statselect.resampling import loop
from statselect.resampling.held_out import Predicted

from support import dataset, simulate, small


def by_hand(frame, splits, run):
    """Each held-out row's prediction from a separate run on its training rows."""
    return pd.concat([run(frame.iloc[training]).predict(frame.iloc[held_out]) for training, held_out in splits])


def splits_of(labels):
    return [(np.flatnonzero(labels != label), np.flatnonzero(labels == label)) for label in np.unique(labels)]


@pytest.mark.parametrize(
    "options",
    [
        {"method": "mixed", "criterion": "aic"},
        {"method": "backward", "criterion": "pvalue"},
        {"method": "best_subset", "criterion": "cp"},
        {"method": "forward", "criterion": "cv", "cv": 4},
        {"method": "lasso", "criterion": "cv_1se", "cv": 4},
        {"method": "pls", "cv": 4},
        {"method": "forward", "criterion": "aic", "missing": "impute"},
        {"method": "mixed", "criterion": "aic", "weights": "w"},
    ],
    ids=str,
)
def test_everything_is_repeated_in_each_fold(options):
    frame, labels = simulate(150, 8, 3, rho=0.5, sigma=3)[0].assign(w=np.resize([1.0, 2, 5], 150)), np.arange(150) % 4
    if "missing" in options:
        frame = frame.mask(np.random.default_rng(0).random(frame.shape) < [0.2] * 8 + [0, 0])
    expected = by_hand(frame, splits_of(labels), lambda rows: ss.select("y ~ . - w", rows, **options)).sort_index()
    validation = ss.select("y ~ . - w", frame, **options).validate(cv=labels)
    assert list(validation.predictions) == approx(list(expected), rel=1e-4)
    weights = frame.w if "weights" in options else None
    assert validation.error == approx(np.average((frame.y - expected) ** 2, weights=weights), rel=1e-5)


def test_the_other_figures():
    frame, labels = simulate(100, 6, 2, sigma=2)[0], np.arange(100) % 5
    fit, splits = ss.select("y ~ .", frame, method="forward", criterion="aic"), splits_of(labels)
    validation = fit.validate(cv=labels)

    def error(run):
        return ((frame.y - by_hand(frame, splits, run)) ** 2).mean()

    assert validation.training_error == approx(fit.model.ssr / 100)
    assert validation.naive_error == approx(error(lambda rows: ss.fit(fit.formula, rows)))
    assert validation.r2 == approx(1 - validation.error / error(lambda rows: ss.fit("y ~ 1", rows)))
    assert validation.std_error == approx(validation.folds["error"].std() / np.sqrt(5))
    curve = [error(lambda rows, k=k: ss.select("y ~ .", rows, method="forward").choose(step=k)) for k in range(7)]
    assert list(validation.curve["error"]) == approx(curve)
    assert list(ss.select("y ~ .", frame, method="forward", criterion="cv", cv=labels).path["cv_error"]) == approx(
        curve
    )
    assert fit.choose(step=3).validate(cv=labels).error == approx(curve[3])


@pytest.mark.parametrize("run", [ss.fit, lambda f, d, **o: ss.select(f, d, method="mixed", criterion="aic", **o)])
def test_leave_one_out_shortcuts_equal_refitting(run):
    frame = small(25).assign(w=np.resize([1.0, 3], 25), lone=np.eye(25)[3])
    validation = run("y ~ .", frame, weights="w").validate("loo")
    expected = by_hand(frame, splits_of(np.arange(25)), lambda rows: run("y ~ .", rows, weights="w"))
    assert list(validation.predictions) == approx(list(expected))
    assert validation.error == approx(np.average((frame.y - expected) ** 2, weights=frame.w))


@pytest.mark.parametrize(
    "splitter",
    [KFold(4), TimeSeriesSplit(3), ShuffleSplit(3, random_state=1), PredefinedSplit([-1] * 60 + [0] * 20)],
    ids=lambda s: type(s).__name__,
)
def test_scikit_learn_splitters(splitter):
    frame = small()
    expected = by_hand(frame, splitter.split(frame), lambda rows: ss.select("y ~ .", rows))
    validation = ss.select("y ~ .", frame).validate(splitter)
    assert validation.error == approx(((frame.y[expected.index] - expected) ** 2).mean())
    assert validation.predictions.dropna().to_dict() == approx(expected.groupby(level=0).mean().to_dict())


@pytest.mark.parametrize("cv", [3, "loo", 0.3, np.arange(30) % 2, TimeSeriesSplit(3), KFold(3, shuffle=True)], ids=str)
def test_every_form_can_tune_and_nest(cv):
    fit = ss.select("y ~ .", small(30), method="forward", criterion="cv_1se", cv=cv)
    assert {"a", "b"} <= set(fit.terms) and 0 < fit.validate().r2 < 1 and fit.validate().std_error > 0


def test_fold_labels_follow_their_rows_past_dropped_ones():
    frame, labels = small(), np.array(list("pqrs") * 20)
    gappy = frame.assign(a=frame.a.mask(frame.index < 5))
    assert ss.fit("y ~ a", gappy).validate(labels).error == approx(
        ss.fit("y ~ a", frame[5:]).validate(labels[5:]).error
    )


@pytest.mark.parametrize("cv", [5, "loo", 0.25, GroupKFold(4)], ids=str)
def test_groups_stay_together(cv):
    frame = small(60).assign(unit=np.repeat(list("abcdefghijkl"), 5))
    for validation in (
        ss.select("y ~ .", frame, groups="unit").validate(cv),
        ss.fit("y ~ a", frame).validate(cv, "unit"),
    ):
        for part in validation._scored.predicted:
            assert set(frame.unit.iloc[part.positions].value_counts()) == {5}
    with pytest.raises(ss.StatselectError, match="both sides"):
        ss.fit("y ~ a", frame, groups="unit").validate(np.arange(60) % 3)


def test_an_unseen_level_is_scored_as_the_commonest():
    frame, labels = small(41).assign(g=["rare"] + ["p", "q", "q", "q"] * 10), np.arange(41) % 3
    expected = ss.fit("y ~ a + g", frame[labels != 0]).predict(frame[:1].assign(g="q")).item()
    assert ss.fit("y ~ a + g", frame).validate(labels).predictions[0] == approx(expected)
    assert ss.fit("y ~ a + g", frame[labels != 0]).validate(test=frame[:1]).predictions[0] == approx(expected)


def test_a_test_frame():
    hitters = dataset("hitters")
    fit, test = ss.select("log(Salary) ~ .", hitters[:200], method="forward"), hitters[200:]
    validation = fit.validate(test=test)
    assert validation.error == approx(((np.log(test.Salary) - fit.predict(test)) ** 2).mean())
    assert validation.curve["error"][4] == approx(
        ((np.log(test.Salary) - fit.choose(step=4).predict(test)) ** 2).mean()
    )
    assert "could not be scored" in validation.description


def test_noise_is_not_mistaken_for_signal():
    frame = simulate(60, 200, 0)[0]
    validation = ss.select("y ~ .", frame, method="forward", criterion="aic", max_terms=10).validate()
    assert validation.r2 < 0 and validation.naive_error < 0.6 * validation.baseline_error


def test_backward_survives_folds_that_are_too_short():
    assert np.isfinite(ss.select("y ~ .", simulate(20, 18, 2)[0], method="backward", criterion="cp").validate(4).error)


@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"groups": "unit", "criterion": "bic"}], ids=str)
def test_cells_of_many_rows_give_the_answer_of_the_rows(options, monkeypatch):
    frame = small(3000).assign(
        w=np.resize([1.0, 2], 3000), unit=np.arange(3000) // 7, g=["rare"] + ["p", "q"] * 1499 + ["p"]
    )
    by_rows = ss.select("y ~ a + b + c + g", frame, method="forward", keep="g", **options).validate()
    monkeypatch.setattr(build, "MANY_ROWS", 1000)
    monkeypatch.setattr(model_frame, "MANY_ROWS", 1000)
    by_cells = ss.select("y ~ a + b + c + g", frame, method="forward", keep="g", **options).validate()
    assert not isinstance(by_cells._scored.predicted[0], Predicted)
    pd.testing.assert_frame_equal(by_cells.folds, by_rows.folds)
    pd.testing.assert_frame_equal(by_cells.curve, by_rows.curve)
    pd.testing.assert_series_equal(by_cells.predictions, by_rows.predictions)


def test_workers_change_nothing(monkeypatch):
    def results(n_jobs):
        fit = ss.select("Salary ~ .", dataset("hitters"), method="forward", criterion="cv", cv=4, n_jobs=n_jobs)
        return fit.path, fit.validate().curve, fit.stability(12)

    alone = results(1)
    monkeypatch.setattr(loop, "_WORTH_STARTING", 0)
    monkeypatch.setattr(loop, "_WORTH_SENDING", 0)
    monkeypatch.setattr(loop, "_WORK_PER_PICKLE", 1e-9)
    for one, two in zip(alone, results(2), strict=True):
        pd.testing.assert_frame_equal(one, two, rtol=1e-12)


def test_resampling_is_kept():
    fit = ss.select("y ~ .", small())
    assert fit.validate() is fit.validate() is fit.validate(cv=10)
    assert fit.validate().error != ss.select("y ~ .", small(), seed=1).validate().error


def test_a_function_that_cannot_be_sent_to_workers_runs_here(monkeypatch):
    monkeypatch.setattr(loop, "_WORTH_STARTING", 0)
    monkeypatch.setattr(loop, "_WORTH_SENDING", 0)
    lock = threading.Lock()
    fit = ss.select("y ~ twice(a) + b", small(), functions={"twice": lambda x: lock and 2 * x})
    assert fit.validate().error == approx(ss.select("y ~ a + b", small()).validate().error)


def test_a_test_frame_needs_only_the_chosen_columns():
    frame = small()
    fit = ss.select("y ~ .", frame)
    whole, part = fit.validate(test=frame), fit.validate(test=frame[["y", *fit.terms]])
    assert part.error == whole.error
    assert list(part.curve["error"].notna()) == [set(terms) <= set(fit.terms) for terms in fit.path["terms"]]


@pytest.mark.parametrize("family, shift", [("binomial", 1), ("poisson", -1)])
def test_a_test_frame_with_an_impossible_response_is_refused(family, shift):
    frame = dataset("birthwt")
    with pytest.raises(ss.StatselectError, match="of the test frame"):
        ss.fit("low ~ age", frame, family=family).validate(test=frame.assign(low=frame.low + shift))


def test_a_group_splitter_gives_the_folds_that_it_gives_scikit_learn():
    frame = small().assign(unit=np.random.default_rng(0).permutation(80) % 16)
    labels = np.empty(80)
    for fold, (_, held_out) in enumerate(GroupKFold(3).split(frame, groups=frame.unit)):
        labels[held_out] = fold
    ours = ss.fit("y ~ a + b", frame, groups="unit", cv=GroupKFold(3)).validate()
    assert ours.error == approx(ss.fit("y ~ a + b", frame, cv=labels).validate().error)
