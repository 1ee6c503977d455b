"""One model, fitted to all the rows, with the standard errors that those rows call for."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from statselect.design.design import Design
from statselect.design.rows.coded import Rows
from statselect.design.samples.cells import n_cases
from statselect.design.samples.rows import RowSample
from statselect.design.terms.encoder import Encoder
from statselect.design.terms.hierarchy import Layout
from statselect.errors import StatselectError
from statselect.families import robust
from statselect.families.base import Family
from statselect.families.estimates import Estimates
from statselect.fitting import settings
from statselect.fitting.dependence import covariance_type
from statselect.fitting.model_frame import ModelFrame
from statselect.fitting.search import Search
from statselect.formula.logs import Logarithm
from statselect.methods.candidates import Candidates
from statselect.numerics.linear_model import LinearModel
from statselect.numerics.scores import Scores


@dataclass(frozen=True)
class Fit:
    """The `terms` that a mask marks, among the `candidates` of a frame."""

    frame: ModelFrame
    candidates: Candidates
    terms: np.ndarray
    # With the likelihood's own standard errors, and with those of `cov_type`. Shrunk estimates have neither.
    classical: Estimates
    estimates: Estimates
    # What the option came to mean: see `covariance_type`.
    cov_type: str

    @classmethod
    def given(cls, frame: ModelFrame, terms: np.ndarray | None = None) -> "Fit":
        """Some of a frame's terms, or all."""
        candidates = Candidates(frame.sample(), frame.family, frame.options)
        settings.require_variation(candidates, frame.design)
        if terms is None and not candidates.full_model_fits:
            size = settings.too_many_columns(candidates)
            raise StatselectError(f"A model of {size}. Use fewer terms, or let select choose among them.")
        return cls._unpenalised(frame, candidates, candidates.every_term if terms is None else terms)

    @classmethod
    def chosen_by(cls, search: Search) -> "Fit":
        frame = search.frame
        if search.path.built is not None:
            return cls.given(frame.with_formula(frame.design.formula.spelled(search.design.labels(search.terms))))
        if search.method.refits:
            return cls._unpenalised(frame, search.candidates, search.terms)
        shrunk = _shrunk_estimates(search)
        return cls(frame, search.candidates, search.terms, shrunk, shrunk, "nonrobust")

    @classmethod
    def _unpenalised(cls, frame: ModelFrame, candidates: Candidates, terms: np.ndarray) -> "Fit":
        classical = frame.family.estimates(candidates.sample, terms)
        cov_type = covariance_type(frame.design, frame.dependence, frame.options)
        return cls(frame, candidates, terms, classical, _with_covariance(frame, classical, cov_type), cov_type)

    @property
    def design(self) -> Design:
        return self.frame.design

    @property
    def family(self) -> Family:
        return self.frame.family

    @property
    def rows(self) -> RowSample:
        """Every row used, or a seeded sample of a Dask frame's."""
        return self.frame.rows

    @property
    def model(self) -> LinearModel:
        return self.estimates.model

    @property
    def labels(self) -> tuple[str, ...]:
        return self.design.labels(self.terms)

    @property
    def variables(self) -> tuple[str, ...]:
        return self.design.variables(self.terms)

    @property
    def formula(self) -> str:
        return self.design.formula.spelled(self.labels)

    @property
    def event(self) -> str | None:
        return self.family.event(self.design)

    @property
    def seed(self) -> int:
        return self.frame.options.seed

    @property
    def logarithm(self) -> Logarithm | None:
        """That of the response, if it makes the terms' effects ratios."""
        return Logarithm.of(self.design.formula.response.node) if self.family.link_name == "identity" else None

    @property
    def untestable(self) -> np.ndarray:
        """A mask of the terms that give each group a level of its own, which errors clustered by group cannot test."""
        return self.frame.group_level_terms & self.terms & self.estimates.from_sums

    def terms_using(self, variable: str) -> np.ndarray:
        return np.array(self._terms_by_variable.get(variable, []), dtype=np.intp)

    @cached_property
    def _terms_by_variable(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for term in np.flatnonzero(self.terms).tolist():
            for name in self.design.formula.terms[term].variables:
                found.setdefault(name, []).append(term)
        return found

    @property
    def slopes(self) -> pd.DataFrame:
        """`coefficients` without the intercept, and with each one's design `column`."""
        columns = np.sort(self.estimates.columns)
        return self.coefficients.iloc[len(self.coefficients) - len(columns) :].assign(column=columns)

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """A row for each estimated column, in formula order."""
        design = self.design
        estimates = self.estimates
        order = self.coefficient_order
        columns = np.append(-1, estimates.columns)[order]
        values = estimates.values[order]
        errors = np.full(len(order), np.nan) if estimates.shrunk else estimates.std_errors()[order]
        with np.errstate(all="ignore"):
            statistics = values / errors
            reach = estimates.quantile(0.95) * errors
        owner = design.layout.blocks.owner
        table = {
            "term": ["Intercept" if column < 0 else design.term_labels[owner[column]] for column in columns],
            "estimate": values,
            "std_error": errors,
            "statistic": statistics,
            "p_value": estimates.p_values(statistics),
            "conf_low": values - reach,
            "conf_high": values + reach,
        }
        return pd.DataFrame(
            table, index=["Intercept" if column < 0 else design.column_names[column] for column in columns]
        )

    @property
    def coefficient_order(self) -> np.ndarray:
        """Positions in `estimates.values`, in formula order. The intercept is there only if the model shows one."""
        slopes = 1 + np.argsort(self.estimates.columns)
        return np.append(0, slopes) if self.design.formula.intercept and self.family.has_intercept else slopes


def _with_covariance(frame: ModelFrame, classical: Estimates, cov_type: str) -> Estimates:
    """Any but the classical covariance takes one more pass over the rows."""
    design = frame.design
    family = frame.family
    if cov_type == "nonrobust":
        return classical
    if cov_type == "jackknife":
        return robust.jackknifed(frame.rows, family, classical)
    if cov_type == "HAC":
        return robust.hac(frame.rows, family, classical)
    if cov_type == "both":
        return robust.grouped_in_time(frame.rows, family, classical)
    sandwich = robust.Sandwich(family, classical, cov_type, design.n_groups)
    meat_of = partial(_meat, sandwich, design.encoder, design.layout, tuple(design.imputed))
    units = design.n_rows if design.weight_type == "trials" else design.n_cases
    return sandwich.estimates_from(design.partitions.reduce(meat_of, sandwich.merged), units, design.formula.intercept)


def _meat(sandwich: robust.Sandwich, encoder: Encoder, layout: Layout, imputed: tuple[int, ...], rows: Rows) -> Scores:
    return sandwich.meat(RowSample(encoder, layout, rows, rows.used, imputed))


def _shrunk_estimates(search: Search) -> Estimates:
    """They have no standard errors, so their prediction intervals rest on the held-out error."""
    assert search.tuning is not None
    model = search.choice.model
    sample = search.candidates.sample
    family = search.frame.family
    scale = 1.0
    runaway = np.empty(0, dtype=np.intp)
    if family.additive_noise:
        scale = float(search.tuning.errors[search.row]) * sample.total_weight / n_cases(sample)
    elif sample.layout.keep.any():
        # Kept terms are not shrunk, so they can separate the outcomes. They then have Firth's estimates.
        runaway = family.estimates(sample, sample.layout.keep).runaway
    if search.path.runaway is not None:
        runaway = np.union1d(runaway, search.path.runaway[search.row])
    centre = sample.cross_products.mean[model.columns]
    return Estimates(model, model.columns, centre, None, scale, n_cases(sample) - 1, runaway=runaway)
