"""What a column or an expression holds: numbers, with NaN for missing, or levels."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from statselect.errors import StatselectError, listing

LOGICAL = ("False", "True")


@dataclass(frozen=True, slots=True)
class Contrast:
    """One of patsy's codings by name, and its reference level."""

    name: str = "Treatment"
    reference: str | None = None
    # A whole number may mean a level's position. R tries that before the label, and patsy after it.
    position: int | None = None
    position_first: bool = False
    # The number of levels that R's contr.treatment(3) and its like expect.
    size: int | None = None

    def among(self, labels: Sequence[str]) -> "Contrast":
        """The same coding, with its reference as a label."""
        if self.size not in (None, len(labels)):
            raise StatselectError(
                f"The contrast is for {self.size} levels, but the rows used have {len(labels)}: "
                f"{listing(map(repr, labels))}. Choose a reference with base = its position, or with relevel."
            )
        in_range = self.position is not None and -len(labels) <= self.position < len(labels)
        if self.position is not None and in_range and (self.position_first or self.reference not in labels):
            return Contrast(self.name, labels[self.position])
        if self.position is not None and self.reference is None:
            raise StatselectError(f"base is {self.position + 1}, but the rows used have {len(labels)} levels.")
        return self


@dataclass(frozen=True, slots=True)
class Levels:
    """A categorical vector. A code of -1 is missing."""

    codes: np.ndarray
    labels: tuple[str, ...]
    contrast: Contrast = Contrast()

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: np.ndarray | slice) -> "Levels":
        return replace(self, codes=self.codes[rows])

    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.labels) + 1)[1:]

    def mapped(self, by_level: Sequence[Any] | np.ndarray, missing: Any) -> np.ndarray:
        """Look up a value for each row's level."""
        return np.append(np.asarray(by_level, dtype=np.asarray(missing).dtype), missing)[self.codes]

    def with_labels(self, labels: Sequence[str]) -> "Levels":
        """Recode to another list of labels. A level that is not in it becomes missing."""
        position = {text: code for code, text in enumerate(labels)}
        if len(position) == len(labels) and tuple(labels) == self.labels:
            return replace(self, codes=self.codes.astype(np.int32))
        codes = self.mapped([position.get(text, -1) for text in self.labels], np.int32(-1))
        return replace(self, codes=codes, labels=tuple(labels))


Vector = np.ndarray | Levels


def label(value: object) -> str:
    """Spell a level, so that 6, 6.0 and "6" are one, as are é and an e with a combining accent."""
    if isinstance(value, float | np.floating):
        number = float(value) + 0.0
        return f"{number:.0f}" if number.is_integer() and abs(number) < 1e18 else f"{number:.15g}"
    return unicodedata.normalize("NFC", str(value))


def logical(truth: Any, missing: Any = False) -> Levels:
    return Levels(np.atleast_1d(np.where(missing, -1, truth)).astype(np.int8), LOGICAL)


def is_missing(value: Vector) -> np.ndarray:
    if isinstance(value, Levels):
        return value.codes < 0
    return np.isnan(value) if value.ndim == 1 else np.asarray(np.isnan(value).any(axis=1))


def is_whole(value: Any) -> bool:
    return isinstance(value, float) and value.is_integer()


def is_logical(value: object) -> bool:
    return isinstance(value, Levels) and set(value.labels) <= set(LOGICAL)


def as_numbers(value: Any) -> np.ndarray:
    if isinstance(value, Levels):
        if not is_logical(value):
            raise StatselectError(f"This needs numbers, but got the levels {listing(map(repr, value.labels), 4)}.")
        return value.mapped([text == "True" for text in value.labels], np.nan)
    if value is None or isinstance(value, str | Contrast):
        raise StatselectError(f"This needs numbers, but got {value!r}.")
    return np.asarray(value, dtype=float)


def as_levels(value: Any) -> Levels:
    if isinstance(value, Levels):
        return value
    codes, distinct = pd.factorize(np.atleast_1d(np.asarray(value)), sort=True)
    return levels_from(codes, distinct)


def levels_from(codes: np.ndarray, distinct: Any) -> Levels:
    """Label coded values, and merge those that are spelled alike."""
    is_text = isinstance(distinct, pd.Index) and distinct.dtype.kind in "OTU"
    items = distinct.tolist() if is_text else distinct
    labels = [item if type(item) is str and item.isascii() else label(item) for item in items]
    return Levels(codes, tuple(labels)).with_labels(list(dict.fromkeys(labels)))


def merged_labels(parts: Sequence[Sequence[str]], are_text: bool = False) -> tuple[str, ...]:
    """Unite the labels of several partitions, in the order that one partition with all the rows would have."""
    union = set().union(*parts)
    for part in parts:
        if len(part) == len(union):
            return tuple(part)
    try:
        if not are_text and all(list(part) == sorted(part, key=float) for part in parts):
            return tuple(sorted(union, key=float))
    except ValueError:
        pass
    return tuple(sorted(union))
