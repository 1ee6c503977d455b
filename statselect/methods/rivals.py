"""The models that come close to the best: all of them, those within a distance, or those near a search's path."""

import heapq
from dataclasses import dataclass

import numpy as np

from statselect.families.base import Model
from statselect.methods import best_subset, rules
from statselect.methods.candidates import Candidates
from statselect.methods.path import Path, Trail
from statselect.methods.subsets.enumeration import swept_models

# The criteria that are −2 log-likelihood plus a penalty, so that exp(−difference / 2) is a weight of evidence.
WEIGHING = ("aic", "aicc", "bic", "ebic", "qaic", "qaicc", "qbic")
# A model this far behind has under 1% of the best one's weight.
DISTANCE = 10.0
_MOST_WITHIN_DISTANCE = 1000
# What enumeration may cost: in values of the swept batch, and in models and values read where each is fitted in turn.
_MOST_SWEPT = 2**23
_MOST_FITTED = 2**10
_MOST_READ = 2**25
# Exchanges of one term for another are tried around this many of the best models.
_EXCHANGED = 2


@dataclass(frozen=True)
class ModelSet:
    path: Path
    # Every admissible model that is at most this far behind the best is here. Infinite if all are.
    distance: float
    # False if the search that should have proved that ran out of time.
    proved: bool = True
    # Where they came free: for each model, the diagonal of (X'WX)⁻¹, the intercept's first.
    inverses: np.ndarray | None = None


def every_model(candidates: Candidates) -> ModelSet | None:
    """None if there are too many."""
    if (swept := swept_models(candidates, _MOST_SWEPT)) is not None:
        return ModelSet(swept[0], np.inf, inverses=swept[1])
    count = 2 ** int(np.count_nonzero(~candidates.layout.keep))
    affordable = count <= _MOST_FITTED and count * len(candidates.sample) * candidates.columns <= _MOST_READ
    return ModelSet(_fitted_in_turn(candidates), np.inf) if affordable and candidates.full_model_fits else None


def near_the_best(candidates: Candidates, criterion: str, known: Path, distance: float = DISTANCE) -> ModelSet:
    """By the exact search's bounds. If too many are within `distance`, a shorter one is stated."""
    count = _MOST_WITHIN_DISTANCE
    path, proved = best_subset.best_models(candidates, criterion, count, known, searching=True, within=distance)
    behind = _scores(candidates, criterion, path)
    behind -= behind.min()
    if len(path) >= count:
        distance = min(distance, float(np.sort(behind)[count - 1]))
    return ModelSet(path.take(np.flatnonzero(behind <= distance)), distance, proved)


def around(candidates: Candidates, criterion: str, known: Path, count: int) -> Path:
    """Step out from the best models so far, until no neighbour of the `count` best is among the best and unseen."""
    seen = _Neighbourhood(candidates, criterion, count)
    for row in rules.eligible(candidates, known, criterion).tolist():
        seen.offer(known.models[row], known.deviance[row], known.df[row])
    explored: set[bytes] = set()
    while key := next((key for key in seen.best() if key not in explored), None):
        explored.add(key)
        model = candidates.model_of(np.frombuffer(key, dtype=bool))
        seen.try_moves(model, candidates.layout.addable(model.terms) | candidates.layout.removable(model.terms))
        for term in np.flatnonzero(candidates.layout.removable(model.terms)) if len(explored) <= _EXCHANGED else ():
            smaller = model.copy()
            smaller.remove([int(term)])
            seen.try_moves(smaller, candidates.layout.addable(smaller.terms))
        if len(explored) >= 4 * count:
            break
    trail = Trail()
    for key in seen.best():
        trail.record(candidates.model_of(np.frombuffer(key, dtype=bool)))
    return trail.path()


class _Neighbourhood:
    """The best models seen. Of those with the same fit, the first stands for the rest."""

    def __init__(self, candidates: Candidates, criterion: str, count: int) -> None:
        self.candidates = candidates
        self.criterion = criterion
        self.count = count
        self.scores: dict[bytes, float] = {}
        self.fits: set[tuple[str, int]] = set()
        self.limit = np.inf

    def best(self) -> list[bytes]:
        return heapq.nsmallest(self.count, self.scores, key=self.scores.__getitem__)

    def offer(self, terms: np.ndarray, deviance: float, df: int) -> None:
        score = float(self.candidates.criteria.score(self.criterion, deviance, df))
        fit = (f"{deviance:.9e}", int(df))
        if score <= self.limit and fit not in self.fits and terms.tobytes() not in self.scores:
            self.scores[terms.tobytes()] = score
            self.fits.add(fit)
            if len(self.scores) >= self.count:
                self.limit = self.scores[self.best()[-1]]

    def try_moves(self, model: Model, allowed: np.ndarray) -> None:
        candidates = self.candidates
        terms = np.flatnonzero(allowed & (model.terms | (np.count_nonzero(model.terms) < candidates.max_terms)))
        if not len(terms):
            return
        deviance, df, exact = model.trials(terms)
        bounds = candidates.criteria.score(self.criterion, deviance, df)
        usable = (df != model.df) & (df <= rules.most_df(candidates, self.criterion))
        for at in np.flatnonzero(usable)[np.argsort(bounds[usable], kind="stable")]:
            if bounds[at] > self.limit:
                break
            moved = model.terms.copy()
            moved[terms[at]] ^= True
            if moved.tobytes() not in self.scores:
                self.offer(moved, deviance[at] if exact[at] else model.trial(terms[at])[0], df[at])


def _scores(candidates: Candidates, criterion: str, path: Path) -> np.ndarray:
    return np.array(candidates.criteria.score(criterion, path.deviance, path.df), dtype=float)


def _fitted_in_turn(candidates: Candidates) -> Path:
    layout = candidates.layout
    trail = Trail()
    order = layout.in_order(~layout.keep).tolist()

    def visit(model: Model, first: int) -> None:
        trail.record(model)
        for position in range(first, len(order) if np.count_nonzero(model.terms) < candidates.max_terms else 0):
            if layout.addable(model.terms)[order[position]]:
                larger = model.copy()
                larger.add([order[position]])
                if larger.df > model.df or order[position] in layout.pairs[1]:
                    visit(larger, position + 1)

    visit(candidates.model_of(layout.keep), 0)
    return trail.path()
