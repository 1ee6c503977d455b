"""The ranges that a model was fitted in, and the new rows that lie well outside them.

It is the expressions that are compared, not the variables: next year is beyond poly(day, 3) but not beyond
month(day), and 0.001 is far below 1 only under log(x).
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from statselect.design.columns.kinds import DATE
from statselect.design.design import Design
from statselect.design.new_rows import NewRows
from statselect.design.rows.coded import Rows
from statselect.design.terms.encoder import Encoder
from statselect.formula.values import as_numbers

# New rows of the same kind often lie a little beyond the old extremes. This share of the range is let pass.
MARGIN = 0.1


@dataclass(frozen=True)
class Ranges:
    """Each array has the lowest and the highest value. An expression is keyed by its position in the encoder."""

    variables: dict[str, np.ndarray]
    expressions: dict[int, np.ndarray]

    @classmethod
    def of(cls, design: Design, encoder: Encoder) -> "Ranges":
        """Those of the numeric expressions of `encoder`, which has some of the design's."""
        in_design = {expression: at for at, expression in enumerate(design.encoder.expressions)}
        sources = {at: in_design[each] for at, each in enumerate(encoder.expressions) if at not in encoder.level_sets}
        return design.partitions.reduce(partial(cls._of_rows, sources, encoder.numeric_columns), cls._merged)

    @classmethod
    def _of_rows(cls, sources: dict[int, int], names: list[str], rows: Rows) -> "Ranges":
        used = slice(None) if len(rows.used) == len(rows.y) else rows.used
        columns = {name: column for name in names if isinstance(column := rows.columns[name], np.ndarray)}
        return cls(
            {name: _extremes(column[used]) for name, column in columns.items()},
            {at: _extremes(as_numbers(rows.vectors[source])[used]) for at, source in sources.items()},
        )

    @classmethod
    def _merged(cls, parts: list["Ranges"]) -> "Ranges":
        return cls(
            {name: _extremes(np.concatenate([part.variables[name] for part in parts])) for name in parts[0].variables},
            {at: _extremes(np.concatenate([part.expressions[at] for part in parts])) for at in parts[0].expressions},
        )

    def notes(self, rows: NewRows, encoder: Encoder) -> dict[int, str]:
        """What lies outside its range, by the position of its row."""
        found: dict[int, dict[str, str]] = {}
        for at, bounds in self.expressions.items():
            expression = encoder.expressions[at]
            values = as_numbers(rows.vectors[at])
            far = _is_outside(values, bounds, MARGIN).reshape(len(values), bounds[0].size).any(axis=1) & ~rows.failed
            if not far.any():
                continue
            unexplained = far.copy()
            for name in filter(self.variables.__contains__, expression.columns):
                column = as_numbers(rows.columns[name])
                is_date = name in encoder.rules and encoder.rules[name].kind == DATE
                for row in np.flatnonzero(far & _is_outside(column, self.variables[name], 0)).tolist():
                    found.setdefault(row, {})[name] = _note(name, column[row], self.variables[name], is_date)
                    unexplained[row] = False
            # A ratio can be new though its parts are not. A spline's column can only be so in a gap of the data.
            for row in np.flatnonzero(unexplained).tolist() if values.ndim == 1 else []:
                found.setdefault(row, {})[expression.label] = _note(expression.label, values[row], bounds, False)
        return {row: "; ".join(texts.values()) for row, texts in found.items()}


def _extremes(values: np.ndarray) -> np.ndarray:
    """Gaps are passed over, and a partition with no value gives NaN."""
    return np.array([each.reduce(values, axis=0, initial=np.nan) for each in (np.fmin, np.fmax)])


def _is_outside(values: np.ndarray, bounds: np.ndarray, margin: float) -> np.ndarray:
    low, high = bounds
    slack = margin * (high - low) + 1e-12 * np.maximum(abs(low), abs(high))
    return (values < low - slack) | (values > high + slack)


def _note(name: str, value: float, bounds: np.ndarray, is_date: bool) -> str:
    here, low, high = (
        str(np.datetime64(int(each // 1), "D")) if is_date else f"{each:.6g}" for each in (value, *bounds)
    )
    return f"{name} is {here}, outside the range that was fitted ({low} to {high})"
