"""Forward stagewise regression, in the limit of small steps.

Tiny steps on the column most correlated with the residual keep a set of columns tied at that correlation, and
never move a coefficient against its correlation's sign. So the path is piecewise linear: its direction is the
non-negative least-squares fit of the residual on the signed, tied columns, and it bends when another column ties.
"""

import numpy as np

from statselect.methods.candidates import Candidates
from statselect.methods.path import Path
from statselect.methods.penalised import along_penalties
from statselect.methods.standardised import Standardised
from statselect.numerics.quadratic import non_negative

_BENDS_PER_COLUMN = 8


def stagewise(candidates: Candidates) -> Path:
    data = Standardised.of(candidates)
    x = data.x
    correlations = data.y @ x
    level = first = float(np.abs(correlations).max(initial=0))
    betas = [np.zeros(x.shape[1])]
    levels = [level]
    # Among more columns than rows the end of the path only interpolates, so it is left out, as for the lasso.
    last = first * 1e-2 if data.wide else 0.0
    tied = _Tied(x)
    aliased = np.zeros(x.shape[1], dtype=bool)
    newcomer = int(np.abs(correlations).argmax()) if first else 0
    while level > last + 1e-12 * first and len(betas) <= _BENDS_PER_COLUMN * (data.most_df + 1):
        before = len(tied.columns)
        if not tied.admit(newcomer, np.sign(correlations[newcomer])):
            aliased[newcomer] = True
        elif len(tied.columns) <= before:
            aliased[:] = False
        falls = tied.falls()
        with np.errstate(all="ignore"):
            # How far the level can fall before a column ties with it, from above or from below.
            room = np.maximum(level - np.array([correlations, -correlations]), 0)
            closing = 1 - np.array([falls, -falls])
            reach = np.where(closing > 1e-9, room / closing, np.inf).min(axis=0)
        reach[tied.columns] = reach[aliased] = np.inf
        newcomer = int((reach <= reach.min() + 1e-12 * first).argmax())
        step = min(float(reach[newcomer]), level - last)
        beta = betas[-1].copy()
        beta[tied.columns] += step * tied.signs * tied.speeds
        correlations = correlations - step * falls
        level -= step
        if step > 0 or not aliased[newcomer]:
            betas.append(beta)
            levels.append(level)
    penalties = np.array(levels)
    bends = np.append(np.diff(penalties) < 0, True)
    return along_penalties(data.path(np.array(betas)[bends], -penalties[bends]))


class _Tied:
    """The moving columns, and the speeds at which all their correlations fall at rate 1."""

    def __init__(self, x: np.ndarray) -> None:
        self.x = x
        self.columns = np.empty(0, dtype=np.intp)
        self.signs = np.empty(0)
        self.speeds = np.empty(0)
        self.gram = np.empty((0, 0))

    def falls(self) -> np.ndarray:
        """The rate at which each column's correlation with the residual falls."""
        return (self.x[:, self.columns] @ (self.signs * self.speeds)) @ self.x

    def admit(self, column: int, sign: float) -> bool:
        """Add a column and stop those that would move backwards, unless it is an alias of the others."""
        columns = np.append(self.columns, column)
        signs = np.append(self.signs, sign)
        gram = np.empty((len(columns), len(columns)))
        gram[:-1, :-1] = self.gram
        gram[-1] = gram[:, -1] = sign * (self.x[:, column] @ self.x[:, columns]) * signs
        speeds = non_negative(gram, np.ones(len(columns)), np.append(self.speeds, 0.0))
        if speeds is None or not speeds[-1] > 0:
            return False
        moving = speeds > 0
        self.columns = columns[moving]
        self.signs = signs[moving]
        self.speeds = speeds[moving]
        self.gram = gram if moving.all() else gram[moving][:, moving]
        return True
