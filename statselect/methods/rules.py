"""Choosing one model from a path."""

import numpy as np

from statselect.methods.candidates import Candidates
from statselect.methods.criteria import TIE
from statselect.methods.path import Path


def by_information(candidates: Candidates, path: Path, criterion: str) -> int:
    """The best score. Of tied models, the one with the fewest terms."""
    rows = eligible(candidates, path, criterion)
    scores = candidates.criteria.score(criterion, path.deviance[rows], path.df[rows])
    if len(tied := rows[scores <= scores.min() + TIE]) == 0:
        return int(rows[0])
    return int(tied[path.models[tied].sum(axis=1).argmin()])


def by_tests(candidates: Candidates, path: Path) -> int:
    """The model before the first step that its test does not allow."""
    options = candidates.options
    p_values = np.exp(step_log_p(candidates, path))
    counts = path.models.sum(axis=1)
    refused = np.where(np.diff(counts) > 0, p_values > options.p_enter, p_values <= options.p_remove)
    refused &= counts[:-1] <= candidates.max_terms
    return int(np.append(refused, True).argmax())


def by_error(candidates: Candidates, path: Path, errors: np.ndarray, margins: np.ndarray | None) -> int:
    """The least held-out error, or the smallest model within that model's margin of it."""
    rows = eligible(candidates, path, "cv")
    errors = np.maximum(errors, candidates.floor)
    # Where a mixed search returns to a size, only its last model of that size was cross-validated.
    rows = rows[path.rows_at(path.size[rows]) == rows]
    if candidates.options.stop_early:
        rows = rows[: np.append(np.diff(errors[rows]) > 0, True).argmax() + 1]
    best = rows[errors[rows].argmin()]
    limit = errors[best] * (1 + 1e-10) + (0 if margins is None else np.nan_to_num(margins[best]))
    within = rows[errors[rows] <= limit]
    return int(within[path.size[within].argmin()]) if len(within) else int(rows[0])


def step_log_p(candidates: Candidates, path: Path) -> np.ndarray:
    """The test between each model of a stepwise path and the next."""
    return candidates.log_p(path.deviance[:-1], path.df[:-1], path.deviance[1:], path.df[1:])


def eligible(candidates: Candidates, path: Path, criterion: str) -> np.ndarray:
    """The rows that a criterion may choose."""
    rows = np.flatnonzero(path.models.sum(axis=1) <= candidates.max_terms)
    if _is_sparse_only(candidates, criterion):
        rows = rows[path.df[rows] <= max(most_df(candidates, criterion), path.df[rows].min())]
    return rows


def most_df(candidates: Candidates, criterion: str) -> float:
    return candidates.cases / np.log(candidates.cases) if _is_sparse_only(candidates, criterion) else candidates.max_df


def _is_sparse_only(candidates: Candidates, criterion: str) -> bool:
    """EBIC's theory holds for sparse models only: nearer the number of rows, noise always pays for itself."""
    return criterion == "ebic" and candidates.options.max_terms is None and not candidates.full_model_fits
