"""Fixing the one set of rows on which every candidate model is fitted."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from statselect.design.columns.kinds import ColumnRule, RawColumns
from statselect.errors import StatselectError, counted, listing
from statselect.formula.evaluation import Evaluator
from statselect.formula.syntax import Literal, quote, walk
from statselect.formula.terms import Expression
from statselect.formula.values import Levels, Vector, is_missing
from statselect.notices import Notice

MOST_DROPPED = 0.2


@dataclass(frozen=True)
class Marked:
    """A partition's columns, the positions of its usable rows, and the count of each kind of trouble."""

    columns: dict[str, Vector]
    frame: pd.DataFrame
    used: np.ndarray
    tally: Counter[tuple[str, str]]


@dataclass(frozen=True)
class RowRule:
    rules: dict[str, ColumnRule]
    evaluator: Evaluator
    # The left side as it was written, and the expressions that it is computed from.
    response: Expression
    response_parts: list[Expression]
    # The offsets, the strata and the weights, which are never imputed.
    required: list[Expression]
    # The predictors that could be missing.
    predictors: list[Expression]
    weights: Expression | None
    groups: str | None
    imputing: bool

    def mark(self, raw: RawColumns) -> Marked:
        columns = raw.vectors | {name: rule.apply(raw.vectors[name]) for name, rule in self.rules.items()}
        count = len(raw.frame)
        tally = Counter[tuple[str, str]]()
        usable = ~np.any([self._gaps(part, columns, count) for part in self.response_parts], axis=0)
        tally["rows", "all"] = count
        tally["rows", "answered"] = int(usable.sum())
        weights = self.evaluator.vector(self.weights.node, columns, count) if self.weights else None
        if isinstance(weights, np.ndarray):
            tally["rows", "weightless"] = int((usable & (weights == 0)).sum())
            usable &= weights != 0
        gaps = {expression.label: self._gaps(expression, columns, count) for expression in self.required}
        if self.groups is not None:
            gaps[quote(self.groups)] = raw.frame[self.groups].isna().to_numpy()
        used = usable.copy()
        for name, gap in gaps.items():
            tally["dropped", name] = int((gap & usable).sum())
            used &= ~gap
        for expression in self.predictors:
            gap = self._gaps(expression, columns, count)
            tally["imputed" if self.imputing else "dropped", expression.label] = int(
                (gap & (used if self.imputing else usable)).sum()
            )
            if not self.imputing:
                used &= ~gap
        tally["rows", "used"] = int(used.sum())
        return Marked(columns, raw.frame, np.flatnonzero(used), +tally)

    def _gaps(self, expression: Expression, columns: dict[str, Vector], count: int) -> np.ndarray:
        """Rows where a variable is missing. One that is not finite for another reason, log(-1), is an error later."""
        value = self.evaluator.vector(expression.node, columns, count)
        if expression.is_column:
            return is_missing(value)
        says_na = any(isinstance(part, Literal) and part.value != part.value for part in walk(expression.node))
        if (says_na or isinstance(value, Levels)) and not self.evaluator.transforms(expression.node):
            return is_missing(value)
        return is_missing(value) & np.any([is_missing(columns[name]) for name in expression.columns], axis=0)


def describe_rows(tally: Counter[tuple[str, str]], rule: RowRule, missing: str) -> list[Notice]:
    """Say what became of the rows, or refuse if too few are left."""
    total, answered, weightless, used = (tally["rows", key] for key in ("all", "answered", "weightless", "used"))
    incomplete = answered - weightless - used
    dropped, imputed = (
        listing((f"{name} ({count:,})" for (kind, name), count in tally.most_common() if kind == wanted), 30)
        for wanted in ("dropped", "imputed")
    )
    if missing == "auto" and incomplete > MOST_DROPPED * answered:
        raise StatselectError(
            f"Dropping incomplete rows would cost {incomplete:,} of {answered:,}; values are missing in {dropped}. "
            'Leave those columns out, or choose missing="drop" or missing="impute".'
        )
    notices = []
    if total > answered:
        text = f"Dropped {counted(total - answered, 'row')} with no value for the response, {rule.response.label}."
        notices.append(Notice("rows", text))
    if weightless and rule.weights:
        notices.append(
            Notice("rows", f"Dropped {counted(weightless, 'row')} with zero weight in {rule.weights.label}.")
        )
    if incomplete:
        text = f"Dropped {counted(incomplete, 'row')} with missing values in {dropped}."
        notices.append(Notice("rows", text, serious=incomplete > 0.1 * answered))
    if imputed:
        text = f"Imputed missing values in {imputed}, with the median for numbers and a level of its own for factors."
        notices.append(Notice("imputed", text))
    if used < 2:
        why = " ".join(map(str, notices))
        raise StatselectError(f"A model needs at least 2 rows, and the data has {used} to use. {why}".strip())
    return notices
