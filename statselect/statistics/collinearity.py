"""Why least squares is unstable: too few rows, exact dependencies, and near ones."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from statselect.design.design import Design
from statselect.design.samples.cells import Sample, n_cases
from statselect.errors import counted
from statselect.families.estimates import relations
from statselect.fitting.analysis import Analysis, kept
from statselect.numerics.absorbed_solution import solve_absorbing
from statselect.numerics.correlations import Correlations
from statselect.numerics.cross_products import CrossProducts
from statselect.numerics.solution import Solution

_PARTS_SHOWN = 12


@dataclass(frozen=True, repr=False)
class Collinearity:
    """How far the columns of some terms depend on each other.

    Attributes:
        dependencies: Each exact dependency, as an equation.
        vif: By term, its `df`, its generalised variance inflation factor `gvif`, and `vif`, which is gvif^(1/df)
            and compares across terms. A term with no column of its own left has infinite ones.
        condition_number: Of the centred, scaled columns, once the exact dependencies are removed.
    """

    rows: int
    columns: int
    rank: int
    dependencies: list[str]
    vif: pd.DataFrame
    condition_number: float

    def __repr__(self) -> str:
        lines = [f"{counted(self.columns, 'column')} of rank {self.rank:,} in {counted(self.rows, 'row')}"]
        if np.isinf(self.condition_number):
            return f"{lines[0]}: least squares cannot fit them all"
        worst = self.vif["vif"].nlargest(5)
        lines += [f"Condition number {self.condition_number:.3g}", *self.dependencies]
        return "\n".join(lines + [f"VIF of {term}: {value:.3g}" for term, value in worst.items()])


@kept
def collinearity(analysis: Analysis, of: str) -> Collinearity:
    """Of the "candidates" or the "chosen". A likelihood's chosen terms are weighted as in its fit, like R's `vif`."""
    fit = analysis.fit
    candidates = fit.candidates
    terms = fit.terms | (of == "candidates")
    is_fitted = not fit.estimates.shrunk and (terms == fit.terms).all()
    fits = (
        is_fitted
        or candidates.full_model_fits
        or candidates.residual_df(candidates.layout.blocks.widths[terms].sum()) > 0
    )
    sample = candidates.sample
    products = sample.cross_products
    if is_fitted and not fit.family.from_cross_products and not len(fit.estimates.runaway):
        rows = fit.rows
        information = fit.family.working(rows, rows.predictor(fit.model), fit.model)[1]
        weighted = replace(rows.rows, weights=np.ones(len(rows.rows.y)))
        products = replace(rows, rows=weighted, own_weights=information, shortcut=None).cross_products
    return _of_terms(fit.design, products, n_cases(sample), terms, fits)


def _of_terms(design: Design, products: CrossProducts, rows: int, terms: np.ndarray, fits: bool) -> Collinearity:
    """`fits` says whether the rows can carry all these terms at once."""
    layout = design.layout
    inside = np.flatnonzero(terms)
    columns = layout.blocks.columns(layout.in_order(terms))
    index = pd.Index(design.labels(terms), name="term", dtype=object)
    if not fits:
        vif = pd.DataFrame({"df": layout.blocks.widths[inside], "gvif": np.inf, "vif": np.inf}, index=index)
        return Collinearity(rows, len(columns), rows - layout.intercept, [], vif, np.inf)
    cross_products = products.about(layout.intercept)
    solution = solve_absorbing(cross_products, columns)
    owner = layout.blocks.owner[solution.columns]
    correlations = Correlations(cross_products, solution)
    logs = np.array([correlations.log_inflation(owner == term) for term in inside])
    df = np.bincount(owner, minlength=len(terms))[inside]
    with np.errstate(over="ignore"):
        gvif = np.where(df > 0, np.exp(logs), np.inf)
        vif_values = np.where(df > 0, np.exp(logs / np.maximum(df, 1)), np.inf)
    return Collinearity(
        rows=rows,
        columns=len(columns),
        rank=len(owner),
        dependencies=_equations(design, solution, relations(solution, cross_products)),
        vif=pd.DataFrame({"df": df, "gvif": gvif, "vif": vif_values}, index=index),
        condition_number=correlations.condition_number(),
    )


def dependencies(design: Design, sample: Sample) -> list[str]:
    """The exact dependencies among all the candidates."""
    layout = design.layout
    cross_products = sample.cross_products.about(layout.intercept)
    every_term = np.ones(len(layout.blocks), dtype=bool)
    solution = solve_absorbing(cross_products, layout.blocks.columns(layout.in_order(every_term)))
    return _equations(design, solution, relations(solution, cross_products)) if len(solution.aliases) else []


def _equations(design: Design, solution: Solution, table: np.ndarray) -> list[str]:
    names = ["", *(design.column_names[column] for column in solution.columns)]
    equations = []
    for alias, relation in zip(solution.aliases, table, strict=True):
        parts = [_part(relation[position], names[position]) for position in np.flatnonzero(relation)]
        if len(parts) > _PARTS_SHOWN:
            parts[_PARTS_SHOWN - 1 :] = [f"+ {len(parts) - _PARTS_SHOWN + 1} more columns"]
        right = " ".join(parts).removeprefix("+ ") or "0"
        equations.append(f"{design.column_names[alias]} = {'-' + right[2:] if right.startswith('- ') else right}")
    return equations


def _part(coefficient: float, name: str) -> str:
    size = f"{abs(coefficient):.6g}"
    sign = "+" if coefficient > 0 else "-"
    if not name:
        return f"{sign} {size}"
    return f"{sign} {name}" if size == "1" else f"{sign} {size} × {name}"
