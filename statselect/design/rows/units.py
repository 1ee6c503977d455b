"""The labels of what rows belong to: their strata and their groups."""

from functools import partial
from itertools import compress

import pandas as pd

from statselect.design.columns.partitions import Partitions
from statselect.design.rows.roles import Roles
from statselect.design.rows.usable import Marked
from statselect.formula.evaluation import Evaluator
from statselect.formula.values import as_levels, merged_labels


def stratum_labels(marked: Partitions[Marked], roles: Roles, evaluator: Evaluator) -> list[tuple[str, ...]]:
    """Those of each of the formula's strata. Having any costs a pass over the rows."""
    return marked.reduce(partial(_stratum_labels, roles, evaluator), _united) if roles.formula.strata else []


def in_order(labels: pd.Index) -> pd.Index:
    """scikit-learn's splitters deal groups in the order of their labels, so the codes must keep it."""
    try:
        return labels.sort_values()
    except TypeError:
        return labels


def _stratum_labels(roles: Roles, evaluator: Evaluator, part: Marked) -> list[tuple[str, ...]]:
    vectors = [evaluator.vector(each.node, part.columns, len(part.frame))[part.used] for each in roles.formula.strata]
    return [tuple(compress(levels.labels, levels.counts())) for levels in map(as_levels, vectors)]


def _united(parts: list[list[tuple[str, ...]]]) -> list[tuple[str, ...]]:
    return [merged_labels(each) for each in zip(*parts, strict=True)]
