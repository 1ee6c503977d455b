"""Charts with a row for each term or column."""

import numpy as np
from matplotlib.figure import Figure

from statselect.report.charts.canvas import (
    BLUE,
    GREY,
    MOST_ROWS,
    ORANGE,
    PALE,
    Ruler,
    add_legend,
    bars,
    named_rows,
)
from statselect.report.charts.points import largest
from statselect.report.coefficient_table import column_label
from statselect.report.context import RESAMPLES, Context
from statselect.report.document import Chart, NotApplicable
from statselect.report.words import names, number, percent, sentences, shortened

_MOST_EFFECTS = 26
_MOST_FREQUENCIES = 45


def first_of(shown: int, total: int, what: str) -> str:
    return f"It shows {shown:,} of the {total:,} {what}." * (shown < total)


def column_title(context: Context, column: int) -> str:
    design = context.design
    term, name = design.term_labels[design.layout.blocks.owner[column]], design.column_names[column]
    level = column_label(term, name)
    return name if level == name else f"{shortened(term, 24)}: {level}"


def importance(context: Context) -> Chart:
    if not context.result.terms:
        raise NotApplicable("The model has no terms.")
    values, subset = context.importance.head(MOST_ROWS), context.method.refits
    if subset:
        uncentred = "uncentred " * (context.scale.least_squares and not context.design.formula.intercept)
        label = f"Fall in {uncentred}{context.scale.explained.replace('Dev', 'dev')} without the term"
        meaning = "What the fit loses if each term alone is removed. Terms that overlap each count for little."
    else:
        label = "Spread of the term's contribution"
        meaning = "The standard deviation of each term's part of the prediction, over that of the response."

    def draw(figure: Figure) -> None:
        axes = named_rows(figure, list(values.index), Ruler(label, 0, 1.05 * values.max() or 1, intervals=5))
        bars(axes, np.arange(len(values)), 0, values, BLUE)

    caption = sentences(meaning, first_of(len(values), len(context.importance), "terms"))
    return Chart("Importance", caption, f"Bars of each term's importance, led by {names(values.index[:3])}.", draw)


def effects(context: Context) -> Chart:
    table = context.coefficients
    ranked = table.iloc[largest(table["standardised"].abs().to_numpy(), len(table))]
    # A level's effect is only as meaningful as its reference, so terms of one column lead and factors take turns.
    by_term = ranked.groupby("term", sort=False)["column"]
    several, turn = by_term.transform("size").to_numpy() > 1, by_term.cumcount().to_numpy()
    kept = np.sort(np.argsort(turn, kind="stable")[:_MOST_EFFECTS])
    shown, singles = ranked.iloc[kept[np.argsort(several[kept], kind="stable")]], int((~several[kept]).sum())
    if shown.empty:
        raise NotApplicable("The model has no finite slopes.")
    labels = [column_title(context, column) for column in shown["column"]]
    low, high = (shown[end].to_numpy() * context.standardisers[shown["column"]] for end in ("conf_low", "conf_high"))
    unit = f"log {context.family.words.ratio}" if context.family.words.ratio else "standard deviations of the response"

    def draw(figure: Figure) -> None:
        ruler = Ruler.around("Standardised effect", shown["standardised"], low, high, 0)
        axes, rows = named_rows(figure, labels, ruler), np.arange(len(shown))
        axes.axvline(0, color=GREY, linewidth=0.8)
        if 0 < singles < len(shown):
            axes.axhline(singles - 0.5, color=PALE, linewidth=0.8, linestyle="--")
        if context.method.refits:
            axes.hlines(rows, low, high, BLUE)
        axes.plot(shown["standardised"], rows, "o", color=BLUE, markersize=3.2)

    caption = sentences(
        f"The effect of one standard deviation of each column, as {'a' if context.family.words.ratio else 'a number of'}",
        f"{unit}{', with its 95% interval' * context.method.refits}.",
        "The intervals ignore the selection." * (context.method.refits and context.searched),
        "Terms of several columns are below the dashed line; a level is measured against its reference."
        * (0 < singles < len(shown)),
        first_of(len(shown), len(ranked), "columns" + ", taking each term's largest first" * bool(several.any())),
        "Infinite estimates, which separation causes, are left out." * (len(ranked) < len(table)),
    )
    alt = f"Standardised effects. The first is {names(labels[:1])}, at {number(shown['standardised'].iloc[0], 2)}."
    return Chart("Standardised effects", caption, alt, draw)


def stability(context: Context) -> Chart:
    table = context.stability
    if not table["frequency"].any():
        raise NotApplicable("No subsample chose a term.")
    # The chosen terms have the first claim on the room, however rarely they recur.
    shown = table.sort_values(["chosen", "frequency"], ascending=False, kind="stable").head(_MOST_FREQUENCIES)
    if len(table) > MOST_ROWS:
        shown = shown[shown["chosen"] | (shown["frequency"] >= 0.05) | (np.arange(len(shown)) < 10)]
    shown = shown.sort_values("frequency", ascending=False, kind="stable")

    def draw(figure: Figure) -> None:
        axes = named_rows(figure, list(shown.index), Ruler("Subsamples that chose it", 0, 1, percent=True), True)
        for chosen, colour, label in ((True, BLUE, "In the model"), (False, PALE, "Left out")):
            rows = np.flatnonzero(shown["chosen"] == chosen)
            bars(axes, rows, 0, shown["frequency"].iloc[rows], colour, label)
        axes.axvline(0.5, color=GREY, linewidth=0.8, linestyle="--")
        add_legend(axes)

    crowded = table["chosen"].sum() >= _MOST_FREQUENCIES
    which = "the commonest of the chosen terms" if crowded else "the chosen terms, and the commonest of the others"
    caption = sentences(
        f"How often each term was chosen in {RESAMPLES} subsamples. The dashed line marks one half.",
        first_of(len(shown), len(table), f"candidates: {which}"),
    )
    alt = f"Bars of selection frequency, led by {names(shown.index[:1])} at {percent(shown['frequency'].iloc[0])}."
    return Chart("Selection frequency", caption, alt, draw)


def loadings(context: Context) -> Chart:
    if context.outcome.path.loadings is None or context.result.loadings.empty:
        raise NotApplicable("Only pcr and pls have loadings.")
    table = context.result.loadings.iloc[:, :2]
    rows = largest(table.abs().max(axis=1).to_numpy(), 20)
    columns = context.outcome.path.loadings[0]
    shown, labels = table.iloc[rows], [column_title(context, columns[row]) for row in rows]

    def draw(figure: Figure) -> None:
        axes = named_rows(figure, labels, Ruler.around("Loading", shown, 0), legend=True)
        axes.axvline(0, color=GREY, linewidth=0.8)
        for component, colour, marker in zip(shown, (BLUE, ORANGE), "oD", strict=False):
            axes.plot(shown[component], range(len(shown)), marker, color=colour, label=f"Component {component}")
        add_legend(axes)

    caption = sentences(
        "How much of each standardised column the leading components hold.",
        first_of(len(shown), len(table), "columns, the largest first"),
    )
    return Chart("Loadings", caption, f"Loadings on the leading components, largest for {names(labels[:3])}.", draw)
