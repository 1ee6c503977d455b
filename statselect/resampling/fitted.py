"""All that resampling knows: a procedure fits a sample, and what it gives predicts and has a loss."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from statselect.design.samples.built import BuiltTerms
from statselect.design.samples.cells import Sample
from statselect.design.samples.rows import RowSample
from statselect.families.base import Family
from statselect.methods.candidates import Candidates
from statselect.numerics.linear_model import LinearModel
from statselect.options import Options


@dataclass(frozen=True)
class Fitted:
    """A model of the `terms` that a mask marks, among `candidates`. Those are `built` if the procedure made its own."""

    candidates: Candidates
    terms: np.ndarray
    model: LinearModel
    built: BuiltTerms | None

    @property
    def out_of_time(self) -> bool:
        """Whether a time limit left part of the work undone."""
        return False

    def along(self, sizes: np.ndarray) -> LinearModel:
        """The batch of models that the procedure would have given at these sizes."""
        return LinearModel.stacked([self.model] * len(sizes))

    def as_if_given(self, final: "Settled", training: Sample) -> "Fitted":
        """What these rows give if the choices that were made on all the rows are taken as fixed in advance."""
        return self

    def settled(self) -> "Settled":
        return Settled(self.terms, self.built)

    def seen(self, sample: Any) -> Any:
        """Other rows, with the design that this model has."""
        training: Any = self.candidates.sample
        return sample if self.built is None else replace(self.built.on(sample), training=training)

    def losses(self, held_out: Sample, models: LinearModel | None = None) -> np.ndarray:
        """The weighted deviance of the model, or of each of a batch that has its design."""
        batch = LinearModel.stacked([self.model]) if models is None else models
        return self.candidates.family.losses(self.seen(held_out), batch)

    def predictor(self, rows: RowSample) -> np.ndarray:
        return self.seen(rows).predictor(self.model)


@dataclass(frozen=True)
class Settled:
    """What a procedure chose, apart from the rows that it chose from."""

    terms: np.ndarray
    built: BuiltTerms | None
    # The place on a path of penalties or components, for a model that is not an ordinary fit of its terms.
    size: float | None = None


@dataclass(frozen=True)
class Procedure(ABC):
    """Everything that is learnt from the response."""

    family: Family
    options: Options

    @abstractmethod
    def fit(self, sample: Sample, choice_only: bool = False) -> Fitted:
        """Run on a training set. `choice_only` says that nobody will ask for its models of other sizes."""

    def sharing_time(self, repetitions: int) -> Self:
        return replace(self, options=replace(self.options, time_limit=self.options.time_limit / repetitions))


@dataclass(frozen=True)
class GivenTerms(Procedure):
    terms: np.ndarray

    def fit(self, sample: Sample, choice_only: bool = False) -> Fitted:
        return fit_terms(Candidates(sample, self.family, self.options), self.terms)


def fit_terms(candidates: Candidates, terms: np.ndarray, built: BuiltTerms | None = None) -> Fitted:
    return Fitted(candidates, terms, candidates.model_of(terms).fitted(), built)
