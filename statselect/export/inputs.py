"""Reading the data's columns as `predict` reads them."""

from collections import Counter
from contextlib import suppress

import numpy as np

from statselect.design.columns.kinds import DATE, FACTOR, ColumnRule
from statselect.export import categories
from statselect.export.arithmetic import Number
from statselect.export.categories import Category
from statselect.export.tree import (
    NULL,
    TRUE,
    Expr,
    call,
    case,
    coalesce,
    compare,
    is_null,
    lifted,
    lookup,
    node,
    not_null,
    shown_as,
    some,
)
from statselect.formula.names import loosely
from statselect.formula.values import LOGICAL, Levels, label

_TRUTH = {"false": 0, "0": 0, "0.0": 0, "true": 1, "1": 1, "1.0": 1}


def column(name: str, rule: ColumnRule, fill: float | str | None = None) -> Number | Category:
    if rule.kind == FACTOR and rule.labels != LOGICAL:
        text = _level(name, rule)
        return categories.of_text(text if fill is None else _filled(name, text, lifted(str(fill))))
    value = _number(name, rule)
    if fill is not None:
        value = _filled(name, value, lifted(float(fill == "True") if isinstance(fill, str) else fill))
    return categories.as_logical(value) if rule.kind == FACTOR else Number(value)


def is_readable(name: str, rule: ColumnRule) -> Expr:
    """A word where a number belongs is not a gap, to be filled: its row is not scored."""
    if rule.kind != FACTOR:
        return some(not_null(_number(name, rule)), node("is_blank", value=name))
    return (
        some(not_null(_number(name, rule)), is_null(_level(name, ColumnRule(FACTOR))))
        if rule.labels == LOGICAL
        else TRUE
    )


def _filled(name: str, x: Expr, fill: Expr) -> Expr:
    """An equation states it once, on a line of its own."""
    return shown_as(node("step", case((is_null(x), fill), otherwise=x), value=f"{name}_filled"), coalesce(x, fill))


def _number(name: str, rule: ColumnRule) -> Expr:
    if rule.kind != FACTOR:
        return node("read_date" if rule.kind == DATE else "read_number", value=name)
    text = node("read_text", value=name)
    return shown_as(text, lookup(_folded(text), {word: lifted(truth) for word, truth in _TRUTH.items()}, NULL))


def _folded(text: Expr) -> Expr:
    return call("lower", call("trim", text))


def _level(name: str, rule: ColumnRule) -> Expr:
    """The cell's text, spelled as the fitted level that it differs from only in case, padding or a number's form."""
    text = node("read_text", value=name)
    spellings = list(dict.fromkeys(spelling for level in rule.labels for spelling in _spellings(level)))
    read = rule.apply(Levels(np.arange(len(spellings)), tuple(spellings)))
    assert isinstance(read, Levels)
    alike = Counter(map(loosely, rule.labels))
    known = set(rule.labels)
    meant = {spelling: read.labels[code] for spelling, code in zip(spellings, read.codes, strict=True)}
    loose = {key: lifted(level) for key, level in meant.items() if level in known and alike[loosely(level)] == 1}
    found = lookup(_folded(text), loose, case((compare(call("trim", text), "!=", ""), text)))
    # Systems differ on the case of other alphabets and on inner spaces, so such levels are first matched as they are.
    exact = [level for level in rule.labels if not level.isascii() or level != " ".join(level.split())]
    return shown_as(text, lookup(text, {level: lifted(level) for level in exact}, found))


def _spellings(level: str) -> list[str]:
    with suppress(ValueError):
        number = float(level)
        return [loosely(level), label(number), repr(number)]
    return [loosely(level)]
