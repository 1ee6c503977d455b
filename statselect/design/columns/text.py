"""What a column of text holds: numbers, dates, levels, or numbers with a stray word among them."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from statselect.design.columns.kinds import DATE, FACTOR, MAX_LEVELS, NUMBER, ColumnRule, loosely, parse_dates
from statselect.files.numbers import WrittenNumber, column_unit, is_bare_number, read_number
from statselect.formula.values import Levels, merged_labels
from statselect.missing_words import GAP_MARKERS, MISSING_WORDS

_FEW_LEVELS = 10
_NEARLY_ALL = 0.9
_MANY_NAMES = 20

# What a text is: (NUMBER, its unit), or one of these.
Form = tuple[str, str]
_DATE = (DATE, "")
_GAP = ("gap", "")
_WORD = ("word", "")
# A number with a decimal comma. It shows that the column is one of numbers, but a frame cannot settle the mark.
_COMMA = ("comma", "")


@dataclass
class LevelProfile:
    """`counts` is None once there are too many levels to list. `forms` is empty unless the column is text."""

    labels: tuple[str, ...]
    counts: Counter[str] | None
    forms: Counter[Form] = field(default_factory=Counter)  # Of rows.
    # The first text of each form and its row, in the order of the rows.
    examples: dict[Form, tuple[str, object]] = field(default_factory=dict)
    # Whether the labels were text, and so sort as text even if they look like numbers.
    are_text: bool = False

    @classmethod
    def of(cls, levels: Levels, is_text: bool, column: pd.Series) -> "LevelProfile":
        counts = levels.counts().tolist()
        if len(levels.labels) > MAX_LEVELS:
            profile = cls((), None)
        else:
            profile = cls(levels.labels, Counter(dict(zip(levels.labels, counts, strict=True))))
        categories = getattr(column.dtype, "categories", None)
        profile.are_text = is_text or (categories is not None and categories.inferred_type == "string")
        if not is_text:
            return profile
        forms = _forms(levels.labels)
        for form, count in zip(forms, counts, strict=True):
            profile.forms[form] += count
        for code in pd.unique(levels.codes).tolist():
            if code >= 0 and forms[code] not in profile.examples:
                profile.examples[forms[code]] = levels.labels[code], column.index[np.argmax(levels.codes == code)]
        return profile

    @classmethod
    def merged(cls, parts: list["LevelProfile"]) -> "LevelProfile":
        counts = sum((part.counts or Counter() for part in parts), Counter[str]())
        are_text = any(part.are_text for part in parts)
        if len(counts) > MAX_LEVELS or any(part.counts is None for part in parts):
            whole = cls((), None)
        else:
            whole = cls(merged_labels([part.labels for part in parts], are_text), counts, are_text=are_text)
        for part in parts:
            whole.forms += part.forms
            for form, example in part.examples.items():
                whole.examples.setdefault(form, example)
        return whole

    @cached_property
    def unit(self) -> str | None:
        return column_unit(Counter({unit: count for (kind, unit), count in self.forms.items() if kind == NUMBER}))

    @cached_property
    def _value_forms(self) -> set[Form]:
        """The forms of the column's numbers or of its dates. Whichever are fewer are as stray as words."""
        numbers = {
            (kind, unit)
            for kind, unit in self.forms
            if kind == NUMBER and self.unit is not None and WrittenNumber("", unit).is_in(self.unit)
        }
        return {_DATE} if self.forms[_DATE] > self._rows(numbers) else numbers

    def _rows(self, forms: set[Form]) -> int:
        return sum(self.forms[form] for form in forms)

    @property
    def _other_forms(self) -> set[Form]:
        return (+self.forms).keys() - self._value_forms - {_GAP}

    @property
    def value_kind(self) -> str:
        return DATE if _DATE in self._value_forms else NUMBER

    @cached_property
    def kind(self) -> str:
        return FACTOR if self._other_forms or not self._value_forms else self.value_kind

    @property
    def rule(self) -> ColumnRule:
        return ColumnRule(FACTOR, self.labels) if self.kind == FACTOR else ColumnRule(self.kind, (), self.unit or "")

    @cached_property
    def stray(self) -> tuple[str, object] | None:
        """The first odd text and its row, if this is a column of numbers or dates with something else in it."""
        values = self._rows(self._value_forms | {_COMMA})
        if not values or not self._other_forms:
            return None
        is_stray = 2 * values >= self.forms.total() - self.forms[_GAP]
        if self.counts is not None and self.value_kind == NUMBER:
            odd_forms = self._other_forms - {_COMMA}
            forms = _forms(tuple(self.counts))
            words = [count for count, form in zip(self.counts.values(), forms, strict=True) if form in odd_forms]
            if len(self.counts) <= _FEW_LEVELS:
                is_stray &= min(words, default=2) == 1
            else:
                is_stray |= 2 * len(words) <= len(self.counts)
        examples = (example for form, example in self.examples.items() if form in self._other_forms)
        return next(examples, None) if is_stray else None

    @property
    def loses_as_numbers(self) -> bool:
        """Whether reading the texts as numbers would drop a unit, or merge levels such as 1.1 and 1.10."""
        if self.kind != NUMBER or self.counts is None:
            return False
        texts = {text.strip() for text in self.labels}
        numbers = [float(number.digits) for text in texts if (number := read_number(text))]
        return bool(self.unit) or len(set(numbers)) < len(numbers)

    @property
    def holds_names(self) -> bool:
        """Whether the levels name the rows rather than group them. Two rows of every subject are still groups."""
        if self.counts is None:
            return True
        sizes = list((+self.counts).values())
        rows = sum(sizes)
        if len(sizes) <= _MANY_NAMES:
            return len(sizes) > max(2, _NEARLY_ALL * rows)
        return 3 * len(sizes) > rows and 2 * sizes.count(1) > len(sizes)

    @cached_property
    def _loose(self) -> dict[str, str]:
        return {text: loosely(text) for text, count in (self.counts or {}).items() if count}

    def lookalikes(self) -> list[str]:
        """Levels that differ only in letter case, in width or in the spaces around them."""
        spellings = Counter(self._loose.values())
        return [text for text, loose in self._loose.items() if spellings[loose] > 1]

    def gap_markers(self) -> dict[str, int]:
        """Levels, such as NA, that may have been meant as gaps, with their counts."""
        counts = self.counts or Counter()
        return {text: counts[text] for text, loose in self._loose.items() if loose in GAP_MARKERS}


def _forms(labels: tuple[str, ...]) -> list[Form]:
    are_dates = ~np.isnan(parse_dates(labels))
    return [_DATE if is_date else _form(text.strip()) for text, is_date in zip(labels, are_dates, strict=True)]


def _form(text: str) -> Form:
    if number := read_number(text):
        return NUMBER, number.unit
    if text.lower() in MISSING_WORDS:
        return _GAP
    return _COMMA if "," in text and is_bare_number(text) else _WORD
