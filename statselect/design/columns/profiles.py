"""What the columns hold over all partitions, and the decisions that follow from it."""

from dataclasses import dataclass, field
from itertools import compress, filterfalse
from math import inf

import numpy as np

from statselect.design.columns.identifiers import Count, identifier_names
from statselect.design.columns.kinds import DATE, FACTOR, TEXT, ColumnRule, RawColumns, loosely
from statselect.design.columns.text import LevelProfile
from statselect.formula.values import Levels
from statselect.missing_words import MISSING_WORDS

# Sums of squares outside this range would overflow or underflow in the linear algebra.
SAFE_SQUARES = (1e-200, 1e200)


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
    # The columns that are named like identifiers, and hold a different whole number in each row.
    counts: dict[str, Count] = field(default_factory=dict)
    # The time zone of each column of dates that has one.
    zones: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, raw: RawColumns) -> "Profile":
        profile = cls(len(raw.frame), raw.kinds)
        with np.errstate(all="ignore"):
            for name in _worth_a_look(raw):
                vector = raw.vectors[name]
                if isinstance(vector, Levels):
                    profile.levels[name] = LevelProfile.of(vector, raw.kinds[name] == TEXT, raw.frame[name])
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
        for name in identifier_names(raw.vectors):
            if isinstance(vector := raw.vectors[name], np.ndarray) and (count := Count.of(vector)):
                profile.counts[name] = count
        for name, kind in raw.kinds.items():
            if kind == DATE and (zone := getattr(raw.frame[name].dtype, "tz", None)):
                profile.zones[name] = str(zone)
        return profile

    @classmethod
    def merged(cls, parts: list["Profile"]) -> "Profile":
        whole = cls(sum(part.rows for part in parts), {})
        for part in parts:
            whole.kinds |= part.kinds
            whole.gaps |= part.gaps
            whole.suspect |= part.suspect
            whole.zones |= part.zones
        for name in set.intersection(*(set(part.counts) for part in parts)):
            whole.counts[name] = Count.merged([part.counts[name] for part in parts])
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
            if kind == TEXT:
                rules[name] = self.levels[name].rule
            else:
                rules[name] = ColumnRule(kind, self.levels[name].labels if kind == FACTOR else ())
        return rules

    def distinct_values(self, name: str) -> int:
        """0 for an empty column, 1 for a constant one, and more for the rest."""
        if name not in self.levels:
            return len(self.lone_values[name]) if name in self.lone_values else 2
        levels = self.levels[name]
        if levels.counts is None:
            return 2
        if levels.kind == FACTOR:
            return len(+levels.counts)
        return sum(loosely(text) not in MISSING_WORDS for text in +levels.counts)


def _worth_a_look(raw: RawColumns) -> list[str]:
    """The columns but those of the block that plainly vary and have no gap, which one pass over it finds."""
    if not raw.block.size:
        return list(raw.vectors)
    squares = np.einsum("ij,ij->i", raw.block, raw.block)
    plain = (SAFE_SQUARES[0] < squares) & (squares < SAFE_SQUARES[1]) & (raw.block[:, 0] != raw.block[:, -1])
    return list(filterfalse(set(compress(raw.block_names, plain.tolist())).__contains__, raw.vectors))
