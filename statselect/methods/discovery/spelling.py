"""Terms as formula text that means the same here and in R, and gives one column in both."""

import numpy as np

from statselect.formula.syntax import quote
from statselect.formula.values import LOGICAL
from statselect.methods.discovery.axes import Axis, LevelAxis, NumberAxis
from statselect.methods.discovery.pieces import AT_HIGH, AT_LOW, HINGE, OPEN_LINE, STEP, Piece, Term, Written


def spelled(term: Term, axes: list[Axis]) -> str:
    if isinstance(term, Written):
        return term.text
    if len(term) == 1:
        return _alone(term[0], axes[term[0].axis])
    if len(term) == 2 and term[0] == term[1]:
        return f"I({_as_factor(term[0], axes[term[0].axis])}^2)"
    return f"I({' * '.join(_as_factor(piece, axes[piece.axis]) for piece in term)})"


def _alone(piece: Piece, axis: Axis) -> str:
    """Beside an intercept, a piece may be shifted to whatever is shortest."""
    if isinstance(axis, LevelAxis) or piece.shape == STEP:
        text = _as_factor(piece, axis)
        if isinstance(axis, LevelAxis) and text == f"(!{axis.subject})":
            return axis.subject
        return f"I{text}" if text.startswith("(") else text
    low, high = _limits(piece, axis)
    if piece.shape == HINGE and high is None:
        return _as_factor(piece, axis)
    held = _held(axis, low, high)
    return held if axis.shift is None else f"log({_plus(held, axis.shift)})"


def _as_factor(piece: Piece, axis: Axis) -> str:
    if isinstance(axis, LevelAxis):
        condition = _condition(piece, axis)
        return condition if condition in (axis.subject, f"is.na({axis.subject})") else f"({condition})"
    if piece.shape == STEP:
        return f"({_threshold(piece, axis)})"
    low, high = _limits(piece, axis)
    zero = (axis.edges[piece.low], axis.edges[piece.high], axis.centre)[piece.zero]
    held = _held(axis, low, high)
    subject = _subject(axis)
    if axis.shift is not None:
        top = _plus(held, axis.shift)
        bottom = _number(zero + axis.shift)
        if bottom == "1":
            return f"log({top})"
        top = f"({top})" if axis.shift else top
        return f"log({bottom} / {top})" if piece.zero == AT_HIGH else f"log({top} / {bottom})"
    if piece.zero == AT_HIGH:
        limit = _value(axis, zero)
        text = f"pmax({limit} - {subject}, 0)" if low is None and high is not None else f"({limit} - {held})"
    elif piece.zero == AT_LOW and high is None and low is not None:
        text = f"pmax({_minus(subject, axis, zero)}, 0)"
    else:
        text = _minus(held, axis, zero)
        text = text if text == held else f"({text})"
    # R cannot multiply the difference of two dates by another.
    if _shows_dates(axis):
        return f"as.numeric{text}" if text.startswith("(") else f"as.numeric({text})"
    return text


def _condition(piece: Piece, axis: LevelAxis) -> str:
    """`%in%` is never missing, so a gap or an unseen level falls with the rest."""
    labels = [axis.labels[level] for level in piece.levels if level < len(axis.labels)]
    has_gaps = axis.bins > len(axis.labels)
    negated = piece.zero == AT_HIGH
    if axis.labels == LOGICAL and not has_gaps:
        return axis.subject if (labels == ["True"]) != negated else f"!{axis.subject}"
    constants = [_constant(text, axis) for text in labels]
    if len(constants) == 1 and not has_gaps and not axis.is_number:
        return f"{axis.subject} {'!=' if negated else '=='} {constants[0]}"
    parts = [f"is.na({axis.subject})"] if len(labels) < len(piece.levels) else []
    if constants:
        listed = constants[0] if len(constants) == 1 else f"c({', '.join(constants)})"
        parts.append(f"{axis.subject} %in% {listed}")
    condition = " | ".join(parts)
    return f"!({condition})" if negated else condition


def _constant(label: str, axis: LevelAxis) -> str:
    if axis.is_number:
        return label
    return label.upper() if set(axis.labels) <= set(LOGICAL) else _string(label)


def _threshold(piece: Piece, axis: NumberAxis) -> str:
    return f"{_subject(axis)} {'<=' if piece.zero == AT_HIGH else '>'} {_value(axis, axis.edges[piece.low])}"


def _limits(piece: Piece, axis: NumberAxis) -> tuple[float | None, float | None]:
    if piece.shape == OPEN_LINE:
        return None, None
    low = axis.edges[piece.low] if piece.low > 0 or axis.clipped[0] else None
    high = axis.edges[piece.high] if piece.high < axis.bins or axis.clipped[1] else None
    return low, high


def _held(axis: NumberAxis, low: float | None, high: float | None) -> str:
    text = _subject(axis)
    if low is not None:
        text = f"pmax({text}, {_value(axis, low)})"
    return text if high is None else f"pmin({text}, {_value(axis, high)})"


def _subject(axis: NumberAxis) -> str:
    name = quote(axis.variable)
    if axis.fill is not None:
        return f"ifelse(is.na({name}), {_number(axis.fill)}, {name})"
    return f"as.numeric({name})" if axis.is_date and not _shows_dates(axis) else name


def _shows_dates(axis: NumberAxis) -> bool:
    """R's ifelse turns dates into numbers, and as.Date has no time of day."""
    return axis.is_date and axis.fill is None and not np.any(np.append(axis.edges[1:-1], axis.centre) % 1)


def _value(axis: NumberAxis, value: float) -> str:
    if not _shows_dates(axis):
        return _number(value)
    return f'as.Date("{np.datetime64(int(np.floor(value)), "D")}")'


def _minus(text: str, axis: NumberAxis, value: float) -> str:
    return f"{text} - {_value(axis, value)}" if _shows_dates(axis) else _plus(text, -value)


def _plus(text: str, value: float) -> str:
    if value == 0:
        return text
    return f"{text} {'+' if value > 0 else '-'} {_number(abs(value))}"


def _number(value: float) -> str:
    return f"{value:.15g}"


def _string(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
