"""The best models so far, and the deviance that a model of each df must beat."""

import threading
from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np

from statselect.methods.candidates import Candidates

# The kernel's error, relative to the cost of the terms that it dropped. Its limit on conditioning keeps it below this.
_RELATIVE_ERROR = 1e-6
_MOST_TIES = 50


class Incumbents:
    """Under a criterion, the `count` best models, if `within` a distance of the best; without one, each df's best.

    The deviances offered may carry rounding, so every model within a margin of the best is held, to be fitted again.
    """

    def __init__(self, candidates: Candidates, criterion: str | None, count: int = 1, within: float = np.inf) -> None:
        self.candidates = candidates
        self.criterion = criterion
        self.count = count
        self.within = within
        full = candidates.full if candidates.full_model_fits else None
        self.base = full.deviance if full and candidates.family.from_cross_products else 0.0
        most_df = min(candidates.max_df, full.df if full else candidates.columns)
        if not full and candidates.layout.keep.any():
            # In a subsample the kept terms alone may be past the usual limit.
            most_df = max(most_df, candidates.model_of(candidates.layout.keep).df)
        self.sizes = np.arange(most_df + 1)
        self.best = np.full(len(self.sizes), np.inf)
        # A model is of interest if its deviance is at most this. The kernel's threads read it as it changes.
        self.limits = self.best.copy()
        self.held: dict[bytes, tuple[float, int]] = {}
        self._crowded = count
        self.score = np.inf
        self._to_hold = self.limits.copy()
        self._lock = threading.Lock()

    def offer(self, models: Iterable[np.ndarray], deviances: Iterable[float], dfs: Iterable[int]) -> None:
        with self._lock:
            changed = False
            floor = self.candidates.floor
            most = self.candidates.max_terms
            for model, deviance, df in zip(models, deviances, dfs, strict=True):
                if df < len(self.sizes) and deviance <= self._to_hold[df] and np.count_nonzero(model) <= most:
                    # A model that comes twice, rounded differently, must not evict itself.
                    key = model.tobytes()
                    entry = (max(deviance, floor), df)
                    self.held[key] = min(self.held.get(key, entry), entry)
                    self.best[df] = min(self.best[df], entry[0])
                    changed = True
            if changed:
                self._tighten()

    def could_use(self, deviance: Any, df: Any) -> Any:
        return deviance <= np.append(self.limits, -np.inf)[np.minimum(df, len(self.limits))]

    def survivors(self) -> list[np.ndarray]:
        """The models that could be best, with those of fewer terms first and then in formula order."""
        keys = [key for key, (deviance, df) in self.held.items() if deviance <= self._to_hold[df]]
        keys.sort(key=lambda key: (-key.count(1), key), reverse=True)
        return [np.frombuffer(key, dtype=bool) for key in keys]

    def _tighten(self) -> None:
        candidates = self.candidates
        target = self.best
        if self.criterion:
            deviances, dfs = (self.best, self.sizes) if self.count == 1 else self._rivals()
            scores = candidates.criteria.score(self.criterion, deviances, dfs)
            if len(scores) >= self.count:
                self.score = float(np.partition(scores, self.count - 1)[self.count - 1])
            if self.within < np.inf:
                self.score = min(self.score, float(np.fmin.reduce(scores)) + self.within)
            known = np.isfinite(self.score)
            target = (
                candidates.criteria.deviance_at(self.criterion, self.score, self.sizes) if known else target + np.inf
            )
        excess = np.maximum(target - self.base, 0)
        margin = np.minimum(_RELATIVE_ERROR, 0.01 / candidates.cases + 1e-7 * bool(self.base)) * excess
        margin += candidates.floor + (
            2 * np.sqrt(candidates.floor * excess) if candidates.family.from_cross_products else 0
        )
        self._to_hold = target * (1 + 1e-10) + margin
        # Nothing beats an exact fit, and its ties are without number.
        self.limits[:] = np.where(target <= candidates.floor * (1 + 1e-9), -np.inf, self._to_hold)
        if len(self.held) > 2 * _MOST_TIES * (self.count + len(self.sizes)):
            self._forget()

    def _rivals(self) -> np.ndarray:
        """The deviances and the dfs of the models held, after letting go of the beaten ones if they are many."""
        if len(self.held) > self._crowded:
            self.held = {key: (value, df) for key, (value, df) in self.held.items() if value <= self._to_hold[df]}
            self._crowded = len(self.held) * 5 // 4
        return np.fromiter(chain.from_iterable(self.held.values()), float).reshape(-1, 2).T

    def _forget(self) -> None:
        room = np.full(len(self.sizes), _MOST_TIES + self.count)
        kept = {}
        for key, (deviance, df) in sorted(self.held.items(), key=lambda item: item[1]):
            if deviance <= self._to_hold[df] and room[df]:
                kept[key], room[df] = (deviance, df), room[df] - 1
        self.held = kept
