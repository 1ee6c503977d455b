"""The quick opening of forward selection takes the steps that the careful search takes."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import statselect as ss
from statselect.methods import stepwise
from statselect.numerics import basis

from support import simulate

CHANGES = {
    "plain": lambda data: data,
    "twins": lambda data: data.assign(x1=-2 * data.x0, x2=1.0, x3=data.x4 + data.x5, y=data.y + 3 * data.x0),
    "near twins": lambda data: data.assign(
        x1=data.x0 + 1e-2 * data.x1, x3=data.x2 + 1e-4 * data.x3, y=data.y + data.x0
    ),
    "exact": lambda data: data.assign(y=data.x0 + 2 * data.x7),
    "units": lambda data: data.assign(x0=1.7e9 + data.x0, x1=1e-60 * data.x1, y=1e50 * (data.y + data.x1)),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("shape, right", [((200, 12), "."), ((60, 2500), "."), ((40, 30), "0 + .")])
def test_the_path_is_the_same(shape, right, change):
    data = CHANGES[change](simulate(*shape, 4, 0.5, 1)[0])

    def searched():
        return ss.select(f"y ~ {right}", data, method="forward", criterion="ebic", max_terms=25)

    quick = searched()
    with patch.object(stepwise, "opening", return_value=None), patch.object(basis, "WideBasis", basis.Basis):
        careful = searched()
    assert_frame_equal(quick.path, careful.path, rtol=1e-5, atol=0)
    np.testing.assert_allclose(quick.coefficient_path, careful.coefficient_path, rtol=1e-5)


def test_a_basis_that_keeps_only_its_rotation_gives_the_same_mixed_search():
    data = CHANGES["twins"](simulate(50, 600, 4, 0.8, 1)[0]).assign(g=list("abcde") * 10)

    def searched():
        return ss.select("y ~ .", data, method="mixed", criterion="aic", start=["x9", "x3", "x4", "x5", "g"]).path

    rotated = searched()
    with patch.object(basis, "WideBasis", basis.Basis):
        assert_frame_equal(rotated, searched(), rtol=1e-6)


def test_a_fold_whose_response_is_constant_takes_no_step():
    frame = pd.DataFrame({"a": [1.0, 2, 4, 3], "b": [2.0, 1, 5, 9], "c": [3.0, 7, 1, 2], "y": [1.0, 1, 1, 5]})
    fit = ss.select("y ~ .", frame, method="forward", criterion="cv")
    assert np.isfinite(fit.validate().error)
