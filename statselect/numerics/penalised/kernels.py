"""The compiled loops that minimise a penalised quadratic. They change their arguments in place.

`pulls` is always minus the gradient of the quadratic at `beta`, without the penalty. The loops are written out
because numba compiles array expressions many times more slowly.
"""

import math

import numpy as np

from statselect.numerics.compiling import OPTIONS, compiled, step

# A pull must beat the penalty by more than rounding, or a copy of a column in use would enter beside it.
_CLEARLY = 1 + 1e-7
# A column with less than this share of its square outside the span of the others is their alias.
_ALIAS = 1e-8


@compiled("lasso solver", **OPTIONS)
def active_set(
    gram: np.ndarray,
    pulls: np.ndarray,
    beta: np.ndarray,
    weights: np.ndarray,
    l1: float,
    l2: float,
    faint: float,
    upper: np.ndarray,
    members: np.ndarray,
    count: int,
    scratch: np.ndarray,
) -> int:
    """The exact elastic net, by the method of Osborne, Presnell and Turlach (2000). Returns the new `count`.

    While the signs of the columns in use are fixed, the objective is a quadratic. So step towards its minimum; if a
    coefficient reaches zero on the way, drop it and step again; at the minimum, let in the columns that the penalty
    cannot hold at zero. `upper` is the Cholesky factor for the first `count` of `members`, and is updated as they
    come and go. It has a `faint` ridge, which turns the entry of an alias into a long step that drives out another.
    """
    signs = scratch[0]
    step = scratch[1]
    for column in range(len(beta)):
        signs[column] = 0.0
    for place in range(count):
        signs[members[place]] = math.copysign(1.0, beta[members[place]])

    for _ in range(100 + 20 * len(beta)):
        for place in range(count):
            column = members[place]
            step[place] = pulls[column] - weights[column] * (l1 * signs[column] + l2 * beta[column])
        _solve_lower(upper, step, count)
        for place in range(count - 1, -1, -1):
            step[place] = (step[place] - _dot(upper, place, step, place + 1, count)) / upper[place, place]

        length = 1.0
        blocked = -1
        for place in range(count):
            column = members[place]
            if l1 * weights[column] > 0 and signs[column] * (beta[column] + length * step[place]) < 0:
                length = -beta[column] / step[place]
                blocked = place
        if length > 0:
            for place in range(count):
                beta[members[place]] += length * step[place]
                _subtract(gram, members[place], length * step[place], pulls, np.intp(0), len(pulls))
        if blocked >= 0:
            beta[members[blocked]] = 0.0
            signs[members[blocked]] = 0.0
            _drop(upper, members, count, blocked)
            count -= 1
            continue

        before = count
        for _ in range(2 + count // 16):
            column = _most_pulled(pulls, weights, signs, l1)
            if column < 0:
                break
            for place in range(count):
                step[place] = gram[column, members[place]]
            _solve_lower(upper, step, count)
            left = gram[column, column] + l2 * weights[column]
            for place in range(count):
                upper[place, count] = step[place]
                left -= step[place] * step[place]
            if count > before and left < _ALIAS * gram[column, column]:
                break
            upper[count, count] = math.sqrt((left if left > 0 else 0.0) + faint * gram[column, column])
            members[count] = column
            signs[column] = math.copysign(1.0, pulls[column])
            count += 1
        if count == before:
            break
    return count


@compiled("group lasso solver", **OPTIONS)
def block_descent(
    gram: np.ndarray,
    pulls: np.ndarray,
    beta: np.ndarray,
    starts: np.ndarray,
    charges: np.ndarray,
    curvatures: np.ndarray,
    tolerance: float,
    sweeps: int,
) -> bool:
    """Shrink each group in turn, as if its curvature were its greatest in every direction. True if that converged."""
    for _ in range(sweeps):
        settled = True
        for group in range(len(charges)):
            curvature = curvatures[group]
            square = 0.0
            for column in range(starts[group], starts[group + 1]):
                target = pulls[column] + curvature * beta[column]
                square += target * target
            share = 1 - charges[group] / math.sqrt(square) if square > charges[group] * charges[group] else 0.0
            # The whole group moves at once, so its own pulls are read before any is changed.
            changes = np.empty(starts[group + 1] - starts[group])
            for place in range(len(changes)):
                column = starts[group] + place
                changes[place] = share * (pulls[column] / curvature + beta[column]) - beta[column]
            for place in range(len(changes)):
                if changes[place] != 0:
                    beta[starts[group] + place] += changes[place]
                    _subtract(gram, starts[group] + place, changes[place], pulls, np.intp(0), len(pulls))
                    settled = settled and curvature * abs(changes[place]) <= tolerance
        if settled:
            return True
    return False


@step
def _most_pulled(pulls: np.ndarray, weights: np.ndarray, signs: np.ndarray, l1: float) -> int:
    """The first of the unused columns whose pull most exceeds its penalty, or -1."""
    best = -1
    most = 0.0
    for column in range(len(pulls)):
        excess = abs(pulls[column]) - _CLEARLY * l1 * weights[column]
        if excess > most and signs[column] == 0:
            best = column
            most = excess + 1e-10 * l1
    return best


@step
def _drop(upper: np.ndarray, members: np.ndarray, count: int, place: int) -> None:
    """Delete a column of the factor, and make it triangular again by Givens rotations."""
    for row in range(count):
        for column in range(np.uint64(place if place >= row else row - 1), np.uint64(count - 1)):
            upper[row, column] = upper[row, column + np.uint64(1)]
    for row in range(place, count - 1):
        members[row] = members[row + 1]
        length = math.sqrt(upper[row, row] * upper[row, row] + upper[row + 1, row] * upper[row + 1, row])
        cosine = upper[row, row] / length
        sine = upper[row + 1, row] / length
        for column in range(np.uint64(row), np.uint64(count - 1)):
            above = upper[row, column]
            below = upper[row + 1, column]
            upper[row, column] = cosine * above + sine * below
            upper[row + 1, column] = cosine * below - sine * above


@step
def _solve_lower(upper: np.ndarray, values: np.ndarray, count: int) -> None:
    """Divide by the transpose of the factor."""
    for place in range(count):
        values[place] /= upper[place, place]
        _subtract(upper, place, values[place], values, place + 1, count)


# Unsigned indices cannot count from the end, which lets the compiler vectorise these loops.
@step
def _dot(matrix: np.ndarray, row: int, values: np.ndarray, start: int, stop: int) -> float:
    total = 0.0
    for column in range(np.uint64(start), np.uint64(stop)):
        total += matrix[row, column] * values[column]
    return total


@step
def _subtract(matrix: np.ndarray, row: int, times: float, values: np.ndarray, start: int | np.intp, stop: int) -> None:
    for column in range(np.uint64(start), np.uint64(stop)):
        values[column] -= times * matrix[row, column]
