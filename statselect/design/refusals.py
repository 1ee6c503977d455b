"""What a design cannot be built from, and what its user must be warned of, once the rows are known."""

from math import prod

from statselect.design.rows.roles import Roles
from statselect.design.rows.survey import Evaluated, Survey, depends_on_other_rows
from statselect.design.terms.coding import Indices
from statselect.design.terms.encoder import LevelSet
from statselect.errors import StatselectError, listing
from statselect.formula.evaluation import Evaluator
from statselect.formula.terms import Expression
from statselect.notices import Notice
from statselect.numerics.indicators import WIDE
from statselect.runtime import total_memory


def require_single_columns(roles: Roles, survey: Survey) -> None:
    first = len(roles.predictors)
    for index, expression in enumerate(roles.expressions[first:], first):
        may_be_labels = expression is roles.outcome or expression in roles.formula.strata
        if index in survey.widths or (index in survey.labels and not may_be_labels):
            role = "The response" if expression in roles.response_parts else "A weight or an offset"
            raise expression.node.error(f"{role} must be a single column of numbers.")


def imputed_predictors(roles: Roles, survey: Survey, distributed: bool) -> list[int]:
    """The numeric predictors that have gaps."""
    imputed = [
        index
        for index, expression in enumerate(roles.predictors)
        if index not in survey.labels and survey.tally["imputed", expression.label]
    ]
    if imputed and distributed:
        raise StatselectError(
            f"The median of {listing(roles.predictors[index].label for index in imputed)} cannot be learnt for each "
            'fold of a Dask frame. Fill the gaps first, or use missing="drop".'
        )
    return imputed


def unsteady_functions(checked: dict[int, Expression], evaluator: Evaluator, part: Evaluated) -> list[Notice]:
    return [
        Notice(
            "function",
            f"{expression.label} depends on which other rows are present, so new rows will not be scored on the scale "
            "that was fitted; compute it in the data instead.",
            serious=True,
        )
        for index, expression in checked.items()
        if depends_on_other_rows(expression, evaluator, part.marked, part.vectors[index])
    ]


def require_memory(terms: list[Indices], level_sets: dict[int, LevelSet], survey: Survey, holds_rows: bool) -> None:
    sizes = survey.widths | {index: len(each.labels) for index, each in level_sets.items()}
    columns = sum(prod(sizes.get(index, 1) for index in term) for term in terms) if sizes else len(terms)
    rows = sum(survey.used)
    # Only the treatment coding is stored without a square of the levels.
    contrasted = {index for index, each in level_sets.items() if each.contrast.name != "Treatment"}
    alone = [index for index in level_sets.keys() - contrasted if sizes[index] > WIDE and (index,) in terms]
    absorbed = 0 if holds_rows else max((sizes[index] for index in alone), default=0)
    others = columns - absorbed
    # Least squares works on a few copies of the smaller of the rows and their root; other families, of the rows.
    needed = 8 * 6 * others * (rows if holds_rows else min(rows, others) + absorbed)
    needed += 8 * 3 * sum(sizes[index] ** 2 for index in contrasted)
    if needed > total_memory():
        raise StatselectError(
            f"A design of {rows:,} rows and about {columns:,} columns needs {needed / 2**30:,.0f} GB, and this machine "
            f"has {total_memory() / 2**30:.0f} GB. Use fewer interactions, or pool rare levels with min_level_count."
        )
