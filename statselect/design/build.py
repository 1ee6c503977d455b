"""The steps from a formula and a frame to a design. On a Dask frame, each `reduce` is one pass over the rows."""

from dataclasses import replace
from functools import partial
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from statselect.design.columns.kinds import RawColumns, read_columns
from statselect.design.columns.partitions import Partitions, as_frame, select_columns
from statselect.design.columns.profiles import Profile
from statselect.design.columns.screening import check_text, screen
from statselect.design.design import Design
from statselect.design.rows.coder import RowCoder
from statselect.design.rows.roles import Roles
from statselect.design.rows.survey import Evaluated, Survey, depends_on_other_rows, learn_transforms
from statselect.design.rows.usable import RowRule, describe_rows
from statselect.design.terms.coding import Indices, code_terms
from statselect.design.terms.encoder import Encoder, LevelSet
from statselect.design.terms.hierarchy import Layout, find_margins, first_factor
from statselect.errors import StatselectError, listing
from statselect.formula.evaluation import Evaluator
from statselect.formula.names import ColumnNames
from statselect.formula.syntax import Name
from statselect.formula.terms import Expression, term_label
from statselect.formula.values import LOGICAL
from statselect.notices import Notice
from statselect.numerics.blocks import Blocks
from statselect.options import Options
from statselect.runtime import total_memory

# From this many rows, least squares resamples cells of rows rather than rows, and a Dask frame stays distributed.
MANY_ROWS = 50_000


def build_design(source: str, data: Any, options: Options) -> Design:
    frame, imputing = as_frame(data), options.missing == "impute"
    names = ColumnNames(frame.columns.tolist())
    roles = Roles.of(source, names, options)
    evaluator = _evaluator(roles, options)

    raw, profile = _read(frame, roles)
    formula, left_out, column_notices = screen(roles.formula, profile, imputing)
    roles = replace(roles, formula=formula) if left_out else roles
    column_notices += check_text(roles.expressions, profile)

    evaluated, survey, row_notices = _evaluate(raw, profile, roles, evaluator, options)
    level_sets, level_notices = _level_sets(roles, survey, options.min_level_count)
    outcomes = _outcomes(roles, survey)

    terms = _indexed_terms(roles)
    _require_memory(terms, level_sets, survey, options.family)
    codings, column_names = code_terms(terms, roles.predictors, level_sets, survey.widths, formula.intercept)
    blocks = Blocks(np.array(list(map(len, column_names))))
    margins = find_margins(terms, roles.predictors, level_sets, options.hierarchy)

    groups = None if survey.groups is None else _in_order(survey.groups)
    coder = RowCoder(level_sets, len(roles.predictors), len(formula.offsets), outcomes, roles.groups, groups, imputing)
    design = Design(
        formula=formula,
        names=names,
        encoder=Encoder(profile.rules(), evaluator, roles.predictors, level_sets, codings),
        layout=Layout(blocks, margins, np.zeros(len(terms), bool), formula.intercept, _coarse(frame, roles, blocks)),
        partitions=evaluated.map(coder.rows, np.cumsum([0, *survey.used[:-1]]).tolist()),
        term_labels=[term_label(term) for term in formula.terms],
        column_names=[name for term in column_names for name in term],
        n_rows=sum(survey.used),
        n_data_rows=profile.rows,
        n_groups=None if survey.groups is None else len(survey.groups),
        log_weight=survey.log_weight,
        outcomes=outcomes,
        imputed=_imputed(roles, survey, evaluated.distributed) if imputing else [],
        left_out=left_out,
        notices=[*column_notices, *row_notices, *level_notices],
    )
    kept = [design.find_term(text, "keep names") for text in options.keep]
    kept += [] if formula.intercept else first_factor(terms, level_sets)
    design.layout = replace(design.layout, keep=design.layout.with_margins(kept))
    return design


def _evaluator(roles: Roles, options: Options) -> Evaluator:
    """An unknown function is refused before any row is read."""
    evaluator = Evaluator(dict(options.functions or {}))
    for expression in roles.expressions:
        if type(expression.node) is not Name:
            evaluator.check_functions(expression.node)
    return evaluator


def _read(frame: Any, roles: Roles) -> tuple[Partitions[RawColumns], Profile]:
    partitions = select_columns(frame, roles.columns)
    raw = partitions.map(read_columns)
    profile = raw.reduce(Profile.of, Profile.merged)
    if not profile.rows:
        raise StatselectError("The data has no rows. Check the file, or the filter that made the frame.")
    if raw.distributed and profile.rows < MANY_ROWS:
        raw = Partitions([partitions.reduce(lambda part: part, pd.concat)], distributed=False).map(read_columns)
    return raw, profile


def _evaluate(
    raw: Partitions[RawColumns], profile: Profile, roles: Roles, evaluator: Evaluator, options: Options
) -> tuple[Partitions[Evaluated], Survey, list[Notice]]:
    """Fix the rows, teach `evaluator` its transforms from those rows, and compute every variable."""
    checked, imputing = roles.to_check(profile), options.missing == "impute"
    rule = RowRule(
        rules=profile.rules(),
        evaluator=Evaluator(evaluator.functions),
        response=roles.formula.response,
        required=roles.required,
        predictors=[expression for index, expression in checked.items() if index < len(roles.predictors)],
        weights=roles.weights,
        groups=roles.groups,
        imputing=imputing,
    )
    marked = raw.map(rule.mark)
    if not marked.distributed:
        # Too few rows explains more than what a transform would then complain of.
        describe_rows(marked.parts[0].tally, rule, options.missing)
    learn_transforms(marked, list(checked.values()), evaluator)
    evaluated = marked.map(partial(Evaluated.of, roles.expressions, evaluator))
    weights_index = len(roles.expressions) - 1 if roles.weights else None
    survey = evaluated.reduce(partial(Survey.of, checked, imputing, weights_index, roles.groups), Survey.merged)
    notices = describe_rows(survey.tally, rule, options.missing)
    if evaluator.functions and not evaluated.distributed:
        notices += _unsteady_functions(checked, evaluator, evaluated.parts[0])
    return evaluated, survey, notices


def _unsteady_functions(checked: dict[int, Expression], evaluator: Evaluator, part: Evaluated) -> list[Notice]:
    return [
        Notice(
            "function",
            f"{expression.label} depends on which other rows are present, so new rows will not be scored on the scale "
            "that was fitted; compute it in the data instead.",
            serious=True,
        )
        for index, expression in checked.items()
        if depends_on_other_rows(expression, evaluator, part.marked, part.vectors[index])
    ]


def _level_sets(roles: Roles, survey: Survey, min_count: int | None) -> tuple[dict[int, LevelSet], list[Notice]]:
    level_sets, notices = {}, []
    for index in sorted(index for index in survey.labels if index < len(roles.predictors)):
        level_sets[index], about_levels = survey.level_set(index, roles.predictors[index], min_count)
        notices += about_levels
    return level_sets, notices


def _outcomes(roles: Roles, survey: Survey) -> tuple[str, ...]:
    """The response's labels, if it has them. Offsets and weights must be plain numbers."""
    response = len(roles.predictors)
    for index, expression in enumerate(roles.expressions[response:], response):
        if index in survey.widths or (index > response and index in survey.labels):
            role = "The response" if index == response else "A weight or an offset"
            raise expression.node.error(f"{role} must be a single column of numbers.")
    labels = survey.labels.get(response, ())
    if labels and set(labels) <= set(LOGICAL):
        return LOGICAL
    return tuple(text for text in labels if survey.counts[response][text])


def _in_order(labels: pd.Index) -> pd.Index:
    """scikit-learn's splitters deal groups in the order of their labels, so the codes must keep it."""
    try:
        return labels.sort_values()
    except TypeError:
        return labels


def _imputed(roles: Roles, survey: Survey, distributed: bool) -> list[int]:
    """The numeric predictors that have gaps."""
    imputed = [
        index
        for index, expression in enumerate(roles.predictors)
        if index not in survey.labels and survey.tally["imputed", expression.label]
    ]
    if imputed and distributed:
        raise StatselectError(
            f"The median of {listing(roles.predictors[index].label for index in imputed)} cannot be learnt for each "
            'fold of a Dask frame. Fill the gaps first, or use missing="drop".'
        )
    return imputed


def _coarse(frame: Any, roles: Roles, blocks: Blocks) -> np.ndarray | None:
    kinds = {dtype for dtype in set(frame.dtypes) if getattr(dtype, "numpy_dtype", dtype) == np.float32}
    if not kinds:
        return None
    single = {name for name, dtype in frame.dtypes.items() if dtype in kinds}
    plain = [
        len(term) == 1 and type(term[0].node) is Name and term[0].columns[0] in single for term in roles.formula.terms
    ]
    return np.append(np.array(plain, dtype=bool)[blocks.owner], False)


def _indexed_terms(roles: Roles) -> list[Indices]:
    position = {expression: index for index, expression in enumerate(roles.predictors)}
    return [tuple([position[expression] for expression in term]) for term in roles.formula.terms]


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
