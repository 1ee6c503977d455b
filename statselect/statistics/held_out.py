"""Every held-out prediction, and how uncertain a figure is that was computed from them."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
from scipy import special

from statselect.design.samples.cells import row_sample
from statselect.design.samples.rows import RowSample
from statselect.families.base import Family
from statselect.fitting.model_frame import ModelFrame
from statselect.formula.logs import Logarithm
from statselect.resampling.held_out import Predicted, Scored

# Rows in time order are cut into this many stretches, which are taken to be independent.
_STRETCHES = 12


@dataclass(frozen=True)
class HeldOut:
    """The predictions, with the `sample` that their positions refer to. Trials are split by their outcome."""

    frame: ModelFrame
    sample: RowSample
    predicted: Predicted
    # Whether `sample` is a test frame, whose rows are all shown even if they could not be scored.
    is_test: bool

    @classmethod
    def of(cls, frame: ModelFrame, scored: Scored, test: RowSample | None) -> "HeldOut":
        sample = frame.rows if test is None else test
        parts = []
        for each in scored.predicted:
            if not isinstance(each, Predicted):
                fold, cells, model = each
                if sample.rows.ranks is None:
                    sample = row_sample(frame.design, frame.options.seed, ranked=True)
                rows = cells.rows_in(sample)
                each = Predicted.of(fold, rows, rows.predictor(model))
            parts += _by_outcome(each) if frame.family.has_events and (each.y % 1).any() else [each]
        joined = [np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(Predicted)]
        weighty = Predicted(*joined).weights > 0
        return cls(frame, sample, Predicted(*(each[weighty] for each in joined)), test is not None)

    @property
    def family(self) -> Family:
        return self.frame.family

    @cached_property
    def rows(self) -> RowSample:
        """A row for each prediction."""
        predicted = self.predicted
        return replace(self.sample, positions=predicted.positions, own_weights=predicted.weights, own_y=predicted.y)

    @cached_property
    def means(self) -> np.ndarray:
        return self.family.mean(self.predicted.predictor)

    @cached_property
    def cases(self) -> np.ndarray:
        """What each prediction stands for."""
        return self.rows.case_weights

    @cached_property
    def repeats(self) -> float:
        """How often each case was held out."""
        rows = self.sample.rows
        positions = np.unique(self.predicted.positions)
        once = len(positions) if rows.weights is None else rows.weights[positions].sum()
        return max(float(self.predicted.weights.sum() / once), 1.0)

    @cached_property
    def folds(self) -> np.ndarray:
        return np.unique(self.predicted.folds, return_inverse=True)[1]

    def in_own_units(self, values: np.ndarray) -> np.ndarray:
        """With a log response undone."""
        logarithm = Logarithm.of(self.frame.design.formula.response.node)
        return values if logarithm is None else logarithm.undo(values)

    def reach(self, influence: np.ndarray) -> float:
        """Half the width of the 95% interval of a figure whose error is the sum of each prediction's `influence`."""
        units, copies = self._units
        count = copies.sum()
        if count < 2:
            return np.nan
        # A log link can predict vast values for a held-out row, and the interval is then infinite.
        with np.errstate(over="ignore"):
            variance = (np.bincount(units, influence) ** 2 / copies).sum() * count / (count - 1)
        return float(special.stdtrit(count - 1, 0.975) * np.sqrt(variance))

    @cached_property
    def _units(self) -> tuple[np.ndarray, np.ndarray]:
        """The independent unit of each prediction, and the identical cases that each unit stands for."""
        rows = self.sample.rows
        positions = self.predicted.positions
        if rows.times is not None:
            periods = np.unique(rows.times[positions], return_inverse=True)[1]
            keys = periods * _STRETCHES // (periods.max() + 1)
        elif rows.groups is not None:
            keys = rows.groups[positions]
        elif self.sample.counts is not None:
            units = np.unique(2 * positions + (self.predicted.y > 0), return_inverse=True)[1]
            return units, np.bincount(units, self.cases) / self.repeats
        else:
            keys = positions
        distinct, units = np.unique(keys, return_inverse=True)
        return units, np.ones(len(distinct))


def _by_outcome(trials: Predicted) -> list[Predicted]:
    shares = {0.0: 1 - trials.y, 1.0: trials.y}
    return [replace(trials, y=np.full(len(share), y), weights=trials.weights * share) for y, share in shares.items()]
