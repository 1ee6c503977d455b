"""Charts along the path of models."""

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from statselect.errors import capitalised
from statselect.methods.criteria import INFORMATION, TITLES
from statselect.report.charts import canvas
from statselect.report.charts.canvas import BLUE, GREY, ORANGE, PALE, WIDTH, Ruler, add_legend, plane
from statselect.report.charts.terms import column_title
from statselect.report.context import Context
from statselect.report.document import Chart, NotApplicable
from statselect.report.words import first_of, names, percent, plain, sentences
from statselect.statistics.alternatives import by_criterion
from statselect.statistics.path_table import path_table
from statselect.statistics.standardised import standardised_path

_MOST_TERMS = 36
_MOST_CELLS = 50
_MOST_LINES = 120
_COLOURS = (BLUE, ORANGE, canvas.GREEN, canvas.PINK, canvas.AMBER, canvas.SKY, canvas.INK)
_PANEL = 1.22


def along(context: Context, by_size: bool = False) -> tuple[np.ndarray, Ruler]:
    """Where each model of the path stands on a horizontal axis. Models grow to the right, unless by step."""
    path = context.search.path
    if "penalty" in path.columns and (path.columns["penalty"] > 0).all():
        ruler = Ruler.around("Penalty (log scale)", path.columns["penalty"], margin=0.02, log=True)
        return path.columns["penalty"], replace(ruler, low=ruler.high, high=ruler.low)
    if "components" in path.columns:
        label = "Components"
        x = path.columns["components"]
    elif context.search.method.exhaustive:
        label = "Columns in the model"
        x = path.df
    elif by_size and not context.shrunk:
        label = "Terms in the model"
        x = path.size
    else:
        label = "Step"
        x = np.arange(len(path))
    return x, Ruler.around(label, x, margin=0.03, whole=True, intervals=7)


def mark_choice(axes: Axes, x: float) -> None:
    axes.axvline(x, color=ORANGE, linewidth=1, linestyle="--", label="Chosen")


def terms_by_model(context: Context) -> Chart:
    context.require_selection()
    context.require_path()
    models = context.search.path.models
    row = context.search.row
    order = np.lexsort((-models.sum(axis=0), ~models[row]))[: min(_MOST_TERMS, models.any(axis=0).sum())]
    if not len(order):
        raise NotApplicable("No model of the path has a term.")
    labels = [plain(context.search.design.term_labels[term]) for term in order]

    def draw(figure: Figure) -> None:
        axes = canvas.named_rows(figure, labels, Ruler("Step", -0.5, len(models) - 0.5, whole=True), legend=True)
        # One bar for each run of models keeps a long path small.
        changes = np.diff(models[:, order].T.astype(int), axis=1, prepend=0, append=0)
        rows, starts = np.nonzero(changes > 0)
        ends = np.nonzero(changes < 0)[1]
        for inside, colour, label in ((True, BLUE, "In the chosen model"), (False, PALE, "Left out")):
            own = models[row, order[rows]] == inside
            canvas.bars(axes, rows[own], starts[own] - 0.5, ends[own] - 0.5, colour, label)
        if len(models) <= _MOST_CELLS:
            axes.grid(False)
            axes.vlines(np.arange(len(models) - 1) + 0.5, -0.5, len(order) - 0.5, "white", linewidth=0.8)
        mark_choice(axes, row)
        add_legend(axes)

    caption = sentences(
        "Each step is a model, and is shaded for the terms that it holds.",
        first_of(len(order), int(models.any(axis=0).sum()), "terms on the path"),
    )
    alt = f"A grid of the terms in each of {len(models):,} models, with step {row:,} chosen."
    return Chart("Terms by model", caption, alt, draw)


def criteria(context: Context) -> Chart:
    context.require_path()
    if context.shrunk or context.unit == "variable":
        raise NotApplicable('This method uses none of the criteria. Use "cv".')
    path = path_table(context.analysis)
    best = by_criterion(context.analysis)["step"]
    shown = {name: name for name in INFORMATION if name in best} | ({"cv": "cv_error"} if "cv" in best else {})
    x, across = along(context)
    lines = -(-len(shown) // 2)

    def draw(figure: Figure) -> None:
        figure.set_size_inches(WIDTH, lines * _PANEL + 0.42)
        curves = {name: path[column].to_numpy() for name, column in shown.items()}
        rulers = [_near_the_best(curves[name], best[name], context.search.row) for name in shown]
        left = 0.12 + max(canvas.text_width(text) for ruler in rulers for text in [*ruler.tick_labels, "0"])
        width = WIDTH / 2 - left - 0.12
        height = _PANEL - 0.32
        for place, (name, up) in enumerate(zip(shown, rulers, strict=True)):
            bottom = 0.48 + (lines - 1 - place // 2) * _PANEL
            axes = canvas.place(figure, left + place % 2 * WIDTH / 2, bottom, width, height)
            replace(across, intervals=4).apply(axes, "x", width)
            up.apply(axes, "y", height)
            if place < len(shown) - 2:
                axes.set_xticks([])
            else:
                axes.set_xlabel(across.label)
            axes.text(0, 1.06, capitalised(TITLES[name]), transform=axes.transAxes, weight="bold")
            axes.grid(axis="y")
            mark_choice(axes, x[context.search.row])
            axes.plot(x, curves[name], color=BLUE)
            axes.plot(x[best[name]], curves[name][best[name]], "o", color=canvas.INK, markersize=5)

    caption = (
        "A dot marks each criterion's best model, and the dashed line the chosen one. "
        "Models far from the best may be off the scale."
    )
    alt = f"Criterion curves. The best steps are {names((f'{best[name]} for {TITLES[name]}' for name in shown), 9)}."
    return Chart("Criteria", caption, alt, draw)


def _near_the_best(values: np.ndarray, best: int, chosen: int) -> Ruler:
    """The first steps improve so much that they would flatten the part of the curve that decides."""
    distances = np.abs(values - values[best])
    real = distances[np.isfinite(distances)]
    # With few models, or none far off, all of them are shown.
    reach = 1.5 * np.median(real) if len(real) > 5 and real.max() > 4 * np.median(real) else np.inf
    # An exact fit has many models at no distance at all.
    reach = reach if reach > 1e-9 * real.max(initial=0) else np.inf
    return Ruler.around("", values[distances <= reach], values[chosen], margin=0.12, intervals=4)


def coefficient_path(context: Context) -> Chart:
    context.require_path()
    row = context.search.row
    values = standardised_path(context.analysis)
    x, across = along(context)
    reach = np.abs(values).max(axis=0)
    # The columns that matter at the choice come first, and get the colours.
    order = np.lexsort((-reach, -np.abs(values[row])))[: min(_MOST_LINES, np.count_nonzero(reach))]
    if not len(order):
        raise NotApplicable("Every coefficient is zero along the whole path.")
    named = order[: len(_COLOURS)]
    others = order[len(_COLOURS) :]
    # Near least squares, collinear columns can run so far that they would flatten the rest.
    limit = 1.5 * reach[named].max()
    labels = [canvas.fitted(column_title(context.search.design, column), 1.35) for column in named]

    def draw(figure: Figure) -> None:
        up = Ruler.around("Standardised coefficient", np.clip(values[:, order], -limit, limit), 0)
        axes = plane(figure, across, up, right=0.3 + max(map(canvas.text_width, labels)))
        broken = np.vstack([values[:, others], np.full(len(others), np.nan)]).T.ravel()
        axes.plot(np.tile(np.append(x, np.nan), len(others)), broken, color=PALE, linewidth=0.6)
        width, height = canvas.size_of(axes)
        ends = up.share(values[-1, named])
        for column, colour, label, end, level in zip(
            named, _COLOURS, labels, ends, _apart(ends, 0.15 / height), strict=False
        ):
            axes.plot(x, values[:, column], color=colour, linewidth=1.2)
            leader = [float(across.share(x[-1])), 1 + 0.14 / width], [end, level]
            axes.plot(*leader, transform=axes.transAxes, color=colour, linewidth=0.7, linestyle=":", clip_on=False)
            axes.plot(1 + 0.14 / width, level, "s", transform=axes.transAxes, color=colour, clip_on=False)
            axes.text(1 + 0.22 / width, level, label, transform=axes.transAxes, va="center")
        mark_choice(axes, x[row])

    caption = sentences(
        "Each line is a column's standardised coefficient, and the dashed line marks the chosen model.",
        "The largest there are named." if len(others) else "",
        "Some others run off the scale." if reach[order].max() > limit else "",
        first_of(len(order), int(np.count_nonzero(reach)), "columns"),
    )
    return Chart("Coefficient paths", caption, f"Coefficients along the path, led by {names(labels[:3])}.", draw)


def _apart(wanted: np.ndarray, gap: float) -> np.ndarray:
    """Heights between 0 and 1, close to the wanted ones and in their order, at least `gap` apart."""
    order = np.argsort(wanted, kind="stable")
    steps = gap * np.arange(len(wanted))
    slack = wanted[order] - steps
    level = (np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]) / 2
    return (np.clip(level, 0, 1 - steps[-1]) + steps)[order.argsort()]


def variance(context: Context) -> Chart:
    context.require_path()
    if "variance_explained" not in context.search.path.columns:
        raise NotApplicable("Only pcr and pls have components.")
    path = path_table(context.analysis)
    row = context.search.row
    x, across = along(context)

    def draw(figure: Figure) -> None:
        axes = plane(figure, across, Ruler("Variance explained", 0, 1.03, percent=True), legend=True)
        axes.plot(x, path["variance_explained"], color=GREY, linestyle="-.", label="Of the columns")
        axes.plot(x, path["r2"], color=BLUE, label="Of the response")
        mark_choice(axes, x[row])
        add_legend(axes)

    finding = (
        f"The chosen components hold {percent(path['variance_explained'][row], 1)} of the standardised columns' "
        f"variance and {percent(path['r2'][row], 1)} of the response's, on the training rows."
    )
    return Chart("Variance explained", finding, f"Variance explained against the number of components. {finding}", draw)
