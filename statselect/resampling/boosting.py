"""Boosted trees on the same folds, as a yardstick for how much a formula leaves unexplained."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from statselect.design.design import Design
from statselect.design.samples.rows import RowSample
from statselect.errors import StatselectError
from statselect.families.base import Family
from statselect.formula.values import Levels
from statselect.numerics.linear_model import LinearModel
from statselect.resampling.folds import Folds
from statselect.resampling.loop import repeat
from statselect.resampling.schemes import Scheme

_MOST_CATEGORIES = 255
_SETTINGS = {"learning_rate": 0.06, "max_leaf_nodes": 12, "min_samples_leaf": 10, "max_features": 0.6, "max_iter": 1000}
_LEAST_ROWS = 40


def boosted_losses(family: Family, design: Design, rows: RowSample, scheme: Scheme) -> np.ndarray:
    """The weighted deviance of each held-out part."""
    plain = not (design.formula.offsets or rows.extras or family.extra_parameters[0] or design.partitions.distributed)
    if not plain or design.weight_type == "trials" or not design.term_labels or len(rows) < _LEAST_ROWS:
        raise StatselectError(
            f"The boosted trees need at least {_LEAST_ROWS} rows in memory and a variable, and take no offset, trials, "
            "survival times or likelihood with a parameter of its own."
        )
    folds = scheme.folds(rows)
    one_fold = partial(_one_fold, family, design.variables(), folds, scheme.seed)
    return np.concatenate(repeat(one_fold, range(len(folds)), "Boosting"))


def _one_fold(family: Family, variables: tuple[str, ...], folds: Folds, seed: int, fold: int) -> list[float]:
    from threadpoolctl import threadpool_limits

    training: Any
    training, parts = folds.split(fold)
    is_factor = [_is_category(training.rows.columns[name]) for name in variables]
    trees = _trees(family.link_name, categorical_features=is_factor, early_stopping=True, random_state=seed % 2**32)
    with threadpool_limits(1):
        try:
            trees.fit(_table(training, variables), training.y, training.weights / training.weights.mean())
        except ValueError as error:
            raise StatselectError(f"The boosted trees could not be fitted: {error}") from None
        return [_loss(family, part, _predictor(family, trees, _table(part, variables))) for part in parts]


def _trees(link: str, **settings: Any) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    settings |= {**_SETTINGS, "n_iter_no_change": 30, "validation_fraction": 0.15}
    if link == "logit":
        return HistGradientBoostingClassifier(**settings)
    return HistGradientBoostingRegressor(loss="poisson" if link == "log" else "squared_error", **settings)


def _predictor(family: Family, trees: Any, x: np.ndarray) -> np.ndarray:
    return family.link(
        np.clip(trees.predict_proba(x)[:, 1], 1e-12, 1 - 1e-12) if family.has_events else trees.predict(x)
    )


def _is_category(column: Any) -> bool:
    return isinstance(column, Levels) and len(column.labels) <= _MOST_CATEGORIES


def _table(rows: Any, variables: tuple[str, ...]) -> np.ndarray:
    columns = [rows.variable(name) for name in variables]
    return np.column_stack(
        [np.where(each.codes < 0, np.nan, each.codes) if isinstance(each, Levels) else each for each in columns]
    )


def _loss(family: Family, part: Any, predictor: np.ndarray) -> float:
    """The family scores the trees as a model whose whole predictor is an offset."""
    offset = np.zeros(len(part.rows.y))
    offset[part.positions] = predictor
    nothing = LinearModel.of(np.zeros(1), np.zeros((1, part.width)))
    return float(family.losses(replace(part, rows=replace(part.rows, offset=offset), whole=None), nothing)[0])
