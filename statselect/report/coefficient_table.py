"""The coefficients, grouped by term."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from statselect.design.design import Design
from statselect.errors import counted
from statselect.fitting.fit import Fit
from statselect.report.context import Context
from statselect.report.document import Role, Table
from statselect.report.tables import table
from statselect.report.words import ABSENT, apart, fixed, number, p_value, percent_change, plain, sentences, shortened
from statselect.statistics.standardised import standardised
from statselect.statistics.summary import MANY_LEVELS

FEW_ROWS = 10
_Line = tuple[Role, dict[str, str]]
_COLUMNS = ("Term", "Estimate", "Std. error", "Ratio", "95% low", "95% high", "Statistic", "p")


def coefficient_table(context: Context, most: int, note: str) -> Table:
    fit = context.fit
    scale = context.scale
    slopes = fit.slopes
    summaries = {term: text for term in np.flatnonzero(fit.terms).tolist() if (text := summary_of(fit.design, term))}
    listed = slopes[~np.isin(fit.design.layout.blocks.owner[slopes["column"]], list(summaries))]
    shown = listed if len(listed) <= most else _largest(context, listed, most)
    lines = list(_lines(context, shown, summaries))
    titles = {
        "Ratio": (scale.words.ratio or "change").capitalize(),
        "Statistic": "t" if np.isfinite(fit.estimates.test_df) else "z",
    }
    columns = {titles.get(key, key): [cells.get(key, "") for _, cells in lines] for key in _COLUMNS}
    hidden = len(listed) - len(shown)
    note = sentences(
        _about_ratios(context) if any(columns[titles["Ratio"]]) else "",
        note,
        "Separation makes maximum likelihood infinite, so these are Firth's estimates."
        if len(fit.estimates.runaway)
        else "",
        f"A curve, or a factor of over {MANY_LEVELS} levels, is one row; fit.coefficients has its columns."
        if summaries
        else "",
        f"It shows the largest standardised effects; fit.coefficients has {hidden:,} more." if hidden else "",
    )
    return table(f"Coefficients for {scale.response}", columns, roles=[role for role, _ in lines], note=note)


def column_label(term: str, column: str) -> str:
    """`region[T.West]` within its term is `West`."""
    if column.startswith(f"{term}[") and column.endswith("]"):
        return column[len(term) + 1 : -1].removeprefix("T.")
    return plain(column)


def _about_ratios(context: Context) -> str:
    scale = context.scale
    if scale.words.ratio:
        interval = "" if context.shrunk else ", and the interval is that ratio's"
        return f"The {scale.words.ratio} is exp(estimate){interval}."
    interval = "" if context.shrunk else ", and the interval is that change's"
    return f"Change is the estimate as a percentage of {scale.changed}{interval}."


def summary_of(design: Design, term: int) -> str:
    """What stands for a term whose columns mean nothing one by one, or are too many to read."""
    width = int(design.layout.blocks.widths[term])
    if width > MANY_LEVELS:
        return counted(width, "column")
    for product in design.encoder.codings[term] if width > 1 else ():
        for index, coding in product:
            vector = design.partitions.parts[0].vectors[index] if not design.partitions.distributed else None
            is_basis = coding is None and (np.ndim(vector) == 2 if vector is not None else len(product) == 1)
            if is_basis:
                return f"curve, {width} df"
    return ""


def _largest(context: Context, listed: pd.DataFrame, most: int) -> pd.DataFrame:
    """The terms take turns to show their largest, so that no factor crowds out the rest."""
    sizes = standardised(context.analysis).set_index("column")["estimate"][listed["column"]].abs().to_numpy()
    ranked = listed.iloc[np.argsort(-sizes, kind="stable")]
    turn = ranked.groupby("term", sort=False).cumcount().to_numpy()
    return ranked.iloc[np.argsort(turn, kind="stable")[:most]].sort_values("column")


def _lines(context: Context, shown: pd.DataFrame, summaries: Mapping[int, str]) -> Iterator[_Line]:
    fit = context.fit
    design = context.design
    blocks = design.layout.blocks
    if len(fit.coefficients) > len(fit.estimates.columns):
        yield "plain", {"Term": "Intercept", **_numbers(context, fit.coefficients.iloc[0].to_dict(), is_slope=False)}
    rows: dict[int, list[dict]] = {}
    for row in shown.to_dict("records"):
        rows.setdefault(blocks.owner[row["column"]], []).append(row)
    estimated = np.bincount(blocks.owner[fit.estimates.columns], minlength=len(blocks))
    for term in np.flatnonzero(fit.terms).tolist():
        label = design.term_labels[term]
        own = rows.get(term, [])
        if not estimated[term]:
            yield "plain", {"Term": label, "Estimate": "aliased"}
        elif term in summaries:
            yield "plain", {"Term": label, "Estimate": summaries[term]}
        elif own and (design.column_names[own[0]["column"]] == label or _is_condition(design, term)):
            yield "plain", {"Term": label, **_numbers(context, own[0])}
        elif own:
            yield "term", {"Term": label}
            yield from (("level", cells) for cells in _levels(context, term, own, int(estimated[term])))


def _is_condition(design: Design, term: int) -> bool:
    """Such as I(x > 2), whose one column is the condition's being true."""
    blocks = design.layout.blocks
    name = design.column_names[blocks.starts[term]] if blocks.widths[term] == 1 else ""
    return name.replace("[T.True]", "") == design.term_labels[term]


def _levels(context: Context, term: int, shown: list[dict], estimated: int) -> Iterator[dict[str, str]]:
    design = context.design
    yield from ({"Term": text, "Estimate": "reference"} for text in reference_levels(context.fit, term))
    for row in shown:
        name = column_label(design.term_labels[term], design.column_names[row["column"]])
        yield {"Term": name, **_numbers(context, row)}
    if more := estimated - len(shown):
        yield {"Term": f"… and {more:,} more"}
    if absent := int(design.layout.blocks.widths[term]) - estimated:
        yield {"Term": counted(absent, "other column"), "Estimate": number(0) if context.shrunk else "aliased"}


def reference_levels(fit: Fit, term: int) -> Iterator[str]:
    """The level of a factor that no column stands for. An interaction's are shown with its margins."""
    design = fit.design
    encoder = fit.design.encoder
    pieces = [piece for product in encoder.codings[term] for piece in product]
    if len(pieces) > 1:
        return
    index, matrix = pieces[0]
    if matrix is not None and len(silent := np.flatnonzero(~matrix.any(axis=0))) == 1:
        level = shortened(encoder.level_sets[index].labels[silent[0]], 200)
        # Every other level is measured against this one, so a reader must know if it is rare.
        countable = not design.partitions.distributed and design.n_cases == design.n_rows
        count = fit.rows.level_counts(index)[silent[0]] if countable else FEW_ROWS
        yield f"{level} ({counted(int(count), 'row')})" if count < FEW_ROWS else level


def _numbers(context: Context, row: Mapping[str, float], is_slope: bool = True) -> dict[str, str]:
    if np.isnan(row["estimate"]):
        return {"Estimate": "separated", "Std. error": ABSENT}
    ends = {"95% low": row["conf_low"], "95% high": row["conf_high"]}
    cells = {"Estimate": number(row["estimate"], 4)}
    if context.shrunk or context.exact:
        ends = {}
    else:
        cells = {
            "Estimate": apart([row["estimate"], *ends.values()], 4)[0],
            "Std. error": number(row["std_error"]),
            "Statistic": fixed(row["statistic"]),
            "p": p_value(row["p_value"]),
        }
    logarithm = context.scale.logarithm
    logs = {"Ratio": row["estimate"], **ends}
    if not (logarithm or context.scale.words.ratio):
        return cells | dict(zip(ends, apart(ends.values()) if ends else (), strict=True))
    if not is_slope:
        return cells
    with np.errstate(over="ignore"):
        if logarithm:
            return cells | {key: percent_change(np.exp(log * logarithm.log_of_base)) for key, log in logs.items()}
        # A ratio close to 1 needs more digits before it says anything.
        size = abs(row["estimate"]) + np.nan_to_num(row["std_error"])
        digits = int(np.clip(3 - np.log10(size or 1.0), 3, 8))
        return cells | {key: number(np.exp(log), digits) for key, log in logs.items()}
