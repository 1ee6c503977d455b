"""The functions that a formula may call and that learn nothing from the data. Each works row by row."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from itertools import pairwise
from typing import Any

import numpy as np

from statselect.errors import StatselectError
from statselect.formula.values import Contrast, Levels, as_levels, as_numbers, is_logical, is_missing, label, logical

# Each spelling of a coding, and patsy's name for it.
CONTRASTS = {
    **{name: name for name in ("Treatment", "Sum", "Helmert", "Diff", "Poly")},
    **{f"contr.{name.lower()}": name for name in ("Treatment", "Sum", "Helmert", "Poly")},
}
FACTOR_FUNCTIONS = frozenset({"factor", "as.factor", "as.character", "ordered", "C"})
# What to write in place of the functions that people bring from R and patsy.
ALTERNATIVES = {
    "cbind": "For successes out of trials, give each outcome a row, with its count in weights=.",
    "interaction": "Write a:b.",
    "quantile": "Write the numbers themselves, or give a spline df.",
    **dict.fromkeys(["s", "cr", "rcs"], "For a natural spline, write ns(x, df=4)."),
}


def _factor(x: Any, levels: list[Any] | None = None, labels: list[Any] | None = None, ordered: bool = False) -> Levels:
    if isinstance(x, np.ndarray) and (np.abs(x[np.isfinite(x)]) > 2**53).any():
        raise StatselectError('Codes this long lose digits as numbers. Convert the column with astype("category").')
    coded = replace(as_levels(x), contrast=Contrast("Poly")) if ordered else as_levels(x)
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
    position = int(ref) - 1 if _is_whole(ref) and ref >= 1 else None
    return _coded(x, Contrast("Treatment", label(ref), position, position_first=True))


def _is_whole(value: Any) -> bool:
    return isinstance(value, float) and value.is_integer()


def _contrast(name: str) -> Callable[..., Contrast]:
    def choose(reference: Any = None, *, omit: Any = None) -> Contrast:
        level = omit if reference is None else reference
        if level is not None and name not in ("Treatment", "Sum"):
            raise StatselectError(f"{name} takes no argument.")
        return Contrast(name, None if level is None else label(level), int(level) if _is_whole(level) else None)

    return choose


def _ifelse(test: Any, yes: Any, no: Any) -> np.ndarray | Levels:
    condition = as_numbers(test)
    if not any(isinstance(branch, str | Levels) and not is_logical(branch) for branch in (yes, no)):
        return np.where(np.isnan(condition), np.nan, np.where(condition != 0, as_numbers(yes), as_numbers(no)))
    first, second = as_levels(yes), as_levels(no)
    labels = sorted({*first.labels, *second.labels})
    codes = np.where(condition != 0, first.with_labels(labels).codes, second.with_labels(labels).codes)
    return Levels(np.where(np.isnan(condition), -1, codes), tuple(labels))


def _cut(
    x: Any, breaks: list[float], labels: list[Any] | None = None, include_lowest: bool = False, right: bool = True
) -> Levels:
    if not isinstance(breaks, list) or len(set(breaks)) != len(breaks) or len(breaks) < 2:
        raise StatselectError("Give the breaks themselves, as in cut(age, c(0, 30, 60, Inf)).")
    edges = sorted(map(float, breaks))
    pattern = "({},{}]" if right else "[{},{})"
    spans = [pattern.format(label(low), label(high)) for low, high in pairwise(edges)]
    codes = np.searchsorted(edges, as_numbers(x), side="left" if right else "right") - 1
    if include_lowest:
        end = 0 if right else -1
        spans[end] = f"[{spans[end][1:-1]}]"
        codes[as_numbers(x) == edges[end]] = end % len(spans)
    return _factor(Levels(np.where(codes < len(spans), codes, -1), tuple(spans)), spans, labels)


def _log(x: Any, base: float | None = None) -> np.ndarray:
    return np.log(as_numbers(x)) / (1.0 if base is None else np.log(as_numbers(base)))


def _as_numeric(x: Any) -> np.ndarray:
    if isinstance(x, Levels) and not is_logical(x):
        raise StatselectError("The numbers of a factor's levels depend on the data. Recode the column, or use ifelse.")
    return as_numbers(x)


def _elementwise(function: Callable[[np.ndarray], np.ndarray]) -> Callable[[Any], np.ndarray]:
    return lambda x: function(as_numbers(x))


def _parallel(function: np.ufunc, skipping_gaps: np.ufunc) -> Callable[..., np.ndarray]:
    return lambda *vectors, na_rm=False: reduce(skipping_gaps if na_rm else function, map(as_numbers, vectors))


def _round(x: Any, digits: float = 0) -> np.ndarray:
    return np.round(as_numbers(x), int(digits))


def _combine(*items: Any) -> list[Any]:
    """R's c(), which flattens, as in c(1:3, 7)."""
    flat = [each for item in items for each in (item if isinstance(item, list) else [item])]
    if any(isinstance(each, Levels) or np.ndim(each) for each in flat):
        raise StatselectError("c() lists constants, not columns. Join terms with +.")
    return [each.item() if isinstance(each, np.ndarray | np.generic) else each for each in flat]


_MATHS: dict[str, Callable[..., Any]] = {
    "log": _log,
    "round": _round,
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
    **{spelling: _contrast(name) for spelling, name in CONTRASTS.items()},
    "I": lambda x: x,
    "c": _combine,
    "C": _coded,
    "factor": _factor,
    "as.factor": _factor,
    "as.character": _factor,
    "ordered": partial(_factor, ordered=True),
    "relevel": _relevel,
    "cut": _cut,
    "as.numeric": _as_numeric,
    "as.integer": lambda x: np.trunc(_as_numeric(x)),
    "is.na": lambda x: logical(is_missing(x if isinstance(x, Levels) else np.atleast_1d(as_numbers(x)))),
    "ceiling": _MATHS["ceil"],
    "ifelse": _ifelse,
    "np.where": _ifelse,
    **dict.fromkeys(["pmin", "np.minimum"], _parallel(np.minimum, np.fmin)),
    **dict.fromkeys(["pmax", "np.maximum"], _parallel(np.maximum, np.fmax)),
    "np.square": _elementwise(np.square),
    "np.arcsinh": _MATHS["asinh"],
    "np.power": lambda x, power: as_numbers(x) ** as_numbers(power),
    "np.clip": lambda x, low, high: np.clip(as_numbers(x), low, high),
}
