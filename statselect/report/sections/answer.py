"""The first screen: which terms, how well they predict, and what to beware of."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from statselect.errors import counted
from statselect.report.document import Block, KeyFigures, Paragraph, Points, attempt
from statselect.report.scales import roc_curve, without_rounding
from statselect.report.subject import Subject, optional
from statselect.report.words import fixed, names, number, percent, sentences, shortened
from statselect.selection.summary import headline

_MOST_WARNINGS = 3
_MOST_TERMS = 30
# A held-out error this many times the training error deserves a warning.
_OPTIMISTIC = 1.5
_HIGH_VIF = 10


def answer(subject: Subject) -> Iterator[Block]:
    proved = subject.result.optimal and subject.search.procedure.size is None
    yield Paragraph(sentences(headline(subject.search), "It is proved the best by that rule." * bool(proved)), "lead")
    yield from attempt("The error on new rows", _accuracy(subject))
    yield Paragraph(_terms(subject))
    if warnings := list(islice(_warnings(subject), _MOST_WARNINGS)):
        yield Points(warnings, "Beware", "warning")


def _terms(subject: Subject) -> str:
    result, ranked = subject.result, subject.importance.index
    if not result.terms:
        reason = "No term earned a place, so the" if subject.searched else "The"
        guess = "the same for every row" if subject.design.formula.intercept else "from no column"
        return f"{reason} model predicts {'from its offset alone' if subject.design.formula.offsets else guess}."
    if len(ranked) == 1:
        return sentences(f"The only term is {names(ranked)}.", _directions(subject))
    return sentences(f"From most to least important, the terms are {names(ranked, _MOST_TERMS)}.", _directions(subject))


def _directions(subject: Subject) -> str:
    """The sign of each leading term that is a plain number, and whose column no other chosen term uses."""
    design, table = subject.design, subject.coefficients
    variables = [each for term in np.flatnonzero(subject.outcome.terms) for each in design.formula.terms[term]]
    used = [name for each in variables for name in each.columns]
    rising: dict[bool, list[str]] = {True: [], False: []}
    for label in subject.importance.index[:5]:
        estimate = table["estimate"][(table["term"] == label) & (table.index == label)]
        if used.count(label) == 1 and len(estimate) == 1 and np.isfinite(estimate.iloc[0]):
            rising[bool(estimate.iloc[0] > 0)].append(label)
    clauses = [f"{'rises' if up else 'falls'} with {names(labels)}" for up, labels in rising.items() if labels]
    what = f"the chance that {subject.scale.outcome} is {subject.result.event}" if subject.result.event else None
    held = "Other terms being equal, " if len(subject.result.terms) > 1 else "In the model, "
    return f"{held}{what or subject.scale.outcome} {', and '.join(clauses)}." if clauses else ""


def _accuracy(subject: Subject) -> Iterator[Block]:
    validation, scale, result = subject.validation, subject.scale, subject.result
    error, baseline = float(without_rounding(validation.error, validation)), validation.baseline_error
    count = (
        f"{len(result.terms):,} of {len(subject.design.term_labels):,}"
        if subject.searched
        else f"{len(result.terms):,}"
    )
    figures = [(count, "terms in the model")]
    if scale.least_squares:
        figures += [
            (scale.typical(error), "typical error on new rows"),
            (scale.typical(baseline), "error of guessing the mean"),
        ]
        text = (
            f"On rows that it has not seen, the model misses {scale.outcome} by about {scale.typical(error)}; "
            f"guessing the mean misses by {scale.typical(baseline)}."
        )
    else:
        figures += [(number(error), "held-out deviance per row"), (number(baseline), "deviance of guessing the mean")]
        text = sentences(
            _classification(subject) if result.event else _counts(subject),
            f"Its mean deviance there is {number(error)}, against {number(baseline)} for guessing the mean.",
        )
    explained = "variation" if scale.least_squares else "deviance"
    share = "none" if not validation.r2 > 0 else percent(validation.r2, 1 if 0.995 <= validation.r2 < 1 else 0)
    yield KeyFigures([*figures, (share, f"of the {explained} explained on new rows")])
    repeated = ", with the whole search repeated without the rows held out" * subject.searched
    yield Paragraph(f"{text} These figures come from {validation.description}{repeated}.")


def _classification(subject: Subject) -> str:
    rows = subject.held_out
    right = np.average((rows["prediction"] > 0.5) == rows["actual"], weights=rows["weight"])
    rate, area = np.average(rows["actual"], weights=rows["weight"]), roc_curve(rows)[2]
    return (
        f"The model gives the probability that {subject.scale.outcome} is {shortened(str(subject.result.event), 60)}. "
        f"On rows that it has not seen, its likelier outcome is right {percent(right)} of the time"
        f"{f' (AUC {fixed(area)})' if np.isfinite(area) else ''}; "
        f"always guessing the commoner outcome is right {percent(max(rate, 1 - rate))} of the time."
    )


def _counts(subject: Subject) -> str:
    rows = subject.held_out
    miss = np.sqrt(np.average((rows["actual"] - rows["prediction"]) ** 2, weights=rows["weight"]))
    return (
        f"On rows that it has not seen, the model misses {subject.scale.outcome} by about {number(miss)}, "
        f"where the mean count is {number(np.average(rows['actual'], weights=rows['weight']))}."
    )


def _warnings(subject: Subject) -> Iterator[str]:
    """The gravest first. Nothing is computed for a section that was left out."""
    result, validation = subject.result, optional(lambda: subject.validation)
    if validation and result.terms and not validation.r2 > 0:
        yield "On new rows the model does no better than guessing the mean, so its terms may be chance findings."
    serious = [notice for notice in result.notices if notice.serious]
    # What is wrong with the fit outranks what was done to the data.
    serious.sort(key=lambda notice: notice in subject.design.notices)
    yield from (shortened(notice.text, 500) for notice in serious)
    if not result.terms or subject.exact:
        return
    if validation and subject.scale.least_squares and validation.error > _OPTIMISTIC * validation.training_error:
        yield (
            f"The model looks better on its own rows, with an error of {subject.scale.typical(validation.training_error)}"
            f", than it is on new ones. Quote {subject.scale.typical(validation.error)}."
        )
    yield from _doubtful_terms(subject)
    if subject.method.subset and len(inflated := subject.vif[subject.vif > _HIGH_VIF].sort_values(ascending=False)):
        yield f"Other terms nearly duplicate {names(inflated.index, 4)}, so their separate effects are hard to tell."
    if "residuals" in subject.sections and (distances := subject.influence["cooks_distance"]).max() > 1:
        row = names([distances.index[np.nanargmax(distances)]])
        yield f"Row {row} alone moves the estimates a great deal (Cook's distance {number(distances.max())}). Check it."
    yield from (notice.text for notice in result.notices if notice.kind in ("rows", "imputed") and not notice.serious)


def _doubtful_terms(subject: Subject) -> Iterator[str]:
    chosen = counted(len(subject.result.terms), "term")
    table = optional(lambda: subject.stability) if "stability" in subject.sections else None
    if table is not None and len(rare := table[table["chosen"] & (table["frequency"] < 0.5)]):
        yield (
            f"With other rows the choice would differ: {len(rare):,} of the {chosen} "
            f"{'was' if len(rare) == 1 else 'were'} chosen in under half of the subsamples "
            f"({names(rare.sort_values('frequency', kind='stable').index, 4)})."
        )
    adjusted = optional(lambda: subject.adjusted) if "coefficients" in subject.sections else None
    if adjusted is not None and (confirmed := adjusted[adjusted <= 0.05]).size < adjusted.size:
        yield (
            f"Once the search is allowed for, {f'only {len(confirmed):,}' if len(confirmed) else 'none'} of the {chosen} "
            f"{'are' if len(confirmed) > 1 else 'is'} significant at 5%"
            f"{f' ({names(confirmed.index)})' if 0 < len(confirmed) < 5 else ''}. "
            "The model may predict well without each term being a real effect."
        )
