"""What one variable does: its curve with a band, the rows about it, and where the data lie."""

from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from statselect.errors import capitalised
from statselect.report.charts import canvas
from statselect.report.charts.canvas import GREY, PALE, SERIES, Ruler, add_legend, named_rows, plane
from statselect.report.coefficient_table import FEW_ROWS
from statselect.report.context import Context
from statselect.report.document import Chart, NotApplicable
from statselect.report.effect_words import value_text
from statselect.report.words import first_of, number, percent, plain, sentences, shortened
from statselect.statistics.effect_chart import EffectChart, effect_chart
from statselect.statistics.importance import importance

_MOST_LEVELS = 16
# The shares of the chart's height that the histogram takes, and of the rows that may fall off each end.
_HISTOGRAM = 0.12
_OFF_SCALE = 0.01
_YEAR = 365.2425
_Series = list[tuple[str, pd.DataFrame]]


def effect(context: Context, variable: str | None = None) -> Chart:
    """Of the most important variable, unless one is named."""
    if not context.fit.variables:
        raise NotApplicable("The model uses no variable.")
    variable = importance(context.analysis).index[0] if variable is None else variable
    found = effect_chart(context.analysis, variable)
    name = shortened(plain(str(variable)), 60)
    known = found.curve["prediction"].dropna()
    if known.empty:
        raise NotApplicable(f"These rows cannot estimate the effect of {name}.")
    layout = _by_level if found.kind == "levels" or len(found.cases) <= 2 else _by_number
    draw, caption = layout(context, found, name)
    partner = (
        f"The effect depends on {plain(found.partner)}, and is drawn for the values in the legend."
        if found.partner
        else ""
    )
    alt = f"The mean prediction against {name}. It ranges from {number(known.min())} to {number(known.max())}."
    return Chart(f"The effect of {name}", sentences(partner, caption), alt, draw)


def _when_missing(context: Context, found: EffectChart) -> str:
    return number(found.at_gap) if context.fit.event is None else percent(found.at_gap)


def _series(found: EffectChart, curve: pd.DataFrame) -> _Series:
    if found.partner is None:
        return [("", curve)]
    # Levels that the model groups together have one curve, which would hide its copies.
    shared: dict[bytes, tuple[list[str], pd.DataFrame]] = {}
    for value, own in curve.groupby("by", sort=False, dropna=False):
        key = own[["prediction", "low", "high"]].to_numpy(np.float32).tobytes()
        shared.setdefault(key, ([], own))[0].append(value_text(value))
    return [(f" {', '.join(values)}", own) for values, own in shared.values()]


def _measure(context: Context, *values: pd.DataFrame | pd.Series | np.ndarray) -> Ruler:
    scale = context.scale
    if context.fit.event is not None:
        ruler = Ruler.around(capitalised(scale.predicted.removeprefix("the ")), *values, percent=True)
        return replace(ruler, low=max(ruler.low, -0.01), high=min(ruler.high, 1.01))
    if context.family.has_times:
        return Ruler.around(f"{capitalised(scale.words.prediction)} (log scale)", *values, log=True)
    return Ruler.around(f"Predicted {scale.outcome}", *values, intervals=7)


def _legend(axes: Axes, found: EffectChart) -> None:
    if found.partner is not None:
        add_legend(axes, plain(found.partner))


def _by_number(context: Context, found: EffectChart, name: str) -> tuple[canvas.Draw, str]:
    curve = found.curve.dropna(subset="value")
    dots = found.residuals
    x = _positions(curve["value"])
    # A band that flares where the data are thin must not flatten the curve.
    middle = curve["prediction"].dropna()
    reach = 1.5 * (np.ptp(middle) + np.nan_to_num((curve["high"] - curve["low"]).median()))
    band = curve[["low", "high"]].clip(middle.min() - reach, middle.max() + reach)
    bulk = dots["partial"].quantile([_OFF_SCALE, 1 - _OFF_SCALE], interpolation="nearest")
    at_gap = pd.Series([found.at_gap]).dropna()
    up = _measure(context, middle, band, bulk, at_gap)
    bare = found.kind == "date" or (x.min() > 1000 and x.max() < 3000)
    across = Ruler.around(name, x, margin=0.03, bare=bare, whole=not (found.cases["value"].pipe(_positions) % 1).any())

    def draw(figure: Figure) -> None:
        axes = plane(figure, across, up, legend=found.partner is not None, tall=2.7)
        if found.kind == "date":
            _label_dates(axes, curve["value"])
        _histogram(axes, found.cases)
        if len(dots):
            (marks,) = axes.plot(_positions(dots["value"]), dots["partial"], "o", color=GREY, alpha=0.3)
            marks.set(markersize=2.4, markeredgewidth=0, rasterized=len(dots) > 300)
        for (label, own), (colour, dashes) in zip(_series(found, curve), SERIES, strict=False):
            places = _positions(own["value"])
            axes.fill_between(places, own["low"], own["high"], color=colour, alpha=0.2, linewidth=0, zorder=3)
            axes.plot(places, own["prediction"], color=colour, linestyle=dashes, label=label, zorder=4)
        for height in at_gap:
            axes.axhline(height, color=GREY, linestyle=":", zorder=3)
        _legend(axes, found)

    shown = "Dots are partial residuals, and bars show" if len(dots) else "Bars show"
    off = dots["partial"].lt(up.low) | dots["partial"].gt(up.high)
    return draw, sentences(
        f"The curve jumps with the {' and the '.join(found.calendar)}." if found.calendar else "",
        f"{shown} where the data lie.",
        "A few dots are off the scale." if off.any() else "",
        f"The level dotted line is for a missing {name}: {_when_missing(context, found)}." if len(at_gap) else "",
    )


def _positions(values: pd.Series) -> np.ndarray:
    """Dates stand at their year and its fraction."""
    if pd.api.types.is_datetime64_any_dtype(values):
        return 1970 + (values - pd.Timestamp(0, tz=values.dt.tz)).dt.total_seconds().to_numpy() / 86400 / _YEAR
    return values.to_numpy(float)


def _label_dates(axes: Axes, dates: pd.Series) -> None:
    """Over a few years or less, a fraction of a year would be hard to read."""
    span = dates.max() - dates.min()
    if span < pd.Timedelta(days=4 * _YEAR):
        ticks = pd.Series(pd.date_range(dates.min(), dates.max(), periods=9)[1::3])
        ticks = ticks.dt.round("D" if span > pd.Timedelta(days=10) else "min")
        axes.set_xticks(_positions(ticks), list(map(value_text, ticks)))


def _histogram(axes: Axes, cases: pd.DataFrame) -> None:
    limits = axes.get_xlim()
    heights = _HISTOGRAM * cases["cases"].to_numpy() / cases["cases"].max()
    axes.vlines(_positions(cases["value"]), 0, heights, PALE, linewidth=4.5, transform=axes.get_xaxis_transform())
    axes.set_xlim(limits)


def _by_level(context: Context, found: EffectChart, name: str) -> tuple[canvas.Draw, str]:
    cases = found.cases.set_index("value")["cases"]
    cases = cases[cases.index.isin(found.curve["value"])]
    # A rare level's estimate is that of its few rows, and would set the scale for the rest.
    common = cases[cases >= FEW_ROWS] if (cases >= FEW_ROWS).sum() > 1 and cases.max() >= 10 * FEW_ROWS else cases
    curve = found.curve[found.curve["value"].isin(common.nlargest(_MOST_LEVELS).index)]
    levels = curve.groupby("value", sort=False)["prediction"].mean()
    levels = levels.sort_values(ascending=False, kind="stable") if len(levels) > 6 else levels
    labels = [f"{value_text(level)} ({cases[level]:,.0f})" for level in levels.index]
    series = _series(found, curve)

    def draw(figure: Figure) -> None:
        ruler = _measure(context, curve[["prediction", "low", "high"]])
        axes = named_rows(figure, labels, ruler, legend=found.partner is not None, lines=len(series))
        shifts = np.linspace(-0.3, 0.3, len(series)) if len(series) > 1 else [0]
        for (label, own), (colour, _), marker, shift in zip(series, SERIES, "osD^vPX", shifts, strict=False):
            rows = levels.index.get_indexer(own["value"]) + shift
            axes.hlines(rows, own["low"], own["high"], colour)
            axes.plot(own["prediction"], rows, marker, color=colour, label=label)
        _legend(axes, found)

    return draw, sentences(
        "Each level's cases are in brackets.",
        first_of(len(levels), found.levels, "levels, the commonest"),
        "" if np.isnan(found.at_gap) else f"A missing {name} gives {_when_missing(context, found)}.",
    )
