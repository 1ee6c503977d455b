"""Several methods, or several formulas, on one set of rows and identical folds."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from statselect.design.columns.partitions import is_dask
from statselect.errors import StatselectError, counted, listing, require_one_of
from statselect.fitting.analysis import Analysis
from statselect.fitting.fit import Fit
from statselect.fitting.model_frame import ModelFrame
from statselect.fitting.search import Search
from statselect.fitting.settings import options_for
from statselect.formula.parser import parse_formula
from statselect.formula.syntax import canonical
from statselect.methods.best_subset import PROVED_TERMS
from statselect.methods.catalogue import METHODS
from statselect.options import METHOD, Options
from statselect.resampling.boosting import boosted_losses
from statselect.resampling.folds import mean_and_error
from statselect.resampling.held_out import HONEST
from statselect.statistics.validation import Validation, validation

BENCHMARKS = ("null", "full")
YARDSTICK = "boosting"
# A model within this many standard errors of the best cannot be told apart from it.
_DISTINCT = 2


@dataclass(frozen=True)
class Compared:
    frame: ModelFrame
    # In the order of the table. Each has an analysis, a reason for having none, or is the yardstick.
    names: list[str]
    analyses: dict[str, Analysis]
    reasons: dict[str, str]
    # Each name's formula, if formulas are what is compared.
    formulas: dict[str, str] | None = None

    @classmethod
    def of_methods(cls, formula: str, data: Any, methods: Iterable[str] | str | None, options: Options) -> "Compared":
        asked = _checked_methods(methods, options)
        frame = ModelFrame.of(formula, data, options)
        analyses = {}
        reasons = {}
        names = [*(METHODS if asked is None else [name for name in asked if name != YARDSTICK]), *BENCHMARKS]
        for name in names:
            try:
                analyses[name] = _on_common_folds(_by_method(frame, name, asked is not None), frame)
            except StatselectError as error:
                if name == "null":
                    raise
                reasons[name] = str(error)
        return cls(frame, [*names, YARDSTICK] if YARDSTICK in (asked or ()) else names, analyses, reasons)

    @classmethod
    def of_formulas(cls, formulas: Mapping[Any, str], data: Any, options: Options) -> "Compared":
        named = {str(name): formula for name, formula in formulas.items()}
        frame = ModelFrame.of(_with_every_term(named), data, options)
        complete = data.dropna(subset=frame.design.roles.columns) if is_dask(data) else None
        analyses = {}
        for name, formula in named.items():
            try:
                own = frame.with_formula(formula) if complete is None else ModelFrame.of(formula, complete, options)
                analyses[name] = _on_common_folds(Analysis(Fit.given(own)), frame)
            except StatselectError as error:
                raise StatselectError(f"In the formula {name!r}: {error}") from None
        return cls(frame, list(named), analyses, {}, named)

    @property
    def noun(self) -> str:
        return "method" if self.formulas is None else "model"

    @cached_property
    def validations(self) -> dict[str, Validation]:
        return {name: validation(analysis) for name, analysis in self.analyses.items()}

    @property
    def description(self) -> str:
        """Of the folds."""
        return next(iter(self.validations.values())).description

    @cached_property
    def best(self) -> str:
        return min(self.validations, key=lambda name: self.validations[name].error)

    @cached_property
    def simplest(self) -> str:
        tied = self.errors[self.errors["tied"]]
        return str(tied.sort_values(["n_terms", "error"], kind="stable").index[0])

    @cached_property
    def errors(self) -> pd.DataFrame:
        best = self.validations[self.best]
        notes = dict(self.reasons)
        totals = {name: _by_part(each)[0] for name, each in self.validations.items()}
        if self.formulas is None and YARDSTICK in self.names:
            totals |= self._yardstick(notes)
        best_totals, weights = _by_part(best)
        rows = {}
        for name, own in totals.items():
            error, std_error = map(float, mean_and_error(own, weights))
            spread = float(mean_and_error(own - best_totals, weights)[1]) if name != self.best else 0.0
            if is_candidate := name in self.analyses:
                error = self.validations[name].error
                std_error = self.validations[name].std_error
            rows[name] = {
                "error": error,
                "std_error": std_error,
                "difference": error - best.error,
                "difference_se": spread,
                "r2": self.validations[name].r2 if is_candidate else 1 - error / best.baseline_error,
                "n_terms": len(self.analyses[name].fit.labels) if is_candidate else np.nan,
                "tied": is_candidate and not error - best.error > _DISTINCT * spread + 1e-10 * best.baseline_error,
            }
        table = pd.DataFrame.from_dict(rows, orient="index").reindex(self.names).rename_axis(self.noun)
        return table.assign(tied=table["tied"].eq(True), note=[notes.get(name, "") for name in self.names])

    def verdict(self) -> str:
        others = [name for name in self.errors.index[self.errors["tied"]] if name != self.best]
        if not others:
            return f"{self.best} has the least error, and every other {self.noun} is clearly worse."
        terms = counted(int(self.errors.loc[self.simplest, "n_terms"]), "term")
        return (
            f"{self.best} has the least error, but {listing(others, 14)} cannot be told apart from it. "
            f"The simplest of these is {self.simplest}, with {terms}."
        )

    def _yardstick(self, notes: dict[str, str]) -> dict[str, np.ndarray]:
        try:
            totals = boosted_losses(
                self.frame.family, self.frame.design, self.frame.rows, self.analyses["null"].scheme()
            )
        except StatselectError as error:
            notes[YARDSTICK] = str(error)
            return {}
        notes[YARDSTICK] = "Boosted trees, as a yardstick. They give no formula, so they are not ranked."
        return {YARDSTICK: totals}


def _by_part(found: Validation) -> tuple[np.ndarray, np.ndarray]:
    """Each held-out part's loss and weight, in the order of the folds."""
    scored = found._scored
    order = np.argsort(scored.folds, kind="stable")
    return scored.totals[order, HONEST], scored.weights[order]


def _on_common_folds(analysis: Analysis, frame: ModelFrame) -> Analysis:
    return replace(analysis, within_groups=frame.needs_every_group())


def _by_method(frame: ModelFrame, name: str, asked_for: bool) -> Analysis:
    design = frame.design
    if name in BENCHMARKS:
        return Analysis(Fit.given(frame, design.layout.keep if name == "null" else None))
    method = METHODS[name]
    options = options_for(name, frame.options)
    if method.exhaustive and not asked_for and len(design.term_labels) > PROVED_TERMS:
        raise StatselectError(f"Not run with more than {PROVED_TERMS} terms unless it is listed in methods.")
    if method.builds_terms and frame.data is None:
        raise StatselectError("On a Dask frame it works from a sample, so it cannot share the others' folds.")
    if (not method.refits or method.own_criterion) and options.criterion not in method.criteria:
        options = replace(options, criterion="auto")
    return Analysis.of_choice(Search.run(frame, options))


def _checked_methods(methods: Iterable[str] | str | None, options: Options) -> list[str] | None:
    if options.method != "auto":
        raise StatselectError(f"compare runs several methods. Write methods=[{options.method!r}, ...].")
    if methods is None:
        return None
    names = [methods] if isinstance(methods, str) or not isinstance(methods, Iterable) else list(methods)
    names = ["mixed" if name == "stepwise" else name for name in names]
    for name in names:
        require_one_of("Each of methods", name, [*METHODS, *BENCHMARKS, YARDSTICK])
    honoured = {option for name in names if name in METHODS for option in METHODS[name].options}
    if unused := options.changed().keys() & Options.scoped(METHOD) - honoured:
        raise StatselectError(
            f"None of these methods can honour {listing(sorted(unused))}. Remove it, or add a method."
        )
    return [name for name in dict.fromkeys(names) if name not in BENCHMARKS]


def _with_every_term(formulas: dict[str, str]) -> str:
    """One formula whose rows are those that all of them can use."""
    if len(formulas) < 2:
        raise StatselectError('To compare formulas, give at least two: {"base": "y ~ a", "controls": "y ~ a + b"}.')
    sides = {name: parse_formula(formula) for name, formula in formulas.items()}
    (first, (response, _)), *others = sides.items()
    for name, (left, _) in others:
        if canonical(left).casefold() != canonical(response).casefold():
            raise StatselectError(
                f"{first!r} models {response.text} and {name!r} models {left.text}, "
                "so neither their criteria nor their errors can be compared. Give every formula the same left side."
            )
    return f"{response.text} ~ {' + '.join(f'({right.text})' for _, right in sides.values())} + 1"
