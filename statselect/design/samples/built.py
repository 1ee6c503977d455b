"""Terms that a method builds from the variables of one sample, and the design that they give any other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from statselect.design.design import Design
from statselect.design.rows.survey import Survey
from statselect.design.samples.rows import RowSample
from statselect.design.terms.coding import code_terms, indexed_terms
from statselect.design.terms.encoder import Encoder, Fills
from statselect.design.terms.hierarchy import Layout, find_margins
from statselect.formula.names import ColumnNames
from statselect.formula.terms import Term, expand_terms
from statselect.formula.values import Levels, Vector, as_levels, as_numbers
from statselect.numerics.blocks import Blocks


@dataclass(frozen=True)
class BuiltTerms:
    """Coded as a formula of just these terms would be. Only a term's coding ties it to its margins."""

    terms: list[Term]
    column_names: list[str]
    encoder: Encoder
    layout: Layout
    fills: Fills

    @classmethod
    def of(cls, sample: RowSample, texts: Sequence[str], kept: Sequence[str] = ()) -> "BuiltTerms":
        """Each text is one term. A transform in one, such as a spline, must be one that the formula has learnt."""
        terms = expand_terms(texts, ColumnNames(sample.rows.columns))
        expressions = list({expression: None for term in terms for expression in term})
        columns = {name: sample.variable(name) for term in terms for name in term.variables}
        survey = Survey([len(sample)])
        for index, expression in enumerate(expressions):
            vector = sample.encoder.evaluator.vector(expression.node, columns, len(sample))
            if isinstance(vector, Levels):
                survey.count_levels(index, expression, vector, sample.counts)
            elif vector.ndim == 2:
                survey.widths[index] = vector.shape[1]
        level_sets = {
            index: replace(each, stand_in=int(np.argmax([survey.counts[index][text] for text in each.labels])))
            for index, each in survey.level_sets(expressions, None)[0].items()
        }
        indexed = indexed_terms(terms, expressions)
        intercept = sample.layout.intercept
        codings, names = code_terms(indexed, expressions, level_sets, survey.widths, intercept)
        margins = find_margins(indexed, expressions, level_sets, hierarchy=False)
        layout = Layout(Blocks(np.array(list(map(len, names)))), margins, np.zeros(len(terms), bool), intercept)
        keep = layout.with_margins(position for position, text in enumerate(texts) if text in kept)
        encoder = replace(sample.encoder, expressions=expressions, level_sets=level_sets, codings=codings)
        fills = sample.typical_values(encoder.numeric_columns)
        return cls(terms, [name for term in names for name in term], encoder, replace(layout, keep=keep), fills)

    def on(self, sample: RowSample) -> RowSample:
        """The same rows in the same order, with these terms as their design."""
        needed = {name: sample.rows.columns[name] for term in self.terms for name in term.variables}
        rows = replace(sample.rows, vectors=[], columns=needed).take(sample.positions)
        vectors = [self._vector(index, rows.columns, len(sample)) for index in range(len(self.encoder.expressions))]
        rows = replace(rows, vectors=vectors, y=sample.y, weights=None if rows.weights is None else sample.weights)
        return RowSample(self.encoder, self.layout, rows, rows.used)

    def labels(self, model: np.ndarray) -> tuple[str, ...]:
        return tuple(self.terms[term].label for term in np.flatnonzero(model))

    def in_place_of(self, design: Design) -> Design:
        """A design that names these terms. Its rows are still the other's."""
        return replace(
            design,
            roles=replace(design.roles, formula=replace(design.formula, terms=self.terms)),
            encoder=self.encoder,
            layout=self.layout,
            term_labels=[term.label for term in self.terms],
            column_names=self.column_names,
            cache={},
        )

    def _vector(self, index: int, columns: dict[str, Vector], count: int) -> Vector:
        """As in any fold, a gap gets the training rows' typical value and an unseen level their commonest."""
        vector = self.encoder.evaluator.vector(self.encoder.expressions[index].node, columns, count)
        if (level_set := self.encoder.level_sets.get(index)) is not None:
            coded = level_set.code(as_levels(vector))
            return replace(coded, codes=np.where(coded.codes < 0, level_set.stand_in, coded.codes))
        numbers = as_numbers(vector)
        if np.isfinite(numbers).all():
            return numbers
        return np.nan_to_num(self.encoder.patched(index, numbers, columns, self.fills), posinf=0.0, neginf=0.0)
