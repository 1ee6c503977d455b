"""How well the model predicts, in the metrics that its family declares."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from statselect.report.context import Context
from statselect.report.document import Block, KeyFigures, Paragraph
from statselect.report.scales import unseen, without_rounding
from statselect.report.words import fixed, number, percent, sentences, whole
from statselect.statistics.held_out_tables import events
from statselect.statistics.validation import Validation

# Each metric's title, and what it is.
METRICS = {
    "median_error": ("Median miss", "Half of the predictions of {own_units} are closer than this"),
    "median_percent_error": ("Median miss, per cent", "The same, as a percentage of the actual value"),
    "rmse": ("Root mean squared error", "On the scale of {response}; large misses count for more"),
    "auc": ("AUC", "How often an event is ranked above a non-event; chance is 0.5"),
    "brier": ("Brier score", "The mean squared error of the probabilities"),
    "calibration_slope": ("Calibration slope", "1 is ideal; below it, the probabilities are too extreme"),
    "calibration_intercept": ("Calibration intercept", "0 is ideal; above it, the probabilities are too low"),
    "concordance": ("Concordance", "How often the earlier event of a pair had the higher risk; chance is 0.5"),
}


def accuracy(context: Context, purpose: str) -> Iterator[Block]:
    found = context.validation
    yield Paragraph(sentences(purpose, in_words(context, found, unseen(context.analysis))), "lead")
    yield KeyFigures(key_figures(context))


def key_figures(context: Context) -> list[tuple[str, str]]:
    return list(_figures(context, context.validation))[:4]


def in_words(context: Context, found: Validation, rows: str) -> str:
    known = _known(found)["estimate"]
    if not without_rounding(found.error, found):
        return f"On {rows}, its predictions are exact."
    if "median_error" in known:
        scale = context.scale
        predictions = "predictions" if scale.own_units == scale.outcome else f"predictions of {scale.own_units}"
        within = f"On {rows}, half of its {predictions} are within {number(known['median_error'])} of the truth"
        if "median_percent_error" in known:
            return f"{within} (in relative terms, {number(known['median_percent_error'], 2)}%)."
        return f"{within}."
    if context.fit.variables and "auc" in known:
        return f"On {rows}, it ranks a case with the event above one without it {percent(known['auc'])} of the time."
    if context.fit.variables and "concordance" in known:
        return f"On {rows}, it tells which of two has the event first {percent(known['concordance'])} of the time."
    loss = context.scale.loss
    guess = context.scale.guess
    return f"On {rows}, its {loss} is {number(found.error)}, against {number(found.baseline_error)} for {guess}."


def _known(found: Validation) -> pd.DataFrame:
    return found.metrics[np.isfinite(found.metrics["estimate"])]


def _figures(context: Context, found: Validation) -> Iterator[tuple[str, str]]:
    known = _known(found)
    scale = context.scale
    exact = not without_rounding(found.error, found)
    if "median_error" not in found.metrics.index:
        yield _events(context)
    if "median_error" in known.index:
        yield number(0 if exact else known["estimate"]["median_error"]), f"median miss in {scale.own_units}"
    if "median_percent_error" in known.index:
        yield f"{number(0 if exact else known['estimate']['median_percent_error'], 2)}%", "median miss in per cent"
    for name, title in (("auc", "AUC"), ("concordance", "concordance")):
        if name in known.index and context.fit.variables:
            yield fixed(known["estimate"][name]), f"{title}{_interval(known, name)}; chance is 0.5"
    if "calibration_slope" in known.index:
        slope = fixed(known["estimate"]["calibration_slope"])
        yield slope, f"calibration slope{_interval(known, 'calibration_slope')}; 1 is ideal"
    share = percent(found.r2, int(0.995 <= found.r2 < 1)) if found.r2 > 0 else "none"
    what = f"variation in {scale.response}" if context.family.additive_noise else "deviance"
    if not context.family.has_times:
        yield share, f"of the held-out {what} explained"
    yield _variables(context)


def _events(context: Context) -> tuple[str, str]:
    count, cases = events(context.validation)
    design = context.design
    units = "rows" if design.n_cases == design.n_rows else "cases"
    return whole(count), f"events in {whole(cases)} {units if cases == design.n_cases else f'held-out {units}'}"


def _variables(context: Context) -> tuple[str, str]:
    used = len(context.fit.variables)
    offered = len(context.analysis.frame.design.variables())
    if context.selects:
        return f"{used:,} of {offered:,}", "variables used"
    return whole(used), "variable used" if used == 1 else "variables used"


def _interval(metrics: pd.DataFrame, name: str) -> str:
    low = metrics["low"][name]
    high = metrics["high"][name]
    return f" ({fixed(low)} to {fixed(high)})" if np.isfinite(low) and np.isfinite(high) else ""
