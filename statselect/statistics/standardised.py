"""Coefficients as the effect of one standard deviation of their column."""

import numpy as np
import pandas as pd

from statselect.fitting.analysis import Analysis, kept
from statselect.methods.candidates import Candidates


def standardisers(candidates: Candidates) -> np.ndarray:
    """By design column. Where the response is the predictor plus noise, they count its standard deviations too."""
    products = candidates.sample.cross_products
    spreads = products.norms()[0] / np.sqrt(products.weight)
    return spreads[:-1] / ((spreads[-1] or 1.0) if candidates.family.additive_noise else 1.0)


@kept
def standardised(analysis: Analysis) -> pd.DataFrame:
    """For each slope: its `term`, its design `column`, and its standardised `estimate`, `conf_low` and `conf_high`."""
    fit = analysis.fit
    slopes = fit.slopes
    columns = slopes["column"].to_numpy()
    scaled = slopes[["estimate", "conf_low", "conf_high"]].mul(standardisers(fit.candidates)[columns], axis=0)
    return scaled.assign(term=slopes["term"].to_numpy(), column=columns)


def standardised_path(analysis: Analysis) -> np.ndarray:
    """A row for each model of the path, and a column for each of its design's."""
    return analysis.path.fitted.slopes * standardisers(analysis.fitted.candidates)
