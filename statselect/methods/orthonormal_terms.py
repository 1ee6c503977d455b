"""Recoding terms so that the length of a term's coefficients does not depend on how the term was written.

A term's new columns are uncorrelated, have variance 1, and span what the term adds to its margins. The margins must be
taken out, since how much of them an interaction holds depends on the origins and the reference levels.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statselect.methods.penalised import Penalised
from statselect.numerics.blocks import Blocks
from statselect.numerics.cross_products import compress

# A combination of standardised columns with less spread than this is an alias.
_NO_SPREAD = 1e-7


@dataclass(frozen=True)
class OrthonormalTerms:
    data: Penalised
    # For each term: the positions of some free columns, and for each new column a row that combines them to give it.
    recodings: list[tuple[np.ndarray, np.ndarray]]

    @classmethod
    def of(cls, data: Penalised) -> "OrthonormalTerms":
        layout = data.candidates.layout
        counts = np.bincount(layout.blocks.owner[data.free], minlength=len(layout.blocks))
        positions = np.split(np.arange(len(data.free)), np.cumsum(counts)[:-1])
        recodings = []
        for term in np.flatnonzero(counts).tolist():
            margins = sorted(layout.margins.get(term, ()))
            used = np.concatenate([positions[each] for each in (term, *margins)])
            combinations = np.ones((1, 1))
            if len(used) > 1 or margins:
                kept = layout.blocks.columns([each for each in margins if layout.keep[each]])
                root = data.correlation_root(np.append(data.free[used], kept))
                # The kept margins have no penalty, so their own coefficients make up for leaving them out here.
                combinations = _orthonormal(compress(root), counts[term])[:, : len(used)]
            if len(combinations):
                recodings.append((used, combinations))
        return cls(data, recodings)

    @cached_property
    def groups(self) -> Blocks:
        return Blocks(np.array([len(combinations) for _, combinations in self.recodings]))

    def columns(self) -> np.ndarray:
        """A row for each new column."""
        free = self.data.columns
        return np.vstack([free[:0], *(combinations @ free[used] for used, combinations in self.recodings)])

    def decoded(self, betas: np.ndarray) -> np.ndarray:
        """From rows of coefficients of the new columns, those of the free columns."""
        decoded = np.zeros((len(betas), len(self.data.free)))
        for start, (used, combinations) in zip(self.groups.starts, self.recodings, strict=False):
            decoded[:, used] += betas[:, start : start + len(combinations)] @ combinations
        return decoded


def _orthonormal(root: np.ndarray, width: int) -> np.ndarray:
    """Rows that combine the columns into an orthonormal basis of what the first `width` add to the others."""
    own = root[:, :width]
    margins = root[:, width:]
    shared = np.linalg.lstsq(margins, own, rcond=_NO_SPREAD)[0]
    _, spreads, axes = np.linalg.svd(own - margins @ shared, full_matrices=False)
    real = spreads > _NO_SPREAD
    combinations = axes[real] / spreads[real, None]
    return np.hstack([combinations, -combinations @ shared.T])
