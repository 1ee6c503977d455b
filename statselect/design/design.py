"""A formula bound to its rows."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from statselect.design.columns.partitions import Partitions
from statselect.design.rows.coded import Rows
from statselect.design.rows.roles import Roles
from statselect.design.terms.encoder import Encoder
from statselect.design.terms.hierarchy import Layout
from statselect.errors import StatselectError, listing, nearest_name
from statselect.formula.names import ColumnNames
from statselect.formula.parser import parse_expression
from statselect.formula.syntax import Chain, canonical, quote
from statselect.formula.terms import Formula
from statselect.notices import Notice


@dataclass
class Design:
    roles: Roles
    names: ColumnNames
    encoder: Encoder
    layout: Layout
    partitions: Partitions[Rows]
    term_labels: list[str]
    column_names: list[str]
    n_rows: int
    # The rows, or the sum of their counts.
    n_cases: int
    n_data_rows: int
    n_groups: int | None
    weight_type: str
    # What the given weights were multiplied by. Sampling weights are made to add up to the effective number of rows.
    weight_scale: float
    # The sum of the logarithms of precision weights, which is part of the likelihood.
    log_weight: float
    # The labels of a response that is not a number, with the event last.
    outcomes: tuple[str, ...]
    # The labels of each of the formula's strata. A row's code counts through their combinations, the last fastest.
    strata: list[tuple[str, ...]]
    # The numeric expressions that have gaps to impute.
    imputed: list[int]
    left_out: dict[str, str]
    notices: list[Notice]
    # Passes over the rows that are worth keeping, by what they computed.
    cache: dict[Any, Any] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "cache": {}}

    @property
    def formula(self) -> Formula:
        return self.roles.formula

    def labels(self, model: np.ndarray) -> tuple[str, ...]:
        return tuple(self.term_labels[term] for term in np.flatnonzero(model))

    def variables(self, model: np.ndarray | None = None) -> tuple[str, ...]:
        """The columns of the data that some terms use, or that all do."""
        terms = range(len(self.term_labels)) if model is None else np.flatnonzero(model)
        return tuple(dict.fromkeys(name for term in terms for name in self.formula.terms[term].variables))

    def with_rows(self, **changes: Any) -> "Design":
        """The design of a frame in memory, with more known of its rows."""
        return replace(self, partitions=self.partitions.map(lambda rows: replace(rows, **changes)), cache={})

    @cached_property
    def _by_expressions(self) -> dict[frozenset[str], int]:
        return {frozenset(each.key for each in term): index for index, term in enumerate(self.formula.terms)}

    def find_term(self, text: str, purpose: str) -> int:
        """Find a term by any of its spellings, or by the bare name of its column."""
        if text in self.term_labels:
            return self.term_labels.index(text)
        try:
            node = parse_expression(quote(text) if text in self.names.positions else text)
            node = self.names.resolve(node)
            parts = node.operands if isinstance(node, Chain) and set(node.operators) == {":"} else [node]
            return self._by_expressions[frozenset(map(canonical, parts))]
        except (StatselectError, KeyError):
            if text in self.left_out:
                raise StatselectError(f"{purpose} {text!r}, which was left out: {self.left_out[text]}.") from None
            hint = nearest_name(text, self.term_labels) or f" The terms are {listing(self.term_labels, 12) or 'none'}."
            raise StatselectError(f"{purpose} {text!r}, which is not a term of the formula.{hint}") from None
