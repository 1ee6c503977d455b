"""Leverage, studentised residuals and Cook's distance, in closed form."""

import numpy as np
import pandas as pd

from statselect.families.estimates import Estimates
from statselect.families.residuals import FULL_LEVERAGE, chunks
from statselect.fitting.search import Search


def influence_table(search: Search, estimates: Estimates) -> pd.DataFrame:
    rows, family = search.study.rows, search.procedure.family
    if estimates.root is None:
        predictor = rows.predictor(estimates.intercept, estimates.spread_out(rows.width))
        pearson, leverage = (rows.y - predictor) * np.sqrt(rows.weights), np.full(len(rows), np.nan)
    else:
        parts = [(chunk.predictor, chunk.pearson, chunk.leverage) for chunk in chunks(rows, family, estimates)]
        predictor, pearson, leverage = np.concatenate(parts, axis=1)
    fitted, parameters = family.mean(predictor), len(estimates.columns) + search.design.formula.intercept
    room = np.where(leverage < FULL_LEVERAGE, 1 - leverage, np.nan)
    with np.errstate(all="ignore"):
        scaled = pearson / np.sqrt(estimates.scale * room)
        if estimates.root is None:
            standardised, studentised = pearson / np.sqrt(np.mean(pearson**2)), leverage
        elif family.least_squares:
            standardised = scaled
            studentised = scaled * np.sqrt((estimates.test_df - 1) / (estimates.test_df - scaled**2))
        else:
            signs, squares = np.sign(pearson), rows.weights * family.unit_deviance(rows.y, predictor) / estimates.scale
            standardised, studentised = signs * np.sqrt(squares / room), signs * np.sqrt(squares + leverage * scaled**2)
        distance = scaled**2 * leverage / room / parameters
    table = {
        "fitted": fitted,
        "residual": rows.y - fitted,
        "standardised": standardised,
        "studentised": studentised,
        "leverage": leverage,
        "cooks_distance": distance,
    }
    return pd.DataFrame(table, index=rows.rows.index[rows.positions])
