"""From a formula and a frame to a chosen model, and the samples on which that can be repeated."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from statselect.design.build import MANY_ROWS, build_design
from statselect.design.columns.partitions import as_frame, is_dask
from statselect.design.design import Design
from statselect.design.samples.cells import Sample, cell_sample, row_sample
from statselect.design.samples.rows import RowSample
from statselect.errors import StatselectError
from statselect.families import FAMILIES
from statselect.fitting import settings
from statselect.options import Options
from statselect.resampling.procedure import Outcome, Procedure
from statselect.resampling.schemes import Scheme, row_codes
from statselect.runtime import collector_paused

_MOST_CELLS = 1000


@dataclass(frozen=True)
class ModelFrame:
    """A formula bound to its data. Several searches can share one."""

    source: str
    design: Design
    # As the user gave them.
    options: Options
    # The caller's pandas frame, from which `validate` may be asked for a column of groups.
    data: Any

    @classmethod
    def of(cls, formula: str, data: Any, options: Options) -> "ModelFrame":
        frame, family = as_frame(data), FAMILIES[options.family]
        if is_dask(frame) and not family.least_squares:
            raise StatselectError(
                f"family={options.family!r} needs the rows in memory; Dask frames are for least squares. "
                "Pass frame.compute(), or a sample of it."
            )
        with collector_paused(not is_dask(frame)):
            design = build_design(formula, frame, options)
        family.check_response(design)
        return cls(formula, design, options, None if is_dask(frame) else frame.copy(deep=False))

    @property
    def rows(self) -> RowSample:
        """Every row used, or a seeded sample of a Dask frame's."""
        return row_sample(self.design, self.options.seed)

    def scheme(self, cv: Any, groups: Any = None) -> Scheme:
        design, stratified = self.design, FAMILIES[self.options.family].stratified
        scheme = Scheme.checked(cv, design.n_data_rows, self.options.seed, stratified, self._groups(groups))
        if design.partitions.distributed and not self._fits_cells(scheme):
            raise StatselectError(f"On a Dask frame, cv must be a fraction or at most {_MOST_CELLS} folds.")
        return scheme

    def _groups(self, groups: Any) -> np.ndarray | None:
        design = self.design
        named = isinstance(groups, str | int)
        if groups is None or (named and self.options.groups and self._same_column(str(groups), self.options.groups)):
            if design.partitions.distributed:
                return None if design.n_groups is None else _IN_THE_PARTITIONS
            return design.partitions.parts[0].groups
        if self.data is None and (named or design.partitions.distributed):
            raise StatselectError("On a Dask frame, give groups to select itself, so that they are read with the rows.")
        codes = row_codes("groups", self.data[design.names.find(str(groups))] if named else groups, design.n_data_rows)
        if (unknown := codes[self.rows.positions] < 0).any():
            row = self.rows.rows.index[self.rows.positions[unknown.argmax()]]
            raise StatselectError(f"groups has no value in row {row}. Fill it in, or give groups to select itself.")
        return codes

    def _same_column(self, first: str, second: str) -> bool:
        return self.design.names.find(first) == self.design.names.find(second)

    def _fits_cells(self, scheme: Scheme) -> bool:
        design = self.design
        many = design.partitions.distributed or (design.n_rows >= MANY_ROWS and scheme.groups is self._groups(None))
        plain = FAMILIES[self.options.family].least_squares and not design.imputed
        return many and plain and scheme.deals_at_random and scheme.form <= _MOST_CELLS

    def sample(self, scheme: Scheme | None = None, inner: Scheme | None = None, fine: bool = False) -> Sample:
        """The rows in the form that suits these folds, with `inner` ones in each. `fine` allows random halves."""
        design, seed = self.design, self.options.seed
        if scheme is None:
            return cell_sample(design, 1, seed) if design.partitions.distributed else self.rows
        if not all(self._fits_cells(each) for each in (scheme, inner or scheme)):
            return self.rows.for_resampling()
        # Each cell holds a square of the columns, so a wide design gets fewer.
        plenty = 100 if len(design.column_names) <= 400 else 20
        if isinstance(scheme.form, float):
            return cell_sample(design, plenty, seed)
        per_fold = -(-plenty // scheme.form) if fine or inner else 1
        return cell_sample(design, scheme.form * per_fold, seed)


# Stands for the group codes of a Dask frame, which stay with its partitions.
_IN_THE_PARTITIONS = np.empty(0, dtype=np.intp)


@dataclass(frozen=True)
class Search:
    study: ModelFrame
    procedure: Procedure
    outcome: Outcome
    # Resampling that has been done, by what it computed.
    kept: dict[Any, Any] = field(default_factory=dict)

    @classmethod
    def run(
        cls, study: ModelFrame, options: Options, start: np.ndarray | None = None, choice_only: bool = False
    ) -> "Search":
        design = study.design
        options = settings.settled(options, design)
        if not isinstance(options.start, str):
            start = design.layout.with_margins(design.find_term(text, "start names") for text in options.start)
        procedure = Procedure(FAMILIES[options.family], options, study.scheme(options.cv), start)
        sample = study.sample(procedure.scheme if procedure.tunes else None)
        candidates = replace(procedure.candidates(sample), choice_only=choice_only)
        settings.check_room(candidates, design)
        return cls(study, procedure, procedure.run(candidates))

    @property
    def design(self) -> Design:
        return self.study.design

    @property
    def options(self) -> Options:
        return self.procedure.options

    @property
    def proved(self) -> bool:
        """Whether best subset has proved the choice. A row that was picked by hand needs a proof of its own."""
        outcome = self.outcome
        if self.procedure.size is not None and "proved" in outcome.path.columns:
            return bool(outcome.path.columns["proved"][outcome.row])
        return outcome.proved

    @property
    def inner_scheme(self) -> Scheme | None:
        return self.procedure.scheme if self.procedure.tunes else None

    def by_criterion(self, criterion: str) -> "Search":
        """The same path under another rule. Best subset searches again if it has not proved every size."""
        options, outcome = replace(self.options, criterion=criterion), self.outcome
        settings.check_criterion(options)
        if criterion == "pvalue" != self.options.criterion and options.method == "mixed":
            raise StatselectError('A mixed search must be steered by its tests. Run select with criterion="pvalue".')
        settings.check_room(replace(outcome.candidates, options=options), self.design)
        procedure = replace(self.procedure, rule=criterion, size=None)
        if options.method == "best_subset":
            if not outcome.path.columns["proved"].all():
                return Search.run(self.study, options)
            procedure = replace(procedure, options=options)
        tuning = outcome.tuning
        if procedure.tunes and tuning is None:
            tuning = procedure.tune(self.study.sample(procedure.scheme), outcome.path)
        return Search(self.study, procedure, procedure.choose(outcome.candidates, outcome.path, tuning))

    def by_row(self, row: int) -> "Search":
        """One model of the path. Resampling then takes the model of that size in each training set."""
        procedure = replace(self.procedure, size=float(self.outcome.path.size[row]))
        return Search(self.study, procedure, replace(self.outcome, row=row))
