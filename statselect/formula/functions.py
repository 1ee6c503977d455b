"""The functions that a formula may call and that learn nothing from the data. Each works row by row."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from statselect.errors import StatselectError
from statselect.formula.values import Contrast, Levels, as_levels, as_numbers, is_missing, label, logical

CONTRASTS = ("Treatment", "Sum", "Helmert", "Diff", "Poly")
FACTOR_FUNCTIONS = frozenset({"factor", "as.factor", "C"})


def _factor(x: Any, levels: list[Any] | None = None, labels: list[Any] | None = None) -> Levels:
    coded = as_levels(x)
    if levels is not None:
        coded = coded.with_labels(list(dict.fromkeys(map(label, levels))))
    if labels is None:
        return coded
    if levels is None or len(labels) != len(coded.labels) or len(set(labels)) != len(labels):
        raise StatselectError("`labels` needs `levels`, with one distinct label for each level.")
    return replace(coded, labels=tuple(map(label, labels)))


def _coded(x: Any, contrast: Contrast | None = None, levels: list[Any] | None = None) -> Levels:
    if not isinstance(contrast, Contrast | None):
        raise StatselectError(f"The contrast must be one of {', '.join(CONTRASTS)}.")
    return replace(_factor(x, levels), contrast=contrast or Contrast())


def _relevel(x: Any, ref: Any) -> Levels:
    return _coded(x, Contrast("Treatment", label(ref)))


def _contrast(name: str) -> Callable[..., Contrast]:
    def choose(reference: Any = None, *, omit: Any = None) -> Contrast:
        level = omit if reference is None else reference
        if level is not None and name not in ("Treatment", "Sum"):
            raise StatselectError(f"{name} takes no argument.")
        return Contrast(name, None if level is None else label(level))

    return choose


def _ifelse(test: Any, yes: Any, no: Any) -> np.ndarray | Levels:
    condition = as_numbers(test)
    if not any(isinstance(branch, str | Levels) for branch in (yes, no)) or _is_flag(yes) or _is_flag(no):
        return np.where(np.isnan(condition), np.nan, np.where(condition != 0, as_numbers(yes), as_numbers(no)))
    first, second = as_levels(yes), as_levels(no)
    labels = sorted({*first.labels, *second.labels})
    codes = np.where(condition != 0, first.with_labels(labels).codes, second.with_labels(labels).codes)
    return Levels(np.where(np.isnan(condition), -1, codes), tuple(labels))


def _is_flag(value: Any) -> bool:
    return isinstance(value, Levels) and set(value.labels) <= {"False", "True"}


def _cut(x: Any, breaks: list[float], labels: list[Any] | None = None, right: bool = True) -> Levels:
    if not isinstance(breaks, list) or len(set(breaks)) != len(breaks) or len(breaks) < 2:
        raise StatselectError("Give the breaks themselves, as in cut(age, c(0, 30, 60, Inf)).")
    edges = sorted(map(float, breaks))
    pattern = "({},{}]" if right else "[{},{})"
    spans = [pattern.format(label(low), label(high)) for low, high in pairwise(edges)]
    codes = np.searchsorted(edges, as_numbers(x), side="left" if right else "right") - 1
    return _factor(Levels(np.where(codes < len(spans), codes, -1), tuple(spans)), spans, labels)


def _log(x: Any, base: float | None = None) -> np.ndarray:
    return np.log(as_numbers(x)) / (1.0 if base is None else np.log(as_numbers(base)))


def _as_numeric(x: Any) -> np.ndarray:
    if isinstance(x, Levels) and not _is_flag(x):
        raise StatselectError("The numbers of a factor's levels depend on the data. Recode the column, or use ifelse.")
    return as_numbers(x)


def _elementwise(function: Callable[[np.ndarray], np.ndarray]) -> Callable[[Any], np.ndarray]:
    return lambda x: function(as_numbers(x))


def _parallel(function: np.ufunc) -> Callable[..., np.ndarray]:
    return lambda *vectors: reduce(function, map(as_numbers, vectors))


_MATHS: dict[str, Callable[..., Any]] = {
    "log": _log,
    "round": lambda x, digits=0: np.round(as_numbers(x), int(digits)),
    **{
        name: _elementwise(getattr(np, name))
        for name in ("log2", "log10", "log1p", "exp", "expm1", "sqrt", "abs", "sign", "floor", "ceil", "trunc")
    },
    **{
        name: _elementwise(getattr(np, name)) for name in ("sin", "cos", "tan", "tanh", "asin", "acos", "atan", "asinh")
    },
}

FUNCTIONS: dict[str, Callable[..., Any]] = {
    **_MATHS,
    **{f"np.{name}": function for name, function in _MATHS.items()},
    **{name: _contrast(name) for name in CONTRASTS},
    "I": lambda x: x,
    "c": lambda *items: [item.item() if isinstance(item, np.ndarray | np.generic) else item for item in items],
    "C": _coded,
    "factor": _factor,
    "as.factor": _factor,
    "relevel": _relevel,
    "cut": _cut,
    "as.numeric": _as_numeric,
    "as.integer": lambda x: np.trunc(_as_numeric(x)),
    "is.na": lambda x: logical(is_missing(x if isinstance(x, Levels) else np.atleast_1d(as_numbers(x)))),
    "ceiling": _MATHS["ceil"],
    "ifelse": _ifelse,
    "np.where": _ifelse,
    "pmin": _parallel(np.minimum),
    "pmax": _parallel(np.maximum),
    "np.minimum": _parallel(np.minimum),
    "np.maximum": _parallel(np.maximum),
    "np.square": _elementwise(np.square),
    "np.arcsinh": _MATHS["asinh"],
    "np.power": lambda x, power: as_numbers(x) ** as_numbers(power),
    "np.clip": lambda x, low, high: np.clip(as_numbers(x), low, high),
}
