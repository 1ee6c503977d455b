"""Notices about the search and its result."""

from collections.abc import Iterator

import numpy as np

from statselect.errors import counted, listing
from statselect.families.estimates import Estimates
from statselect.fitting.search import Search
from statselect.methods.catalogue import FIXED
from statselect.methods.criteria import TITLES
from statselect.notices import Notice
from statselect.statistics.collinearity import dependencies

_FEW_CLUSTERS = 30
_SEVERE_INFLATION = 1000
_EQUATIONS_SHOWN = 25


def search_notices(search: Search, estimates: Estimates) -> list[Notice]:
    return [
        *_about_the_likelihood(search, estimates),
        *_about_the_choice(search),
        *_about_the_columns(search),
        *_about_inflation(search, estimates),
        *_about_robust_errors(search),
    ]


def event_of(search: Search) -> str | None:
    """The outcome whose probability a binomial model gives."""
    outcomes = search.design.outcomes
    return (outcomes[-1] if outcomes else "1") if search.options.family == "binomial" else None


def _about_the_likelihood(search: Search, estimates: Estimates) -> Iterator[Notice]:
    design = search.design
    response = design.formula.response.label
    if (event := event_of(search)) is not None:
        yield Notice("event", f"The model gives the probability that {response} is {event}.")
    if search.options.weights and not search.procedure.family.least_squares:
        weights = search.study.rows.weights
        if not 0.5 < weights.mean() < 2 and (weights % 1).any():
            yield Notice(
                "weights",
                f"The weights in {search.options.weights} make {design.n_rows:,} rows count as {weights.sum():,.1f} in "
                "the likelihood, and so in the search; if they are only relative, divide them by their mean.",
                serious=True,
            )
    if len(estimates.runaway):
        owners = np.unique(design.layout.blocks.owner[estimates.runaway[estimates.runaway >= 0]])
        terms = listing(design.term_labels[term] for term in owners) or "the intercept"
        yield Notice(
            "separation",
            f"There is separation: {terms} can predict {response} perfectly in some or all rows, so those estimates "
            "are infinite and are not shown; check for a term that leaks the outcome, or pool its rare levels.",
            serious=True,
        )
    elif not estimates.converged:
        terms = listing(design.labels(search.outcome.terms))
        yield Notice(
            "convergence", f"The fit of {terms} did not converge, so do not trust its estimates.", serious=True
        )
    if search.procedure.family.may_overdisperse and estimates.scale != 1:
        widened = f"the standard errors are {np.sqrt(estimates.scale):.2f} times the Poisson ones"
        yield Notice(
            "overdispersion",
            f"{response} is overdispersed, varying {estimates.scale:.3g} times as much as a Poisson count: "
            f"{widened if search.options.cov_type == 'nonrobust' else 'the robust standard errors allow for it'}, "
            "but the criteria and the search's tests do not allow for it and may choose too many terms.",
            serious=True,
        )


def _about_the_choice(search: Search) -> Iterator[Notice]:
    design, outcome, subset = search.design, search.outcome, search.procedure.method.subset
    candidates, path, df = outcome.candidates, outcome.path, outcome.path.df[outcome.row]
    if candidates.family.least_squares and path.deviance[outcome.row] <= candidates.floor:
        yield Notice(
            "exact",
            f"The fit is exact: {design.formula.response.label} is a linear function of "
            f"{listing(design.labels(outcome.terms))}, so its standard errors and p-values mean nothing.",
            serious=True,
        )
    elif subset and 2 * df > candidates.rows:
        text = (
            f"The model spends {counted(df, 'column')} on {counted(candidates.rows, 'row')}, so it may be overfitted."
        )
        yield Notice("saturated", text, serious=True)
    if not outcome.proved:
        gap, criterion = path.findings.get("gap"), search.procedure.criterion
        doubt = "some folds of the cross-validation were cut short"
        if gap and criterion in TITLES and outcome.tuning is None:
            doubt = f"a better one could gain at most {gap:.3g} in {TITLES[criterion]}"
        yield Notice(
            "time_limit",
            f"The search reached its limit of {search.options.time_limit:g} seconds, so this is the best model found "
            f"and is not proved the best: {doubt}.",
            serious=True,
        )
    elif not search.proved:
        text = f"The model at step {outcome.row} is not proved the best of its size; search with all_sizes=True."
        yield Notice("unproved", text, serious=True)
    elif outcome.out_of_time:
        text = "The chosen model is proved, but time ran out before the best model of every size was."
        yield Notice("time_limit", text)
    needing, needed = design.layout.pairs
    if len(orphans := np.unique(needing[outcome.terms[needing] & ~outcome.terms[needed]])):
        yield Notice(
            "hierarchy",
            f"{search.options.method} acts on columns, and chose {listing(design.term_labels[t] for t in orphans)} "
            "without every margin.",
        )


def _about_the_columns(search: Search) -> Iterator[Notice]:
    candidates = search.outcome.candidates
    if not candidates.full_model_fits:
        limited = search.procedure.method.subset and search.options.max_terms is None
        yield Notice(
            "wide",
            f"With {counted(candidates.columns, 'column')} and only {counted(candidates.rows, 'row')}, many different "
            f"models fit about equally well{f'; the search went up to {candidates.max_df:,} columns' if limited else ''}.",
            serious=True,
        )
        return
    equations = dependencies(search.design, candidates.sample)
    fate = (
        "only one side is estimated" if search.options.method == FIXED else "the data cannot tell the two sides apart"
    )
    for equation in equations[:_EQUATIONS_SHOWN]:
        yield Notice("alias", f"{equation} in every row, so {fate}.")
    if len(equations) > _EQUATIONS_SHOWN:
        more = len(equations) - _EQUATIONS_SHOWN
        yield Notice("alias", f"There are {more:,} more exact dependencies; collinearity() lists them all.")


def _about_inflation(search: Search, estimates: Estimates) -> Iterator[Notice]:
    if estimates.root is None or not search.procedure.family.least_squares or not search.design.formula.intercept:
        return
    lengths = search.outcome.candidates.sample.cross_products.norms()[0][estimates.columns]
    inflation = (np.linalg.norm(estimates.root[1:], axis=1) * lengths) ** 2 / estimates.scale
    owners = np.unique(search.design.layout.blocks.owner[estimates.columns[inflation > _SEVERE_INFLATION]])
    if len(owners) > 1:
        yield Notice(
            "collinear",
            f"{listing(search.design.term_labels[term] for term in owners)} are nearly collinear, with variance "
            f"inflation up to {inflation.max():.2g}, so their separate coefficients are poorly determined.",
        )


def _about_robust_errors(search: Search) -> Iterator[Notice]:
    options, groups = search.options, search.design.n_groups or 0
    if options.cov_type == "cluster" and groups < _FEW_CLUSTERS:
        text = f"With only {counted(groups, 'cluster')} in {options.groups}, clustered standard errors run too small."
        yield Notice("clusters", text, serious=True)
    if options.cov_type in ("HC1", "HC2", "HC3") and not search.procedure.family.least_squares:
        text = f"For family={options.family!r}, {options.cov_type} standard errors are HC0's, as in statsmodels."
        yield Notice("robust", text)
