"""The steps from a formula and a frame to a design. On a Dask frame, each `reduce` is one pass over the rows."""

from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from statselect.design.columns.kinds import ColumnRule, RawColumns, read_columns
from statselect.design.columns.partitions import Partitions, select_columns, with_plain_labels
from statselect.design.columns.profiles import Profile
from statselect.design.columns.screening import check_text, screen
from statselect.design.design import Design
from statselect.design.refusals import imputed_predictors, require_memory, require_single_columns, unsteady_functions
from statselect.design.rows.coder import RowCoder
from statselect.design.rows.outcomes import ordered_outcomes
from statselect.design.rows.roles import Roles
from statselect.design.rows.survey import Evaluated, Survey, learn_transforms
from statselect.design.rows.units import in_order, stratum_labels
from statselect.design.rows.usable import RowRule, describe_rows
from statselect.design.rows.weights import COUNTED, tally_weights, weight_type_from
from statselect.design.terms.coding import code_terms, indexed_terms
from statselect.design.terms.encoder import Encoder, LevelSet
from statselect.design.terms.hierarchy import Layout, find_margins, first_factor
from statselect.errors import StatselectError
from statselect.formula.evaluation import Evaluator
from statselect.formula.names import ColumnNames
from statselect.formula.values import Levels, Vector, is_logical
from statselect.notices import Notice
from statselect.numerics.blocks import Blocks
from statselect.options import Options

# From this many rows, least squares resamples cells of rows rather than rows, and a Dask frame stays distributed.
MANY_ROWS = 50_000


class DesignBuilder:
    """Reads the columns and fixes the rows. The family, and so what the weights mean, is settled before `build`."""

    def __init__(self, source: str, frame: Any, options: Options) -> None:
        self.frame = frame = with_plain_labels(frame)
        self.options = options
        self.imputing = options.missing == "impute"
        self.names = ColumnNames(frame.columns.tolist())
        roles = Roles.of(source, self.names, options)
        self.evaluator = _evaluator(roles, options)
        raw, self.profile = _read(frame, roles)
        formula, self.left_out, self.notices = screen(roles.formula, self.profile, self.imputing)
        self.roles = replace(roles, formula=formula) if self.left_out else roles
        self.notices += check_text(self.roles.expressions, self.profile, self.evaluator.functions)
        self.checked = self.roles.to_check(self.profile)
        self.rule = self._row_rule()
        self.marked = raw.map(self.rule.mark)
        if not self.marked.distributed:
            # Too few rows explains more than what a transform would then complain of.
            describe_rows(self.marked.parts[0].tally, self.rule, options.missing)

    @property
    def response_form(self) -> str:
        """ "cbind", "Surv", "labels" or "numbers". True and false count as numbers."""
        outcome = self.roles.outcome
        if self.roles.response_form or self.options.event is not None:
            return self.roles.response_form or "labels"
        if self.marked.distributed:
            rules = self.rule.rules
            value = self.evaluator.vector(
                outcome.node, {name: _one_row(rules.get(name)) for name in outcome.columns}, 1
            )
        else:
            part = self.marked.parts[0]
            value = self.evaluator.vector(outcome.node, part.columns, len(part.frame))
        return "labels" if isinstance(value, Levels) and not is_logical(value) else "numbers"

    def weight_type(self, usual: str, of_a_ratio: str) -> str:
        """`usual` and `of_a_ratio` are the family's. Telling counts from the rest takes a pass over the rows."""
        asked = self.options.weight_type
        if self.roles.weights is None or (usual if asked == "auto" else asked) == "precision":
            return "precision"
        if asked == "sampling":
            return asked
        tally: Counter[str] = self.marked.reduce(
            partial(tally_weights, self.roles, self.evaluator), lambda all_: sum(all_, Counter())
        )
        return weight_type_from(tally, self.roles, asked, of_a_ratio)

    def build(self, weight_type: str, holds_rows: bool) -> Design:
        """`holds_rows` says that the fit will need the whole design in memory."""
        roles = self.roles
        evaluated, survey, row_notices = self._evaluate(weight_type in COUNTED)
        require_single_columns(roles, survey)
        level_sets, level_notices = survey.level_sets(roles.predictors, self.options.min_level_count)
        terms = indexed_terms(roles.formula.terms, roles.predictors)
        require_memory(terms, level_sets, survey, holds_rows)
        codings, column_names = code_terms(terms, roles.predictors, level_sets, survey.widths, roles.formula.intercept)
        blocks = Blocks(np.fromiter(map(len, column_names), np.intp, len(terms)))
        margins = find_margins(terms, roles.predictors, level_sets, self.options.hierarchy)
        coder = self._coder(survey, level_sets, weight_type)
        total_weight, _, log_weight = survey.weight_sums
        no_terms = np.zeros(len(terms), bool)
        design = Design(
            roles=roles,
            names=self.names,
            encoder=Encoder(self.rule.rules, self.evaluator, roles.predictors, level_sets, codings),
            layout=Layout(blocks, margins, no_terms, roles.formula.intercept, _coarse(self.frame, roles, blocks)),
            partitions=evaluated.map(coder.rows, np.cumsum([0, *survey.used[:-1]]).tolist()),
            term_labels=[term.label for term in roles.formula.terms],
            column_names=list(chain.from_iterable(column_names)),
            n_rows=sum(survey.used),
            n_cases=round(total_weight) if weight_type in COUNTED else sum(survey.used),
            n_data_rows=self.profile.rows,
            n_groups=None if survey.groups is None else len(survey.groups),
            weight_type=weight_type,
            weight_scale=coder.weight_scale,
            log_weight=float(log_weight) if weight_type == "precision" else 0.0,
            outcomes=coder.outcomes,
            strata=coder.strata,
            imputed=imputed_predictors(roles, survey, evaluated.distributed) if self.imputing else [],
            left_out=self.left_out,
            notices=[*self.notices, *row_notices, *level_notices],
        )
        kept = [design.find_term(text, "keep names") for text in self.options.keep]
        if not roles.formula.intercept:
            kept += first_factor(terms, level_sets)
        design.layout = replace(design.layout, keep=design.layout.with_margins(kept))
        return design

    def _row_rule(self) -> RowRule:
        roles = self.roles
        return RowRule(
            rules=self.profile.rules(),
            evaluator=Evaluator(self.evaluator.functions),
            response=roles.formula.response,
            response_parts=roles.response_parts,
            required=roles.required,
            predictors=[expression for index, expression in self.checked.items() if index < len(roles.predictors)],
            weights=roles.weights,
            groups=roles.groups,
            imputing=self.imputing,
        )

    def _evaluate(self, has_counts: bool) -> tuple[Partitions[Evaluated], Survey, list[Notice]]:
        """Teach the evaluator its transforms from the rows that are used, and compute every expression."""
        roles = self.roles
        evaluator = self.evaluator
        checked = self.checked
        learn_transforms(self.marked, list(checked.values()), evaluator, roles.weights if has_counts else None)
        evaluated = self.marked.map(partial(Evaluated.of, roles.expressions, evaluator))
        weights_index = len(roles.expressions) - 1 if roles.weights else None
        survey_of = partial(Survey.of, checked, self.imputing, weights_index, has_counts, roles.groups)
        survey = evaluated.reduce(survey_of, Survey.merged)
        notices = describe_rows(survey.tally, self.rule, self.options.missing)
        if evaluator.functions and not evaluated.distributed:
            notices += unsteady_functions(checked, evaluator, evaluated.parts[0])
        return evaluated, survey, notices

    def _coder(self, survey: Survey, level_sets: dict[int, LevelSet], weight_type: str) -> RowCoder:
        total, squares, _ = survey.weight_sums
        return RowCoder(
            roles=self.roles,
            level_sets=level_sets,
            outcomes=ordered_outcomes(self.roles, survey, self.profile, self.options.event),
            strata=stratum_labels(self.marked, self.roles, self.evaluator),
            group_labels=None if survey.groups is None else in_order(survey.groups),
            weight_type=weight_type,
            weight_scale=float(total / squares) if weight_type == "sampling" else 1.0,
        )


def _one_row(rule: ColumnRule | None) -> Vector:
    return Levels(np.zeros(1, dtype=int), rule.labels) if rule and rule.labels else np.ones(1)


def _evaluator(roles: Roles, options: Options) -> Evaluator:
    """An unknown function is refused before any row is read."""
    evaluator = Evaluator(dict(options.functions or {}))
    for expression in roles.expressions:
        if not expression.is_column:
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


def _coarse(frame: Any, roles: Roles, blocks: Blocks) -> np.ndarray | None:
    kinds = {dtype for dtype in set(frame.dtypes.tolist()) if getattr(dtype, "numpy_dtype", dtype) == np.float32}
    if not kinds:
        return None
    single = {name for name, dtype in frame.dtypes.items() if dtype in kinds}
    plain = [len(term) == 1 and term[0].is_column and term[0].columns[0] in single for term in roles.formula.terms]
    return np.append(np.array(plain, dtype=bool)[blocks.owner], False)
