import csv
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest

from statselect.errors import StatselectError
from statselect.files.reading import read_table
from statselect.files.writing import write_scored

SCORES = pd.DataFrame({"prediction": [-1.5, np.nan], "note": ["", "x is missing"]}, index=[7, 7])


@pytest.fixture
def scored(tmp_path):
    def scored(source, name="out.csv", **options):
        write_scored(tmp_path / name, source, SCORES, **options)
        with (tmp_path / name).open(encoding="utf-8", newline="") as stream:
            return list(csv.reader(stream, delimiter="\t" if name.endswith(".tsv") else ","))

    return scored


@pytest.mark.parametrize("name", ["out.csv", "out.tsv"])
def test_cells_stay_as_typed(name, save, scored):
    source = save("Title\n\n;id;x;prediction\n;;kg;\na;00123;-1,50;é\n;;;\nb;12345678901234567890;NA;\n")
    assert scored(source, name, skip_rows=1) == [
        ["", "id", "x", "prediction", "prediction_2", "note"],
        ["a", "00123", "-1,50", "é", "-1.5", ""],
        ["b", "12345678901234567890", "NA", "", "", "x is missing"],
    ]


@pytest.mark.parametrize("cell", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\tx", "\rx"])
def test_formulas_stay_text(cell, save, scored):
    rows = scored(save(f'n,=x\n1,"{cell}"\n2,-2.5\n'))
    assert [row[1] for row in rows] == ["'=x", f"'{cell}", "-2.5"]


def test_standard_output(save, capsys):
    write_scored(None, save("x\n1\n2\n"), SCORES)
    assert capsys.readouterr().out.splitlines() == ["x,prediction,note", "1,-1.5,", "2,,x is missing"]


def test_a_sheet_keeps_whole_numbers_and_text(workbook, scored):
    rows = scored(workbook(Data=[["id", "n"], ["00123", 5], ["-x", None]]))
    assert [row[:2] for row in rows] == [["id", "n"], ["00123", "5"], ["'-x", ""]]


def test_parquet_output_has_types_where_they_lose_nothing(save, tmp_path):
    pytest.importorskip("pyarrow")
    write_scored(tmp_path / "out.parquet", save("id;x;g\n00123;1,5;=a\n124;2;b\n"), SCORES)
    assert read_table(tmp_path / "out.parquet").iloc[0].tolist() == ["00123", 1.5, "=a", -1.5, ""]


def test_parquet_input_keeps_its_row_labels(scored, tmp_path):
    pytest.importorskip("pyarrow")
    pd.DataFrame({"g": pd.Categorical(["=a", "b"])}, index=["u", "v"]).to_parquet(tmp_path / "in.parquet")
    assert [row[:2] for row in scored(tmp_path / "in.parquet")] == [["", "g"], ["u", "'=a"], ["v", "b"]]


@pytest.mark.parametrize(
    "name, rows, message",
    [("out.ods", 2, r"\.csv, \.tsv, \.xlsx or \.parquet"), ("data.csv", 2, "would replace"), ("out.csv", 3, "3 rows"),
     ("nowhere/out.csv", 2, "no folder")],
)  # fmt: skip
def test_a_refusal_writes_nothing(name, rows, message, save, tmp_path):
    source = save("x\n" + "1\n" * rows)
    with pytest.raises(StatselectError, match=message):
        write_scored(tmp_path / name, source, SCORES)
    assert list(tmp_path.iterdir()) == [source] and source.read_text() == "x\n" + "1\n" * rows


def test_a_scored_workbook_has_types_and_no_formulas(save, tmp_path):
    source = save("id,=x,day,n,ok\n00123,=1+1,2024-03-01,1.5,true\n12345678901234567890,<r>&</r>,1850-01-01,NA,false\n")
    write_scored(tmp_path / "out.xlsx", source, SCORES)
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [[cell.value for cell in row] for row in sheet] == [
        ["id", "=x", "day", "n", "ok", "prediction", "note"],
        ["00123", "=1+1", datetime(2024, 3, 1), 1.5, True, -1.5, None],
        ["12345678901234567890", "<r>&</r>", "1850-01-01 00:00:00", None, False, None, "x is missing"],
    ]
    assert not any(cell.data_type == "f" for row in sheet for cell in row)


def test_more_than_a_sheet_holds_is_refused(save, tmp_path, monkeypatch):
    with pytest.raises(StatselectError, match="at most 32,767 characters"):
        write_scored(tmp_path / "out.xlsx", save(f"n,x\n1,a\n2,{'b' * 40_000}\n"), SCORES)
    monkeypatch.setattr("statselect.files.spreadsheet.MAX_ROWS", 2)
    with pytest.raises(StatselectError, match=r"Write a \.csv"):
        write_scored(tmp_path / "out.xlsx", save("x\n1\n2\n"), SCORES)
    assert not (tmp_path / "out.xlsx").exists()
