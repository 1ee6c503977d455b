"""What `compare` returns."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from statselect.errors import NoSuchMember, StatselectError, listing, nearest_name
from statselect.files.atomic import FilePath
from statselect.selection import Selection
from statselect.statistics import side_by_side
from statselect.statistics.comparison import Compared

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Comparison(Mapping[str, Selection]):
    """Each method's or formula's result by name, and a `table` of their honest errors.

    `difference` is from the one with the least error, `best`, paired by fold. `tied` marks those within two of its
    standard errors, and `simplest` names the one of these with the fewest terms. A method that does not apply has the
    reason in `note`. Formulas also have `df`, `aic`, `bic` and `weight`.
    """

    def __init__(self, compared: Compared) -> None:
        self._compared = compared
        self._results = {name: Selection(analysis) for name, analysis in compared.analyses.items()}
        self.table = compared.errors.copy()
        if compared.formulas:
            self.table = side_by_side.criteria(compared).join(self.table).rename_axis(compared.noun)
        self.best = compared.best
        self.simplest = compared.simplest

    def __getitem__(self, name: str) -> Selection:
        if name not in self._results:
            known = f"The {self._compared.noun}s are {listing(self, 14)}.{nearest_name(name, self)}"
            reason = self.table["note"].get(name) or known
            raise _NoResult(f"There is no result for {name!r}. {reason}")
        return self._results[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def __repr__(self) -> str:
        shown = self.table.dropna(subset="error").drop(columns="note").sort_values("error", kind="stable")
        table = shown.rename_axis(None).to_string(float_format="{:.5g}".format, na_rep="")
        notes = "".join(f"\n- {name}: {note}" for name, note in self.table["note"].items() if note)
        return f"Honest error by {self._compared.description}\n\n{table}\n\n{self._compared.verdict()}{notes}"

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """The estimates side by side, a column for each name."""
        return side_by_side.estimates(self._compared, "estimate")

    @cached_property
    def std_errors(self) -> pd.DataFrame:
        return side_by_side.estimates(self._compared, "std_error")

    @cached_property
    def tests(self) -> pd.DataFrame:
        """For formulas, a test between each pair of which one is a special case of the other."""
        if not self._compared.formulas:
            raise NoSuchMember("Tests between models that searches chose would ignore the searches. Compare formulas.")
        return side_by_side.nested_tests(self._compared)

    def report(self, path: FilePath, *, title: str | None = None, templates: FilePath | None = None) -> Path:
        """Write a report, as HTML, Markdown, Word or Excel by the extension of `path`, and return the path."""
        from statselect.report import write_comparison_report

        return write_comparison_report(self._compared, path, title, templates)

    def plot(self, kind: str = "errors") -> "Figure":
        """One chart of the report, as a matplotlib figure."""
        from statselect.report import comparison_chart

        return comparison_chart(self._compared, kind)

    def _repr_html_(self) -> str:
        from statselect.report import comparison_html

        return comparison_html(self._compared)


class _NoResult(StatselectError, KeyError):
    __str__ = StatselectError.__str__
