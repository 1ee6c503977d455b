"""The functions that a formula may call and that learn nothing from the data. Each works row by row."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from statselect.errors import StatselectError
from statselect.formula.calendar import CALENDAR, as_date
from statselect.formula.contrasts import CONTRASTS
from statselect.formula.factors import FACTORS
from statselect.formula.values import Levels, as_levels, as_numbers, is_logical, is_missing, logical

# What to write in place of the functions that people bring from R, patsy and Stata.
ALTERNATIVES = {
    "cbind": "It belongs on the left side, alone: cbind(successes, failures) ~ x.",
    "Surv": "It belongs on the left side, alone: Surv(time, status) ~ x.",
    "interaction": "Write a:b.",
    "quantile": "Write the numbers themselves, or give a spline df.",
    "ln": "Write log(x).",
    **dict.fromkeys(["s", "cr", "lo", "pspline"], "For a natural spline, write ns(x, df=4)."),
    **dict.fromkeys(["levels", "nlevels"], "Write the levels, or their number, themselves."),
    **dict.fromkeys(["wday", "dow"], "Write weekday(x), which is 1 on Monday."),
    **dict.fromkeys(
        ["lag", "lead", "shift", "diff", "cumsum", "rank", "ave", "rollmean"],
        "It depends on the other rows, so compute it as a column of the data.",
    ),
}


def _ifelse(test: Any, yes: Any, no: Any) -> np.ndarray | Levels:
    condition = as_numbers(test)
    if not any(isinstance(branch, str | Levels) and not is_logical(branch) for branch in (yes, no)):
        return np.where(np.isnan(condition), np.nan, np.where(condition != 0, as_numbers(yes), as_numbers(no)))
    first = as_levels(yes)
    second = as_levels(no)
    labels = sorted({*first.labels, *second.labels})
    codes = np.where(condition != 0, first.with_labels(labels).codes, second.with_labels(labels).codes)
    return Levels(np.where(np.isnan(condition), -1, codes), tuple(labels))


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
    **CONTRASTS,
    **FACTORS,
    **CALENDAR,
    "as.Date": as_date,
    "I": lambda x: x,
    "c": _combine,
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
