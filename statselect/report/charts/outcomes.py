"""Charts of held-out predictions against what happened, in the folds or on a test set."""

import numpy as np
from matplotlib.figure import Figure

from statselect.errors import StatselectError
from statselect.report.charts.canvas import BLUE, GREY, SERIES, Ruler, add_legend, plane
from statselect.report.charts.points import largest, name_points, scatter, thinning_note
from statselect.report.context import Context, held_out_rows
from statselect.report.document import Chart, NotApplicable
from statselect.report.words import fixed, names, percent, sentences
from statselect.statistics import held_out_tables
from statselect.statistics.validation import Validation


def _source(context: Context, on_test: bool, metric: str, otherwise: str) -> tuple[Validation, str]:
    """The validation to draw, and what a title says of it, if the family has the metric that the chart shows."""
    if metric not in context.family.metrics:
        raise NotApplicable(otherwise)
    if on_test and context.test is not None:
        return context.test, " on the test set"
    return context.validation, ""


def _require_variables(context: Context) -> None:
    if not context.fit.variables and not context.design.formula.offsets:
        raise NotApplicable("The model gives every row the same prediction.")


def predictions(context: Context, on_test: bool = False) -> Chart:
    otherwise = 'This response has "roc" and "calibration", or "survival", instead.'
    found, where = _source(context, on_test, "rmse", otherwise)
    rows = held_out_rows(found)
    actual = rows["actual"].to_numpy()
    predicted = rows["prediction"].to_numpy()
    worst = largest(np.abs(actual - predicted))[: 0 if context.exact else None]

    def draw(figure: Figure) -> None:
        across = Ruler.around(f"Actual {context.scale.response}", actual)
        up = Ruler.around("Predicted" if on_test else "Predicted when held out", predicted, actual)
        axes = plane(figure, across, up)
        axes.plot([across.low, across.high], [across.low, across.high], color=GREY, linewidth=0.8)
        scatter(axes, actual, predicted, across, up)
        name_points(axes, actual[worst], predicted[worst], list(rows.index[worst]), across, up)

    caption = sentences(
        "Each row is predicted by a model that never saw it. A perfect prediction lies on the line.",
        "The rows furthest from it are named." if len(worst) else "",
        context.sampling_note or thinning_note(len(rows)),
    )
    alt = f"Held-out predictions against actual values. The worst rows are {names(rows.index[worst])}."
    return Chart(f"Predicted against actual{where}", caption, alt, draw)


def _with_two_outcomes(context: Context, on_test: bool) -> tuple[Validation, str]:
    found, where = _source(context, on_test, "auc", 'It is for a response with two outcomes: family="binomial".')
    _require_variables(context)
    events, cases = held_out_tables.events(found)
    if not 0 < events < cases:
        raise StatselectError("The held-out rows all have the same outcome.")
    return found, where


def roc(context: Context, on_test: bool = False) -> Chart:
    found, where = _with_two_outcomes(context, on_test)
    curve = held_out_tables.roc_curve(found)
    area = found.metrics["estimate"]["auc"]
    if curve.empty:
        raise NotApplicable("No fold holds both outcomes, so none has a curve.")

    def draw(figure: Figure) -> None:
        across, up = (Ruler(f"{which} positive rate", -0.02, 1.02, percent=True) for which in ("False", "True"))
        axes = plane(figure, across, up)
        axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8)
        axes.plot(curve["false_positive_rate"], curve["true_positive_rate"], color=BLUE)
        if np.isfinite(area):
            axes.text(0.98, 0.06, f"AUC {fixed(area, 3)}", ha="right")

    finding = f"The AUC is {fixed(area, 3)}; chance, the straight line, has 0.5." if np.isfinite(area) else ""
    averaged = "The curve is the mean of the folds' own." if len(found.folds) > 1 else ""
    caption = sentences("Held-out predictions at every threshold.", averaged, finding)
    return Chart(f"ROC curve{where}", caption, sentences("The ROC curve of the held-out rows.", finding), draw)


def calibration(context: Context, on_test: bool = False) -> Chart:
    found, where = _with_two_outcomes(context, on_test)
    groups = held_out_tables.calibration_groups(found)

    def draw(figure: Figure) -> None:
        top = min(1.0, 1.05 * groups[["predicted", "observed", "high"]].max().max())
        across, up = (Ruler(name, -0.02 * top, 1.02 * top, percent=True) for name in ("Predicted", "Observed"))
        axes = plane(figure, across, up)
        axes.plot([0, top], [0, top], color=GREY, linewidth=0.8)
        axes.vlines(groups["predicted"], groups["low"], groups["high"], BLUE, linewidth=1)
        axes.plot(groups["predicted"], groups["observed"], "o", color=BLUE)

    caption = (
        "Held-out rows are grouped by predicted probability. Each dot is how often the event happened in a group, "
        "with a 95% interval; a well calibrated model stays near the line."
    )
    widest = percent((groups["observed"] - groups["predicted"]).abs().max())
    return Chart(f"Calibration{where}", caption, f"Observed against predicted rates, at most {widest} apart.", draw)


def survival(context: Context, on_test: bool = False) -> Chart:
    found, where = _source(context, on_test, "concordance", 'It is for survival times: family="cox".')
    _require_variables(context)
    table = held_out_tables.survival_by_risk(found)
    curves = list(table.groupby("group", sort=False, observed=True))

    def draw(figure: Figure) -> None:
        across = Ruler("Time", min(0, table["time"].min()), 1.02 * table["time"].max())
        axes = plane(figure, across, Ruler("Still without the event", 0, 1.02, percent=True), legend=True)
        for (name, curve), (colour, dashes) in zip(curves, SERIES, strict=False):
            times = np.append(across.low, curve["time"])
            shares = np.append(1, curve["survival"])
            axes.step(times, shares, where="post", color=colour, linestyle=dashes, label=str(name).capitalize())
        add_legend(axes)

    caption = (
        "Rows are grouped by the risk given to them by a model that never saw them. Each line is a group's "
        "Kaplan-Meier curve: the further apart they lie, the better the model sorts risks. Their ends rest on few rows."
    )
    ends = names(f"{percent(curve['survival'].iloc[-1])} for {name}" for name, curve in curves)
    return Chart(f"Survival by risk group{where}", caption, f"Kaplan-Meier curves, which end at {ends}.", draw)
