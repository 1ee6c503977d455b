import gzip
import sys
from datetime import datetime, time, timedelta

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from statselect.errors import StatselectError
from statselect.files.reading import read_table

TABLE = [["x", "g"], [1.5, "None"], [2, "brick"]]
FRAME = pd.DataFrame(TABLE[1:], columns=TABLE[0])


def test_a_sheet_as_people_lay_it_out(workbook):
    rows = [
        [None, "House sales"],
        [],
        [None, " price ", "sold", "new", "rooms", "code", 2020],
        [None, 1.234, datetime(2024, 1, 31), True, 3, 12, 1],
        [],
        [None, "1.234,5", "13/02/2024", "false", "n/a", "oops", 2],
    ]
    expected = {
        "price": [1.234, 1234.5],
        "sold": np.array(["2024-01-31", "2024-02-13"], dtype="datetime64[us]"),
        "new": [True, False],
        "rooms": [3, np.nan],
        "code": ["12", "oops"],
        "2020": [1, 2],
    }
    assert_frame_equal(
        read_table(workbook(Notes=[["Exported"], ["in May"]], Data=rows, Empty=[])), pd.DataFrame(expected)
    )


def test_choosing_a_sheet(workbook):
    path = workbook(Old=[["x", "y"], [1, 2]], New=TABLE)
    with pytest.raises(StatselectError, match=r"'Old' and 'New'.*--sheet"):
        read_table(path)
    with pytest.raises(StatselectError, match=r"Did you mean 'New'.*--sheet"):
        read_table(path, sheet="Neww")
    for sheet in ("New", "new", "2", 2):
        assert_frame_equal(read_table(path, sheet=sheet), FRAME)


def test_units_totals_and_row_labels_in_a_sheet(workbook):
    rows = [[], [None, "x", "y"], [None, "kg", "m"], ["a", 1, 2], ["b", 3, 4]]
    with pytest.raises(StatselectError, match="Line 3 has 'kg'"):
        read_table(workbook(Data=rows))
    assert read_table(workbook(Data=rows), header_row=2, skip_rows=1)["y"].to_dict() == {"a": 2, "b": 4}
    with pytest.raises(StatselectError, match="totals"):
        read_table(workbook(Data=[*rows, ["Total", 4, 6]]), skip_rows=1)


def test_parquet(tmp_path):
    pytest.importorskip("pyarrow")
    FRAME.to_parquet(tmp_path / "data.parquet")
    assert_frame_equal(read_table(tmp_path / "data.parquet"), FRAME)


@pytest.mark.parametrize("corner", ["Z1048576", "A1048576", "XFD1048576"])
def test_a_stray_cell_far_from_the_table(corner, workbook):
    import openpyxl

    path = workbook(Data=TABLE)
    book = openpyxl.load_workbook(path)
    book["Data"][corner] = "x"
    book.save(path)
    assert_frame_equal(read_table(path), FRAME)


def test_durations_are_days(workbook):
    rows = [["x", "wait"], [1, timedelta(hours=30)], [2, timedelta(hours=6)], [3, time(12)]]
    assert read_table(workbook(Data=rows))["wait"].tolist() == [1.25, 0.25, 0.5]


def test_an_empty_cell_in_a_sheet_of_one_column_is_a_row(workbook):
    assert read_table(workbook(Data=[["x"], [1], [], [3]]))["x"].isna().tolist() == [False, True, False]


@pytest.mark.parametrize(
    "name, module, extra", [("a.xlsx", "python_calamine", "excel"), ("a.parquet", "pyarrow.parquet", "parquet")]
)
def test_a_missing_extra_is_named(name, module, extra, read, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(StatselectError, match=rf'pip install "statselect\[{extra}\]"'):
        read("", name)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("rows_before", [0, 9000])
def test_other_encodings_need_the_option(encoding, rows_before, values):
    content = ("g,x\n" + "u,1\n" * rows_before + "é,2\n").encode(encoding)
    with pytest.raises(StatselectError, match="--encoding"):
        values(content)
    assert values(content, encoding=encoding)["g"][-1] == "é"


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.dta", "a.sas7bdat", "a.xpt", "a.csv.gz", "a.json"])
def test_a_file_that_is_not_what_its_name_says(name, read):
    with pytest.raises(StatselectError, match=r"Cannot read.*(extension|Save the data)|pip install"):
        read("x,y\n1,2\n", name)


@pytest.mark.parametrize("name", ["a.dta", "a.parquet", "a.xlsx"])
def test_the_extension_is_blamed_only_when_it_is_wrong(name, read, tmp_path):
    getattr(FRAME, {"a.dta": "to_stata", "a.parquet": "to_parquet", "a.xlsx": "to_excel"}[name])(tmp_path / name)
    whole = (tmp_path / name).read_bytes()
    with pytest.raises(StatselectError, match="cut short") as caught:
        read(whole[:200], name)
    assert "Check the extension" not in str(caught.value)
    with pytest.raises(StatselectError, match=rf"looks like .*\({name[1:]}\).*extension"):
        read(whole, "a.csv")


def test_a_truncated_archive(read):
    with pytest.raises(StatselectError, match="save the file again"):
        read(gzip.compress(b"x,y\n" + b"1,2\n" * 9000)[:-9], "data.csv.gz")


def test_paths_that_are_not_files(save, tmp_path):
    save("x\n1\n")
    with pytest.raises(StatselectError, match=r"no file.*Did you mean 'data\.csv'"):
        read_table(tmp_path / "date.csv")
    with pytest.raises(StatselectError, match="is a folder"):
        read_table(tmp_path)


@pytest.mark.parametrize(
    "option, value",
    [("encoding", "klingon"), ("encoding", "hex"), ("sep", ";;"), ("decimal", ";"), ("date_order", "dym"),
     ("header_row", 0), ("header_row", 9), ("skip_rows", -1), ("skip_rows", 9), ("sheet", "Data")],
)  # fmt: skip
def test_bad_options_name_their_flag(option, value, read):
    with pytest.raises(StatselectError, match="--" + option.replace("_", "-")):
        read("x,y\n1,2\n", **{option: value})
