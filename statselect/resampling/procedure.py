"""Everything that is learnt from the response: the search, and the choice of one of its models."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from statselect.design.samples.cells import Sample
from statselect.design.samples.rows import RowSample
from statselect.families.base import Family
from statselect.methods import rules
from statselect.methods.candidates import Candidates
from statselect.methods.catalogue import FIXED, Method, method_named
from statselect.methods.path import Path
from statselect.options import CV_CRITERIA, Options
from statselect.resampling.folds import Folds, losses, mean_and_error, total_weight
from statselect.resampling.loop import repeat
from statselect.resampling.schemes import Scheme


@dataclass(frozen=True)
class Tuning:
    """The held-out error at the size of each model of a path."""

    errors: np.ndarray
    std_errors: np.ndarray
    description: str
    proved: bool


@dataclass(frozen=True)
class Outcome:
    candidates: Candidates
    path: Path
    row: int
    tuning: Tuning | None

    @property
    def terms(self) -> np.ndarray:
        return self.path.models[self.row]

    @property
    def proved(self) -> bool:
        """False only where a best subset search ran out of time."""
        return not self.path.findings.get("gap") and (self.tuning is None or self.tuning.proved)

    @property
    def out_of_time(self) -> bool:
        """Whether best subset left anything undone, if only the sizes that it did not choose."""
        return bool(self.path.findings.get("cut_short")) or not self.proved


@dataclass(frozen=True)
class Procedure:
    family: Family
    options: Options
    scheme: Scheme
    start: np.ndarray | None = None
    # What `choose` asked for: a criterion other than the one that steered the search, or a size.
    rule: str | None = None
    size: float | None = None

    @property
    def criterion(self) -> str:
        return self.rule or self.options.criterion

    @property
    def tunes(self) -> bool:
        return self.criterion in CV_CRITERIA and self.size is None

    @property
    def method(self) -> Method:
        return method_named(self.options.method)

    def candidates(self, sample: Sample) -> Candidates:
        sizes = None if self.size is None or not self.method.subset else np.array([self.size])
        return Candidates(sample, self.family, self.options, self.start, sizes)

    def with_options(self, **changes: object) -> "Procedure":
        return replace(self, options=replace(self.options, **changes))  # type: ignore[arg-type]

    def sharing_time(self, repetitions: int) -> "Procedure":
        return self.with_options(time_limit=self.options.time_limit / repetitions)

    def run(self, candidates: Candidates, nested: bool = False) -> Outcome:
        return self.choose(candidates, self.method.run(candidates), None, nested)

    def choose(self, candidates: Candidates, path: Path, tuning: Tuning | None, nested: bool = False) -> Outcome:
        criterion = self.criterion
        if self.options.method == FIXED or self.size is not None:
            row = int(path.rows_at(np.array([self.size or 0]))[0])
        elif criterion in CV_CRITERIA:
            tuning = tuning or self.tune(candidates.sample, path, nested)
            row = rules.by_error(candidates, path, tuning.errors, tuning.std_errors if criterion == "cv_1se" else None)
        elif criterion == "pvalue":
            row = len(path) - 1 if self.options.method == "mixed" else rules.by_tests(candidates, path)
        else:
            row = rules.by_information(candidates, path, criterion)
        return Outcome(candidates, path, row, tuning)

    def tune(self, sample: Sample, path: Path, nested: bool = False) -> Tuning:
        """Repeat the search in each fold, and score its model of each size on the rows held out."""
        folds = self.scheme.folds(sample.for_resampling() if isinstance(sample, RowSample) else sample, nested)
        procedure = self.sharing_time(len(folds)) if path.findings.get("gap") else self
        results = repeat(partial(procedure._tune_fold, folds, path.size), range(len(folds)), "Cross-validating")
        totals, weights, proved = zip(*results, strict=True)
        errors = mean_and_error(np.concatenate(totals), np.concatenate(weights))
        return Tuning(*errors, self.scheme.describe(len(folds)), all(proved))

    def _tune_fold(self, folds: Folds, sizes: np.ndarray, fold: int) -> tuple[np.ndarray, np.ndarray, bool]:
        training, held_out = folds.split(fold, self.family.least_squares)
        path = self.method.run(replace(self.candidates(training), sizes=sizes))
        parts, models = folds.parts(held_out), path.coefficients_at(sizes)
        totals = np.array([losses(self.family, part, *models) for part in parts])
        return totals, np.array(list(map(total_weight, parts))), not path.findings.get("gap")
