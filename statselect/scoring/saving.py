"""A model as JSON: versioned, checksummed, and free of training rows, pickles and code."""

import hashlib
import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from statselect.design.columns.kinds import ColumnRule
from statselect.design.terms.encoder import Encoder, LevelSet
from statselect.errors import StatselectError, listing
from statselect.families.estimates import Estimates
from statselect.files.atomic import FilePath, write_bytes
from statselect.fitting.spread import Spread
from statselect.formula.evaluation import Evaluator
from statselect.formula.names import ColumnNames
from statselect.formula.parser import parse_expression
from statselect.formula.syntax import Call, canonical, walk
from statselect.formula.terms import Expression
from statselect.numerics.linear_model import LinearModel
from statselect.options import Options
from statselect.scoring.predictor import Predictor

FORMAT, VERSION = "statselect-model", 1
_PLAIN = ("formula", "family", "n_rows", "event", "weights", "typical_weight", "fills", "column_names")
_ESTIMATES = ("columns", "centre", "root", "scale", "test_df", "aliases", "relations", "runaway", "converged")
_POSITIONS = ("columns", "aliases", "runaway")


def save(predictor: Predictor, path: FilePath) -> None:
    _require_path(path)
    # JSON has no infinity or NaN, so they become text that `float` reads back.
    model = json.loads(json.dumps(_described(predictor), default=lambda value: value.tolist()), parse_constant=str)
    content = {"format": FORMAT, "version": VERSION, "checksum": _checksum(model), "model": model}
    write_bytes(path, json.dumps(content, allow_nan=False).encode() + b"\n")


def load(path: FilePath, *, functions: Mapping[str, Callable[..., Any]] | None = None) -> Predictor:
    """Open a saved model. If its formula calls your own functions, pass them again as `functions`."""
    _require_path(path)
    functions = Options.checked(functions=functions).functions
    try:
        content = json.loads(Path(path).expanduser().read_bytes())
    except OSError as error:
        raise StatselectError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError):
        raise StatselectError(
            f"{path} is not a whole saved model: it is cut short, or not JSON. Save it again."
        ) from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise StatselectError(f"{path} is not a statselect model. Make one with save, or with --save.")
    version = content.get("version")
    if isinstance(version, int) and version > VERSION:
        raise StatselectError(
            f"{path} has format version {version}, newer than this release reads. Upgrade statselect."
        )
    changed = StatselectError(f"{path} was edited or damaged after it was saved. Save the model again.")
    if version != VERSION or content.get("checksum") != _checksum(content.get("model")):
        raise changed
    try:
        return _restored(content["model"], dict(functions or {}))
    except StatselectError:
        raise
    except (KeyError, TypeError, ValueError, IndexError, AttributeError):
        raise changed from None


def _require_path(path: object) -> None:
    if not isinstance(path, str | os.PathLike):
        raise StatselectError(f'Give the path of a file, such as "model.json"; got a {type(path).__name__}.')


def _checksum(model: Any) -> str:
    return hashlib.sha256(json.dumps(model, sort_keys=True).encode()).hexdigest()


def _described(predictor: Predictor) -> dict[str, Any]:
    encoder, estimates = predictor.encoder, predictor.estimates
    used = [*encoder.expressions, *predictor.offsets]
    calls = [part for expression in used for part in walk(expression.node) if isinstance(part, Call)]
    states = encoder.evaluator.states
    return {
        **{name: getattr(predictor, name) for name in _PLAIN},
        "terms": predictor.terms,
        "response": _expression(predictor.response),
        "offsets": list(map(_expression, predictor.offsets)),
        "variables": list(map(_expression, encoder.expressions)),
        "functions": sorted({call.function for call in calls} & encoder.evaluator.functions.keys()),
        "states": {key: states[key] for key in map(canonical, calls) if key in states},
        "rules": {name: [rule.kind, rule.labels] for name, rule in encoder.rules.items()},
        "levels": {index: [each.labels, each.pooled] for index, each in encoder.level_sets.items()},
        "codings": [
            [[[index, _sparse(matrix)] for index, matrix in product] for product in term] for term in encoder.codings
        ],
        "estimates": {
            **{name: getattr(estimates, name) for name in _ESTIMATES},
            "intercept": estimates.model.intercept,
            "slopes": estimates.values[1:],
        },
        "spread": predictor.spread and [predictor.spread.predictions, predictor.spread.multipliers],
        "slack": predictor.slack,
    }


def _restored(model: dict[str, Any], functions: dict[str, Callable[..., Any]]) -> Predictor:
    if lacking := [name for name in model["functions"] if name not in functions]:
        raise StatselectError(
            f"This model's formula calls your own {listing(lacking)}, and code is never saved. "
            f"Open it in Python with load(path, functions={{{lacking[0]!r}: ...}})."
        )
    encoder = Encoder(
        rules={name: ColumnRule(kind, tuple(labels)) for name, (kind, labels) in model["rules"].items()},
        evaluator=Evaluator({name: functions[name] for name in model["functions"]}, model["states"]),
        expressions=list(map(_parsed, model["variables"])),
        level_sets={
            int(index): LevelSet(tuple(labels), tuple(pooled)) for index, (labels, pooled) in model["levels"].items()
        },
        codings=[
            tuple(tuple((index, _dense(matrix)) for index, matrix in product) for product in term)
            for term in model["codings"]
        ],
    )
    saved = {name: _numbers(name, value) for name, value in model["estimates"].items()}
    fitted = LinearModel.of(saved["intercept"], np.zeros(len(model["column_names"])))
    fitted.slopes[saved["columns"]] = saved["slopes"]
    return Predictor(
        **{name: model[name] for name in _PLAIN},
        terms=tuple(model["terms"]),
        response=_parsed(model["response"]),
        offsets=list(map(_parsed, model["offsets"])),
        encoder=encoder,
        estimates=Estimates(fitted, **{name: saved[name] for name in _ESTIMATES}),
        spread=Spread(*map(np.array, model["spread"])) if model.get("spread") else None,
        slack=_numbers("slack", model["slack"]),
    )


def _numbers(name: str, saved: Any) -> Any:
    if isinstance(saved, list):
        return np.array(saved, dtype=np.intp if name in _POSITIONS else float)
    return float(saved) if isinstance(saved, str) else saved


def _expression(expression: Expression) -> dict[str, Any]:
    return {"text": expression.label, "columns": expression.columns}


def _parsed(saved: dict[str, Any]) -> Expression:
    return Expression.of(ColumnNames(saved["columns"]).resolve(parse_expression(saved["text"])))


def _sparse(matrix: np.ndarray | None) -> dict[str, Any] | None:
    return (
        None if matrix is None else {"shape": matrix.shape, "at": np.flatnonzero(matrix), "values": matrix[matrix != 0]}
    )


def _dense(saved: dict[str, Any] | None) -> np.ndarray | None:
    if saved is None:
        return None
    matrix = np.zeros(saved["shape"])
    matrix.flat[saved["at"]] = saved["values"]
    return matrix
