"""A fit's terms as patsy describes a design, which is how statsmodels knows them. Our encoder does the evaluating."""

from collections import OrderedDict
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from statselect.design.new_rows import NewRows
from statselect.design.terms.encoder import Encoder, Fills
from statselect.design.terms.products import Piece
from statselect.errors import StatselectError
from statselect.fitting.fit import Fit
from statselect.formula.values import Levels, as_numbers


@dataclass(frozen=True, eq=False)
class _Factor:
    """A patsy factor: the encoder's only expression or, given `columns`, those design columns of its only term."""

    label: str
    encoder: Encoder
    fills: Fills | None
    columns: np.ndarray | None = None
    width: int = 1
    origin = None

    def name(self) -> str:
        return self.label

    def eval(self, state: Any, data: Any) -> Any:
        rows = NewRows.read(data, self.encoder, [], self.fills)
        if rows.failed.any() and not rows.index.is_unique:
            raise StatselectError("statsmodels would misplace the rows that cannot be scored, as the index repeats.")
        vector = rows.vectors[0]
        if self.columns is not None:
            block = np.empty((self.width, len(rows.index)))
            self.encoder.fill(rows.vectors, slice(None), block)
            vector = block[self.columns].T
        if isinstance(vector, Levels):
            return pd.Series(
                pd.Categorical.from_codes(np.where(rows.failed, -1, vector.codes), vector.labels), rows.index
            )
        return pd.DataFrame(np.where(rows.failed, np.nan, vector.T).T, rows.index)


def design_info(fit: Fit) -> Any:
    import patsy

    design = fit.design
    blocks = fit.design.layout.blocks
    imputing = fit.frame.options.missing == "impute"
    fills = (
        fit.rows.typical_values(design.encoder.only(np.flatnonzero(fit.terms).tolist()).numeric_columns)
        if imputing
        else None
    )
    factors: dict[int, Any] = {}
    codings: dict[Any, list[Any]] = OrderedDict()
    infos = {}
    if 0 in fit.coefficient_order:
        codings[patsy.INTERCEPT] = [patsy.SubtermInfo([], {}, 1)]
    for term in np.unique(blocks.owner[fit.estimates.columns]).tolist():
        products = design.encoder.codings[term]
        for index in {index for product in products for index, _ in product} - factors.keys():
            factors[index] = _factor_info(fit, index, fills)
        own = [factors[design.encoder.expressions.index(each)].factor for each in design.formula.terms[term]]
        estimated = np.flatnonzero(np.isin(blocks.columns([term]), fit.estimates.columns))
        if len(estimated) == blocks.widths[term]:
            codings[patsy.Term(own)] = [_subterm(product, factors) for product in products]
            continue
        # patsy has no aliased columns, so what is left of such a term is one factor of several numbers.
        rest = _Factor(
            f"({len(estimated)} estimable)", design.encoder.only([term]), fills, estimated, blocks.widths[term]
        )
        infos[rest] = patsy.FactorInfo(rest, "numerical", {}, num_columns=len(estimated))
        codings[patsy.Term([*own, rest])] = [patsy.SubtermInfo([rest], {}, len(estimated))]
    infos |= {info.factor: info for info in factors.values()}
    return patsy.DesignInfo(list(fit.coefficients.index), infos, codings)


def _factor_info(fit: Fit, index: int, fills: Fills | None) -> Any:
    import patsy

    encoder = replace(fit.design.encoder, codings=[(((index, None),),)]).only([0])
    factor = _Factor(encoder.expressions[0].label, encoder, fills)
    if encoder.level_sets:
        return patsy.FactorInfo(factor, "categorical", {}, categories=encoder.level_sets[0].labels)
    return patsy.FactorInfo(
        factor, "numerical", {}, num_columns=prod(as_numbers(fit.rows.rows.vectors[index]).shape[1:])
    )


def _subterm(product: tuple[Piece, ...], factors: dict[int, Any]) -> Any:
    import patsy

    contrasts = {
        factors[index].factor: patsy.ContrastMatrix(np.asarray(matrix).T, [""] * len(matrix))
        for index, matrix in product
        if matrix is not None
    }
    width = prod(factors[index].num_columns if matrix is None else len(matrix) for index, matrix in product)
    return patsy.SubtermInfo([factors[index].factor for index, _ in product], contrasts, width)
