"""The error on rows that were held out, beside the errors that flatter."""

from collections.abc import Iterator

import numpy as np

from statselect.report.charts import SELECTION_CHARTS, charts
from statselect.report.charts.points import largest
from statselect.report.context import Context
from statselect.report.document import Block, Paragraph, Table
from statselect.report.scales import without_rounding
from statselect.report.tables import marking, table
from statselect.report.words import alike, capitalised, fixed, number, sentences, shortened, whole

_MOST_FOLDS = 20
_WORST_ROWS = 5


def validation(context: Context) -> Iterator[Block]:
    held = f"The error was estimated by {context.validation.description}."
    where = "in each training set" if len(context.validation.folds) > 1 else "on the other rows"
    but = " the terms, but not the step" * context.by_hand
    repeated = f"The whole search was repeated {where}, so the honest error includes the cost of choosing{but}."
    yield Paragraph(sentences(held, repeated * context.searched))
    yield _errors(context)
    yield from charts(SELECTION_CHARTS, context, "cv", "folds", "predictions", "roc", "calibration")
    if 1 < len(context.validation.folds) <= _MOST_FOLDS:
        yield _folds(context)
    if not context.exact:
        yield _worst_rows(context)


def _errors(context: Context) -> Table:
    found, scale = context.validation, context.scale
    fixed_part = "terms" if context.method.refits else "tuning"
    rows = {
        "Training": (found.training_error, "The rows that fitted the model"),
        "Naive": (found.naive_error, f"Held-out rows, but with the {fixed_part} chosen from all rows"),
        "Honest": (found.error, "Held-out rows that had no part in the model"),
        capitalised(scale.guess): (found.baseline_error, "Held-out rows, with no terms"),
    }
    if not context.searched:
        del rows["Naive"]
    errors = without_rounding(np.array([error for error, _ in rows.values()]), found)
    honest = [name == "Honest" for name in rows]
    spread = number(float(without_rounding(found.std_error, found)))
    explained = [fixed(1 - error / (found.baseline_error or np.nan), 3) for error in errors]
    if len(found.folds) == 1:
        # The rows of a single held-out set can vary much more, or less, than the training rows.
        explained[0] = ""
    columns = {
        "Estimate": list(rows),
        "Measured on": [meaning for _, meaning in rows.values()],
        capitalised(scale.loss): alike(errors, 4),
        "Std. error": [spread * each for each in honest],
        "Typical error": map(scale.typical, errors) if scale.least_squares else [],
        scale.explained: explained,
    }
    note = sentences(
        f"{scale.explained} is measured against the held-out error of {scale.guess}.",
        scale.typical_definition * scale.least_squares,
    )
    return table("Training and held-out error", columns, ["Measured on"], marking(honest), note)


def _folds(context: Context) -> Table:
    found = context.validation
    folds = found.folds
    errors = {name: alike(without_rounding(folds[name], found), 4) for name in folds if name.endswith("error")}
    columns = {
        "Fold": map(whole, folds.index),
        "Rows": map(whole, folds["rows"]),
        "Terms chosen": map(whole, folds["n_terms"]) if context.selects else [],
        "Honest": errors["error"],
        "Naive": errors["naive_error"] if context.searched else [],
        capitalised(context.scale.guess): errors["baseline_error"],
    }
    return table(f"{capitalised(context.scale.loss)} by fold", columns)


def _worst_rows(context: Context) -> Table:
    rows, logarithm, event = context.held_out, context.scale.logarithm, context.result.event
    worst = rows.iloc[largest((rows["actual"] - rows["prediction"]).abs().to_numpy(), _WORST_ROWS)]
    actual, predicted = worst["actual"].to_numpy(), worst["prediction"].to_numpy()
    columns = {"Row": [shortened(str(label), 80) for label in worst.index]}
    if event is not None:
        outcomes = context.design.outcomes or ("0", "1")
        columns["Outcome"] = [outcomes[int(each)] for each in actual]
        columns[f"Predicted probability of {shortened(event, 40)}"] = [fixed(each, 3) for each in predicted]
    else:
        columns |= {"Actual": alike(actual, 4), "Predicted": alike(predicted, 4), "Miss": alike(actual - predicted)}
    if logarithm is not None:
        for name, values in (("Actual", actual), ("Predicted", predicted)):
            columns[f"{name}, log undone"] = alike(logarithm.undo(values))
    unweighted = "They are ranked by the plain miss, whatever their weight." * context.scale.weighted
    note = sentences("Rows are named by the data's index.", unweighted, context.sampling_note)
    return table("The rows predicted worst when held out", columns, ["Outcome"], note=note)
