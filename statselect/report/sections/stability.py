"""Whether other rows would have chosen the same terms."""

from collections.abc import Iterator

import pandas as pd

from statselect.errors import counted
from statselect.report.charts import SELECTION_CHARTS, charts
from statselect.report.charts.terms import column_title
from statselect.report.context import Context
from statselect.report.document import Block, Folded, Paragraph, Table
from statselect.report.sections.alternatives import against_chosen
from statselect.report.tables import marking, table
from statselect.report.words import apart, fixed, percent, sentences, term_names, whole
from statselect.statistics import stability as statistics

_MOST_ESTIMATES = 25
_MOST_MODELS = 5


def stability(context: Context) -> Iterator[Block]:
    context.require_selection()
    if context.too_small_to_halve:
        yield Paragraph(f"Selection frequencies are left out. {too_few(context)}", "gap")
        return
    ranked = context.stability.sort_values("frequency", ascending=False, kind="stable")
    models = statistics.stability(context.analysis, context.resamples, "model")
    yield Paragraph(sentences(*_findings(context, ranked, models)))
    yield from charts(SELECTION_CHARTS, context, "stability")
    if tables := [*_estimates(context, ranked), *_models(context, models)]:
        yield Folded("What the subsamples chose, in detail", tables)


def too_few(context: Context) -> str:
    return (
        f"They need the data halved, and half of {counted(context.design.n_cases, 'case')} is too few to choose or "
        "test this model."
    )


def subsamples(context: Context) -> str:
    share = statistics.training_share(context.analysis)
    scheme = context.analysis.scheme(cv=10)
    part = "half" if share == 0.5 else percent(share)
    if scheme.timed and scheme.groups is None:
        return f"{context.resamples} subsamples, each with {part} of the periods, in unbroken stretches"
    design = context.design
    units = "rows" if design.n_cases == design.n_rows or context.fit.frame.dependence.rows_are_groups else "cases"
    return (
        f"{context.resamples} random subsamples, each with {part} of the {'groups' if design.roles.groups else units}"
    )


def frequency(context: Context, name: str, share: float) -> str:
    return "kept" if name in context.kept else percent(share)


def _findings(context: Context, ranked: pd.DataFrame, models: pd.DataFrame) -> Iterator[str]:
    unit = context.unit
    free = ranked[~ranked.index.isin(context.kept)]
    yield f"The whole procedure was repeated on {subsamples(context)}."
    if context.kept:
        yield f"Each had to keep {term_names(context.kept, 5)}."
    if len(chosen := free[free["chosen"]]):
        firm = int((chosen["frequency"] >= 0.8).sum())
        some = f"Of the {len(chosen):,} {unit}s that the search chose, {firm:,}"
        if firm in (0, len(chosen)):
            some = f"{'Every' if firm else 'No'} {unit} that the search chose"
        yield f"{some} came back in at least 80% of them."
    if not ranked["frequency"].any():
        yield f"No {unit} was chosen in any of them."
        return
    if len(rivals := free[~free["chosen"] & (free["frequency"] >= 0.5)]):
        yield f"Though left out, {term_names(rivals.index, 5)} appeared in half or more."
    same = models["frequency"][models["chosen"]].sum()
    yield f"Exactly the same {unit}s came back in {percent(same, 1)}." if same else f"None gave the very same {unit}s."
    if not context.by_hand:
        size = fixed(ranked["frequency"].sum(), 1)
        yield f"A subsample has less evidence than the whole data, and its model had {size} {unit}s on average."


def _estimates(context: Context, ranked: pd.DataFrame) -> Iterator[Table]:
    common = ranked["chosen"] | (ranked["frequency"] >= 0.25)
    numeric = ranked[ranked["median"].notna() & common].head(_MOST_ESTIMATES)
    # A separated fit has no finite estimates to spread.
    if numeric.empty or len(context.fit.estimates.runaway):
        return
    design = context.design
    starts = dict(zip(design.term_labels, design.layout.blocks.starts, strict=False))
    spreads = [apart(row) for row in numeric[["low", "median", "high"]].to_numpy()]
    columns = {
        "Term": [column_title(design, starts[term]) for term in numeric.index],
        "In the model": ["yes" if each else "no" for each in numeric["chosen"]],
        "Chosen": [frequency(context, str(term), share) for term, share in numeric["frequency"].items()],
        **dict(zip(("5%", "Median", "95%"), zip(*spreads, strict=True), strict=True)),
    }
    note = "The commonest terms of one column, in the subsamples that chose them."
    yield table("The spread of the estimates", columns, ["In the model"], note=note)


def _models(context: Context, models: pd.DataFrame) -> Iterator[Table]:
    common = models[models["frequency"] > 1 / context.resamples].head(_MOST_MODELS)
    if common.empty:
        return
    chosen = context.stability.query("chosen").index
    columns = {
        "Against the chosen model": [against_chosen(each, chosen) for each in common["terms"]],
        f"{context.unit.capitalize()}s": map(whole, common["n_terms"]),
        "Chosen": [percent(share, 1) for share in common["frequency"]],
    }
    note = f"The subsamples chose {len(models):,} different sets of {context.unit}s." if len(models) > 1 else ""
    yield table("The models chosen most often", columns, roles=marking(common["chosen"]), note=note)
