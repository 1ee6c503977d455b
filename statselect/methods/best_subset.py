"""Best subset selection: the best model of each df, with the chosen one proved first."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from statselect.methods import rules, stepwise
from statselect.methods.candidates import Candidates
from statselect.methods.criteria import INFORMATION
from statselect.methods.path import Path, Proof, Trail
from statselect.methods.subsets.allowance import Allowance
from statselect.methods.subsets.incumbents import Incumbents
from statselect.methods.subsets.tree import Tree, node_cost, priced_at_once
from statselect.runtime import progress_bar

# With at most this many terms, every size is proved without being asked for.
PROVED_TERMS = 30
# Backward elimination is a seed only where it is quick.
_BACKWARD_TERMS = 300
# Deviances this close are tied, and formula order decides.
_TIE = 1e-11
# The work that "auto" gives a proof: about a thirtieth of a second, since a report repeats the search 260 times.
CHEAP = 60_000_000
_CHEAP_TERMS = 64
_CHEAP_COLUMNS = 300


@dataclass(frozen=True)
class _Prover:
    """What the exact searches of one call share: their allowance, and every model's price if there are few."""

    allowance: Allowance
    every: Path | None

    def search(self, incumbents: Incumbents) -> np.ndarray:
        """Return, by df, the least deviance that the part not searched could have."""
        return Tree(incumbents, self.allowance, self.every).search()


def best_subset(candidates: Candidates, work: float = np.inf) -> Path:
    """Prove the criterion's choice, and then the best model of every size if that is wanted and cheap."""
    options = candidates.options
    criterion = options.criterion if options.criterion in INFORMATION and candidates.wanted != "every_size" else None
    few = options.all_sizes or len(candidates.layout.blocks) <= PROVED_TERMS
    with _proving(candidates, work) as prover:
        known = _seeds(candidates, both_ways=prover.every is None)
        if criterion is None:
            path, proved = _every_size(candidates, known, prover)
            return _with_proof(
                candidates, path, proved, gap=0.0 if proved.all() else np.inf, cut_short=not proved.all()
            )
        chosen, gap = _by_criterion(candidates, criterion, known, prover)
        if candidates.wanted == "choice":
            path = _best_of_each_size(chosen)
            proved = np.zeros(len(path), dtype=bool)
            cut_short = False
        else:
            proving = few and not gap
            path, proved = _every_size(candidates, [*known, chosen], prover if proving else None)
            cut_short = proving and not proved.all() and not prover.allowance.is_counted
    proved[rules.by_information(candidates, path, criterion)] |= not gap
    return _with_proof(candidates, path, proved, gap, cut_short)


def may_be_cheap(candidates: Candidates) -> bool:
    """Whether there is hope of a proof within `CHEAP`."""
    terms = len(candidates.layout.blocks)
    if candidates.family.from_cross_products:
        return candidates.columns <= (_CHEAP_COLUMNS if terms <= PROVED_TERMS else _CHEAP_TERMS)
    return terms**2 * node_cost(candidates) <= CHEAP


def best_models(
    candidates: Candidates, criterion: str, count: int, known: Path, searching: bool, within: float = np.inf
) -> tuple[Path, bool]:
    """At least the `count` best models under a criterion, or all `within` a distance; and whether that is proved."""
    if not searching:
        return known, False
    wanted = count
    with _proving(candidates) as prover:
        while True:
            incumbents = _seeded(Incumbents(candidates, criterion, wanted, within), [known])
            finished = bool(np.isinf(prover.search(incumbents)).all())
            path = _refitted(candidates, incumbents, [known])
            distinct = distinct_fits(candidates, path, range(len(path)), len(path))
            # Aliases spell one fit in many ways, so more models may be needed to find enough different ones.
            enough = len(distinct) >= count or len(path) < wanted
            if enough or not finished or wanted > 200 * count:
                return path.take(np.array(distinct)), finished and enough
            wanted *= 4


def _by_criterion(candidates: Candidates, criterion: str, known: list[Path], prover: _Prover) -> tuple[Path, float]:
    """The models that could be the criterion's best, and the most that one not reached could gain on them."""
    incumbents = _seeded(Incumbents(candidates, criterion), known)
    unsearched = prover.search(incumbents)
    if np.isfinite(unsearched).any():
        # So that the best so far is never worse than the mixed search's.
        known = [*known, stepwise.mixed(candidates)]
        _seeded(incumbents, known[-1:])
    found = _refitted(candidates, incumbents, known)
    return found, _gap(candidates, criterion, found, unsearched)


def _every_size(candidates: Candidates, known: list[Path], prover: _Prover | None) -> tuple[Path, np.ndarray]:
    """The best model of each df, and which of them are proved. Without a prover, the best of those known."""
    incumbents = _seeded(Incumbents(candidates, None), known)
    unsearched = prover.search(incumbents) if prover else np.zeros(len(incumbents.sizes))
    path = _best_of_each_size(_refitted(candidates, incumbents, known))
    return path, np.isinf(unsearched[path.df])


def _with_proof(candidates: Candidates, path: Path, proved: np.ndarray, gap: float, cut_short: bool) -> Path:
    """The smallest and the largest model have no rival."""
    ends = [path.df[0], candidates.full.df if candidates.full_model_fits else -1]
    return replace(path, size=path.df, proof=Proof(gap, proved | np.isin(path.df, ends), cut_short))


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
def _proving(candidates: Candidates, work: float = np.inf) -> Iterator[_Prover]:
    limit = candidates.options.time_limit
    with progress_bar("Best subset: time limit", limit) as show:
        yield _Prover(Allowance(limit, work, show), priced_at_once(candidates))


def _seeds(candidates: Candidates, both_ways: bool) -> list[Path]:
    """Good first models of every size."""
    seeds = [stepwise.forward(candidates)]
    quick = both_ways and candidates.full_model_fits and len(candidates.layout.blocks) <= _BACKWARD_TERMS
    return [*seeds, stepwise.backward(candidates)] if quick else seeds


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
