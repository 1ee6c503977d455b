"""A matrix whose factors stay codes gives what the dummies give."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from statselect.fitting.model_frame import ModelFrame
from statselect.numerics.coded_matrix import CodedMatrix
from statselect.numerics.compiled_matrix import CompiledMatrix
from statselect.numerics.matrix import Dense
from statselect.options import Options


@pytest.mark.parametrize("kind", [CodedMatrix, CompiledMatrix])
@pytest.mark.parametrize(
    "right",
    [
        "x + g + seconds + h",
        "g",
        "x + z + b",
        "0 + h + g",
        "x * g + h:z + b",
        "C(g, Sum) + h * b",
        "g + poly(x, 2):h + g:b",
    ],
)
def test_products_are_those_of_the_dummies(right, kind):
    rng, count = np.random.default_rng(0), 900
    data = pd.DataFrame(rng.normal(size=(count, 3)), columns=["y", "x", "z"])
    data["seconds"] = 1.7e9 + rng.normal(size=count)
    for name, levels in {"g": 70, "h": 8, "b": 2}.items():
        data[name] = pd.Categorical(rng.integers(levels, size=count))
    rows = ModelFrame.of(f"y ~ {right}", data, Options()).rows.subset(rng.permutation(count)[:700])
    columns = rows.columns()
    centre, spread = columns[:-1].mean(axis=1), rng.uniform(1, 2, rows.width)
    plain = rows.coded_matrix(centre, spread)
    coded = kind(plain.numbers, plain.factors, plain.recipe)
    dense = Dense.standardised(columns, centre, spread)
    weights = rng.uniform(size=len(rows))
    for some in (np.arange(rows.width + 1), np.array([-1, 0, 2]), np.array([rows.width - 1]), np.empty(0, int)):
        ours, theirs = coded.take(some), dense.take(some)
        assert type(ours) is kind
        slopes = rng.normal(size=(3, len(some)))
        assert_allclose(ours.dense(), theirs.dense(), atol=1e-12)
        assert_allclose(ours.gram(weights), theirs.gram(weights), atol=1e-9)
        assert_allclose(ours.dot(weights), theirs.dot(weights), atol=1e-9)
        assert_allclose(ours.combine(slopes), theirs.combine(slopes), atol=1e-9)
        assert_allclose(ours.combine(slopes[0]), theirs.combine(slopes[0]), atol=1e-9)
