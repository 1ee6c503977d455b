"""What is learnt from the rows that are used: the transforms' states, and the factors' levels."""

from collections import Counter
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from statselect.design.columns.kinds import MAX_LEVELS
from statselect.design.columns.partitions import Partitions
from statselect.design.columns.profiles import SAFE_SQUARES
from statselect.design.rows.usable import Marked
from statselect.design.terms.encoder import MISSING_LEVEL, POOLED_LEVEL, LevelSet
from statselect.errors import StatselectError, counted, listing
from statselect.formula.evaluation import Evaluator
from statselect.formula.syntax import Call, canonical, walk
from statselect.formula.terms import Expression
from statselect.formula.transforms import Points
from statselect.formula.values import Contrast, Levels, Vector, as_numbers, is_missing, merged_labels
from statselect.notices import Notice

MAX_DISTINCT = 1_000_000


def learn_transforms(
    partitions: Partitions[Marked], expressions: list[Expression], evaluator: Evaluator, counts: Expression | None
) -> None:
    """One pass for each depth at which transforms are nested. A row stands for as many as `counts` says."""
    while ready := {canonical(call): call for each in expressions for call in evaluator.ready_to_learn(each.node)}:
        calls = list(ready.values())
        gather = partial(_points, calls, evaluator, partitions.distributed, counts)
        for call, points in zip(calls, partitions.reduce(gather, partial(_merged_points, calls)), strict=True):
            evaluator.learn(call, points)


def _points(
    calls: list[Call], evaluator: Evaluator, condensed: bool, counts: Expression | None, part: Marked
) -> list[Points]:
    columns = {name: part.columns[name][part.used] for call in calls for name in Expression.of(call).columns}
    points = [evaluator.points(call, columns, len(part.used), condensed and counts is None) for call in calls]
    if counts is None:
        return points
    weights = as_numbers(evaluator.vector(counts.node, part.columns, len(part.frame)))[part.used]
    values = [as_numbers(evaluator.vector(call.arguments[0], columns, len(part.used))) for call in calls]
    return [(x[np.isfinite(x)], weights[np.isfinite(x)]) for x in values]


def _merged_points(calls: list[Call], parts: list[list[Points]]) -> list[Points]:
    merged = []
    for call, pieces in zip(calls, zip(*parts, strict=True), strict=True):
        values, which = np.unique(np.concatenate([piece[0] for piece in pieces]), return_inverse=True)
        if len(values) > MAX_DISTINCT:
            raise call.error(
                f"{call.function} needs quantiles, which cannot be learnt over partitions from more than "
                f"{MAX_DISTINCT:,} distinct values. Give the knots or the value yourself."
            )
        merged.append((values, np.bincount(which, np.concatenate([piece[1] for piece in pieces]), len(values))))
    return merged


@dataclass(frozen=True)
class Evaluated:
    marked: Marked
    vectors: list[Vector]

    @classmethod
    def of(cls, expressions: list[Expression], evaluator: Evaluator, part: Marked) -> "Evaluated":
        count = len(part.frame)
        columns = part.columns
        vectors = [
            columns[each.columns[0]] if each.is_column else evaluator.vector(each.node, columns, count)
            for each in expressions
        ]
        return cls(part, vectors)


@dataclass
class Survey:
    """The expressions in the used rows. Keys are positions in the list of expressions."""

    used: list[int]
    tally: Counter[tuple[str, str]] = field(default_factory=Counter)
    labels: dict[int, tuple[str, ...]] = field(default_factory=dict)
    counts: dict[int, Counter[str]] = field(default_factory=dict)
    contrasts: dict[int, Contrast] = field(default_factory=dict)
    widths: dict[int, int] = field(default_factory=dict)
    groups: pd.Index | None = None
    # The sums of the weights, of their squares and of their logarithms.
    weight_sums: np.ndarray = field(default_factory=lambda: np.zeros(3))

    @classmethod
    def of(
        cls,
        checked: dict[int, Expression],
        imputing: bool,
        weights_index: int | None,
        has_counts: bool,
        groups: str | None,
        part: Evaluated,
    ) -> "Survey":
        used = part.marked.used
        frame = part.marked.frame
        survey = cls([len(used)], part.marked.tally)
        cases = as_numbers(part.vectors[weights_index])[used] if has_counts and weights_index is not None else None
        for index, expression in checked.items():
            vector = part.vectors[index] if len(used) == len(frame) else part.vectors[index][used]
            if isinstance(vector, Levels):
                survey.count_levels(index, expression, vector, cases)
                continue
            if vector.ndim == 2:
                survey.widths[index] = vector.shape[1]
            _require_finite(expression, vector, part.marked, imputing)
            if index == weights_index:
                if (vector < 0).any():
                    row = frame.index[used[np.argmax(vector < 0)]]
                    raise StatselectError(f"The weights in {expression.label} cannot be negative, as in row {row}.")
                survey.weight_sums = np.array([vector.sum(), vector @ vector, np.log(vector).sum()])
        if groups is not None:
            survey.groups = pd.Index(frame[groups].iloc[used].unique()).astype(object)
        return survey

    def count_levels(self, index: int, expression: Expression, levels: Levels, cases: np.ndarray | None) -> None:
        _require_few_levels(expression, len(levels.labels))
        gaps, *counts = np.bincount(levels.codes + 1, cases, len(levels.labels) + 1).tolist()
        self.counts[index] = Counter(dict(zip(levels.labels, counts, strict=True)))
        self.counts[index][MISSING_LEVEL] += gaps
        self.labels[index] = levels.labels
        self.contrasts[index] = levels.contrast

    @classmethod
    def merged(cls, parts: list["Survey"]) -> "Survey":
        whole = cls([count for part in parts for count in part.used], sum((part.tally for part in parts), Counter()))
        for part in parts:
            whole.weight_sums += part.weight_sums
            whole.contrasts |= part.contrasts
            whole.widths |= part.widths
        for index in whole.contrasts:
            whole.labels[index] = merged_labels([part.labels.get(index, ()) for part in parts])
            whole.counts[index] = sum((part.counts.get(index, Counter()) for part in parts), Counter())
        if parts[0].groups is not None:
            whole.groups = parts[0].groups.append([part.groups for part in parts[1:]]).unique()
        return whole

    def level_sets(
        self, predictors: list[Expression], min_count: int | None
    ) -> tuple[dict[int, LevelSet], list[Notice]]:
        level_sets = {}
        notices = []
        for index in sorted(index for index in self.labels if index < len(predictors)):
            level_sets[index], about_levels = self._level_set(index, predictors[index], min_count)
            notices += about_levels
        return level_sets, notices

    def _level_set(self, index: int, expression: Expression, min_count: int | None) -> tuple[LevelSet, list[Notice]]:
        counts = self.counts[index]
        labels = [text for text in dict.fromkeys([*self.labels[index], MISSING_LEVEL]) if counts[text]]
        _require_few_levels(expression, len(labels))
        contrast = self.contrasts[index].among(labels)
        rare = [text for text in labels if counts[text] < (min_count or 0) and text != contrast.reference]
        if not rare:
            text = f"{expression.label} has only the level {labels[0]!r} in the rows used, so it explains nothing."
            return LevelSet(tuple(labels), (), contrast), [Notice("levels", text)] if len(labels) == 1 else []
        common = [text for text in labels if text not in {POOLED_LEVEL, *rare}]
        text = (
            f"Pooled {counted(len(rare), 'level')} of {expression.label} with fewer than {min_count} rows "
            f"into {POOLED_LEVEL}: {listing(map(repr, rare), 6)}."
        )
        return LevelSet((*common, POOLED_LEVEL), tuple(rare), contrast), [Notice("pooled", text)]


def _require_few_levels(expression: Expression, count: int) -> None:
    if count > MAX_LEVELS:
        raise expression.node.error(
            f"This has {count:,} levels; the limit is {MAX_LEVELS:,}. Group them, or leave it out."
        )


def _require_finite(expression: Expression, vector: np.ndarray, part: Marked, imputing: bool) -> None:
    with np.errstate(all="ignore"):
        if SAFE_SQUARES[0] < np.vdot(vector, vector) < SAFE_SQUARES[1]:
            return
    bad = ~np.isfinite(vector.reshape(len(vector), -1 if vector.size else 1)).all(axis=1)
    unknown = np.any([is_missing(part.columns[name][part.used]) for name in expression.columns], axis=0) & imputing
    # Only a missing value is imputed. An infinite one is an error even beside a gap.
    unknown &= ~np.isinf(vector.reshape(len(bad), -1 if vector.size else 1)).any(axis=1)
    if len(bad) and unknown.all() and bad.all():
        raise expression.node.error("This has no value in the rows used, so there is nothing to impute. Leave it out.")
    if (bad & ~unknown).any():
        rows = part.used[bad & ~unknown]
        inputs = [name for name in expression.columns if isinstance(part.columns[name], np.ndarray)]
        values = listing(f"{name} is {as_numbers(part.columns[name])[rows[0]]:g}" for name in inputs)
        raise expression.node.error(
            f"{expression.label} is not finite in {counted(len(rows), 'row')}, such as row {part.frame.index[rows[0]]}"
            f"{', where ' + values if values else ''}. Change the term, or remove those rows."
        )
    largest = np.abs(vector[~bad]).max(initial=0)
    if largest and not 1e-90 < largest < 1e90:
        raise expression.node.error(f"Values near {largest:.0e} are too extreme to compute with. Change the units.")


def depends_on_other_rows(expression: Expression, evaluator: Evaluator, part: Marked, whole: Vector) -> bool:
    """Whether a user's function, such as a rank, gives a row another value among fewer rows."""
    if not any(isinstance(node, Call) and node.function in evaluator.functions for node in walk(expression.node)):
        return False
    rows = part.used[: max(1, min(len(part.used) // 2, 50))]
    try:
        alone = evaluator.vector(
            expression.node, {name: part.columns[name][rows] for name in expression.columns}, len(rows)
        )
    except StatselectError:
        return True
    if isinstance(whole, Levels):
        return (
            not isinstance(alone, Levels) or (alone.with_labels(whole.labels).codes != whole.codes[rows]).any().item()
        )
    return not np.allclose(as_numbers(alone), whole[rows], rtol=1e-9, atol=0, equal_nan=True)
