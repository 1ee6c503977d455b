"""Terms that are in the model because of a handful of rows.

A term is suspect if a few cases hold most of the change that it makes to the predictions. The model is then refitted
without those cases, and the term rests on them if it has lost most of its gain and no longer pays for its columns.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from statselect.design.samples.cells import effective_cases
from statselect.fitting.analysis import Analysis, kept
from statselect.fitting.fit import Fit
from statselect.methods.candidates import Candidates
from statselect.methods.type_two import containing, without
from statselect.numerics.linear_model import LinearModel
from statselect.statistics.anova import margins_of

_HANDFUL = 5
_CASES_FOR_EACH = 25
# The share of the term's change that makes a handful suspect, and that of its gain that may be left without them.
_HELD = 0.6
_LEFT = 0.25
_MOST_TERMS = 200
_MOST_SUSPECTS = 12


@kept
def fragile_terms(analysis: Analysis) -> pd.DataFrame:
    """By term, the strongest first: the labels of its `rows`, and the share of its gain that is `lost` without them."""
    fit = analysis.fit
    found = _fragile(fit) if can_be_examined(fit) else []
    table = pd.DataFrame(found, columns=["term", "rows", "lost"])
    return table.set_index("term")


def can_be_examined(fit: Fit) -> bool:
    """It takes every row, and a model that can be refitted without a penalty."""
    columns = fit.design.layout.blocks.widths[fit.terms].sum()
    refits = not fit.estimates.shrunk or columns < fit.candidates.cases / 2
    return bool(refits and fit.terms.sum() <= _MOST_TERMS and not fit.design.partitions.distributed)


def _fragile(fit: Fit) -> list[tuple[str, tuple, float]]:
    rows = fit.rows
    margins = margins_of(fit)
    handful = min(_HANDFUL, fit.candidates.cases // _CASES_FOR_EACH)
    chosen = np.flatnonzero(fit.terms).tolist()
    terms = [term for term in chosen if not len(containing(margins, fit.terms, np.array([term])))]
    model = fit.candidates.model_of(fit.terms)
    if not terms or not handful or model.deviance <= model.floor:
        return []
    smaller = {term: each for term in terms if (each := without(model, np.array([term]))).df < model.df}
    gains = {term: each.deviance - model.deviance for term, each in smaller.items()}
    fitted = {term: each.fitted() for term, each in smaller.items()}
    held = _heaviest_rows(fit, model.fitted(), list(fitted.values()), handful) if fitted else []
    suspects = [(term, members) for term, members in zip(fitted, held, strict=True) if len(members)]
    found = []
    for term, members in sorted(suspects, key=lambda pair: -gains[pair[0]])[:_MOST_SUSPECTS]:
        rest = replace(fit.candidates, sample=rows.subset(np.delete(np.arange(len(rows)), members)))
        gain, price = _gain_and_price(rest, fit.terms, term, fit.classical.scale)
        if gain < _LEFT * gains[term] and gain <= price:
            labels = tuple(rows.rows.index[rows.positions[members]].tolist())
            found.append((fit.design.term_labels[term], labels, 1 - max(gain, 0) / gains[term]))
    return found


def _gain_and_price(candidates: Candidates, terms: np.ndarray, term: int, scale: float) -> tuple[float, float]:
    """The deviance that a term saves, and what BIC would charge for it."""
    model = candidates.model_of(terms)
    deviance, df = model.trial(term)
    if candidates.family.from_cross_products:
        scale = candidates.family.dispersion(candidates.sample, model)
    return deviance - model.deviance, (model.df - df) * np.log(effective_cases(candidates.sample)) * scale


def _heaviest_rows(fit: Fit, whole: LinearModel, smaller: list[LinearModel], handful: int) -> list[np.ndarray]:
    """For each smaller model, the few rows that hold most of its distance from the whole one, or none."""
    rows = fit.rows
    counts = np.ones(len(rows)) if rows.counts is None else rows.counts
    # The null model's information serves for every term, and is not lost under separation.
    null = fit.family.null_model(fit.candidates.sample)
    information = fit.family.working(rows, null.intercept + rows.offset, null)[1]
    totals = np.zeros(len(smaller))
    start = 0
    leaders = np.empty((len(smaller), 0), dtype=np.intp)
    sizes = np.empty((len(smaller), 0))
    for chunk, predictors in rows.predictors(LinearModel.stacked([whole, *smaller])):
        part = slice(start, start + len(chunk))
        squares = (predictors[1:] - predictors[0]) ** 2 * information[part]
        totals += squares.sum(axis=1)
        sizes = np.hstack([sizes, squares / counts[part]])
        leaders = np.hstack([leaders, np.broadcast_to(np.arange(part.start, part.stop), squares.shape)])
        best = np.argpartition(-sizes, min(handful, sizes.shape[1] - 1), axis=1)[:, : handful + 1]
        leaders = np.take_along_axis(leaders, best, 1)
        sizes = np.take_along_axis(sizes, best, 1)
        start = part.stop
    found = []
    for members, own, total in zip(leaders, sizes, totals, strict=True):
        order = np.lexsort((members, -own))
        members = members[order]
        own = own[order]
        # A row that holds little beside the first is not part of the cause.
        taken = (np.cumsum(counts[members]) <= handful) & (own >= 0.05 * own[0])
        found.append(np.sort(members[taken]) if own[taken] @ counts[members[taken]] > _HELD * total else members[:0])
    return found
