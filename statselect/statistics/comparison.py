"""Several methods on identical folds."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Generic, TypeVar

import numpy as np
import pandas as pd

from statselect.errors import StatselectError, listing, require_one_of, suggestion
from statselect.fitting.analysis import Analysis
from statselect.fitting.fit import Fit
from statselect.fitting.model_frame import ModelFrame
from statselect.fitting.search import Search
from statselect.fitting.settings import options_for
from statselect.methods.best_subset import PROVED_TERMS
from statselect.methods.catalogue import METHODS
from statselect.options import METHOD, Options
from statselect.resampling.folds import mean_and_error
from statselect.resampling.held_out import HONEST
from statselect.statistics.validation import Validation, validation

Each = TypeVar("Each")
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
    honoured = set[str]().union(*(METHODS[name].options for name in names))
    if unused := options.changed().keys() & Options.scoped(METHOD) - honoured:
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

    def __init__(self, frame: ModelFrame, methods: list[str] | None, wrap: Callable[[Analysis], Each]) -> None:
        self.frame, self.analyses, self.reasons = frame, dict[str, Analysis](), dict[str, str]()
        names = [*(METHODS if methods is None else methods), *BENCHMARKS]
        for name in names:
            try:
                self.analyses[name] = self._analysis(name, asked_for=methods is not None)
            except StatselectError as error:
                if name == "null":
                    raise
                self.reasons[name] = str(error)
        self.results = {name: wrap(analysis) for name, analysis in self.analyses.items()}
        self.table = self._table().reindex(names).rename_axis("method")
        self.table["tied"] = self.table["tied"].eq(True)
        self.table["note"] = [self.reasons.get(name, "") for name in names]
        tied = self.table[self.table["tied"]]
        self.best = str(self.table["error"].idxmin())
        self.simplest = str(tied.sort_values(["n_terms", "error"], kind="stable").index[0])

    def _analysis(self, name: str, asked_for: bool) -> Analysis:
        options, design = self.frame.options, self.frame.design
        if name in BENCHMARKS:
            return Analysis(Fit.given(self.frame, design.layout.keep if name == "null" else None))
        if METHODS[name].exhaustive and not asked_for and len(design.term_labels) > PROVED_TERMS:
            raise StatselectError(f"Not run with more than {PROVED_TERMS} terms unless it is listed in methods.")
        options = options_for(name, options)
        if not METHODS[name].refits and options.criterion not in METHODS[name].criteria:
            options = replace(options, criterion="auto")
        return Analysis.of_choice(Search.run(self.frame, options))

    def _table(self) -> pd.DataFrame:
        validations = {name: validation(analysis) for name, analysis in self.analyses.items()}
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
                "n_terms": len(self.analyses[name].fit.labels),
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
        return f"Honest error by {validation(self.analyses['null']).description}\n\n{table}\n\n{self.verdict()}{notes}"


def _paired_error(first: Validation, second: Validation) -> float:
    totals = [each._scored.totals[np.argsort(each._scored.folds, kind="stable"), HONEST] for each in (first, second)]
    weights = first._scored.weights[np.argsort(first._scored.folds, kind="stable")]
    return float(mean_and_error(totals[0] - totals[1], weights)[1])


class _NoResult(StatselectError, KeyError):
    __str__ = StatselectError.__str__
