"""How the rows depend on each other: in groups, in time, or as the trials of one batch."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from statselect.design.columns.partitions import is_dask
from statselect.design.design import Design
from statselect.design.samples.cells import row_sample
from statselect.design.samples.rows import RowSample
from statselect.errors import StatselectError
from statselect.families.base import Family
from statselect.fitting import time_order
from statselect.formula.values import Levels
from statselect.notices import Notice
from statselect.numerics.linear_model import LinearModel
from statselect.numerics.thinning import at_most
from statselect.options import Options

# The model whose residuals are examined need not be exact, so it is kept quick.
_MOST_ROWS = 50_000
_MOST_COLUMNS = 300
_WIDEST_TERM = 60
_MOST_COLUMNS_FOR_DISPERSION = 2000
# With fewer groups than this, counted as if they were equal, the plain sandwich runs too small.
_FEW_GROUPS = 50


@dataclass(frozen=True)
class Dependence:
    # The column that orders the rows, if they are taken to be in time order.
    time: str | None = None
    # Whether rows of events out of trials vary more than the binomial allows, so that each is a group.
    rows_are_groups: bool = False
    # Whether the response drifts like a random walk, when even the errors of later rows favour unrelated series.
    wanders: bool = False


def examine(design: Design, family: Family, frame: Any, options: Options) -> tuple[Design, Dependence]:
    """The design with its rows' periods and groups, and a notice of each. `frame` is None for a large Dask frame."""
    if design.n_groups == 1:
        raise StatselectError(f"groups needs at least two groups, and the rows are all in one of {options.groups}.")
    if design.partitions.distributed:
        if options.time not in ("auto", False) or options.cov_type in ("HAC", "jackknife"):
            raise StatselectError("Time order, HAC and jackknife errors need the rows in memory. Pass frame.compute().")
        return design, Dependence()
    design, time = _in_time_order(design, family, frame, options)
    dependence = Dependence(
        time, wanders=time is not None and _response_wanders(row_sample(design, options.seed), family)
    )
    if design.weight_type != "trials" or design.n_groups or not is_overdispersed(design, family, options):
        return design, dependence
    text = (
        f"The rows of {design.formula.response.label} vary more than independent trials would, so each row is treated "
        "as a group: in the standard errors, the tests and the folds."
    )
    grouped = design.with_rows(groups=np.arange(design.n_data_rows))
    notices = [*design.notices, Notice("overdispersion", text, serious=True)]
    return replace(grouped, n_groups=design.n_rows, notices=notices), replace(dependence, rows_are_groups=True)


def is_overdispersed(design: Design, family: Family, options: Options) -> bool:
    """About the model with every term or, if that leaves nothing to judge by, about the one with the kept terms."""
    rows = row_sample(design, options.seed)
    fits = rows.width < min(len(rows), _MOST_COLUMNS_FOR_DISPERSION)
    return family.is_overdispersed(rows, family.estimates(rows, design.layout.keep | fits))


def residuals_of(model: LinearModel, rows: RowSample, family: Family) -> np.ndarray:
    """Pearson's, less their group's mean, since groups are allowed for already."""
    score, information = family.working(rows, rows.predictor(model), model)
    residuals = score / np.sqrt(np.maximum(information, 1e-300))
    if rows.groups is None:
        return residuals
    sizes = np.maximum(np.bincount(rows.groups), 1)
    return residuals - (np.bincount(rows.groups, residuals) / sizes * (sizes > 1))[rows.groups]


def group_level_terms(design: Design, options: Options) -> np.ndarray:
    """The terms with a factor that a held-out group could not share: nearly every level is in one group alone."""
    found = np.zeros(len(design.term_labels), dtype=bool)
    if design.roles.groups is None or design.partitions.distributed:
        return found
    rows = row_sample(design, options.seed)
    groups = np.asarray(rows.groups)
    nested = set()
    for index in design.encoder.level_sets:
        levels = rows.rows.vectors[index]
        assert isinstance(levels, Levels)
        codes = levels.codes[rows.positions]
        some_group = np.zeros(len(levels.labels), dtype=groups.dtype)
        some_group[codes] = groups
        shared = np.bincount(codes, groups != some_group[codes]) > 0
        if np.mean(shared[codes]) < 0.1:
            nested.add(design.encoder.expressions[index])
    return np.array([not nested.isdisjoint(term) for term in design.formula.terms], dtype=bool) if nested else found


def covariance_type(design: Design, dependence: Dependence, options: Options) -> str:
    """What `cov_type` means here. It can also be "survey", svyglm's sandwich, or "both", for groups in time."""
    if options.cov_type != "auto":
        return options.cov_type
    if dependence.time is not None:
        return "HAC" if design.n_groups is None else "both"
    if design.n_groups is not None:
        few = not design.partitions.distributed and _effective_groups(design, options) < _FEW_GROUPS
        return "jackknife" if few else "cluster"
    if design.weight_type == "sampling":
        return "survey"
    return "nonrobust"


def _effective_groups(design: Design, options: Options) -> float:
    rows = row_sample(design, options.seed)
    sizes = np.bincount(np.asarray(rows.groups), rows.weights)
    return float(sizes.sum() ** 2 / (sizes @ sizes))


def _in_time_order(design: Design, family: Family, frame: Any, options: Options) -> tuple[Design, str | None]:
    if options.time is False:
        return design, None
    frame = frame.compute() if is_dask(frame) else frame
    rows = row_sample(design, options.seed)
    if options.time != "auto":
        name, times = time_order.named_times(frame, str(options.time), rows)
        return design.with_rows(times=times), name
    dated = list(time_order.dated_columns(frame))
    if not dated:
        return design, None
    residuals = residuals_of(_rough_model(rows, family, options.seed), rows, family)
    found = [
        (time_order.serial_correlation(residuals, times[rows.positions], options.seed) or 0.0) for _, times in dated
    ]
    if not any(found):
        return design, None
    name, times = dated[int(np.argmax(found))]
    text = (
        f"The residuals are autocorrelated along {name} ({max(found):.2f}), so the rows are taken to be in time order: "
        "later rows are predicted from earlier ones, and the standard errors allow for it. time=False turns this off."
    )
    return replace(design.with_rows(times=times), notices=[*design.notices, Notice("time", text, serious=True)]), name


def _response_wanders(rows: RowSample, family: Family) -> bool:
    return time_order.wanders(residuals_of(family.null_model(rows), rows, family), np.asarray(rows.times))


def _rough_model(rows: RowSample, family: Family, seed: int) -> LinearModel:
    """Every narrow term if there is ample room for them, and otherwise none."""
    widths = rows.layout.blocks.widths
    terms = widths <= _WIDEST_TERM
    if not terms.any() or widths[terms].sum() > min(len(rows) / 3, _MOST_COLUMNS):
        return family.null_model(rows)
    model = family.empty_model(rows if len(rows) <= _MOST_ROWS else rows.subset(at_most(_MOST_ROWS, len(rows), seed)))
    model.add(rows.layout.in_order(terms))
    # A response that the terms give exactly leaves only rounding, so the response itself is examined.
    return model.fitted() if model.deviance > model.floor else family.null_model(rows)
