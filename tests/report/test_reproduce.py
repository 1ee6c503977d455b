"""The call in the Methods section is run, and must give the result again."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

import statselect as ss

from support import small

DATA = small().assign(w=np.arange(80) % 3 + 1, g=np.arange(80) // 4, **{"it's": lambda d: d.a.where(d.c < 1.5) ** 2})
PASSED = {"cv": np.arange(80) % 3, "functions": {"cube": lambda x: x**3}}
CASES = {
    "options": lambda: ss.select("y ~ .", DATA, weights="w", groups="g", keep="it's", missing="impute", time_limit=5,
                                 start=["e"], criterion="cv", cv=np.int64(4), seed=3),
    "another criterion": lambda: ss.select("y ~ .", DATA, method="mixed", criterion="aic").choose("ebic"),
    "a step": lambda: ss.select("y ~ .", DATA, method="backward").choose("cp").choose(step=2),
    "a splitter": lambda: ss.select("y ~ .", DATA, method="ridge", cv=KFold(3, shuffle=True), seed=2),
    "objects": lambda: ss.select("y ~ cube(a) +\n b", DATA, method="pcr", **PASSED),
    "fit": lambda: ss.fit("y ~ a", DATA, cov_type="cluster", groups="g"),
    **{
        f"compared {name}": lambda name=name: ss.compare(
            "y ~ .", DATA, methods=["forward", "ridge"], keep="e", criterion="aic", stop_early=True, cv=3
        )[name]
        for name in ("ridge", "null", "full")
    },
}  # fmt: skip


def run(page, data):
    names = {"data": data, **PASSED}
    exec(page.code[-1], names)
    return names


@pytest.mark.parametrize("name", CASES)
def test_selection(name, page_of):
    fit = CASES[name]()
    again = run(page_of(fit, sections=["methods"]), DATA)["fit"]
    pd.testing.assert_frame_equal(again.coefficients, fit.coefficients)
    assert again.validate().error == pytest.approx(fit.validate().error, rel=1e-12)


def test_comparison(comparison, comparison_page):
    pd.testing.assert_frame_equal(run(comparison_page, small())["comparison"].table, comparison.table)
