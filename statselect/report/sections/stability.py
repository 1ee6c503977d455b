"""Whether other rows would have chosen the same terms."""

from collections.abc import Iterator

from statselect.report.charts import SELECTION_CHARTS, charts
from statselect.report.charts.terms import column_title
from statselect.report.context import RESAMPLES, Context
from statselect.report.document import Block, Paragraph
from statselect.report.sections.alternatives import against_chosen
from statselect.report.tables import marking, table
from statselect.report.words import apart, fixed, names, percent, sentences, whole
from statselect.statistics.stability import training_share

_MOST_ESTIMATES = 25
_MOST_MODELS = 5


def stability(context: Context) -> Iterator[Block]:
    terms, models = context.stability, context.result.stability(by="model")
    ranked = terms.sort_values("frequency", ascending=False, kind="stable")
    chosen, rivals = ranked[ranked["chosen"]], ranked[~ranked["chosen"] & (ranked["frequency"] >= 0.5)]
    firm, same = int((chosen["frequency"] >= 0.8).sum()), models["frequency"][models["chosen"]].sum()
    size = terms["frequency"].sum()
    yield Paragraph(
        sentences(
            f"The whole procedure was repeated on {RESAMPLES} random subsamples, each with {subsample(context)}.",
            f"{_how_many(firm, len(chosen))} came back in at least 80% of them." * (len(chosen) > 0),
            "No term was chosen in any of them." * (not terms["frequency"].any()),
            f"Though left out, {names(rivals.index, 5)} appeared in half or more." * (len(rivals) > 0),
            f"Exactly the chosen model came back in {percent(same, 1)}."
            if same
            else "No subsample gave the same model.",
            f"A subsample has less evidence than the whole data, and chose {fixed(size, 1)} terms on average."
            * bool(size and not context.by_hand),
        )
    )
    yield from charts(SELECTION_CHARTS, context, "stability")
    numeric = ranked[ranked["median"].notna() & (ranked["chosen"] | (ranked["frequency"] >= 0.25))].head(
        _MOST_ESTIMATES
    )
    # A separated fit has no finite estimates to spread.
    if len(numeric) and not len(context.analysis.fit.estimates.runaway):
        starts = dict(zip(context.design.term_labels, context.design.layout.blocks.starts, strict=False))
        spreads = [apart(row) for row in numeric[["low", "median", "high"]].to_numpy()]
        columns = {
            "Term": [column_title(context, starts[term]) for term in numeric.index],
            "In the model": ["yes" if each else "no" for each in numeric["chosen"]],
            "Chosen": map(percent, numeric["frequency"]),
            **dict(zip(("5%", "Median", "95%"), zip(*spreads, strict=True), strict=True)),
        }
        note = "The commonest terms of one column, in the subsamples that chose them."
        yield table("The spread of the estimates", columns, ["In the model"], note=note)
    if len(common := models[models["frequency"] > 1 / RESAMPLES].head(_MOST_MODELS)):
        columns = {
            "Against the chosen model": [against_chosen(each, context.result.terms) for each in common["terms"]],
            "Terms": map(whole, common["n_terms"]),
            "Chosen": [percent(share, 1) for share in common["frequency"]],
        }
        note = f"The subsamples chose {len(models):,} different models." * (len(models) > 1)
        yield table("The models chosen most often", columns, roles=marking(common["chosen"]), note=note)


def _how_many(some: int, chosen: int) -> str:
    if some in (0, chosen):
        return f"{'Every' if some else 'No'} chosen term"
    return f"Of the {chosen:,} chosen terms, {some:,}"


def subsample(context: Context) -> str:
    share = training_share(context.analysis)
    return f"{'half' if share == 0.5 else percent(share)} of the {'groups' if context.design.n_groups else 'rows'}"
