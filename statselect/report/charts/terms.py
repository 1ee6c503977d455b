"""Charts with a row for each term or column."""

import numpy as np
from matplotlib.figure import Figure

from statselect.design.design import Design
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
from statselect.report.context import Context
from statselect.report.document import Chart, NotApplicable
from statselect.report.words import first_of, names, number, percent, plain, sentences, shortened, term_names
from statselect.statistics import path_table
from statselect.statistics.importance import importance as shares
from statselect.statistics.standardised import standardised
from statselect.statistics.statements import statements

_MOST_VARIABLES = 15
_MOST_EFFECTS = 26
_MOST_FREQUENCIES = 45


def column_title(design: Design, column: int) -> str:
    term = design.term_labels[design.layout.blocks.owner[column]]
    name = design.column_names[column]
    if not name.startswith(f"{term}["):
        return plain(name)
    return f"{shortened(plain(term), 24)}: {column_label(term, name)}"


def importance(context: Context) -> Chart:
    if not context.fit.labels:
        raise NotApplicable("The model has no terms.")
    every = statements(context.analysis)
    ranked = every["share"][~every["few_rows"]]
    if ranked.empty:
        raise NotApplicable("Every variable of the model rests on a few rows.")
    shown = ranked.head(_MOST_VARIABLES)

    def draw(figure: Figure) -> None:
        top = 1.05 * shown.max() if shown.max() > 0 else 1
        ruler = Ruler("Share explained", min(0, shown.min()), top, percent=True, intervals=5)
        bars(named_rows(figure, list(map(plain, shown.index)), ruler), np.arange(len(shown)), 0, shown, BLUE)

    total = shares(context.analysis)["share"].sum()
    unranked = every.index[every["few_rows"]]
    caption = sentences(
        f"The model explains {percent(total, 1)} of the {context.scale.explained} in the rows that fitted it.",
        "Each bar is a variable's part of that: its gain, averaged over the orders in which the variables could enter",
        "(its Shapley share). Variables that overlap split what they have in common.",
        first_of(len(shown), len(context.fit.variables), "variables"),
        f"Left out, as resting on a few rows: {term_names(unranked, 4)}." if len(unranked) else "",
    )
    return Chart("Importance", caption, f"Bars of importance, led by {term_names(shown.index[:3])}.", draw)


def effects(context: Context) -> Chart:
    table = standardised(context.analysis)
    ranked = table.iloc[largest(table["estimate"].abs().to_numpy(), len(table))]
    # A level's effect is only as meaningful as its reference, so terms of one column lead and factors take turns.
    by_term = ranked.groupby("term", sort=False)["column"]
    several = by_term.transform("size").to_numpy() > 1
    kept = np.sort(np.argsort(by_term.cumcount().to_numpy(), kind="stable")[:_MOST_EFFECTS])
    shown = ranked.iloc[kept[np.argsort(several[kept], kind="stable")]]
    singles = int((~several[kept]).sum())
    if shown.empty:
        raise NotApplicable("The model has no finite slopes.")
    labels = [column_title(context.design, column) for column in shown["column"]]

    def draw(figure: Figure) -> None:
        ruler = Ruler.around("Standardised effect", shown[["estimate", "conf_low", "conf_high"]], 0)
        axes = named_rows(figure, labels, ruler)
        rows = np.arange(len(shown))
        axes.axvline(0, color=GREY, linewidth=0.8)
        if 0 < singles < len(shown):
            axes.axhline(singles - 0.5, color=PALE, linewidth=0.8, linestyle="--")
        if not context.shrunk:
            axes.hlines(rows, shown["conf_low"], shown["conf_high"], BLUE)
        axes.plot(shown["estimate"], rows, "o", color=BLUE, markersize=3.2)

    caption = sentences(
        "The effect of one standard deviation of each column.", first_of(len(shown), len(ranked), "columns")
    )
    alt = f"Standardised effects. The first is {names(labels[:1])}, at {number(shown['estimate'].iloc[0], 2)}."
    return Chart("Standardised effects", caption, alt, draw)


def stability(context: Context) -> Chart:
    table = context.stability.drop(list(context.kept), errors="ignore")
    if not table["frequency"].any():
        raise NotApplicable("No subsample chose a term that it was free to leave out.")
    # The chosen terms have the first claim on the room, however rarely they recur.
    crowded = int(table["chosen"].sum()) >= _MOST_FREQUENCIES
    shown = table.sort_values(["chosen", "frequency"], ascending=[False, crowded], kind="stable").head(
        _MOST_FREQUENCIES
    )
    if len(table) > MOST_ROWS:
        shown = shown[shown["chosen"] | (shown["frequency"] >= 0.05) | (np.arange(len(shown)) < 10)]
    shown = shown.sort_values("frequency", ascending=False, kind="stable")

    def draw(figure: Figure) -> None:
        axes = named_rows(
            figure, list(map(plain, shown.index)), Ruler("Subsamples that chose it", 0, 1, percent=True), True
        )
        for chosen, colour, label in ((True, BLUE, "In the model"), (False, PALE, "Left out")):
            rows = np.flatnonzero(shown["chosen"] == chosen)
            bars(axes, rows, 0, shown["frequency"].iloc[rows], colour, label)
        axes.axvline(0.5, color=GREY, linewidth=0.8, linestyle="--")
        add_legend(axes)

    which = "the least stable of those chosen" if crowded else "those chosen, and the commonest of the others"
    caption = sentences(
        f"How often each {context.unit} was chosen in {context.resamples} subsamples. The dashed line marks one half.",
        first_of(len(shown), len(table), f"candidates: {which}"),
    )
    alt = f"Bars of selection frequency, led by {term_names(shown.index[:1])} at {percent(shown['frequency'].iloc[0])}."
    return Chart("Selection frequency", caption, alt, draw)


def loadings(context: Context) -> Chart:
    every = path_table.loadings(context.analysis)
    path = context.analysis.path
    if every is None or path.loadings is None or every.empty:
        raise NotApplicable("Only pcr and pls have loadings.")
    table = every.iloc[:, :2]
    rows = largest(table.abs().max(axis=1).to_numpy(), 20)
    columns = path.loadings[0]
    shown = table.iloc[rows]
    labels = [column_title(context.design, columns[row]) for row in rows]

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
