"""A formula bound to its data and its family, and the samples on which a procedure can be repeated."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from statselect.design.build import MANY_ROWS, DesignBuilder
from statselect.design.columns.partitions import as_frame, is_dask
from statselect.design.design import Design
from statselect.design.samples.cells import Sample, cell_sample, merging_pays, row_sample
from statselect.design.samples.passes import DaskSample
from statselect.design.samples.rows import RowSample
from statselect.errors import StatselectError
from statselect.families.base import Family
from statselect.fitting.dependence import Dependence, examine, group_level_terms
from statselect.fitting.family_choice import family_for
from statselect.options import Options
from statselect.resampling.schemes import Scheme, cv_among, row_codes
from statselect.runtime import collector_paused

_MOST_CELLS = 1000
# Stands for the group codes of a Dask frame, which stay with its partitions.
_IN_THE_PARTITIONS = np.empty(0, dtype=np.intp)


@dataclass(frozen=True)
class ModelFrame:
    """Several searches can share one."""

    source: str
    design: Design
    family: Family
    dependence: Dependence
    # As the user gave them.
    options: Options
    # The caller's pandas frame, from which `validate` may be asked for a column of groups.
    data: Any

    @classmethod
    def of(cls, formula: str, data: Any, options: Options) -> "ModelFrame":
        frame = as_frame(data)
        with collector_paused(not is_dask(frame)):
            builder = DesignBuilder(formula, frame, options)
            family = family_for(builder.roles, builder.response_form, options, is_dask(frame))
            design = builder.build(
                builder.weight_type(*family.weight_types), not (family.from_cross_products or is_dask(frame))
            )
        family.check_response(design)
        in_memory = None if is_dask(frame) else frame.copy(deep=False)
        design, dependence = examine(design, family, frame if design.n_data_rows < MANY_ROWS else in_memory, options)
        return cls(formula, design, family, dependence, options, in_memory)

    def with_formula(self, source: str) -> "ModelFrame":
        """Another right side on the same rows of a frame in memory, with all that was settled about them."""
        design = self.design
        rows = self.rows
        data = self.data if design.n_rows == design.n_data_rows else self.data.iloc[rows.positions]
        options = replace(
            self.options.without(["keep"]), cv=cv_among(self.options.cv, rows.positions, design.n_data_rows)
        )
        builder = DesignBuilder(source, data, options)
        other = builder.build(design.weight_type, not self.family.from_cross_products)
        notices = [notice for notice in design.notices if notice.kind != "imputed"]
        other = replace(
            other.with_rows(groups=rows.groups, times=rows.times),
            n_groups=design.n_groups,
            notices=notices + [notice for notice in other.notices if notice.kind == "imputed"],
        )
        return replace(self, source=source, design=other, options=options, data=data)

    @property
    def rows(self) -> RowSample:
        """Every row used, or a seeded sample of a Dask frame's."""
        return row_sample(self.design, self.options.seed)

    def scheme(self, cv: Any, groups: Any = None, terms: np.ndarray | None = None) -> Scheme:
        """How to resample a model of some `terms`, or a search among them all."""
        design = self.design
        codes = self._groups(groups)
        within = codes is self._groups(None) and self.needs_every_group(terms)
        timed = self.dependence.time is not None
        scheme = Scheme(None, self.options.seed, self.family.has_events, codes, within_groups=within, timed=timed)
        scheme = scheme.with_cv(cv, design.n_data_rows)
        if design.partitions.distributed and not self._fits_cells(scheme):
            raise StatselectError(f"On a Dask frame, cv must be a fraction or at most {_MOST_CELLS} folds.")
        return scheme

    @cached_property
    def group_level_terms(self) -> np.ndarray:
        """A mask of the terms that give each group a level of its own."""
        return group_level_terms(self.design, self.options)

    def needs_every_group(self, terms: np.ndarray | None = None) -> bool:
        """Whether a model of some terms has such a term or, for a search, whether one was written out."""
        if not self.group_level_terms.any():
            return False
        formula = self.design.formula
        written = [not set(term.variables) <= formula.implicit for term in formula.terms]
        return bool(self.group_level_terms[written if terms is None else terms].any())

    def sample(self, scheme: Scheme | None = None, inner: Scheme | None = None, fine: bool = False) -> Sample:
        """The rows in the form that suits these folds, with `inner` ones in each. `fine` allows random halves."""
        design = self.design
        seed = self.options.seed
        merges = self.family.from_cross_products
        in_cells = cell_sample if merges else DaskSample.of
        if scheme is None:
            return in_cells(design, 1, seed) if design.partitions.distributed else self.rows
        # Hundreds of searches that each read a Dask frame many times would never end, so halves are of its sample.
        if (fine and not merges) or not all(self._fits_cells(each) for each in (scheme, inner or scheme)):
            return self.rows.for_resampling()
        # Each cell holds a square of the columns, so a wide design gets fewer.
        plenty = 100 if len(design.column_names) <= 400 else 20
        if isinstance(scheme.form, float):
            return in_cells(design, plenty, seed)
        per_fold = -(-plenty // scheme.form) if fine or inner else 1
        return in_cells(design, scheme.form * per_fold, seed)

    def _groups(self, groups: Any) -> np.ndarray | None:
        design = self.design
        named = isinstance(groups, str | int)
        if groups is None or (named and design.names.find(str(groups)) == design.roles.groups):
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

    def _fits_cells(self, scheme: Scheme) -> bool:
        design = self.design
        if not (scheme.deals_at_random and scheme.form <= _MOST_CELLS):
            return False
        if design.partitions.distributed:
            return True
        many = design.n_rows >= MANY_ROWS and scheme.groups is self._groups(None)
        return many and self.family.from_cross_products and not design.imputed and merging_pays(design)
