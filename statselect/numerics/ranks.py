"""Weighted counts of the rows that another row outranks, without visiting every pair."""

import numpy as np


def dense_ranks(values: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """Ranks that keep each block together. Values that differ by rounding alone are tied."""
    order = np.lexsort((values, blocks))
    apart = np.diff(values[order]) > 1e-12 * np.abs(values[np.isfinite(values)]).max(initial=0)
    ranks = np.empty(len(values), dtype=np.int64)
    ranks[order] = np.append(0, np.cumsum(apart | (np.diff(blocks[order]) != 0)))
    return ranks


def weight_below(values: np.ndarray, blocks: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row, the weight of its block's rows with a lower value, and half that of those with the same."""
    ranks = dense_ranks(values, blocks)
    at_rank = np.bincount(ranks, weights)
    in_block = np.bincount(blocks, weights)
    return (np.cumsum(at_rank) - at_rank / 2)[ranks] - (np.cumsum(in_block) - in_block)[blocks]


def weight_dominated(points: np.ndarray, weights: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """For each query, the weight of the points with a greater first coordinate and a smaller second one.

    Both have two rows of whole numbers. A smaller number first differs from a larger one in a bit that it lacks, so
    one pass for each bit of the second coordinate finds every pair once.
    """
    both = np.hstack([queries, points])
    is_point = np.arange(both.shape[1]) >= queries.shape[1]
    order = np.lexsort((is_point, -both[0]))
    second, mass = both[1][order], np.append(np.zeros(queries.shape[1]), weights)[order]
    totals = np.zeros(len(order))
    for bit in reversed(range(int(second.max(initial=0)).bit_length())):
        has_bit = (second >> bit & 1).astype(bool)
        lacking = np.where(has_bit, 0.0, mass)
        passed = np.cumsum(lacking) - lacking
        starts = np.append(True, np.diff(second >> (bit + 1)) != 0)
        totals += has_bit * (passed - np.maximum.accumulate(np.where(starts, passed, 0.0)))
        # Rows that agree in their higher bits stay together, and in order.
        regroup = np.argsort(has_bit, kind="stable")
        order, second, mass, totals = order[regroup], second[regroup], mass[regroup], totals[regroup]
    return totals[np.argsort(order)][: queries.shape[1]]
