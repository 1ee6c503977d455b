"""Whether a logarithm, or another family, suits the response better."""

from dataclasses import replace

import numpy as np

from statselect.design.samples.cells import effective_cases
from statselect.fitting.analysis import Analysis
from statselect.fitting.fit import Fit
from statselect.fitting.spread import spread_of
from statselect.formula.logs import Logarithm
from statselect.numerics.thinning import at_most
from statselect.statistics.checks.verdict import Verdict, failed, passed
from statselect.statistics.scenarios import linear_predictor

# A logarithm must gain this much in -2 log-likelihood: in all, and for each case.
_CLEAR_GAIN = 20
_MATERIAL_GAIN = 0.08
_MATERIAL_SHARE = 0.005
_MANY_ZEROS = 0.1
_MOST_ROWS = 50_000


def response(analysis: Analysis) -> Verdict:
    fit = analysis.fit
    name = fit.design.formula.response.label
    finding = None
    if fit.family.additive_noise:
        finding = _beyond_least_squares(analysis)
    elif _is_an_overdispersed_count(fit):
        finding = (
            f"{name} varies {fit.classical.scale:.1f} times as much as {fit.family.words.model} expects. The standard "
            'errors allow for it, but family="negative_binomial" describes such counts better.'
        )
    return failed(finding) if finding else passed(f"Nothing shows that {name} needs another scale or family.")


def _is_an_overdispersed_count(fit: Fit) -> bool:
    family = fit.family
    if family.has_events or fit.estimates.shrunk or not family.is_overdispersed(fit.rows, fit.classical):
        return False
    return not family.has_dispersion and not (fit.rows.y % 1).any()


def _beyond_least_squares(analysis: Analysis) -> str | None:
    fit = analysis.fit
    y = fit.rows.y
    expression = fit.design.formula.response
    weights = fit.rows.case_weights
    name = expression.label
    predictions = linear_predictor(analysis)
    if y.min() < 0 or Logarithm.of(expression.node):
        return None
    outside = np.average((predictions < 0) | (predictions > 1), weights=weights)
    beyond = f", and {outside:.1%} of the predictions lie outside that range" if outside else ""
    if np.isin(y, (0, 1)).all():
        return f'{name} is always 0 or 1{beyond}. family="binomial" gives probabilities.'
    if y.max() <= 1 and predictions.max() > 1 and outside >= 2 * _MATERIAL_SHARE:
        return f'{name} lies between 0 and 1{beyond}. For a share, use family="binomial" with its trials as weights.'
    negative = np.average(predictions < 0, weights=weights)
    impossible = f"{negative:.1%} of the predictions are negative, which {name} never is"
    if y.min() > 0:
        if (gain := _gain_from_a_log(fit)) < max(_CLEAR_GAIN, _MATERIAL_GAIN * effective_cases(fit.rows)):
            if negative < _MATERIAL_SHARE or np.count_nonzero(predictions < 0) < 5:
                return None
            return f'{impossible}. Model log({name}), or use family="gamma".'
        also = f", and {impossible}" if negative >= 0.0005 else ""
        return f"The same terms fit log({name}) better, by {gain:,.0f} in AIC{also}. Write log({name}) on the left."
    zeros = np.average(y == 0, weights=weights)
    if negative < _MATERIAL_SHARE and (zeros < _MANY_ZEROS or spread_of(fit) is None):
        return None
    evidence = f", and {impossible}" if negative >= _MATERIAL_SHARE else ", and its spread changes with its level"
    if not (y % 1).any():
        return f'{name} looks like a count{evidence}. Use family="poisson" or family="negative_binomial".'
    return f'{name} is zero in {zeros:.0%} of the rows{evidence}. Use family="tweedie".'


def _gain_from_a_log(fit: Fit) -> float:
    """In -2 log-likelihood, both on the response's own scale, as Box and Cox compare them."""
    rows = fit.rows.subset(at_most(_MOST_ROWS, len(fit.rows), fit.seed))
    if rows.rows.offset is not None or fit.design.layout.blocks.widths[fit.terms].sum() > len(rows) / 2:
        return 0.0
    deviances = []
    for y in (rows.y, np.log(rows.y)):
        model = replace(fit.candidates, sample=replace(rows, own_y=y)).model_of(fit.terms)
        deviances.append(model.deviance)
    jacobian = 2 * np.average(np.log(rows.y), weights=rows.case_weights)
    return float(effective_cases(fit.rows) * (np.log(deviances[0] / deviances[1]) - jacobian))
