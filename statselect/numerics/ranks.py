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
