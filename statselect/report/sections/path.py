"""How the search went, why it stopped, what it left out, and what else it might have chosen."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from statselect.errors import capitalised, counted
from statselect.methods.criteria import TITLES
from statselect.report.charts import SELECTION_CHARTS, charts
from statselect.report.context import Context
from statselect.report.document import Block, Heading, Paragraph, Table, attempt
from statselect.report.sections.alternatives import agreement, criterion_cells, runners_up
from statselect.report.tables import folded_if_long, marking, spread_over, table
from statselect.report.words import (
    alike,
    first_of,
    fixed,
    number,
    p_value,
    percent,
    plain,
    sentences,
    shortened,
    whole,
)
from statselect.statistics import path_table, reasons
from statselect.statistics.path_reasons import why_it_stopped
from statselect.statistics.summary import rule_in_words

_MOST_STEPS = 80
_MOST_PENALTIES = 20
_MOST_REASONS = 100
_MOST_LOADINGS = 25
_USUAL_CRITERIA = ("adj_r2", "cp", "aic", "bic")


def path(context: Context) -> Iterator[Block]:
    method = context.search.method
    yield Paragraph(sentences(*_overview(context)))
    kinds = ("coefficient_path", "path", "variance", "loadings") if context.shrunk else ("path", "criteria")
    # Built terms only ever enter, which the table shows better.
    yield from () if method.builds_terms else charts(SELECTION_CHARTS, context, *kinds)
    yield folded_if_long(_steps(context))
    yield from _loadings(context)
    yield from attempt("The reasons for leaving terms out", _left_out(context))
    if method.refits and not method.builds_terms:
        yield from attempt("The runners-up", runners_up(context))
        yield from attempt("The agreement of other searches", agreement(context))


def _overview(context: Context) -> Iterator[str]:
    search = context.search
    rule = "was picked by hand" if search.by_hand else f"was chosen {rule_in_words(search)}"
    yield f"The path holds {counted(len(search.path), 'model')}, and the one at step {search.row:,} {rule}."
    if not search.by_hand:
        yield plain(why_it_stopped(context.analysis))
    if context.exact and not context.shrunk:
        yield "The criteria of an exact fit rest on a floor under its error, so only their order has meaning."
    yield from (notice.text for notice in context.notices if notice.kind in ("time_limit", "unproved"))


def _steps(context: Context) -> Table:
    every = path_table.path_table(context.analysis)
    row = context.search.row
    reach, most = (0, _MOST_PENALTIES) if context.shrunk else (3, _MOST_STEPS)
    shown = every.iloc[spread_over(len(every), most, range(max(row - reach, 0), min(row + reach + 1, len(every))))]
    columns = {"Step": list(map(whole, shown["step"])), **_sizes(context, shown), **_scores(context, shown)}
    whole_df = not (shown["df"] % 1).any()
    note = sentences(
        "The chosen model is in bold.",
        "df counts the estimated columns, without the intercept." if "df" in columns and whole_df else "",
        "df is the effective number of columns, without the intercept." if "df" in columns and not whole_df else "",
        "p is the ordinary test of each step, which ignores the search." if "p" in columns else "",
        "A proved model is the best of its size." if "Proved" in columns else "",
        first_of(len(shown), len(every), "steps"),
        "fit.path has every step and criterion.",
    )
    return table("The models on the path", columns, ["Change", "Proved"], marking(shown["chosen"]), note)


def _sizes(context: Context, shown: pd.DataFrame) -> dict[str, list[str]]:
    columns = {}
    if not context.shrunk:
        # A swap's own text says what is added and what removed.
        changes = (row.term if row.action == "swap" else f"{row.action} {row.term}" for row in shown.itertuples())
        columns["Change"] = [shortened(plain(change.strip()), 200) for change in changes]
    if "penalty" in shown:
        columns["Penalty"] = list(map(number, shown["penalty"]))
    if "components" in shown:
        columns["Components"] = list(map(whole, shown["components"]))
        columns["Variance of columns"] = [percent(share, 1) for share in shown["variance_explained"]]
    else:
        columns["Terms"] = [whole(len(terms)) for terms in shown["terms"]]
        columns["df"] = [fixed(df, int((shown["df"] % 1).any())) for df in shown["df"]]
    return columns


def _scores(context: Context, shown: pd.DataFrame) -> dict[str, list[str]]:
    columns = {}
    if context.family.additive_noise:
        columns["R²" if context.design.formula.intercept else "Uncentred R²"] = [fixed(r2, 4) for r2 in shown["r2"]]
    else:
        columns["Deviance"] = alike(shown[context.family.words.deviance], 5)
    is_judged = not context.shrunk and context.unit == "term"
    for name in dict.fromkeys([*_USUAL_CRITERIA, context.search.criterion]) if is_judged else ():
        if name in shown and shown[name].notna().any():
            columns[capitalised(TITLES[name])] = criterion_cells(name, shown[name])
    if is_judged and shown["p_value"].notna().any():
        columns["p"] = ["" if np.isnan(value) else p_value(value) for value in shown["p_value"]]
    if "cv_error" in shown:
        columns |= {"CV error": alike(shown["cv_error"], 4), "Std. error": alike(shown["cv_std_error"])}
    if "proved" in shown:
        columns["Proved"] = ["yes" if each else "no" for each in shown["proved"]]
    return columns


def _loadings(context: Context) -> Iterator[Block]:
    every = path_table.loadings(context.analysis)
    if every is None or every.empty:
        return
    count = int(np.clip(context.search.path.columns["components"][context.search.row], 2, 6))
    loadings = every.iloc[:, :count]
    shown = loadings.iloc[np.sort(np.argsort(-loadings.abs().max(axis=1).to_numpy(), kind="stable")[:_MOST_LOADINGS])]
    columns = {f"Component {each}": [fixed(value, 3) for value in shown[each]] for each in shown}
    note = sentences(first_of(len(shown), len(loadings), "columns, the largest"), "fit.loadings has every component.")
    yield folded_if_long(table("Loadings", {"Column": map(plain, shown.index), **columns}, note=note))


def _left_out(context: Context) -> Iterator[Block]:
    design = context.analysis.frame.design
    unit = context.unit
    shown = reasons.left_out(context.analysis, _MOST_REASONS)["reason"].to_dict()
    early = [(name, f"left out before the search: {why}") for name, why in design.left_out.items()]
    shown |= dict(early[:_MOST_REASONS])
    if not shown:
        return
    offered, used = (
        (design.variables(), context.fit.variables) if unit == "variable" else (design.term_labels, context.fit.labels)
    )
    more = len(offered) - len(used) + len(early) - len(shown)
    columns = {
        unit.capitalize(): map(plain, shown),
        "Reason": [f"{capitalised(plain(why))}." for why in shown.values()],
    }
    note = sentences("The nearest misses come first.", f"fit.why answers for the other {more:,}." if more > 0 else "")
    yield Heading(f"{unit.capitalize()}s left out")
    yield folded_if_long(table(f"Why each {unit} is not in the model", columns, ["Reason"], note=note))
