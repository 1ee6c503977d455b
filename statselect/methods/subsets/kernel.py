"""The inner loop of branch and bound, compiled by numba.

A node is a model with some fixed terms and some free ones, weakest first. It holds the free columns' coefficients β
and their block V of (X'X)⁻¹. Child i drops free term i, fixes those after it, and leaves those before it free.
The stack of nodes is in arrays with a row for each level, so a search can pause, and can give work to another.
"""

from contextlib import suppress
from typing import Any

import numpy as np
from numba import njit, uint64

from statselect.methods.subsets.stack import COUNT, DF, FREE, HIGH, LOW, NEXT

_NEVER = 1e300
# Up to this many free columns, pricing every set of them is quicker than branching.
_FEW = 3


def compiled(function: Any) -> Any:
    kernel = njit(nogil=True, fastmath={"reassoc", "contract", "arcp", "nsz"}, error_model="numpy")(function)
    # With no folder to write in, each process compiles for itself.
    with suppress(RuntimeError):
        kernel.enable_caching()
    return kernel


@compiled
def _eliminate(source, stride, beta, pivot, size, out, out_stride, out_beta):  # type: ignore[no-untyped-def]
    """Drop one column from the leading `size` by a rank-one update, and return the rise in RSS."""
    row = uint64(pivot * stride)
    inverse, coefficient = 1 / source[row + uint64(pivot)], beta[pivot]
    for j in range(size):
        if j != pivot:
            ratio, old, new = source[row + uint64(j)] * inverse, uint64(j * stride), uint64(j * out_stride)
            out_beta[j] = beta[j] - ratio * coefficient
            for k in range(uint64(size)):
                out[new + k] = source[old + k] - ratio * source[row + k]
    return coefficient * coefficient * inverse


@compiled
def _solve_block(matrix, stride, beta, first, width, scratch, out):  # type: ignore[no-untyped-def]
    """Write V⁻¹β for one term's columns into `out`, and return β'V⁻¹β, the cost of dropping the term."""
    cost = 0.0
    for a in range(width):
        for b in range(a + 1):
            total = matrix[(first + a) * stride + first + b]
            for c in range(uint64(b)):
                total -= scratch[uint64(a * width) + c] * scratch[uint64(b * width) + c]
            scratch[a * width + b] = 1 / np.sqrt(total) if a == b else total * scratch[b * width + b]
        total = beta[first + a]
        for c in range(a):
            total -= scratch[a * width + c] * out[first + c]
        out[first + a] = total * scratch[a * width + a]
        cost += out[first + a] ** 2
    for a in range(width - 1, -1, -1):
        out[first + a] *= scratch[a * width + a]
        for c in range(a):
            out[first + c] -= scratch[a * width + c] * out[first + a]
    return cost


@compiled
def _sort(keys, order, count):  # type: ignore[no-untyped-def]
    """Insertion sort, which is fast because the terms are nearly in order already."""
    for j in range(1, count):
        key, item, k = keys[j], order[j], j
        while k > 0 and keys[k - 1] > key:
            keys[k], order[k] = keys[k - 1], order[k - 1]
            k -= 1
        keys[k], order[k] = key, item


@compiled
def _sweep(matrix, vector, size, rss, nested, pivot_row):  # type: ignore[no-untyped-def]
    """Turn -V and β into the free columns' cross-products, and return the RSS without any of those columns.

    `nested[p]` gets the RSS with only the first p + 1. The pivot's row is copied so that the inner loop vectorises.
    """
    size = uint64(size)
    for done in range(size):
        p = size - done - uint64(1)
        for k in range(size):
            pivot_row[k] = matrix[p * size + k]
            matrix[p * size + k] = matrix[k * size + p] = 0.0
        scale, coefficient = 1 / pivot_row[p], vector[p]
        nested[p], rss = rss, rss - coefficient**2 * scale
        pivot_row[p], vector[p] = -1.0, 0.0
        for j in range(size):
            ratio = pivot_row[j] * scale
            vector[j] -= ratio * coefficient
            for k in range(size):
                matrix[j * size + k] -= ratio * pivot_row[k]
    return rss


@compiled
def _few_can_win(inverse, beta, size, rss, ceiling, limits, room, work):  # type: ignore[no-untyped-def]
    """Whether the fixed terms and any k ≤ `room` of the free columns, taken freely, could meet `limits[k]`."""
    grams, products, lefts, nested, untried = work
    gram, product, trace = grams[0], products[0], 0.0
    for k in range(uint64(size * size)):
        gram[k] = -inverse[k]
    for k in range(size):
        product[k], trace = beta[k], trace + inverse[k * size + k]
    left = _sweep(gram, product, size, rss, nested, products[1])
    # Inverting loses digits as the variance inflation factors grow. The slack is in the models' favour.
    lefts[0], untried[0], level = left - 1e-12 * trace * (left - rss), size, 0
    if lefts[0] <= limits[0]:
        return True
    # Each set is built from its last column down. The last two columns need no matrix of their own.
    while level >= 0 and room:
        a = untried[level] = untried[level] - 1
        if a < 0 or nested[untried[0]] > ceiling:
            level -= 1
            continue
        gram, product, row = grams[level], products[level], uint64(a * size)
        scale = 1 / gram[a * size + a]
        left = lefts[level] - product[a] ** 2 * scale
        if left <= limits[level + 1]:
            return True
        if level + 2 < room:
            _eliminate(gram, size, product, a, a, grams[level + 1], size, products[level + 1])
            level += 1
            lefts[level], untried[level] = left, a
        elif level + 2 == room:
            needed, slope, winners = min(left - limits[room], _NEVER), product[a] * scale, 0
            for k in range(uint64(a)):
                pivot = gram[k * uint64(size + 1)] - gram[row + k] ** 2 * scale
                winners += (product[k] - slope * gram[row + k]) ** 2 >= needed * pivot
            if winners:
                return True
    return False


@compiled
def search(stack, level, needs, depth, limits, max_terms, budget, hungry, found):  # type: ignore[no-untyped-def]
    """Go on from `level` until `budget` is spent or `found` is full. Return the level, and how many were found."""
    inverses, betas, costs, terms, starts, insides, states, rsses, leasts = stack
    found_inside, found_rss, found_df = found
    most_terms, most_columns = terms.shape[1], betas.shape[1]
    matrix, scratch = np.empty(inverses.shape[1]), np.empty(inverses.shape[1] if most_columns > most_terms else 0)
    beta, weights, sums = np.empty(most_columns), np.empty(most_columns), np.empty(most_columns)
    cost, keys = np.empty(most_terms), np.empty(most_terms)
    order, columns = np.empty(most_terms, np.intp), np.empty(most_columns, np.uint64)
    fewest = np.empty(most_columns + 1, np.intp)
    vectors = np.empty((_FEW, most_columns))
    work = np.empty((_FEW, inverses.shape[1])), vectors, np.empty(_FEW), sums, np.empty(_FEW, np.intp)
    hierarchy, single, count_found, spent = depth.max() > 0, most_columns == most_terms, 0, 0

    while level >= 0 and count_found < len(found_rss) and spent < (budget >> 7 if hungry[0] else budget):
        i = states[level, NEXT]
        if i >= states[level, FREE]:
            level -= 1
            continue
        states[level, NEXT] = i + 1
        size, end, stride = starts[level, i], starts[level, i + 1], starts[level, states[level, FREE]]
        df, count = states[level, DF] - (end - size), states[level, COUNT] - 1
        low, high = max(states[level, LOW], df - size), min(states[level, HIGH], df)
        rss, ceiling = rsses[level] + costs[level, i], -_NEVER
        for d in range(low, high + 1):
            ceiling = max(ceiling, limits[d])
        if rss > ceiling or count - i > max_terms:
            continue

        # Form the child: drop the term, and the free terms that need it.
        child, dropped = level + 1, terms[level, i]
        inside, least = insides[child], leasts[child]
        for j in range(most_terms):
            inside[j] = insides[level, j]
        inside[dropped] = False
        _eliminate(inverses[level], stride, betas[level], end - 1, end - 1, matrix, end, beta)
        for column in range(end - 2, size - 1, -1):
            _eliminate(matrix, end, beta, column, column, matrix, end, beta)
        for j in range(i if hierarchy else 0):
            if needs[terms[level, j], dropped]:
                inside[terms[level, j]], count = False, count - 1
                for column in range(starts[level, j], starts[level, j + 1]):
                    rss, df = rss + _eliminate(matrix, end, beta, column, size, matrix, end, beta), df - 1
                    for k in range(size):
                        matrix[column * end + k] = matrix[k * end + column] = 0.0
                    beta[column] = 0.0
        spent += 200 + end * end * (end - size)
        if df <= high and rss <= limits[df] and count <= max_terms:
            for j in range(most_terms):
                found_inside[count_found, j] = inside[j]
            found_rss[count_found], found_df[count_found] = rss, df
            count_found += 1
        high = min(high, df - 1)
        if low > high:
            continue

        # The cost of dropping each free term. One that costs too much for every size is as good as fixed.
        free = 0
        for j in range(i):
            first, width = starts[level, j], starts[level, j + 1] - starts[level, j]
            if not inside[terms[level, j]]:
                cost[j] = _NEVER
            elif width == 1:
                weights[first] = beta[first] / matrix[first * end + first]
                cost[j] = weights[first] * beta[first]
            else:
                cost[j] = _solve_block(matrix, end, beta, first, width, scratch, weights)
            scale = 0.0
            if rss + cost[j] <= ceiling and cost[j] < _NEVER:
                order[free], free, scale = j, free + 1, 1 / np.sqrt(np.sqrt(cost[j] + 1e-300))
            for column in range(first, first + width):
                weights[column] = weights[column] * scale if scale else 0.0

        # Each term's share of the cost of any set that holds it.
        for position in range(free):
            j = order[position]
            first, width, total = starts[level, j], starts[level, j + 1] - starts[level, j], 0.0
            if single:
                row, weight = uint64(first * end), weights[first]
                for k in range(uint64(size)):
                    total += max(weight * weights[k] * matrix[row + k], 0.0)
            else:
                for k in range(size):
                    sums[k] = 0.0
                for column in range(first, first + width):
                    row, weight = uint64(column * end), weights[column]
                    for k in range(uint64(size)):
                        sums[k] += weight * matrix[row + k]
                for other in range(i):
                    part = 0.0
                    for k in range(starts[level, other], starts[level, other + 1]):
                        part += sums[k] * weights[k]
                    total += max(part, 0.0)
            keys[position] = cost[j] * np.sqrt(cost[j]) / (total * width + 1e-300)
        _sort(keys, order, free)
        slots, least[0] = 0, rss
        for position in range(free):
            for _ in range(starts[level, order[position] + 1] - starts[level, order[position]]):
                least[slots + 1], slots = least[slots] + keys[position], slots + 1
        low = max(low, df - slots)
        while low <= high and least[df - low] > limits[low]:
            low += 1
        if low > high:
            continue

        # Order by cost, a margin after all that need it. Dropping t columns costs at least the t-th in this order.
        for position in range(free):
            j = order[position]
            keys[position] = cost[j]
            for other in range(i if hierarchy else 0):
                if needs[terms[level, other], terms[level, j]] and inside[terms[level, other]]:
                    keys[position] = max(keys[position], cost[other])
            if hierarchy:
                keys[position] = keys[position] * (1 - 1e-14 * depth[terms[level, j]]) - 1e-300 * depth[terms[level, j]]
        _sort(keys, order, free)
        slots = 0
        for position in range(free):
            j = order[position]
            if rss + keys[position] > ceiling or keys[position] > _NEVER / 2:
                free = position
                break
            terms[child, position], costs[child, position], starts[child, position] = terms[level, j], cost[j], slots
            for column in range(starts[level, j], starts[level, j + 1]):
                columns[slots], betas[child, slots], slots = column, beta[column], slots + 1
                least[slots] = max(least[slots], rss + keys[position])
        starts[child, free] = slots

        # A size also needs terms whose widths add up to it, and few enough of them.
        fixed_df, room = df - slots, max_terms - (count - free)
        for d in range(slots + 1):
            fewest[d] = d if single or d == 0 else most_terms + 1
        for position in range(0 if single else free):
            width = starts[child, position + 1] - starts[child, position]
            for d in range(starts[child, position + 1], width - 1, -1):
                fewest[d] = min(fewest[d], fewest[d - width] + 1)
        low, alive = max(low, fixed_df), -1
        for d in range(high, low - 1, -1):
            if fewest[d - fixed_df] <= min(room, free) and least[df - d] <= limits[d]:
                high, alive = high if alive >= 0 else d, d
        if alive < 0:
            continue

        out = inverses[child]
        for a in range(slots):
            row, new = columns[a] * uint64(end), uint64(a * slots)
            for b in range(uint64(slots)):
                out[new + b] = matrix[row + columns[b]]
        if high - fixed_df <= _FEW:
            spent += slots**3
            if not _few_can_win(out, betas[child], slots, rss, ceiling, limits[fixed_df:], high - fixed_df, work):
                continue
        states[child, FREE], states[child, NEXT], states[child, DF] = free, 0, df
        states[child, COUNT], states[child, LOW], states[child, HIGH] = count, alive, high
        rsses[child], level = rss, child
    return level, count_found
