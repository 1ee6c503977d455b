"""The commands that use a saved model: predict and export."""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import statselect as ss
from statselect.cli.flags import READING, given, with_flags
from statselect.cli.inputs import numbered_from_one
from statselect.errors import StatselectError
from statselect.files.atomic import refuse_overwriting, require_writable, write_bytes

Model = Annotated[Path, typer.Argument(help="A model that select or fit saved.")]
_DIALECTS = "ansi, sqlite, duckdb, postgres, mysql, sqlserver, bigquery, snowflake or spark"
Median = Annotated[bool, typer.Option("--original-scale", help="Undo a log response, which gives a median.")]
Mean = Annotated[bool, typer.Option("--mean", help="Undo a log response so that sums are right.")]


@with_flags(READING)
def predict(
    model: Model,
    data: Annotated[Path, typer.Argument(help="A file of new rows.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A .csv, .tsv, .xlsx or .parquet file.  [default: print CSV]")
    ] = None,
    level: Annotated[float, typer.Option(help="The coverage of the intervals.")] = 0.95,
    original_scale: Median = False,
    mean: Mean = False,
    times: Annotated[str | None, typer.Option(help="Add a Cox model's survival to these times: 365,730.")] = None,
    **flags: Any,
) -> None:
    """Write a file's rows with their predictions and intervals."""
    from statselect.files.writing import write_scored

    _check_output(output, [model, data])
    predictor = ss.load(model)
    reading = given(flags, READING)
    rows = numbered_from_one(predictor.read_rows(data, **reading))
    scores = predictor.predict_intervals(rows, level, original_scale=_scale(original_scale, mean))
    if times is not None:
        survival = predictor.predict_survival(rows, _numbers(times))
        for time, column in survival.items():
            scores.insert(scores.columns.get_loc("note"), f"survival_{time:.15g}", column.to_numpy())
    write_scored(output, data, scores, **reading)


def export(
    model: Model,
    sql: Annotated[str | None, typer.Option(metavar="DIALECT", help=f"Give a query in one of {_DIALECTS}.")] = None,
    table: Annotated[str | None, typer.Option(help="The table that the query reads.  [default: data]")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write here.  [default: print]")] = None,
    original_scale: Median = False,
    mean: Mean = False,
) -> None:
    """Print a saved model as a plain equation, or as SQL."""
    if table is not None and sql is None:
        raise StatselectError("--table is for a query. Add --sql with a dialect, such as --sql ansi.")
    _check_output(output, [model])
    predictor = ss.load(model)
    scale = _scale(original_scale, mean)
    if sql is None:
        text = predictor.equation(original_scale=scale)
    else:
        text = predictor.to_sql("data" if table is None else table, sql, original_scale=scale)
    content = f"{text}\n".encode()
    if output is None:
        # As bytes, so that the console's encoding cannot change a level inside the query.
        sys.stdout.buffer.write(content)
    else:
        write_bytes(output, content)
        print(f"Wrote {output}", file=sys.stderr)


def _check_output(output: Path | None, inputs: list[Path]) -> None:
    if output:
        refuse_overwriting([output], inputs)
        require_writable(output)


def _scale(original_scale: bool, mean: bool) -> bool | Literal["mean"]:
    return "mean" if mean else original_scale


def _numbers(text: str) -> list[float]:
    try:
        return list(dict.fromkeys(map(float, text.split(","))))
    except ValueError:
        raise StatselectError(f"--times takes numbers separated by commas, such as 365,730; got {text!r}.") from None
