"""The commands that fit models: demo, select, fit and compare."""

import json
import re
import sys
from functools import partial
from math import isfinite
from pathlib import Path
from typing import Annotated, Any

import typer

import statselect as ss
from statselect.cli.advice import naming_flags
from statselect.cli.flags import (
    KEYWORDS,
    METHODS,
    MODEL,
    READING,
    REPORT,
    SEARCH,
    SECTIONS,
    TEST,
    given,
    split_lists,
    with_flags,
)
from statselect.cli.inputs import input_files, numbered_from_one, opened
from statselect.errors import StatselectError
from statselect.files.atomic import refuse_overwriting, require_writable

Data = Annotated[str, typer.Argument(help="A CSV, Excel, Parquet, Stata, SAS or SPSS file, or many Parquet files.")]
Formula = Annotated[str, typer.Argument(help='Such as "log(price) ~ . - id".')]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="Write a report here: .html, .md, .docx or .xlsx.")]
Save = Annotated[Path | None, typer.Option(help="Save the model here as JSON, for predict and export.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of the summary.")]
_NAMED_FORMULA = re.compile(r"(?P<name>[^~=(`<>!]+)=(?!=)(?P<formula>.*~.*)", re.DOTALL)


def demo(output: Output = Path("ames-report.html")) -> None:
    """Model house prices in Ames, Iowa, write a report and print its path."""
    assert output is not None
    _check_outputs(output, None, [], {})
    fit = ss.select("log(Sale_Price) ~ .", ss.load_ames())
    print(fit.report(output, title="House prices in Ames, Iowa").resolve())


@with_flags(SEARCH, MODEL, REPORT, SECTIONS, TEST, READING)
def select(
    data: Data,
    formula: Formula,
    output: Output = None,
    save: Save = None,
    as_json: AsJson = False,
    method: Annotated[str, typer.Option(help=f"One of {METHODS}.")] = "auto",
    **flags: Any,
) -> None:
    """Search a formula's terms for the best model."""
    _check_outputs(output, save, input_files(data), flags)
    with opened(data, flags) as (frame, options):
        _deliver(ss.select(formula, frame, method=method, **options), frame, output, save, as_json, flags)


@with_flags(MODEL, REPORT, SECTIONS, TEST, READING)
def fit(
    data: Data, formula: Formula, output: Output = None, save: Save = None, as_json: AsJson = False, **flags: Any
) -> None:
    """Fit one given model."""
    _check_outputs(output, save, input_files(data), flags)
    with opened(data, flags) as (frame, options):
        _deliver(ss.fit(formula, frame, **options), frame, output, save, as_json, flags)


@with_flags(SEARCH, MODEL, REPORT, READING)
def compare(
    data: Data,
    formulas: Annotated[
        list[str], typer.Argument(help='One formula, to compare methods; or several, such as "base = y ~ a".')
    ],
    output: Output = None,
    as_json: AsJson = False,
    methods: Annotated[list[str] | None, typer.Option(help=f"Some of {METHODS}.")] = None,
    **flags: Any,
) -> None:
    """Run several methods, or fit several formulas, on the same folds."""
    _check_outputs(output, None, input_files(data), flags)
    formula: Any = formulas[0] if len(formulas) == 1 else _by_name(formulas)
    with opened(data, flags) as (frame, options):
        comparison = ss.compare(formula, frame, methods=split_lists(methods) if methods else None, **options)
        if as_json:
            table = _plain(comparison.table.to_dict("index"))
            print(json.dumps({"best": comparison.best, "simplest": comparison.simplest, "table": table}))
        else:
            print(naming_flags(str(comparison), KEYWORDS, frame.columns))
        if output:
            print(f"Wrote {comparison.report(output, **given(flags, REPORT))}", file=sys.stderr)


def _by_name(texts: list[str]) -> dict[str, str]:
    formulas: dict[str, str] = {}
    for number, text in enumerate(texts, 1):
        named = _NAMED_FORMULA.fullmatch(text)
        name = named["name"].strip() if named else f"model {number}"
        if name in formulas:
            raise StatselectError(f"Two formulas are called {name!r}. Give each its own name.")
        formulas[name] = named["formula"].strip() if named else text
    return formulas


def _check_outputs(report: Path | None, model: Path | None, inputs: list[str], flags: dict[str, Any]) -> None:
    """Before the search, so that a slip does not cost its time."""
    outputs = [path for path in (report, model) if path]
    refuse_overwriting(outputs, [*inputs, *filter(None, [flags.get("test"), flags.get("templates")])])
    for path in outputs:
        require_writable(path)
    if flags.get("test") and not Path(flags["test"]).expanduser().is_file():
        raise StatselectError(f"There is no file {flags['test']}. Give --test a file of rows.")
    if report:
        from statselect.report import check_request

        check_request(report, **given(flags, SECTIONS), templates=flags.get("templates"))
    elif unused := given(flags, REPORT, SECTIONS, TEST):
        raise StatselectError(f"--{next(iter(unused))} is for a report. Add -o report.html.")


def _deliver(
    result: Any, frame: Any, report: Path | None, model: Path | None, as_json: bool, flags: dict[str, Any]
) -> None:
    for_the_terminal = partial(naming_flags, keywords=KEYWORDS, columns=frame.columns)
    if as_json:
        print(json.dumps({**_as_json(result), "notices": [for_the_terminal(str(each)) for each in result.notices]}))
    else:
        print(for_the_terminal(str(result)))
    if model:
        result.save(model)
        print(f"Wrote {model}", file=sys.stderr)
    if report:
        request = given(flags, REPORT, SECTIONS, TEST)
        if "test" in request:
            request["test"] = _test_rows(result, request["test"], given(flags, READING))
        print(f"Wrote {result.report(report, **request)}", file=sys.stderr)


def _test_rows(result: Any, path: str, reading: dict[str, Any]) -> Any:
    """The predictors by the model's types, and the response as any file's."""
    rows = ss.read_table(path, **reading)
    by_model = result.predictor.read_rows(path, **reading)
    for name in rows.columns:
        if name.casefold() in map(str.casefold, result.variables):
            rows[name] = by_model[name].array
    return numbered_from_one(rows)


def _as_json(result: Any) -> dict[str, Any]:
    table = result.coefficients
    named = ("formula", "terms", "method", "criterion", "family", "event", "optimal", "n_rows")
    return {
        **{name: getattr(result, name) for name in named},
        "coefficients": _plain(table["estimate"].to_dict()),
        "std_errors": _plain(table["std_error"].to_dict()),
    }


def _plain(value: Any) -> Any:
    """JSON has no NaN and no infinity."""
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    return None if isinstance(value, float) and not isfinite(value) else value
