"""Factors. All that a model ever does with one is to look up a number for its level, so that is all that one is.

Where a function takes a factor and constants, Python's own implementation is run on the levels that matter.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from statselect.errors import StatselectError
from statselect.export.arithmetic import Number, choice, compared
from statselect.export.tree import (
    NULL,
    Expr,
    call,
    case,
    compare,
    estimate,
    is_null,
    lifted,
    lookup,
    named,
    node,
    not_null,
    shown_as,
)
from statselect.formula.values import LOGICAL, Levels, as_numbers, label

# A level that nothing mentions.
_OTHER = "\0other"
# A level is a number's first 15 digits.
_SAME_LABEL = 2e-15

Table = Mapping[str, Expr]


@dataclass(frozen=True)
class Category:
    # Takes a constant for some levels, one for every other level, and one for a gap.
    lookup: Callable[[Table, Expr, Expr], Expr]
    # Every level that it can have, if those are known.
    labels: tuple[str, ...] | None = None
    # The text or number whose values are the levels, if there is one.
    key: Expr | None = None


def of_text(key: Expr) -> Category:
    return Category(lambda table, other, gap: _or_gap(key, lookup(key, table, other), other, gap), key=key)


def of_constant(text: str | None) -> Category:
    if text is None:
        return Category(lambda table, other, gap: gap, ())
    return Category(lambda table, other, gap: table.get(text, other), (text,))


def of_number(x: Number) -> Category:
    if x.logic is not None:
        return Category(partial(_by_truth, x), LOGICAL)
    key = x.extended
    return Category(lambda table, other, gap: _or_gap(key, _by_number(key, table, other), other, gap), key=key)


def _or_gap(key: Expr, found: Expr, other: Expr, gap: Expr) -> Expr:
    if gap is NULL:
        return found if other is NULL else shown_as(found, case((not_null(key), found)))
    spelled_out = case((is_null(key), gap), otherwise=found)
    if gap is not other:
        return spelled_out
    # `found` already gives a gap that value. To a reader, only %in% does.
    return shown_as(node("among", *found.args, value=found.value) if found.op == "lookup" else spelled_out, found)


def _by_truth(x: Number, table: Table, other: Expr, gap: Expr) -> Expr:
    no, yes = (table.get(text, other) for text in LOGICAL)
    holds, fails = x.truth
    if no.is_constant and yes.is_constant and no.value == 0:
        shown = yes * x.finite
    else:
        shown = named("ifelse", [x.finite, yes, no], NULL)
    if gap is not NULL:
        shown = named("ifelse", [named("is.na", [x.finite], NULL), gap, shown], NULL)
    return shown_as(shown, case((holds, yes), (fails, no), otherwise=gap))


def _by_number(key: Expr, table: Table, other: Expr) -> Expr:
    by_value = {}
    for text, value in table.items():
        with suppress(ValueError):
            if label(float(text)) == text and text != "nan":
                by_value[lifted(float(text)).value] = value
    found = lookup(key, by_value, other)
    if all(number.is_integer() for number in by_value):
        return found
    near = [(compare(call("abs", key - at), "<=", abs(at) * _SAME_LABEL), value) for at, value in by_value.items()]
    return shown_as(found, case(*near, otherwise=other))


def chosen(test: Number, yes: Category, no: Category) -> Category:
    def looked_up(table: Table, other: Expr, gap: Expr) -> Expr:
        found = choice(test, yes.lookup(table, other, gap), no.lookup(table, other, gap))
        return _or_gap(test.extended, found, NULL, gap)

    known = yes.labels is not None and no.labels is not None
    return Category(looked_up, tuple(dict.fromkeys([*(yes.labels or ()), *(no.labels or ())])) if known else None)


def _tried(function: Callable[[Levels], Any], constants: Iterable[Any]) -> tuple[list[str], Any]:
    """The levels that the constants mention, and the function's result for those, any other level and a gap."""
    items = [item for each in constants for item in (each if isinstance(each, list) else [each])]
    labels = [label(item) for item in items if isinstance(item, str | float | bool)]
    if {"TRUE", "FALSE", *LOGICAL}.intersection(labels):
        labels += ["TRUE", "FALSE", *LOGICAL]
    labels = list(dict.fromkeys(labels))
    return labels, function(Levels(np.append(np.arange(len(labels) + 1), -1), (*labels, _OTHER)))


def relabelled(x: Category, function: Callable[[Levels], Levels], constants: Iterable[Any]) -> Category:
    labels, result = _tried(function, constants)
    *renamed, other_becomes, _ = result.mapped(result.labels, np.array(None))
    if other_becomes == _OTHER:
        return x

    def looked_up(table: Table, other: Expr, gap: Expr) -> Expr:
        values = [gap if new is None else table.get(new, other) for new in renamed]
        return x.lookup(dict(zip(labels, values, strict=True)), gap, gap)

    return Category(looked_up, result.labels)


def tested(x: Category, function: Callable[[Levels], Levels], constants: Iterable[Any]) -> Number:
    labels, result = _tried(function, constants)
    *answers, other, gap = map(lifted, as_numbers(result))
    return as_logical(x.lookup(dict(zip(labels, answers, strict=True)), other, gap))


def as_logical(zero_or_one: Expr) -> Number:
    return Number(zero_or_one, logic=(compare(zero_or_one, "==", 1), compare(zero_or_one, "==", 0)))


def truth_of(x: Category) -> Number:
    return as_logical(x.lookup({"False": lifted(0), "True": lifted(1)}, NULL, NULL))


def same(a: Category, op: str, b: Category) -> Number:
    labels = a.labels if a.labels is not None else b.labels
    if labels is not None:
        positions = {text: lifted(position) for position, text in enumerate(labels)}
        left, right = (each.lookup(positions, lifted(-1), NULL) for each in (a, b))
    elif a.key is not None and b.key is not None and a.key.is_text == b.key.is_text:
        left = a.key
        right = b.key
    else:
        raise StatselectError("This comparison of two factors cannot be exported. Compute it as a column of the data.")
    return Number(named(op, [left, right], compared(left, op, right).finite), logic=compared(left, op, right).logic)


def binned(x: Number, edges: Sequence[float], function: Callable[[np.ndarray], Levels]) -> Category:
    """The factor that `function` makes of a number, given that its level changes only at the `edges`."""
    cuts = sorted({float(edge) for edge in edges if np.isfinite(edge)})
    bounds = [-np.inf, *cuts, np.inf]
    # Each stretch of the line, as a point in it and the test that ends it.
    stretches = [(-np.inf, "<=", -np.inf)]
    for low, high in pairwise(bounds):
        inside = np.nextafter(high, low) if np.isinf(low) else np.nextafter(low, high)
        stretches += [(inside, "<", high), (high, "<=", high)]
    result = function(np.array([point for point, _, _ in stretches]))
    levels = result.mapped(result.labels, np.array(None))
    ends = [at for at in range(len(levels) - 1) if levels[at] != levels[at + 1]]

    def looked_up(table: Table, other: Expr, gap: Expr) -> Expr:
        values = [gap if text is None else table.get(text, other) for text in levels]
        branches = [(compare(x.extended, *stretches[at][1:]), values[at]) for at in ends]
        return _or_gap(x.extended, case(*branches, otherwise=values[-1]), values[-1], gap)

    return Category(looked_up, result.labels)


def constants(labels: Sequence[str], values: np.ndarray) -> dict[str, Expr]:
    return dict(zip(labels, map(estimate, values), strict=True))
