"""The exact minimum of ‖y − xβ‖²/2 + l1·‖β‖₁ + l2·‖β‖²/2, from a solution nearby."""

import numpy as np

from statselect.numerics.quadratic import ALIAS_PIVOT, FLAT, non_negative

# `by_residuals` divides by l2, and below this loses too many digits.
LEAST_RIDGE = 1e-8


def by_active_set(
    x: np.ndarray, gram: np.ndarray | None, with_y: np.ndarray, l1: float, l2: float, beta: np.ndarray
) -> np.ndarray:
    """Solve exactly for the columns in use, let in those that the penalty cannot hold at zero, and repeat."""
    for round_ in range(len(beta) + 2):
        used = np.flatnonzero(beta)
        pulls = with_y - (x[:, used] @ beta[used] @ x if gram is None else gram @ beta)
        due = np.flatnonzero((beta == 0) & (np.abs(pulls) > l1 * (1 + 100 * FLAT)))
        if round_ and not len(due):
            break
        columns = np.append(used, due[np.argsort(-np.abs(pulls[due]), kind="stable")[: 10 + len(used) // 4]])
        signs, sizes = np.sign(np.where(beta, beta, pulls)[columns]), np.abs(beta[columns]) / l1
        if gram is None:
            signed = x[:, columns] * signs
            block = signed.T @ signed
        else:
            block = gram.take(columns, axis=0).take(columns, axis=1) * signs * signs[:, None]
        # A faint pull towards the present values gives aliases a solution.
        faint = 10 * ALIAS_PIVOT * block.diagonal()
        block.flat[:: len(columns) + 1] += l2 + faint
        solved = non_negative(block, signs * with_y[columns] / l1 - 1 + faint * sizes, sizes)
        assert solved is not None
        beta[columns] = l1 * signs * solved
    return beta


def by_residuals(x: np.ndarray, y: np.ndarray, l1: float, l2: float, residual: np.ndarray) -> np.ndarray:
    """With more columns in use than rows, Newton's method on the dual, whose unknowns are the residuals."""

    def dual(residual: np.ndarray) -> tuple[float, np.ndarray]:
        pulls = residual @ x
        beta = (pulls - np.clip(pulls, -l1, l1)) / l2
        return residual @ (residual / 2 - y) + l2 * (beta @ beta) / 2, beta

    value, beta = dual(residual)
    for _ in range(100):
        used = x[:, beta != 0]
        slope = residual - y + x @ beta
        step, length = np.linalg.solve(np.eye(len(y)) + used @ used.T / l2, -slope), 1.0
        while (tried := dual(residual + length * step))[0] > value + 1e-13 * abs(value) and length > 1e-9:
            length /= 2
        # The dual is one quadratic while no sign changes.
        settled = length == 1 and (np.sign(tried[1]) == np.sign(beta)).all()
        residual, (value, beta) = residual + length * step, tried
        if settled or length <= 1e-9:
            break
    return beta
