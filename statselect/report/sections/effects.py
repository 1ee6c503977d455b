"""What each variable does to the prediction, in its own units."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from statselect.report.charts import SELECTION_CHARTS, charts, charts_by_variable
from statselect.report.coefficient_table import FEW_ROWS
from statselect.report.context import Context
from statselect.report.document import Block, Paragraph, Table
from statselect.report.effect_words import value_text
from statselect.report.sections.sensitivity import adjustments
from statselect.report.tables import folded_if_long, table
from statselect.report.words import ABSENT, apart, first_of, number, percent_change, plain, sentences, term_names, whole
from statselect.statistics.contrasts import contrasts_with_cases
from statselect.statistics.statements import statements
from statselect.statistics.summary import MANY_LEVELS

_MOST_CURVES = 6


def effects(context: Context) -> Iterator[Block]:
    if not context.fit.variables:
        return
    ranked = statements(context.analysis)
    sound = ranked[~ranked["few_rows"]]
    drawn = [name for name, twins in sound["twins"].items() if not len(twins)][:_MOST_CURVES]
    yield Paragraph(sentences(*_reading(context, ranked, drawn)))
    yield from charts(SELECTION_CHARTS, context, "importance") if len(sound) > 1 else []
    yield from charts_by_variable(context, "effect", drawn)
    yield folded_if_long(_contrasts(context, ranked))
    yield from adjustments(context)


def _reading(context: Context, ranked: pd.DataFrame, drawn: list[str]) -> Iterator[str]:
    scale = context.scale
    if drawn:
        undone = ", before it undoes their logarithm" if scale.logarithm else ""
        yield f"An effect chart sets one variable to each value in every row, and averages the predictions{undone}."
    if drawn and context.family.has_times:
        yield "Relative hazards average more than 1, so read a curve's rise or fall and not its height."
    if drawn and not context.shrunk:
        yield f"Bands and lines are 95% intervals{', which ignore the search' if context.searched else ''}."
    if any(map(len, ranked["twins"])):
        yield "Variables that nearly duplicate each other get no chart or contrast: the data barely show them apart."
    if len(drawn) < len(ranked):
        yield 'fit.plot("effect", variable) draws any variable.'
    yield context.sampling_note


def _contrasts(context: Context, ranked: pd.DataFrame) -> Table:
    order = list(ranked.index)
    every = contrasts_with_cases(context.analysis)
    groups = dict(list(every.groupby("variable", sort=False)))
    is_ratio = (every["scale"] == "ratio").any()
    rows = []
    listed = []
    for name in (name for name in order if name in groups):
        if twins := ranked["twins"][name]:
            rows.append([plain(name), f"moves with {term_names(twins, 3)}", "", "", "", "", ""])
            continue
        if len(groups[name]) >= MANY_LEVELS:
            many = "levels" if ranked["kind"][name] == "levels" else "values compared"
            rows.append([plain(name), f"{len(groups[name]) + 1:,} {many}", "", "", "", "", ""])
            continue
        listed.append(name)
        for place, row in enumerate(groups[name].itertuples()):
            cases = whole(row.cases) if np.isfinite(row.cases) else ""
            named = [plain(name) if place == 0 else "", value_text(row.value), value_text(row.against), cases]
            rows.append(named + _sizes(context, [row.estimate, row.low, row.high], is_ratio))
    shown = every[every["variable"].isin(listed)]
    scale = context.scale
    effect = (scale.words.ratio or "change").capitalize() if is_ratio else "Difference"
    titles = ["Variable", "Value", "Against", "Cases", effect, "95% low", "95% high"]
    columns = {title: [row[place] for row in rows] for place, title in enumerate(titles)}
    note = sentences(
        "" if scale.words.ratio else f"Each is a {effect.lower()} in {scale.changed}.",
        "A number's upper quartile is set against its lower one, and each level against the commonest.",
        "The effects are averaged over the rows, with the other variables as they are." if len(order) > 1 else "",
        f"A level with under {FEW_ROWS} cases says little beyond those cases."
        if (shown["cases"] < FEW_ROWS).any()
        else "",
        "Where a contrast and its interval show exactly no difference, the formula treats the two values alike."
        if ((shown["low"] == shown["high"]) & (shown["estimate"] == float(is_ratio))).any()
        else "",
        "A dash is a contrast that these rows cannot estimate." if shown["estimate"].isna().any() else "",
        first_of(len(order), len(context.fit.variables), "variables"),
        "fit.contrasts() has every one." if len(shown) < len(every) else "",
    )
    return table("The effect of each variable", columns, ["Value", "Against"], note=note)


def _sizes(context: Context, values: list[float], is_ratio: bool) -> list[str]:
    if np.isnan(values[0]):
        return [ABSENT, "", ""]
    known = values[:1] if context.shrunk or context.exact else values
    if is_ratio and not context.scale.words.ratio:
        texts = [percent_change(value) for value in known]
    else:
        texts = apart(known) if np.isfinite(known).all() else [number(value) for value in known]
    return texts + [""] * (3 - len(texts))
