"""A partition's expressions, evaluated and coded, and the positions of the rows that are used."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from statselect.formula.values import Levels, Vector

_SHUFFLE_SPAN = 2**16


@dataclass(frozen=True)
class Rows:
    """Every vector has the partition's full length, so that dropping rows copies nothing."""

    vectors: list[Vector]
    y: np.ndarray
    offset: np.ndarray | None
    weights: np.ndarray | None
    groups: np.ndarray | None
    index: pd.Index
    used: np.ndarray
    # The variables themselves, gaps and all.
    columns: dict[str, Vector]
    # How many used rows the partitions before this one have.
    start: int = 0
    # In rows gathered from several partitions, the place that each has in the shuffle.
    ranks: np.ndarray | None = None
    # Vectors may be views of this frame. While it is held, pandas copies it before any write.
    source: pd.DataFrame | None = None
    # "precision", "count", "sampling", or "trials" beside a proportion.
    weight_type: str = "precision"
    # Where the rows are in time order, the place of each one's period.
    times: np.ndarray | None = None
    # For a survival response, whose `y` marks the events: "stop", and perhaps "start" and the codes of "strata".
    extras: dict[str, np.ndarray] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "source": None}

    def take(self, positions: np.ndarray, ranks: np.ndarray | None = None) -> "Rows":
        taken = _combined([replace(self, source=None)], lambda arrays: arrays[0][positions])
        return replace(taken, used=np.arange(len(positions)), index=self.index[positions], ranks=ranks)

    @staticmethod
    def joined(parts: list["Rows"]) -> "Rows":
        whole = _combined(parts, np.concatenate)
        index = parts[0].index.append([part.index for part in parts[1:]])
        return replace(whole, used=np.arange(len(index)), index=index)


def _combined(parts: list[Rows], combine: Callable[[list[np.ndarray]], np.ndarray]) -> Rows:
    def each(values: list[Any]) -> Any:
        if isinstance(values[0], Levels):
            return replace(values[0], codes=combine([value.codes for value in values]))
        if isinstance(values[0], list):
            return [each(list(column)) for column in zip(*values, strict=True)]
        if isinstance(values[0], dict):
            return {key: each([value[key] for value in values]) for key in values[0]}
        return combine(values) if isinstance(values[0], np.ndarray) else values[0]

    names = [each.name for each in fields(Rows) if each.name != "used"]
    return replace(parts[0], **{name: each([getattr(part, name) for part in parts]) for name in names})


def shuffled(total: int, seed: int, start: int = 0, stop: int | None = None) -> np.ndarray:
    """Part of a random permutation of `total` rows. A row's fold is its number here, modulo the number of folds.

    Rows are shuffled within long spans, so that a partition can work out its own part and agree with pandas.
    """
    stop = total if stop is None else stop
    first = start - start % _SHUFFLE_SPAN
    spans = [
        low + np.random.default_rng([seed, low]).permutation(min(_SHUFFLE_SPAN, total - low))
        for low in range(first, stop, _SHUFFLE_SPAN)
    ]
    return np.concatenate([np.empty(0, dtype=np.int64), *spans])[start - first : stop - first]


def thinned(total: int, wanted: int, seed: int, start: int = 0, stop: int | None = None) -> np.ndarray:
    """Mark about `wanted` of `total` rows at random."""
    return shuffled(total, seed + 1, start, stop) % max(1, -(-total // wanted)) == 0
