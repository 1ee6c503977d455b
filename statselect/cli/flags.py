"""The flags that several commands share. Each is a keyword argument with dashes, and is passed on only if given."""

import inspect
import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any

import typer

Flags = Mapping[str, tuple[Any, str]]

SEARCH: Flags = {
    "criterion": (str, "aic, aicc, bic, ebic, cp, bic_cp, adj_r2, pvalue, cv or cv_1se.  [default: auto]"),
    "p_enter": (float, "The p-value at which a term enters.  [default: 0.05]"),
    "p_remove": (float, "The p-value above which a term leaves.  [default: 0.10]"),
    "stop_early": (bool, "Stop at the first step that does not improve."),
    "start": (list[str], "Where a mixed search starts: null, full or terms.  [default: null]"),
    "keep": (list[str], "Terms that every model holds, separated by commas."),
    "max_terms": (int, "The most terms that the model may have."),
    "hierarchy": (bool, "Whether a:b needs a and b.  [default: hierarchy]"),
    "all_sizes": (bool, "Make best subset prove its model of every size."),
    "time_limit": (float, "Seconds before best subset settles for the best so far.  [default: 60]"),
    "l1_ratio": (float, "The lasso's share of the elastic net's penalty.  [default: 0.5]"),
}
MODEL: Flags = {
    "family": (str, "gaussian, binomial or poisson.  [default: gaussian]"),
    "weights": (str, "A column of precision weights."),
    "cov_type": (str, "nonrobust, HC0 to HC3, or cluster.  [default: nonrobust]"),
    "missing": (str, "auto, drop or impute.  [default: auto]"),
    "min_level_count": (int, "Pool the levels that have fewer rows than this."),
    "cv": (str, "A number of folds, loo, a fraction, or a column of fold labels.  [default: 10]"),
    "groups": (str, "A column whose rows stay together."),
    "seed": (int, "The seed of every random split.  [default: 0]"),
    "n_jobs": (int, "The cores to use.  [default: all]"),
    "progress": (bool, "Show progress.  [default: on a terminal]"),
    "scheduler": (str, "The address of a Dask scheduler, for Parquet input."),
}
READING: Flags = {
    "sheet": (str, "A workbook's sheet, by name or by position from 1."),
    "encoding": (str, "The encoding of a file that is not UTF-8."),
    "sep": (str, "The character between cells."),
    "decimal": (str, "The decimal mark."),
    "date_order": (str, "dmy, mdy or ymd."),
    "header_row": (int, "The line that holds the column names, from 1."),
    "skip_rows": (int, "Rows under the header to leave out, such as units."),
}
REPORT: Flags = {
    "title": (str, "The report's title."),
    "templates": (str, "A folder of templates that override the report's."),
}
SECTIONS: Flags = {"sections": (list[str], "The report's sections, separated by commas.  [default: all]")}
KEYWORDS = {*SEARCH, *MODEL, *READING, *REPORT, *SECTIONS, "method", "methods", "level", "original_scale"}


def with_flags(*groups: Flags) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command that takes **flags the signature that typer reads."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        own = [each for each in inspect.signature(command).parameters.values() if each.kind != each.VAR_KEYWORD]
        shared = {
            name: Annotated[kind | None, typer.Option(help=text, show_default=False)]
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
        depth, start = 0, 0
        for match in re.finditer(r"""`[^`]*`|"[^"]*"|'[^']*'|[()\[\],+]""", text):
            depth += {"(": 1, "[": 1, ")": -1, "]": -1}.get(match[0], 0)
            if match[0] in ",+" and not depth:
                items.append(text[start : match.start()])
                start = match.end()
        items.append(text[start:])
    return [item.strip() for item in items if item.strip()]
