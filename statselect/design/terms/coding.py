"""patsy decides how each factor is coded in each term, and what the columns are called.

It is handed objects, never text, so that no name or level can run as Python.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from statselect.design.terms.encoder import Coding, LevelSet
from statselect.errors import listing
from statselect.formula.contrasts import patsy_contrast
from statselect.formula.terms import Expression, Term

Indices = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class _StandIn:
    """A patsy factor that evaluates to one row of the right kind."""

    index: int
    value: Any
    origin = None

    def name(self) -> str:
        return str(self.index)

    def memorize_passes_needed(self, state: Any, environment: Any) -> int:
        return 0

    def eval(self, state: Any, data: Any) -> Any:
        return self.value


def indexed_terms(terms: Sequence[Term], expressions: Sequence[Expression]) -> list[Indices]:
    position = {expression: index for index, expression in enumerate(expressions)}
    return [tuple([position[expression] for expression in term]) for term in terms]


def code_terms(
    terms: Sequence[Indices],
    expressions: Sequence[Expression],
    level_sets: Mapping[int, LevelSet],
    widths: Mapping[int, int],
    intercept: bool,
) -> tuple[list[Coding], list[list[str]]]:
    """Return each term's coding and column names. `widths` lists the numeric variables of several columns."""
    subterms = _ask_patsy(terms, expressions, level_sets, intercept) if level_sets else {}
    codings: list[Coding] = []
    names = []
    for term in terms:
        if len(term) == 1 and term not in subterms and term[0] not in widths:
            codings.append((((term[0], None),),))
            names.append([expressions[term[0]].label])
            continue
        products = subterms.get(term, [dict.fromkeys(term)])
        codings.append(tuple(tuple((i, _matrix(contrast)) for i, contrast in each.items()) for each in products))
        names.append([name for each in products for name in _names(each, expressions, widths)])
    return codings, names


def _matrix(contrast: Any) -> np.ndarray | None:
    return None if contrast is None else np.ascontiguousarray(contrast.matrix.T)


def _names(contrasts: Mapping[int, Any], expressions: Sequence[Expression], widths: Mapping[int, int]) -> list[str]:
    parts = []
    for index, contrast in contrasts.items():
        numbered = [f"[{column}]" for column in range(widths[index])] if index in widths else [""]
        parts.append([expressions[index].label + end for end in (contrast.column_suffixes if contrast else numbered)])
    return [":".join(reversed(pieces)) for pieces in product(*reversed(parts))]


def _ask_patsy(
    terms: Sequence[Indices], expressions: Sequence[Expression], level_sets: Mapping[int, LevelSet], intercept: bool
) -> dict[Indices, list[dict[int, Any]]]:
    import patsy

    # A term's coding depends only on the terms with the same numeric variables.
    factors = frozenset(level_sets)
    numeric_parts = {frozenset(term) - factors for term in terms if not factors.isdisjoint(term)}
    involved = [term for term in terms if frozenset(term) - factors in numeric_parts]
    stand_ins = {
        index: _StandIn(index, _one_row(expressions[index], level_sets[index]) if index in level_sets else np.zeros(1))
        for index in {index for term in involved for index in term}
    }
    asked = {term: patsy.Term([stand_ins[index] for index in term]) for term in involved}
    listed = [patsy.INTERCEPT] * intercept + list(asked.values())
    (info,) = patsy.design_matrix_builders([listed], lambda: iter([{}]), patsy.EvalEnvironment([]))
    return {
        term: [
            {factor.index: subterm.contrast_matrices.get(factor) for factor in subterm.factors}
            for subterm in info.term_codings[asked[term]]
        ]
        for term in involved
    }


def _one_row(expression: Expression, level_set: LevelSet) -> Any:
    from patsy import builtins

    name, reference = level_set.contrast.name, level_set.contrast.reference
    if reference is not None and reference not in level_set.labels:
        levels = listing(map(repr, level_set.labels))
        raise expression.node.error(f"There is no level {reference!r} in the rows used. The levels are {levels}.")
    contrast = patsy_contrast(name if len(level_set.labels) > 1 else "Treatment", reference)
    return builtins.C(level_set.labels[:1], contrast, levels=level_set.labels)
