"""Regression model selection from an R-style formula, with honest error and a report."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from statselect.errors import StatselectError, StatselectWarning
from statselect.notices import Notice
from statselect.version import __version__ as __version__

if TYPE_CHECKING:
    from statselect.api import compare, fit, select
    from statselect.average import Average
    from statselect.comparison import Comparison
    from statselect.datasets import load_ames
    from statselect.files.reading import read_table
    from statselect.scoring.predictor import Predictor
    from statselect.scoring.saving import load
    from statselect.selection import Selection
    from statselect.statistics.collinearity import Collinearity
    from statselect.statistics.validation import Validation

__all__ = [
    "Average",
    "Collinearity",
    "Comparison",
    "Notice",
    "Predictor",
    "Selection",
    "StatselectError",
    "StatselectWarning",
    "Validation",
    "compare",
    "fit",
    "load",
    "load_ames",
    "read_table",
    "select",
]

# Imported on first use, so that `statselect --help` does not wait for pandas.
_HOMES = {
    "Average": "average",
    "Comparison": "comparison",
    "Collinearity": "statistics.collinearity",
    "Selection": "selection",
    "Validation": "statistics.validation",
    "Predictor": "scoring.predictor",
    "load": "scoring.saving",
    "load_ames": "datasets",
    "read_table": "files.reading",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'statselect' has no attribute {name!r}")
    return getattr(import_module(f"statselect.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
