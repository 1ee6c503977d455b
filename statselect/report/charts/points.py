"""A mark for each row, however many rows there are, and names for the few that stand out."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from statselect.report.charts.canvas import BLUE, GREY, ORANGE, Ruler, fitted, size_of, text_width

NAMED = 3
_MOST_AS_SHAPES = 300
_MOST_DRAWN = 6_000
_LEAST_FOR_A_TREND = 60
_CELLS = 80
_LINE = 0.14


def largest(values: np.ndarray, count: int = NAMED) -> np.ndarray:
    """The positions of the largest values that exist, largest first."""
    order = np.argsort(-values, kind="stable")[:count]
    return order[np.isfinite(values[order])]


def thinning_note(rows: int) -> str:
    return "Crowded regions are thinned, and every isolated row is drawn." if rows > _MOST_DRAWN else ""


def trend_note(rows: int) -> str:
    return "The orange line joins local means." if rows >= _LEAST_FOR_A_TREND else ""


def scatter(axes: Axes, x: np.ndarray, y: np.ndarray, across: Ruler, up: Ruler) -> None:
    real = np.isfinite(x) & np.isfinite(y)
    x = x[real]
    y = y[real]
    if len(x) > _MOST_DRAWN:
        # A seeded sample shows the density, and a row from each occupied cell of a grid keeps the outliers.
        cells = (across.share(x) * _CELLS).astype(int) * _CELLS + (up.share(y) * _CELLS).astype(int)
        sample = np.random.default_rng(0).choice(len(x), _MOST_DRAWN, replace=False)
        shown = np.union1d(sample, np.unique(cells, return_index=True)[1])
        x = x[shown]
        y = y[shown]
    dense = len(x) > _MOST_AS_SHAPES
    size, alpha = (2.6, 0.35) if len(x) > 1000 else (4, 0.6)
    axes.plot(x, y, "o", color=BLUE, markersize=size, markeredgewidth=0, alpha=alpha, rasterized=dense)


def trend(axes: Axes, x: np.ndarray, y: np.ndarray) -> None:
    """The means of equal groups of rows, in order of x."""
    real = np.isfinite(x) & np.isfinite(y)
    x = x[real]
    y = y[real]
    if len(x) >= _LEAST_FOR_A_TREND and np.ptp(x) > 1e-9 * np.abs(x).max():
        edges = np.unique(np.quantile(x, np.linspace(0, 1, min(len(x) // 60 + 2, 14) + 2)[1:-1]))
        group = np.searchsorted(edges, x)
        counts = np.bincount(group)
        axes.plot(*(np.bincount(group, each)[counts > 0] / counts[counts > 0] for each in (x, y)), color=ORANGE)


def name_points(axes: Axes, x: np.ndarray, y: np.ndarray, labels: Sequence[object], across: Ruler, up: Ruler) -> None:
    """Put each name inside the axes, clear of the other names and named points, nearby and over few of the dots."""
    size = size_of(axes)
    dots = np.vstack([line.get_xydata() for line in axes.lines if line.get_marker() == "o"])
    dots, points = (np.column_stack([across.share(a), up.share(b)]) * size for a, b in (dots.T, (x, y)))
    taken = [(*(point - 0.03), *(point + 0.03)) for point in points]
    axes.plot(x, y, "o", color=ORANGE, markersize=4, markeredgewidth=0)
    for point, label in zip(points, labels, strict=True):
        text = fitted(label, 1.4)
        width = text_width(text)
        inward = 1 if point[0] < size[0] / 2 else -1
        places = []
        for side, lift in ((side, lift) for lift in (0, 1, -1, 2, -2, 3, -3, 4, -4) for side in (inward, -inward)):
            start = point + np.array([side * (0.06 + 0.05 * bool(lift)), lift * _LINE])
            left, right = sorted([start[0], start[0] + side * width])
            box = (left, start[1] - _LINE / 2 + 0.005, right, start[1] + _LINE / 2 - 0.005)
            inside = box[0] >= 0 and box[1] >= 0 and box[2] <= size[0] + 0.2 and box[3] <= size[1] + 0.08
            if inside and not any(_overlap(box, other) for other in taken):
                hidden = int(((dots > box[:2]) & (dots < box[2:])).all(axis=1).sum())
                places.append((hidden + 0.6 * abs(lift), side, lift, start, box))
        if not places:
            continue
        _, side, lift, start, box = min(places, key=lambda place: place[0])
        taken.append(box)
        backing = {"facecolor": "white", "alpha": 0.75, "pad": 0.6, "linewidth": 0}
        left, height = start / size
        align = "left" if side > 0 else "right"
        axes.text(left, height, text, transform=axes.transAxes, ha=align, va="center", bbox=backing)
        if lift:
            axes.plot(*(np.array([point, start]) / size).T, transform=axes.transAxes, color=GREY, linewidth=0.5)


def _overlap(first: tuple[float, ...], second: tuple[float, ...]) -> bool:
    return first[0] < second[2] and second[0] < first[2] and first[1] < second[3] and second[1] < first[3]
