"""What turns a Cox model's relative hazards into survival curves."""

from dataclasses import dataclass, replace
from math import isfinite
from numbers import Real
from typing import Any

import numpy as np

from statselect.design.new_rows import NewRows
from statselect.design.rows.coder import stratum_codes
from statselect.design.terms.encoder import Encoder, LevelSet
from statselect.errors import StatselectError, listing
from statselect.fitting.fit import Fit
from statselect.formula.terms import Expression
from statselect.numerics.survival import Baseline


@dataclass(frozen=True)
class Survival:
    baseline: Baseline
    # Each expression inside strata(), with its levels.
    strata: dict[Expression, LevelSet]
    # The codes of the combinations of those levels that had rows.
    fitted: np.ndarray

    @classmethod
    def of(cls, fit: Fit) -> "Survival | None":
        if (baseline := fit.family.baseline(fit.rows, fit.model)) is None:
            return None
        strata = dict(zip(fit.design.formula.strata, map(LevelSet, fit.design.strata), strict=True))
        return cls(baseline, strata, np.unique(fit.rows.extras.get("strata", 0)))

    def with_strata(self, encoder: Encoder) -> Encoder:
        """An encoder that also reads the strata, as its last expressions."""
        level_sets = dict(enumerate(self.strata.values(), len(encoder.expressions)))
        expressions = [*encoder.expressions, *self.strata]
        return replace(encoder, expressions=expressions, level_sets=encoder.level_sets | level_sets)

    def curves(self, rows: NewRows, predictor: np.ndarray, times: np.ndarray) -> np.ndarray:
        """The chance of outliving each time, for rows that were read `with_strata`."""
        codes = np.zeros(len(predictor), dtype=np.intp)
        if self.strata:
            codes = stratum_codes(rows.vectors[-len(self.strata) :], [each.labels for each in self.strata.values()])
            names = listing(expression.label for expression in self.strata)
            rows.fail(~np.isin(codes, self.fitted), f"this combination of {names} was not fitted")
        return self.baseline.survival(np.where(rows.failed, np.nan, predictor), codes, times)


def checked_times(times: Any) -> list[Any]:
    listed = np.ravel(np.asarray(times, dtype=object)).tolist()
    if not listed or not all(isinstance(time, Real) and isfinite(time) for time in listed):
        raise StatselectError(f"times must be one or more finite numbers, such as [365, 730]; got {times!r:.80}.")
    return listed
