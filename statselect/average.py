"""What `Selection.average` returns."""

from functools import cached_property
from typing import Any

import pandas as pd

from statselect.files.atomic import FilePath
from statselect.scoring import saving
from statselect.scoring.predictor import Predictor
from statselect.statistics import averaging
from statselect.statistics.validation import Validation, validation


class Average:
    """The weighted average of the candidate models, on the scale of the linear predictor.

    Attributes:
        description: Which models were averaged, and by which weights.
        coefficients: By column: `term`, `estimate` and the unconditional `std_error`. An absent term counts as zero.
        inclusion: By term, the weight of the models that hold it.
    """

    def __init__(self, analysis: averaging.AveragedAnalysis) -> None:
        self._analysis = analysis
        self.description = averaging.description(analysis)
        self.coefficients = averaging.coefficients(analysis)
        self.inclusion = averaging.inclusion(analysis)

    def __repr__(self) -> str:
        table = self.coefficients.assign(inclusion=self.coefficients["term"].map(self.inclusion)).drop(columns="term")
        return f"{self.description}\n\n{table.to_string(float_format='{:.5g}'.format, na_rep='', max_rows=150)}"

    @cached_property
    def models(self) -> pd.DataFrame:
        """Each model's `terms`, `df` and `weight`, the heaviest first."""
        return averaging.models(self._analysis)

    @cached_property
    def predictor(self) -> Predictor:
        with self._analysis.working():
            return Predictor.of(self._analysis.fit)

    def predict(self, new: Any, *, original_scale: bool | str = False) -> pd.Series:
        return self.predictor.predict(new, original_scale=original_scale)

    def validate(self, cv: Any = None, groups: Any = None, test: Any = None) -> Validation:
        """The held-out error, with the weighing and averaging repeated in each fold."""
        return validation(self._analysis, cv, groups, test)

    def save(self, path: FilePath) -> None:
        """Write the averaged model as JSON, for `statselect.load`."""
        saving.save(self.predictor, path)
