"""Far more columns than the rows have directions, as where some rows are repeated."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import statselect as ss
from statselect.fitting.model_frame import ModelFrame
from statselect.methods.candidates import Candidates
from statselect.numerics.blocks import Blocks
from statselect.numerics.cross_products import CrossProducts
from statselect.numerics.least_squares import LeastSquares
from statselect.options import Options

from support import simulate


@pytest.mark.parametrize("rank", [3, 8, 11, 13])
def test_each_removal_is_priced_as_a_refit_would(rank):
    rng = np.random.default_rng(rank)
    x = rng.standard_normal((40, rank)) @ rng.standard_normal((rank, 14))
    x[:, 5] = rng.standard_normal(40)
    x[:, 1] = 2 * x[:, 0]
    y = rng.standard_normal(40)
    blocks = Blocks(np.array([2, 1, 1, 1, 1, 3, 1, 1, 2, 1]))
    terms = np.arange(len(blocks))
    model = LeastSquares(CrossProducts.of(np.vstack([x.T, y])), blocks)
    model.add(terms)
    for term, deviance, df, _ in zip(terms, *model.trials(terms), strict=True):
        rest = np.column_stack([np.ones(40), x[:, blocks.owner != term]])
        slopes, _, own_rank, _ = np.linalg.lstsq(rest, y, rcond=1e-10)
        assert (deviance, df) == (approx(np.sum((y - rest @ slopes) ** 2)), own_rank - 1)


def test_repeated_rows_do_not_make_room_for_the_full_model():
    frame = simulate(30, 45, 3)[0]
    frame = pd.concat([frame, frame[:3]], ignore_index=True)
    assert len(ss.select("y ~ .", frame).path) == 1 + 16
    with pytest.raises(ss.StatselectError, match="45 columns cannot be fitted to 33 rows"):
        ss.select("y ~ .", frame, method="backward")
    replicated = frame.assign(y=frame.y + np.random.default_rng(0).normal(0, 0.1, len(frame)))
    assert len(ss.select("y ~ .", replicated, method="backward").path) == 1 + 45


@pytest.mark.parametrize("rows", [3, 8, 9, 30])
@pytest.mark.parametrize("columns", [2, 10, 40])
def test_room_is_judged_alike_with_and_without_the_full_model(rows, columns):
    frame = ModelFrame.of("y ~ .", simulate(rows, columns, 1)[0], Options())
    candidates = Candidates(frame.rows, frame.family, Options())
    for df in range(rows + 1):
        assert candidates.has_room_for(df) == (df <= candidates.max_df)


@pytest.mark.parametrize(
    "family, method, criterion",
    [("gaussian", "forward", "cv"), ("gaussian", "mixed", "pvalue"), ("poisson", "mixed", "pvalue")],
)
def test_shortcuts_among_many_columns_change_nothing(family, method, criterion, monkeypatch):
    frame = simulate(80, 110, 3)[0]
    rng = np.random.default_rng(1)
    for levels in (3, 4, 6):
        frame[f"g{levels}"] = pd.Categorical(rng.integers(levels, size=80))
    frame["y"] = rng.poisson(np.exp(frame.y / 3 + frame.g4.cat.codes / 3))
    options = {"family": family, "method": method, "criterion": criterion}
    quick = ss.select("y ~ .", frame, **options)
    monkeypatch.setattr("statselect.methods.moves._FEW_TO_TEST", 10**6)
    monkeypatch.setattr(Candidates, "cramped", property(lambda _: False, lambda *_: None))
    pd.testing.assert_frame_equal(quick.path, ss.select("y ~ .", frame, **options).path)
