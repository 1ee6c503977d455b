"""Charts of the error on rows that were held out."""

import numpy as np
from matplotlib.figure import Figure

from statselect.errors import StatselectError
from statselect.report.charts.canvas import BLUE, GREY, INK, ORANGE, Ruler, add_legend, plane
from statselect.report.charts.paths import along, mark_choice
from statselect.report.charts.points import largest, name_points, scatter, thinning_note
from statselect.report.context import Context
from statselect.report.document import Chart, NotApplicable
from statselect.report.scales import roc_curve, without_rounding
from statselect.report.words import capitalised, fixed, names, number, percent, sentences

_MOST_FOLDS_AS_BARS = 40


def curve(context: Context) -> Chart:
    context.require_path()
    table, validation = context.curve, context.validation
    (everywhere, across), (least, simplest) = along(context, by_size=True), context.cv_choices
    error, training = (without_rounding(table[name], validation) for name in ("error", "training_error"))
    x, margin = everywhere[table.index], np.nan_to_num(table["std_error"].to_numpy())
    at = dict(zip(table.index, error, strict=True))
    # A model far worse than guessing is of no interest, and would flatten the others.
    top = min(np.nanmax(error + margin), 2.5 * max(error[0], at[least], at.get(context.outcome.row, 0)))
    log = bool(0 < 5 * at[least] < top)
    bottom = min(max(min(training.min(), np.nanmin(error - margin)), at[least] / 10 * log), at[least])

    def draw(figure: Figure) -> None:
        up = Ruler.around(capitalised(context.scale.loss) + " (log scale)" * log, [bottom, top], log=log)
        axes = plane(figure, across, up, legend=True)
        band = np.clip([error - margin, error + margin], up.low, up.high)
        axes.fill_between(x, *band, color=BLUE, alpha=0.16, linewidth=0)
        axes.plot(x, error, color=BLUE, label="Held out")
        axes.plot(x, training, color=GREY, linestyle="-.", linewidth=1.1, label="Training")
        mark_choice(axes, everywhere[context.outcome.row])
        axes.plot(everywhere[least], at[least], "o", color=INK, markersize=4.5, label="Minimum")
        axes.plot(everywhere[simplest], at[simplest], "D", color=INK, fillstyle="none", markersize=7, label="One SE")
        add_legend(axes)

    caption = sentences(
        "The path is found again without the rows held out. The band is one standard error, and the diamond marks",
        "the smallest model within one standard error of the minimum.",
        "Some errors run off the scale." * bool(training.min() < bottom or np.nanmax(error) > top),
    )
    alt = f"Training and held-out error against model size. The least held-out error is {number(at[least])}."
    return Chart("Error against model size", caption, alt, draw)


def folds(context: Context) -> Chart:
    validation = context.validation
    table = validation.folds
    if len(table) < 2:
        raise NotApplicable("There is only one set of held-out rows.")
    x, error, few = (
        table.index.to_numpy(),
        without_rounding(table["error"], validation),
        len(table) <= _MOST_FOLDS_AS_BARS,
    )
    if not error.any():
        raise NotApplicable("Every fold is predicted exactly.")

    def draw(figure: Figure) -> None:
        room = max(0.6, 0.02 * len(x))
        across = Ruler("Fold", x[0] - room, x[-1] + room, whole=True, intervals=12 if few else 6)
        up = Ruler(capitalised(context.scale.loss), 0, 1.06 * np.nanmax(error))
        axes = plane(figure, across, up, legend=True)
        if few:
            axes.vlines(x, 0, error, BLUE, linewidth=min(150 / len(x), 24))
        else:
            scatter(axes, x, error, across, up)
        axes.axhline(validation.error, color=ORANGE, linewidth=1, linestyle="--", label="All folds")
        add_legend(axes)

    finding = f"The error ranges from {number(error.min())} to {number(error.max())} over the {len(table):,} folds."
    return Chart("Error by fold", finding, f"The held-out error of each fold. {finding}", draw)


def predictions(context: Context) -> Chart:
    if context.result.event is not None:
        raise NotApplicable('A response with two outcomes has "roc" and "calibration" instead.')
    rows = context.held_out
    actual, predicted = rows["actual"].to_numpy(), rows["prediction"].to_numpy()
    worst = largest(np.abs(actual - predicted))[: 0 if context.exact else None]

    def draw(figure: Figure) -> None:
        across = Ruler.around(f"Actual {context.scale.response}", actual)
        up = Ruler.around("Predicted when held out", predicted, actual)
        axes = plane(figure, across, up)
        axes.plot([across.low, across.high], [across.low, across.high], color=GREY, linewidth=0.8)
        scatter(axes, actual, predicted, across, up)
        name_points(axes, actual[worst], predicted[worst], list(rows.index[worst]), across, up)

    caption = sentences(
        "Each row is predicted by a model that never saw it. A perfect prediction lies on the line, and the worst",
        "rows are named.",
        context.sampling_note or thinning_note(len(rows)),
    )
    alt = f"Held-out predictions against actual values. The worst rows are {names(rows.index[worst])}."
    return Chart("Predicted against actual", caption, alt, draw)


def _require_two_outcomes(context: Context) -> None:
    if context.result.event is None:
        raise NotApplicable('It is for family="binomial".')
    if context.held_out["actual"].nunique() < 2:
        raise StatselectError("The held-out rows all have the same outcome.")


def roc(context: Context) -> Chart:
    _require_two_outcomes(context)
    false, true, area = roc_curve(context.held_out)

    def draw(figure: Figure) -> None:
        across, up = (Ruler(f"{which} positive rate", -0.02, 1.02, percent=True) for which in ("False", "True"))
        axes = plane(figure, across, up)
        axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8)
        axes.plot(false, true, color=BLUE)
        axes.text(0.98, 0.06, f"AUC {fixed(area, 3)}", ha="right")

    finding = f"The area under the curve is {fixed(area, 3)}; chance, the straight line, has 0.5."
    caption = f"Held-out predictions at every threshold. {finding}"
    return Chart("ROC curve", caption, f"The out-of-fold ROC curve. {finding}", draw)


def calibration(context: Context) -> Chart:
    _require_two_outcomes(context)
    rows = context.held_out
    predicted, actual, weight = (rows[name].to_numpy() for name in ("prediction", "actual", "weight"))
    edges = np.quantile(predicted, np.linspace(0, 1, np.clip(len(rows) // 20, 2, 10) + 1)[1:-1])
    group = np.unique(np.searchsorted(edges, predicted), return_inverse=True)[1]
    totals = np.bincount(group, weight)
    expected, observed = (np.bincount(group, weight * each) / totals for each in (predicted, actual))
    # Wilson's interval, on the effective number of rows.
    pull = 1.96**2 * np.bincount(group, weight**2) / totals**2
    centre = (observed + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * observed * (1 - observed) + pull**2 / 4) / (1 + pull)

    def draw(figure: Figure) -> None:
        top = min(1.0, 1.05 * max(expected.max(), (centre + reach).max()))
        across, up = (Ruler(name, -0.02 * top, 1.02 * top, percent=True) for name in ("Predicted", "Observed"))
        axes = plane(figure, across, up)
        axes.plot([0, top], [0, top], color=GREY, linewidth=0.8)
        axes.vlines(expected, centre - reach, centre + reach, BLUE, linewidth=1)
        axes.plot(expected, observed, "o", color=BLUE)

    caption = (
        "Held-out rows are grouped by predicted probability. Each dot is how often the event happened in a group, "
        "with a 95% interval; a well calibrated model stays near the line."
    )
    alt = f"Observed against predicted rates, which differ by at most {percent(np.abs(observed - expected).max())}."
    return Chart("Calibration", caption, alt, draw)
