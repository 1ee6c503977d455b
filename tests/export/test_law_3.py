"""A row's score is its own, whichever door it comes through."""

import os
from functools import cache

import numpy as np
import pytest

import statselect as ss

from doors import (
    assert_same,
    in_duckdb,
    in_equation,
    in_postgres,
    in_python,
    in_sqlite,
    in_workbooks,
    needs_libreoffice,
)
from random_models import random_model

SEEDS = range(int(os.environ.get("STATSELECT_TEST_SEEDS", "20")))
drawn = cache(random_model)


@pytest.mark.parametrize("seed", SEEDS)
def test_python_the_saved_model_sql_and_the_equation_agree(seed, tmp_path):
    fit, new = drawn(seed)
    expected = in_python(fit, new)
    fit.save(tmp_path / "model.json")
    saved = ss.load(tmp_path / "model.json")
    assert_same(in_python(saved, new), expected, fit.formula)
    assert_same(in_sqlite(saved.to_sql("cases", "sqlite"), new), expected, fit.formula)
    assert_same(in_duckdb(fit.to_sql("cases", "duckdb"), new), expected, fit.formula)
    # The equation is for tidy rows that can be scored.
    tidy = ~new.index.isin(range(7, 15)) & np.isfinite(expected)
    assert_same(in_equation(saved.equation(digits=17), new[tidy]), expected[tidy], fit.formula)


def test_the_random_rows_are_both_scored_and_unscored():
    scored = np.isfinite([in_python(*drawn(seed)) for seed in SEEDS])
    assert 0.5 < scored.mean() < 0.9


@needs_libreoffice
def test_the_workbook_agrees(tmp_path):
    cases = [drawn(seed) for seed in SEEDS[: len(SEEDS) // 2]]
    for (fit, new), scores in zip(cases, in_workbooks(cases, tmp_path), strict=True):
        assert_same(scores, in_python(fit, new), fit.formula)


@pytest.mark.skipif("STATSELECT_TEST_POSTGRES" not in os.environ, reason="STATSELECT_TEST_POSTGRES names no server")
def test_postgresql_agrees():
    for fit, new in map(drawn, SEEDS):
        for dialect in ("postgres", "ansi"):
            assert_same(in_postgres(fit.to_sql("cases", dialect), new), in_python(fit, new), fit.formula)
