"""Charts of the error on rows that were held out."""

import numpy as np
from matplotlib.figure import Figure

from statselect.errors import capitalised
from statselect.report.charts.canvas import BLUE, GREY, INK, ORANGE, Ruler, add_legend, plane
from statselect.report.charts.paths import along, mark_choice
from statselect.report.charts.points import scatter
from statselect.report.context import Context
from statselect.report.document import Chart, NotApplicable
from statselect.report.scales import without_rounding
from statselect.report.words import number, sentences
from statselect.statistics.error_curve import best_steps, error_curve

_MOST_FOLDS_AS_BARS = 40


def curve(context: Context) -> Chart:
    context.require_path()
    table = error_curve(context.analysis)
    validation = context.validation
    everywhere, across = along(context, by_size=True)
    least, simplest = best_steps(context.analysis)
    error, training = (without_rounding(table[name], validation) for name in ("error", "training_error"))
    training = training if context.training_compares else error
    x = everywhere[table.index]
    margin = np.nan_to_num(table["std_error"].to_numpy())
    at = dict(zip(table.index, error, strict=True))
    # A model far worse than guessing is of no interest, and would flatten the others.
    top = min(np.nanmax(error + margin), 2.5 * max(error[0], at[least], at.get(context.search.row, 0)))
    log = bool(0 < 5 * at[least] < top)
    bottom = min(max(min(training.min(), np.nanmin(error - margin)), at[least] / 10 * log), at[least])

    def draw(figure: Figure) -> None:
        up = Ruler.around(capitalised(context.scale.loss) + (" (log scale)" if log else ""), [bottom, top], log=log)
        axes = plane(figure, across, up, legend=True)
        band = np.clip([error - margin, error + margin], up.low, up.high)
        axes.fill_between(x, *band, color=BLUE, alpha=0.16, linewidth=0)
        axes.plot(x, error, color=BLUE, label="Held out")
        if context.training_compares:
            axes.plot(x, training, color=GREY, linestyle="-.", linewidth=1.1, label="Training")
        mark_choice(axes, everywhere[context.search.row])
        axes.plot(everywhere[least], at[least], "o", color=INK, markersize=4.5, label="Minimum")
        axes.plot(everywhere[simplest], at[simplest], "D", color=INK, fillstyle="none", markersize=7, label="One SE")
        add_legend(axes)

    caption = sentences(
        "The path is found again without the rows held out. The band is one standard error, and the diamond marks",
        "the smallest model within one standard error of the minimum.",
        "Some errors run off the scale." if training.min() < bottom or np.nanmax(error) > top else "",
    )
    alt = f"Held-out error against model size. The least held-out error is {number(at[least])}."
    return Chart("Error against model size", caption, alt, draw)


def folds(context: Context) -> Chart:
    validation = context.validation
    table = validation.folds
    if len(table) < 2:
        raise NotApplicable("There is only one set of held-out rows.")
    x = table.index.to_numpy()
    error = without_rounding(table["error"], validation)
    few = len(table) <= _MOST_FOLDS_AS_BARS
    if not error.any():
        raise NotApplicable("Every fold is predicted exactly.")

    def draw(figure: Figure) -> None:
        room = max(0.6, 0.02 * len(x))
        across = Ruler("Fold", x[0] - room, x[-1] + room, whole=True, intervals=12 if few else 6)
        up = Ruler(capitalised(context.scale.loss), 0, 1.06 * np.nanmax(error))
        axes = plane(figure, across, up, legend=True)
        if few:
            axes.vlines(x, 0, error, BLUE, linewidth=min(150 / len(x), 24))
        else:
            scatter(axes, x, error, across, up)
        axes.axhline(validation.error, color=ORANGE, linewidth=1, linestyle="--", label="All folds")
        add_legend(axes)

    finding = f"The error ranges from {number(error.min())} to {number(error.max())} over the {len(table):,} folds."
    return Chart("Error by fold", finding, f"The held-out error of each fold. {finding}", draw)
