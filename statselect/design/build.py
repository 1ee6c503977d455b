"""The steps from a formula and a frame to a design. On a Dask frame, each `reduce` is one pass over the rows."""

from dataclasses import dataclass, replace
from functools import partial
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from statselect.design.coding import Indices, code_terms
from statselect.design.columns import read_columns
from statselect.design.design import Design
from statselect.design.encoder import Encoder, LevelSet
from statselect.design.hierarchy import Layout, find_margins, first_factor
from statselect.design.learning import Evaluated, Survey, depends_on_other_rows, learn_transforms
from statselect.design.profiles import Profile
from statselect.design.row_set import RowRule, describe_rows
from statselect.design.rows import Rows
from statselect.design.screening import check_text, screen
from statselect.design.tables import Table, as_frame, select_columns
from statselect.errors import StatselectError, listing
from statselect.formula.evaluation import Evaluator
from statselect.formula.names import ColumnNames
from statselect.formula.parser import parse_expression
from statselect.formula.syntax import Name, quote
from statselect.formula.terms import Formula, Variable, expand_formula, term_label
from statselect.formula.values import Levels, as_numbers
from statselect.notices import Notice
from statselect.numerics.blocks import Blocks
from statselect.options import Options
from statselect.runtime import total_memory

# From this many rows, least squares resamples cells of rows rather than rows, and a Dask frame stays distributed.
MANY_ROWS = 50_000


def build_design(source: str, data: Any, options: Options) -> Design:
    frame = as_frame(data)
    names = ColumnNames(frame.columns.tolist())
    weights_name, groups = (None if name is None else names.find(name) for name in (options.weights, options.groups))
    extra = [name for name in (weights_name, groups) if name is not None]
    formula = expand_formula(source, names, extra)
    weights = None if weights_name is None else Variable.of(parse_expression(quote(weights_name)))
    fixed = [formula.response, *formula.offsets, *([weights] if weights else [])]
    evaluator, imputing = Evaluator(dict(options.functions or {})), options.missing == "impute"
    everything = [*_predictors(formula), *fixed]
    for variable in everything:
        if type(variable.node) is not Name:
            evaluator.check_functions(variable.node)

    partitions = select_columns(frame, [*(name for variable in everything for name in variable.columns), *extra])
    raw = partitions.map(read_columns)
    profile = raw.reduce(Profile.of, Profile.merged)
    if raw.distributed and profile.rows < MANY_ROWS:
        raw = Table([partitions.reduce(lambda part: part, pd.concat)], distributed=False).map(read_columns)
    if not profile.rows:
        raise StatselectError("The data has no rows. Check the file, or the filter that made the frame.")
    left_out, notices = screen(formula, profile, imputing)
    predictors = _predictors(formula) if left_out else everything[: -len(fixed)]
    variables = [*predictors, *fixed]
    notices += check_text(variables, profile)

    unusual = profile.gaps | profile.suspect | profile.kinds.keys()
    checked = {
        index: variable
        for index, variable in enumerate(variables)
        if index >= len(predictors) or type(variable.node) is not Name or variable.columns[0] in unusual
    }
    doubtful = [variable for index, variable in checked.items() if index < len(predictors)]
    rule = RowRule(
        profile.rules(), Evaluator(evaluator.functions), fixed[0], fixed[1:], doubtful, weights, groups, imputing
    )
    marked = raw.map(rule.mark)
    if not marked.distributed:
        describe_rows(marked.parts[0].tally, rule, options.missing)
    learn_transforms(marked, list(checked.values()), evaluator)
    evaluated = marked.map(partial(Evaluated.of, variables, evaluator))
    weights_index = len(variables) - 1 if weights else None
    survey = evaluated.reduce(partial(Survey.of, checked, imputing, weights_index, groups), Survey.merged)
    notices += describe_rows(survey.tally, rule, options.missing)
    if evaluator.functions and not evaluated.distributed:
        notices += _unsteady_functions(checked, evaluator, evaluated.parts[0])

    level_sets = {}
    for index in sorted(index for index in survey.labels if index < len(predictors)):
        level_sets[index], pooled = survey.level_set(index, variables[index], options.min_level_count)
        notices += pooled
    outcomes = _outcomes(fixed, len(predictors), survey)
    imputed = [i for i in checked if i not in level_sets and survey.tally["imputed", variables[i].label]]
    imputed = [index for index in imputed if index < len(predictors)]
    if imputed and evaluated.distributed:
        raise StatselectError(
            f"The median of {listing(variables[index].label for index in imputed)} cannot be learnt for each fold of "
            'a Dask frame. Fill the gaps first, or use missing="drop".'
        )

    position = {variable: index for index, variable in enumerate(predictors)}
    terms = [tuple([position[variable] for variable in term]) for term in formula.terms]
    _require_memory(terms, level_sets, survey, options.family)
    codings, column_names = code_terms(terms, predictors, level_sets, survey.widths, formula.intercept)
    margins = find_margins(terms, predictors, level_sets, options.hierarchy)
    layout = Layout(
        Blocks(np.array(list(map(len, column_names)))), margins, np.zeros(len(terms), bool), formula.intercept
    )
    finisher = _Finisher(level_sets, len(predictors), len(formula.offsets), outcomes, groups, survey.groups, imputing)
    design = Design(
        formula=formula,
        names=names,
        encoder=Encoder(rule.rules, evaluator, predictors, level_sets, codings),
        layout=layout,
        table=evaluated.map(finisher.rows, np.cumsum([0, *survey.used[:-1]]).tolist()),
        term_labels=[term_label(term) for term in formula.terms],
        column_names=[name for term in column_names for name in term],
        n_rows=sum(survey.used),
        n_data_rows=profile.rows,
        n_groups=None if survey.groups is None else len(survey.groups),
        log_weight=survey.log_weight,
        outcomes=outcomes,
        imputed=imputed,
        left_out=left_out,
        notices=notices,
    )
    kept = [design.find_term(text, "keep names") for text in options.keep]
    kept += [] if formula.intercept else first_factor(terms, level_sets)
    design.layout = replace(layout, keep=layout.with_margins(kept))
    return design


def _predictors(formula: Formula) -> list[Variable]:
    return list({variable: None for term in formula.terms for variable in term})


def _unsteady_functions(checked: dict[int, Variable], evaluator: Evaluator, part: Evaluated) -> list[Notice]:
    return [
        Notice(
            "function",
            f"{variable.label} depends on which other rows are present, so new rows will not be scored on the scale "
            "that was fitted; compute it in the data instead.",
            serious=True,
        )
        for index, variable in checked.items()
        if depends_on_other_rows(variable, evaluator, part.marked, part.vectors[index])
    ]


def _outcomes(fixed: list[Variable], first: int, survey: Survey) -> tuple[str, ...]:
    """The response's labels, if it has them. Offsets and weights must be plain numbers."""
    for index, variable in enumerate(fixed, first):
        if index in survey.widths or (index > first and index in survey.labels):
            raise variable.node.error("This must be a single column of numbers.")
    labels = survey.labels.get(first, ())
    return labels if set(labels) <= {"False", "True"} else tuple(text for text in labels if survey.counts[first][text])


def _require_memory(terms: list[Indices], level_sets: dict[int, LevelSet], survey: Survey, family: str) -> None:
    sizes = survey.widths | {index: len(each.labels) for index, each in level_sets.items()}
    columns = sum(prod(sizes.get(index, 1) for index in term) for term in terms) if sizes else len(terms)
    rows = sum(survey.used)
    # Least squares works on a few copies of the smaller of the rows and their factor; other families, of the rows.
    needed = 8 * 6 * columns * (min(rows, columns) if family == "gaussian" else rows)
    needed += 8 * 3 * sum(len(each.labels) ** 2 for each in level_sets.values())
    if needed > total_memory():
        raise StatselectError(
            f"A design of {rows:,} rows and about {columns:,} columns needs {needed / 2**30:,.0f} GB, and this machine "
            f"has {total_memory() / 2**30:.0f} GB. Use fewer interactions, or pool rare levels with min_level_count."
        )


@dataclass(frozen=True)
class _Finisher:
    level_sets: dict[int, LevelSet]
    predictors: int
    offsets: int
    outcomes: tuple[str, ...]
    groups: str | None
    group_labels: pd.Index | None
    imputing: bool

    def rows(self, part: Evaluated, start: int) -> Rows:
        vectors, (y, *others) = part.vectors[: self.predictors], part.vectors[self.predictors :]
        for index, level_set in self.level_sets.items():
            vectors[index] = level_set.code(vectors[index])  # type: ignore[arg-type]
        if isinstance(y, Levels):
            y = y.with_labels(self.outcomes).codes.astype(float)
        offsets, weights = [as_numbers(each) for each in others[: self.offsets]], others[self.offsets :]
        frame = part.marked.frame
        return Rows(
            vectors=vectors,
            y=y,
            offset=np.sum(offsets, axis=0) if offsets else None,
            weights=as_numbers(weights[0]) if weights else None,
            groups=None
            if self.group_labels is None
            else self.group_labels.get_indexer(frame[self.groups].astype(object)),
            index=frame.index,
            used=part.marked.used,
            columns=part.marked.columns if self.imputing else {},
            start=start,
            source=frame,
        )
