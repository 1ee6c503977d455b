import inspect
import pickle
from dataclasses import fields

import numpy as np
import pytest
from pytest import approx
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import statselect as ss
from statselect.cli import flags
from statselect.options import Options
from statselect.sklearn import FormulaClassifier, FormulaSelector

from support import dataset, small

EXPECTED_TO_FAIL = {
    "check_sample_weight_equivalence_on_dense_data": "Weights are precisions: weight 2 is not two rows to a criterion.",
}


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [FormulaSelector(missing="impute"), FormulaClassifier(missing="impute")],
    expected_failed_checks=lambda _: EXPECTED_TO_FAIL,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_it_gives_the_model_of_select():
    credit = dataset("credit")
    x, expected = credit.drop(columns="Balance"), ss.select("Balance ~ . + Income:Student", credit, weights="Cards")
    for estimator in (
        FormulaSelector("~ . + Income:Student", weights="Cards").fit(x, credit.Balance),
        FormulaSelector("Balance ~ . - Cards + Income:Student").fit(credit, credit.Balance, sample_weight=credit.Cards),
    ):
        assert estimator.selection_.terms == expected.terms
        assert estimator.predict(credit[estimator.feature_names_in_]) == approx(expected.predict(x).to_numpy())


def test_a_column_named_y_is_a_predictor():
    frame = small()
    assert FormulaSelector().fit(frame[["y", "c"]], frame.a).selection_.terms == ("y",)


def test_pipelines_and_grids():
    frame = small()
    x = frame.drop(columns="y").to_numpy()
    grid = GridSearchCV(
        make_pipeline(StandardScaler(), FormulaSelector("~ x0 + x1 + x2")), {"formulaselector__max_terms": [1, 2]}
    )
    assert grid.fit(x, frame.y).best_estimator_[-1].selection_.terms == ("x0", "x1")
    assert pickle.loads(pickle.dumps(grid)).predict(x) == approx(grid.predict(x))


def test_an_unseen_level_does_not_break_scoring():
    frame = small().assign(g=["rare"] + ["p", "q"] * 39 + ["p"])
    assert cross_val_score(FormulaSelector(keep="g"), frame.drop(columns="y"), frame.y, error_score="raise").min() > 0.8


def test_the_classifier_keeps_its_labels():
    frame = small(200)
    labels = np.where(frame.y > 0, "up", "down")
    estimator = FormulaClassifier().fit(frame.drop(columns="y"), labels)
    assert (estimator.selection_.event, estimator.selection_.terms) == ("up", ("a", "b"))
    assert estimator.score(frame.drop(columns="y"), labels) > 0.9


def test_every_interface_has_the_same_options():
    defaults = {each.name: each.default for each in fields(Options)}
    parameters = inspect.signature(ss.select).parameters
    assert {name: parameters[name].default for name in defaults} == defaults | {"keep": None}
    assert FormulaSelector().get_params() | {"event": None} == defaults | {
        "keep": None,
        "formula": "~ .",
        "progress": False,
    }
    assert {*flags.SEARCH, *flags.MODEL} - {"scheduler", "no_time"} == defaults.keys() - {"method", "functions"}


def test_the_formula_cannot_name_the_target():
    with pytest.raises(ss.StatselectError, match="no column 'y'"):
        FormulaSelector("~ a + abs(y)").fit(small().drop(columns="y"), small().y)


def test_it_hands_on_its_design():
    credit = dataset("credit")
    x, y = credit.drop(columns="Balance"), credit.Balance
    selector = FormulaSelector("~ . + log(Income)").set_output(transform="pandas").fit(x, y)
    design = selector.transform(x)
    assert list(design.columns) == list(selector.selection_.coefficients.index[1:])
    assert list(design @ selector.coef_ + selector.intercept_) == approx(list(selector.predict(x)))
    assert set(x.columns[selector.get_support()]) == set(selector.selection_.variables)
    pipeline = make_pipeline(FormulaSelector("~ . + log(Income)"), LinearRegression()).fit(x, y)
    assert pipeline.predict(x) == approx(selector.predict(x))


def test_rows_with_gaps_are_scored():
    frame = small(200).assign(g=lambda d: np.where(d.y > 0, "p", "q"))
    x = frame.drop(columns="y").assign(a=frame.a.mask(frame.index % 11 == 0), g=frame.g.mask(frame.index % 13 == 0))
    assert cross_val_score(FormulaSelector(), x, frame.y, error_score="raise").min() > 0.6
    assert cross_val_score(FormulaClassifier("~ a + b"), x, frame.y + frame.c > 0, error_score="raise").min() > 0.7


def test_cv_can_be_none_or_splits():
    x, y = small().drop(columns="y"), small().y
    errors = [
        FormulaSelector(criterion="cv", cv=cv).fit(x, y).selection_.path["cv_error"].tolist()
        for cv in (KFold(4), list(KFold(4).split(x)), KFold(4).split(x), None, 10)
    ]
    assert errors[0] == approx(errors[1]) == errors[2] and errors[3] == errors[4]


@pytest.mark.parametrize("estimator", [FormulaSelector(), FormulaClassifier()], ids=repr)
def test_weights_that_sum_to_one_do_not_empty_the_model(estimator):
    frame = small(200)
    y = frame.y + 2 * np.sin(9 * frame.e) > 0
    assert estimator.fit(frame[["a", "b", "c"]], y, sample_weight=np.full(200, 1 / 200)).selection_.terms == ("a", "b")
