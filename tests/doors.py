"""Scoring a frame through each door that a model can leave by."""

import os
import re
import shutil
import sqlite3
import subprocess
import warnings
from contextlib import closing

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pytest
import sqlglot

from statselect.design.columns.kinds import read_columns
from statselect.files.spreadsheet import new_book
from statselect.formula.evaluation import Evaluator
from statselect.formula.parser import parse_expression
from statselect.report import score_sheet

needs_libreoffice = pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")


def in_python(model, frame, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return model.predict(frame, **options).to_numpy()


def _predictions(scored, frame):
    assert list(scored.columns) == [*frame.columns, "row_id", "prediction"]
    return scored.sort_values("row_id")["prediction"].to_numpy(dtype=float, na_value=np.nan)


def in_sqlite(query, frame):
    with closing(sqlite3.connect(":memory:")) as database:
        frame.assign(row_id=range(len(frame))).to_sql("cases", database, index=False)
        return _predictions(pd.read_sql(query, database), frame)


def in_duckdb(query, frame, written_for=None):
    """A query that was written for another database is translated first."""
    if written_for:
        (query,) = sqlglot.transpile(query, read=written_for, write="duckdb")
    with duckdb.connect(config={"threads": 1}) as database:
        database.from_df(frame.assign(row_id=range(len(frame)))).create("cases")
        return _predictions(database.sql(query).df(), frame)


def in_postgres(query, frame):
    """In a temporary table, on the server that STATSELECT_TEST_POSTGRES names."""
    import psycopg
    from psycopg.sql import SQL, Identifier

    types = {"f": "FLOAT8", "i": "INTEGER", "b": "BOOLEAN", "M": "TIMESTAMP"}
    table = frame.assign(row_id=range(len(frame)))
    columns = [Identifier(name) + SQL(f" {types.get(each.dtype.kind, 'TEXT')}") for name, each in table.items()]
    with psycopg.connect(os.environ["STATSELECT_TEST_POSTGRES"]) as database, database.cursor() as cursor:
        cursor.execute(SQL("CREATE TEMPORARY TABLE cases ({})").format(SQL(", ").join(columns)))
        with cursor.copy("COPY cases FROM STDIN") as copy:
            for row in table.astype(object).where(table.notna(), None).itertuples(index=False):
                copy.write_row(row)
        cursor.execute(query)
        return _predictions(pd.DataFrame(cursor.fetchall(), columns=[each.name for each in cursor.description]), frame)


def in_equation(text, frame):
    """Each line is an expression in the formula language."""
    columns = read_columns(frame).vectors
    for line in re.split(r"\n(?=\S)", re.sub(r"^#.*\n", "", text)):
        name, _, right = line.partition(" = ")
        name = name.strip("`")
        # A constant is no value for each row, until a column takes part.
        node = parse_expression(right if name.endswith("_filled") else f"I({right}) + 0 * row_id")
        columns[name] = Evaluator().vector(node, {**columns, "row_id": np.ones(len(frame))}, len(frame))
    return columns[name]


def in_workbooks(cases, folder):
    """For each fit and frame, what LibreOffice calculates on a Score sheet that holds the frame's rows."""
    paths = [folder / f"{number}.xlsx" for number in range(len(cases))]
    for path, (fit, frame) in zip(paths, cases, strict=True):
        with new_book(path) as book:
            calculator = score_sheet.Calculator(fit.predictor.exported(), frame)
            score_sheet.write(book, book.workbook.add_worksheet(score_sheet.NAME), calculator)
    sheets = [openpyxl.load_workbook(path, data_only=True)[score_sheet.NAME] for path in converted(paths, "xlsx")]
    return [[np.nan if cell.value == score_sheet.UNSCORED else cell.value for cell in each["A"][4:]] for each in sheets]


def converted(paths, extension):
    """The files as LibreOffice saves them after opening them."""
    folder = paths[0].parent / "converted"
    profile = f"-env:UserInstallation={(paths[0].parent / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", extension, "--outdir", folder, *paths]
    subprocess.run(command, check=True, capture_output=True, timeout=600)
    return [folder / f"{path.stem}.{extension}" for path in paths]


def assert_same(actual, expected, about=""):
    scale = np.nanmedian(np.abs(expected)) if np.isfinite(expected).any() else 0
    # A prediction that overflows is no number, and a database has none for it.
    expected = np.where(np.abs(expected) < 1e306, expected, np.nan)
    np.testing.assert_allclose(actual, expected, rtol=1e-8, atol=1e-9 * min(scale, 1e6), err_msg=about)
