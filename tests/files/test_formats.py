import gzip
import sys
from datetime import datetime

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


def test_stata(tmp_path):
    pd.DataFrame({"x": [1.5, np.nan], "g": ["", "u"]}).to_stata(tmp_path / "data.dta", write_index=False)
    assert_frame_equal(read_table(tmp_path / "data.dta"), pd.DataFrame({"x": [1.5, np.nan], "g": [np.nan, "u"]}))


def test_sas_transport(read):
    def header(kind, numbers="0" * 30):
        return f"HEADER RECORD*******{kind:8}HEADER RECORD!!!!!!!{numbers}"

    def variable(kind, name, at):
        return (bytes([0, kind, 0, 0, 0, 8, 0, at + 1]) + name.ljust(56).encode()).ljust(140, b"\0")

    stamp = "01JAN24:00:00:00"
    cards = [
        header("LIBRARY"), "SAS     SAS     SASLIB  9.4     Linux".ljust(64) + stamp, stamp,
        header("MEMBER", "0" * 17 + "1600000000140"), header("DSCRPTR"),
        "SAS     DATA    SASDATA 9.4     Linux".ljust(64) + stamp, stamp, header("NAMESTR", "0000000002" + "0" * 20),
    ]  # fmt: skip
    content = "".join(card.ljust(80) for card in cards).encode()
    content += (variable(1, "x", 0) + variable(2, "g", 1)).ljust(320) + header("OBS").ljust(80).encode()
    content += (b"\x41\x18".ljust(8, b"\0") + b"None    " + b"\x41\x20".ljust(8, b"\0") + b"brick   ").ljust(80)
    assert_frame_equal(read(content, "data.xpt"), FRAME, check_dtype=False)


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
    with pytest.raises(StatselectError, match=r"Cannot read|pip install"):
        read("x,y\n1,2\n", name)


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
