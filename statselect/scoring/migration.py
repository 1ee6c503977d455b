"""Older versions of the saved format, each brought up to the next. The steps work on plain JSON and never change."""

from collections.abc import Callable
from typing import Any

Json = dict[str, Any]


def upgraded(model: Json, version: int) -> Json:
    for step in _STEPS[version - 1 :]:
        model = step(model)
    return model


def _from_version_1(old: Json) -> Json:
    """Version 1 has no ranges, so its models never note an extrapolation."""
    same = (
        "formula",
        "terms",
        "family",
        "n_rows",
        "event",
        "weights",
        "typical_weight",
        "fills",
        "response",
        "offsets",
    )
    levels = {int(at): {"labels": labels, "pooled": pooled} for at, (labels, pooled) in old["levels"].items()}
    estimates = dict(old["estimates"])
    estimates["estimated"] = estimates.pop("columns")
    return {
        **{name: old[name] for name in same},
        "columns": {name: {"kind": kind, "labels": labels} for name, (kind, labels) in old["rules"].items()},
        "expressions": [{**each, "levels": levels.get(at)} for at, each in enumerate(old["variables"])],
        "own_functions": old["functions"],
        "learnt": old["states"],
        "codings": [
            [[{"expression": at, "coding": coding} for at, coding in product] for product in term]
            for term in old["codings"]
        ],
        "coefficients": {**estimates, "names": old["column_names"], "slack": old["slack"]},
    }


_STEPS: list[Callable[[Json], Json]] = [_from_version_1]
