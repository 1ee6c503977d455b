"""The flags that several commands share. Each is a keyword argument with dashes, and is passed on only if given."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import Field, fields
from typing import Annotated, Any, get_args

import typer

from statselect import options
from statselect.files.options import ReadingOptions

# For each keyword, its type on the command line and its help.
Flags = Mapping[str, tuple[Any, str]]

# The catalogue itself would bring in NumPy, and slow --help down.
METHODS = (
    "forward, backward, mixed, best_subset, discover, stagewise, ridge, lasso, group_lasso, elastic_net, "
    "relaxed_lasso, pcr, pls"
)
# A function cannot be typed in, and compare takes several methods.
_NOT_SHARED = ("functions", "method")
_SPELLINGS = {"no_time": ["--no-time"]}


def _flag(option: Field[Any]) -> tuple[Any, str]:
    types = set(get_args(option.type) or [option.type]) - {type(None)}
    text = option.metadata["help"]
    if option.type == tuple[str, ...] or tuple[str, ...] in types:
        kind: Any = list[str]
        text += " Separate terms with commas."
    else:
        kind = types.pop() if types in ({bool}, {int}, {float}) else str
    if option.default is None or option.default is False or option.default == ():
        return kind, text
    return kind, f"{text}  [default: {'yes' if option.default is True else option.default}]"


def _in_scope(*scopes: str) -> dict[str, tuple[Any, str]]:
    chosen = [each for each in fields(options.Options) if each.metadata["scope"] in scopes]
    return {each.name: _flag(each) for each in chosen if each.name not in _NOT_SHARED}


SEARCH: Flags = _in_scope(options.SEARCH, options.METHOD)
MODEL: Flags = _in_scope(options.MODEL) | {
    "no_time": (bool, "Treat the rows as independent, even if a date orders them."),
    "scheduler": (str, "The address of a Dask scheduler, for Parquet input."),
}
READING: Flags = {each.name: _flag(each) for each in fields(ReadingOptions)}
REPORT: Flags = {
    "title": (str, "The report's title."),
    "templates": (str, "A folder of templates that override the report's, or a .docx file with a house style."),
}
SECTIONS: Flags = {"sections": (list[str], "The report's sections, separated by commas.  [default: all]")}
TEST: Flags = {"test": (str, "A file of separate rows, on which the report also tests the model.")}
KEYWORDS = {
    *SEARCH,
    *MODEL,
    *READING,
    *REPORT,
    *SECTIONS,
    *TEST,
    "method",
    "methods",
    "level",
    "original_scale",
    "times",
}


def with_flags(*groups: Flags) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command that takes **flags the signature that typer reads."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        own = [each for each in inspect.signature(command).parameters.values() if each.kind != each.VAR_KEYWORD]
        shared = {
            name: Annotated[kind | None, typer.Option(*_SPELLINGS.get(name, ()), help=text, show_default=False)]
            for group in groups
            for name, (kind, text) in group.items()
        }
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for name, annotation in shared.items()
        ]
        command.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        command.__annotations__ |= shared
        return command

    return decorate


def given(flags: dict[str, Any], *groups: Flags) -> dict[str, Any]:
    """The flags of these groups that were set. A list may be written with commas, or by repeating its flag."""
    values = {name: flags[name] for group in groups for name in group if flags.get(name) not in (None, [])}
    return {name: split_lists(value) if isinstance(value, list) else value for name, value in values.items()}


def split_lists(texts: list[str]) -> list[str]:
    """Split at the commas and plus signs that are outside brackets and quotes."""
    items = []
    for text in texts:
        depth = start = 0
        for match in re.finditer(r"""`[^`]*`|"[^"]*"|'[^']*'|[()\[\],+]""", text):
            depth += {"(": 1, "[": 1, ")": -1, "]": -1}.get(match[0], 0)
            if match[0] in ",+" and not depth:
                items.append(text[start : match.start()])
                start = match.end()
        items.append(text[start:])
    return [item.strip() for item in items if item.strip()]
