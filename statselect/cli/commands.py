"""The commands."""

import json
import os
import sys
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

import statselect as ss
from statselect.cli.advice import naming_flags
from statselect.cli.flags import KEYWORDS, MODEL, READING, REPORT, SEARCH, SECTIONS, given, split_lists, with_flags
from statselect.cli.inputs import input_files, numbered_from_one, opened
from statselect.errors import StatselectError, StatselectWarning
from statselect.files.atomic import refuse_overwriting

app = typer.Typer(
    help="Choose a regression model from an R-style formula, and report it honestly.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)

Data = Annotated[str, typer.Argument(help="A CSV, TSV, Excel, Parquet, Stata or SAS file, or many Parquet files.")]
Formula = Annotated[str, typer.Argument(help='Such as "log(price) ~ . - id".')]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="Write a report here: .html or .md.")]
Save = Annotated[Path | None, typer.Option(help="Save the model here as JSON, for the predict command.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of the summary.")]
_METHODS = "forward, backward, mixed, best_subset, stagewise, ridge, lasso, elastic_net, relaxed_lasso, pcr, pls"


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        app()
    except StatselectError as error:
        sys.exit(f"statselect: {naming_flags(str(error), KEYWORDS)}")
    except MemoryError:
        sys.exit("statselect: There is not enough memory. Use fewer terms, or a folder of Parquet files.")
    except BrokenPipeError:
        os._exit(1)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"statselect {ss.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


@app.command()
def demo(output: Output = Path("ames-report.html")) -> None:
    """Model house prices in Ames, Iowa, write a report and print its path."""
    assert output is not None
    _check_outputs(output, None, [], {})
    fit = ss.select("log(Sale_Price) ~ .", ss.load_ames())
    print(fit.report(output, title="House prices in Ames, Iowa").resolve())


@app.command()
@with_flags(SEARCH, MODEL, REPORT, SECTIONS, READING)
def select(
    data: Data,
    formula: Formula,
    output: Output = None,
    save: Save = None,
    as_json: AsJson = False,
    method: Annotated[str, typer.Option(help=f"One of {_METHODS}.")] = "auto",
    **flags: Any,
) -> None:
    """Search a formula's terms for the best model."""
    _check_outputs(output, save, input_files(data), flags)
    with opened(data, flags) as (frame, options):
        _deliver(ss.select(formula, frame, method=method, **options), output, save, as_json, flags)


@app.command()
@with_flags(MODEL, REPORT, SECTIONS, READING)
def fit(
    data: Data, formula: Formula, output: Output = None, save: Save = None, as_json: AsJson = False, **flags: Any
) -> None:
    """Fit one given model."""
    _check_outputs(output, save, input_files(data), flags)
    with opened(data, flags) as (frame, options):
        _deliver(ss.fit(formula, frame, **options), output, save, as_json, flags)


@app.command()
@with_flags(SEARCH, MODEL, REPORT, READING)
def compare(
    data: Data,
    formula: Formula,
    output: Output = None,
    as_json: AsJson = False,
    methods: Annotated[list[str] | None, typer.Option(help=f"Some of {_METHODS}.  [default: all]")] = None,
    **flags: Any,
) -> None:
    """Run several methods on the same folds."""
    _check_outputs(output, None, input_files(data), flags)
    with opened(data, flags) as (frame, options):
        comparison = ss.compare(formula, frame, methods=split_lists(methods) if methods else None, **options)
        if as_json:
            table = _plain(comparison.table.to_dict("index"))
            print(json.dumps({"best": comparison.best, "simplest": comparison.simplest, "table": table}))
        else:
            print(comparison)
        if output:
            print(f"Wrote {comparison.report(output, **given(flags, REPORT))}", file=sys.stderr)


@app.command()
@with_flags(READING)
def predict(
    model: Annotated[Path, typer.Argument(help="A model that select or fit saved.")],
    data: Annotated[Path, typer.Argument(help="A file of new rows.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A .csv, .tsv or .parquet file.  [default: print CSV]")
    ] = None,
    level: Annotated[float, typer.Option(help="The coverage of the intervals.")] = 0.95,
    original_scale: Annotated[bool, typer.Option("--original-scale", help="Undo a log response.")] = False,
    **flags: Any,
) -> None:
    """Write a file's rows with their predictions and intervals."""
    from statselect.design.columns.from_file import read_by_rules
    from statselect.design.columns.kinds import ColumnRule
    from statselect.files.options import ReadingOptions
    from statselect.files.writing import write_scored

    refuse_overwriting([output] if output else [], [model, data])
    predictor, reading = ss.load(model), given(flags, READING)
    used = [name for each in (*predictor.encoder.expressions, *predictor.offsets) for name in each.columns]
    rules = dict.fromkeys([*used, *filter(None, [predictor.weights])], ColumnRule()) | predictor.encoder.rules
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", StatselectWarning)
        rows = numbered_from_one(read_by_rules(data, ReadingOptions(**reading), rules))
        scores = predictor.predict_intervals(rows, level, original_scale=original_scale)
    write_scored(output, data, scores, **reading)
    for warning in caught:
        print(f"statselect: {warning.message}".replace(" of predict_intervals", ""), file=sys.stderr)


def _check_outputs(report: Path | None, model: Path | None, inputs: list[str], flags: dict[str, Any]) -> None:
    """Before the search, so that a slip does not cost its time."""
    outputs = [path for path in (report, model) if path]
    refuse_overwriting(outputs, inputs)
    for path in outputs:
        if not path.expanduser().parent.is_dir():
            raise StatselectError(f"Cannot write {path}: there is no folder {path.parent}. Choose another place.")
    if report:
        from statselect.report import check_request

        check_request(report, **given(flags, SECTIONS), templates=flags.get("templates"))
    elif unused := given(flags, REPORT, SECTIONS):
        raise StatselectError(f"--{next(iter(unused))} is for a report. Add -o report.html.")


def _deliver(result: Any, report: Path | None, model: Path | None, as_json: bool, flags: dict[str, Any]) -> None:
    print(json.dumps(_as_json(result)) if as_json else result)
    if model:
        result.save(model)
        print(f"Wrote {model}", file=sys.stderr)
    if report:
        print(f"Wrote {result.report(report, **given(flags, REPORT, SECTIONS))}", file=sys.stderr)


def _as_json(result: Any) -> dict[str, Any]:
    table = result.coefficients
    named = ("formula", "terms", "method", "criterion", "family", "event", "optimal", "n_rows")
    return {
        **{name: getattr(result, name) for name in named},
        "coefficients": _plain(table["estimate"].to_dict()),
        "std_errors": _plain(table["std_error"].to_dict()),
        "notices": list(map(str, result.notices)),
    }


def _plain(values: dict[str, Any]) -> dict[str, Any]:
    """JSON has no NaN."""
    return {
        name: _plain(value) if isinstance(value, dict) else None if value != value else value
        for name, value in values.items()
    }
