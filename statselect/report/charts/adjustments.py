"""One term's estimate across the candidate models."""

from typing import TypeVar

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from statselect.errors import capitalised
from statselect.report.charts.canvas import BLUE, GREY, ORANGE, PALE, Ruler, named_rows
from statselect.report.context import Context
from statselect.report.document import Chart, NotApplicable
from statselect.report.words import number, plain, sentences
from statselect.statistics.sensitivity import kept_effects, neighbours, sensitivity

Figures = TypeVar("Figures", pd.DataFrame, pd.Series)
ADJUSTMENTS = {
    "crude": "Crude",
    "selected": "Selected",
    "full": "Every candidate",
    "double_selection": "Double selection",
}
_MOST_NEIGHBOURS = 10


def effect_title(context: Context) -> str:
    return capitalised(context.scale.words.ratio or "estimate")


def as_effect(context: Context, estimates: Figures) -> Figures:
    """As ratios, where the family has them."""
    with np.errstate(over="ignore"):
        return np.exp(estimates) if context.scale.words.ratio else estimates


def across_models(context: Context, variable: str | None = None) -> Chart:
    """Of the first kept term, unless one is named."""
    if variable is None and not (variable := next(iter(kept_effects(context.analysis)), None)):
        raise NotApplicable('Name the term, as in plot("sensitivity", "age").')
    own = sensitivity(context.analysis, variable)
    near = neighbours(context.analysis, variable).head(_MOST_NEIGHBOURS)
    labels = [ADJUSTMENTS[name] for name in own.index]
    labels += [
        f"{'with' if action == 'add' else 'without'} {plain(str(term))}" for term, action in near["action"].items()
    ]
    ends = ["estimate", "conf_low", "conf_high"]
    shown = as_effect(context, pd.DataFrame(np.vstack([own[ends], near[ends]]).astype(float), columns=ends))
    is_ratio = bool(context.scale.words.ratio)
    name = plain(variable)
    selected = shown["estimate"][own.index.get_loc("selected")]

    def draw(figure: Figure) -> None:
        title = f"{effect_title(context)} of {name}"
        axes = named_rows(figure, labels, Ruler.around(title, shown, float(is_ratio), log=is_ratio))
        axes.axvline(float(is_ratio), color=GREY, linewidth=0.8)
        axes.axvline(selected, color=ORANGE, linewidth=1, linestyle="--")
        axes.axhline(len(own) - 0.5, color=PALE, linewidth=0.8)
        for rows, colour in ((shown[: len(own)], BLUE), (shown[len(own) :], GREY)):
            axes.hlines(rows.index, rows["conf_low"], rows["conf_high"], colour)
            axes.plot(rows["estimate"], rows.index, "o", color=colour)

    caption = sentences(
        "The estimate and its 95% interval under each adjustment. The dashed line is the selected model's.",
        "Below the rule is that model with one term added or removed, the largest changes first." if len(near) else "",
    )
    alt = f"The estimate of {name}, from {number(shown['estimate'].min())} to {number(shown['estimate'].max())}."
    return Chart(f"{name} across the candidate models", caption, alt, draw)
