"""What an expert would check of a model. Each level is strict, so that together they are quiet on sound data."""

import pandas as pd

from statselect.fitting.analysis import Analysis, kept
from statselect.statistics.checks import residuals, response, rows, shape
from statselect.statistics.checks.hazards import hazards
from statselect.statistics.checks.leak import leak

_CHECKS = {
    "shape": shape.shape,
    "spread": residuals.spread,
    "response": response.response,
    "order": residuals.order,
    "few_rows": rows.few_rows,
    "leak": leak,
    "dropped_rows": rows.dropped_rows,
    "sample_size": rows.sample_size,
}


@kept
def checks(analysis: Analysis) -> pd.DataFrame:
    """A check that does not apply has `passed`, and its `message` says so."""
    verdicts = {name: check(analysis) for name, check in _CHECKS.items()}
    if analysis.fit.family.has_times:
        verdicts["proportional_hazards"] = hazards(analysis)
    table = pd.DataFrame(list(verdicts.values()), columns=["passed", "message"])
    return table.set_axis(pd.Index(list(verdicts), name="check", dtype=object))
