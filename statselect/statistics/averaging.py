"""The average of the candidate models, with errors that allow for the doubt between them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from statselect.errors import StatselectError, counted
from statselect.fitting.analysis import Analysis, kept
from statselect.fitting.fit import Fit
from statselect.methods.criteria import TITLES
from statselect.methods.path import Path
from statselect.methods.rivals import WEIGHING
from statselect.numerics.linear_model import LinearModel
from statselect.resampling.averaging import Averaged, Averaging
from statselect.statistics.alternatives import subset_search

# Where each model's errors need a fit of their own, the lightest models, with this much weight in all, go without.
_NEGLIGIBLE = 1e-5


@dataclass(frozen=True, kw_only=True)
class AveragedAnalysis(Analysis):
    """`fit` has the averaged coefficients, and the covariance of the model with all their terms."""

    averaging: Averaging
    averaged: Averaged

    def __reduce__(self) -> tuple[object, ...]:
        return _restored, (self.fit, self.averaging, self.averaged)

    @property
    def procedure(self) -> Averaging:
        return self.averaging

    @property
    def fitted(self) -> Averaged:
        return self.averaged

    @cached_property
    def path(self) -> Path:
        averaged = self.averaged
        sample = self.averaged.candidates.sample
        model = LinearModel.stacked([averaged.model])
        df = averaged.weights @ averaged.members.path.df
        return Path(averaged.terms[None], model, np.array([df]), self.fit.family.losses(sample, model), np.zeros(1))


def _restored(fit: Fit, averaging: Averaging, averaged: Averaged) -> AveragedAnalysis:
    return AveragedAnalysis(fit, averaging=averaging, averaged=averaged)


@kept
def average(analysis: Analysis) -> AveragedAnalysis:
    search = subset_search(analysis, "average")
    fit = analysis.fit
    criterion = search.criterion if search.criterion in WEIGHING else "bic"
    if not fit.candidates.full_model_fits and search.options.max_terms is None:
        raise StatselectError("With more columns than rows, average needs a limit on the models. Set max_terms=.")
    options = replace(search.options, criterion=criterion, start="null", stop_early=False)
    effect = 1.0 if search.criterion in WEIGHING else _design_effect(fit)
    averaging = Averaging(fit.family, options, effect)
    averaged = averaging.fit(fit.candidates.sample)
    return _restored(_as_a_fit(fit, averaged), averaging, averaged)


def _design_effect(fit: Fit) -> float:
    """How many times larger the variances are than the likelihood says, on average: Rao and Scott's correction."""
    if fit.cov_type == "nonrobust" or not len(fit.design.term_labels):
        return 1.0
    full = Fit.given(fit.frame, fit.terms | fit.candidates.full_model_fits)
    ratios = (full.estimates.std_errors()[1:] / full.classical.std_errors()[1:]) ** 2
    return max(float(np.nanmean(ratios)), 1.0) if len(ratios) else 1.0


def _as_a_fit(fit: Fit, averaged: Averaged) -> Fit:
    """An aliased column's share goes to the columns that it is made of."""
    whole = Fit.given(fit.frame, averaged.terms)
    model = averaged.model
    estimates = whole.estimates
    values = np.append(model.intercept, model.slopes[estimates.columns])
    if len(estimates.aliases):
        values += model.slopes[estimates.aliases] @ estimates.relations
    slopes = np.zeros_like(model.slopes)
    slopes[estimates.columns] = values[1:]
    model = LinearModel.of(values[0], slopes, model.nuisance)
    return replace(whole, classical=replace(whole.classical, model=model), estimates=replace(estimates, model=model))


def description(analysis: AveragedAnalysis) -> str:
    members = analysis.averaged.members
    title = TITLES[analysis.averaging.options.criterion]
    models = counted(len(members.path), "admissible model")
    effect = analysis.averaging.design_effect
    if np.isinf(members.distance):
        text = f"The average of all {models}, weighted by {title}."
    elif members.proved:
        text = f"The average of the {models} within {members.distance:.3g} of the best {title}, weighted by it."
    else:
        text = f"The average of the best {models} that were found within the time limit, weighted by {title}."
    if effect == 1:
        return text
    return f"{text} The rows depend on each other, so the likelihood is divided by a design effect of {effect:.3g}."


def coefficients(analysis: AveragedAnalysis) -> pd.DataFrame:
    """Burnham and Anderson's (2004) unconditional errors. A column counts as zero where its term is absent."""
    design = analysis.fit.design
    averaged = analysis.averaged
    each = averaged.members.path.fitted
    values = np.column_stack([each.intercept, each.slopes])
    mean = averaged.weights @ values
    variance = averaged.weights @ (values - mean) ** 2 + _mean_variance(analysis)
    table = {
        "term": ["Intercept", *np.array(design.term_labels, dtype=object)[design.layout.blocks.owner]],
        "estimate": mean,
        "std_error": np.sqrt(variance),
    }
    shown = np.append(0 in analysis.fit.coefficient_order, values[:, 1:].any(axis=0))
    return pd.DataFrame(table, index=["Intercept", *design.column_names])[shown]


def _mean_variance(analysis: AveragedAnalysis) -> np.ndarray:
    fit = analysis.fit
    members = analysis.averaged.members
    weights = analysis.averaged.weights
    path = members.path
    if members.inverses is not None and fit.cov_type == "nonrobust":
        return (weights * path.deviance / np.maximum(fit.candidates.residual_df(path.df), 1)) @ members.inverses
    order = np.argsort(weights, kind="stable")
    heavy = order[np.cumsum(weights[order]) > _NEGLIGIBLE]
    total = np.zeros(fit.candidates.columns + 1)
    for row in heavy:
        estimates = Fit.given(fit.frame, path.models[row]).estimates
        total[np.append(0, 1 + estimates.columns)] += weights[row] * estimates.std_errors() ** 2
    return total


def inclusion(analysis: AveragedAnalysis) -> pd.Series:
    averaged = analysis.averaged
    index = pd.Index(analysis.fit.design.term_labels, name="term", dtype=object)
    return pd.Series(np.minimum(averaged.weights @ averaged.members.path.models, 1), index, name="inclusion")


def models(analysis: AveragedAnalysis) -> pd.DataFrame:
    path = analysis.averaged.members.path
    weights = analysis.averaged.weights
    order = np.argsort(-weights, kind="stable")
    table = {
        "terms": list(map(analysis.fit.design.labels, path.models[order])),
        "df": path.df[order],
        "weight": weights[order],
    }
    return pd.DataFrame(table, index=pd.RangeIndex(1, len(order) + 1, name="rank"))
