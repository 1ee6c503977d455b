"""Every chart by kind. A new chart is a function that returns a `Chart`, and a line here."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TypeVar

from matplotlib.figure import Figure

from statselect.errors import StatselectError, require_one_of
from statselect.report.charts import comparison, errors, paths, residuals, terms
from statselect.report.charts.output import drawn
from statselect.report.document import Block, Chart, Charts, NotApplicable, gap

Source = TypeVar("Source")

SELECTION_CHARTS = {
    "importance": terms.importance,
    "effects": terms.effects,
    "path": paths.terms_by_model,
    "criteria": paths.criteria,
    "coefficient_path": paths.coefficient_path,
    "variance": paths.variance,
    "loadings": terms.loadings,
    "cv": errors.curve,
    "folds": errors.folds,
    "predictions": errors.predictions,
    "roc": errors.roc,
    "calibration": errors.calibration,
    "stability": terms.stability,
    "residuals": residuals.against_fitted,
    "qq": residuals.quantiles,
    "scale_location": residuals.scale_location,
    "leverage": residuals.leverage,
}
COMPARISON_CHARTS = {"errors": comparison.errors, "differences": comparison.differences, "terms": comparison.terms}


def plot(catalogue: Mapping[str, Callable[[Source], Chart]], kind: str, source: Source) -> Figure:
    require_one_of("kind", kind, catalogue)
    try:
        return drawn(catalogue[kind](source))
    except StatselectError as error:
        raise StatselectError(f"There is no {kind!r} chart for this result. {error}") from None


def charts(catalogue: Mapping[str, Callable[[Source], Chart]], source: Source, *kinds: str) -> list[Block]:
    """Those of the kinds that apply, and the reason for each that could not be computed."""
    made, gaps = [], list[Block]()
    for kind in kinds:
        try:
            made.append(replace(catalogue[kind](source), kind=kind))
        except NotApplicable:
            continue
        except StatselectError as error:
            gaps.append(gap(f"The {kind.replace('_', ' ')} chart", error))
    return [Charts(made), *gaps] if made else gaps
