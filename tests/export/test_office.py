"""Word reports and workbooks."""

import sys
import zipfile
from pathlib import Path

import docx
import numpy as np
import openpyxl
import pandas as pd
import pytest
from docx.enum.section import WD_ORIENT
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.shared import Mm, Pt
from openpyxl.formula.translate import Translator
from pytest import approx

import statselect as ss

from doors import assert_same, converted, in_python, in_workbooks, needs_libreoffice
from support import simulate, small

LEVELS = ["=1+1", 'it\'s, "odd"', "07", "<r>&</r>", "bell\a"]
BRIEF = ["answer", "coefficients"]
NO_CHARTS = ["data", "methods"]


@pytest.fixture(scope="module")
def frame():
    frame = small().assign(g=np.resize(LEVELS, 80), k=np.resize([4, 8], 80), pay=lambda d: np.exp(d.y / 3))
    return frame.assign(day=pd.date_range("2024-01-01", periods=80)).rename(columns={"a": "=a"})


@pytest.fixture(scope="module")
def fit(frame):
    return ss.fit("log(pay) ~ `=a` + b + g + factor(k) + day", frame)


@pytest.fixture(scope="module")
def workbook(fit, tmp_path_factory):
    return fit.report(tmp_path_factory.mktemp("workbook") / "r.xlsx", sections=BRIEF)


def test_word_has_real_structure(fit, tmp_path):
    document = docx.Document(fit.report(tmp_path / "r.docx", title="<b>Pay</b> & \a", sections=[*BRIEF, "effects"]))
    styled = [(paragraph.style.name, paragraph.text) for paragraph in document.paragraphs]
    assert styled[0] == ("Title", "<b>Pay</b> & \\x07") and ("Heading 1", "Coefficients") in styled
    tables = [table for table in document.tables if table.style.name == "Report Table"]
    body = document.element.body
    assert len(body.xpath(".//w:tr[1]/w:trPr/w:tblHeader")) == len(tables) > 0
    assert len(body.xpath(".//w:fldSimple[starts-with(@w:instr, 'SEQ Table')]")) == len(tables)
    assert len(body.xpath(".//wp:docPr[string-length(@descr) > 20]")) == len(document.inline_shapes) > 0
    assert any("=1+1" in cell.text for table in tables for row in table.rows for cell in row.cells)
    assert any(text.splitlines() == fit.equation().splitlines() for _, text in styled)


def test_a_house_style_keeps_its_look_and_loses_its_text(fit, tmp_path):
    house = docx.Document()
    house.add_paragraph("Lorem ipsum")
    house.styles["Heading 1"].font.size = Pt(31)
    house.sections[0].header.paragraphs[0].text = "Acme"
    page = house.add_section()
    page.orientation, page.page_width = WD_ORIENT.LANDSCAPE, Mm(297)
    for name in ("Caption", "List Bullet"):
        house.styles[name].delete()
    (numbering,) = (key for key, each in house.part.rels.items() if each.reltype == RELATIONSHIP_TYPE.NUMBERING)
    del house.part.rels[numbering]
    (tmp_path / "house").mkdir()
    house.save(tmp_path / "house" / "acme.docx")
    for templates in (tmp_path / "house", tmp_path / "house" / "acme.docx"):
        document = docx.Document(fit.report(tmp_path / "r.docx", sections=NO_CHARTS, templates=templates))
        (section,) = document.sections
        assert section.header.paragraphs[0].text == "Acme" and section.orientation == WD_ORIENT.LANDSCAPE
        assert document.styles["Heading 1"].font.size == Pt(31) and "Caption" in document.styles
        assert document.styles["List Bullet"].element.pPr.numPr is not None
        assert "Lorem ipsum" not in [paragraph.text for paragraph in document.paragraphs]
    with pytest.raises(ss.StatselectError, match="would replace"):
        fit.report(templates, sections=NO_CHARTS, templates=templates)


@pytest.mark.parametrize(
    "files, message", [([], "is neither"), (["a.docx"], "Cannot use"), (["a.docx", "b.docx"], "holds")]
)
def test_a_bad_house_style(files, message, fit, tmp_path):
    for name in files:
        (tmp_path / name).write_text("not Word")
    with pytest.raises(ss.StatselectError, match=message):
        fit.report(tmp_path / "r.docx", templates=tmp_path)


def test_tables_hold_numbers_and_text_stays_text(fit, workbook):
    book = openpyxl.load_workbook(workbook)
    assert book.sheetnames[:2] == ["Answer", "Score"]
    cells = [cell for sheet in book for row in sheet for cell in row if cell.value is not None]
    numbers = [cell.value for cell in cells if cell.data_type == "n"]
    assert approx(fit.coefficients["estimate"]["b"], rel=1e-14) in numbers
    assert {cell.parent.title for cell in cells if cell.data_type == "f"} == {"Score"}
    assert {"=1+1", "=a", "07", "<r>&</r>"} <= {cell.value for cell in cells if cell.data_type == "s"}


def test_the_score_sheet_starts_with_a_typical_row_and_its_predictions(fit, frame, workbook):
    sheet = openpyxl.load_workbook(workbook, data_only=True)["Score"]
    row = pd.DataFrame([[cell.value for cell in sheet[5]]], columns=[cell.value for cell in sheet[4]])
    assert row.at[0, "b"] == approx(frame.b.median()) and row.at[0, "k"] in (4, 8)
    for title, scale in [("prediction", False), ("median pay", True), ("mean pay", "mean")]:
        assert row.at[0, title] == approx(fit.predict(row, original_scale=scale)[0])
    lists = [each.formula1 for each in sheet.data_validations.dataValidation if each.type == "list"]
    assert lists == ["Lists!$A$2:$A$6", "Lists!$B$2:$B$3"]


@needs_libreoffice
def test_the_row_fills_down(fit, frame, workbook, tmp_path):
    book = openpyxl.load_workbook(workbook)
    sheet, new = book["Score"], frame.head(4).assign(g=[*LEVELS[:3], "new"])
    for number, (_, values) in enumerate(new.iterrows(), 6):
        for title, cell in zip(sheet[4], sheet[5], strict=True):
            below = sheet.cell(number, cell.column)
            if cell.data_type == "f":
                below.value = Translator(cell.value, cell.coordinate).translate_formula(below.coordinate)
            else:
                below.value = values[title.value]
                below.data_type = "s" if title.value == "g" else below.data_type
    book.save(tmp_path / "filled.xlsx")
    (calculated,) = converted([tmp_path / "filled.xlsx"], "xlsx")
    *means, unseen = [cell.value for cell in openpyxl.load_workbook(calculated, data_only=True)["Score"]["C"][5:]]
    assert means == approx(list(fit.predict(new[:3], original_scale="mean")), rel=1e-8) and unseen == "not scored"


@needs_libreoffice
def test_a_long_model_stays_within_excels_limits(tmp_path):
    frame = simulate(500, 220, 3)[0].assign(code=np.resize([f"level {n}" for n in range(100)], 500))
    fit = ss.fit("y ~ . + ns(x0, 70) - x0", frame)
    new = frame.head(2).drop(columns="y")
    assert_same(in_workbooks([(fit, new)], tmp_path)[0], in_python(fit, new))
    formulas = [cell.value for cell in openpyxl.load_workbook(tmp_path / "0.xlsx")["Score"][5] if cell.data_type == "f"]
    depths = [np.cumsum([(mark == "(") - (mark == ")") for mark in formula]).max() for formula in formulas]
    assert len(formulas) > 1 and max(map(len, formulas)) <= 8192 and max(depths) <= 64


def test_an_example_row_obeys_the_relations_among_the_columns(tmp_path):
    fit = ss.fit("y ~ a + b + total", small().assign(total=lambda d: d.a + d.b))
    sheet = openpyxl.load_workbook(fit.report(tmp_path / "r.xlsx", sections=NO_CHARTS), data_only=True)["Score"]
    prediction, a, b, total = (cell.value for cell in sheet[5])
    assert total == approx(a + b) and np.isfinite(prediction)


def test_a_users_function_costs_only_the_score_sheet(tmp_path):
    fit = ss.fit("y ~ mine(a)", small(), functions={"mine": np.sinh})
    book = openpyxl.load_workbook(fit.report(tmp_path / "r.xlsx", sections=NO_CHARTS))
    assert "mine is your own function" in book["Score"]["A3"].value and len(book.sheetnames) > 2


def test_comparisons(tmp_path):
    comparison = ss.compare("y ~ .", small(), methods=["forward", "ridge"], cv=3)
    assert docx.Document(comparison.report(tmp_path / "c.docx")).tables
    book = openpyxl.load_workbook(comparison.report(tmp_path / "c.xlsx"))
    assert "Score" not in book.sheetnames and any(
        cell.data_type == "n" and cell.value for cell in book.worksheets[1][3]
    )


@pytest.mark.parametrize("name, library, extra", [("r.docx", "docx", "word"), ("r.xlsx", "xlsxwriter", "excel")])
def test_a_missing_library_gets_the_install_command(name, library, extra, fit, tmp_path, monkeypatch):
    for module in [each for each in sys.modules if each.partition(".")[0] == library]:
        monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, "statselect.report.word", raising=False)
    monkeypatch.delattr("statselect.report.word", raising=False)
    with pytest.raises(ss.StatselectError, match=rf"pip install \"statselect\[{extra}\]\""):
        fit.report(tmp_path / name)


@pytest.mark.parametrize("name", ["r.docx", "r.xlsx"])
def test_a_failed_write_leaves_the_old_file(name, fit, tmp_path, monkeypatch):
    path = fit.report(tmp_path / name, sections=NO_CHARTS)
    old = path.read_bytes()

    def full_disk(self, content):
        self.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full_disk)
    with pytest.raises(ss.StatselectError, match="No space"):
        fit.report(path, title="New", sections=NO_CHARTS)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == old and zipfile.is_zipfile(path)
