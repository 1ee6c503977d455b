"""Several methods on identical folds."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Generic, TypeVar

import numpy as np
import pandas as pd

from statselect.errors import StatselectError, listing, require_one_of, suggestion
from statselect.fitting.search import ModelFrame, Search
from statselect.methods.best_subset import PROVED_TERMS
from statselect.methods.catalogue import FIXED, METHODS, PARTICULAR_OPTIONS
from statselect.options import CV_CRITERIA, Options
from statselect.resampling.folds import mean_and_error
from statselect.resampling.held_out import HONEST
from statselect.statistics.alternatives import options_for
from statselect.statistics.analysis import Result
from statselect.statistics.validation import Validation

Each = TypeVar("Each", bound=Result)
BENCHMARKS = ("null", "full")
# A method within this many standard errors of the best cannot be told apart from it.
_DISTINCT = 2


def checked_methods(methods: Iterable[str] | str | None, options: Options) -> list[str] | None:
    if options.method != "auto":
        raise StatselectError(f"compare runs several methods. Write methods=[{options.method!r}, ...].")
    if methods is None:
        return None
    names = [methods] if isinstance(methods, str) or not isinstance(methods, Iterable) else list(methods)
    for name in names:
        require_one_of("Each of methods", name, [*METHODS, *BENCHMARKS])
    names = [name for name in dict.fromkeys(names) if name in METHODS]
    honoured = {"family", "cov_type"}.union(*(METHODS[name].options for name in names))
    if unused := options.changed().keys() & PARTICULAR_OPTIONS - honoured:
        raise StatselectError(
            f"None of these methods can honour {listing(sorted(unused))}. Remove it, or add a method."
        )
    return names


class Contest(Mapping[str, Each], Generic[Each]):
    """Each method's result by name, and a `table` of their honest errors.

    `difference` is from the method with the least error, paired by fold. `tied` marks the methods within two of its
    standard errors, and `simplest` names the one of those with the fewest terms. A method that does not apply has
    the reason in `note`.
    """

    def __init__(self, study: ModelFrame, methods: list[str] | None, wrap: Callable[[Search], Each]) -> None:
        self.study, self.results, self.reasons = study, dict[str, Each](), dict[str, str]()
        names = [*(METHODS if methods is None else methods), *BENCHMARKS]
        for name in names:
            try:
                self.results[name] = wrap(self._search(name, asked_for=methods is not None))
            except StatselectError as error:
                if name == "null":
                    raise
                self.reasons[name] = str(error)
        self.table = self._table().reindex(names).rename_axis("method")
        self.table["tied"] = self.table["tied"].eq(True)
        self.table["note"] = [self.reasons.get(name, "") for name in names]
        tied = self.table[self.table["tied"]]
        self.best = str(self.table["error"].idxmin())
        self.simplest = str(tied.sort_values(["n_terms", "error"], kind="stable").index[0])

    def _search(self, name: str, asked_for: bool) -> Search:
        options, design = self.study.options, self.study.design
        if name in BENCHMARKS:
            plain = {
                each: getattr(Options, each) for each in {"criterion", *PARTICULAR_OPTIONS} - {"family", "cov_type"}
            }
            terms = design.layout.keep if name == "null" else None
            return Search.run(self.study, replace(options, method=FIXED, **plain), terms)
        if name == "best_subset" and not asked_for and len(design.term_labels) > PROVED_TERMS:
            raise StatselectError(f"Not run with more than {PROVED_TERMS} terms unless it is listed in methods.")
        options = options_for(name, options)
        if not METHODS[name].subset and options.criterion not in CV_CRITERIA:
            options = replace(options, criterion="auto")
        return Search.run(self.study, options)

    def _table(self) -> pd.DataFrame:
        validations = {name: result.validate() for name, result in self.results.items()}
        best = min(validations.values(), key=lambda each: each.error)
        rows = {}
        for name, each in validations.items():
            spread = 0.0 if each is best else _paired_error(each, best)
            difference = each.error - best.error
            rows[name] = {
                "error": each.error,
                "std_error": each.std_error,
                "difference": difference,
                "difference_se": spread,
                "r2": each.r2,
                "n_terms": len(self.results[name].terms),
                "tied": not difference > _DISTINCT * spread + 1e-10 * best.baseline_error,
            }
        return pd.DataFrame.from_dict(rows, orient="index")

    def __getitem__(self, name: str) -> Each:
        if name not in self.results:
            reason = self.reasons.get(name) or f"The methods are {listing(self.results, 14)}.{suggestion(name, self)}"
            raise _NoResult(f"There is no result for {name!r}. {reason}")
        return self.results[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def verdict(self) -> str:
        others = [name for name in self.table.index[self.table["tied"]] if name != self.best]
        if not others:
            return f"{self.best} has the least error, and every other method is clearly worse."
        terms = int(self.table.loc[self.simplest, "n_terms"])
        return (
            f"{self.best} has the least error, but {listing(others, 14)} cannot be told apart from it. "
            f"The simplest of these is {self.simplest}, with {terms:,} term{'' if terms == 1 else 's'}."
        )

    def __repr__(self) -> str:
        shown = self.table.loc[list(self.results)].drop(columns="note").sort_values("error", kind="stable")
        table = shown.astype({"n_terms": int}).rename_axis(None).to_string(float_format="{:.5g}".format)
        notes = "".join(f"\n- {name}: {reason}" for name, reason in self.reasons.items())
        return f"Honest error by {self['null'].validate().description}\n\n{table}\n\n{self.verdict()}{notes}"


def _paired_error(first: Validation, second: Validation) -> float:
    totals = [each.scored.totals[np.argsort(each.scored.folds, kind="stable"), HONEST] for each in (first, second)]
    weights = first.scored.weights[np.argsort(first.scored.folds, kind="stable")]
    return float(mean_and_error(totals[0] - totals[1], weights)[1])


class _NoResult(StatselectError, KeyError):
    __str__ = StatselectError.__str__
