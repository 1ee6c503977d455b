"""What the weights are: precisions, counts of cases, trials, or a survey's."""

from collections import Counter

import numpy as np

from statselect.design.rows.roles import Roles
from statselect.design.rows.usable import Marked
from statselect.errors import StatselectError
from statselect.formula.evaluation import Evaluator
from statselect.formula.values import Levels

# The types under which a row stands for that many cases.
COUNTED = ("count", "trials")
# A table of counts with this many rows has some small cells; a survey's weights do not.
_MANY_ROWS = 100
_SMALL = 5


def tally_weights(roles: Roles, evaluator: Evaluator, part: Marked) -> Counter[str]:
    """How many used rows have a fractional weight, a small one, and a response that is not whole."""
    assert roles.weights is not None
    weights, y = (evaluator.vector(each.node, part.columns, len(part.frame)) for each in (roles.weights, roles.outcome))
    if isinstance(weights, Levels) or weights.ndim != 1:
        raise roles.weights.node.error("A weight or an offset must be a single column of numbers.")
    return Counter(
        rows=len(part.used),
        fractions=_fractions(weights[part.used]),
        small=int(np.count_nonzero(weights[part.used] < _SMALL)),
        ratios=0 if isinstance(y, Levels) else _fractions(y[part.used]),
    )


def weight_type_from(tally: Counter[str], roles: Roles, asked: str, of_a_ratio: str) -> str:
    """For a family that takes counts, or for counts by name. `of_a_ratio` is their type beside a rate or a share."""
    assert roles.weights is not None
    is_ratio = bool(tally["ratios"] or roles.trials or roles.weights_column in roles.outcome.columns)
    if asked == "count":
        if tally["fractions"]:
            raise StatselectError(
                f'weight_type="count" needs whole numbers, and {roles.weights.label} has fractions. '
                'Use weight_type="sampling" or weight_type="precision".'
            )
        return "trials" if is_ratio and of_a_ratio == "trials" else "count"
    if tally["fractions"]:
        return "precision" if is_ratio and of_a_ratio == "trials" else "sampling"
    if is_ratio:
        return of_a_ratio
    if tally["rows"] >= _MANY_ROWS and not tally["small"]:
        raise StatselectError(
            f"The weights in {roles.weights.label} could be counts of identical cases or a survey's weights, and the "
            'standard errors differ greatly. Say which, with weight_type="count" or weight_type="sampling".'
        )
    return "count"


def _fractions(values: np.ndarray) -> int:
    return int(np.count_nonzero(np.abs(values - values.round()) > 1e-8))
