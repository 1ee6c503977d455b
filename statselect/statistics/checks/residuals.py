"""Whether the residuals have an even spread, and are unrelated to their neighbours."""

import numpy as np

from statselect.fitting.analysis import Analysis
from statselect.fitting.persistence import MATERIAL_CORRELATION, row_order_correlation
from statselect.fitting.spread import spread_of
from statselect.statistics.checks.verdict import Verdict, failed, passed


def spread(analysis: Analysis) -> Verdict:
    fit = analysis.fit
    if not fit.family.additive_noise:
        return passed(f"Does not apply: {fit.family.words.model} does not assume an even spread.")
    if (found := spread_of(fit)) is None:
        return passed("The size of the misses does not clearly change with the prediction.")
    places = {0: "the lowest", len(found.multipliers) - 1: "the highest"}
    wide, narrow = (places.get(int(pick(found.multipliers)), "middling") for pick in (np.argmax, np.argmin))
    finding = f"The misses are {found.ratio:.1f} times as large for {wide} predictions as for {narrow} ones"
    if wide == narrow:
        finding = f"The misses are {found.ratio:.1f} times as large for some predictions as for others"
    if fit.cov_type != "nonrobust" or fit.estimates.shrunk:
        allowing = "prediction intervals" if fit.estimates.shrunk else "standard errors and the prediction intervals"
        return passed(f"{finding}, and the {allowing} allow for it.")
    return failed(
        f'{finding}. Prediction intervals allow for it, but standard errors and p-values do not: use cov_type="HC3".'
    )


def order(analysis: Analysis) -> Verdict:
    fit = analysis.fit
    if fit.frame.dependence.time is not None:
        return passed(f"The rows are in time order along {fit.frame.dependence.time}, and that is allowed for.")
    if fit.design.n_groups:
        return passed("The rows come in groups, and that is allowed for.")
    if fit.design.partitions.distributed:
        return passed("Not checked: it needs the rows in memory.")
    if (correlation := row_order_correlation(fit)) is None:
        return passed("Nothing shows that a row's miss resembles the one before it.")
    if correlation < MATERIAL_CORRELATION:
        return passed(f"The misses of neighbouring rows are only faintly alike (autocorrelation {correlation:.2f}).")
    return failed(
        f"Each row's miss resembles the one before it (autocorrelation {correlation:.2f}), so the intervals and the "
        "held-out error may be too small. Name the column that orders the rows with time=, or the one that "
        "groups them with groups=."
    )
