"""What the halves of the rows say: how often each term is chosen, and how its estimate varies."""

import warnings
from collections import Counter
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from statselect.design.samples.cells import CellSample, row_sample
from statselect.errors import StatselectError
from statselect.fitting.analysis import Analysis, kept
from statselect.fitting.settings import needs_full_model
from statselect.numerics.blocks import WIDEST_IN_BAND
from statselect.resampling.halves import SPLITS, Half, Halving
from statselect.resampling.loop import repeat

RESAMPLES = 200
_SECONDS_FOR_RESAMPLES = 10
# In rows times terms.
_CHEAP_TO_BUILD_FROM = 5000
_LEAST_ROWS = 6
_LEAST_GROUPS = 4
_LARGEST_SHARE = 0.75


def by_variable(analysis: Analysis) -> bool:
    """Whether each half builds its own terms, so that only variables can be counted."""
    return analysis.path.built is not None


def units(analysis: Analysis) -> tuple[list[str], np.ndarray]:
    """What the halves choose among, and a mask of those in the model."""
    if not by_variable(analysis):
        return analysis.fit.design.term_labels, analysis.fit.terms
    variables = analysis.frame.design.variables()
    used = set(analysis.fit.variables)
    return list(variables), np.array([name in used for name in variables], dtype=bool)


def training_share(analysis: Analysis) -> float:
    """Half the rows, or more if the procedure needs the full model and half cannot carry it."""
    if analysis.search and not needs_full_model(analysis.options):
        return 0.5
    candidates = analysis.fit.candidates
    return min(max(0.5, (1.5 * candidates.columns + 2) / candidates.cases), _LARGEST_SHARE)


def default_resamples(analysis: Analysis) -> int:
    """Fewer where each half is slow. That is reckoned from the sizes, not timed, so that results repeat."""
    design = analysis.frame.design
    search = analysis.search
    if by_variable(analysis) and design.n_rows * len(design.term_labels) > _CHEAP_TO_BUILD_FROM:
        return SPLITS
    widest = design.encoder.widest_factor
    columns = len(design.column_names) - (len(widest[2]) if widest else 0)
    searches = 11 if search and search.procedure.tunes else 1
    step = 1e-4 if analysis.fit.family.from_cross_products else 1.3e-3 + 2e-9 * len(analysis.frame.rows) * columns
    step += 1.5e-4 * np.count_nonzero(design.layout.blocks.widths > WIDEST_IN_BAND)
    seconds = searches * (step * len(analysis.path) + 3e-10 * columns * min(columns, design.n_rows) ** 2)
    return int(np.clip(_SECONDS_FOR_RESAMPLES / seconds // 10 * 10, SPLITS, RESAMPLES))


def halves(analysis: Analysis, count: int) -> list[Half]:
    with analysis.lock:
        done: list[Half] = analysis.kept.setdefault("halves", [])
        if len(done) < count:
            done += repeat(_halving(analysis, count), range(len(done), count), "Subsampling")
        return done[:count]


def _halving(analysis: Analysis, count: int) -> Halving:
    design = analysis.frame.design
    procedure = analysis.procedure
    scheme = analysis.scheme(cv=10)
    if design.n_cases < _LEAST_ROWS or (design.n_groups or _LEAST_GROUPS) < _LEAST_GROUPS:
        raise StatselectError(
            f"Halving the data needs at least {_LEAST_ROWS} rows, in at least {_LEAST_GROUPS} groups if grouped."
        )
    if analysis.search and analysis.search.procedure.scheme.deals_at_random:
        scheme = replace(scheme, form=analysis.search.procedure.scheme.form)
    sample = analysis.sample(scheme, fine=True)
    asked = analysis.options.cov_type
    dependent = design.n_groups is not None or scheme.timed or design.weight_type == "sampling"
    robust = dependent if asked == "auto" else asked != "nonrobust"
    return Halving(
        procedure=procedure.sharing_time(count) if analysis.search and not analysis.search.choice.proved else procedure,
        scheme=scheme,
        sample=sample,
        fraction=training_share(analysis),
        variables=design.variables() if by_variable(analysis) else (),
        splits_tested=SPLITS if analysis.search else 0,
        robust=robust,
        rows=row_sample(design, analysis.options.seed, ranked=True)
        if robust and isinstance(sample, CellSample)
        else None,
    )


@kept
def stability(analysis: Analysis, resamples: int, by: str) -> pd.DataFrame:
    """By "term", "column" or "model". Where terms are built, the first is by variable and there are no columns."""
    names, chosen = units(analysis)
    if by == "column" and by_variable(analysis):
        raise StatselectError('Each subsample builds its own columns, so they cannot be counted. Use by="term".')
    results = halves(analysis, resamples)
    if by == "model":
        counts = Counter(tuple(compress(names, half.chosen)) for half in results).most_common()
        own = tuple(compress(names, chosen))
        rows = [(terms, len(terms), count / resamples, terms == own) for terms, count in counts]
        return pd.DataFrame(rows, columns=["terms", "n_terms", "frequency", "chosen"])
    table = {"frequency": np.mean([half.chosen for half in results], axis=0), "chosen": chosen.copy()}
    if by_variable(analysis):
        spread = np.full((3, len(names)), np.nan)
        index = pd.Index(names, name="variable", dtype=object)
        return _with_spread(table, spread, index)
    design = analysis.fit.design
    slopes = np.array([half.slopes for half in results])
    blocks = design.layout.blocks
    spread = _quantiles_when_chosen(slopes)
    if by == "column":
        table = {"term": np.array(names, dtype=object)[blocks.owner], "frequency": (slopes != 0).mean(axis=0)}
        return _with_spread(table, spread, pd.Index(design.column_names, name="column", dtype=object))
    spread = np.where(blocks.widths == 1, np.column_stack([spread, np.zeros(3)])[:, blocks.starts[:-1]], np.nan)
    return _with_spread(table, spread, pd.Index(names, name="term", dtype=object))


def _quantiles_when_chosen(slopes: np.ndarray) -> np.ndarray:
    spread = np.full((3, slopes.shape[1]), np.nan)
    ever = slopes.any(axis=0)
    if ever.any():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)
            spread[:, ever] = np.nanquantile(np.where(slopes != 0, slopes, np.nan)[:, ever], [0.5, 0.05, 0.95], axis=0)
    return spread


def _with_spread(table: dict[str, np.ndarray], spread: np.ndarray, index: pd.Index) -> pd.DataFrame:
    return pd.DataFrame(table | dict(zip(["median", "low", "high"], spread, strict=True)), index=index)
