"""New rows, read as the training rows were. Every row keeps its place; one that cannot be used gets a note."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from statselect.design.columns.kinds import DATE, FACTOR, NUMBER, TEXT, ColumnRule, loosely, read_columns
from statselect.design.columns.partitions import as_frame, is_dask, select_columns
from statselect.design.terms.encoder import Encoder, Fills
from statselect.errors import StatselectError, listing, nearest_name
from statselect.formula.names import ColumnNames
from statselect.formula.terms import Expression
from statselect.formula.values import LOGICAL, Levels, Vector, as_levels, as_numbers, is_missing
from statselect.missing_words import MISSING_WORDS


@dataclass
class NewRows:
    """In a row that `failed`, the vectors hold harmless stand-ins."""

    frame: pd.DataFrame
    index: pd.Index
    notes: np.ndarray
    failed: np.ndarray
    offset: np.ndarray
    columns: dict[str, Vector] = field(default_factory=dict)
    vectors: list[Vector] = field(default_factory=list)
    # For each variable, the rows that it cannot score, and those of them that have no value at all.
    unusable: dict[Expression, np.ndarray] = field(default_factory=dict)
    gaps: dict[Expression, np.ndarray] = field(default_factory=dict)

    @classmethod
    def read(
        cls, data: Any, encoder: Encoder, offsets: Sequence[Expression], fills: Fills | None, also: Sequence[str] = ()
    ) -> "NewRows":
        frame = as_frame(data.to_frame().T.infer_objects() if isinstance(data, pd.Series) else data)
        if is_dask(frame):
            raise StatselectError(
                "New rows must be in memory. For a Dask frame, use frame.map_partitions(fit.predict)."
            )
        count = len(frame)
        rows = cls(frame, frame.index, np.full(count, "", dtype=object), np.zeros(count, dtype=bool), np.zeros(count))
        needed = [*(name for expression in (*encoder.expressions, *offsets) for name in expression.columns), *also]
        rows._read_columns(list(dict.fromkeys(needed)), encoder.rules)
        rows.vectors = [rows._expression(encoder, index, fills) for index in range(len(encoder.expressions))]
        for expression in offsets:
            rows.offset += rows.numbers(
                expression, as_numbers(encoder.evaluator.vector(expression.node, rows.columns, count))
            )
        return rows

    def fail(self, rows: np.ndarray, note: str | np.ndarray) -> None:
        """Note why some rows cannot be scored. The first reason stands."""
        new = rows & ~self.failed
        self.notes[new] = note if isinstance(note, str) else note[new]
        self.failed |= rows

    def weights(self, name: str | None) -> np.ndarray:
        """The rows' own weights, with NaN where they have none."""
        try:
            column = self.frame[ColumnNames(self.frame.columns.tolist()).find(name)] if name else None
        except StatselectError:
            column = None
        if not isinstance(column, pd.Series):
            return np.full(len(self.index), np.nan)
        return pd.to_numeric(column, errors="coerce").to_numpy(dtype=float, na_value=np.nan)

    def numbers(self, expression: Expression, vector: np.ndarray) -> np.ndarray:
        unusable = ~np.isfinite(vector) if vector.ndim == 1 else ~np.isfinite(vector).all(axis=1)
        self.unusable[expression] = self.gaps[expression] = unusable
        if not unusable.any():
            return vector
        self._fail_for_gaps(expression, unusable)
        self.fail(unusable, f"{expression.label} is not finite")
        return np.where(np.isfinite(vector), vector, 0.0)

    def _read_columns(self, needed: list[str], rules: dict[str, ColumnRule]) -> None:
        present = set(self.frame.columns)
        found = {}
        absent = []
        # A column that is needed under its own name cannot also stand for one in another letter case.
        spare = ColumnNames(self.frame.columns.difference(needed, sort=False).tolist())
        for name in needed:
            try:
                found[name] = name if name in present else spare.find(name)
            except StatselectError:
                absent.append(name)
        if absent:
            hint = nearest_name(absent[0], spare.names) or " Add it, or rename the column that holds it."
            raise StatselectError(f"The model needs {listing(map(repr, absent), 12)}, which the new rows lack.{hint}")
        raw = read_columns(select_columns(self.frame, list(found.values())).parts[0])
        for name, source in found.items():
            rule = rules.get(name, ColumnRule())
            vector = raw.vectors[source]
            kind = raw.kinds.get(source, NUMBER)
            if {rule.kind, kind} == {DATE, NUMBER} and not is_missing(vector).all():
                raise StatselectError(f"Column {name!r} held {rule.kind}s when the model was fitted, and now {kind}s.")
            self.columns[name] = column = rule.apply(vector)
            if rule.kind == FACTOR and kind == NUMBER:
                given = as_levels(vector)
                self._fail_quoting(
                    rule.ambiguous(given), given, f"{name} could be several levels, so give it as text: "
                )
            if rule.labels == LOGICAL and isinstance(column, Levels):
                # Any other word would stop the whole column from counting as 0 and 1.
                self._fail_quoting(column.codes > 1, column, f"{name} is not true or false: ")
                self.columns[name] = column.with_labels(LOGICAL)
            if rule.kind != FACTOR and kind in (TEXT, FACTOR) and isinstance(vector, Levels):
                words = vector.mapped([loosely(text) not in MISSING_WORDS for text in vector.labels], False)
                self._fail_quoting(words & is_missing(column), vector, f"{name} is not a {rule.kind}: ")

    def _expression(self, encoder: Encoder, index: int, fills: Fills | None) -> Vector:
        expression = encoder.expressions[index]
        vector = encoder.evaluator.vector(expression.node, self.columns, len(self.index))
        if index not in encoder.level_sets:
            numbers = as_numbers(vector)
            return self.numbers(expression, encoder.patched(index, numbers, self.columns, fills) if fills else numbers)
        levels = as_levels(vector)
        if fills and encoder.is_condition(index) and levels.labels == LOGICAL:
            truth = encoder.patched(index, as_numbers(levels), self.columns, fills)
            levels = replace(levels, codes=np.nan_to_num(truth, nan=-1).astype(levels.codes.dtype))
        coded = encoder.level_sets[index].code(levels)
        self.unusable[expression] = unusable = coded.codes < 0
        self.gaps[expression] = unusable & (levels.codes < 0)
        if unusable.any():
            self._fail_quoting(
                unusable & (levels.codes >= 0), levels, f"{expression.label} has a level that was not fitted: "
            )
            self._fail_for_gaps(expression, unusable)
            self.fail(unusable, f"{expression.label} is missing")
        return replace(coded, codes=np.maximum(coded.codes, 0))

    def _fail_for_gaps(self, expression: Expression, rows: np.ndarray) -> None:
        for name in expression.columns:
            self.fail(rows & is_missing(self.columns[name]), f"{name} is missing")

    def _fail_quoting(self, rows: np.ndarray, levels: Levels, preamble: str) -> None:
        if rows.any():
            self.fail(rows, levels.mapped([preamble + repr(text[:60]) for text in levels.labels], np.array("", object)))
