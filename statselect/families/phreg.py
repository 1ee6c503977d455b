"""A Cox fit as statsmodels' own result."""

from typing import Any

import numpy as np
import pandas as pd

from statselect.design.samples.rows import RowSample
from statselect.errors import StatselectError


def phreg_result(sample: RowSample, name: str, exog: pd.DataFrame, params: np.ndarray, covariance: np.ndarray) -> Any:
    """statsmodels has no weights here, so a row of counts is repeated. Its times must not be negative."""
    from statsmodels.duration.hazard_regression import PHReg, PHRegResults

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
    return PHRegResults(model, params, covariance)
