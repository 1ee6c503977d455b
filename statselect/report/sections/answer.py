"""The first screen: which terms, how well they predict, and what to beware of."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from statselect.errors import counted
from statselect.report.context import Context, optional
from statselect.report.document import Block, KeyFigures, Paragraph, Points, attempt
from statselect.report.scales import roc_curve, without_rounding
from statselect.report.words import fixed, names, number, percent, sentences, shortened
from statselect.statistics.summary import headline
from statselect.statistics.validation import Validation

_Figures = list[tuple[str, str]]
_MOST_WARNINGS = 3
_MOST_TERMS = 30
# A held-out error this many times the training error deserves a warning.
_OPTIMISTIC = 1.5
_HIGH_VIF = 10
_FEW_HELD_OUT = 200
_FEW_TO_SPLIT = 30
# While this share of the rows is used, those dropped are left to the data section.
_NEARLY_ALL = 0.95


def answer(context: Context) -> Iterator[Block]:
    proved = context.result.optimal and not context.by_hand
    yield Paragraph(sentences(headline(context.analysis), "It is proved the best by that rule." * bool(proved)), "lead")
    yield from attempt("The error on new rows", _accuracy(context))
    yield Paragraph(_terms(context))
    if warnings := list(islice(_warnings(context), _MOST_WARNINGS)):
        yield Points(warnings, "Beware", "warning")


def _terms(context: Context) -> str:
    result, ranked = context.result, context.importance.index
    if not result.terms:
        reason = "No term earned a place, so the" if context.searched else "The"
        guess = "the same for every row" if context.design.formula.intercept else "from no column"
        return f"{reason} model predicts {'from its offset alone' if context.design.formula.offsets else guess}."
    if len(ranked) == 1:
        return sentences(f"The only term is {names(ranked)}.", _directions(context))
    return sentences(f"From most to least important, the terms are {names(ranked, _MOST_TERMS)}.", _directions(context))


def _directions(context: Context) -> str:
    """The sign of each leading term that is a plain number, used by no other term, with an interval clear of zero."""
    design, table = context.design, context.coefficients
    variables = [each for term in np.flatnonzero(context.outcome.terms) for each in design.formula.terms[term]]
    used = [name for each in variables for name in each.columns]
    plain = table[(table["term"] == table.index) & ~(table["conf_low"] * table["conf_high"] <= 0)]["estimate"].dropna()
    leading = [label for label in context.importance.index[:10] if label in plain and used.count(label) == 1][:5]
    rising = {up: [label for label in leading if (plain[label] > 0) == up] for up in (True, False)}
    clauses = [f"{'rises' if up else 'falls'} with {names(labels)}" for up, labels in rising.items() if labels]
    what = f"the chance that {context.scale.outcome} is {context.result.event}" if context.result.event else None
    held = "Other terms being equal, " if len(context.result.terms) > 1 else "In the model, "
    return f"{held}{what or context.scale.outcome} {', and '.join(clauses)}." if clauses else ""


def _accuracy(context: Context) -> Iterator[Block]:
    result, validation = context.result, context.validation
    describe = _errors if context.scale.least_squares else _counts if result.event is None else _classification
    figures, text = describe(context)
    count = f"{len(result.terms):,}" + f" of {len(context.design.term_labels):,}" * context.selects
    yield KeyFigures([(count, f"term{'s' * (count != '1')} in the model"), *figures])
    repeated = ", with the whole search repeated without the rows held out" * context.searched
    yield Paragraph(f"{text} These figures come from {validation.description}{repeated}.")


def _errors(context: Context) -> tuple[_Figures, str]:
    validation, scale = context.validation, context.scale
    error = scale.typical(float(without_rounding(validation.error, validation)))
    baseline = scale.typical(validation.baseline_error)
    figures = [
        (error, "typical error on new rows"),
        (baseline, f"error of {scale.guess}"),
        (_explained(validation), "of held-out variation explained"),
    ]
    exact = not without_rounding(validation.error, validation)
    miss = f"predicts {scale.outcome} exactly" if exact else f"misses {scale.outcome} by about {error}"
    return figures, f"On rows that it has not seen, the model {miss}; {scale.guess} misses by {baseline}."


def _classification(context: Context) -> tuple[_Figures, str]:
    rows = context.held_out
    right = percent(np.average((rows["prediction"] > 0.5) == rows["actual"], weights=rows["weight"]))
    rate = np.average(rows["actual"], weights=rows["weight"])
    guess = percent(max(rate, 1 - rate))
    figures = [
        (right, "right on new rows"),
        (guess, "right by always guessing"),
        (fixed(roc_curve(rows)[2]), "AUC, where chance is 0.5"),
    ]
    return figures, (
        f"The model gives the probability that {context.scale.outcome} is {names([context.result.event])}. "
        f"On rows that it has not seen, its likelier outcome is right {right} of the time; always guessing the "
        f"commoner outcome is right {guess} of the time. {_deviances(context)}"
    )


def _counts(context: Context) -> tuple[_Figures, str]:
    rows, validation = context.held_out, context.validation
    miss = number(np.sqrt(np.average((rows["actual"] - rows["prediction"]) ** 2, weights=rows["weight"])))
    mean = number(np.average(rows["actual"], weights=rows["weight"]))
    figures = [
        (miss, "typical error on new rows"),
        (mean, "mean count"),
        (_explained(validation), "of held-out deviance explained"),
    ]
    return figures, (
        f"On rows that it has not seen, the model misses {context.scale.outcome} by about {miss}, where the mean "
        f"count is {mean}. {_deviances(context)}"
    )


def _explained(validation: Validation) -> str:
    return percent(validation.r2, int(0.995 <= validation.r2 < 1)) if validation.r2 > 0 else "none"


def _deviances(context: Context) -> str:
    error, baseline = number(context.validation.error), number(context.validation.baseline_error)
    return f"Its mean deviance on those rows is {error}, against {baseline} for {context.scale.guess}."


def _warnings(context: Context) -> Iterator[str]:
    """The gravest first. Nothing is computed for a section that was left out."""
    result, validation = context.result, optional(lambda: context.validation)
    if validation and result.terms and not validation.r2 > 0:
        yield f"On new rows the model does no better than {context.scale.guess}, so its terms may be chance findings."
    serious = [notice for notice in result.notices if notice.serious]
    # What is wrong with the fit outranks what was done to the data.
    serious.sort(key=lambda notice: notice in context.design.notices)
    yield from (shortened(notice.text, 500) for notice in serious)
    if not result.terms or context.exact:
        return
    if validation and context.scale.least_squares and validation.error > _OPTIMISTIC * validation.training_error:
        own, new = map(context.scale.typical, (validation.training_error, validation.error))
        yield f"The model's error is {own} on the rows that fitted it, but {new} on new ones. Quote the second."
    yield from _doubtful_error(context) if validation else ()
    yield from (notice.text for notice in result.notices if notice.kind == "imputed" and not notice.serious)
    yield from _doubtful_terms(context)
    # Without an intercept, unrelated columns have a high VIF merely because their means are not zero.
    centred = context.method.refits and context.design.formula.intercept
    if centred and len(inflated := context.vif[context.vif > _HIGH_VIF].sort_values(ascending=False)):
        yield f"Other terms nearly duplicate {names(inflated.index, 4)}, so their separate effects are hard to tell."
    influence = optional(lambda: context.influence) if "residuals" in context.sections else None
    if influence is not None and (distances := influence["cooks_distance"]).max() > 1:
        row = names([distances.index[np.nanargmax(distances)]])
        yield f"Row {row} alone moves the estimates a great deal (Cook's distance {number(distances.max())}). Check it."
    if result.n_rows < _NEARLY_ALL * context.design.n_data_rows:
        yield from (notice.text for notice in result.notices if notice.kind == "rows" and not notice.serious)


def _doubtful_error(context: Context) -> Iterator[str]:
    folds, path, row = context.validation.folds, context.outcome.path, context.outcome.row
    if len(folds) == 1 and (rows := int(folds["rows"].sum())) < _FEW_HELD_OUT:
        yield f"The error rests on one set of {counted(rows, 'held-out row')}. Another could give a very different one."
    if context.by_hand:
        yield f"Step {row:,} was picked by hand. If these rows guided that choice, the error on new rows may be larger."
    if len(path) > 1:
        best = context.cv_choices[0]
        own, least = (context.curve.loc[step] for step in path.rows_at(path.size[[row, best]]))
        if own["error"] > _OPTIMISTIC * least["error"] + least["std_error"]:
            yield (
                f"Another size of model may predict much better: the held-out {context.scale.loss} is "
                f"{number(least['error'])} at step {best:,}, against {number(own['error'])} at the chosen size."
            )


def _doubtful_terms(context: Context) -> Iterator[str]:
    chosen = counted(len(context.result.terms), "term")
    table = optional(lambda: context.stability) if "stability" in context.sections else None
    if table is not None and len(rare := table[table["chosen"] & (table["frequency"] < 0.5)]):
        which = names((term for term in context.importance.index if term in rare.index), 4)
        verb = "was" if len(rare) == 1 else "were"
        yield f"Other rows would give other terms: {which} {verb} chosen in under half of the subsamples."
    adjusted = optional(lambda: context.adjusted) if "coefficients" in context.sections else None
    if adjusted is not None and (confirmed := adjusted[adjusted <= 0.05]).size < adjusted.size:
        count = f"only {len(confirmed):,}" if len(confirmed) else "none"
        verb, which = "are" if len(confirmed) > 1 else "is", f" ({names(confirmed.index)})" * (0 < len(confirmed) < 5)
        finding = "the term is not" if len(adjusted) == 1 else f"{count} of the {chosen} {verb}"
        yield (
            f"Once the search is allowed for, {finding} significant at 5%{which}. "
            + (
                "With so few rows, this test misses even strong effects."
                if context.result.n_rows < _FEW_TO_SPLIT
                else "A model can predict well without each term being a real effect."
            )
        )
