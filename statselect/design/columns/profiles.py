"""What the columns hold over all partitions, and the decisions that follow from it."""

import re
from collections import Counter
from dataclasses import dataclass, field
from math import inf

import numpy as np

from statselect.design.columns.kinds import (
    DATE,
    FACTOR,
    MAX_LEVELS,
    NUMBER,
    TEXT,
    ColumnRule,
    RawColumns,
    loosely,
    parse_dates,
    parse_numbers,
)
from statselect.formula.values import Levels, merged_labels
from statselect.missing_words import MISSING_WORDS

# Sums of squares outside this range would overflow or underflow in the linear algebra.
SAFE_SQUARES = (1e-200, 1e200)
_FEW_LEVELS = 10
_NEARLY_ALL = 0.9
_resembles_number = re.compile(r"\s*[-+(]?[$€£]?\s?[0-9][0-9,.' ]*\s?[%$€£)]?\s*").fullmatch


@dataclass
class LevelProfile:
    """`counts` is None once there are too many levels to list. The other counts are of rows."""

    labels: tuple[str, ...]
    counts: Counter[str] | None
    numbers: int = 0
    dates: int = 0
    words: int = 0
    near_numbers: int = 0
    first_word: tuple[str, object] | None = None

    @classmethod
    def of(cls, levels: Levels, is_text: bool, index: np.ndarray) -> "LevelProfile":
        counts, few = levels.counts(), len(levels.labels) <= MAX_LEVELS
        listed = Counter(dict(zip(levels.labels, counts.tolist(), strict=True))) if few else None
        profile = cls(levels.labels if few else (), listed)
        if is_text:
            number, date = ~np.isnan(parse_numbers(levels)), ~np.isnan(parse_dates(levels.labels))
            # Numbers among dates, or dates among numbers, are as stray as words.
            (number if counts[number].sum() < counts[date].sum() else date)[:] = False
            word = ~number & ~date
            word[word] = [loosely(levels.labels[code]) not in MISSING_WORDS for code in np.flatnonzero(word)]
            near = [code for code in np.flatnonzero(word) if _resembles_number(levels.labels[code])]
            profile.numbers, profile.dates, profile.words, profile.near_numbers = (
                int(counts[which].sum()) for which in (number, date, word, near)
            )
            if profile.words:
                row = int(np.argmax(levels.mapped(word, False)))
                profile.first_word = levels.labels[levels.codes[row]], index[row]
        return profile

    @classmethod
    def merged(cls, parts: list["LevelProfile"]) -> "LevelProfile":
        counts = sum((part.counts or Counter() for part in parts), Counter[str]())
        few = len(counts) <= MAX_LEVELS and all(part.counts is not None for part in parts)
        return cls(
            merged_labels([part.labels for part in parts]) if few else (),
            counts if few else None,
            sum(part.numbers for part in parts),
            sum(part.dates for part in parts),
            sum(part.words for part in parts),
            sum(part.near_numbers for part in parts),
            next((part.first_word for part in parts if part.first_word), None),
        )

    @property
    def kind(self) -> str:
        if self.words or bool(self.numbers) == bool(self.dates):
            return FACTOR
        return NUMBER if self.numbers else DATE

    @property
    def has_stray_word(self) -> bool:
        """Whether this is a column of numbers or dates with something else in it, rather than a factor."""
        values = self.numbers + self.dates + self.near_numbers
        if not self.words or not values:
            return False
        mostly_values = 2 * values >= self.numbers + self.dates + self.words
        if self.counts is None:
            return mostly_values
        if self.dates:
            return mostly_values
        words = [
            count
            for text, count in self.counts.items()
            if not _resembles_number(text) and loosely(text) not in MISSING_WORDS
        ]
        if len(self.counts) <= _FEW_LEVELS:
            return mostly_values and min(words, default=2) == 1
        return mostly_values or 2 * len(words) <= len(self.counts)

    @property
    def is_identifier(self) -> bool:
        if self.counts is None:
            return True
        return len(+self.counts) > max(2, _NEARLY_ALL * self.counts.total())

    def lookalikes(self) -> list[str]:
        """Levels that differ only in letter case or in the spaces around them."""
        spellings = Counter(map(loosely, +(self.counts or Counter())))
        return [text for text in self.labels if spellings[loosely(text)] > 1]


@dataclass
class Profile:
    """Only the unusual columns are listed, so that thousands of plain ones cost next to nothing."""

    rows: int
    kinds: dict[str, str]
    levels: dict[str, LevelProfile] = field(default_factory=dict)
    # Columns with a missing value, and columns of numbers that may be infinite or extreme.
    gaps: set[str] = field(default_factory=set)
    suspect: set[str] = field(default_factory=set)
    # The values of the columns that have at most one.
    lone_values: dict[str, set[float]] = field(default_factory=dict)

    @classmethod
    def of(cls, raw: RawColumns) -> "Profile":
        profile = cls(len(raw.frame), raw.kinds)
        with np.errstate(all="ignore"):
            for name, vector in raw.vectors.items():
                if isinstance(vector, Levels):
                    profile.levels[name] = LevelProfile.of(vector, raw.kinds[name] == TEXT, raw.frame.index)
                    if vector.codes.min(initial=0) < 0:
                        profile.gaps.add(name)
                    continue
                if not SAFE_SQUARES[0] < vector.dot(vector) < SAFE_SQUARES[1]:
                    profile.suspect.add(name)
                    present = ~np.isnan(vector)
                    if not present.all():
                        profile.gaps.add(name)
                        vector = vector[present]
                if not len(vector) or (vector[0] == vector[-1] and vector.min(initial=inf) == vector.max()):
                    profile.lone_values[name] = set(vector[:1].tolist())
        return profile

    @classmethod
    def merged(cls, parts: list["Profile"]) -> "Profile":
        whole = cls(sum(part.rows for part in parts), {})
        for part in parts:
            whole.kinds |= part.kinds
            whole.gaps |= part.gaps
            whole.suspect |= part.suspect
        for name in {name: None for part in parts for name in part.levels}:
            whole.levels[name] = LevelProfile.merged([part.levels[name] for part in parts if name in part.levels])
        for name in parts[0].lone_values:
            if all(name in part.lone_values for part in parts):
                whole.lone_values[name] = set().union(*(part.lone_values[name] for part in parts))
        return whole

    def rules(self) -> dict[str, ColumnRule]:
        """How to read each column that does not hold plain numbers."""
        rules = {}
        for name, kind in self.kinds.items():
            kind = self.levels[name].kind if kind == TEXT else kind
            rules[name] = ColumnRule(kind, self.levels[name].labels if kind == FACTOR else ())
        return rules

    def distinct_values(self, name: str) -> int:
        """0 for an empty column, 1 for a constant one, and more for the rest."""
        if name not in self.levels:
            return len(self.lone_values[name]) if name in self.lone_values else 2
        levels = self.levels[name]
        if levels.counts is None:
            return 2
        return sum(levels.kind == FACTOR or loosely(text) not in MISSING_WORDS for text in +levels.counts)
