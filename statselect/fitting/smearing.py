"""The factor that turns the median that a log response gives into a mean."""

import numpy as np
from scipy.special import logsumexp

from statselect.fitting.fit import Fit
from statselect.formula.logs import Logarithm


def smearing_of(fit: Fit) -> float | None:
    """What makes the training rows' predictions add up to their responses, once both are out of the logarithm.

    It is Duan's smearing estimate with each row weighted by its prediction, which keeps the total right when the
    spread changes with the level. None if the response is not a logarithm.
    """
    logarithm = Logarithm.of(fit.design.formula.response.node)
    if logarithm is None:
        return None
    rows = fit.rows
    cases = rows.case_weights
    fitted = fit.family.mean(rows.predictor(fit.model))
    log_actual, log_fitted = (logsumexp(each * logarithm.log_of_base, b=cases) for each in (rows.y, fitted))
    return float(np.exp(log_actual - log_fitted))
