"""Best subset selection: the best model of each df, with the chosen one proved first."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from time import monotonic

import numpy as np

from statselect.methods import rules, stepwise
from statselect.methods.candidates import Candidates
from statselect.methods.criteria import INFORMATION
from statselect.methods.path import Path, Proof, Trail
from statselect.methods.subsets.compiling import compiled_kernel
from statselect.methods.subsets.incumbents import Incumbents
from statselect.methods.subsets.tree import Tree
from statselect.runtime import progress_bar

# With at most this many terms, every size is proved without being asked for.
PROVED_TERMS = 30
# Backward elimination is a seed only where it is quick.
_BACKWARD_TERMS = 300
# Deviances this close are tied, and formula order decides.
_TIE = 1e-11


def best_subset(candidates: Candidates) -> Path:
    options = candidates.options
    criterion = options.criterion if options.criterion in INFORMATION and candidates.wanted != "every_size" else None
    every_size = not criterion or options.all_sizes or len(candidates.layout.blocks) <= PROVED_TERMS
    with _clock(candidates) as in_time:
        seeds = _seeds(candidates)
        found, gap, proved, cut_short = None, 0.0, [], False
        if criterion:
            incumbents = _seeded(Incumbents(candidates, criterion), seeds)
            unsearched = Tree(incumbents, in_time).search()
            if np.isfinite(unsearched).any():
                # So that the best so far is never worse than the mixed search's.
                seeds.append(stepwise.mixed(candidates))
            found = _refitted(candidates, _seeded(incumbents, seeds[2:]), seeds)
            gap = _gap(candidates, criterion, found, unsearched)
            seeds.append(found)
        by_size = _seeded(Incumbents(candidates, None), seeds)
        if not criterion or (every_size and candidates.wanted != "choice" and not gap):
            unsearched = Tree(by_size, in_time).search()
            proved = by_size.sizes[np.isinf(unsearched)].tolist()
            cut_short = bool(np.isfinite(unsearched).any())
            gap = np.inf if cut_short and not criterion else gap
    path = _best_of_each_size(
        found if candidates.wanted == "choice" and found else _refitted(candidates, by_size, seeds)
    )
    if criterion and not gap:
        proved.append(path.df[rules.by_information(candidates, path, criterion)])
    ends = [path.df[0], candidates.full.df if candidates.full_model_fits else -1]
    return replace(path, size=path.df, proof=Proof(gap, np.isin(path.df, proved + ends), cut_short))


def best_models(candidates: Candidates, criterion: str, count: int, known: Path, searching: bool) -> tuple[Path, bool]:
    """At least the `count` best models under a criterion, and whether that is proved."""
    if not searching:
        return known, False
    wanted = count
    with _clock(candidates) as in_time:
        while True:
            incumbents = _seeded(Incumbents(candidates, criterion, wanted), [known])
            proved = bool(np.isinf(Tree(incumbents, in_time).search()).all())
            path = _refitted(candidates, incumbents, [known])
            distinct = distinct_fits(candidates, path, range(len(path)), len(path))
            if len(distinct) >= count or len(path) < wanted or not proved or wanted > 200 * count:
                return path.take(np.array(distinct)), proved and (len(distinct) >= count or len(path) < wanted)
            wanted *= 4


def distinct_fits(candidates: Candidates, path: Path, rows: Iterable[int], most: int) -> list[int]:
    """Of the models that span the same columns, the first among `rows`; and no more than `most` of those."""
    found: list[int] = []
    for row in rows:
        others = np.array(found, dtype=np.intp)
        tied = others[
            (path.df[others] == path.df[row]) & (np.abs(path.deviance[others] / path.deviance[row] - 1) < 1e-6)
        ]
        if not any(candidates.model_of(path.models[row] | path.models[other]).df == path.df[row] for other in tied):
            found.append(row)
        if len(found) == most:
            break
    return found


@contextmanager
def _clock(candidates: Candidates) -> Iterator[Callable[[], bool]]:
    """Yield a function that says whether there is time left, and shows how much has gone."""
    if candidates.family.from_cross_products:
        compiled_kernel()
    limit, begun = candidates.options.time_limit, monotonic()
    with progress_bar("Best subset: time limit", limit) as show:

        def in_time() -> bool:
            show(spent := monotonic() - begun)
            return spent < limit

        yield in_time


def _seeds(candidates: Candidates) -> list[Path]:
    """Good first models of every size."""
    seeds = [stepwise.forward(candidates)]
    quick = candidates.full_model_fits and len(candidates.layout.blocks) <= _BACKWARD_TERMS
    return [*seeds, stepwise.backward(candidates) if quick else seeds[0]]


def _seeded(incumbents: Incumbents, paths: list[Path]) -> Incumbents:
    for path in paths:
        incumbents.offer(path.models, path.deviance.tolist(), path.df.tolist())
    return incumbents


def _refitted(candidates: Candidates, incumbents: Incumbents, known: list[Path]) -> Path:
    """The surviving models with their exact fits, in the order that breaks ties."""
    fitted = {model.tobytes(): (path, row) for path in reversed(known) for row, model in enumerate(path.models)}
    trail = Trail()
    for model in incumbents.survivors():
        if model.tobytes() in fitted:
            trail.copy_from(*fitted[model.tobytes()])
        else:
            trail.record(candidates.model_of(model))
    return trail.path()


def _best_of_each_size(path: Path) -> Path:
    least = np.full(path.df.max() + 1, np.inf)
    np.minimum.at(least, path.df, path.deviance)
    tied = np.flatnonzero(path.deviance <= least[path.df] * (1 + _TIE))
    return path.take(tied[np.unique(path.df[tied], return_index=True)[1]])


def _gap(candidates: Candidates, criterion: str, found: Path, unsearched: np.ndarray) -> float:
    """The most that a model which was not reached could gain, in the criterion's own units."""
    sizes = np.flatnonzero(np.isfinite(unsearched))
    if not len(sizes):
        return 0.0
    sign = -1 if criterion == "adj_r2" else 1
    best, bound = (
        np.nanmin(sign * candidates.criteria.value(criterion, deviance, df, 0.0, candidates.null_deviance))
        for deviance, df in ((found.deviance, found.df), (np.maximum(unsearched[sizes], candidates.floor), sizes))
    )
    return max(float(best - bound), np.finfo(float).tiny)
