"""The procedure that averages models by their weights of evidence."""

from dataclasses import dataclass

import numpy as np

from statselect.design.samples.cells import Sample
from statselect.methods import rivals, stepwise
from statselect.methods.candidates import Candidates
from statselect.numerics.linear_model import LinearModel
from statselect.resampling.fitted import Fitted, Procedure


@dataclass(frozen=True)
class Averaged(Fitted):
    """Its `terms` are those of any model, and its linear predictor is the weighted mean of theirs."""

    members: rivals.ModelSet
    weights: np.ndarray

    @property
    def out_of_time(self) -> bool:
        return not self.members.proved


@dataclass(frozen=True)
class Averaging(Procedure):
    """By `options.criterion`. Where rows depend on each other, the likelihood overstates by `design_effect`."""

    design_effect: float = 1.0

    def fit(self, sample: Sample, choice_only: bool = False) -> Averaged:
        candidates = Candidates(sample, self.family, self.options)
        criterion = self.options.criterion
        members = rivals.every_model(candidates)
        if members is None:
            distance = rivals.DISTANCE * self.design_effect
            members = rivals.near_the_best(candidates, criterion, stepwise.mixed(candidates), distance)
        path = members.path
        criteria = candidates.criteria
        scores = criteria.score(criterion, path.deviance, path.df)
        misfits = criteria.score(criterion, path.deviance, 0)
        weights = evidence_weights(scores - misfits + misfits / self.design_effect)
        each = path.fitted
        model = LinearModel.of(weights @ each.intercept, weights @ each.slopes, weights @ each.nuisance)
        return Averaged(candidates, np.asarray(path.models[weights > 0].any(axis=0)), model, None, members, weights)


def evidence_weights(scores: np.ndarray) -> np.ndarray:
    """Akaike's, or Schwarz's. A model that has no score has no weight."""
    weights = np.nan_to_num(np.exp((np.nanmin(scores) - scores) / 2))
    return weights / weights.sum()
