"""The procedure that searches: a method's path, and the choice of one of its models."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from statselect.design.samples.cells import Sample
from statselect.design.samples.rows import RowSample
from statselect.methods import rules
from statselect.methods.candidates import Candidates
from statselect.methods.catalogue import Method
from statselect.methods.path import Path
from statselect.numerics.linear_model import LinearModel
from statselect.options import CV_CRITERIA
from statselect.resampling.fitted import Fitted, Procedure, Settled, fit_terms
from statselect.resampling.folds import Folds, mean_and_error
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
class Choice(Fitted):
    """The model at one `row` of a path."""

    path: Path
    row: int
    tuning: Tuning | None
    refitted: bool

    @property
    def proved(self) -> bool:
        """False only where an exact search ran out of time."""
        return not _has_gap(self.path) and (self.tuning is None or self.tuning.proved)

    @property
    def out_of_time(self) -> bool:
        """Whether an exact search left anything undone, if only the sizes that it did not choose."""
        return not self.proved or (self.path.proof is not None and self.path.proof.cut_short)

    def along(self, sizes: np.ndarray) -> LinearModel:
        return self.path.at(sizes)

    def settled(self) -> Settled:
        return Settled(self.terms, self.built, None if self.refitted else float(self.path.size[self.row]))

    def as_if_given(self, final: Settled, training: Sample) -> Fitted:
        if final.size is not None:
            return replace(self, model=self.path.at(np.array([final.size]))[0])
        if final.built is None:
            return fit_terms(self.candidates, final.terms)
        assert isinstance(training, RowSample)
        return fit_terms(replace(self.candidates, sample=final.built.on(training)), final.terms, final.built)


@dataclass(frozen=True)
class Searching(Procedure):
    """`options` names the criterion itself, never "auto"."""

    method: Method
    scheme: Scheme
    # The terms that a mixed search starts from, if they are listed.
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

    def candidates(self, sample: Sample, choice_only: bool = False) -> Candidates:
        candidates = Candidates(sample, self.family, self.options, self.start)
        if self.size is not None:
            return replace(candidates, wanted="every_size")
        return replace(candidates, wanted="choice") if choice_only else candidates

    def fit(self, sample: Sample, choice_only: bool = False) -> Choice:
        return self.search(self.candidates(sample, choice_only), nested=True)

    def search(self, candidates: Candidates, nested: bool = False) -> Choice:
        """`nested` marks a training set, whose own folds may need another form."""
        path = self.method.run(candidates)
        tuning = self.tune(candidates.sample, path, nested) if self.tunes else None
        return self.choose(_with_built_terms(candidates, path), path, tuning)

    def choose(self, candidates: Candidates, path: Path, tuning: Tuning | None, row: int | None = None) -> Choice:
        row = self._row(candidates, path, tuning) if row is None else row
        return Choice(
            candidates, path.models[row].copy(), path.fitted[row], path.built, path, row, tuning, self.method.refits
        )

    def _row(self, candidates: Candidates, path: Path, tuning: Tuning | None) -> int:
        if self.size is not None:
            return int(path.rows_at(np.array([self.size]))[0])
        if self.criterion in CV_CRITERIA:
            assert tuning is not None
            margins = tuning.std_errors if self.criterion == "cv_1se" else None
            return rules.by_error(candidates, path, tuning.errors, margins)
        if path.own_choice is not None and self.criterion == self.options.criterion:
            return path.own_choice
        if self.criterion == "pvalue":
            return rules.by_tests(candidates, path)
        return rules.by_information(candidates, path, self.criterion)

    def tune(self, sample: Sample, path: Path, nested: bool = False) -> Tuning:
        """Repeat the search in each fold, and score its model of each size on the rows held out."""
        folds = self.scheme.folds(sample.for_resampling() if isinstance(sample, RowSample) else sample, nested)
        procedure = self.sharing_time(len(folds)) if _has_gap(path) else self
        cramped = self.method.steps and not self.method.builds_terms and not self.candidates(sample).full_model_fits
        tune_fold = partial(procedure._tune_fold, folds, path.size, cramped)
        results = repeat(tune_fold, range(len(folds)), "Cross-validating", folds.reads_dask)
        totals, weights, proved = zip(*results, strict=True)
        errors = mean_and_error(np.concatenate(totals), np.concatenate(weights), folds.stands_for)
        return Tuning(*errors, self.scheme.describe(len(folds)), all(proved))

    def _tune_fold(
        self, folds: Folds, sizes: np.ndarray, cramped: bool, fold: int
    ) -> tuple[np.ndarray, np.ndarray, bool]:
        training, parts = folds.split(fold)
        candidates = replace(self.candidates(training), wanted="every_size", grid=sizes, cramped=cramped)
        path = self.method.run(candidates)
        every_size = Fitted(_with_built_terms(candidates, path), path.models[0], path.at(sizes), path.built)
        totals = np.array([every_size.losses(part) for part in parts])
        return totals, np.array([part.total_weight for part in parts]), not _has_gap(path)


def _has_gap(path: Path) -> bool:
    return path.proof is not None and path.proof.gap > 0


def _with_built_terms(candidates: Candidates, path: Path) -> Candidates:
    if path.built is None:
        return candidates
    assert isinstance(candidates.sample, RowSample)
    return replace(candidates, sample=path.built.on(candidates.sample))
