"""Notices about a fit and its search."""

from collections.abc import Iterator

import numpy as np

from statselect.errors import counted, listing
from statselect.fitting import persistence
from statselect.fitting.analysis import Analysis, kept
from statselect.fitting.fit import Fit
from statselect.fitting.search import Search
from statselect.methods.criteria import TITLES
from statselect.notices import Notice
from statselect.statistics.collinearity import dependencies

_FEW_CLUSTERS = 30
_SEVERE_INFLATION = 1000
_EQUATIONS_SHOWN = 25


@kept
def notices(analysis: Analysis) -> list[Notice]:
    fit = analysis.fit
    search = analysis.search
    return [
        *fit.design.notices,
        *fit.family.notices(fit.design, fit.classical),
        *_about_the_fit(analysis),
        *(_about_the_search(search) if search else ()),
        *_about_the_columns(analysis),
        *_about_inflation(fit),
        *_about_weights(fit),
        *_about_groups(analysis),
        *_about_order(analysis),
    ]


def _about_the_fit(analysis: Analysis) -> Iterator[Notice]:
    fit = analysis.fit
    df = len(fit.estimates.columns)
    cases = fit.candidates.cases
    if fit.family.from_cross_products and analysis.path.deviance[analysis.row] <= fit.candidates.floor:
        yield Notice(
            "exact",
            f"The fit is exact: {fit.design.formula.response.label} is a linear function of "
            f"{listing(fit.labels)}, so its standard errors and p-values mean nothing.",
            serious=True,
        )
    elif not fit.estimates.shrunk and 2 * df > cases:
        text = f"The model spends {counted(df, 'column')} on {counted(cases, 'row')}, so it may be overfitted."
        yield Notice("saturated", text, serious=True)


def _about_the_search(search: Search) -> Iterator[Notice]:
    proof = search.path.proof
    design = search.design
    if not search.choice.proved:
        doubt = "some folds of the cross-validation were cut short"
        if proof and proof.gap and search.tuning is None:
            doubt = f"a better one could gain at most {proof.gap:.3g} in {TITLES[search.criterion]}"
        yield Notice(
            "time_limit",
            f"The search reached its limit of {search.options.time_limit:g} seconds, so this is the best model found "
            f"and is not proved the best: {doubt}.",
            serious=True,
        )
    elif search.optimal is False:
        text = f"The model at step {search.row} is not proved the best of its size; search with all_sizes=True."
        yield Notice("unproved", text, serious=True)
    elif search.choice.out_of_time:
        yield Notice(
            "time_limit", "The chosen model is proved, but time ran out before the best model of every size was."
        )
    needing, needed = design.layout.pairs
    if len(orphans := np.unique(needing[search.terms[needing] & ~search.terms[needed]])):
        terms = listing(design.term_labels[term] for term in orphans)
        yield Notice("hierarchy", f"{search.options.method} acts on columns, and chose {terms} without every margin.")


def _about_the_columns(analysis: Analysis) -> Iterator[Notice]:
    fit = analysis.fit
    search = analysis.search
    candidates = fit.candidates
    if not candidates.full_model_fits:
        size = f"{counted(candidates.columns, 'column')} and only {counted(candidates.cases, 'row')}"
        limited = search and search.method.refits and search.options.max_terms is None
        limit = f"; the search went up to {candidates.max_df:,} columns" if limited else ""
        yield Notice("wide", f"With {size}, many different models fit about equally well{limit}.", serious=True)
        return
    equations = dependencies(fit.design, candidates.sample)
    fate = "the data cannot tell the two sides apart" if search else "only one side is estimated"
    for equation in equations[:_EQUATIONS_SHOWN]:
        yield Notice("alias", f"{equation} in every row, so {fate}.")
    if len(equations) > _EQUATIONS_SHOWN:
        more = len(equations) - _EQUATIONS_SHOWN
        yield Notice("alias", f"There are {more:,} more exact dependencies; collinearity() lists them all.")


def _about_inflation(fit: Fit) -> Iterator[Notice]:
    design = fit.design
    estimates = fit.classical
    if estimates.shrunk or not fit.family.from_cross_products or not design.formula.intercept:
        return
    lengths = fit.candidates.sample.cross_products.norms()[0][estimates.columns]
    inflation = (estimates.std_errors()[1:] * lengths) ** 2 / estimates.scale
    owners = np.unique(design.layout.blocks.owner[estimates.columns[inflation > _SEVERE_INFLATION]])
    if len(owners) > 1:
        yield Notice(
            "collinear",
            f"{listing(design.term_labels[term] for term in owners)} are nearly collinear, with variance "
            f"inflation up to {inflation.max():.2g}, so their separate coefficients are poorly determined.",
        )


def _about_weights(fit: Fit) -> Iterator[Notice]:
    design = fit.design
    name = fit.design.roles.weights_column
    rows = counted(design.n_rows, "row")
    if design.weight_type == "count":
        yield Notice(
            "weights", f"The weights in {name} are taken as counts: {rows} stand for {design.n_cases:,} cases."
        )
    elif design.weight_type == "sampling":
        worth = f"{rows} are worth {fit.candidates.sample.total_weight:,.0f} of equal weight"
        yield Notice(
            "weights", f"The weights in {name} are taken as sampling weights, whose scale does not matter: {worth}."
        )


def _about_groups(analysis: Analysis) -> Iterator[Notice]:
    fit = analysis.fit
    name = fit.design.roles.groups
    count = fit.design.n_groups or 0
    if fit.cov_type == "cluster" and count < _FEW_CLUSTERS:
        text = (
            f"With only {counted(count, 'cluster')} in {name}, clustered standard errors run too small. "
            'cov_type="jackknife" allows for that.'
        )
        yield Notice("clusters", text, serious=True)
    if (own_levels := fit.frame.group_level_terms & fit.terms).any():
        yield Notice(
            "groups",
            f"{listing(fit.design.labels(own_levels))} gives each group of {name} a level of its own, so folds are "
            "drawn within groups: the held-out error is that of new rows from these groups, and not of new groups. "
            "Errors that are clustered by those groups cannot test those levels.",
        )


def _about_order(analysis: Analysis) -> Iterator[Notice]:
    fit = analysis.fit
    correlation = persistence.row_order_correlation(fit) or 0.0
    if correlation >= persistence.MATERIAL_CORRELATION:
        yield Notice(
            "order",
            f"Each residual resembles the one in the row before (autocorrelation {correlation:.2f}). "
            "If the rows are in time order, name the column with time=; if they come in clusters, with groups=. "
            "Until then the standard errors and the held-out error may be too small.",
        )
    if (wandering := persistence.wandering_terms(fit)).any():
        advice = "Model the changes from one period to the next."
        if fit.frame.dependence.time is None:
            advice = "If the rows are in time order, model their changes; if their order means nothing, set time=False."
        by_variable = analysis.search is not None and analysis.search.method.builds_terms
        names = fit.design.variables(wandering) if by_variable else fit.design.labels(wandering)
        yield Notice(
            "withheld",
            f"Adjusted p-values are withheld for {listing(names)}: beside residuals that drift "
            f"as slowly, an unrelated series would look related. {advice}",
            serious=True,
        )
