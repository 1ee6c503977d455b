"""The program: its commands, and how it reports errors and warnings."""

import os
import sys
import warnings
from typing import Annotated

import typer

import statselect as ss
from statselect.cli import modelling, saved
from statselect.cli.advice import naming_flags
from statselect.cli.flags import KEYWORDS
from statselect.errors import StatselectError, StatselectWarning

app = typer.Typer(
    help="Choose a regression model from an R-style formula, and report it honestly.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (modelling.demo, modelling.select, modelling.fit, modelling.compare, saved.predict, saved.export):
    app.command()(command)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", StatselectWarning)
            app()
    except StatselectError as error:
        sys.exit(_for_the_terminal(error))
    except MemoryError:
        sys.exit("statselect: There is not enough memory. Use fewer terms, or a folder of Parquet files.")
    except BrokenPipeError:
        os._exit(1)
    finally:
        for text in dict.fromkeys(_for_the_terminal(warning.message) for warning in caught):
            print(text, file=sys.stderr)


def _for_the_terminal(message: object) -> str:
    return f"statselect: {naming_flags(str(message), KEYWORDS)}"


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"statselect {ss.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass
