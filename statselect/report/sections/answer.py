"""The first screen, for a reader with no statistics: what is predicted, how well, by what, and what to beware of."""

from collections.abc import Iterator

import pandas as pd

from statselect.design.terms.encoder import MISSING_LEVEL
from statselect.errors import counted
from statselect.report.context import Context, optional
from statselect.report.document import Block, Folded, Paragraph, Points, attempt
from statselect.report.effect_words import what_a_gap_does, what_it_does
from statselect.report.sections.accuracy import accuracy, in_words
from statselect.report.sections.cautions import cautions
from statselect.report.tables import table
from statselect.report.words import percent, plain, sentences, shortened, term_names
from statselect.statistics.contrasts import gap_contrast
from statselect.statistics.statements import statements
from statselect.statistics.summary import headline

_MOST_WARNINGS = 3
_MOST_VARIABLES = 5


def answer(context: Context) -> Iterator[Block]:
    found = attempt("The error on new rows", accuracy(context, _purpose(context)))
    if optional(lambda: context.validation) is None:
        yield Paragraph(_purpose(context), "lead")
    yield from found
    if context.test is not None:
        yield Paragraph(in_words(context, context.test, context.test.description))
    yield from attempt("What matters most", _leading(context))
    warnings = list(dict.fromkeys(shortened(plain(text), 600) for text in cautions(context)))
    if warnings:
        yield Points(warnings[:_MOST_WARNINGS], "Beware", "warning")
    if rest := warnings[_MOST_WARNINGS:]:
        yield Folded(f"{counted(len(rest), 'more thing')} to beware of", [Points(rest, role="warning")])
    yield Paragraph(_how(context), "note")


def _purpose(context: Context) -> str:
    fit = context.fit
    predicted = context.scale.predicted
    if context.family.has_times and fit.variables:
        predicted = "how soon the event comes,"
    if fit.variables:
        source = term_names(fit.variables) if len(fit.variables) <= 3 else counted(len(fit.variables), "variable")
        offsets = term_names(each.label for each in context.design.formula.offsets)
        beside = f", with the offset {offsets}" if context.design.formula.offsets else ""
        return f"The model predicts {predicted} from {source}{beside}."
    opening = "No variable earned a place, so the model" if context.searched else "The model"
    if context.design.formula.offsets:
        return f"{opening} predicts {predicted} from its offset alone."
    return f"{opening} gives every row the same prediction."


def _leading(context: Context) -> Iterator[Block]:
    if not context.fit.variables:
        return
    every = statements(context.analysis)
    ranked = _with_twins_together(every[~every["few_rows"]], context)
    if ranked.empty:
        return
    shown = ranked.head(_MOST_VARIABLES)
    has_shares = len(every) > 1
    columns = {
        "Variable": shown["names"],
        "Share": [percent(share, 1) for share in shown["share"]] if has_shares else [],
        "What it does": shown["text"],
    }
    has_intervals = shown["text"].str.contains("(", regex=False).any() and not context.shrunk
    ignoring = ", which ignore the search" if context.searched else ""
    unranked = every.index[every["few_rows"]]
    note = sentences(
        f"Share is how much of the {context.scale.explained} it explains in the fitted rows." if has_shares else "",
        "Effects hold the other variables fixed, and need not be causes." if len(every) > 1 else "",
        "An effect need not be a cause." if len(every) == 1 else "",
        f"Brackets give 95% intervals{ignoring}." if has_intervals else "",
        f"Not ranked, as resting on a few rows: {term_names(unranked, 4)}." if len(unranked) else "",
    )
    yield table("What matters most", columns, ["What it does"], note=note)


def _with_twins_together(ranked: pd.DataFrame, context: Context) -> pd.DataFrame:
    """A row for each variable, or for each set of near-duplicates, with its `names`, `share` and `text`."""
    rows = []
    done = set[str]()
    for statement in ranked.itertuples():
        if statement.Index in done:
            continue
        group = [name for name in ranked.index if name == statement.Index or name in statement.twins]
        done.update(group)
        text = what_it_does(statement, context.scale)
        if statement.value != MISSING_LEVEL and (gap := gap_contrast(context.analysis, statement.Index)) is not None:
            text = sentences(text, what_a_gap_does(gap, context.scale))
        if len(group) > 1:
            text = "These nearly duplicate each other, so the data cannot say what each does alone."
        elif len(statement.twins):
            text = f"It nearly duplicates {term_names(statement.twins, 3)}, so the data cannot say what it does alone."
        rows.append((term_names(group, 5), ranked["share"][group].sum(), text))
    return pd.DataFrame(rows, columns=["names", "share", "text"]).sort_values("share", ascending=False, kind="stable")


def _how(context: Context) -> str:
    found = optional(lambda: context.validation)
    proved = context.searched and context.search.optimal and not context.by_hand
    repeated = ", with the whole search repeated without the rows held out" if context.searched else ""
    return sentences(
        headline(context.analysis),
        "It is proved the best by that rule." if proved else "",
        f"Its accuracy was measured by {found.description}{repeated}." if found else "",
    )
