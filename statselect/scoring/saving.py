"""A model as JSON: versioned, checksummed, and free of training rows, pickles and code."""

import hashlib
import json
from collections.abc import Callable, Mapping
from typing import Any

from statselect.errors import StatselectError
from statselect.families import FAMILIES
from statselect.files.atomic import FilePath, checked_path, write_bytes
from statselect.options import Options
from statselect.scoring.migration import upgraded
from statselect.scoring.predictor import Predictor

FORMAT = "statselect-model"


def save(predictor: Predictor, path: FilePath) -> None:
    # The schema takes a tenth of a second to build, which only those who save or load should pay.
    from statselect.scoring import records, schema

    path = checked_path("The model's path", path)
    described = records.to_record(predictor).model_dump(exclude_none=True)
    # JSON has no infinity or NaN, so they become text that `float` reads back.
    model = json.loads(json.dumps(described), parse_constant=str)
    content = {"format": FORMAT, "version": schema.VERSION, "checksum": _checksum(model), "model": model}
    write_bytes(path, json.dumps(content, allow_nan=False).encode() + b"\n")


def load(path: FilePath, *, functions: Mapping[str, Callable[..., Any]] | None = None) -> Predictor:
    """Open a saved model. If its formula calls your own functions, pass them again as `functions`."""
    from pydantic import ValidationError

    from statselect.scoring import records, schema

    functions = Options.checked(functions=functions).functions
    content = _read(path)
    version = content.get("version")
    newer = StatselectError(f"{path} was saved by a newer release, with more than this one reads. Upgrade statselect.")
    changed = StatselectError(f"{path} was edited or damaged after it was saved. Save the model again.")
    if type(version) is int and version > schema.VERSION:
        raise newer
    if type(version) is not int or version < 1 or content.get("checksum") != _checksum(content.get("model")):
        raise changed
    try:
        record = schema.Model.model_validate(upgraded(content["model"], version))
        if record.family not in FAMILIES:
            raise newer
        return records.from_record(record, functions or {})
    except StatselectError:
        raise
    except ValidationError as error:
        # A part that is not known may change the scores, so it is never passed over.
        raise (newer if all(each["type"] == "extra_forbidden" for each in error.errors()) else changed) from error
    except (KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
        raise changed from error


def _read(path: FilePath) -> dict[str, Any]:
    file = checked_path("The model's path", path)
    try:
        content = json.loads(file.read_bytes())
    except OSError as error:
        raise StatselectError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError):
        raise StatselectError(
            f"{path} is not a whole saved model: it is cut short, or not JSON. Save it again."
        ) from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise StatselectError(f"{path} is not a statselect model. Make one with save, or with --save.")
    return content


def _checksum(model: Any) -> str:
    return hashlib.sha256(json.dumps(model, sort_keys=True).encode()).hexdigest()
