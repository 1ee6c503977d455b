"""The coefficients, grouped by term, with what is known of each term beside them."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from statselect.errors import counted
from statselect.report.context import Context
from statselect.report.document import Role, Table
from statselect.report.tables import table
from statselect.report.words import ABSENT, apart, fixed, number, p_value, sentences, shortened
from statselect.statistics.inference import classical_p_values

_FEW_ROWS = 10
_Line = tuple[Role, dict[str, str]]
_NUMBERS = ("Estimate", "Std. error", "Ratio", "95% low", "95% high", "Statistic", "p classical")


def coefficient_table(context: Context, most: int, by_term: Mapping[str, Mapping[str, str]], note: str) -> Table:
    """`by_term` has more columns, each with a cell for every chosen term."""
    shown = _largest(context.coefficients, most)
    lines = list(_lines(context, shown, by_term))
    titles = {
        "Ratio": (context.family.words.ratio or "Ratio").capitalize(),
        "Statistic": "t" if np.isfinite(context.analysis.fit.estimates.test_df) else "z",
        "p classical": "p classical" if context.searched else "p",
    }
    columns = {
        titles.get(key, key): [cells.get(key, "") for _, cells in lines] for key in ("Term", *_NUMBERS, *by_term)
    }
    hidden = len(context.coefficients) - len(shown)
    note = sentences(
        f"The interval is that of the {context.family.words.ratio}, exp(estimate)."
        if context.family.words.ratio
        else "",
        note,
        "Infinite estimates, which separation causes, are not shown."
        if len(context.analysis.fit.estimates.runaway)
        else "",
        f"It shows the largest standardised effects; fit.coefficients has {hidden:,} more." * (hidden > 0),
    )
    return table(f"Coefficients for {context.scale.response}", columns, roles=[role for role, _ in lines], note=note)


def column_label(term: str, column: str) -> str:
    """`region[T.West]` within its term is `West`."""
    if column.startswith(f"{term}[") and column.endswith("]"):
        return column[len(term) + 1 : -1].removeprefix("T.")
    return column


def _largest(coefficients: pd.DataFrame, most: int) -> pd.DataFrame:
    """If there are too many, the terms take turns to show their largest, so that no factor crowds out the rest."""
    if len(coefficients) <= most:
        return coefficients
    ranked = coefficients.iloc[np.argsort(-coefficients["standardised"].abs().to_numpy(), kind="stable")]
    turn = ranked.groupby("term", sort=False).cumcount().to_numpy()
    order = np.argsort(turn, kind="stable")[:most]
    return ranked.iloc[order[turn[order] < most // 8]].sort_values("column")


def _lines(context: Context, shown: pd.DataFrame, by_term: Mapping[str, Mapping[str, str]]) -> Iterator[_Line]:
    result, design, blocks = context.result, context.design, context.design.layout.blocks
    if design.formula.intercept:
        yield "plain", {"Term": "Intercept", **_numbers(context, result.coefficients.iloc[0].to_dict())}
    rows: dict[int, list[dict]] = {}
    for row in shown.to_dict("records"):
        rows.setdefault(blocks.owner[row["column"]], []).append(row)
    estimated = np.bincount(blocks.owner[context.analysis.fit.estimates.columns], minlength=len(blocks))
    tests = classical_p_values(context.analysis.fit, list(np.flatnonzero(context.outcome.terms)[:, None]))
    for term, test in zip(np.flatnonzero(context.outcome.terms).tolist(), tests, strict=True):
        label, own = design.term_labels[term], rows.get(term, [])
        about = {"Term": label, **{title: cells[label] for title, cells in by_term.items()}}
        tested = {"p classical": p_value(test)} if _has_tests(context) else {}
        if not estimated[term]:
            yield "plain", {"Term": label, "Estimate": "aliased"}
        elif own and design.column_names[own[0]["column"]] == label:
            yield "plain", about | _numbers(context, own[0])
        elif own:
            yield "term", about | tested
            yield from (("level", {"Term": text, "Estimate": "reference"}) for text in _references(context, term))
            for row in own:
                name = column_label(label, design.column_names[row["column"]])
                yield "level", {"Term": name, **_numbers(context, row)}
            if more := estimated[term] - len(own):
                yield "level", {"Term": f"… and {more:,} more"}
            if absent := blocks.widths[term] - estimated[term]:
                fate = "aliased" if context.method.refits else "0"
                yield "level", {"Term": f"{counted(absent, 'other column')}", "Estimate": fate}


def _references(context: Context, term: int) -> Iterator[str]:
    """The level of each factor that no column stands for."""
    encoder = context.design.encoder
    pieces = [piece for product in encoder.codings[term] for piece in product]
    for index, matrix in dict(pieces).items():
        if matrix is not None and len(silent := np.flatnonzero(~matrix.any(axis=0))) == 1:
            level = encoder.level_sets[index].labels[silent[0]]
            name = level if len(pieces) == 1 else f"{shortened(encoder.expressions[index].label, 60)} = {level}"
            # Every other level is measured against this one, so a reader must know if it is rare.
            count = (
                0 if context.design.partitions.distributed else context.analysis.fit.rows.level_counts(index)[silent[0]]
            )
            yield f"{name} ({counted(count, 'row')})" if 0 < count < _FEW_ROWS else name


def _has_tests(context: Context) -> bool:
    return context.method.refits and not context.exact


def _numbers(context: Context, row: Mapping[str, float]) -> dict[str, str]:
    if np.isnan(row["estimate"]):
        return {"Estimate": "separated", "Std. error": ABSENT}
    if not _has_tests(context):
        return {"Estimate": number(row["estimate"], 4)}
    reach = {"95% low": row["conf_low"], "95% high": row["conf_high"]}
    cells = {
        "Estimate": apart([row["estimate"], *reach.values()], 4)[0],
        "Std. error": number(row["std_error"]),
        "Statistic": fixed(row["statistic"]),
        "p classical": p_value(row["p_value"]),
    }
    if context.family.words.ratio is None:
        return cells | dict(zip(reach, apart(reach.values()), strict=True))
    # A ratio close to 1 needs more digits before it says anything.
    digits = int(np.clip(3 - np.log10(np.nan_to_num(abs(row["estimate"]) + row["std_error"]) or 1.0), 3, 8))
    with np.errstate(over="ignore"):
        return cells | {key: number(np.exp(log), digits) for key, log in {"Ratio": row["estimate"], **reach}.items()}
