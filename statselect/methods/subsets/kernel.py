"""The inner loop of branch and bound, compiled by numba.

A node is a model with some fixed terms and some free ones, weakest first. It holds the free columns' coefficients β
and their block V of (X'X)⁻¹. Child i drops free term i, fixes those after it, and leaves those before it free.
The stack of nodes is in arrays with a row for each level, so a search can pause, and can give work to another.
"""

import numpy as np
from numba import uint64

from statselect.methods.subsets.stack import COUNT, DF, FREE, HIGH, LOW, NEXT
from statselect.numerics.compiling import OPTIONS, compiled, step

_NEVER = 1e300
# Up to this many free columns, pricing every set of them is quicker than branching.
_FEW = 3


@step
def _eliminate(source, stride, beta, pivot, size, out, out_stride, out_beta):  # type: ignore[no-untyped-def]
    """Drop one column from the leading `size` by a rank-one update, and return the rise in RSS."""
    row = uint64(pivot * stride)
    inverse = 1 / source[row + uint64(pivot)]
    coefficient = beta[pivot]
    for j in range(size):
        if j != pivot:
            ratio = source[row + uint64(j)] * inverse
            old = uint64(j * stride)
            new = uint64(j * out_stride)
            out_beta[j] = beta[j] - ratio * coefficient
            for k in range(uint64(size)):
                out[new + k] = source[old + k] - ratio * source[row + k]
    return coefficient * coefficient * inverse


@step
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


@step
def _sort(keys, order, count):  # type: ignore[no-untyped-def]
    """Insertion sort, which is fast because the terms are nearly in order already."""
    for j in range(1, count):
        key = keys[j]
        item = order[j]
        k = j
        while k > 0 and keys[k - 1] > key:
            keys[k] = keys[k - 1]
            order[k] = order[k - 1]
            k -= 1
        keys[k] = key
        order[k] = item


@step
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
        scale = 1 / pivot_row[p]
        coefficient = vector[p]
        nested[p] = rss
        rss = rss - coefficient**2 * scale
        pivot_row[p] = -1.0
        vector[p] = 0.0
        for j in range(size):
            ratio = pivot_row[j] * scale
            vector[j] -= ratio * coefficient
            for k in range(size):
                matrix[j * size + k] -= ratio * pivot_row[k]
    return rss


@step
def _few_can_win(inverse, beta, size, rss, ceiling, limits, room, work):  # type: ignore[no-untyped-def]
    """Whether the fixed terms and any k ≤ `room` of the free columns, taken freely, could meet `limits[k]`."""
    grams, products, lefts, nested, untried = work
    gram = grams[0]
    product = products[0]
    trace = 0.0
    for k in range(uint64(size * size)):
        gram[k] = -inverse[k]
    for k in range(size):
        product[k] = beta[k]
        trace = trace + inverse[k * size + k]
    left = _sweep(gram, product, size, rss, nested, products[1])
    # Inverting loses digits as the variance inflation factors grow. The slack is in the models' favour.
    lefts[0] = left - 1e-12 * trace * (left - rss)
    untried[0] = size
    level = 0
    if lefts[0] <= limits[0]:
        return True
    # Each set is built from its last column down. The last two columns need no matrix of their own.
    while level >= 0 and room:
        a = untried[level] = untried[level] - 1
        if a < 0 or nested[untried[0]] > ceiling:
            level -= 1
            continue
        gram = grams[level]
        product = products[level]
        row = uint64(a * size)
        scale = 1 / gram[a * size + a]
        left = lefts[level] - product[a] ** 2 * scale
        if left <= limits[level + 1]:
            return True
        if level + 2 < room:
            _eliminate(gram, size, product, a, a, grams[level + 1], size, products[level + 1])
            level += 1
            lefts[level] = left
            untried[level] = a
        elif level + 2 == room:
            needed = min(left - limits[room], _NEVER)
            slope = product[a] * scale
            winners = 0
            for k in range(uint64(a)):
                pivot = gram[k * uint64(size + 1)] - gram[row + k] ** 2 * scale
                winners += (product[k] - slope * gram[row + k]) ** 2 >= needed * pivot
            if winners:
                return True
    return False


@step
def _drop_dependants(needs, terms, starts, i, inside, matrix, end, beta):  # type: ignore[no-untyped-def]
    """Drop the free terms that need term i, and return the rise in RSS, and the columns and terms lost."""
    rise = 0.0
    columns = 0
    count = 0
    size = starts[i]
    for j in range(i):
        if needs[terms[j], terms[i]]:
            inside[terms[j]] = False
            count += 1
            for column in range(starts[j], starts[j + 1]):
                rise += _eliminate(matrix, end, beta, column, size, matrix, end, beta)
                columns += 1
                for k in range(size):
                    matrix[column * end + k] = matrix[k * end + column] = 0.0
                beta[column] = 0.0
    return rise, columns, count


@step
def _price_terms(terms, starts, i, inside, matrix, end, beta, affordable, cost, weights, order, scratch):  # type: ignore[no-untyped-def]
    """The cost of dropping each free term, and its vector c. List the affordable ones, as the rest are fixed."""
    free = 0
    for j in range(i):
        first = starts[j]
        width = starts[j + 1] - first
        if not inside[terms[j]]:
            cost[j] = _NEVER
        elif width == 1:
            weights[first] = beta[first] / matrix[first * end + first]
            cost[j] = weights[first] * beta[first]
        else:
            cost[j] = _solve_block(matrix, end, beta, first, width, scratch, weights)
        scale = 0.0
        if cost[j] <= affordable and cost[j] < _NEVER:
            order[free] = j
            free += 1
            scale = 1 / np.sqrt(np.sqrt(cost[j] + 1e-300))
        for column in range(first, first + width):
            weights[column] = weights[column] * scale if scale else 0.0
    return free


@step
def _overlap(starts, i, j, matrix, end, weights, sums):  # type: ignore[no-untyped-def]
    """The sum over free terms l of max(c_j'V c_l, 0), where terms may have several columns."""
    size = starts[i]
    for k in range(size):
        sums[k] = 0.0
    for column in range(starts[j], starts[j + 1]):
        row = uint64(column * end)
        weight = weights[column]
        for k in range(uint64(size)):
            sums[k] += weight * matrix[row + k]
    total = 0.0
    for other in range(i):
        part = 0.0
        for k in range(starts[other], starts[other + 1]):
            part += sums[k] * weights[k]
        total += max(part, 0.0)
    return total


@step
def _bound_by_shares(starts, i, single, matrix, end, cost, weights, order, free, rss, keys, sums, least):  # type: ignore[no-untyped-def]
    """Write the least RSS after dropping each number of columns, from each term's share of the cost of any set."""
    for position in range(free):
        j = order[position]
        if single:
            total = 0.0
            row = uint64(j * end)
            weight = weights[j]
            for k in range(uint64(i)):
                total += max(weight * weights[k] * matrix[row + k], 0.0)
        else:
            total = _overlap(starts, i, j, matrix, end, weights, sums)
        keys[position] = cost[j] * np.sqrt(cost[j]) / (total * (starts[j + 1] - starts[j]) + 1e-300)
    _sort(keys, order, free)
    slots = 0
    least[0] = rss
    for position in range(free):
        for _ in range(starts[order[position] + 1] - starts[order[position]]):
            least[slots + 1] = least[slots] + keys[position]
            slots += 1
    return slots


@step
def _order_by_cost(needs, depth, hierarchy, terms, i, inside, cost, order, free, keys):  # type: ignore[no-untyped-def]
    """Weakest first, but a margin after all that need it."""
    for position in range(free):
        j = order[position]
        keys[position] = cost[j]
        if hierarchy:
            for other in range(i):
                if needs[terms[other], terms[j]] and inside[terms[other]]:
                    keys[position] = max(keys[position], cost[other])
            keys[position] = keys[position] * (1 - 1e-14 * depth[terms[j]]) - 1e-300 * depth[terms[j]]
    _sort(keys, order, free)


@step
def _list_free_terms(stack, level, cost, beta, order, free, keys, rss, ceiling, columns):  # type: ignore[no-untyped-def]
    """Give the child its free terms, and return their number. Dropping t columns costs at least the t-th of them."""
    _, betas, costs, terms, starts, _, _, _, leasts = stack
    child = level + 1
    slots = 0
    listed = 0
    while listed < free and rss + keys[listed] <= ceiling and keys[listed] <= _NEVER / 2:
        j = order[listed]
        terms[child, listed] = terms[level, j]
        costs[child, listed] = cost[j]
        starts[child, listed] = slots
        for column in range(starts[level, j], starts[level, j + 1]):
            columns[slots] = column
            betas[child, slots] = beta[column]
            slots += 1
            leasts[child, slots] = max(leasts[child, slots], rss + keys[listed])
        listed += 1
    starts[child, listed] = slots
    return listed


@step
def _live_sizes(starts, free, single, room, df, low, high, least, limits, fewest):  # type: ignore[no-untyped-def]
    """The least and the greatest df that could win, or -1. A size needs at most `room` terms that add up to it."""
    slots = starts[free]
    for d in range(slots + 1):
        fewest[d] = d if single or d == 0 else free + 1
    for position in range(0 if single else free):
        width = starts[position + 1] - starts[position]
        for d in range(starts[position + 1], width - 1, -1):
            fewest[d] = min(fewest[d], fewest[d - width] + 1)
    fixed_df = df - slots
    first = -1
    last = -1
    for d in range(max(low, fixed_df), high + 1):
        if fewest[d - fixed_df] <= min(room, free) and least[df - d] <= limits[d]:
            first = d if first < 0 else first
            last = d
    return first, last


@step
def _gather(matrix, stride, columns, size, out):  # type: ignore[no-untyped-def]
    for a in range(size):
        row = columns[a] * uint64(stride)
        new = uint64(a * size)
        for b in range(uint64(size)):
            out[new + b] = matrix[row + columns[b]]


@compiled("best subset search", **OPTIONS)
def search(stack, level, needs, depth, limits, max_terms, budget, hungry, found):  # type: ignore[no-untyped-def]
    """Go on from `level` until `budget` is spent or `found` is full. Return the level, the count and the work."""
    inverses, betas, costs, terms, starts, insides, states, rsses, leasts = stack
    found_inside, found_rss, found_df = found
    most_terms = terms.shape[1]
    most_columns = betas.shape[1]
    most_values = inverses.shape[1]
    hierarchy = depth.max() > 0
    single = most_columns == most_terms
    matrix = np.empty(most_values)
    scratch = np.empty(0 if single else most_values)
    beta = np.empty(most_columns)
    weights = np.empty(most_columns)
    sums = np.empty(most_columns)
    cost = np.empty(most_terms)
    keys = np.empty(most_terms)
    order = np.empty(most_terms, np.intp)
    fewest = np.empty(most_columns + 1, np.intp)
    columns = np.empty(most_columns, np.uint64)
    work = np.empty((_FEW, most_values)), np.empty((_FEW, most_columns)), np.empty(_FEW), sums, np.empty(_FEW, np.intp)
    count_found = spent = 0

    while level >= 0 and count_found < len(found_rss) and spent < (budget >> 7 if hungry[0] else budget):
        i = states[level, NEXT]
        if i >= states[level, FREE]:
            level -= 1
            continue
        states[level, NEXT] = i + 1

        # The child drops term i, which has the columns from `size` up to `end`.
        size = starts[level, i]
        end = starts[level, i + 1]
        df = states[level, DF] - (end - size)
        count = states[level, COUNT] - 1
        low = max(states[level, LOW], df - size)
        high = min(states[level, HIGH], df)
        rss = rsses[level] + costs[level, i]
        ceiling = -_NEVER
        for d in range(low, high + 1):
            ceiling = max(ceiling, limits[d])
        if rss > ceiling or count - i > max_terms:
            continue

        child = level + 1
        own_terms = terms[level]
        own_starts = starts[level]
        inside = insides[child]
        least = leasts[child]
        for j in range(most_terms):
            inside[j] = insides[level, j]
        inside[own_terms[i]] = False
        _eliminate(inverses[level], own_starts[states[level, FREE]], betas[level], end - 1, end - 1, matrix, end, beta)
        for column in range(end - 2, size - 1, -1):
            _eliminate(matrix, end, beta, column, column, matrix, end, beta)
        if hierarchy:
            rise, lost_columns, lost_terms = _drop_dependants(
                needs, own_terms, own_starts, i, inside, matrix, end, beta
            )
            rss += rise
            df -= lost_columns
            count -= lost_terms
        spent += 200 + end * end * (end - size)

        if df <= high and rss <= limits[df] and count <= max_terms:
            for j in range(most_terms):
                found_inside[count_found, j] = inside[j]
            found_rss[count_found] = rss
            found_df[count_found] = df
            count_found += 1
        high = min(high, df - 1)
        if low > high:
            continue

        free = _price_terms(
            own_terms, own_starts, i, inside, matrix, end, beta, ceiling - rss, cost, weights, order, scratch
        )
        slots = _bound_by_shares(own_starts, i, single, matrix, end, cost, weights, order, free, rss, keys, sums, least)
        low = max(low, df - slots)
        while low <= high and least[df - low] > limits[low]:
            low += 1
        if low > high:
            continue

        _order_by_cost(needs, depth, hierarchy, own_terms, i, inside, cost, order, free, keys)
        free = _list_free_terms(stack, level, cost, beta, order, free, keys, rss, ceiling, columns)
        slots = starts[child, free]
        room = max_terms - (count - free)
        low, high = _live_sizes(starts[child], free, single, room, df, low, high, least, limits, fewest)
        if low < 0:
            continue

        _gather(matrix, end, columns, slots, inverses[child])
        fixed_df = df - slots
        if high - fixed_df <= _FEW:
            spent += slots**3
            if not _few_can_win(
                inverses[child], betas[child], slots, rss, ceiling, limits[fixed_df:], high - fixed_df, work
            ):
                continue

        states[child, FREE] = free
        states[child, NEXT] = 0
        states[child, DF] = df
        states[child, COUNT] = count
        states[child, LOW] = low
        states[child, HIGH] = high
        rsses[child] = rss
        level = child
    return level, count_found, spent
