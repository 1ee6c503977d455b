"""The four standard views of the residuals."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from statselect.errors import StatselectError
from statselect.report.charts.canvas import GREY, Ruler, plane
from statselect.report.charts.points import largest, name_points, scatter, thinning_note, trend, trend_note
from statselect.report.context import Context
from statselect.report.document import Chart, NotApplicable
from statselect.report.words import names, sentences

_Values = tuple[str, np.ndarray]


def against_fitted(context: Context) -> Chart:
    table = context.influence
    # With two outcomes, only the plain residuals have local means of zero under a good model.
    is_even = context.family.additive_noise and context.design.roles.weights is None
    plain = is_even or context.fit.event is not None
    up = ("Residual", table["residual"].to_numpy()) if plain else _standardised(context)
    across = _fitted(context)

    def guide(axes: Axes) -> None:
        axes.axhline(0, color=GREY, linewidth=0.8)
        if not context.family.has_times:
            trend(axes, across[1], up[1])

    caption = sentences("A curve suggests a missing term or transformation.", trend_note(len(table)))
    if context.is_yes_or_no:
        bands = "Events and non-events make two falling bands"
        means = f"{bands}. {trend_note(len(table))} Local means should stay near zero."
        caption = f"{bands}, so look only for rows far from the rest." if context.family.has_times else means
    return _chart(context, f"Residual against {across[0].lower()}", caption, across, up, np.abs(up[1]), guide)


def quantiles(context: Context) -> Chart:
    label, values = _standardised(context)
    real = np.flatnonzero(np.isfinite(values))
    normal = np.full(len(values), np.nan)
    normal[real[np.argsort(values[real], kind="stable")]] = ndtri((np.arange(len(real)) + 0.5) / len(real))

    def guide(axes: Axes) -> None:
        ends = np.array(axes.get_xlim())
        low, high = np.quantile(values[real], [0.25, 0.75])
        axes.plot(ends, (low + high) / 2 + ends * (high - low) / (2 * ndtri(0.75)), color=GREY, linewidth=0.8)

    caption = "Normal errors follow the line through the quartiles."
    if not context.family.additive_noise:
        caption += " Residuals of this family need not, so look only for rows far from the rest."
    return _chart(context, "Normal Q-Q", caption, ("Normal quantile", normal), (label, values), np.abs(values), guide)


def scale_location(context: Context) -> Chart:
    across = _fitted(context)
    sizes = np.sqrt(np.abs(_standardised(context)[1]))
    reading = "Events and non-events make two bands" if context.is_yes_or_no else "A slope means uneven variance"
    caption = sentences(f"The size of each residual. {reading}.", trend_note(len(sizes)))
    up = ("√|standardised residual|", sizes)
    return _chart(context, "Scale-location", caption, across, up, sizes, lambda axes: trend(axes, across[1], sizes))


def leverage(context: Context) -> Chart:
    if context.shrunk:
        raise NotApplicable("Shrunk estimates have no leverage.")
    table = context.influence
    parameters = len(context.fit.coefficients)
    hat = table["leverage"].to_numpy()
    distance = table["cooks_distance"].to_numpy()
    if not np.ptp(hat) > 1e-12:
        raise NotApplicable("Every row has the same leverage.")
    # Cook's distance is a function of the two axes only for least squares.
    contours = context.family.additive_noise

    def guide(axes: Axes) -> None:
        axes.axhline(0, color=GREY, linewidth=0.8)
        grid = np.linspace(1e-4, min(axes.get_xlim()[1], 1), 100)
        for sign in (1, -1) if contours else ():
            axes.plot(grid, sign * np.sqrt(0.5 * parameters * (1 - grid) / grid), ":", color=GREY, linewidth=1)

    caption = sentences(
        "The named rows have the largest Cook's distance, and so the most pull on the estimates.",
        "Beyond a dotted line, where one is in range, it exceeds 0.5." if contours else "",
    )
    return _chart(context, "Leverage", caption, ("Leverage", hat), _standardised(context), distance, guide)


def _fitted(context: Context) -> _Values:
    if not context.fit.labels and not context.design.formula.offsets:
        # Every row has the same fitted value.
        return "Position in the data", np.arange(len(context.influence), dtype=float)
    label = "Expected events" if context.family.has_times else f"Fitted {context.family.words.prediction}"
    return label, context.influence["fitted"].to_numpy()


def _standardised(context: Context) -> _Values:
    values = context.influence["standardised"].to_numpy()
    if not np.isfinite(values).any():
        raise StatselectError("No row has a residual that is free to vary.")
    return f"Standardised {'' if context.family.additive_noise or context.shrunk else 'deviance '}residual", values


def _chart(
    context: Context,
    title: str,
    caption: str,
    across: _Values,
    up: _Values,
    oddness: np.ndarray,
    guide: Callable[[Axes], None],
) -> Chart:
    x_label, x = across
    y_label, y = up
    real = np.isfinite(x) & np.isfinite(y)
    odd = largest(np.where(real, oddness, np.nan))
    labels = list(context.influence.index[odd])

    def draw(figure: Figure) -> None:
        rulers = Ruler.around(x_label, x[real]), Ruler.around(y_label, y[real], margin=0.07)
        axes = plane(figure, *rulers)
        scatter(axes, x, y, *rulers)
        guide(axes)
        name_points(axes, x[odd], y[odd], labels, *rulers)

    alt = f"{y_label} against {x_label.lower()} for {real.sum():,} rows. The most extreme are {names(labels)}."
    return Chart(title, sentences(caption, context.sampling_note or thinning_note(len(x))), alt, draw)
