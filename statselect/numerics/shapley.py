"""Shapley values: what each player adds to those before it, averaged over the orders in which they could come."""

from collections.abc import Callable

import numpy as np
from scipy import special
from scipy.linalg import lapack

# Added to the diagonal of columns of length 1, so that an alias explains nothing and does not stop LAPACK.
_RIDGE = 1e-11


def exact_values(worth: Callable[[np.ndarray], float], players: int) -> np.ndarray:
    """From the `worth` of every mask of the players. Each mask differs from the one before it by one player."""
    numbers = np.arange(2**players)
    masks = (numbers[:, None] >> np.arange(players) & 1).astype(bool)
    worths = np.empty(len(masks))
    for number in numbers ^ (numbers >> 1):
        worths[number] = worth(masks[number])
    sizes = masks.sum(axis=1)
    values = np.empty(players)
    for player in range(players):
        absent = numbers[~masks[:, player]]
        chances = 1 / (players * special.comb(players - 1, sizes[absent]))
        values[player] = chances @ (worths[absent + 2**player] - worths[absent])
    return values


def balanced_orders(players: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """About `count` orders, each with its reverse. Given enough, each player has each place equally often."""
    pairs = max(count // 2, 1)
    turns = np.arange(players) if pairs >= players else np.linspace(0, players, pairs, endpoint=False).astype(int)
    places = (turns[:, None] + np.arange(players)) % players
    squares = [rng.permutation(players)[places] for _ in range(max(pairs // players, 1))]
    orders = np.vstack(squares)
    return np.vstack([orders, orders[:, ::-1]])


def sampled_values(gains: Callable[[np.ndarray], np.ndarray], orders: np.ndarray) -> np.ndarray:
    """`gains` gives what is added at each place of an order."""
    values = np.zeros(orders.shape[1])
    for order in orders:
        values[order] += gains(order)
    return values / len(orders)


class Squares:
    """The sum of squares that sets of columns explain. The columns come in orthonormal bundles.

    A bundle takes part once all the players that its row of `needs` marks are present. The widest bundle is
    eliminated beforehand, so that a factor of many levels is not factorised again for each set.
    """

    def __init__(self, bundles: list[np.ndarray], needs: np.ndarray, y: np.ndarray) -> None:
        self.needs = needs
        self.widest = int(np.argmax([bundle.shape[1] for bundle in bundles]))
        others = [position for position in range(len(bundles)) if position != self.widest]
        self.owner = np.repeat(others, [bundles[position].shape[1] for position in others]).astype(np.intp)
        columns = np.column_stack([*(bundles[position] for position in others), y])
        shared = bundles[self.widest].T @ columns
        self.widest_alone = float(shared[:, -1] @ shared[:, -1])
        self.gram = columns.T @ columns + _RIDGE * np.eye(columns.shape[1])
        self.gram_beside_widest = self.gram - shared.T @ shared

    @property
    def cost(self) -> float:
        """That of one factorisation, in seconds roughly."""
        return 2e-5 + 6e-9 * len(self.owner) ** 2 + 2e-11 * len(self.owner) ** 3

    def worth(self, present: np.ndarray) -> float:
        taking_part = ~(self.needs & ~present).any(axis=1)
        columns = np.flatnonzero(taking_part[self.owner])
        if taking_part[self.widest]:
            return self.widest_alone + float(_explained(self.gram_beside_widest, columns).sum())
        return float(_explained(self.gram, columns).sum())

    def gains(self, order: np.ndarray) -> np.ndarray:
        arrivals = (self.needs * np.argsort(order)).max(axis=1)
        places = arrivals[self.owner]
        turn = arrivals[self.widest]
        columns = np.argsort(places, kind="stable")
        early = columns[places[columns] < turn]
        before = np.bincount(places[early], _explained(self.gram, early), len(order)).cumsum()
        after = np.bincount(places[columns], _explained(self.gram_beside_widest, columns), len(order)).cumsum()
        return np.diff(np.where(np.arange(len(order)) < turn, before, after + self.widest_alone), prepend=0.0)


def _explained(gram: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """What each column adds to those before it."""
    if not len(columns):
        return np.zeros(0)
    square = gram.take(columns, axis=0).take(columns, axis=1)
    ridge = _RIDGE
    while (factor := lapack.dpotrf(square.T, lower=1, clean=0))[1] and ridge < 1:
        ridge *= 10
        square = square + ridge * np.eye(len(columns))
    return np.asarray(lapack.dtrtrs(factor[0], gram[columns, -1], lower=1)[0] ** 2)
