"""Settling "auto", and refusing what a method, a criterion or a family cannot do."""

from dataclasses import replace

import numpy as np

from statselect.design.design import Design
from statselect.errors import StatselectError, counted, listing, require_one_of
from statselect.families import FAMILIES
from statselect.methods.best_subset import PROVED_TERMS
from statselect.methods.candidates import Candidates
from statselect.methods.catalogue import FIXED, METHODS, PARTICULAR_OPTIONS, method_named
from statselect.methods.criteria import LEAST_SQUARES_ONLY, NEED_FULL_MODEL
from statselect.options import CV_CRITERIA, Options

_SEARCH_OPTIONS = {"criterion", "keep", "hierarchy"}
_THRESHOLDS = {"p_enter", "p_remove"}
_BEST_SUBSET_OPTIONS = {"all_sizes", "time_limit"}


def check_names(options: Options, searching: bool = True) -> None:
    """The checks that need no data."""
    require_one_of("family", options.family, FAMILIES)
    if searching:
        require_one_of("method", options.method, ["auto", *METHODS])
        if (unused := options.changed().keys() & _THRESHOLDS) and options.criterion not in ("auto", "pvalue"):
            raise StatselectError(
                f'criterion={options.criterion!r} has no use for {listing(sorted(unused))}. Use criterion="pvalue".'
            )
    elif unwanted := options.changed().keys() & (
        {"method", *_SEARCH_OPTIONS, *PARTICULAR_OPTIONS} - {"family", "cov_type"}
    ):
        raise StatselectError(f"fit takes the model as given, so it has no {listing(sorted(unwanted))}. Use select.")


def settled(options: Options, design: Design) -> Options:
    """Name the method and the criterion, and check that they can honour the other options."""
    changed, method = set(options.changed()), options.method
    roomy = design.n_rows > 2 * len(design.column_names)
    if method == "auto":
        method = _automatic_method(options, design, roomy)
        changed -= _BEST_SUBSET_OPTIONS
    subset = method_named(method).subset
    criterion = options.criterion
    if criterion == "auto" and changed & _THRESHOLDS:
        criterion = "pvalue"
    elif criterion == "auto":
        criterion = ("bic" if roomy or method == FIXED else "cv_1se") if subset else "cv"
    for name in sorted(changed & PARTICULAR_OPTIONS - method_named(method).options):
        able = listing((each for each in METHODS if name in METHODS[each].options), 12)
        raise StatselectError(f"{method} cannot honour {name}={getattr(options, name)!r}. These methods can: {able}.")
    options = replace(options, method=method, criterion=criterion)
    check_criterion(options)
    if options.max_terms is not None and design.layout.keep.sum() > options.max_terms:
        kept = listing(design.labels(design.layout.keep))
        raise StatselectError(f"max_terms is {options.max_terms}, but every model must hold {kept}. Raise it.")
    return options


def _automatic_method(options: Options, design: Design, roomy: bool) -> str:
    if options.start != "null":
        return "mixed"
    if not roomy:
        return "forward"
    stepping = options.criterion == "pvalue" or options.changed().keys() & {"stop_early", *_THRESHOLDS}
    exact = FAMILIES[options.family].least_squares and len(design.term_labels) <= PROVED_TERMS
    return "best_subset" if exact and not stepping else "mixed"


def check_criterion(options: Options) -> None:
    method, criterion = method_named(options.method), options.criterion
    if not method.subset and criterion not in CV_CRITERIA:
        raise StatselectError(f'{options.method} cannot honour criterion={criterion!r}. Use "cv" or "cv_1se".')
    if criterion == "pvalue" and "p_enter" not in method.options:
        raise StatselectError(
            f'criterion="pvalue" tests one step at a time, and {options.method} takes no steps. Use mixed.'
        )
    if criterion in LEAST_SQUARES_ONLY and not FAMILIES[options.family].least_squares:
        raise StatselectError(
            f"criterion={criterion!r} exists only for least squares, not for family={options.family!r}. Use aic or bic."
        )
    if options.method == "mixed" and criterion == "pvalue" and options.p_enter > options.p_remove:
        raise StatselectError(
            f"p_enter ({options.p_enter}) is above p_remove ({options.p_remove}), so a term could enter and leave for "
            "ever. Raise p_remove to at least p_enter."
        )


def needs_full_model(options: Options) -> str | None:
    """What it is that needs the model with every candidate, if anything does."""
    if options.method == "backward" or options.start == "full":
        return "Backward elimination" if options.method == "backward" else 'start="full"'
    return f"criterion={options.criterion!r}" if options.criterion in NEED_FULL_MODEL else None


def check_room(candidates: Candidates, design: Design) -> None:
    """Refuse a search that the rows cannot carry."""
    options, layout = candidates.options, candidates.layout
    size = f"{counted(candidates.columns, 'column')} cannot be fitted to {counted(candidates.rows, 'row')}"
    if candidates.family.least_squares and candidates.null_deviance <= candidates.floor:
        raise StatselectError(
            f"The response {design.formula.response.label} does not vary, so there is nothing to model."
        )
    if options.method == FIXED and candidates.start is None and not candidates.full_model_fits:
        raise StatselectError(f"A model of {size}. Use fewer terms, or let select choose among them.")
    if (needy := needs_full_model(options)) and not candidates.full_model_fits:
        raise StatselectError(
            f'{needy} needs the model with every term, and its {size}. Use method="forward" with criterion="cv_1se" '
            'or "ebic", or method="lasso".'
        )
    if options.method == "best_subset" and options.max_terms is None and not candidates.full_model_fits:
        raise StatselectError(f'Best subset needs max_terms here, since all {size}. Set it, or use method="forward".')
    for name, terms in (("keep", layout.keep), ("start", candidates.start)):
        if terms is not None and np.any(terms) and candidates.residual_df(candidates.model_of(terms).df) < 1:
            raise StatselectError(f"The terms in {name} use up all {candidates.rows:,} rows. List fewer.")
