"""Each term that was kept in advance, under each adjustment."""

from collections.abc import Iterator

from statselect.report.charts import charts_by_variable
from statselect.report.charts.adjustments import ADJUSTMENTS, as_effect, effect_title
from statselect.report.context import Context, optional
from statselect.report.document import Block, Heading, attempt
from statselect.report.tables import marking, table
from statselect.report.words import apart, p_value, plain, sentences, term_names
from statselect.statistics.sensitivity import is_moved, kept_effects, sensitivity

_MOST_EFFECTS = 6


def _effects(context: Context) -> list[str]:
    return kept_effects(context.analysis)[:_MOST_EFFECTS] if context.searched and not context.exact else []


def adjustments(context: Context) -> Iterator[Block]:
    for name in _effects(context):
        yield Heading(f"{plain(name)}, under each adjustment")
        yield from attempt(f"The adjustments of {plain(name)}", _adjustments(context, name))


def _adjustments(context: Context, name: str) -> Iterator[Block]:
    found = sensitivity(context.analysis, name)
    cells = [apart(row) for row in as_effect(context, found[["estimate", "conf_low", "conf_high"]]).to_numpy()]
    columns = {
        "Model": [ADJUSTMENTS[each] for each in found.index],
        **dict(zip((effect_title(context), "95% low", "95% high"), zip(*cells, strict=True), strict=True)),
        "p": map(p_value, found["p_value"]),
        "Adjusted for": [term_names(terms, 6) if terms else "nothing" for terms in found["adjusted_for"]],
    }
    note = sentences(
        "Double selection adjusts for the terms that predict the response and for those that predict this term",
        "(Belloni, Chernozhukov and Hansen, 2014), so its interval allows for the search.",
        "The selected terms are refitted here without their penalty." if context.shrunk else "",
        "A dash is an estimate that the model cannot give." if found["estimate"].isna().any() else "",
    )
    roles = marking(found.index == "double_selection")
    yield table(f"The effect of {plain(name)} on {context.scale.changed}", columns, ["Adjusted for"], roles, note)
    yield from charts_by_variable(context, "sensitivity", [name])


def moved_by_selection(context: Context) -> Iterator[str]:
    for name in _effects(context):
        found = optional(lambda name=name: sensitivity(context.analysis, name))  # type: ignore[misc]
        if found is not None and is_moved(found):
            selected, double = apart(as_effect(context, found["estimate"][["selected", "double_selection"]]))
            yield (
                f"The search has moved the effect of {plain(name)}. Its {effect_title(context).lower()} is {selected} "
                f"in the selected model, but {double} when adjusted for the terms that predict either it or the "
                "response. Quote the second."
            )
