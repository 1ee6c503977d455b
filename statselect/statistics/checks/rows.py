"""Whether the rows can carry the model: a few that decide it, those that were dropped, and their number."""

import numpy as np
from scipy import special

from statselect.design.samples.cells import effective_cases
from statselect.errors import counted, listing
from statselect.fitting.analysis import Analysis
from statselect.fitting.model_frame import ModelFrame
from statselect.formula.logs import Logarithm
from statselect.methods.candidates import Candidates
from statselect.statistics.checks.verdict import Verdict, failed, passed
from statselect.statistics.few_rows import can_be_examined, fragile_terms

_TERMS_NAMED = 3
# Dropped rows differ if a test says so at this level, and by this many standard deviations.
_LEVEL = 0.004
_MATERIAL = 0.15
_LEAST_DROPPED = 5
# The least for each column: of rows in a search, of rows in a given model, and of events.
_ROWS_TO_SEARCH = 5
_ROWS_TO_FIT = 3
_EVENTS = 10
_BY_CHANCE = 0.05
_LEAST_RESIDUAL_DF = 3


def few_rows(analysis: Analysis) -> Verdict:
    if not can_be_examined(analysis.fit):
        return passed("Not checked: it needs the rows in memory, and a model that is small enough to refit.")
    if (fragile := fragile_terms(analysis)).empty:
        return passed("No term rests on a handful of rows.")
    named = fragile.head(_TERMS_NAMED)
    findings = [
        f"{term} rests on {'row' if len(rows) == 1 else 'rows'} {listing(rows)}, which "
        f"{'gives' if len(rows) == 1 else 'give'} {lost:.0%} of its gain"
        for term, rows, lost in named.itertuples()
    ]
    if len(fragile) > len(named):
        findings.append(f"the same goes for {listing(fragile.index[_TERMS_NAMED:], 4)}")
    labels = list(dict.fromkeys(row for rows in named["rows"] for row in rows))
    design = analysis.fit.design
    factors = {design.encoder.expressions[index] for index in design.encoder.level_sets}
    has_factor = any(factors & set(design.formula.terms[design.term_labels.index(term)]) for term in named.index)
    pooling = ", or pool rare levels with min_level_count=10" if has_factor else ""
    plain = labels if all(isinstance(row, int | str) for row in labels) else list(map(str, labels))
    return failed(f"{'; '.join(findings)}. Check those rows, and refit on data.drop(index={plain}){pooling}.")


def dropped_rows(analysis: Analysis) -> Verdict:
    frame = analysis.frame
    if frame.design.n_rows == frame.design.n_data_rows:
        return passed("No row was dropped.")
    if frame.design.partitions.distributed:
        return passed("Not checked: it needs the rows in memory.")
    values, weights, units = _responses(frame)
    known = np.isfinite(values) & (weights > 0)
    dropped = np.isin(np.arange(len(values)), frame.rows.positions, invert=True)[known]
    values = values[known]
    weights = weights[known]
    units = units[known]
    cases = weights if frame.rows.counts is not None else np.ones(len(weights))
    if cases[dropped].sum() < _LEAST_DROPPED:
        return passed("Too few of the dropped rows have a response to compare them with the rest.")
    means = [np.average(values[side], weights=weights[side]) for side in (dropped, ~dropped)]
    centred = values - np.average(values, weights=weights)
    contrast = weights * np.where(dropped, 1 / weights[dropped].sum(), -1 / weights[~dropped].sum())
    # The larger of the variances that independent, like rows would give, and that these units show.
    spread = np.average(centred**2, weights=weights)
    each = cases if frame.rows.groups is None else np.ones(units.max() + 1)
    units = np.arange(len(values)) if frame.rows.groups is None else units
    variance = max(
        spread * (contrast**2 / cases).sum(), (np.bincount(units, contrast * centred, len(each)) ** 2 / each).sum()
    )
    difference = abs(means[0] - means[1])
    if difference <= max(-special.ndtri(_LEVEL / 2) * np.sqrt(variance), _MATERIAL * np.sqrt(spread)):
        return passed(
            f"The {counted(int(dropped.sum()), 'row')} dropped for gaps do not clearly differ in their response."
        )
    return failed(
        f"The {counted(int(dropped.sum()), 'row')} dropped for gaps differ from the rest: {_compared(frame, *means)}. "
        'So the model may not hold for such rows. Keep them with missing="impute".'
    )


def _responses(frame: ModelFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For every row of the data: its response, net of any offset, its weight and its group."""
    rows = frame.rows.rows
    values = np.where(rows.y < 0, np.nan, rows.y) if frame.design.outcomes else rows.y
    weights = np.ones(len(values)) if rows.weights is None else np.nan_to_num(rows.weights)
    with np.errstate(all="ignore"):
        if rows.offset is not None and frame.family.link_name == "identity":
            values = values - rows.offset
        elif rows.offset is not None and frame.family.link_name == "log" and frame.family.has_intercept:
            values = values / np.exp(rows.offset)
    return values, weights, np.zeros(len(values), dtype=int) if rows.groups is None else rows.groups + 1


def _compared(frame: ModelFrame, dropped: float, used: float) -> str:
    design = frame.design
    family = frame.family
    name = design.formula.response.label
    if family.has_events:
        event = family.event(design)
        if event and design.outcomes and used > 0.5:
            event = design.outcomes[0]
            dropped = 1 - dropped
            used = 1 - used
        outcome = f"{name} is {event}" if event and design.weight_type != "trials" else "the event occurs"
        return f"{outcome} in {dropped:.0%} of them, against {used:.0%}"
    if frame.rows.rows.offset is not None:
        return f"net of the offset, {name} averages {dropped:.3g} in them, against {used:.3g}"
    if logarithm := Logarithm.of(design.formula.response.node):
        typical = logarithm.undo(np.array([dropped, used]))
        name = listing(design.formula.response.columns)
        return f"{name} is typically {_plain(typical[0])} in them, against {_plain(typical[1])}"
    return f"{name} averages {_plain(dropped)} in them, against {_plain(used)}"


def _plain(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"


def _has_little_noise(candidates: Candidates) -> bool:
    """Whether chance accounts for little of the R² of the model with every candidate, as in a good experiment."""
    if not (candidates.family.from_cross_products and candidates.full_model_fits):
        return False
    full = candidates.full
    residual_df = candidates.residual_df(candidates.full.df)
    by_chance = full.df * full.deviance / residual_df
    return bool(
        residual_df >= _LEAST_RESIDUAL_DF and by_chance < _BY_CHANCE * (candidates.null_deviance - full.deviance)
    )


def sample_size(analysis: Analysis) -> Verdict:
    fit = analysis.fit
    search = analysis.search
    rows = analysis.frame.rows
    columns = len(analysis.frame.design.column_names) if search else len(fit.estimates.columns)
    size = effective_cases(fit.candidates.sample)
    unit = "rows"
    least = _ROWS_TO_SEARCH if search else _ROWS_TO_FIT
    if fit.family.has_events:
        rate = np.average(rows.y, weights=rows.weights)
        rarer_is_event = rate <= 0.5 or fit.family.has_times
        size *= rate if rarer_is_event else 1 - rate
        unit = "events" if rarer_is_event else "non-events"
        least = _EVENTS
    figure = f"{size:,.0f} {unit} for {counted(columns, 'candidate column' if search else 'column')}"
    if size >= least * columns:
        return passed(f"There are {figure}.")
    if fit.estimates.shrunk:
        return passed(f"There are only {figure}, which shrinking the estimates allows for.")
    if _has_little_noise(fit.candidates):
        return passed(f"There are only {figure}, but the noise is small beside the effects.")
    outcome = "the choice of terms may be partly luck, and their" if search else "the"
    return failed(
        f"There are only {figure}: {size / columns:.2g} for each, where {least} are wanted. So {outcome} effects may "
        'be overstated. Offer fewer terms, or shrink the estimates with method="ridge" or method="lasso".'
    )
