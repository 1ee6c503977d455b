"""A predictor as the records of `schema`, and back."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from statselect.design.columns.kinds import ColumnRule
from statselect.design.terms.encoder import Encoder, LevelSet
from statselect.errors import StatselectError, listing
from statselect.families.estimates import Estimates
from statselect.fitting.spread import Spread
from statselect.formula.evaluation import Evaluator
from statselect.formula.names import ColumnNames
from statselect.formula.parser import parse_expression
from statselect.formula.syntax import Call, canonical, walk
from statselect.formula.terms import Expression
from statselect.numerics.indicators import FactorCoding, Indicators
from statselect.numerics.level_root import LevelRoot
from statselect.numerics.linear_model import LinearModel
from statselect.numerics.survival import Baseline
from statselect.scoring import schema
from statselect.scoring.predictor import Predictor
from statselect.scoring.ranges import Ranges
from statselect.scoring.survival import Survival

# Each optional part of a predictor, and the class that takes its record's fields as keywords.
PARTS: dict[str, Callable[..., Any]] = {"ranges": Ranges, "spread": Spread}
_PLAIN = ("formula", "terms", "family", "n_rows", "event", "weights", "typical_weight", "fills", "smearing")
_ESTIMATES = ("centre", "scale", "test_df", "aliases", "relations", "runaway", "converged")


def to_record(predictor: Predictor) -> schema.Model:
    encoder = predictor.encoder
    estimates = predictor.estimates
    calls = [part for expression in predictor.expressions for part in walk(expression.node) if isinstance(part, Call)]
    states = encoder.evaluator.states
    return schema.Model.model_validate(
        {
            **{name: getattr(predictor, name) for name in (*_PLAIN, *PARTS)},
            "survival": predictor.survival and _written_survival(predictor.survival),
            "columns": encoder.rules,
            "response": _written(predictor.response),
            "offsets": list(map(_written, predictor.offsets)),
            "expressions": [_written(each, encoder.level_sets.get(at)) for at, each in enumerate(encoder.expressions)],
            "own_functions": sorted({call.function for call in calls} & encoder.evaluator.functions.keys()),
            "learnt": {key: states[key] for key in map(canonical, calls) if key in states},
            "codings": [
                [[{"expression": at, "coding": _written_coding(coding)} for at, coding in product] for product in term]
                for term in encoder.codings
            ],
            "coefficients": {
                **{name: getattr(estimates, name) for name in _ESTIMATES},
                **_written_root(estimates.root),
                "names": predictor.column_names,
                "estimated": estimates.columns,
                "intercept": float(estimates.model.intercept),
                "slopes": estimates.model.slopes[estimates.columns],
                "nuisance": float(estimates.model.nuisance),
                "slack": predictor.slack,
            },
        }
    )


def from_record(record: schema.Model, functions: Mapping[str, Callable[..., Any]]) -> Predictor:
    if lacking := [name for name in record.own_functions if name not in functions]:
        raise StatselectError(
            f"This model's formula calls your own {listing(lacking)}, and code is never saved. "
            f"Open it in Python with load(path, functions={{{lacking[0]!r}: ...}})."
        )
    encoder = Encoder(
        rules={name: ColumnRule(**dict(column)) for name, column in record.columns.items()},
        evaluator=Evaluator({name: functions[name] for name in record.own_functions}, record.learnt),
        expressions=list(map(_parsed, record.expressions)),
        level_sets={at: LevelSet(**dict(each.levels)) for at, each in enumerate(record.expressions) if each.levels},
        codings=[
            tuple(tuple((piece.expression, _coding(piece.coding)) for piece in product) for product in term)
            for term in record.codings
        ],
    )
    parts = {name: build(**dict(part)) for name, build in PARTS.items() if (part := getattr(record, name))}
    return Predictor(
        **{name: getattr(record, name) for name in _PLAIN},
        **parts,
        survival=_survival(record.survival) if record.survival else None,
        response=_parsed(record.response),
        offsets=list(map(_parsed, record.offsets)),
        encoder=encoder,
        column_names=record.coefficients.names,
        estimates=_estimates(record.coefficients),
        slack=record.coefficients.slack,
    )


def _estimates(saved: schema.Coefficients) -> Estimates:
    slopes = np.zeros(len(saved.names))
    slopes[saved.estimated] = saved.slopes
    model = LinearModel.of(saved.intercept, slopes, saved.nuisance)
    return Estimates(model, saved.estimated, root=_root(saved), **{name: getattr(saved, name) for name in _ESTIMATES})


def _written_survival(survival: Survival) -> dict[str, Any]:
    strata = [_written(expression, levels) for expression, levels in survival.strata.items()]
    return {"baseline": survival.baseline, "strata": strata, "fitted": survival.fitted}


def _survival(saved: schema.Survival) -> Survival:
    strata = {_parsed(each): LevelSet(**dict(each.levels or {})) for each in saved.strata}
    return Survival(Baseline(**dict(saved.baseline)), strata, saved.fitted)


def _written(expression: Expression, levels: LevelSet | None = None) -> dict[str, Any]:
    return {"text": expression.label, "columns": expression.columns, "levels": levels}


def _parsed(saved: schema.Expression) -> Expression:
    return Expression.of(ColumnNames(saved.columns).resolve(parse_expression(saved.text)))


def _written_root(root: Any) -> dict[str, Any]:
    if isinstance(root, LevelRoot):
        return {"level_root": {"own": _written_matrix(root.own), "left": root.left, "right": root.right}}
    return {"root": root}


def _root(saved: schema.Coefficients) -> Any:
    if (parts := saved.level_root) is None:
        return saved.root
    # A list of no rows does not say how long they would be.
    return LevelRoot(_matrix(parts.own), parts.left, parts.right.reshape(parts.left.shape[1], parts.own.shape[1]))


def _written_coding(coding: FactorCoding | None) -> Any:
    return _written_matrix(coding) if isinstance(coding, np.ndarray) else coding


def _coding(saved: schema.Indicators | schema.SparseMatrix | None) -> FactorCoding | None:
    if isinstance(saved, schema.Indicators):
        return Indicators(saved.n_levels, saved.reference)
    return None if saved is None else _matrix(saved).toarray()


def _written_matrix(matrix: np.ndarray | sparse.csr_array) -> dict[str, Any]:
    entries = sparse.coo_array(matrix)
    return {
        "shape": entries.shape,
        "at": entries.row.astype(int) * entries.shape[1] + entries.col,
        "values": entries.data,
    }


def _matrix(saved: schema.SparseMatrix) -> sparse.csr_array:
    return sparse.csr_array((saved.values, np.divmod(saved.at, saved.shape[1])), shape=saved.shape)
