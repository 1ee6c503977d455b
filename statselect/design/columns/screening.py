"""Leaving out the columns that `.` should not have brought in, and refusing those that cannot be read safely."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from statselect.design.columns.identifiers import identifier_names
from statselect.design.columns.kinds import DATE, FACTOR, MAX_LEVELS
from statselect.design.columns.profiles import Profile
from statselect.design.columns.text import LevelProfile
from statselect.errors import StatselectError, counted, listing
from statselect.formula.calendar import CALENDAR
from statselect.formula.factors import FACTOR_FUNCTIONS
from statselect.formula.syntax import Call, Name, Node, children, quote, walk
from statselect.formula.terms import Expression, Formula
from statselect.notices import Notice

_ROW_LABEL_NAMES = ("", "Unnamed: 0", "Unnamed: 0.1", "...1", "rownames", "__index_level_0__")
_REASONS = {
    "label": "the column holds the row labels that R or pandas wrote",
    "empty": "no row has a value",
    "constant": "every row has the same value",
    "identifier": "most rows have a different text",
    "counter": "the column numbers the rows",
    "levels": f"there are more than {MAX_LEVELS:,} different texts",
}


def screen(formula: Formula, profile: Profile, imputing: bool) -> tuple[Formula, dict[str, str], list[Notice]]:
    """Return the formula without the terms of useless columns, each such column's reason, and the notices."""
    left_out: dict[str, str] = {}
    for name in [*_ROW_LABEL_NAMES, *profile.lone_values, *profile.levels, *sorted(profile.counts)]:
        if name in formula.implicit and (reason := _reason(name, profile, formula, imputing)):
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


def check_text(expressions: list[Expression], profile: Profile, own_functions: Collection[str] = ()) -> list[Notice]:
    """Refuse numbers with a stray word among them, and point out doubtful levels and dates.

    Text that is only used inside factor() is marked in `profile` as a factor, if numbers would lose some of it.
    """
    calls = [part for each in expressions if not each.is_column for part in walk(each.node)]
    dated = [call for call in calls if isinstance(call, Call) and call.function in CALENDAR.keys() - own_functions]
    notices = [notice for call in dated for notice in _check_dates(call, profile)]
    if not profile.levels:
        return notices
    undeclared = {name for expression in expressions for name in _read_as_they_are(expression.node)}
    used = dict.fromkeys(name for expression in expressions for name in expression.columns)
    for name in filter(profile.levels.__contains__, used):
        levels = profile.levels[name]
        if name in undeclared and levels.stray:
            word, row = levels.stray
            raise StatselectError(
                f"Column {name!r} holds {levels.value_kind}s, but row {row} has {word[:60]!r}. Correct or empty such "
                f"cells, write factor({quote(name)}) if the values are categories, or leave the column out with "
                f"- {quote(name)}."
            )
        if name not in undeclared and levels.loses_as_numbers:
            profile.kinds[name] = FACTOR
        if levels.kind == FACTOR or profile.kinds[name] == FACTOR:
            notices += _doubtful_levels(name, levels)
    return list(dict.fromkeys(notices))


def _doubtful_levels(name: str, levels: LevelProfile) -> Iterator[Notice]:
    if alike := levels.lookalikes():
        text = f"{quote(name)} has levels that differ only in case or spacing, and they were kept apart"
        yield Notice("levels", f"{text}: {listing(map(repr, alike), 6)}.", serious=True)
    for marker, count in levels.gap_markers().items():
        rows = counted(count, "row")
        text = f"{quote(name)} is {marker!r} in {rows}, which was taken as a level. If it means missing, empty it."
        yield Notice("levels", text)


def _check_dates(call: Call, profile: Profile) -> Iterator[Notice]:
    """Dates are counted in days, so year() of a plain number would give an answer, and a wrong one."""
    columns = Expression.of(call).columns
    rules = profile.rules()
    is_converted = any(isinstance(part, Call) and part.function == "as.Date" for part in walk(call))
    if columns and not is_converted and not any(name in rules and rules[name].kind == DATE for name in columns):
        raise call.error(f"{call.function} needs dates, and {listing(columns)} does not hold them.")
    for name in columns:
        if profile.zones.get(name, "UTC") != "UTC":
            text = f"{call.text} is in UTC, not {profile.zones[name]}; for local time, use dt.tz_localize(None)."
            yield Notice("function", text, serious=True)


def _reason(name: str, profile: Profile, formula: Formula, imputing: bool) -> str | None:
    if name in _ROW_LABEL_NAMES:
        return "label"
    levels = profile.levels.get(name)
    distinct = profile.distinct_values(name)
    is_factor = levels is not None and levels.kind == FACTOR
    if distinct == 0:
        return "empty"
    if distinct == 1 and (formula.intercept or is_factor) and not (imputing and is_factor and name in profile.gaps):
        return "constant"
    if levels and is_factor and levels.holds_names and (not levels.stray or identifier_names([name])):
        return "levels" if levels.counts is None else "identifier"
    # Beside a Y, X is a textbook's predictor.
    is_textbook_x = name == "X" and formula.response.columns in (("Y",), ("y",))
    if name in profile.counts and profile.counts[name].identifies_rows(name) and not is_textbook_x:
        return "counter"
    return None


def _read_as_they_are(node: Node) -> Iterator[str]:
    """The columns that the user has not declared to be factors."""
    if isinstance(node, Name):
        yield node.name
    declared = isinstance(node, Call) and node.function in FACTOR_FUNCTIONS
    for child in children(node):
        if not (declared and isinstance(child, Name)):
            yield from _read_as_they_are(child)
