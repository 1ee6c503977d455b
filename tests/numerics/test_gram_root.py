"""Columns that others nearly explain keep their digits, without a QR decomposition of the rows."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import statselect as ss
from statselect.design.samples.reduction import Reduction
from statselect.numerics.gram_root import DenseRows, root_of_gram


def nearly_dependent(gap, rows=9000):
    """Two near aliases, an exact alias of one of them, a column of zeros and a response."""
    rng = np.random.default_rng(0)
    a, b, c, d, e, noise = rng.standard_normal((6, rows))
    near = a + b + gap * d
    columns = {"a": a, "b": 1e4 * b, "c": c, "near": near, "also": c - a + gap * e, "alias": near + c, "zero": 0 * a}
    return pd.DataFrame(columns | {"y": a + d + e + noise})


def root_of(matrix):
    gram = matrix.T @ matrix
    return root_of_gram(gram, np.sqrt(gram.diagonal()), DenseRows(matrix))


@pytest.mark.parametrize("gap", [1e-3, 1e-4, 4e-5])
def test_the_root_is_that_of_qr(gap):
    matrix = nearly_dependent(gap).to_numpy()
    root = root_of(matrix)
    assert len(root) == 6
    independent = [0, 1, 2, 3, 4, 7]
    ours, theirs = (np.abs(np.linalg.qr(each[:, independent], mode="r")) for each in (root, matrix))
    assert_allclose(ours.diagonal(), theirs.diagonal(), rtol=1e-10)
    assert_allclose(ours[:, -1], theirs[:, -1], rtol=1e-8)


@pytest.mark.parametrize("gap", [1e-6, 1e-9])
def test_a_smaller_gap_is_left_to_qr(gap):
    assert root_of(nearly_dependent(gap).to_numpy()) is None


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("factors", ["g", "h", "h + k"])
def test_counting_gives_what_the_columns_give(factors, weights, monkeypatch):
    frame = nearly_dependent(2e-4)
    rng = np.random.default_rng(1)
    for name, levels in {"g": 9, "h": 260, "k": 210}.items():
        frame[name] = pd.Categorical(rng.integers(levels, size=len(frame)))
    frame["w"] = rng.uniform(1, 5, len(frame))
    formula = f"y ~ a + b + c + near + also + alias + {factors} + offset(a / 2)"
    by_counting = Reduction.by_counting
    found = []
    monkeypatch.setattr(Reduction, "by_counting", lambda self: found.append(by_counting(self)) or found[-1])
    counted = ss.fit(formula, frame, weights=weights).coefficients
    assert found and None not in found
    monkeypatch.setattr(Reduction, "by_counting", lambda self: None)
    monkeypatch.setattr("statselect.numerics.cross_products.root_of_gram", lambda *_: None)
    plain = ss.fit(formula, frame, weights=weights).coefficients
    assert list(counted.index) == list(plain.index)
    assert_allclose(counted["std_error"], plain["std_error"], rtol=1e-9)
    assert_allclose(counted["statistic"], plain["statistic"], rtol=1e-8, atol=1e-8)
