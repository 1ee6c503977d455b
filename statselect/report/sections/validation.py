"""The error on rows that were held out, beside the errors that flatter, and on a separate test set."""

from collections.abc import Iterator

import numpy as np

from statselect.errors import capitalised
from statselect.report.charts import SELECTION_CHARTS, TEST_CHARTS, charts
from statselect.report.context import Context
from statselect.report.document import Block, Folded, Heading, Paragraph, Table, attempt
from statselect.report.scales import without_rounding
from statselect.report.sections.accuracy import METRICS, in_words
from statselect.report.tables import marking, table
from statselect.report.words import (
    Rounded,
    alike,
    apart,
    fixed,
    number,
    percent,
    sentences,
    shortened,
    whole,
)
from statselect.statistics import held_out_tables
from statselect.statistics.validation import Validation

_MOST_FOLDS = 20
_WORST_ROWS = 5


def validation(context: Context) -> Iterator[Block]:
    yield from attempt("The validation", _by_folds(context))
    if context.test is not None:
        yield Heading("External validation")
        yield from attempt("The external validation", _on_the_test_set(context, context.test))


def _by_folds(context: Context) -> Iterator[Block]:
    found = context.validation
    where = "in each training set" if len(found.folds) > 1 else "on the other rows"
    chosen = " the terms, but not the step" if context.by_hand else ""
    repeated = f"The whole search was repeated {where}, so the honest error includes the cost of choosing{chosen}."
    yield Paragraph(sentences(f"The error was estimated by {found.description}.", repeated if context.searched else ""))
    yield from _metrics(context, found, "Accuracy on held-out rows")
    yield _errors(context)
    yield from charts(SELECTION_CHARTS, context, "predictions", "roc", "calibration", "survival", "cv", "folds")
    yield from attempt("The thresholds", _thresholds(context, found, "held-out rows"))
    details = [_folds(context)] if 1 < len(found.folds) <= _MOST_FOLDS else []
    details += _worst_rows(context, found, "when held out")
    if details:
        yield Folded(" and ".join(dict.fromkeys(_topic(each) for each in details)).capitalize(), details)


def _topic(detail: Table) -> str:
    return "each fold" if detail.columns[0].title == "Fold" else "the worst rows"


def _on_the_test_set(context: Context, test: Validation) -> Iterator[Block]:
    loss = context.scale.loss
    guess = context.scale.guess.replace("the mean", "the mean of the fitted rows")
    error = number(float(without_rounding(test.error, test)))
    yield Paragraph(
        sentences(
            "The final model was scored as it stands, without refitting.",
            in_words(context, test, test.description),
            f"Its {loss} there is {error}, against {number(test.baseline_error)} for {guess}.",
        )
    )
    yield from _metrics(context, test, "Accuracy on the test set")
    yield from charts(TEST_CHARTS, context, *TEST_CHARTS)
    yield from attempt("The thresholds", _thresholds(context, test, "the test set"))
    if worst := _worst_rows(context, test, "in the test set"):
        yield Folded("The worst rows of the test set", worst)


def _metrics(context: Context, found: Validation, caption: str) -> Iterator[Table]:
    known = found.metrics[np.isfinite(found.metrics["estimate"])]
    if known.empty or not without_rounding(found.error, found):
        return
    described = [METRICS[name] for name in known.index]
    values = known[["estimate", "low", "high"]].to_numpy()
    cells = [apart(row) if np.isfinite(row).all() else [number(row[0]), "", ""] for row in values]
    columns = {
        "Measure": [title for title, _ in described],
        **dict(zip(("Estimate", "95% low", "95% high"), zip(*cells, strict=True), strict=True)),
        "What it is": [meaning.format_map(vars(context.scale)) for _, meaning in described],
    }
    unknown = found.metrics.index.difference(known.index)
    missing = [METRICS[name][0] for name in ("auc", "concordance") if name in unknown]
    note = f"{missing[0]} compares rows within a fold, and these folds are too small for it." if missing else ""
    yield table(caption, columns, ["What it is"], note=note)


def _errors(context: Context) -> Table:
    found = context.validation
    scale = context.scale
    fixed_part = "tuning" if context.shrunk else "terms"
    rows = {
        "Training": (found.training_error, "The rows that fitted the model"),
        "Naive": (found.naive_error, f"Held-out rows, but with the {fixed_part} chosen from all rows"),
        "Honest": (found.error, "Held-out rows that had no part in the model"),
        capitalised(scale.guess): (found.baseline_error, "Held-out rows, with no terms"),
    }
    if not context.searched or np.isnan(found.naive_error):
        del rows["Naive"]
    if not context.training_compares:
        del rows["Training"]
    errors = without_rounding(np.array([error for error, _ in rows.values()]), found)
    honest = [name == "Honest" for name in rows]
    spread = number(float(without_rounding(found.std_error, found)))
    shares = 1 - errors / (found.baseline_error or np.nan)
    # The held-out rows need not vary as the training rows do, so they are no yardstick for those.
    explained = ["" if name == "Training" else fixed(share, 3) for name, share in zip(rows, shares, strict=True)]
    title = capitalised(scale.words.explained)
    columns = {
        "Estimate": list(rows),
        "Measured on": [meaning for _, meaning in rows.values()],
        capitalised(scale.loss): alike(errors, 4),
        "Std. error": [spread if each else "" for each in honest],
        title: explained,
    }
    note = f"{title} is measured against the held-out error of {scale.guess}."
    return table("Training and held-out error", columns, ["Measured on"], marking(honest), note)


def _thresholds(context: Context, found: Validation, rows: str) -> Iterator[Table]:
    if "auc" not in context.family.metrics or not context.fit.variables:
        return
    if (cuts := held_out_tables.thresholds(found)).empty:
        return
    shares = {
        name.capitalize(): map(percent, cuts[name]) for name in ("flagged", "sensitivity", "specificity", "precision")
    }
    columns = {
        "Threshold": [Rounded.of(cut, f"{cut:g}") for cut in cuts["threshold"]],
        **shares,
        "Lift": map(fixed, cuts["lift"]),
    }
    note = (
        "A case is flagged when its probability reaches the threshold. Sensitivity is the share of events that are "
        "flagged, and specificity that of non-events that are not. Precision is the share of flagged cases that are "
        "events, and lift is that over the share of events in all cases."
    )
    yield table(f"Acting at each threshold, on {rows}", columns, note=note)


def _folds(context: Context) -> Table:
    found = context.validation
    folds = found.folds
    errors = {name: alike(without_rounding(folds[name], found), 4) for name in folds if name.endswith("error")}
    columns = {
        "Fold": map(whole, folds.index),
        "Rows": map(whole, folds["rows"]),
        "Terms chosen": map(whole, folds["n_terms"]) if context.selects else [],
        "Honest": errors["error"],
        "Naive": errors["naive_error"] if context.searched and not np.isnan(found.naive_error) else [],
        capitalised(context.scale.guess): errors["baseline_error"],
    }
    return table(f"{capitalised(context.scale.loss)} by fold", columns)


def _worst_rows(context: Context, found: Validation, where: str) -> list[Table]:
    if context.exact or context.family.has_times:
        return []
    worst = held_out_tables.worst_rows(found, _WORST_ROWS)
    columns = {"Row": [shortened(str(label), 80) for label in worst.index]}
    event = context.fit.event
    design = context.design
    if event is not None and design.weight_type != "trials":
        columns["Outcome"] = [(design.outcomes or ("0", "1"))[int(each)] for each in worst["actual"]]
        columns[f"Predicted probability of {shortened(event, 40)}"] = [fixed(each, 3) for each in worst["prediction"]]
    else:
        columns |= {"Actual": alike(worst["actual"], 4), "Predicted": alike(worst["prediction"], 4)}
        columns["Miss"] = alike(worst["miss"])
    is_logged = context.scale.own_units != context.scale.response
    undone = "They are ranked on the log scale, and shown with the logarithm undone." if is_logged else ""
    note = sentences("Rows are named by the data's index.", undone, context.sampling_note)
    return [table(f"The rows predicted worst {where}", columns, ["Outcome"], note=note)]
