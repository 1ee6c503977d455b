"""What a variable does, as a sentence for someone who knows no statistics."""

import math
from typing import Any

import pandas as pd

from statselect.errors import counted
from statselect.report.scales import Scale
from statselect.report.words import fixed, number, plain, shortened

# Beyond these, "3.5 times as high" reads better than "250% higher".
_SMALL_RATIO = 0.05
_LARGE_RATIO = 2


def value_text(value: Any) -> str:
    """A value of a variable. Whole numbers below 3,000 may well be years, so they get no separator."""
    if isinstance(value, pd.Timestamp):
        return value.strftime("%Y-%m-%d" if value == value.normalize() else "%Y-%m-%d %H:%M")
    if pd.isna(value):
        return "missing"
    if isinstance(value, str | bool):
        return shortened(str(value), 60)
    text = number(float(value), 4)
    if "." in text and "e" not in text:
        return text.rstrip("0").rstrip(".")
    return text.replace(",", "") if abs(value) < 3000 else text


def what_it_does(statement: Any, scale: Scale) -> str:
    """`statement` is a row of `statements`."""
    if math.isnan(statement.estimate):
        return "Its effect cannot be estimated from these rows."
    effect = f"{_comparison(statement)}: {_change(statement, scale)}."
    if statement.shape == "turns":
        effect += f" The effect changes direction near {value_text(statement.turn)}."
    if statement.shape == "calendar":
        effect += f" Other dates compare differently, as the effect follows the {' and the '.join(statement.calendar)}."
    if isinstance(statement.partner, str):
        return f"{effect} That is on average, as it depends on {plain(statement.partner)}."
    if statement.against_the_grain and not _is_unclear(statement):
        return f"{effect} That is with the others fixed; taken alone, it goes the other way."
    return effect


def what_a_gap_does(contrast: Any, scale: Scale) -> str:
    """`contrast` is the row of `contrasts` for a number's gaps."""
    if math.isnan(contrast.estimate) or _is_unclear(contrast):
        return ""
    return f"Missing rather than {value_text(contrast.against)}: {_change(contrast, scale)}."


def _is_unclear(statement: Any) -> bool:
    return bool(statement.low <= (1 if statement.scale == "ratio" else 0) <= statement.high)


def _comparison(statement: Any) -> str:
    if statement.shape == "straight":
        if statement.kind == "date":
            return f"{counted(int(statement.step), 'day') if statement.step >= 1 else f'{statement.step:g} days'} later"
        return f"{value_text(statement.step)} more"
    if statement.shape == "proportional":
        return f"{value_text(statement.step)}% more"
    return f"{value_text(statement.value)} rather than {value_text(statement.against)}"


def _change(statement: Any, scale: Scale) -> str:
    is_ratio = statement.scale == "ratio"
    none = 1.0 if is_ratio else 0.0
    estimate = statement.estimate
    ends = [statement.low, statement.high]
    if math.isclose(estimate, none, abs_tol=1e-9 if is_ratio else 0):
        return "no difference"
    subject = scale.changed
    if subject == scale.words.multiplied:
        subject = f"the {subject}"
    changes = f"{subject} {'are' if subject == 'the odds' else 'is'}"
    if not all(map(math.isfinite, ends)):
        return f"{changes} {_size(estimate, is_ratio)}"
    if _is_unclear(statement):
        return f"no clear difference in {subject} (from {_size(ends[0], is_ratio)} to {_size(ends[1], is_ratio)})"
    if is_ratio and (ends[1] >= _LARGE_RATIO or ends[0] < _SMALL_RATIO):
        middle, low, high = _rounded([estimate, *ends], avoided=1)
        return f"{changes} {middle} times as high ({low} to {high})"
    sizes = [abs(each - none) * (100 if is_ratio else 1) for each in (estimate, *ends)]
    middle, low, high = _rounded([sizes[0], *sorted(sizes[1:])], avoided=0)
    direction = "higher" if estimate > none else "lower"
    return f"{changes} {middle}{'%' if is_ratio else ''} {direction} ({low} to {high})"


def _size(value: float, is_ratio: bool) -> str:
    if not is_ratio:
        return f"{number(abs(value), 2)} {'higher' if value > 0 else 'lower'}"
    if not _SMALL_RATIO <= value < _LARGE_RATIO:
        return f"{number(value, 2)} times as high"
    return f"{number(100 * abs(value - 1), 2)}% {'higher' if value > 1 else 'lower'}"


def _rounded(values: list[float], avoided: float) -> list[str]:
    """An estimate and its interval, with the fewest decimals that keep them apart, and off the value of no effect."""
    if not 1e-4 < values[0] < 1e9:
        return [number(value) for value in values]
    least = max(1 - math.floor(math.log10(values[0])), 0)
    for decimals in range(least, least + 3):
        texts = [fixed(value, decimals) for value in values]
        if len(set(texts)) == len(texts) and not {0, avoided} & {round(value, decimals) for value in values}:
            return texts
    return texts
