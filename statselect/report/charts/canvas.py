"""Axes whose margins come from the lengths of their labels, so that a chart is drawn only once.

Lengths are in inches. Every chart has one width, which fits a phone alone and a page in pairs.
"""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator

from statselect.report.words import fixed, shortened, visible

# Okabe and Ito's colours, which stay distinct under every common colour blindness.
BLUE = "#0072b2"
ORANGE = "#d55e00"
GREEN = "#009e73"
SKY = "#56b4e9"
PINK = "#cc79a7"
AMBER = "#e69f00"
INK = "#1f2933"
GREY = "#66717e"
PALE = "#b4bcc6"
RULE = "#e8ebef"
# A colour and a kind of line for each of several curves, so that they also differ in grey.
SERIES = ((BLUE, "-"), (ORANGE, "--"), (GREEN, "-."), (PINK, ":"), (AMBER, "-"), (INK, "--"), (SKY, "-."))
FONT_SIZE = 8.5
WIDTH = 4.6
HEIGHT = 3.2
ROW = 0.19
MOST_ROWS = 30
_HANDLE = 0.34
Draw = Callable[[Figure], None]
_BELOW = 0.48
_ABOVE = 0.1
_RIGHT = 0.25
_LEGEND = 0.24
_LONGEST_NAME = 2.15


def text_width(text: str) -> float:
    """A generous estimate, since the reader's browser picks the font."""
    return sum(map(_ems, text)) * FONT_SIZE / 72


def _ems(character: str) -> float:
    if character in "mwMW%@&…" or unicodedata.east_asian_width(character) in "WF":
        return 1.0
    return 0.36 if character in "iljtfrI.,:;'|!()[] " else 0.72 if character.isupper() else 0.62


def fitted(label: object, room: float) -> str:
    text = visible(label)
    most = min(len(text), 120)
    while most > 5 and text_width(shortened(text, most)) > room:
        most -= 1
    return shortened(text, most)


@dataclass(frozen=True)
class Ruler:
    """One axis: what it measures, and from where to where. `low` may be the larger."""

    label: str
    low: float
    high: float
    log: bool = False
    whole: bool = False
    percent: bool = False
    intervals: int = 7
    # Whether whole numbers go without a separator, as years do.
    bare: bool = False

    @classmethod
    def around(cls, label: str, *values: Any, margin: float = 0.05, log: bool = False, **more: Any) -> "Ruler":
        points = np.concatenate([np.ravel(each).astype(float) for each in values])
        points = points[np.isfinite(points) & ((points > 0) | (not log))]
        points = np.log(points) if log else points
        low, high = (points.min(), points.max()) if len(points) else (0.0, 0.0)
        # Values that differ only by rounding get the range of a single value.
        room = margin * (high - low) if high - low > 1e-11 * abs(high) else 0.1 * abs(high) or 1.0
        ends = np.array([low - room, high + room])
        low, high = np.exp(ends) if log else ends
        return cls(label, low, high, log, **more)

    def share(self, values: Any) -> np.ndarray:
        """How far along the axis each value lies."""
        scale = np.log if self.log else np.asarray
        return (scale(values) - scale(self.low)) / (scale(self.high) - scale(self.low))

    @property
    def _by_powers(self) -> bool:
        """A short logarithmic axis has evenly spaced ticks, as any other."""
        return self.log and max(self.low, self.high) > 5 * min(self.low, self.high)

    @cached_property
    def ticks(self) -> np.ndarray:
        low, high = sorted([self.low, self.high])
        if self._by_powers:
            powers = np.arange(np.floor(np.log10(low)), np.ceil(np.log10(high)) + 1)
            steps = [1, 2, 5] if high < 150 * low else [1]
            ticks = np.outer(10 ** powers[:: -(-len(powers) // (self.intervals + 2))], steps).ravel()
        else:
            ticks = np.array(
                MaxNLocator(self.intervals, steps=[1, 2, 5, 10], integer=self.whole).tick_values(low, high)
            )
        return ticks[(ticks >= low) & (ticks <= high)]

    @cached_property
    def tick_labels(self) -> list[str]:
        return [label.replace(",", "") if self.bare else label for label in self._numbers()]

    def _numbers(self) -> list[str]:
        ticks = self.ticks * (100 if self.percent else 1)
        if self._by_powers or len(ticks) < 2:
            return [_tick(tick, abs(tick), abs(tick)) for tick in ticks]
        unit = "%" if self.percent else ""
        return [_tick(tick, ticks[1] - ticks[0], np.abs(ticks).max()) + unit for tick in ticks]

    def apply(self, axes: Axes, name: str, room: float) -> None:
        axis = getattr(axes, f"{name}axis")
        ticks = self.ticks
        labels = self.tick_labels
        if self.log:
            getattr(axes, f"set_{name}scale")("log")
            axis.set_minor_locator(NullLocator())
        while name == "x" and len(ticks) > 2 and len(ticks) * (max(map(text_width, labels)) + 0.06) > room + 0.3:
            ticks = ticks[::2]
            labels = labels[::2]
        axis.set_ticks(ticks, labels)
        getattr(axes, f"set_{name}lim")(self.low, self.high)


def _tick(value: float, step: float, largest: float) -> str:
    if abs(value) < 1e-6 * step or not step:
        return "0"
    decimals = -int(np.floor(np.log10(step) + 1e-6))
    if -7 < decimals < 5 or 1e-3 < largest < 1e6:
        return fixed(value, max(decimals, 0))
    mantissa, exponent = f"{value:.{max(int(np.log10(largest / step)) + 1, 1)}e}".split("e")
    return f"{mantissa.rstrip('0').rstrip('.')}e{int(exponent)}"


def place(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    across, up = figure.get_size_inches()
    axes = figure.add_axes((left / across, bottom / up, width / across, height / up))
    # A fixed position spares matplotlib from measuring every tick label to place titles that we do not use.
    axes.set_title("", y=1)
    axes.xaxis.set_label_coords(0.5, -0.27 / height)
    axes.yaxis.set_label_coords(-(left - 0.2) / width, 0.5)
    return axes


def plane(
    figure: Figure, x: Ruler, y: Ruler, legend: bool = False, right: float = _RIGHT, tall: float = HEIGHT
) -> Axes:
    figure.set_size_inches(WIDTH, tall)
    left = 0.36 + max(map(text_width, y.tick_labels), default=0)
    width = WIDTH - left - right
    height = tall - _BELOW - _ABOVE - _LEGEND * legend
    axes = place(figure, left, _BELOW, width, height)
    x.apply(axes, "x", width)
    y.apply(axes, "y", height)
    axes.set(xlabel=fitted(x.label, width + 0.4), ylabel=fitted(y.label, height + 0.2))
    axes.grid(axis="y")
    return axes


def named_rows(
    figure: Figure,
    labels: Sequence[object],
    x: Ruler,
    legend: bool = False,
    above: float = 0,
    below: float = _BELOW,
    lines: int = 1,
) -> Axes:
    """Row i, from the top, is at height i, and has room for so many `lines`."""
    texts = [fitted(label, _LONGEST_NAME) for label in labels]
    left = max(0.14 + max(map(text_width, texts)), 0.4)
    width = WIDTH - left - _RIGHT
    height = len(texts) * max(ROW, min(0.32, 8 * ROW / len(texts)), 0.13 * lines)
    figure.set_size_inches(WIDTH, height + below + _ABOVE + _LEGEND * legend + above)
    axes = place(figure, left, below, width, height)
    x.apply(axes, "x", width)
    label = fitted(x.label, WIDTH - 0.1)
    overhang = max(text_width(label) / 2 - width / 2 - _RIGHT + 0.05, 0)
    axes.xaxis.set_label_coords(0.5 - overhang / width, -0.27 / height)
    axes.set(xlabel=label, yticks=[], ylim=(len(texts) - 0.4, -0.6))
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    # A tick is five artists, and a name needs one.
    for row, text in enumerate(texts):
        axes.text(-0.07 / width, row, text, transform=axes.get_yaxis_transform(), ha="right", va="center")
    return axes


def bars(axes: Axes, rows: Any, starts: Any, ends: Any, colour: str, label: str = "") -> None:
    if len(rows):
        axes.hlines(rows, starts, ends, colour, linewidth=9, label=label)


def add_legend(axes: Axes, subject: str = "") -> None:
    """In one line along the top of the figure. `subject` is what the labels are values of."""
    figure = axes.figure
    handles, labels = axes.get_legend_handles_labels()
    if subject:
        # A label that starts with an underscore would be left out, so each of the data's starts with a space.
        subject = fitted(subject, 1.0)
        room = _longest_label([text_width(label[1:]) for label in labels], WIDTH - 0.6 - text_width(subject))
        handles = [Line2D([], [], linestyle=""), *handles]
        labels = [f"{subject}:", *(fitted(label[1:], room) for label in labels)]
    axes.legend(
        handles,
        labels,
        loc="upper right",
        bbox_to_anchor=(1 - 0.1 / WIDTH, 1),
        bbox_transform=figure.transFigure,
        ncols=8,
        borderaxespad=0.1,
        columnspacing=1.0,
        handlelength=1.3,
        handletextpad=0.5,
    )


def _longest_label(widths: list[float], line: float) -> float:
    """What short labels leave of a legend's line goes to the long ones."""
    left = line - _HANDLE * len(widths)
    for place, width in enumerate(sorted(widths)):
        if width > (share := left / (len(widths) - place)):
            return share
        left -= width
    return max(widths)


def size_of(axes: Axes) -> np.ndarray:
    return np.array(axes.bbox.size) / axes.figure.dpi
