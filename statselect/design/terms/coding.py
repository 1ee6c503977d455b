"""How each factor is coded in each term, and what the columns are called. patsy decides which need every level.

It is handed objects, never text, so that no name or level can run as Python.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any

import numpy as np

from statselect.design.terms.encoder import Coding, LevelSet
from statselect.errors import listing
from statselect.formula.contrasts import patsy_contrast
from statselect.formula.terms import Expression, Term
from statselect.numerics.indicators import WIDE, FactorCoding, Indicators

Indices = tuple[int, ...]
# The expressions of one product, and whether each is a factor that has a column for every level.
Fullness = dict[int, bool]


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
    return [(position[term[0]],) if len(term) == 1 else tuple([position[each] for each in term]) for term in terms]


def code_terms(
    terms: Sequence[Indices],
    expressions: Sequence[Expression],
    level_sets: Mapping[int, LevelSet],
    widths: Mapping[int, int],
    intercept: bool,
) -> tuple[list[Coding], list[list[str]]]:
    """Return each term's coding and column names. `widths` lists the numeric expressions of several columns."""
    subterms = _full_factors(terms, frozenset(level_sets), intercept) if level_sets else {}

    @cache
    def piece(index: int, full: bool) -> tuple[FactorCoding | None, list[str]]:
        """An expression's coding, and the names of its columns."""
        expression = expressions[index]
        if index in level_sets:
            coding, endings = _factor_coding(expression, level_sets[index], full)
            return coding, [expression.label + ending for ending in endings]
        if index in widths:
            return None, [f"{expression.label}[{column}]" for column in range(widths[index])]
        return None, [expression.label]

    codings: list[Coding] = []
    names = []
    for term in terms:
        if len(term) == 1 and term not in subterms and term[0] not in widths:
            codings.append(_plain(term[0]))
            names.append([expressions[term[0]].label])
            continue
        products = subterms.get(term, [dict.fromkeys(term, False)])
        codings.append(tuple(tuple((i, piece(i, full)[0]) for i, full in each.items()) for each in products))
        names.append([name for each in products for name in _joined([piece(*pair)[1] for pair in each.items()])])
    return codings, names


@cache
def _plain(index: int) -> Coding:
    """That of a number alone. Designs share it, since thousands of new tuples keep the garbage collector busy."""
    return (((index, None),),)


def _joined(parts: list[list[str]]) -> list[str]:
    """The leftmost expression varies fastest."""
    if len(parts) == 1:
        return parts[0]
    return [":".join(reversed(pieces)) for pieces in product(*reversed(parts))]


def _full_factors(terms: Sequence[Indices], factors: frozenset[int], intercept: bool) -> dict[Indices, list[Fullness]]:
    """For each term that a factor bears on, its products of expressions."""
    # A term's coding depends only on the terms with the same numeric expressions.
    numeric_parts = {frozenset(term) - factors for term in terms if not factors.isdisjoint(term)}
    involved = [term for term in terms if frozenset(term) - factors in numeric_parts]
    if intercept and all(len(term) == 1 for term in involved):
        return {term: [{term[0]: False}] for term in involved}
    return _ask_patsy(involved, factors, intercept)


def _ask_patsy(terms: Sequence[Indices], factors: frozenset[int], intercept: bool) -> dict[Indices, list[Fullness]]:
    """Every factor is shown to patsy with two levels, so it gets two columns where it needs every level."""
    import patsy
    from patsy import builtins

    stand_ins = {
        index: _StandIn(index, builtins.C([0], levels=[0, 1]) if index in factors else np.zeros(1))
        for index in {index for term in terms for index in term}
    }
    asked = {term: patsy.Term([stand_ins[index] for index in term]) for term in terms}
    listed = [patsy.INTERCEPT, *asked.values()] if intercept else list(asked.values())
    (info,) = patsy.design_matrix_builders([listed], lambda: iter([{}]), patsy.EvalEnvironment([]))

    def fullness(subterm: Any) -> Fullness:
        full = {factor for factor, coding in subterm.contrast_matrices.items() if len(coding.column_suffixes) == 2}
        return {factor.index: factor in full for factor in subterm.factors}

    return {term: list(map(fullness, info.term_codings[asked[term]])) for term in terms}


def _factor_coding(expression: Expression, level_set: LevelSet, full: bool) -> tuple[FactorCoding, list[str]]:
    """The coding, and the ending of each column's name."""
    labels = level_set.labels
    contrast = level_set.contrast
    if contrast.reference is not None and contrast.reference not in labels:
        raise expression.node.error(
            f"There is no level {contrast.reference!r} in the rows used. The levels are {listing(map(repr, labels))}."
        )
    if contrast.name != "Treatment" and len(labels) > 1:
        coder = patsy_contrast(contrast.name, contrast.reference)
        coded = coder.code_with_intercept(list(labels)) if full else coder.code_without_intercept(list(labels))
        return np.ascontiguousarray(coded.matrix.T), coded.column_suffixes
    reference = 0 if contrast.reference is None else labels.index(contrast.reference)
    indicators = Indicators(len(labels), None if full else reference)
    endings = [f"[{text}]" if full else f"[T.{text}]" for code, text in enumerate(labels) if full or code != reference]
    return indicators if len(indicators) > WIDE else np.asarray(indicators), endings
