"""A Cox fit as statsmodels' own result."""

from typing import Any, NoReturn

import numpy as np
import pandas as pd
from statsmodels.duration.hazard_regression import PHReg, PHRegResults

from statselect.design.samples.rows import RowSample
from statselect.errors import StatselectError


class _Results(PHRegResults):
    def predict(self, endog: Any = None, exog: Any = None, *arguments: Any, **named: Any) -> Any:
        """statsmodels would take a frame of new rows for times, and quietly answer for the training rows."""
        if isinstance(endog, pd.DataFrame | dict) or isinstance(exog, pd.DataFrame | dict):
            raise StatselectError("For new rows of a Cox model, use the fit's own predict or predict_survival.")
        return super().predict(endog, exog, *arguments, **{**named, "transform": False})


def _unweighted(_: Any) -> NoReturn:
    raise StatselectError("statsmodels would ignore the weights here. Use predict_survival or influence().")


class _WeightedResults(_Results):
    martingale_residuals = schoenfeld_residuals = score_residuals = property(_unweighted)
    baseline_cumulative_hazard = baseline_cumulative_hazard_function = property(_unweighted)


def phreg_result(sample: RowSample, name: str, exog: pd.DataFrame, params: np.ndarray, covariance: np.ndarray) -> Any:
    """statsmodels has no weights here, so a row of counts is repeated. Its times must not be negative."""
    extras = sample.extras
    if min(extras[each].min() for each in extras.keys() & {"start", "stop"}) < 0:
        raise StatselectError("statsmodels takes no negative times. Add a constant to them, which changes no estimate.")
    rows = np.repeat(np.arange(len(sample)), 1 if sample.counts is None else sample.counts.round().astype(np.intp))
    exog = exog.iloc[rows]
    model = PHReg(
        pd.Series(extras["stop"][rows], index=exog.index, name=name),
        exog,
        status=sample.y[rows],
        # A row enters just after its start, whereas statsmodels would have it at risk then.
        entry=np.nextafter(extras["start"][rows], np.inf) if "start" in extras else None,
        strata=extras["strata"][rows] if "strata" in extras else None,
        offset=None if sample.rows.offset is None else sample.offset[rows],
        ties="efron",
    )
    model.groups = None
    weighted = sample.rows.weights is not None and sample.counts is None
    return (_WeightedResults if weighted else _Results)(model, params, covariance)
