"""Settling "auto", and refusing what a method, a criterion or a family cannot do."""

from dataclasses import replace

import numpy as np

from statselect.design.design import Design
from statselect.errors import StatselectError, counted, listing, require_one_of
from statselect.families import FAMILIES
from statselect.families.base import Family
from statselect.fitting.dependence import is_overdispersed
from statselect.fitting.model_frame import ModelFrame
from statselect.methods.best_subset import CHEAP, PROVED_TERMS, may_be_cheap
from statselect.methods.candidates import Candidates
from statselect.methods.catalogue import METHODS, Method
from statselect.methods.criteria import NEED_FULL_MODEL
from statselect.options import CV_CRITERIA, METHOD, SEARCH, Options

_THRESHOLDS = {"p_enter", "p_remove"}
_BEST_SUBSET_OPTIONS = {"all_sizes", "time_limit"}


def check_names(options: Options, searching: bool = True) -> None:
    """The checks that need no data."""
    require_one_of("family", options.family, ["auto", *FAMILIES])
    if searching:
        require_one_of("method", options.method, ["auto", *METHODS])
        if (unused := options.changed().keys() & _THRESHOLDS) and options.criterion not in ("auto", "pvalue"):
            raise StatselectError(
                f'criterion={options.criterion!r} has no use for {listing(sorted(unused))}. Use criterion="pvalue".'
            )
    elif unwanted := options.changed().keys() & Options.scoped(SEARCH, METHOD):
        raise StatselectError(f"fit takes the model as given, so it has no {listing(sorted(unwanted))}. Use select.")


def options_for(method: str, options: Options) -> Options:
    """The same options for another method. What only tunes a method is dropped; what restricts the model stays."""
    unused = Options.scoped(METHOD) - {*METHODS[method].options, "max_terms"}
    if not METHODS[method].refits:
        unused.add("cov_type")
    return replace(options.without(unused), method=method)


def settled(options: Options, frame: ModelFrame) -> Options:
    """Name the method and the criterion, and check that they can honour the other options."""
    changed = set(options.changed())
    name = options.method
    design = frame.design
    if name == "auto":
        name = _automatic_method(options, frame)
        changed -= _BEST_SUBSET_OPTIONS
    method = METHODS[name]
    for option in sorted(changed & Options.scoped(METHOD) - set(method.options)):
        _refuse(name, option, getattr(options, option), [each for each in METHODS if option in METHODS[each].options])
    if options.cov_type not in ("auto", "nonrobust") and not method.refits:
        _refuse(name, "cov_type", options.cov_type, [each for each in METHODS if METHODS[each].refits])
    if not (method.any_family or frame.family.from_cross_products):
        _refuse(name, "family", frame.family.name, [each for each in METHODS if METHODS[each].any_family])
    criterion = _automatic_criterion(method, options, frame) if options.criterion == "auto" else options.criterion
    options = replace(options, method=name, criterion=criterion)
    check_criterion(options, frame.family)
    if options.max_terms is not None and design.layout.keep.sum() > options.max_terms:
        kept = listing(design.labels(design.layout.keep))
        raise StatselectError(f"max_terms is {options.max_terms}, but every model must hold {kept}. Raise it.")
    return options


def _refuse(method: str, option: str, value: object, able: list[str]) -> None:
    raise StatselectError(f"{method} cannot honour {option}={value!r}. These methods can: {listing(able, 14)}.")


def _has_room(frame: ModelFrame) -> bool:
    design = frame.design
    size = (
        design.n_cases if design.partitions.distributed else frame.family.information_size(frame.rows, design.n_cases)
    )
    return size > 2 * len(design.column_names)


def _has_dependent_rows(frame: ModelFrame) -> bool:
    design = frame.design
    in_groups = design.n_groups is not None and design.n_groups < design.n_cases
    return in_groups or frame.dependence.time is not None


def _automatic_method(options: Options, frame: ModelFrame) -> str:
    changed = options.changed().keys()
    stepping = options.criterion == "pvalue" or bool(changed & {"stop_early", *_THRESHOLDS})
    if options.start != "null":
        return "mixed"
    if not _has_room(frame):
        # Among many columns a likelihood is soon separated, and only a penalty keeps its estimates finite.
        needs_refits = stepping or "cov_type" in changed or options.criterion not in ("auto", *CV_CRITERIA)
        unpenalised = needs_refits or frame.family.from_cross_products or frame.design.partitions.distributed
        return "forward" if unpenalised else "lasso"
    if stepping or (options.criterion == "auto" and _has_dependent_rows(frame)):
        return "mixed"
    asked_for_proof = bool(changed & _BEST_SUBSET_OPTIONS) and len(frame.design.term_labels) <= PROVED_TERMS
    candidates = Candidates(frame.sample(), frame.family, options)
    return "best_subset" if asked_for_proof or may_be_cheap(candidates) else "mixed"


def work_allowed(options: Options) -> float:
    """For an exact search that "auto" took, and that was given no limits of its own."""
    return np.inf if options.method != "auto" or options.changed().keys() & _BEST_SUBSET_OPTIONS else CHEAP


def _automatic_criterion(method: Method, options: Options, frame: ModelFrame) -> str:
    if options.changed().keys() & _THRESHOLDS:
        return "pvalue"
    if method.own_criterion is not None:
        return method.own_criterion
    if not method.refits:
        return "cv"
    if not _has_room(frame):
        return "cv_1se"
    if _has_dependent_rows(frame):
        # A likelihood counts every row as fresh evidence. Folds that respect the dependence do not.
        return "cv_1se" if frame.dependence.wanders else "cv"
    may_vary_more = "qbic" in frame.family.criteria
    return "qbic" if may_vary_more and is_overdispersed(frame.design, frame.family, options) else "bic"


def check_criterion(options: Options, family: Family) -> None:
    method = METHODS[options.method]
    criterion = options.criterion
    if criterion == method.own_criterion:
        return
    if criterion == "pvalue" and method.refits and criterion not in method.criteria:
        raise StatselectError(
            f'criterion="pvalue" tests one step at a time, and {options.method} takes no such steps. Use mixed.'
        )
    if criterion not in method.criteria:
        usable = " or ".join(f'"{name}"' for name in method.criteria)
        raise StatselectError(f"{options.method} cannot honour criterion={criterion!r}. Use {usable}.")
    if criterion not in family.criteria:
        able = listing(name for name, each in FAMILIES.items() if criterion in each.criteria)
        raise StatselectError(
            f"criterion={criterion!r} exists only for {able}, not for family={family.name!r}. Use aic or bic."
        )
    if method.goes_both_ways and criterion == "pvalue" and options.p_enter > options.p_remove:
        raise StatselectError(
            f"p_enter ({options.p_enter}) is above p_remove ({options.p_remove}), so a term could enter and leave for "
            "ever. Raise p_remove to at least p_enter."
        )


def needs_full_model(options: Options) -> str | None:
    """What it is that needs the model with every candidate, if anything does."""
    if METHODS[options.method].starts_full:
        return METHODS[options.method].title.capitalize()
    if options.start == "full":
        return 'start="full"'
    return f"criterion={options.criterion!r}" if options.criterion in NEED_FULL_MODEL else None


def too_many_columns(candidates: Candidates) -> str:
    return f"{counted(candidates.columns, 'column')} cannot be fitted to {counted(candidates.cases, 'row')}"


def require_variation(candidates: Candidates, design: Design) -> None:
    if candidates.family.from_cross_products and candidates.null_deviance <= candidates.floor:
        label = design.formula.response.label
        raise StatselectError(f"The response {label} does not vary, so there is nothing to model.")


def check_room(candidates: Candidates, design: Design) -> None:
    """Refuse a search that the rows cannot carry."""
    options = candidates.options
    size = too_many_columns(candidates)
    require_variation(candidates, design)
    if (needy := needs_full_model(options)) and not candidates.full_model_fits:
        raise StatselectError(
            f'{needy} needs the model with every term, and its {size}. Use method="forward" with criterion="cv_1se" '
            'or "ebic", or method="lasso".'
        )
    if METHODS[options.method].exhaustive and options.max_terms is None and not candidates.full_model_fits:
        raise StatselectError(f'Best subset needs max_terms here, since all {size}. Set it, or use method="forward".')
    for name, terms in (("keep", candidates.layout.keep), ("start", candidates.start)):
        if terms is not None and np.any(terms) and candidates.residual_df(candidates.model_of(terms).df) < 1:
            raise StatselectError(f"The terms in {name} use up all {candidates.cases:,} rows. List fewer.")
