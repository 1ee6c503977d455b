"""What a reader should beware of, the gravest first. Nothing is resampled for a section that was left out."""

from collections.abc import Iterator

import numpy as np

from statselect.errors import counted
from statselect.report.context import Context, optional
from statselect.report.scales import unseen, without_rounding
from statselect.report.sections.alternatives import better_searches
from statselect.report.sections.sensitivity import moved_by_selection
from statselect.report.words import names, number, term_names
from statselect.statistics.checks import checks
from statselect.statistics.error_curve import best_steps, error_by_step
from statselect.statistics.validation import Validation
from statselect.statistics.variables import variable_named

# A held-out error this many times another deserves a warning.
_MUCH_WORSE = 1.5
_FEW_HELD_OUT = 200
# While this share of the rows is used, those dropped are left to the data section.
_NEARLY_ALL = 0.95
# Checks whose failure undoes the answer, and those that bear only on its intervals.
_GRAVE_CHECKS = ("leak", "response", "sample_size")
_LESSER_CHECKS = ("spread", "order")


def cautions(context: Context) -> Iterator[str]:
    found = optional(lambda: context.validation)
    has_terms = bool(context.fit.labels)
    if found and has_terms and not found.r2 > 0:
        yield (
            f"On {unseen(context.analysis)} the model does no better than {context.scale.guess}, "
            "so its effects may be chance findings."
        )
    failed = _failed_checks(context)
    # A check of the response says what the notice of its overdispersion does.
    repeated = {"overdispersion"} if "response" in failed and context.design.weight_type != "trials" else set()
    yield from (failed[name] for name in _GRAVE_CHECKS if name in failed)
    yield from moved_by_selection(context)
    serious = [notice for notice in context.notices if notice.serious and notice.kind not in repeated]
    # What is wrong with the fit outranks what was done to the data.
    yield from (notice.text for notice in sorted(serious, key=lambda notice: notice in context.design.notices))
    if context.exact:
        return
    yield from (text for name, text in failed.items() if name not in (*_GRAVE_CHECKS, *_LESSER_CHECKS))
    yield from _about_the_error(context, found) if found and has_terms else ()
    if has_terms:
        yield from _about_the_terms(context)
    yield from (failed[name] for name in _LESSER_CHECKS if name in failed)
    if (imputed := _lesser_notices(context, "imputed")) and _uses_a_gap(context):
        yield from imputed
    design = context.analysis.frame.design
    if design.n_cases < _NEARLY_ALL * design.n_data_rows and "dropped_rows" not in failed:
        yield from _lesser_notices(context, "rows")


def _failed_checks(context: Context) -> dict[str, str]:
    table = optional(lambda: checks(context.analysis))
    return {} if table is None else table["message"][table["passed"].eq(False)].to_dict()


def _lesser_notices(context: Context, kind: str) -> list[str]:
    return [notice.text for notice in context.notices if notice.kind == kind and not notice.serious]


def _uses_a_gap(context: Context) -> bool:
    return any(variable_named(context.analysis, name).gap_cases for name in context.fit.variables)


def _about_the_error(context: Context, found: Validation) -> Iterator[str]:
    loss = context.scale.loss
    if not without_rounding(found.error, found):
        return
    if context.test is not None and context.test.error > _MUCH_WORSE * found.error:
        times = number(context.test.error / found.error, 2)
        yield f"The model does worse on the test set: its {loss} there is {times} times the held-out one."
    if context.training_compares and 0 < _MUCH_WORSE * found.training_error < found.error:
        times = number(found.error / found.training_error, 2)
        yield (
            f"The model flatters itself on the rows that fitted it: its {loss} is {times} times as large on "
            f"{unseen(context.analysis)}. Quote the held-out figures."
        )
    if len(found.folds) == 1 and (rows := int(found.folds["rows"].sum())) < _FEW_HELD_OUT:
        yield f"The error rests on one set of {counted(rows, 'held-out row')}. Another could give a very different one."
    row = context.analysis.row
    if context.by_hand:
        yield f"Step {row:,} was picked by hand. If these rows guided that choice, the error on new rows may be larger."
    if len(context.analysis.path) > 1:
        steps = error_by_step(context.analysis)
        best = best_steps(context.analysis)[0]
        own = steps["error"][row]
        least = steps["error"][best]
        if own > _MUCH_WORSE * least + steps["std_error"][best]:
            yield (
                f"Another size of model may predict much better: the held-out {loss} is {number(least)} at step "
                f"{best:,}, against {number(own)} at the chosen size."
            )


def _about_the_terms(context: Context) -> Iterator[str]:
    # A row that stands for many cases has every right to move the estimates.
    by_case = context.design.n_cases == context.design.n_rows
    influence = optional(lambda: context.influence) if by_case and "residuals" in context.sections else None
    if influence is not None and (distances := influence["cooks_distance"]).max() > 1:
        row = names([distances.index[np.nanargmax(distances)]])
        yield f"Row {row} alone moves the estimates a great deal (Cook's distance {number(distances.max())}). Check it."
    table = context.shown_stability()
    if table is not None and len(rare := table[table["chosen"] & (table["frequency"] < 0.5)]):
        which = term_names(rare.sort_values("frequency", kind="stable").index, 4)
        yield (
            f"Other rows might give other {context.unit}s: {which} {'was' if len(rare) == 1 else 'were'} chosen "
            "under half of the time when the search was repeated on parts of the data."
        )
    if (tests := context.shown_inference()) is not None:
        adjusted = tests["p_adjusted"].dropna()
        yield from _unconfirmed(context.unit, list(adjusted.index[adjusted <= 0.05]), len(adjusted))
    if "path" in context.sections:
        yield from better_searches(context)


def _unconfirmed(unit: str, confirmed: list[str], tested: int) -> Iterator[str]:
    if len(confirmed) == tested:
        return
    if tested == 1:
        finding = f"the {unit} tested is not"
    else:
        count = f"only {len(confirmed):,}" if confirmed else "none"
        finding = f"{count} of the {counted(tested, unit)} tested {'are' if len(confirmed) > 1 else 'is'}"
    which = f" ({term_names(confirmed)})" if 0 < len(confirmed) < 5 else ""
    yield (
        f"Once the search is allowed for, {finding} significant at 5%{which}. That test is a cautious one, and a "
        f"model can predict well without each {unit} being a real effect."
    )
