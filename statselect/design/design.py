"""A formula bound to its rows."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from statselect.design.columns.partitions import Partitions
from statselect.design.rows.coded import Rows
from statselect.design.terms.encoder import Encoder
from statselect.design.terms.hierarchy import Layout
from statselect.errors import StatselectError, listing, suggestion
from statselect.formula.names import ColumnNames
from statselect.formula.parser import parse_expression
from statselect.formula.syntax import Chain, canonical, quote
from statselect.formula.terms import Formula
from statselect.notices import Notice


@dataclass
class Design:
    formula: Formula
    names: ColumnNames
    encoder: Encoder
    layout: Layout
    partitions: Partitions[Rows]
    term_labels: list[str]
    column_names: list[str]
    n_rows: int
    n_data_rows: int
    n_groups: int | None
    # The sum of the weights' logarithms, which is part of the likelihood.
    log_weight: float
    # The labels of a response that is not a number.
    outcomes: tuple[str, ...]
    # The numeric variables that have gaps to impute.
    imputed: list[int]
    left_out: dict[str, str]
    notices: list[Notice]
    # Passes over the rows that are worth keeping, by what they computed.
    cache: dict[Any, Any] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "cache": {}}

    def labels(self, model: np.ndarray) -> tuple[str, ...]:
        return tuple(self.term_labels[term] for term in np.flatnonzero(model))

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
            hint = suggestion(text, self.term_labels) or f" The terms are {listing(self.term_labels, 12) or 'none'}."
            raise StatselectError(f"{purpose} {text!r}, which is not a term of the formula.{hint}") from None
