"""A search that has been run on all the rows."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from statselect.design.design import Design
from statselect.design.samples.cells import Sample
from statselect.errors import StatselectError
from statselect.fitting import settings
from statselect.fitting.model_frame import ModelFrame
from statselect.methods.candidates import Candidates
from statselect.methods.catalogue import METHODS, Method
from statselect.methods.path import Path
from statselect.options import Options
from statselect.resampling.schemes import Scheme
from statselect.resampling.searching import Choice, Searching, Tuning

_FOR_RESAMPLES = 2


@dataclass(frozen=True)
class Search:
    frame: ModelFrame
    procedure: Searching
    choice: Choice

    @classmethod
    def run(cls, frame: ModelFrame, options: Options) -> "Search":
        """An exact search that "auto" took gives way to a mixed one unless its proof is cheap."""
        work = settings.work_allowed(options)
        search = cls.run_within(frame, options, work)
        if not search.method.exhaustive or np.isinf(work):
            return search
        if not search.choice.proved:
            return cls.run(frame, replace(options, method="mixed"))
        # Fewer rows make a proof harder, so each resample is allowed more; but never the whole time limit.
        method = _within(search.method, _FOR_RESAMPLES * work)
        return replace(search, procedure=replace(search.procedure, method=method))

    @classmethod
    def run_within(cls, frame: ModelFrame, options: Options, work: float, choice_only: bool = False) -> "Search":
        """An exact search stops after this much work, proved or not."""
        options = settings.settled(options, frame)
        method = _within(METHODS[options.method], work)
        design = frame.design
        start = None
        if not isinstance(options.start, str):
            start = design.layout.with_margins(design.find_term(text, "start names") for text in options.start)
        procedure = Searching(frame.family, options, method, frame.scheme(options.cv), start)
        sample = _sample(frame, procedure, procedure.scheme if procedure.tunes else None)
        candidates = procedure.candidates(sample, choice_only)
        if not method.builds_terms:
            settings.check_room(candidates, design)
        return cls(frame, procedure, procedure.search(candidates))

    @cached_property
    def design(self) -> Design:
        """The design that names the path's terms and columns."""
        built = self.path.built
        return self.frame.design if built is None else built.in_place_of(self.frame.design)

    @property
    def options(self) -> Options:
        """With the method and the criterion that steered the search, in place of "auto"."""
        return self.procedure.options

    @property
    def method(self) -> Method:
        return self.procedure.method

    @property
    def criterion(self) -> str:
        """The rule that made the choice."""
        return self.procedure.criterion

    @property
    def by_hand(self) -> bool:
        return self.procedure.size is not None

    @property
    def candidates(self) -> Candidates:
        return self.choice.candidates

    @property
    def path(self) -> Path:
        return self.choice.path

    @property
    def row(self) -> int:
        return self.choice.row

    @property
    def terms(self) -> np.ndarray:
        return self.choice.terms

    @property
    def tuning(self) -> Tuning | None:
        return self.choice.tuning

    @property
    def optimal(self) -> bool | None:
        """For an exact search, whether the choice is proved. A row that was picked by hand needs a proof of its own."""
        if self.path.proof is None:
            return None
        return bool(self.path.proof.proved[self.row]) if self.by_hand else self.choice.proved

    def sample(self, scheme: Scheme, fine: bool = False) -> Sample:
        """The rows in the form in which this search can be repeated on these folds."""
        return _sample(self.frame, self.procedure, scheme, fine)

    def by_criterion(self, criterion: str) -> "Search":
        """The same path under another rule. An exact search runs again if it has not proved every size."""
        options = replace(self.options, criterion=criterion)
        settings.check_criterion(options, self.frame.family)
        if criterion == "pvalue" and self.options.criterion != "pvalue" and self.method.goes_both_ways:
            raise StatselectError('A mixed search must be steered by its tests. Run select with criterion="pvalue".')
        settings.check_room(replace(self.candidates, options=options), self.design)
        procedure = replace(self.procedure, rule=criterion, size=None)
        if self.path.proof is not None:
            if not self.path.proof.proved.all():
                return Search.run(self.frame, options)
            procedure = replace(procedure, options=options)
        tuning = self.tuning
        if procedure.tunes and tuning is None:
            tuning = procedure.tune(self.sample(procedure.scheme), self.path)
        return Search(self.frame, procedure, procedure.choose(self.candidates, self.path, tuning))

    def by_row(self, row: int) -> "Search":
        """One model of the path. Resampling then takes the model of that size in each training set."""
        procedure = replace(self.procedure, size=float(self.path.size[row]))
        return Search(self.frame, procedure, procedure.choose(self.candidates, self.path, self.tuning, row))


def _within(method: Method, work: float) -> Method:
    run: Any = method.run
    return replace(method, run=partial(run, work=work)) if method.exhaustive else method


def _sample(frame: ModelFrame, procedure: Searching, scheme: Scheme | None, fine: bool = False) -> Sample:
    if procedure.method.builds_terms:
        return frame.rows
    nested = scheme is not procedure.scheme or fine
    return frame.sample(scheme, procedure.scheme if procedure.tunes and nested else None, fine)
