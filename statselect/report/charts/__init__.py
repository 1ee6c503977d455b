"""Every chart by kind. A new chart is a function that returns a `Chart`, and a line here."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TypeVar

from matplotlib.figure import Figure

from statselect.errors import StatselectError, require_one_of
from statselect.report.charts import adjustments, comparison, curves, errors, outcomes, paths, residuals, terms
from statselect.report.charts.output import drawn
from statselect.report.context import Context
from statselect.report.document import Block, Chart, Charts, NotApplicable, gap

Source = TypeVar("Source")

SELECTION_CHARTS: dict[str, Callable[[Context], Chart]] = {
    "importance": terms.importance,
    "effect": curves.effect,
    "effects": terms.effects,
    "sensitivity": adjustments.across_models,
    "path": paths.terms_by_model,
    "criteria": paths.criteria,
    "coefficient_path": paths.coefficient_path,
    "variance": paths.variance,
    "loadings": terms.loadings,
    "cv": errors.curve,
    "folds": errors.folds,
    "predictions": outcomes.predictions,
    "roc": outcomes.roc,
    "calibration": outcomes.calibration,
    "survival": outcomes.survival,
    "stability": terms.stability,
    "residuals": residuals.against_fitted,
    "qq": residuals.quantiles,
    "scale_location": residuals.scale_location,
    "leverage": residuals.leverage,
}
_OF_A_VARIABLE = {"effect": curves.effect, "sensitivity": adjustments.across_models}
TEST_CHARTS = {
    f"test_{chart.__name__}": partial(chart, on_test=True)
    for chart in (outcomes.predictions, outcomes.roc, outcomes.calibration, outcomes.survival)
}
COMPARISON_CHARTS = {"errors": comparison.errors, "differences": comparison.differences, "terms": comparison.terms}


def plot(catalogue: Mapping[str, Callable[[Source], Chart]], kind: str, source: Source) -> Figure:
    require_one_of("kind", kind, catalogue)
    try:
        return drawn(catalogue[kind](source))
    except StatselectError as error:
        raise StatselectError(f"There is no {kind!r} chart for this result. {error}") from None


def plot_selection(context: Context, kind: str, variable: str | None) -> Figure:
    require_one_of("kind", kind, SELECTION_CHARTS)
    if variable is None:
        return plot(SELECTION_CHARTS, kind, context)
    if kind not in _OF_A_VARIABLE:
        raise StatselectError(
            f'The {kind!r} chart is not of one variable. Leave it out, or use "effect" or "sensitivity".'
        )
    return plot({kind: partial(_OF_A_VARIABLE[kind], variable=variable)}, kind, context)


def charts(catalogue: Mapping[str, Callable[[Source], Chart]], source: Source, *kinds: str) -> list[Block]:
    """Those of the kinds that apply, and the reason for each that could not be computed."""
    return _together((kind, partial(catalogue[kind], source)) for kind in kinds)


def charts_by_variable(context: Context, kind: str, variables: Iterable[str]) -> list[Block]:
    return _together((kind, partial(_OF_A_VARIABLE[kind], context, variable)) for variable in variables)


def _together(makers: Iterable[tuple[str, Callable[[], Chart]]]) -> list[Block]:
    made: list[Chart] = []
    gaps: list[Block] = []
    for kind, make in makers:
        try:
            made.append(replace(make(), kind=kind))
        except NotApplicable:
            continue
        except StatselectError as error:
            gaps.append(gap(f"The {kind.replace('_', ' ')} chart", error))
    return [Charts(made), *gaps] if made else gaps
