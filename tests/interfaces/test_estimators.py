import inspect
import pickle
from dataclasses import fields

import numpy as np
import pytest
from pytest import approx
from sklearn.model_selection import GridSearchCV, cross_val_score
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
    assert FormulaSelector().get_params() == defaults | {"keep": None, "formula": "~ .", "progress": False}
    assert {*flags.SEARCH, *flags.MODEL} - {"scheduler"} == defaults.keys() - {"method", "functions"}


def test_the_formula_cannot_name_the_target():
    with pytest.raises(ss.StatselectError, match="no column 'y'"):
        FormulaSelector("~ a + abs(y)").fit(small().drop(columns="y"), small().y)
