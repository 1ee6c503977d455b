import io

import numpy as np
import pandas as pd
import pytest

from statselect.errors import StatselectError


@pytest.fixture
def column(values):
    """Read quoted cells as the second column of a file."""

    def column(cells, sep=",", **options):
        return values(f"n{sep}x\n" + "".join(f'7{sep}"{cell}"\n' for cell in cells), **options)["x"]

    return column


@pytest.mark.parametrize(
    "cells, sep, expected",
    [
        (["1.234", "2.500"], ",", [1.234, 2.5]),
        (["1.234", "2.500"], "\t", [1.234, 2.5]),
        (["1,234", "950"], ",", [1234, 950]),
        (["1.234", "0.500"], ";", [1.234, 0.5]),
        (["1,234", "12,5"], ";", [1.234, 12.5]),
        (["1.234", "1.234,5"], ";", [1234, 1234.5]),
        (["1\u00a0234,5", "2 000"], ";", [1234.5, 2000]),
        (["1'234.5", "12,34,567"], ";", [1234.5, 1234567]),
        (["$1,200.50", "-$3", "($4.25)", "−5"], ",", [1200.5, -3, -4.25, -5]),
        (["1,5E3", "inf"], ";", [1500, np.inf]),
        (["1", "n/a", "#DIV/0!", "None", " ", "2"], ",", [1, None, None, None, None, 2]),
        (["NA", "None", "", " brick "], ",", ["NA", "None", None, "brick"]),
        (["NA", "NA"], ",", [None, None]),
        (["1.234,5", "about 3", "2,5"], ";", ["1234.5", "about 3", "2.5"]),
        (["12%", "-0.7 %", "0", "(5%)"], ",", [0.12, -0.007, 0, -0.05]),
        (["12,5 %", "3 %"], ";", [0.125, 0.03]),
        (["12 kg", "1,200kg", "NA"], ",", [12, 1200, None]),
        (["5mg/dL", "6 mg/dL"], ",", [5, 6]),
        (["21.5 kg/m2", "30 kg/m2"], ",", [21.5, 30]),
        (["80 m²", "95m²"], ",", [80, 95]),
        (["1 year", "2 Years"], ",", [1, 2]),
        (["USD 12", "-3 USD", "4"], ",", [12, -3, 4]),
        (["R$ 1.200,50", "R$ 3"], ";", [1200.5, 3]),
        (["1,200.50-", "3"], ",", [-1200.5, 3]),
        ([" $1,200 ", " $-   ", " $(30)", "-"], ",", [1200, 0, -30, None]),
        (["１２．５", "－３"], ",", [12.5, -3]),
        (["12 kg", "5 lb"], ",", ["12 kg", "5 lb"]),
        (["12%", "15"], ",", ["12%", "15"]),
        (["1 room", "2 rooms", "studio"], ",", ["1 room", "2 rooms", "studio"]),
        (["4th", "5th"], ",", ["4th", "5th"]),
        (["1a", "2a"], ",", ["1a", "2a"]),
        (["9 AM", "10 AM"], ",", ["9 AM", "10 AM"]),
        (["SKU 1", "SKU 2"], ",", ["SKU 1", "SKU 2"]),
        (["3+", "1", "2"], ",", ["3+", "1", "2"]),
        (["(1)", "(2)"], ",", ["(1)", "(2)"]),
        (["$5", "€5"], ",", ["$5", "€5"]),
        (["1.2.10", "1.3.11"], ",", ["1.2.10", "1.3.11"]),
        (["TRUE", "false", " True "], ",", [True, False, True]),
        (["TRUE", "NA", "false"], ",", [True, None, False]),
        (["1234567890123456789", "1"], ",", [1234567890123456789, 1]),
    ],
)
def test_cells(cells, sep, expected, column):
    assert column(cells, sep) == expected


@pytest.mark.parametrize(
    "cell, sep, point, comma", [("1.234", ";", 1.234, 1234), ("1,234", ";", 1234, 1.234), ("1,234", "\t", 1234, 1.234)]
)
def test_an_ambiguous_mark_needs_the_option(cell, sep, point, comma, column):
    with pytest.raises(StatselectError, match=f"'{cell}' in column 'x'.*--decimal"):
        column([cell, "5"], sep)
    assert column([cell, "5"], sep, decimal=".") == [point, 5]
    assert column([cell, "5"], sep, decimal=",") == [comma, 5]


def test_another_column_settles_the_mark_even_far_down(values):
    assert values("x\ty\n" + "1.234\t5\n" * 4000 + "2.000\t0,5\n")["x"][-2:] == [1234, 2000]


def test_lists_among_decimal_points_stay_text(values):
    assert values('x,picks\n0.5,"1,2"\n1.5,3\n')["picks"] == ["1,2", "3"]


def test_what_comes_after_the_first_rows_counts(values):
    table = values("a,b,c,d\n" + "1,1,,u\n" * 4000 + "n/a,oops,2.5,v \n")
    assert [cells[-2:] for cells in table.values()] == [[1, None], ["1", "oops"], [None, 2.5], ["u", "v"]]


@pytest.mark.parametrize("rows_before", [1, 4000])
@pytest.mark.parametrize("gap, level", [("NA", None), ("", "NA"), ("?", "NA")])
def test_na_is_missing_in_text_only_if_the_file_uses_it_among_numbers(gap, level, rows_before, values):
    table = values("g,x\n" + "male,1.5\n" * rows_before + f"NA,2\nNone,{gap}\n")
    assert table["g"][-2:] == [level, "None"] and table["x"][-2:] == [2, None]


def test_a_long_run_of_digits_in_a_text_column_is_kept(read):
    codes = read("code,x\nA,1\nB,1\nC,1\n" + "007,1\n" * 1_000_000)["code"]
    assert codes.unique().tolist() == ["A", "B", "C", "007"]


def test_many_names_are_stripped(values):
    assert values("name,x\n" + "".join(f"n{at} ,1\n" for at in range(2500)))["name"][-1] == "n2499"


def test_floats_are_no_worse_than_pandas(read):
    truth = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)) * [1e-9, 1e9], columns=["x", "y"])
    content = truth.to_csv(index=False)
    allowed = abs(pd.read_csv(io.StringIO(content)) - truth)
    for form in (content, truth.to_csv(index=False, sep=";", decimal=",")):
        assert (abs(read(form) - truth) <= allowed).all(axis=None)


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-31", "2024-02-01"], ["2024/1/31", "2024/2/1"], ["31/01/2024", "01/02/2024"], ["1/31/24", "2/1/24"],
        ["31.01.2024", "1.2.2024"], ["31 Jan 2024", "1st February 2024"], ["31-Jan-24", "01FEB2024"],
        ["January 31, 2024", "2024-02-01"], ["2024-01-31T05:30:00+05:30", "2024-02-01T00:00:00Z"],
    ],
)  # fmt: skip
def test_date_spellings(cells, column):
    assert column([*cells, "NA"]) == [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-01"), None]


def test_times_of_day(column):
    expected = [pd.Timestamp("2024-01-31 14:05"), pd.Timestamp("2024-02-01 00:30:15")]
    assert column(["1/31/2024 2:05 PM", "2/1/2024 12:30:15 am"]) == expected


def test_day_or_month_first_needs_the_option(column):
    with pytest.raises(StatselectError, match=r"'01/02/2024'.*01 February 2024 or 02 January 2024.*--date-order"):
        column(["03/03/2024", "01/02/2024"])
    for order, day in {"dmy": "2003-02-01", "mdy": "2003-01-02", "ymd": "2001-02-03"}.items():
        assert column(["01/02/03"], date_order=order) == [pd.Timestamp(day)]
    with pytest.raises(StatselectError, match=r"'31/01/2024'.*--date-order"):
        column(["01/02/2024", "31/01/2024"], date_order="mdy")


def test_an_impossible_date_leaves_the_column_as_text(column):
    assert column(["2024-01-31", "2024-02-30"]) == ["2024-01-31", "2024-02-30"]
