"""Branch and bound by the perspective relaxation, compiled by numba. docs/best-subset.md proves the bound.

The free columns' cross-products are Q + diag(d), with Q positive semi-definite, and r is their product with the
residual. Each column is IN, OUT or OPEN. For any b, with g = r − Qb, every model of a node has

    RSS + price × (open columns in it)  ≥  RSS₀ − b'Qb − Σ_in g²/d + Σ_open min(0, price − g²/d).

Coordinate descent only makes that tight, so the bound holds whether or not it has converged.
"""

import numpy as np

from statselect.numerics.compiling import OPTIONS, compiled, step

OUT = 0
OPEN = 1
IN = 2
_MOST_SWEEPS = 60


@step
def _price(limits, inside):  # type: ignore[no-untyped-def]
    """The steepest line from the limit at this size that stays above the limits of all larger sizes."""
    price = 1e300
    for size in range(inside + 1, len(limits)):
        price = min(price, (limits[inside] - limits[size]) / (size - inside))
    return max(price, 0.0)


@step
def _sweep(q, d, state, price, b, g):  # type: ignore[no-untyped-def]
    """One pass of coordinate descent on the relaxation, keeping g = r − Qb."""
    for j in range(len(b)):
        pull = g[j] + q[j, j] * b[j]
        new = 0.0
        if state[j] != OUT:
            new = pull / (q[j, j] + d[j])
        if state[j] == OPEN and d[j] * new * new < price:
            new = np.sign(pull) * max(abs(pull) - np.sqrt(price * d[j]), 0.0) / q[j, j]
        if new != b[j]:
            change = new - b[j]
            b[j] = new
            for k in range(len(b)):
                g[k] -= change * q[j, k]


@step
def _bounds(r, d, state, price, b, g):  # type: ignore[no-untyped-def]
    """The bound, less RSS₀, and the relaxation's value at b, which no bound can exceed."""
    lower = upper = 0.0
    for j in range(len(b)):
        lower -= b[j] * (r[j] - g[j])
        upper -= b[j] * (r[j] + g[j])
        ridge = d[j] * b[j] ** 2
        if state[j] == IN:
            lower -= g[j] ** 2 / d[j]
            upper += ridge
        elif state[j] == OPEN:
            lower += min(0.0, price - g[j] ** 2 / d[j])
            upper += ridge + price if ridge >= price else 2 * np.sqrt(price * ridge)
    return lower, upper


@step
def _fix_and_choose(d, state, price, b, g, slack):  # type: ignore[no-untyped-def]
    """Settle each open column whose other choice would use up the slack, and return the strongest of the rest."""
    strongest = -1
    strength = -1.0
    for j in range(len(b)):
        if state[j] == OPEN:
            excess = price - g[j] ** 2 / d[j]
            own = d[j] * b[j] ** 2 + 1e-9 * g[j] ** 2 / d[j]
            if abs(excess) > slack:
                state[j] = OUT if excess > 0 else IN
            elif own > strength:
                strongest = j
                strength = own
    return strongest


@compiled("search among many terms", **OPTIONS)
def search(q, d, r, limits, stack, top, budget):  # type: ignore[no-untyped-def]
    """Return the stack's new top, the work done, and whether a model lies above the top.

    `limits` are by the number of columns, less RSS₀.
    """
    states, bs, gs = stack
    spent = 0
    while top >= 0 and spent < budget:
        state = states[top]
        b = bs[top]
        g = gs[top]
        inside = 0
        for j in range(len(b)):
            inside += state[j] == IN
        top -= 1
        if inside >= len(limits):
            continue
        price = _price(limits, inside)
        slack = 0.0
        for sweep in range(_MOST_SWEEPS):
            _sweep(q, d, state, price, b, g)
            lower, upper = _bounds(r, d, state, price, b, g)
            slack = limits[inside] - lower
            spent += 30 * len(b)
            if slack < 0 or (sweep > 1 and upper - lower < 0.1 * (limits[inside] - upper)):
                break
        if slack < 0:
            continue
        column = _fix_and_choose(d, state, price, b, g, slack)
        if column < 0:
            return top, spent, True
        top += 2
        for j in range(len(b)):
            states[top, j] = state[j]
            bs[top, j] = b[j]
            gs[top, j] = g[j]
        states[top - 1, column] = OUT
        states[top, column] = IN
    return top, spent, False
