"""scikit-learn estimators that run `select` in `fit`."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from statselect.api import select
from statselect.design.columns.partitions import as_frame
from statselect.errors import StatselectError
from statselect.files.raw_table import unused_name
from statselect.formula.parser import parse_expression
from statselect.formula.syntax import NAME_PATTERN, Name, quote


@dataclass(repr=False, eq=False)
class _Selector(BaseEstimator):
    formula: str = "~ ."
    method: str = "auto"
    criterion: str = "auto"
    p_enter: float = 0.05
    p_remove: float = 0.10
    stop_early: bool = False
    start: str | Iterable[str] = "null"
    keep: str | Iterable[str] | None = None
    max_terms: int | None = None
    hierarchy: bool = True
    all_sizes: bool = False
    time_limit: float = 60
    cv: Any = 10
    groups: str | None = None
    seed: int = 0
    weights: str | None = None
    weight_type: str = "auto"
    time: str | bool = "auto"
    cov_type: str = "auto"
    missing: str = "auto"
    min_level_count: int | None = None
    l1_ratio: float = 0.5
    interactions: int = 2
    functions: Mapping[str, Callable[..., Any]] | None = None
    n_jobs: int | None = None
    progress: bool | None = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _select(self, X: Any, y: Any, sample_weight: Any, **more: Any) -> Self:
        frame, options = self._frame(X, reset=True), {**self.get_params(deep=False), **more}
        check_consistent_length(frame, y, sample_weight)
        if len(frame) < 2:
            raise StatselectError("A model needs at least 2 rows; got 1 sample.")
        left, tilde, right = str(options.pop("formula")).partition("~")
        if tilde and left.strip() and not isinstance(parse_expression(left), Name):
            raise StatselectError(
                f'The response is y, so write "~{right}". To transform it, use TransformedTargetRegressor.'
            )
        if tilde and left.strip():
            frame = frame.drop(columns=parse_expression(left).name, errors="ignore")  # type: ignore[attr-defined]
        # The formula's right side must not be able to name the target.
        target = "y" if "y" not in re.findall(NAME_PATTERN, (right if tilde else left).lower()) else "(target)"
        added = {unused_name(target, list(frame.columns)): y}
        if sample_weight is not None:
            if self.weights is not None:
                raise StatselectError("Give the weights once: as the column weights= names, or as sample_weight.")
            options["weights"] = unused_name("sample_weight", list(frame.columns))
            added[options["weights"]] = column_or_1d(sample_weight, dtype=float)
        data = pd.concat([frame, pd.DataFrame(added, index=frame.index)], axis=1)
        self.selection_ = select(f"{quote(next(iter(added)))} ~ {right if tilde else left}", data, **options)
        self._predictor = self.selection_.predictor.lenient(self.selection_._analysis.fit)
        return self

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        """An array's columns are x0, x1 and so on, unless the estimator was fitted to a frame."""
        is_frame = hasattr(X, "columns")
        table = as_frame(X) if is_frame else check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
        validate_data(self, X if isinstance(X, pd.DataFrame) else table, reset=reset, skip_check_array=True)
        if reset:
            self._columns = list(table.columns) if is_frame else [f"x{column}" for column in range(table.shape[1])]
        return (
            table.set_axis(self._columns, axis=1)
            if is_frame
            else pd.DataFrame(table, columns=self._columns, copy=False)
        )

    def _mean(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self._predictor.predict(self._frame(X, reset=False)).to_numpy(copy=True)


@dataclass(repr=False, eq=False)
class FormulaSelector(RegressorMixin, _Selector):
    """A regressor. `formula` is the right side only, and the other parameters are those of `statselect.select`.

    After `fit`, `selection_` is the `Selection`. As in cross-validation, `predict` scores a level that it was not
    fitted to as the commonest one. A row with a missing value is NaN unless missing="impute".
    """

    family: str = "auto"
    tweedie_power: float = 1.5

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._select(X, check_array(_target(y), ensure_2d=False, input_name="y"), sample_weight)

    def predict(self, X: Any) -> np.ndarray:
        return self._mean(X)


class FormulaClassifier(ClassifierMixin, _Selector):
    """Logistic regression for two classes, of which the second in `classes_` is the event. See `FormulaSelector`."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        y = _target(y)
        check_classification_targets(y)
        if (kind := type_of_target(y, input_name="y")) != "binary":
            raise StatselectError(f"Only binary classification is supported. The type of the target is {kind}.")
        classes, codes = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise StatselectError("y has only one class. A model needs both outcomes.")
        self._select(X, pd.Categorical.from_codes(codes, classes), sample_weight, family="binomial")
        self.classes_ = classes
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        event = self._mean(X)
        return np.column_stack([1 - event, event])

    def predict(self, X: Any) -> np.ndarray:
        event = self._mean(X)
        if np.isnan(event).any():
            raise StatselectError('Rows with missing values have no class. Fill them in, or set missing="impute".')
        return self.classes_[(event > 0.5).astype(int)]


def _target(y: Any) -> np.ndarray:
    if y is None:
        raise StatselectError("This estimator requires y to be passed, but the target y is None.")
    return column_or_1d(y, warn=True)
