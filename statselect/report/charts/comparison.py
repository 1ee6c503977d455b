"""Charts that set several methods side by side."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from statselect.errors import capitalised
from statselect.report.charts.canvas import BLUE, GREY, ORANGE, RULE, Ruler, add_legend, named_rows, text_width
from statselect.report.comparison_table import ranking, scale_of, searches
from statselect.report.document import Chart, NotApplicable
from statselect.report.words import first_of, names, number, plain, sentences
from statselect.statistics.comparison import Compared

_MOST_TERMS = 45


def errors(compared: Compared) -> Chart:
    ranked = ranking(compared)
    draw, beyond = _intervals(ranked, "error", ranked["std_error"], capitalised(scale_of(compared).loss), False)
    caption = sentences(f"Each {compared.noun}'s error on held-out rows, with one standard error either side.", beyond)
    return Chart("Honest error", caption, f"The error of each {compared.noun}. {compared.best} has the least.", draw)


def differences(compared: Compared) -> Chart:
    ranked = ranking(compared)
    draw, beyond = _intervals(ranked, "difference", 2 * ranked["difference_se"], f"Error above {compared.best}'s", True)
    caption = sentences(
        "Paired by fold, with two standard errors either side.",
        f"A {compared.noun} whose line reaches zero is tied with the best.",
        beyond,
    )
    return Chart("Difference from the best", caption, f"Paired differences in error. {compared.verdict()}", draw)


def _intervals(
    ranked: pd.DataFrame, column: str, reach: pd.Series, label: str, from_zero: bool
) -> tuple[Callable[[Figure], None], str]:
    """The drawing, and a sentence on the methods that are so much worse that they would squeeze the rest."""
    values = ranked[column].to_numpy()
    margins = np.nan_to_num(reach.to_numpy())
    low = values - margins
    high = values + margins
    tied = ranked["tied"].to_numpy()
    is_ranked = ranked["n_terms"].notna().to_numpy()
    kinds = (
        (tied, BLUE, "o", "Best, or tied with it"),
        (~tied & is_ranked, GREY, "s", "Worse"),
        (~is_ranked, ORANGE, "D", "Yardstick"),
    )
    middle = (len(values) - 1) // 2
    near = values <= values[0] + 4 * (high[: middle + 1].max() - low[: middle + 1].min())
    near |= near.sum() < 2

    def draw(figure: Figure) -> None:
        ruler = Ruler.around(label, low[near], high[near], margin=0.07)
        axes = named_rows(figure, list(ranked.index), ruler, legend=True)
        rows = np.arange(len(values))
        if from_zero:
            axes.axvline(0, color=GREY, linewidth=0.8)
        for own, colour, marker, name in kinds:
            if (own := own & near).any():
                axes.hlines(rows[own], low[own], high[own], colour)
                axes.plot(values[own], rows[own], marker, color=colour, label=name)
        for row in rows[~near]:
            axes.text(ruler.high, row, f"{number(values[row])} →", ha="right", va="center")
        add_legend(axes)

    return draw, "An arrow gives a value that is off the scale." if not near.all() else ""


def terms(compared: Compared) -> Chart:
    methods = [name for name in searches(compared) if compared.analyses[name].fit.frame is compared.frame]
    chosen = np.array([compared.analyses[name].fit.terms for name in methods])
    if not chosen.any():
        raise NotApplicable("No search chose any of the formula's terms.")
    counts = chosen.sum(axis=0)
    # If room is short, it goes to the terms that were chosen by more than the methods that keep everything.
    beyond_all = np.count_nonzero(counts > chosen.all(axis=1).sum())
    wanted = np.count_nonzero(counts) if np.count_nonzero(counts) <= _MOST_TERMS else max(beyond_all, 10)
    order = np.argsort(-counts, kind="stable")[: min(_MOST_TERMS, wanted)]
    labels = [plain(compared.frame.design.term_labels[term]) for term in order]

    def draw(figure: Figure) -> None:
        ruler = Ruler("", -0.6, len(methods) - 0.4)
        axes = named_rows(figure, labels, ruler, above=max(map(text_width, methods)), below=0.08)
        axes.set_xticks([])
        axes.spines["bottom"].set_visible(False)
        axes.plot(*np.nonzero(~chosen[:, order]), "o", color=RULE, markersize=5)
        axes.plot(*np.nonzero(chosen[:, order]), "o", color=BLUE, markersize=7)
        for place, name in enumerate(methods):
            axes.text(place, -0.7, name, rotation=90, rotation_mode="anchor", ha="left", va="center")

    caption = sentences(
        "A large dot marks a term that the method chose from all the rows. The best method is on the left.",
        first_of(len(order), int(np.count_nonzero(counts)), "terms that some method chose, the commonest first"),
    )
    return Chart("Terms by method", caption, f"A grid of terms by method. The commonest are {names(labels[:3])}.", draw)
