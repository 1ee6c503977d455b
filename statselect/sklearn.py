"""scikit-learn estimators that run `select` in `fit`."""

import re
from collections.abc import Iterator
from dataclasses import field, fields, make_dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from statselect.api import select
from statselect.design.columns.partitions import as_frame
from statselect.design.new_rows import NewRows
from statselect.errors import StatselectError
from statselect.families import FAMILIES
from statselect.files.raw_table import unused_name
from statselect.formula.parser import parse_expression
from statselect.formula.syntax import NAME_PATTERN, Name, quote
from statselect.options import Options


def _parameters(name: str, *left_out: str) -> Any:
    """A base class whose parameters are the formula and the options of `select`, declared once in `Options`."""
    defaults = {each.name: each.default for each in fields(Options) if each.name not in left_out}
    defaults = {"formula": "~ .", **defaults, "keep": None, "progress": False}
    declared = [(option, Any, field(default=default)) for option, default in defaults.items()]
    return make_dataclass(name, declared, repr=False, eq=False)


_RegressorParameters: Any = _parameters("_RegressorParameters", "event")
_ClassifierParameters: Any = _parameters("_ClassifierParameters", "event", "family", "tweedie_power")


class _Selector(TransformerMixin, BaseEstimator):
    weights: str | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _select(self, X: Any, y: Any, sample_weight: Any, **more: Any) -> Self:
        frame = self._frame(X, reset=True)
        options = {**self.get_params(deep=False), **more}
        options["cv"] = _cv(options["cv"])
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
            added[options["weights"]] = weights = column_or_1d(sample_weight, dtype=float)
            if options["weight_type"] == "auto" and not (weights % 1).any() and _takes_counts(options["family"]):
                # To scikit-learn, a weight of 2 is two rows.
                options["weight_type"] = "count"
        data = pd.concat([frame, pd.DataFrame(added, index=frame.index)], axis=1)
        self.selection_ = select(f"{quote(next(iter(added)))} ~ {right if tilde else left}", data, **options)
        fit = self.selection_._analysis.fit
        self._predictor = self.selection_.predictor.lenient(fit)
        self._typical = _typical_values(frame.iloc[self.selection_._analysis.frame.rows.positions], fit.variables)
        estimated = np.sort(self._predictor.estimates.columns)
        self.coef_ = self._predictor.estimates.model.slopes[estimated]
        self.intercept_ = float(self._predictor.estimates.model.intercept)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The chosen model's design, without the intercept: the columns that `coef_` multiplies."""
        frame = self._new_rows(X)
        predictor = self._predictor
        rows = NewRows.read(frame, predictor.encoder, [], predictor.fills)
        block = np.empty((len(predictor.column_names), len(frame)))
        predictor.encoder.fill(rows.vectors, slice(None), block)
        return np.where(rows.failed, np.nan, block[np.sort(predictor.estimates.columns)]).T

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        if input_features is not None and len(input_features) != self.n_features_in_:
            raise StatselectError(f"input_features should have length equal to {self.n_features_in_}.")
        names = [self._predictor.column_names[column] for column in np.sort(self._predictor.estimates.columns)]
        # An array's columns have only placeholders, for which an earlier step may know the names.
        given = {} if input_features is None else dict(zip(self._columns, input_features, strict=True))
        return np.array([given.get(name, name) for name in names], dtype=object)

    def get_support(self, indices: bool = False) -> np.ndarray:
        """Which of the input's columns the model uses."""
        check_is_fitted(self)
        used = np.isin(self._columns, self.selection_.variables)
        return np.flatnonzero(used) if indices else used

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
        frame = self._new_rows(X)
        return self._predictor.predict(frame).to_numpy(copy=True)

    def _new_rows(self, X: Any) -> pd.DataFrame:
        """A gap that the model has no meaning for gets the typical value, so that every row is scored."""
        check_is_fitted(self)
        frame = self._frame(X, reset=False)
        gaps = {name: value for name, value in self._typical.items() if frame[name].hasnans}
        return frame.assign(
            **{name: frame[name].astype(object).fillna(value).infer_objects() for name, value in gaps.items()}
        )


class FormulaSelector(_RegressorParameters, RegressorMixin, _Selector):
    """A regressor. `formula` is the right side only, and the other parameters are those of `statselect.select`.

    After `fit`, `selection_` is the `Selection`. As in cross-validation, `predict` scores a level that it was not
    fitted to as the commonest one, and a gap as the typical value. `transform` hands on the chosen design.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._select(X, check_array(_target(y), ensure_2d=False, input_name="y"), sample_weight)

    def predict(self, X: Any) -> np.ndarray:
        return self._mean(X)


class FormulaClassifier(_ClassifierParameters, ClassifierMixin, _Selector):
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
            raise StatselectError("Some rows cannot be scored, so they have no class. The warning says why.")
        return self.classes_[(event > 0.5).astype(int)]


def _cv(cv: Any) -> Any:
    if isinstance(cv, Iterator):
        return list(cv)
    return Options.cv if cv is None else cv


def _takes_counts(family: str) -> bool:
    return family in FAMILIES and FAMILIES[family].weight_types[0] == "count"


def _typical_values(rows: pd.DataFrame, variables: tuple[str, ...]) -> dict[str, Any]:
    """The median or the commonest value of each variable that had no gap when the model was fitted."""
    complete = [rows[name] for name in variables if not rows[name].hasnans]
    return {
        column.name: column.quantile(0.5, interpolation="lower")
        if column.dtype.kind in "fiuMm"
        else column.value_counts().idxmax()
        for column in complete
    }


def _target(y: Any) -> np.ndarray:
    if y is None:
        raise StatselectError("This estimator requires y to be passed, but the target y is None.")
    return column_or_1d(y, warn=True)
