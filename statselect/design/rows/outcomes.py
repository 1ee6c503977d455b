"""The labels of a response that is not a number, in the order that puts the event last."""

from statselect.design.columns.kinds import TEXT
from statselect.design.columns.profiles import Profile
from statselect.design.rows.roles import Roles
from statselect.design.rows.survey import Survey
from statselect.errors import StatselectError, listing
from statselect.formula.syntax import Literal, walk
from statselect.formula.values import LOGICAL

_BINARY = ("0", "1")


def ordered_outcomes(roles: Roles, survey: Survey, profile: Profile, event: str | None) -> tuple[str, ...]:
    index = len(roles.predictors)
    if index not in survey.labels:
        return ()
    labels = [text for text in survey.labels[index] if survey.counts[index][text]]
    pair = next((pair for pair in (LOGICAL, _BINARY) if len(labels) == 1 and labels[0] in pair), None)
    if pair:
        labels = list(pair)
    elif _sorted_by_us(roles, profile):
        labels.sort(key=str.casefold)
    if (reference := survey.contrasts[index].among(labels).reference) is not None:
        first = _named(reference, labels, roles)
        labels.sort(key=lambda text: text != first)
    if event is not None:
        last = _named(event, labels, roles)
        labels.sort(key=lambda text: text == last)
    return tuple(labels)


def _sorted_by_us(roles: Roles, profile: Profile) -> bool:
    """Plain text has no order of its own, unlike a Categorical or levels that are written out."""
    is_text = all(profile.kinds.get(name) == TEXT for name in roles.outcome.columns)
    return is_text and not any(isinstance(part, Literal) for part in walk(roles.outcome.node))


def _named(wanted: str, labels: list[str], roles: Roles) -> str:
    alike = [text for text in labels if text.casefold() == wanted.casefold()]
    if wanted not in labels and len(alike) != 1:
        outcomes = listing(map(repr, labels), 6)
        raise StatselectError(f"{roles.outcome.label} is never {wanted!r} in the rows used. It is {outcomes}.")
    return wanted if wanted in labels else alike[0]
