"""Every admissible least-squares model at once, where there are few enough."""

import numpy as np

from statselect.methods.candidates import Candidates
from statselect.methods.path import Path
from statselect.numerics.all_subsets import all_subsets
from statselect.numerics.linear_model import LinearModel


def swept_models(candidates: Candidates, most_values: int) -> tuple[Path, np.ndarray] | None:
    """The models, and the diagonal of each one's (X'WX)⁻¹. None if that takes more values, or would be inexact."""
    layout = candidates.layout
    free = int(np.count_nonzero(~layout.keep))
    if free > 30 or not candidates.family.from_cross_products or not candidates.full_model_fits:
        return None
    values = 2**free * candidates.columns * int(layout.blocks.widths.max(initial=1)) + candidates.columns**3
    if values > most_values:
        return None
    order = layout.in_order(candidates.every_term)
    columns = layout.blocks.columns(order)
    needs = np.zeros((len(order), len(order)), dtype=bool)
    needs[layout.pairs] = True
    products = candidates.sample.cross_products.about(layout.intercept).take(columns)
    found = all_subsets(
        products, layout.intercept, layout.blocks.widths[order], needs[order][:, order], layout.keep[order]
    )
    # Squaring the columns can make a nearly aliased one look wholly so.
    if found is None or found.df.max() != candidates.full.df:
        return None
    rows = np.flatnonzero(found.models.sum(axis=1) <= candidates.max_terms)
    models = found.models[rows][:, np.argsort(order)]
    back = np.append(0, 1 + np.argsort(columns))
    coefficients = found.coefficients[rows][:, back]
    fitted = LinearModel.of(coefficients[:, 0], coefficients[:, 1:])
    return Path(models, fitted, found.df[rows], found.rss[rows], models.sum(axis=1)), found.inverses[rows][:, back]
