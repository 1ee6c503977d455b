"""The quick routes to a root, and to its rank, keep what QR keeps."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from statselect.numerics.cross_products import CrossProducts, compress, triangle
from statselect.numerics.solution import solve


@pytest.mark.parametrize("closeness", [1e-4, 1e-8, 0])
def test_near_and_exact_aliases_among_many_columns(closeness):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1500, 140))
    x[:, 5] = x[:, 0] - x[:, 1] + closeness * x[:, 5]
    x[:, 6] = x[:, 2] + x[:, 3]
    x[:, 7] = 0
    x[:, -1] = x[:, :6] @ np.arange(1.0, 7) + 1e-9 * x[:, -1]
    x *= 10.0 ** rng.integers(-6, 6, 140)
    ours, by_qr = (
        solve(CrossProducts(root, np.zeros(140), 1500.0, 1500), np.arange(139)) for root in (compress(x), triangle(x))
    )
    assert ours.aliases.tolist() == by_qr.aliases.tolist() == ([6, 7] if closeness else [5, 6, 7])
    assert ours.rss == pytest.approx(by_qr.rss, rel=1e-5)
    assert_allclose(ours.slopes[:5], by_qr.slopes[:5], rtol=1e-6)


@pytest.mark.parametrize("rows", [25, 200])
def test_a_run_of_aliases_is_dropped_and_later_columns_are_not(rows):
    rng = np.random.default_rng(1)
    real = rng.normal(size=(rows, 13))
    x = np.hstack([real[:, :6], real[:, :6] @ rng.normal(size=(6, 30)), real[:, 6:]])
    solution = solve(CrossProducts.of(x.T.copy()), np.arange(42))
    assert_array_equal(solution.aliases, np.arange(6, 36))
    expected = np.linalg.lstsq(np.column_stack([real[:, :-1], np.ones(rows)]), real[:, -1])[0]
    assert_allclose(np.append(solution.slopes, solution.intercept), expected)
