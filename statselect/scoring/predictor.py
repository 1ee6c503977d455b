"""Scoring new rows. A predictor holds no training rows, and needs only the chosen terms' columns."""

import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from traceback import walk_stack
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from statselect.design.columns.from_file import read_by_rules
from statselect.design.columns.kinds import ColumnRule
from statselect.design.new_rows import NewRows
from statselect.design.samples.rows import chunk_rows
from statselect.design.terms.encoder import Encoder
from statselect.errors import StatselectError, StatselectWarning, counted
from statselect.families import FAMILIES
from statselect.families.estimates import ALIAS_TOLERANCE, Estimates
from statselect.files.atomic import FilePath
from statselect.files.options import ReadingOptions
from statselect.fitting.fit import Fit
from statselect.fitting.smearing import smearing_of
from statselect.fitting.spread import Spread, spread_of
from statselect.formula.logs import undoing
from statselect.formula.terms import Expression
from statselect.options import Options, require_number
from statselect.scoring.ranges import Ranges
from statselect.scoring.survival import Survival, checked_times

if TYPE_CHECKING:
    from statselect.export.model import Exported


@dataclass(frozen=True, repr=False)
class Predictor:
    """A chosen model, as `statselect.load` returns it."""

    formula: str
    terms: tuple[str, ...]
    family: str
    n_rows: int
    # The label of the outcome whose probability a binomial model predicts.
    event: str | None
    response: Expression
    offsets: list[Expression]
    weights: str | None
    # The weight of a new row that has none: the mean of the training rows'.
    typical_weight: float
    encoder: Encoder
    # What fills a gap in each column, if the model was fitted with missing="impute".
    fills: dict[str, float | str] | None
    column_names: list[str]
    estimates: Estimates
    # For each alias, how far the training rows themselves stray from its relation.
    slack: np.ndarray

    # The optional parts. First, the ranges of the training rows.
    ranges: Ranges | None = None
    # How the variance of a new observation follows the prediction, where it clearly does.
    spread: Spread | None = None
    # Under a log response, what turns the median into the mean.
    smearing: float | None = None
    survival: Survival | None = None

    @classmethod
    def of(cls, fit: Fit) -> "Predictor":
        design = fit.design
        estimates = fit.estimates
        terms = np.flatnonzero(fit.terms)
        columns = design.layout.blocks.columns(terms)
        encoder = design.encoder.only(terms.tolist())
        imputing = fit.frame.options.missing == "impute"
        fills = dict(fit.rows.typical_values(encoder.filled_columns)) if imputing else None
        renumbered = {name: np.searchsorted(columns, getattr(estimates, name)) for name in ("columns", "aliases")}
        runaway = np.where(estimates.runaway < 0, -1, np.searchsorted(columns, estimates.runaway))
        model = replace(estimates.model, slopes=estimates.model.slopes[columns])
        precisions = design.weight_type == "precision" and fit.family.additive_noise
        survival = Survival.of(fit)
        reader = survival.with_strata(encoder) if survival else encoder
        return cls(
            formula=fit.formula,
            terms=fit.labels,
            family=fit.family.name,
            n_rows=design.n_rows,
            event=fit.event,
            response=design.formula.response,
            offsets=design.formula.offsets,
            weights=design.roles.weights_column if precisions else None,
            typical_weight=fit.candidates.sample.total_weight / design.n_cases,
            encoder=replace(encoder, rules=reader.for_new_rows(design.formula.offsets, fills).rules),
            fills=fills,
            column_names=[design.column_names[column] for column in columns],
            estimates=replace(estimates, model=model, runaway=runaway, **renumbered),
            slack=_slack(fit),
            ranges=Ranges.of(design, encoder),
            spread=spread_of(fit),
            smearing=smearing_of(fit),
            survival=survival,
        )

    def lenient(self, fit: Fit) -> "Predictor":
        """A predictor that scores as cross-validation does: an unseen level is the commonest, and aliases are zero."""
        whole = fit.design.encoder.expressions
        level_sets = {}
        for index, level_set in self.encoder.level_sets.items():
            counts = fit.rows.level_counts(whole.index(self.encoder.expressions[index]))
            level_sets[index] = replace(level_set, stand_in=int(counts.argmax()))
        estimates = replace(self.estimates, aliases=np.empty(0, dtype=np.intp), relations=np.empty(0))
        encoder = replace(self.encoder, level_sets=level_sets)
        return replace(self, encoder=encoder, estimates=estimates, slack=np.empty(0), ranges=None)

    def __repr__(self) -> str:
        return f"<Predictor {self.formula}, fitted to {counted(self.n_rows, 'row')}>"

    @property
    def expressions(self) -> list[Expression]:
        """Everything that is computed from a new row."""
        return [*self.encoder.expressions, *self.offsets, *(self.survival.strata if self.survival else ())]

    def read_rows(self, path: FilePath, **options: Any) -> pd.DataFrame:
        """Read a file of new rows by the model's own types, with the options of `read_table`.

        `read_table` goes by a column's values, so it takes a batch that holds only the level 1.10 for the number 1.1.
        """
        used = [name for expression in self.expressions for name in expression.columns]
        rules = dict.fromkeys([*used, *filter(None, [self.weights])], ColumnRule()) | self.encoder.rules
        return read_by_rules(path, ReadingOptions.checked(**options), rules)

    def predict(self, new: Any, *, original_scale: bool | str = False) -> pd.Series:
        """Predict each row of `new`. A row that cannot be scored is NaN, and `predict_intervals` says why."""
        return self._score(new, None, original_scale)["prediction"]

    def predict_intervals(self, new: Any, level: float = 0.95, *, original_scale: bool | str = False) -> pd.DataFrame:
        """Return `prediction`, `low`, `high` and `note` for each row of `new`.

        For least squares the interval is for a new observation; for other families, it is for the mean.
        `original_scale` undoes a log response, which gives a median; "mean" gives predictions whose sums are right.
        """
        require_number("level", level, "between 0 and 1, such as 0.95", lambda value: 0 < value < 1)
        return self._score(new, level, original_scale)

    def predict_survival(self, new: Any, times: float | Sequence[float]) -> pd.DataFrame:
        """The chance that each row of `new` outlives each of `times`, with a column for each time."""
        if self.survival is None:
            raise StatselectError("Survival times need a Cox model, from a formula such as Surv(time, event) ~ x.")
        columns = pd.Index(checked_times(times), name="time")
        rows = NewRows.read(new, self.survival.with_strata(self.encoder), self.offsets, self.fills)
        curves = self.survival.curves(rows, self._linear_predictor(rows, False)[0], columns.to_numpy(dtype=float))
        sentences = self._notes(rows)[1]
        if columns.max() > (end := self.survival.baseline.end):
            sentences.append(f"No row was followed beyond {end:g}, so later times repeat the last estimate.")
        if sentences:
            _warn(sentences)
        return pd.DataFrame(curves, index=rows.index, columns=columns)

    def to_sql(self, table: str | Sequence[str], dialect: str = "ansi", *, original_scale: bool | str = False) -> str:
        """A SELECT of the table's columns and `prediction`, which is NULL in a row that cannot be scored."""
        return self.exported(original_scale).to_sql(table, dialect)

    def equation(self, digits: int = 10, *, original_scale: bool | str = False) -> str:
        """The model as plain arithmetic on the data's columns, with its coefficients to `digits` digits."""
        return self.exported(original_scale).equation(digits)

    def exported(self, original_scale: bool | str = False) -> "Exported":
        from statselect.export.model import Exported

        logarithm = undoing(self.response, original_scale, self.smearing)
        link = FAMILIES[self.family].link_name
        return Exported(
            self.encoder,
            self.offsets,
            self.fills,
            self.estimates,
            self.slack,
            link,
            self.response,
            self.event,
            logarithm,
        )

    def _score(self, new: Any, level: float | None, original_scale: bool | str) -> pd.DataFrame:
        logarithm = undoing(self.response, original_scale, self.smearing)
        rows = NewRows.read(new, self.encoder, self.offsets, self.fills)
        family = FAMILIES[self.family].of(Options())
        predictor, variance = self._linear_predictor(rows, level is not None)
        scores = {"prediction": predictor}
        if level is not None:
            if family.additive_noise:
                variance = variance + self._noise(rows, predictor)
            reach = self.estimates.quantile(level) * np.sqrt(variance)
            scores |= {"low": predictor - reach, "high": predictor + reach}
        scores = {name: family.mean(values) for name, values in scores.items()}
        if logarithm:
            # The interval is for one observation, so only the prediction is smeared.
            plain = replace(logarithm, smearing=1.0)
            scores = {name: (logarithm if name == "prediction" else plain).undo(each) for name, each in scores.items()}
        table = pd.DataFrame(scores, index=rows.index)
        notes, sentences = self._notes(rows)
        if sentences:
            _warn([*sentences, "The note column of predict_intervals has each reason."])
        return table if level is None else table.assign(note=notes)

    def _noise(self, rows: NewRows, predictor: np.ndarray) -> np.ndarray:
        """The variance of each new observation about its mean."""
        weights = rows.weights(self.weights)
        noise = self.estimates.scale / np.where(weights > 0, weights, self.typical_weight)
        return noise if self.spread is None else noise * self.spread.multiplier(predictor)

    def _notes(self, rows: NewRows) -> tuple[np.ndarray, list[str]]:
        """Each row's note, and the sentences that sum them up."""
        outside = self.ranges.notes(rows, self.encoder) if self.ranges else {}
        notes = rows.notes.copy()
        notes[list(outside)] = list(outside.values())
        troubles = {
            "could not be scored": np.flatnonzero(rows.failed).tolist(),
            "needed extrapolation": sorted(outside),
        }
        sentences = [
            f"{counted(len(at), 'row')} of {len(notes):,} {trouble}, such as row {rows.index[at[0]]}: {notes[at[0]]}."
            for trouble, at in troubles.items()
            if len(at)
        ]
        return notes, sentences

    def _linear_predictor(self, rows: NewRows, with_variance: bool) -> np.ndarray:
        """Its value and its variance in each row."""
        estimates = self.estimates
        width = len(self.column_names)
        result = np.zeros((2, len(rows.index)))
        size = chunk_rows(min(width, 1024) if self.encoder.is_wide else width)
        for start in range(0, len(rows.index), size):
            part = slice(start, start + size)
            block = self.encoder.columns(rows.vectors, part, len(rows.index[part]), width)
            x = block[estimates.columns]
            result[0, part] = estimates.model.predictor(x, estimates.columns) + rows.offset[part]
            if with_variance and estimates.root is not None:
                result[1, part] = estimates.variances(x)
            for alias, relation, slack in zip(estimates.aliases, estimates.relations, self.slack, strict=True):
                # The training rows say nothing about a row that breaks a relation which they all obey.
                broken = np.zeros(len(rows.index), dtype=bool)
                size_of_parts = np.abs(relation[1:]) @ abs(x)
                typical = abs(relation[0]) + np.abs(relation[1:]) @ np.abs(estimates.centre)
                allowed = slack + ALIAS_TOLERANCE * (size_of_parts + typical)
                broken[part] = np.abs(np.ones(1) @ block[[alias]] - relation[0] - relation[1:] @ x) > allowed
                rows.fail(broken, f"the effect of {self.column_names[alias]} could not be estimated")
        result[:, rows.failed] = np.nan
        return result


def _warn(sentences: list[str]) -> None:
    """Point at the user's own line, however deep the call is."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(sys._getframe()))
    depth = sum(1 for _ in takewhile(lambda name: name.startswith("statselect."), modules))
    warnings.warn(" ".join(sentences), StatselectWarning, stacklevel=depth + 1)


def _slack(fit: Fit) -> np.ndarray:
    """The length of each relation's residuals. It is not zero where a column is an alias only to working precision."""
    estimates = fit.estimates
    if not len(estimates.aliases):
        return np.empty(0)
    cross_products = fit.candidates.sample.cross_products
    departures = np.zeros((len(estimates.aliases), len(cross_products.mean)))
    departures[:, estimates.columns] = estimates.relations[:, 1:]
    departures[np.arange(len(departures)), estimates.aliases] = -1
    squares = cross_products.squared_lengths(estimates.relations[:, 0], departures)
    return np.sqrt(cross_products.rows * squares / cross_products.weight)
