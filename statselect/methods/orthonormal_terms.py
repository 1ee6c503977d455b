"""Recoding terms so that the length of a term's coefficients does not depend on how the term was written."""

import numpy as np
from scipy import sparse

from statselect.methods.penalised import Penalised
from statselect.numerics.blocks import Blocks
from statselect.numerics.cross_products import compress

# A combination of standardised columns with less spread than this is an alias.
_NO_SPREAD = 1e-7


def orthonormal_terms(data: Penalised) -> tuple[Blocks, sparse.csr_array]:
    """New columns in groups, one for each term, and for each column a row that combines the free ones to give it.

    A term's new columns are uncorrelated, have variance 1, and span what the term adds to its margins. The margins
    must be taken out, since how much of them an interaction holds depends on the origins and the reference levels.
    """
    layout = data.candidates.layout
    owner = layout.blocks.owner[data.free]
    counts = np.bincount(owner, minlength=len(layout.blocks))
    own_places = np.split(np.arange(len(owner)), np.cumsum(counts)[:-1])
    widths = []
    values = [np.empty(0)]
    places = [np.empty(0, dtype=np.intp)]
    lengths = [0]
    for term in np.flatnonzero(counts).tolist():
        margins = sorted(layout.margins.get(term, ()))
        used = np.concatenate([own_places[each] for each in (term, *margins)])
        block = np.ones((1, 1))
        if len(used) > 1 or margins:
            kept = layout.blocks.columns([each for each in margins if layout.keep[each]])
            root = data.correlation_root(np.append(data.free[used], kept))
            # The kept margins have no penalty, so their own coefficients make up for leaving them out here.
            block = _orthonormal(compress(root), counts[term])[:, : len(used)]
        if len(block):
            widths.append(len(block))
            values.append(block.ravel())
            places.append(np.tile(used, len(block)))
            lengths += [len(used)] * len(block)
    entries = (np.concatenate(values), np.concatenate(places), np.cumsum(lengths))
    return Blocks(np.array(widths)), sparse.csr_array(entries, shape=(sum(widths), len(owner)))


def _orthonormal(root: np.ndarray, width: int) -> np.ndarray:
    """Rows that combine the columns into an orthonormal basis of what the first `width` add to the others."""
    own, margins = root[:, :width], root[:, width:]
    shared = np.linalg.lstsq(margins, own, rcond=_NO_SPREAD)[0]
    _, spreads, axes = np.linalg.svd(own - margins @ shared, full_matrices=False)
    real = spreads > _NO_SPREAD
    combinations = axes[real] / spreads[real, None]
    return np.hstack([combinations, -combinations @ shared.T])
