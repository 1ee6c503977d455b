"""Stata, SAS and SPSS files."""

from datetime import date
from functools import partial

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from statselect import read_table

WRITERS = {
    "a.dta": pyreadstat.write_dta,
    "a.sav": pyreadstat.write_sav,
    "a.zsav": partial(pyreadstat.write_sav, compress=True),
    "a.por": pyreadstat.write_por,
    "five.xpt": partial(pyreadstat.write_xport, file_format_version=5),
    "eight.xpt": partial(pyreadstat.write_xport, file_format_version=8),
}


@pytest.fixture
def round_trip(tmp_path):
    def round_trip(name, columns, **settings):
        WRITERS[name](pd.DataFrame(columns), str(tmp_path / name), **settings)
        frame = read_table(tmp_path / name)
        return frame.astype(object).where(frame.notna(), None).to_dict("list")

    return round_trip


@pytest.mark.parametrize("name", WRITERS)
def test_zeros_gaps_and_dates(name, round_trip):
    read = round_trip(name, {"X": [0, 1.5, np.nan], "G": ["", "NA", "u"], "D": [date(2020, 2, 29), None, None]})
    assert read == {"X": [0, 1.5, None], "G": [None, "NA", "u"], "D": [pd.Timestamp("2020-02-29"), None, None]}


@pytest.mark.parametrize("name", ["a.dta", "a.sav"])
def test_a_column_is_a_factor_only_when_its_labels_cover_it(name, round_trip):
    labels = {"age": {89: "89 and over"}, "job": {1: "Paid", 7: "Other", 8: "Other", 9: "Unused"}}
    read = round_trip(name, {"age": [20, 89, 30], "job": [8, 1, 7]}, variable_value_labels=labels)
    assert read == {"age": [20, 89, 30], "job": ["Other (8)", "Paid", "Other (7)"]}


@pytest.mark.parametrize(
    "name, code, declaration",
    [
        ("a.sav", 99, {"missing_ranges": {"x": [{"lo": 98, "hi": 99}]}}),
        ("a.dta", "a", {"missing_user_values": {"x": ["a"]}}),
    ],
)
def test_declared_missing_codes_are_missing(name, code, declaration, round_trip):
    labels = {"x": {1: "No", 2: "Yes", code: "Refused"}}
    assert round_trip(name, {"x": [1, 2, code]}, variable_value_labels=labels, **declaration) == {
        "x": ["No", "Yes", None]
    }


@pytest.mark.parametrize(
    "name, display_format, stored, expected",
    [
        ("a.dta", "%tdDD/NN/CCYY", 21915, "2020-01-01"),
        ("a.dta", "%tcDDmonCCYY_HH:MM", 3_600_000, "1960-01-01 01:00"),
        ("a.dta", "%tw", 3121, "2020-01-08"),
        ("a.dta", "%tm", -1, "1959-12-01"),
        ("a.dta", "%tq", 241, "2020-04-01"),
        ("eight.xpt", "WORDDATE18.", 21915, "2020-01-01"),
        ("eight.xpt", "MONYY7.", 21915, "2020-01-01"),
        ("eight.xpt", "DATEAMPM22.", 3600, "1960-01-01 01:00"),
    ],
)
def test_every_format_of_a_date(name, display_format, stored, expected, round_trip):
    read = round_trip(name, {"x": [stored, np.nan], "k": [1, 2]}, variable_format={"x": display_format})
    assert read["x"] == [pd.Timestamp(expected), None]
