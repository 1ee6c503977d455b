"""Choosing one model from a path."""

import numpy as np

from statselect.methods.criteria import TIE
from statselect.methods.path import Path
from statselect.methods.problem import Problem


def by_information(problem: Problem, path: Path, criterion: str) -> int:
    """The best score. Of tied models, the one with the fewest terms."""
    rows = eligible(problem, path, criterion)
    scores = problem.criteria.score(criterion, path.deviance[rows], path.df[rows])
    if len(tied := rows[scores <= scores.min() + TIE]) == 0:
        return int(rows[0])
    return int(tied[path.models[tied].sum(axis=1).argmin()])


def by_tests(problem: Problem, path: Path) -> int:
    """The model before the first step that its test does not allow."""
    options, p_values = problem.options, np.exp(step_log_p(problem, path))
    counts = path.models.sum(axis=1)
    refused = np.where(np.diff(counts) > 0, p_values > options.p_enter, p_values <= options.p_remove)
    refused &= counts[:-1] <= problem.max_terms
    return int(np.append(refused, True).argmax())


def by_error(problem: Problem, path: Path, errors: np.ndarray, margins: np.ndarray | None) -> int:
    """The least held-out error, or the smallest model within that model's margin of it."""
    rows, errors = eligible(problem, path, "cv"), np.maximum(errors, problem.floor)
    # Where a mixed search returns to a size, only its last model of that size was cross-validated.
    rows = rows[path.rows_at(path.size[rows]) == rows]
    if problem.options.stop_early:
        rows = rows[: np.append(np.diff(errors[rows]) > 0, True).argmax() + 1]
    best = rows[errors[rows].argmin()]
    limit = errors[best] * (1 + 1e-10) + (0 if margins is None else np.nan_to_num(margins[best]))
    within = rows[errors[rows] <= limit]
    return int(within[path.size[within].argmin()]) if len(within) else int(rows[0])


def step_log_p(problem: Problem, path: Path) -> np.ndarray:
    """The test between each model of a stepwise path and the next."""
    return problem.log_p(path.deviance[:-1], path.df[:-1], path.deviance[1:], path.df[1:])


def eligible(problem: Problem, path: Path, criterion: str) -> np.ndarray:
    """The rows that a criterion may choose."""
    rows = np.flatnonzero(path.models.sum(axis=1) <= problem.max_terms)
    if criterion == "ebic" and problem.options.max_terms is None and not problem.full_model_fits:
        # Its theory holds for sparse models only: nearer the number of rows, noise always pays for itself.
        rows = rows[path.df[rows] <= max(problem.rows / np.log(problem.rows), path.df[rows].min())]
    return rows
