"""One least-squares fit that holds the absorbed factor, with the columns and the aliases that dummies would give.

A level is bare if it has no estimated column: the reference, and any level whose dummy earlier columns explain. Every
other level is fitted exactly by its own coefficient. So the slopes come from the variation within levels and from the
means of the bare ones, and a level's coefficient is what those slopes leave of its mean.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from statselect.numerics.absorbed import AbsorbedProducts
from statselect.numerics.basis import Basis
from statselect.numerics.cross_products import CrossProducts
from statselect.numerics.level_root import LevelRoot
from statselect.numerics.solution import Solution, solve

_ROUNDING = 1e-8


def solve_absorbing(products: CrossProducts, columns: np.ndarray) -> Solution:
    """`solve`, which leaves a wide factor absorbed if it is among the `columns`, whole and in order."""
    if not isinstance(products, AbsorbedProducts) or not (own := products.factor.owns(columns)).any():
        return solve(products, columns)
    factor = products.factor
    weights = products.levelled.weights
    bare = _bare_levels(products, factor.among_others(columns[: own.argmax()]))
    column_of = np.full(len(weights), -1)
    column_of[factor.coding.levels] = columns[own]
    fitted = np.setdiff1d(np.flatnonzero(weights), bare)
    aliased = bare[column_of[bare] >= 0]
    absent = column_of[(weights == 0) & (column_of >= 0)]

    # The dummies of aliased levels join the small problem last, where their relations are found like any other's.
    small, means = _small_problem(products, factor.among_others(columns[~own]), bare, aliased)
    solution = solve(small, np.arange(len(small.mean) - 1))
    in_design = np.concatenate([columns[~own], column_of[aliased]])
    estimated = np.concatenate([in_design[solution.columns], column_of[fitted]])
    aliases = np.concatenate([in_design[solution.aliases], absent])
    leverage = means[fitted][:, solution.columns]
    relations = np.zeros((len(aliases), len(estimated)))
    relations[: len(solution.aliases)] = _relations(small, solution, means[fitted], weights[fitted])
    slopes = np.concatenate([solution.slopes, means[fitted, -1] - leverage @ solution.slopes])

    place = np.empty(len(products.mean), dtype=np.intp)
    place[columns] = np.arange(len(columns))
    order = np.argsort(place[estimated])
    alias_order = np.argsort(place[aliases])
    root = _root(solution, leverage, weights[fitted])
    return Solution(
        columns=estimated[order],
        intercept=solution.intercept,
        slopes=slopes[order],
        rss=solution.rss,
        centre=np.append(solution.centre, np.zeros(len(fitted)))[order],
        root=root[np.append(0, 1 + order)],
        aliases=aliases[alias_order],
        relations=relations[np.ix_(alias_order, order)],
    )


def _bare_levels(products: AbsorbedProducts, earlier: np.ndarray) -> np.ndarray:
    """The reference, and a level for each function of the levels that the `earlier` columns give: the last that can."""
    present = np.flatnonzero(products.levelled.weights)
    is_reference = present == products.factor.coding.reference
    functions = _functions_of_level(products, earlier)[present]
    left = np.linalg.qr(functions / np.linalg.norm(functions, axis=0))[0] if functions.size else functions
    preference = np.where(is_reference, len(present), np.arange(len(present)))
    bare = is_reference.copy()
    for _ in range(left.shape[1]):
        lengths = np.linalg.norm(left, axis=1)
        chosen = np.where(lengths > 100 * _ROUNDING, preference, -1).argmax()
        direction = left[chosen] / lengths[chosen]
        left = left - np.outer(left @ direction, direction)
        bare[chosen] = True
    return present[bare]


def _functions_of_level(products: AbsorbedProducts, earlier: np.ndarray) -> np.ndarray:
    """The combinations of the intercept and the `earlier` columns that do not vary within levels: a column each."""
    levelled = products.levelled
    functions = np.ones((len(levelled.weights), int(products.intercept)))
    if not len(earlier):
        return functions
    within = products.beside(np.empty(0, dtype=np.intp))
    solution = solve(within, earlier)
    if len(solution.aliases):
        solution = solve(within, Basis(products.pooled).independent(earlier)[0])
    means = levelled.deviations + (0 if products.intercept else levelled.mean)
    return np.hstack([functions, means[:, solution.aliases] - means[:, solution.columns] @ solution.relations.T])


def _small_problem(
    products: AbsorbedProducts, others: np.ndarray, bare: np.ndarray, aliased: np.ndarray
) -> tuple[CrossProducts, np.ndarray]:
    """Of the `others`, the dummies of the `aliased` levels and y; and each level's means of those, about its centre."""
    levelled = products.levelled
    kept = np.append(others, -1)
    at = np.full(len(aliased), len(others))
    dummies = (np.arange(len(levelled.weights))[:, None] == aliased).astype(float)
    widened = replace(
        levelled,
        mean=np.insert(levelled.mean[kept], at, 0.0),
        deviations=np.insert(levelled.deviations[:, kept], at, dummies, axis=1),
        within=np.insert(levelled.within[:, kept], at, 0.0, axis=1),
    )
    small = widened.pooling(bare)
    pooled = products.pooled.take(others)
    means = widened.deviations + (-small.mean if products.intercept else widened.mean)
    coarse = None if pooled.coarse is None else np.insert(pooled.coarse, at, False)
    small = replace(small, mean=small.mean + widened.mean, coarse=coarse).about(products.intercept)
    centred, raw = (np.insert(each, at, np.sqrt(levelled.weights[aliased])) for each in pooled.norms())
    return replace(small, former_norms=(centred, raw)), means


def _relations(small: CrossProducts, solution: Solution, means: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each alias in terms of the small problem's estimated columns, and then of the levels that have these `means`."""
    by_level = means[:, solution.aliases] - means[:, solution.columns] @ solution.relations.T
    basis = Basis(small)
    noise = basis.noise * basis.scale
    rounding = 100 * (noise[solution.aliases] + np.abs(solution.relations) @ noise[solution.columns])
    by_level *= np.abs(by_level) > rounding / np.sqrt(weights.sum() or 1.0)
    return np.hstack([solution.relations, by_level.T])


def _root(solution: Solution, leverage: np.ndarray, weights: np.ndarray) -> LevelRoot:
    """A level's coefficient is its own mean, which is independent of all else, less the small problem's prediction."""
    shared = np.asarray(solution.root)
    count = len(shared)
    levels = np.arange(len(weights))
    shape = count + len(levels), count + len(levels)
    own = sparse.csr_array((1 / np.sqrt(weights), (count + levels, count + levels)), shape=shape)
    return LevelRoot(own, np.vstack([shared, -shared[0] - leverage @ shared[1:]]), np.eye(count, shape[1]))
