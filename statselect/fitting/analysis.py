"""A fit, the search that led to it if there was one, and the statistics that have been computed of them."""

import threading
from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
import pandas as pd

from statselect.design.columns.partitions import is_dask
from statselect.design.samples.cells import Sample
from statselect.errors import StatselectError
from statselect.fitting.fit import Fit
from statselect.fitting.model_frame import ModelFrame
from statselect.fitting.search import Search
from statselect.methods.catalogue import METHODS
from statselect.methods.path import Path, Trail
from statselect.options import Options
from statselect.resampling.fitted import Fitted, GivenTerms, Procedure
from statselect.resampling.schemes import Scheme
from statselect.runtime import working

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

# Terms are built from about this many rows of a Dask frame.
_ROWS_TO_BUILD_FROM = 100_000


@dataclass(frozen=True)
class Analysis:
    fit: Fit
    search: Search | None = None
    # Whether folds are drawn within groups, where that must be the same for several models.
    within_groups: bool | None = None
    kept: dict[Hashable, Any] = field(default_factory=dict)
    lock: Any = field(default_factory=threading.RLock)

    @classmethod
    def of_given(cls, formula: str, data: Any, options: Options) -> "Analysis":
        return cls(Fit.given(ModelFrame.of(formula, data, options)))

    @classmethod
    def of_search(cls, formula: str, data: Any, options: Options) -> "Analysis":
        if options.method in METHODS and METHODS[options.method].builds_terms:
            options = replace(options, missing="impute") if options.missing == "auto" else options
            if is_dask(data):
                return cls._of_search_on_a_sample(formula, data, options)
        return cls.of_choice(Search.run(ModelFrame.of(formula, data, options), options))

    @classmethod
    def of_choice(cls, search: Search) -> "Analysis":
        return cls(Fit.chosen_by(search), search)

    @classmethod
    def _of_search_on_a_sample(cls, formula: str, data: Any, options: Options) -> "Analysis":
        share = _ROWS_TO_BUILD_FROM / max(len(data), 1)
        if share >= 1:
            return cls.of_search(formula, data.compute(), options)
        sampled = cls.of_search(formula, data.sample(frac=share, random_state=options.seed).compute(), options)
        return cls(Fit.given(ModelFrame.of(sampled.fit.formula, data, options.without(["keep"]))), sampled.search)

    def __reduce__(self) -> tuple[Any, ...]:
        return Analysis, (self.fit, self.search, self.within_groups)

    @property
    def frame(self) -> ModelFrame:
        """The frame that resampling draws from, which has every candidate."""
        return self.search.frame if self.search else self.fit.frame

    @property
    def options(self) -> Options:
        return self.search.options if self.search else self.frame.options

    @property
    def procedure(self) -> Procedure:
        """All that was learnt from the response, to be repeated on other rows."""
        return self.search.procedure if self.search else GivenTerms(self.fit.family, self.options, self.fit.terms)

    @property
    def fitted(self) -> Fitted:
        """What the procedure gave on all the rows."""
        return self.search.choice if self.search else Fitted(self.fit.candidates, self.fit.terms, self.fit.model, None)

    @cached_property
    def path(self) -> Path:
        """The search's, or one of the given model alone."""
        if self.search:
            return self.search.path
        trail = Trail()
        trail.record(self.fit.candidates.model_of(self.fit.terms))
        return trail.path()

    @property
    def row(self) -> int:
        return self.search.row if self.search else 0

    def scheme(self, cv: Any = None, groups: Any = None) -> Scheme:
        """The folds for validating this model. They are within groups only if it has each group's own level."""
        terms: np.ndarray | None = self.fit.terms if self.fit.frame is self.frame else None
        scheme = self.frame.scheme(self.options.cv if cv is None else cv, groups, terms)
        imposed = self.within_groups is not None and groups is None
        return replace(scheme, within_groups=bool(self.within_groups)) if imposed else scheme

    def sample(self, scheme: Scheme, fine: bool = False) -> Sample:
        return self.search.sample(scheme, fine) if self.search else self.frame.sample(scheme, fine=fine)

    def working(self) -> AbstractContextManager[None]:
        return working(self.options.n_jobs, self.options.progress)


def kept(
    compute: Callable[Concatenate[Analysis, Arguments], Value],
) -> Callable[Concatenate[Analysis, Arguments], Value]:
    """Compute a statistic once for each analysis and arguments. A failure, which can be slow, is kept too."""

    @wraps(compute)
    def once(analysis: Analysis, /, *arguments: Arguments.args, **named: Arguments.kwargs) -> Value:
        key = (compute, arguments, tuple(named.items()))
        with analysis.lock:
            if key not in analysis.kept:
                try:
                    with analysis.working():
                        analysis.kept[key] = compute(analysis, *arguments, **named)
                except StatselectError as error:
                    analysis.kept[key] = error.with_traceback(None)
        value = analysis.kept[key]
        if isinstance(value, StatselectError):
            raise type(value)(*value.args)
        return value.copy() if isinstance(value, pd.DataFrame | pd.Series) else value

    return once
