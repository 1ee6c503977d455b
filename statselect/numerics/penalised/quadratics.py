"""Minimising a quadratic under a penalty, again and again as the penalty and the linear part change a little."""

from abc import ABC, abstractmethod

import numpy as np
from scipy.linalg import lapack

from statselect.numerics.penalised.penalty import Penalty

# Added to the diagonal, as a share of it, so that aliases have a Cholesky factor.
_FAINT = 1e-11
_MOST_ROUNDS = 200
# Sweeps of block descent that cost about as much as one Newton step.
_SWEEPS = 50


class PenalisedQuadratic(ABC):
    """`beta` is the last minimum, from which the next search starts, and `pulls` is minus the gradient there.

    Changing `pulls` changes the quadratic's linear part.
    """

    def __init__(self, penalty: Penalty, beta: np.ndarray, pulls: np.ndarray) -> None:
        self.penalty = penalty
        self.beta = beta.copy()
        self.pulls = pulls.copy()

    @abstractmethod
    def minimise(self, strength: float) -> None:
        """Move to the minimum at λ = `strength`."""


class ByColumns(PenalisedQuadratic):
    """The lasso, the elastic net and ridge, solved exactly."""

    def __init__(self, gram: np.ndarray, penalty: Penalty, beta: np.ndarray, pulls: np.ndarray) -> None:
        # Importing numba takes a while, so only those who need it pay.
        from statselect.numerics.penalised.kernels import active_set

        super().__init__(penalty, beta, pulls)
        self.gram = np.ascontiguousarray(gram)
        self._active_set = active_set
        used = (beta != 0) | (penalty.weights * penalty.lasso == 0)
        self._members = np.argsort(~used, kind="stable")
        self._count = int(np.count_nonzero(used))
        self._upper = np.empty(gram.shape)
        self._scratch = np.empty((2, len(gram)))
        self._factored_at = np.nan

    def minimise(self, strength: float) -> None:
        weights = self.penalty.weights
        l1 = strength * self.penalty.lasso
        l2 = strength * self.penalty.ridge
        if l2 != self._factored_at:
            used = self._members[: self._count]
            self._upper[: self._count, : self._count] = _cholesky(_block(self.gram, used), l2 * weights[used]).T
            self._factored_at = l2
        factor = (self._upper, self._members, self._count)
        self._count = self._active_set(
            self.gram, self.pulls, self.beta, weights, l1, l2, _FAINT, *factor, self._scratch
        )


class ByGroups(PenalisedQuadratic):
    """The group lasso: block descent, with Newton's method to end its crawl among collinear groups."""

    def __init__(
        self, gram: np.ndarray, penalty: Penalty, beta: np.ndarray, pulls: np.ndarray, tolerance: float
    ) -> None:
        """`tolerance` is for the pulls, as a share of λ."""
        super().__init__(penalty, beta, pulls)
        self.gram = np.ascontiguousarray(gram)
        self.tolerance = tolerance
        # Gershgorin's bound on each group's greatest curvature, which is close for orthonormal columns.
        starts = penalty.groups.starts[:-1]
        owner = penalty.groups.owner
        row_sums = np.add.reduceat(np.abs(gram), starts, axis=1)[np.arange(len(gram)), owner]
        self._curvatures = np.maximum(np.maximum.reduceat(row_sums, starts), 1e-100)

    def minimise(self, strength: float) -> None:
        from statselect.numerics.penalised.kernels import block_descent

        groups = (self.penalty.groups.starts, strength * self.penalty.weights, self._curvatures)
        for _ in range(_MOST_ROUNDS):
            if block_descent(self.gram, self.pulls, self.beta, *groups, self.tolerance * strength, _SWEEPS):
                return
            while self._newton_step_drops_a_group(strength):
                pass

    def _newton_step_drops_a_group(self, strength: float) -> bool:
        """Away from zero a group's norm is smooth. The step ends early where a group would pass through zero."""
        penalty = self.penalty
        norms = penalty.norms(self.beta)
        used = np.flatnonzero(((norms > 0) | (penalty.weights == 0))[penalty.groups.owner])
        if not len(used):
            return False
        owner = penalty.groups.owner[used]
        radii = np.where(norms > 0, norms, 1.0)[owner]
        directions = self.beta[used] / radii
        charges = strength * penalty.weights[owner]
        bends = charges / radii
        curvature = _block(self.gram, used)
        curvature += (np.eye(len(used)) - np.outer(directions, directions)) * (owner == owner[:, None]) * bends
        step = np.zeros(len(self.beta))
        step[used] = lapack.dpotrs(_cholesky(curvature, 0.0), self.pulls[used] - charges * directions, lower=1)[0]

        inwards = -np.bincount(owner, directions * step[used] * (charges > 0), len(norms))
        reach = np.divide(norms, inwards, out=np.full(len(norms), np.inf), where=inwards > norms)
        first = int(reach.argmin())
        if reach[first] < 1:
            step *= reach[first]
            if self._moves_down(np.where(penalty.groups.owner == first, -self.beta, step), strength):
                return True
        for length in (1, 0.5, 0.1, 0.01):
            if self._moves_down(length * step, strength):
                break
        return False

    def _moves_down(self, step: np.ndarray, strength: float) -> bool:
        """Take a step if it lowers the objective."""
        change = self.gram @ step
        charged = strength * (self.penalty.value(self.beta + step) - self.penalty.value(self.beta))
        if not charged <= step @ (self.pulls - change / 2):
            return False
        self.beta += step
        self.pulls -= change
        return True


class ByRows(PenalisedQuadratic):
    """The elastic net with far more columns in use than rows: Newton's method on the dual, with an unknown a row."""

    def __init__(self, root: np.ndarray, penalty: Penalty, beta: np.ndarray, pulls: np.ndarray) -> None:
        """The matrix of second derivatives is `root` times its transpose."""
        super().__init__(penalty, beta, pulls)
        self.root = root
        # The dual needs a ridge on every column. An unpenalised one gets a faint pull towards its present value.
        self._anchors = 1e-6 * np.einsum("ij,ij->i", root, root) * (penalty.weights == 0)

    def minimise(self, strength: float) -> None:
        root = self.root
        l1 = strength * self.penalty.lasso * self.penalty.weights
        l2 = strength * self.penalty.ridge * self.penalty.weights + self._anchors
        fitted = self.beta @ root
        linear = self.pulls + root @ fitted

        def dual(fitted: np.ndarray) -> tuple[float, np.ndarray]:
            pulls = linear - root @ fitted + self._anchors * self.beta
            beta = (pulls - np.clip(pulls, -l1, l1)) / l2
            return float(fitted @ fitted + l2 @ beta**2) / 2, beta

        value, beta = dual(fitted)
        for _ in range(_MOST_ROUNDS):
            used = (beta != 0) | (l1 == 0)
            scaled = root[used] / np.sqrt(l2[used])[:, None]
            step = np.linalg.solve(np.eye(len(fitted)) + scaled.T @ scaled, beta @ root - fitted)
            length = 1.0
            while (tried := dual(fitted + length * step))[0] > value * (1 + 1e-13) and length > 1e-9:
                length /= 2
            # The dual is one quadratic while no sign changes.
            settled = length == 1 and (np.sign(tried[1]) == np.sign(beta))[l1 > 0].all()
            fitted = fitted + length * step
            value, beta = tried
            if settled or length <= 1e-9:
                break
        self.beta = beta
        self.pulls = linear - root @ (beta @ root)


def _block(gram: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return gram.take(columns, axis=0).take(columns, axis=1)


def _cholesky(block: np.ndarray, ridge: np.ndarray | float) -> np.ndarray:
    """The lower factor, with a ridge that is raised until rounding no longer hides it. `block` is overwritten."""
    if not len(block):
        return block
    diagonal = np.maximum(block.diagonal(), 1e-100)
    for faint in (_FAINT, 1e-8, 1e-4, 1.0):
        block.flat[:: len(block) + 1] = diagonal * (1 + faint) + ridge
        lower, failed = lapack.dpotrf(block.T, lower=1, clean=0)
        if not failed:
            break
    return lower
