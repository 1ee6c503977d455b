"""Ranking the models that are one step away."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from statselect.families.base import Model
from statselect.methods.candidates import Candidates
from statselect.methods.criteria import INFORMATION, TIE
from statselect.numerics.greedy import SAME_DEVIANCE

_FEW_TO_TEST = 100


@dataclass(frozen=True)
class Move:
    term: int
    entering: bool
    deviance: float
    df: int

    def make(self, model: Model) -> None:
        (model.add if self.entering else model.remove)([self.term])


@dataclass(frozen=True)
class Judge:
    """Ranks moves by an information criterion, or else by their tests."""

    candidates: Candidates
    criterion: str

    def best_entry(self, model: Model) -> Move | None:
        return self._best(model, self._addable(model))

    def best_removal(self, model: Model) -> Move | None:
        return self._best(model, self.candidates.layout.removable(model.terms))

    def best_of_both(self, model: Model) -> Move | None:
        return self._best(model, self._addable(model) | self.candidates.layout.removable(model.terms))

    def approves(self, model: Model, move: Move) -> bool:
        candidates = self.candidates
        options = candidates.options
        if not move.entering and (move.df == model.df or np.count_nonzero(model.terms) > candidates.max_terms):
            return True
        if self.criterion in INFORMATION:
            now, then = candidates.criteria.score(
                self.criterion, np.array([model.deviance, move.deviance]), np.array([model.df, move.df])
            )
            return bool(then < now - TIE or (np.isinf(now) and not move.entering))
        p_value = np.exp(candidates.log_p(model.deviance, model.df, move.deviance, move.df))
        return bool(p_value <= options.p_enter if move.entering else p_value > options.p_remove)

    def _addable(self, model: Model) -> np.ndarray:
        if model.deviance <= model.floor or np.count_nonzero(model.terms) >= self.candidates.max_terms:
            return np.zeros_like(model.terms)
        return self.candidates.layout.addable(model.terms)

    def _best(self, model: Model, allowed: np.ndarray) -> Move | None:
        terms = allowed.nonzero()[0]
        if not len(terms):
            return None
        deviance, df, exact = model.trials(terms)
        alike = not np.count_nonzero(df != df[0])
        if not (alike and self._is_usable(model, df.item(0))):
            usable = self._is_usable(model, df)
            # A term that adds nothing to the rank never enters, and is the first to leave: the last such, as in R.
            if len(idle := terms[model.terms[terms] & (df == model.df)]):
                return Move(int(idle[-1]), False, model.deviance, model.df)
            if not usable.any():
                return None
            terms = terms[usable]
            deviance = deviance[usable]
            df = df[usable]
            exact = exact[usable]
        while True:
            best = (deviance if alike else self._ranks(model, deviance, df)).argmin()
            tied = deviance <= deviance.item(best) + SAME_DEVIANCE * model.deviance
            best = (tied if alike else tied & (df == df[best])).argmax()
            if exact[best]:
                return Move(terms.item(best), df.item(best) > model.df, deviance.item(best), df.item(best))
            deviance[best] = model.trial(terms[best])[0]
            exact[best] = True

    def _is_usable(self, model: Model, df: Any) -> Any:
        """Whether a move changes the rank, and stays within the largest that is allowed."""
        return (df < model.df) | ((df > model.df) & self.candidates.has_room_for(df))

    def _ranks(self, model: Model, deviance: np.ndarray, df: np.ndarray) -> np.ndarray:
        if df.min() == df.max():
            return deviance
        if self.criterion in INFORMATION:
            return self.candidates.criteria.score(self.criterion, deviance, df)
        tested = _best_of_each_df(deviance, df) if len(df) > _FEW_TO_TEST else slice(None)
        log_p = self.candidates.log_p(model.deviance, model.df, deviance[tested], df[tested])
        ranks = np.full(len(df), np.inf)
        ranks[tested] = log_p * np.sign(df[tested] - model.df)
        return ranks


def _best_of_each_df(deviance: np.ndarray, df: np.ndarray) -> np.ndarray:
    """Only these can have the best test, and a tail probability is slow to compute."""
    order = np.lexsort((deviance, df))
    return order[np.append(True, np.diff(df[order]) > 0)]
