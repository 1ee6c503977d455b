"""Figures for a survival response: its risk sets, Kaplan-Meier curves and proportional hazards."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from statselect.design.samples.rows import RowSample
from statselect.numerics import survival
from statselect.numerics.cox import PartialLikelihood
from statselect.numerics.linear_model import LinearModel
from statselect.numerics.newton import inverse_root
from statselect.numerics.risk_sets import RiskSets


def risk_sets(samples: Sequence[RowSample], stratified: bool = True) -> RiskSets:
    """Those of the rows of some samples, taken together."""
    extras = {name: np.concatenate([each.extras[name] for each in samples]) for name in samples[0].extras}
    return RiskSets(
        stop=extras["stop"],
        event=np.concatenate([each.y for each in samples]),
        weights=np.concatenate([each.weights for each in samples]),
        start=extras.get("start"),
        strata=extras.get("strata") if stratified else None,
        counted=samples[0].counts is not None,
    )


def kaplan_meier(rows: RowSample) -> pd.DataFrame:
    """`survival` from each `time` on, for all strata together, and the weight `at_risk` just before it."""
    sets = risk_sets([rows], stratified=False)
    curve = {"time": sets.times, "survival": survival.kaplan_meier(sets), "at_risk": sets.at_risk(rows.weights)}
    return pd.DataFrame(curve)


def proportional_hazards(rows: RowSample, model: LinearModel) -> pd.DataFrame:
    """R's `cox.zph`: `statistic`, `df` and `p_value` for the number of each of a model's terms, and for all as −1."""
    columns = model.columns
    x = rows.some_columns(columns)
    x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
    likelihood = PartialLikelihood(risk_sets([rows]), rows.offset)
    pooled = risk_sets([rows], stratified=False)
    scores, variance = survival.drift_scores(likelihood, rows.predictor(model), x, pooled)
    owner = rows.layout.blocks.owner[columns]
    tested = {int(term): owner == term for term in np.unique(owner)}
    if len(columns):
        tested[-1] = owner >= 0
    statistic = np.array([np.sum((scores[own] @ inverse_root(variance[own][:, own])) ** 2) for own in tested.values()])
    df = np.array([own.sum() for own in tested.values()], dtype=int)
    return pd.DataFrame({"statistic": statistic, "df": df, "p_value": special.chdtrc(df, statistic)}, list(tested))
