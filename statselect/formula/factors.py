"""The functions that make a factor. Two forms depend on the rows, and so are learnt: cut(x, 3) and labels alone."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from statselect.errors import StatselectError, counted, listing
from statselect.formula.contrasts import CONTRASTS, with_base
from statselect.formula.learning import MAX_COLUMNS, Points, State, Transform, distinct, extremes, whole_number
from statselect.formula.syntax import Call, Literal, Node, ungrouped
from statselect.formula.values import Contrast, Levels, as_levels, as_numbers, is_missing, is_whole, label, levels_from

FACTOR_FUNCTIONS = frozenset({"factor", "as.factor", "as.character", "ordered", "as.ordered", "C"})


def _factor(x: Any, levels: list[Any] | None = None, labels: Any = None, ordered: bool = False) -> Levels:
    if isinstance(x, np.ndarray) and (np.abs(x[np.isfinite(x)]) > 2**53).any():
        raise StatselectError('Codes this long lose digits as numbers. Convert the column with astype("category").')
    coded = as_levels(x)
    if levels is not None:
        coded = coded.with_labels(list(dict.fromkeys(map(label, levels))))
    if labels is not None:
        # As in R, one label is a prefix, and levels that are given the same label become one.
        count = len(coded.labels)
        names = labels if isinstance(labels, list) else [f"{label(labels)}{at + 1}" for at in range(count)]
        if len(names) != count:
            raise StatselectError(
                f"There are {counted(len(names), 'label')} for the {count} levels {listing(map(repr, coded.labels))}."
            )
        coded = levels_from(coded.codes, names)
    return replace(coded, contrast=Contrast("Poly")) if ordered else coded


def _coded(
    x: Any, contrast: Contrast | None = None, levels: list[Any] | None = None, *, contr: Any = None, base: Any = None
) -> Levels:
    contrast = contrast or contr or Contrast()
    if not isinstance(contrast, Contrast):
        raise StatselectError(f"The contrast must be one of {', '.join(CONTRASTS)}.")
    return replace(_factor(x, levels), contrast=with_base(contrast, base))


def _relevel(x: Any, ref: Any) -> Levels:
    position = int(ref) - 1 if is_whole(ref) and ref >= 1 else None
    return _coded(x, Contrast("Treatment", label(ref), position, position_first=True))


def _cut(
    x: Any,
    breaks: list[float],
    labels: Any = None,
    include_lowest: bool = False,
    right: bool = True,
    dig_lab: int | None = None,
    ordered_result: bool = False,
) -> Levels | np.ndarray:
    if not isinstance(breaks, list) or len(set(breaks)) != len(breaks) or len(breaks) < 2:
        raise StatselectError("Give a number of intervals, or distinct breaks as in cut(age, c(0, 30, 60, Inf)).")
    edges = sorted(map(float, breaks))
    pattern = "({},{}]" if right else "[{},{})"
    spans = [pattern.format(low, high) for low, high in pairwise(_spelled(edges, dig_lab))]
    codes = np.searchsorted(edges, as_numbers(x), side="left" if right else "right") - 1
    if include_lowest:
        end = 0 if right else -1
        spans[end] = f"[{spans[end][1:-1]}]"
        codes[as_numbers(x) == edges[end]] = end % len(spans)
    codes = np.where(codes < len(spans), codes, -1)
    if labels is False:
        return np.where(codes < 0, np.nan, codes + 1.0)
    return _factor(Levels(codes, tuple(spans)), spans, labels, ordered_result)


def _spelled(edges: list[float], least_digits: int | None) -> list[str]:
    """With the fewest digits that keep the edges apart, or else in full."""
    for digits in range(int(least_digits or 15), 15):
        if len(set(texts := [f"{edge:.{digits}g}" for edge in edges])) == len(edges):
            return texts
    return list(map(label, edges))


FACTORS: dict[str, Callable[..., Any]] = {
    "C": _coded,
    "factor": _factor,
    "as.factor": _factor,
    "as.character": _factor,
    "ordered": partial(_factor, ordered=True),
    "as.ordered": partial(_factor, ordered=True),
    "relevel": _relevel,
    "cut": _cut,
}


def learnt_form(call: Call) -> Transform | None:
    """The transform for a call whose levels depend on the rows.

    Its state is the arguments, by name, of the same function with nothing left to the rows.
    """
    if call.function == "cut" and isinstance(_argument(call, 1, "breaks"), Literal):
        return Transform(_learn_breaks, _calling("cut"), lambda x, *_, **__: extremes(x), _one_level)
    levels = _argument(call, 1, "levels")
    labels = _argument(call, 2, "labels")
    if call.function in ("factor", "ordered") and labels is not None and levels is None:
        apply = _calling(call.function)
        return Transform(_learn_levels, apply, lambda x, *_, **__: distinct(x), _one_level, takes_levels=True)
    return None


def _argument(call: Call, position: int, keyword: str) -> Node | None:
    given = call.arguments[position] if position < len(call.arguments) else call.keywords.get(keyword)
    return None if given is None else ungrouped(given)


def _calling(function: str) -> Callable[[Any, State], Any]:
    return lambda x, state: FACTORS[function](x, **state)


def _one_level(x: Any) -> Levels:
    return Levels(np.where(is_missing(x), -1, 0), ("",))


def _learn_levels(points: Points, **settings: Any) -> State:
    values = np.unique(points[0])
    return {"levels": list(dict.fromkeys((values["label"] if values.dtype.names else values).tolist())), **settings}


def _learn_breaks(points: Points, breaks: Any, *others: Any, **settings: Any) -> State:
    """Intervals of equal length, with the outer two widened by a thousandth of the range, as in R."""
    count = whole_number("The number of intervals", breaks, 2, MAX_COLUMNS)
    low = points[0].min()
    high = points[0].max()
    if low == high:
        raise StatselectError("Cutting needs more than one distinct value.")
    edges = np.linspace(low, high, count + 1)
    edges[[0, -1]] += np.array([-1, 1]) * (high - low) / 1000
    by_position = dict(zip(["labels", "include_lowest", "right", "dig_lab", "ordered_result"], others, strict=False))
    return {"breaks": edges.tolist(), "dig_lab": 3, **by_position, **settings}
