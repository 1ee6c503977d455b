"""Leaving out the columns that `.` should not have brought in, and refusing those that cannot be read safely."""

from collections.abc import Iterator
from dataclasses import replace

from statselect.design.columns.kinds import FACTOR, MAX_LEVELS
from statselect.design.columns.profiles import Profile
from statselect.errors import StatselectError, listing
from statselect.formula.functions import FACTOR_FUNCTIONS
from statselect.formula.syntax import Call, Name, Node, children, quote
from statselect.formula.terms import Expression, Formula
from statselect.notices import Notice

_ROW_LABEL_NAMES = ("", "Unnamed: 0", "Unnamed: 0.1", "...1", "rownames", "__index_level_0__")
_REASONS = {
    "label": "the column holds the row labels that R or pandas wrote",
    "empty": "no row has a value",
    "constant": "every row has the same value",
    "identifier": "nearly every row has a different text",
    "levels": f"there are more than {MAX_LEVELS:,} different texts",
}


def screen(formula: Formula, profile: Profile, imputing: bool) -> tuple[Formula, dict[str, str], list[Notice]]:
    """Return the formula without the terms of useless columns, each such column's reason, and the notices."""
    left_out: dict[str, str] = {}
    for name in [*_ROW_LABEL_NAMES, *profile.lone_values, *profile.levels]:
        if name in formula.implicit and (reason := _reason(name, profile, formula.intercept, imputing)):
            left_out[name] = _REASONS[reason]
    if left_out:
        keys = set(map(quote, left_out))
        terms = [term for term in formula.terms if not any(expression.key in keys for expression in term)]
        formula = replace(formula, terms=terms)
    notices = [
        Notice(
            "left_out", f"Left out {listing((quote(name) for name in left_out if left_out[name] == why), 30)}: {why}."
        )
        for why in dict.fromkeys(left_out.values())
    ]
    if formula.response_was_a_term:
        notices.append(Notice("left_out", f"Left out the term {formula.response.label}: it is the response."))
    return formula, left_out, notices


def check_text(expressions: list[Expression], profile: Profile) -> list[Notice]:
    """Refuse numbers with a stray word among them, and point out levels that look like one."""
    notices, seen = [], set()
    for expression in expressions if profile.levels else []:
        for name in _read_as_they_are(expression.node):
            levels = profile.levels.get(name)
            if levels and levels.first_word and levels.has_stray_word:
                word, row = levels.first_word
                raise StatselectError(
                    f"Column {name!r} holds {'dates' if levels.dates > levels.numbers else 'numbers'}, but row {row} "
                    f"has {word[:60]!r}. Correct or empty such cells, write factor({quote(name)}) if the values are "
                    f"categories, or leave the column out with - {quote(name)}."
                )
        for name in expression.columns:
            if name in profile.levels and name not in seen and (alike := profile.levels[name].lookalikes()):
                seen.add(name)
                text = f"{quote(name)} has levels that differ only in case or spacing, and they were kept apart"
                notices.append(Notice("levels", f"{text}: {listing(map(repr, alike), 6)}.", serious=True))
    return notices


def _reason(name: str, profile: Profile, intercept: bool, imputing: bool) -> str | None:
    if name in _ROW_LABEL_NAMES:
        return "label"
    levels, distinct = profile.levels.get(name), profile.distinct_values(name)
    is_factor = levels is not None and levels.kind == FACTOR
    if distinct == 0:
        return "empty"
    if distinct == 1 and (intercept or is_factor) and not (imputing and is_factor and name in profile.gaps):
        return "constant"
    if levels and is_factor and not levels.has_stray_word and levels.is_identifier:
        return "levels" if levels.counts is None else "identifier"
    return None


def _read_as_they_are(node: Node) -> Iterator[str]:
    """The columns that the user has not declared to be factors."""
    if isinstance(node, Name):
        yield node.name
    declared = isinstance(node, Call) and node.function in FACTOR_FUNCTIONS
    for child in children(node):
        if not (declared and isinstance(child, Name)):
            yield from _read_as_they_are(child)
