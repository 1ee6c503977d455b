"""Whether other rows would have chosen the same terms."""

from collections.abc import Iterator

from statselect.errors import counted
from statselect.report.charts import SELECTION_CHARTS, charts
from statselect.report.document import Block, Paragraph
from statselect.report.sections.alternatives import against_chosen
from statselect.report.subject import RESAMPLES, Subject
from statselect.report.tables import marking, table
from statselect.report.words import names, number, percent, sentences, whole
from statselect.selection.stability import training_share

_MOST_ESTIMATES = 25
_MOST_MODELS = 5


def stability(subject: Subject) -> Iterator[Block]:
    terms, models = subject.stability, subject.result.stability(by="model")
    ranked = terms.sort_values("frequency", ascending=False, kind="stable")
    chosen, rivals = ranked[ranked["chosen"]], ranked[~ranked["chosen"] & (ranked["frequency"] >= 0.5)]
    firm, same = int((chosen["frequency"] >= 0.8).sum()), models["frequency"][models["chosen"]].sum()
    yield Paragraph(
        sentences(
            f"The whole procedure was repeated on {RESAMPLES} random subsamples, each with {subsample(subject)}.",
            f"Of the {counted(len(chosen), 'chosen term')}, {firm or 'none'} came back in at least 80% of them."
            * (len(chosen) > 0),
            "No term was chosen in any of them." * (not terms["frequency"].any()),
            f"Though left out, {names(rivals.index, 5)} appeared in half or more." * (len(rivals) > 0),
            f"Exactly the chosen model came back in {percent(same, 1)}."
            if same
            else "No subsample gave the same model.",
            "A subsample has less evidence than the whole data, so it tends to choose fewer terms.",
        )
    )
    yield from charts(SELECTION_CHARTS, subject, "stability")
    numeric = ranked[ranked["median"].notna() & (ranked["chosen"] | (ranked["frequency"] >= 0.25))].head(
        _MOST_ESTIMATES
    )
    # A separated fit has no finite estimates to spread.
    if len(numeric) and not len(subject.result.estimates.runaway):
        columns = {
            "Term": numeric.index,
            "In the model": ["yes" if each else "no" for each in numeric["chosen"]],
            "Chosen": map(percent, numeric["frequency"]),
            **{
                title: map(number, numeric[end])
                for title, end in (("5%", "low"), ("Median", "median"), ("95%", "high"))
            },
        }
        note = "The commonest terms of one column, in the subsamples that chose them."
        yield table("The spread of the estimates", columns, ["In the model"], note=note)
    if len(common := models[models["frequency"] > 1 / RESAMPLES].head(_MOST_MODELS)):
        columns = {
            "Against the chosen model": [against_chosen(each, subject.result.terms) for each in common["terms"]],
            "Terms": map(whole, common["n_terms"]),
            "Chosen": [percent(share, 1) for share in common["frequency"]],
        }
        note = f"The subsamples chose {counted(len(models), 'different model')}."
        yield table("The models chosen most often", columns, roles=marking(common["chosen"]), note=note)


def subsample(subject: Subject) -> str:
    share = training_share(subject.search)
    return f"{'half' if share == 0.5 else percent(share)} of the {'groups' if subject.design.n_groups else 'rows'}"
