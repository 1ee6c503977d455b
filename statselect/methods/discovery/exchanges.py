"""The best set of a pool's columns, where each has a charge of its own: add, remove or exchange while that pays."""

import numpy as np

from statselect.numerics.basis import Basis
from statselect.numerics.cross_products import CrossProducts

# A column must have this share of its variance outside the model. Near twins get huge and opposite coefficients,
# which explode on any new row where they part.
LEAST_NEW = 2e-3
_MOST_MOVES = 100
_TIE = 1e-3


def best_set(
    products: CrossProducts, start: np.ndarray, kept: int, charges: np.ndarray, most: int
) -> tuple[list[int], float]:
    """The first `kept` columns always stay. Returns the set, and the fall in the RSS from that of the `start`."""
    basis = Basis(products)
    basis.enter(start)
    first_rss = basis.rss()
    # From the basis's units of squares to those of the charges.
    unit = basis.scale[-1] ** 2
    tried = np.zeros(len(charges) + 1, dtype=bool)
    tried[start] = tried[-1] = True
    for _ in range(_MOST_MOVES):
        net = unit * _falls_in_rss(basis)
        net[:, :-1] -= charges
        net[:-1] += np.where(basis.active < kept, -np.inf, charges[basis.active])[:, None]
        net[:, basis.active] = -np.inf
        # An exchange for an untried column is made even if it gains nothing, since a removal may then pay.
        net[:-1, ~tried] += 2 * _TIE
        if basis.rank >= most:
            net[-1, :-1] = -np.inf
        if basis.rank > most:
            net[:, :-1] = net[-1] = -np.inf
        leaving, entering = divmod(int(net.argmax()), net.shape[1])
        if net[leaving, entering] <= _TIE and basis.rank <= most:
            break
        tried[entering] = True
        if leaving < basis.rank:
            basis.leave(np.arange(basis.rank) == leaving)
        if entering < len(charges):
            basis.enter(np.array([entering]))
    return basis.active.tolist(), first_rss - basis.rss()


def _falls_in_rss(basis: Basis) -> np.ndarray:
    """A row for each column that could leave and a column for each that could enter. The last of each is for none."""
    rest = basis.work[basis.rank :]
    # Each column's part along the direction that a leaving one alone supplies.
    freed = np.zeros((basis.rank + 1, rest.shape[1]))
    freed[:-1] = basis.dual @ basis.work[: basis.rank] / np.sqrt(np.einsum("ij,ij->i", basis.dual, basis.dual))[:, None]
    new = np.einsum("ij,ij->j", rest, rest) + freed**2
    falls = (basis.residual @ rest + freed * freed[:, -1:]) ** 2 / np.maximum(new, LEAST_NEW)
    falls[new < LEAST_NEW] = -np.inf
    falls[:, -1] = 0
    return falls - freed[:, -1:] ** 2
