import io
import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import statselect as ss
from statselect.cli import main
from statselect.cli.advice import naming_flags
from statselect.cli.flags import KEYWORDS, METHODS, split_lists
from statselect.methods import catalogue
from statselect.options import Options

from support import dataset, small


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in a folder that holds credit.csv, and return its exit status, output and error text."""
    monkeypatch.chdir(tmp_path)
    dataset("credit").to_csv("credit.csv", index=False)

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["statselect", *arguments])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return command


def test_select_prints_the_summary_or_json(run):
    flags = [
        "--method",
        "mixed",
        "--criterion",
        "pvalue",
        "--p-enter",
        "0.01",
        "--keep",
        "Age, Gender",
        "--no-hierarchy",
    ]
    expected = ss.select(
        "Balance ~ .",
        ss.read_table("credit.csv"),
        method="mixed",
        criterion="pvalue",
        p_enter=0.01,
        keep=["Age", "Gender"],
    )
    assert run("select", "credit.csv", "Balance ~ .", *flags)[:2] == (0, f"{naming_flags(str(expected), KEYWORDS)}\n")
    printed = json.loads(run("select", "credit.csv", "Balance ~ .", "--json", *flags)[1])
    assert (printed["formula"], printed["terms"], printed["n_rows"]) == (expected.formula, list(expected.terms), 400)
    assert printed["coefficients"] == approx(expected.coefficients["estimate"].to_dict())


def test_json_has_no_nan(run):
    assert "NaN" not in run("select", "credit.csv", "Balance ~ .", "--method", "ridge", "--json")[1]
    printed = run(
        "compare", "credit.csv", "Student ~ Income", "--family", "binomial", "--methods", "mixed,pls", "--json"
    )[1]
    assert json.loads(printed)["table"]["pls"]["error"] is None


@pytest.mark.parametrize("text, cv", [("4", 4), ("0.25", 0.25), ("loo", "loo"), ("fold", np.arange(80) % 3)], ids=str)
def test_cv_in_each_form(run, text, cv):
    (small().assign(fold=cv) if text == "fold" else small()).to_csv("small.csv", index=False)
    printed = json.loads(run("compare", "small.csv", "y ~ .", "--methods", "forward", "--cv", text, "--json")[1])
    assert printed["table"]["full"]["error"] == approx(ss.fit("y ~ .", small()).validate(cv).error)


def test_save_and_predict(run):
    assert run("fit", "credit.csv", "log(Limit) ~ Income + Ethnicity", "--save", "model.json")[0] == 0
    new = pd.DataFrame({"name": ["=1+1", "b"], "Income": [20, 30], "Ethnicity": ["Asian", "Unseen"]})
    new.to_csv("new.csv", index=False)
    status, printed, warned = run("predict", "model.json", "new.csv", "--original-scale")
    scored = pd.read_csv(io.StringIO(printed))
    assert (status, list(scored["name"])) == (0, ["'=1+1", "b"])
    assert scored["prediction"][0] == approx(ss.load("model.json").predict(new[:1], original_scale=True).item())
    assert "Unseen" in scored["note"][1] and "row 2" in warned


BATCHES = {
    "codes": (["1.1", "1.10", "2a"], ["1.10", "1.1", "2a"]),
    "zeros": (["007", "7", "x"], ["007", "7", "x"]),
    "region": (["EU", "NA", "APAC"], ["NA", "EU", "APAC"]),
    "truth": (["true", "maybe", "false"], ["true", "false", "maybe"]),
    "dated levels": (["01/02/2020", "never", "03/04/2020", "soon"], ["01/02/2020", "never", "soon"]),
    "losses": (["5", "(3)", "(4)", "10"], ["(3)", "5", "10"]),
    "per cent": (["5%", "10%", "20%"], ["10%", "5%", "20%"]),
    "dates": (["13/01/2020", "14/02/2020", "20/05/2020"], ["14/02/2020", "13/01/2020", "20/05/2020"]),
}


@pytest.mark.parametrize("kind", BATCHES)
def test_a_rows_score_is_its_own(kind, run):
    values, batch = BATCHES[kind]
    frame = small(60).assign(g=np.resize(values, 60))
    frame[["y", "a", "g"]].to_csv("fit.csv", index=False)
    run("fit", "fit.csv", "y ~ g", "--save", "model.json")
    fitted = dict(zip(frame.g, ss.fit("y ~ g", ss.read_table("fit.csv")).model.fittedvalues, strict=True))
    for cells in (batch[:1], batch, [*batch, "30/02/2020"]):
        pd.DataFrame({"n": 1, "g": cells, "unused": "01/02/2020"}).to_csv("new.csv", index=False)
        scored = pd.read_csv(io.StringIO(run("predict", "model.json", "new.csv")[1]))
        assert list(scored["prediction"]) == approx([fitted.get(cell, np.nan) for cell in cells], nan_ok=True)


def test_a_blank_line_in_a_file_of_one_column_keeps_its_place(run, tmp_path):
    run("fit", "credit.csv", "Balance ~ Income", "--save", "model.json")
    (tmp_path / "new.csv").write_text("Income\n20\n\n30\n")
    scored = pd.read_csv(io.StringIO(run("predict", "model.json", "new.csv")[1]))
    assert list(scored["prediction"].isna()) == [False, True, False]


def test_value_labels_are_applied_as_the_model_has_them(run):
    labels = {"age": {89: "89 and over"}, "g": {0: "no", 1: "yes"}}
    frame = small().assign(age=np.arange(10, 90), g=[0, 1] * 40)
    frame.to_stata("fit.dta", write_index=False, value_labels=labels)
    frame.assign(age=89, g=[1, 2] * 40)[:2].to_stata("new.dta", write_index=False, value_labels=labels)
    run("fit", "fit.dta", "y ~ age + g", "--save", "model.json")
    scored = pd.read_csv(io.StringIO(run("predict", "model.json", "new.dta")[1]))
    expected = ss.fit("y ~ age + g", frame).predict(frame[-1:]).item()
    assert list(scored["prediction"]) == approx([expected, np.nan], nan_ok=True)


@pytest.mark.parametrize(
    "message, expected",
    [
        ('Choose missing="drop" or missing="impute".', "Choose --missing drop or --missing impute."),
        ("It needs groups=, or all_sizes=True.", "It needs --groups, or --all-sizes."),
        ("seed must be whole; try hierarchy=False", "--seed must be whole; try --no-hierarchy"),
        ("cv can be at most 9. Pass frame.compute().", "--cv can be at most 9. Pass one file."),
        ("Pool with min_level_count.", "Pool with --min-level-count."),
        ("No column 'max_terms'.\n    y ~ max_terms\n        ^^^", None),
    ],
)
def test_advice_names_flags(message, expected):
    assert naming_flags(message, KEYWORDS) == (expected or message)


def test_every_option_and_method_is_in_the_help(run):
    text = run("select", "--help")[1]
    assert all(f"--{each.name.replace('_', '-')}" in text for each in fields(Options) if each.name != "functions")
    assert set(catalogue.METHODS) <= set(METHODS.split(", "))


@pytest.mark.parametrize("flags, time", [([], "auto"), (["--no-time"], False), (["--time", "a"], "a")])
def test_time_can_be_named_or_turned_off(run, flags, time):
    frame = small().assign(day=pd.date_range("2020-01-01", periods=80), y=lambda rows: rows.c.cumsum())
    frame.to_csv("days.csv", index=False)
    printed = json.loads(run("fit", "days.csv", "y ~ b", "--json", *flags)[1])
    assert printed["std_errors"] == approx(ss.fit("y ~ b", frame, time=time).coefficients["std_error"].to_dict())


def test_export_and_the_mean(run, tmp_path):
    run("fit", "credit.csv", "log(Limit) ~ Income + Ethnicity", "--save", "model.json")
    model, credit = ss.load("model.json"), dataset("credit")
    assert run("export", "model.json")[:2] == (0, f"{model.equation()}\n")
    assert run("export", "model.json", "--sql", "sqlite", "--table", "cards", "--mean", "-o", "q.sql")[0] == 0
    assert run("predict", "model.json", "credit.csv", "--mean", "-o", "scored.xlsx")[0] == 0
    with closing(sqlite3.connect(":memory:")) as database:
        credit.to_sql("cards", database)
        by_query = pd.read_sql((tmp_path / "q.sql").read_text(), database)
    for scored in (by_query, ss.read_table("scored.xlsx")):
        assert list(scored["prediction"]) == approx(list(model.predict(credit, original_scale="mean")))


def test_survival_times(run):
    small().assign(t=lambda rows: np.exp(rows.y), died=1).to_csv("trial.csv", index=False)
    run("fit", "trial.csv", "Surv(t, died) ~ a", "--save", "model.json")
    scored = pd.read_csv(io.StringIO(run("predict", "model.json", "trial.csv", "--times", "0.5,2")[1]))
    expected = ss.load("model.json").predict_survival(small(), [0.5, 2])
    assert scored[["survival_0.5", "survival_2"]].to_numpy() == approx(expected.to_numpy())


def test_a_column_that_is_named_like_an_option_stays_a_column(run):
    small().rename(columns={"a": "time_limit"}).to_csv("small.csv", index=False)
    printed = run("select", "small.csv", "y ~ .")[1]
    assert "y ~ time_limit" in printed and "()" not in printed


def test_several_formulas(run):
    formulas = ["base = Balance ~ Income", "Balance ~ Income + ns(Limit, df = 2)"]
    table = json.loads(run("compare", "credit.csv", *formulas, "--cv", "3", "--json")[1])["table"]
    assert set(table) == {"base", "model 2"} and table["model 2"]["aic"] < table["base"]["aic"]


def test_a_report_tests_on_a_separate_file(run, tmp_path):
    frame = small(90).assign(g=np.resize(["1.1", "1.10", "2a"], 90))
    frame.to_csv("fit.csv", index=False)
    frame[frame.g == "1.10"][:23].to_csv("test.csv", index=False)
    assert run("fit", "fit.csv", "y ~ a + g", "-o", "r.md", "--sections", "validation", "--test", "test.csv")[0] == 0
    assert "23 " in (tmp_path / "r.md").read_text(encoding="utf-8")


def test_reports(run, tmp_path):
    assert (
        run("select", "credit.csv", "Balance ~ .", "-o", "r.md", "--sections", "data,methods", "--title", "Cards")[0]
        == 0
    )
    assert (tmp_path / "r.md").read_text(encoding="utf-8").startswith("# Cards")


@pytest.mark.parametrize(
    "arguments, hint",
    [
        (["select", "credit.csv", "Balnce ~ ."], "Did you mean 'Balance'"),
        (["select", "absent.csv", "y ~ ."], "absent.csv"),
        (["select", "credit.csv", "Balance ~ .", "--save", "credit.csv"], "would replace"),
        (["select", "credit.csv", "Balance ~ .", "-o", "r.pdf"], ".html"),
        (["select", "credit.csv", "Balance ~ .", "-o", "nowhere/r.html"], "no folder"),
        (["select", "credit.csv", "Balance ~ .", "--title", "T"], "-o"),
        (["select", "credit.csv", "Balance ~ .", "--cv", "ten"], "--cv"),
        (["select", ".", "y ~ ."], "no Parquet"),
        (["predict", "credit.csv", "credit.csv"], "saved model"),
        (["predict", "model.json", "credit.csv", "-o", "credit.csv"], "would replace"),
    ],
)
def test_errors_are_one_message(run, tmp_path, arguments, hint):
    before = (tmp_path / "credit.csv").read_bytes()
    message, printed, _ = run(*arguments)
    assert hint in message and not printed
    assert (tmp_path / "credit.csv").read_bytes() == before


def test_lists_split_outside_brackets_only():
    assert split_lists(["a, poly(b, 2) + `c,d`", "I(e + 1)"]) == ["a", "poly(b, 2)", "`c,d`", "I(e + 1)"]


def test_help_and_version_do_not_import_pandas():
    for flag, expected in (("--help", "Commands"), ("--version", ss.__version__)):
        done = subprocess.run(
            [sys.executable, "-X", "importtime", "-m", "statselect", flag], capture_output=True, text=True
        )
        assert expected in done.stdout and "pandas" not in done.stderr


def test_the_demo_prints_the_path_of_its_report(run, tmp_path):
    assert run("demo")[:2] == (0, f"{tmp_path.resolve() / 'ames-report.html'}\n")
    assert "Gr_Liv_Area" in (tmp_path / "ames-report.html").read_text(encoding="utf-8")
