"""Leverage, studentised residuals and Cook's distance, in closed form."""

import numpy as np
import pandas as pd

from statselect.fitting.analysis import Analysis, kept
from statselect.numerics.scores import FULL_LEVERAGE


@kept
def influence(analysis: Analysis) -> pd.DataFrame:
    """As R defines them. A row of counts is taken whole."""
    fit = analysis.fit
    rows = fit.rows
    family = fit.family
    estimates = fit.classical
    if estimates.shrunk:
        predictor = rows.predictor(fit.model)
        score, information = family.working(rows, predictor, fit.model)
        pearson = score / np.sqrt(information)
        leverage = studentised = distance = np.full(len(rows), np.nan)
        standardised = pearson / (np.sqrt(np.mean(pearson**2)) or np.nan)
    else:
        parts = [(part.predictor, part.pearson, part.leverage) for part in family.contributions(rows, estimates)]
        predictor, pearson, leverage = np.concatenate(parts, axis=1)
        residuals = family.deviance_residuals(rows, predictor, fit.model)
        standardised, studentised, distance = _deletion_measures(analysis, residuals, pearson, leverage)
    fitted = family.expected(rows, predictor, fit.model)
    table = {
        "fitted": fitted,
        "residual": rows.y - fitted,
        "standardised": standardised,
        "studentised": studentised,
        "leverage": leverage,
        "cooks_distance": distance,
    }
    return pd.DataFrame(table, index=rows.rows.index[rows.positions])


def _deletion_measures(
    analysis: Analysis, residuals: np.ndarray, pearson: np.ndarray, leverage: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The standardised and studentised residuals, and Cook's distance."""
    fit = analysis.fit
    scale = fit.classical.scale
    parameters = len(fit.coefficient_order)
    residual_df = fit.design.n_rows - parameters
    room = np.where(leverage < FULL_LEVERAGE, 1 - leverage, np.nan)
    with np.errstate(all="ignore"):
        studentised = np.sign(residuals) * np.sqrt(residuals**2 + leverage * pearson**2 / room)
        if np.isfinite(fit.classical.test_df):
            # The dispersion is estimated, so each row is measured by that of the others.
            total = residuals @ residuals
            if fit.design.partitions.distributed or fit.design.weight_type == "count":
                total = scale * residual_df
            studentised /= np.sqrt((total - residuals**2 / room) / (residual_df - 1))
        return residuals / np.sqrt(scale * room), studentised, (pearson / room) ** 2 * leverage / scale / parameters
