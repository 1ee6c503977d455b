"""The call in the Methods section is run, and must give the result again."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

import statselect as ss
from statselect.cli.inputs import opened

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


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(page, data):
    names = {"data": data, **PASSED}
    exec(page.code[-1], names)
    return names


@pytest.mark.parametrize("name", CASES)
def test_selection(name, page_of):
    fit = CASES[name]()
    page = page_of(fit, sections=["methods"], title="It's mine")
    again = run(page, DATA)["fit"]
    assert Path("report.html").read_bytes() == page.path.read_bytes()
    pd.testing.assert_frame_equal(again.coefficients, fit.coefficients)
    assert again.validate().error == pytest.approx(fit.validate().error, rel=1e-12)


def test_comparison(comparison, comparison_page):
    pd.testing.assert_frame_equal(run(comparison_page, small())["comparison"].table, comparison.table)


def test_formulas(formulas, formulas_page):
    pd.testing.assert_frame_equal(run(formulas_page, formulas._compared.frame.data)["comparison"].table, formulas.table)


def test_the_bundled_data_and_a_file_need_no_frame(page_of):
    small().to_csv("rows.csv", index=False)
    with opened("rows.csv", {}) as (from_file, _):
        fits = [ss.fit("Sale_Price ~ Lot_Area", ss.load_ames()), ss.fit("y ~ a", from_file)]
    for fit in fits:
        again = run(page_of(fit, sections=["methods"]), None)["fit"]
        pd.testing.assert_frame_equal(again.coefficients, fit.coefficients)


def test_changed_bundled_data_is_not_taken_for_the_original(page_of):
    fit = ss.fit("Sale_Price ~ Lot_Area", ss.load_ames().assign(Lot_Area=lambda d: d.Lot_Area / 2))
    assert "load_ames" not in page_of(fit, sections=["methods"]).text
