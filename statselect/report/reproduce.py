"""The Python that gives a result, and its report, again."""

import platform
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

import numpy as np

from statselect.datasets import load_ames
from statselect.errors import counted
from statselect.files.options import SOURCE_LINES
from statselect.fitting.analysis import Analysis
from statselect.fitting.model_frame import ModelFrame
from statselect.fitting.settings import options_for
from statselect.options import METHOD, SEARCH, Options
from statselect.report.document import Block, Code, Paragraph
from statselect.report.request import SECTIONS, Request
from statselect.statistics.comparison import BENCHMARKS, Compared
from statselect.version import __version__

_LIBRARIES = ("numpy", "scipy", "pandas", "patsy", "statsmodels", "scikit-learn", "matplotlib")
# No result depends on these.
_IRRELEVANT = ("n_jobs", "progress")
_AMES_ROWS = 2930
_LINE = 88


@dataclass(frozen=True)
class PythonCall:
    variable: str
    function: str
    formula: str | Mapping[str, str]
    arguments: Mapping[str, Any] = field(default_factory=dict)
    # What is applied to the call's result.
    then: str = ""


def selection_call(analysis: Analysis) -> PythonCall:
    """Names the method and the criterion that ran, so that the call does not depend on what "auto" means."""
    options = analysis.options
    search = analysis.search
    source = analysis.frame.source
    if search is None and not analysis.fit.terms.all():
        arguments = _without(_arguments(options), "method", "criterion", *Options.scoped(METHOD))
        return PythonCall("fit", "compare", source, {"methods": [], **arguments}, '["null"]')
    if search is None:
        return PythonCall("fit", "fit", source, _without(_arguments(options), *Options.scoped(SEARCH, METHOD)))
    then = ""
    if search.by_hand:
        then = f".choose(step={search.row})"
    elif search.criterion != options.criterion:
        then = f'.choose("{search.criterion}")'
    arguments = _arguments(options_for(options.method, options))
    if options.criterion == search.method.own_criterion:
        del arguments["criterion"]
    return PythonCall("fit", "select", source, arguments, then)


def comparison_call(compared: Compared) -> PythonCall:
    """A method that was not run is listed too, unless listing it would make it run."""
    if compared.formulas:
        return PythonCall("comparison", "compare", compared.formulas, _arguments(compared.frame.options))
    declined = [name for name, reason in compared.reasons.items() if reason.startswith("Not run")]
    methods = [name for name in compared.names if name not in (*BENCHMARKS, *declined)]
    arguments = {"methods": methods, **_arguments(compared.frame.options)}
    return PythonCall("comparison", "compare", compared.frame.source, arguments)


def report_arguments(request: Request, title: str | None, has_test: bool = False) -> dict[str, Any]:
    """The path is a fixed one, so that a report's bytes do not depend on where it is written."""
    arguments = {
        "path": f"report.{request.format}",
        "title": None if title is None else str(title),
        "sections": None if request.sections == tuple(SECTIONS) else request.sections,
        "test": has_test or None,
    }
    return {name: value for name, value in arguments.items() if value is not None}


def reproduction(call: PythonCall, frame: ModelFrame, report: Mapping[str, Any]) -> Iterator[Block]:
    imports = ["import statselect as ss"]
    reading = _reading(frame)
    arguments = {name: _written(name, value, imports) for name, value in call.arguments.items()}
    asked = {name: _written(name, value, imports) for name, value in report.items()}
    needed = [name for name, text in (arguments | asked).items() if text == name]
    defined = [line.partition(" = ")[0] for line in reading]
    lines = [f"# {name} is what was passed as {name}=" for name in needed if name not in defined]
    lines += reading or [f"# data is the frame of {counted(frame.design.n_data_rows, 'row')}"]
    parts = [_literal(call.formula), "data", *(f"{name}={text}" for name, text in arguments.items())]
    lines += _wrapped(f"{call.variable} = ss.{call.function}(", parts, f"){call.then}")
    parts = [text if name == "path" else f"{name}={text}" for name, text in asked.items()]
    lines += _wrapped(f"{call.variable}.report(", parts, ")")
    yield Code([*imports, "", *lines], "python")
    versions = ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)
    software = f"statselect {__version__}, {versions} and Python {platform.python_version()}"
    yield Paragraph(f"Seed {frame.options.seed}, with {software}.", "note")


def _reading(frame: ModelFrame) -> list[str]:
    """The lines that give `data`, if they are known."""
    data = frame.data
    if data is None:
        return []
    if SOURCE_LINES in data.attrs:
        return list(data.attrs[SOURCE_LINES])
    return ["data = ss.load_ames()"] if len(data) == _AMES_ROWS and data.equals(load_ames()) else []


def _wrapped(opening: str, parts: list[str], closing: str) -> list[str]:
    line = f"{opening}{', '.join(parts)}{closing}"
    if len(line) <= _LINE and "\n" not in line:
        return [line]
    return [opening, *(each for part in parts for each in f"    {part},".split("\n")), closing]


def _arguments(options: Options) -> dict[str, Any]:
    return _without(options.changed(), *_IRRELEVANT) | {"seed": options.seed}


def _without(arguments: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if name not in names}


def _written(name: str, value: Any, imports: list[str]) -> str:
    """An argument as Python, or else its name."""
    if name in ("functions", "test"):
        return name
    if name == "cv" and not np.isscalar(value):
        return _splitter(value, imports) or name
    return _literal(value)


def _literal(value: Any) -> str:
    if isinstance(value, Mapping):
        entries = (f"        {_literal(key)}: {_literal(each)},\n" for key, each in value.items())
        return "{\n" + "".join(entries) + "    }"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_literal, value))}]"
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str) and not {'"', "'"} & set(value):
        return f'"{repr(value)[1:-1]}"'
    return "1e999" if value == np.inf else repr(value)


def _splitter(splitter: Any, imports: list[str]) -> str:
    """A scikit-learn splitter prints as its own call, if its settings are plain values. Others cannot be written."""
    kind = type(splitter)
    if not kind.__module__.startswith("sklearn.model_selection"):
        return ""
    text = " ".join(repr(splitter).split())
    if text.count("(") > 1 or "<" in text or "..." in text:
        return ""
    imports.append(f"from sklearn.model_selection import {kind.__name__}")
    return text
