"""The Python that gives a result again."""

import platform
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

import numpy as np

from statselect.design.design import Design
from statselect.errors import counted
from statselect.fitting.settings import options_for
from statselect.methods.best_subset import PROVED_TERMS
from statselect.methods.catalogue import METHODS
from statselect.options import Options
from statselect.report.document import Block, Code, Paragraph
from statselect.statistics.comparison import BENCHMARKS, Contest

_LIBRARIES = ("statselect", "numpy", "scipy", "pandas", "patsy", "statsmodels", "scikit-learn", "matplotlib")
# No result depends on these.
_IRRELEVANT = ("n_jobs", "progress")
_SEARCH_ONLY = ("method", "criterion", "keep", "hierarchy")
_LINE = 88


@dataclass(frozen=True)
class PythonCall:
    variable: str
    function: str
    formula: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    # What is applied to the call's result.
    then: str = ""


def selection_call(analysis: Any) -> PythonCall:
    """Names the method and the criterion that ran, so that the call does not depend on what "auto" means."""
    options, search, source = analysis.options, analysis.search, analysis.frame.source
    if search is None and not analysis.fit.terms.all():
        arguments = _without(_arguments(options), "method", "criterion")
        return PythonCall("fit", "compare", source, {"methods": [], **arguments}, '["null"]')
    if search is None:
        return PythonCall("fit", "fit", source, _without(_arguments(options), *_SEARCH_ONLY))
    then = ""
    if search.by_hand:
        then = f".choose(step={search.row})"
    elif search.criterion != options.criterion:
        then = f'.choose("{search.criterion}")'
    return PythonCall("fit", "select", source, _arguments(options_for(options.method, options)), then)


def comparison_call(contest: Contest) -> PythonCall:
    methods = [name for name in contest.table.index if name not in BENCHMARKS]
    # Listing every method would also ask for a best subset search that the default declines.
    by_default = methods == list(METHODS) and not (
        "best_subset" in contest.results and len(contest.frame.design.term_labels) > PROVED_TERMS
    )
    listed = {} if by_default else {"methods": methods}
    return PythonCall("comparison", "compare", contest.frame.source, listed | _arguments(contest.frame.options))


def reproduction(call: PythonCall, design: Design, options: Options) -> Iterator[Block]:
    imports, given = ["import statselect as ss"], [f"data is the frame of {counted(design.n_data_rows, 'row')}"]
    parts = [_literal(call.formula), "data"]
    for name, value in call.arguments.items():
        text = _literal(value) if name != "cv" or np.isscalar(value) else _splitter(value, imports)
        if name == "functions" or not text:
            given.append(f"{name} is what was passed as {name}=")
            text = name
        parts.append(f"{name}={text}")
    opening, closing = f"{call.variable} = ss.{call.function}(", f"){call.then}"
    lines = [f"{opening}{', '.join(parts)}{closing}"]
    if len(lines[0]) > _LINE:
        lines = [opening, *(f"    {part}," for part in parts), closing]
    yield Code([*imports, "", f"# {'; '.join(given)}", *lines], "python")
    versions = ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)
    yield Paragraph(f"Seed {options.seed}, with {versions} and Python {platform.python_version()}.", "note")


def _arguments(options: Options) -> dict[str, Any]:
    return _without(options.changed(), *_IRRELEVANT) | {"seed": options.seed}


def _without(arguments: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if name not in names}


def _literal(value: Any) -> str:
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
