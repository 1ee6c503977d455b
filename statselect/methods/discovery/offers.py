"""What the user's formula offers: variables to build from, terms to keep, and terms to try as they are written."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from statselect.design.columns.kinds import DATE, ColumnRule
from statselect.design.samples.rows import RowSample
from statselect.formula.factors import FACTOR_FUNCTIONS
from statselect.formula.syntax import Call, Name, Node, quote
from statselect.formula.terms import Term
from statselect.formula.values import Levels
from statselect.methods.discovery.axes import Axis, level_axes, number_axes
from statselect.methods.discovery.cases import Cases

# A written term with more columns than this is left to the groups of levels that the search builds.
_WIDEST = 30


@dataclass(frozen=True)
class Offers:
    variables: list[str]
    kept: list[str]
    # The written transforms and interactions: those of one column, and the others, each with the margins that it needs.
    single: list[str]
    wide: dict[str, list[str]]
    # The numbers that the formula calls factors.
    coded: set[str]

    @classmethod
    def of(cls, sample: RowSample) -> "Offers":
        encoder = sample.encoder
        layout = sample.layout
        indices = [[index for index, _ in max(coding, key=len)] for coding in encoder.codings]
        terms = [Term(encoder.expressions[index] for index in each) for each in indices]
        single = []
        wide = {}
        for position, term in enumerate(terms):
            width = layout.blocks.widths[position]
            if layout.keep[position] or width > _WIDEST or (len(term) == 1 and isinstance(term[0].node, Name)):
                continue
            if width == 1 and (len(term) == 1 or encoder.level_sets.keys().isdisjoint(indices[position])):
                single.append(term.label)
            elif len(term) > 1 or _coded_column(term[0].node) is None:
                wide[term.label] = [terms[margin].label for margin in sorted(layout.margins.get(position, ()))]
        return cls(
            list(dict.fromkeys(name for term in terms for name in term.variables)),
            [terms[position].label for position in np.flatnonzero(layout.keep)],
            single,
            wide,
            {name for expression in encoder.expressions if (name := _coded_column(expression.node))},
        )

    def axes(self, cases: Cases, scores: np.ndarray, support: int) -> Iterator[Axis]:
        counts = cases.counts
        # The order in which they were written must not matter.
        for name in sorted(self.variables):
            values = cases.variable(name)
            if isinstance(values, Levels) or name in self.coded:
                yield from level_axes(name, quote(name), values, counts)
            else:
                is_date = cases.sample.encoder.rules.get(name, ColumnRule()).kind == DATE
                yield from number_axes(name, values, counts, scores, support, is_date)


def _coded_column(node: Node) -> str | None:
    """The x of factor(x)."""
    match node:
        case Call(function=function, arguments=[Name(name=name), *_]) if function in FACTOR_FUNCTIONS:
            return name
    return None
