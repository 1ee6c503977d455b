"""Version 2 of a saved model's format. These names are the file's, and belong to no class that scores.

A name here never changes its meaning. An optional part may be added. Anything else needs a new version, and a step in
`migration`.
"""

from functools import partial
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator

VERSION = 2

_as_list = PlainSerializer(lambda array: array.tolist())
Numbers = Annotated[np.ndarray, PlainValidator(partial(np.asarray, dtype=float)), _as_list]
Positions = Annotated[np.ndarray, PlainValidator(partial(np.asarray, dtype=np.intp)), _as_list]


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", from_attributes=True)


class Column(Record):
    """How a column of the data is read, if not as plain numbers."""

    kind: Literal["number", "date", "factor"]
    labels: tuple[str, ...] = ()
    unit: str = ""


class Levels(Record):
    labels: tuple[str, ...]
    pooled: tuple[str, ...] = ()


class Expression(Record):
    text: str
    columns: tuple[str, ...]
    levels: Levels | None = None


class SparseMatrix(Record):
    shape: tuple[int, int]
    at: Positions  # Counted along the rows.
    values: Numbers


class Indicators(Record):
    """A column for each level but the reference, if there is one."""

    n_levels: int
    reference: int | None = None


class Piece(Record):
    """One of `expressions`, and for a factor its coding: a row per design column and a column per level."""

    expression: int
    coding: Indicators | SparseMatrix | None = None


class LevelRoot(Record):
    """The matrix own + left @ right, which for a factor of many levels is far smaller in these parts."""

    own: SparseMatrix
    left: Numbers
    right: Numbers


class Coefficients(Record):
    """The variance of a linear predictor is ‖[1, x[estimated] − centre] @ root‖²."""

    names: list[str]  # Of every design column.
    estimated: Positions
    intercept: float
    slopes: Numbers  # Of the estimated columns.
    nuisance: float = np.nan
    centre: Numbers
    root: Numbers | None = None
    level_root: LevelRoot | None = None  # In place of `root`.
    scale: float
    test_df: float
    # In the training rows, each alias is its row of `relations` times [1, x[estimated]], to within its `slack`.
    aliases: Positions
    relations: Numbers
    slack: Numbers
    runaway: Positions
    converged: bool


class Ranges(Record):
    variables: dict[str, Numbers]
    expressions: dict[int, Numbers]


class Spread(Record):
    predictions: Numbers
    multipliers: Numbers


class Baseline(Record):
    """The cumulative hazard at each event time, in order of stratum and then time."""

    strata: Positions
    times: Numbers
    hazards: Numbers
    end: float


class Survival(Record):
    baseline: Baseline
    strata: list[Expression]
    fitted: Positions


class Model(Record):
    formula: str
    terms: tuple[str, ...]
    family: str
    n_rows: int
    event: str | None = None
    weights: str | None = None
    typical_weight: float
    fills: dict[str, float | str] | None = None
    columns: dict[str, Column]
    response: Expression
    offsets: list[Expression]
    expressions: list[Expression]
    own_functions: list[str]
    # What each transform learnt, under the canonical spelling of its call.
    learnt: dict[str, dict[str, Any]]
    # For each term, its products of pieces.
    codings: list[list[list[Piece]]]
    coefficients: Coefficients

    # The optional parts. A record of plain fields needs only an entry in `records.PARTS`.
    smearing: float | None = None
    ranges: Ranges | None = None
    spread: Spread | None = None
    survival: Survival | None = None
