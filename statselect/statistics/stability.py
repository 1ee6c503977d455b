"""What the halves of the rows say: how often each term is chosen, and p-values that survive the search."""

import warnings
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from statselect.design.samples.cells import CellSample, row_sample
from statselect.errors import StatselectError
from statselect.families.estimates import Estimates
from statselect.fitting.search import Search
from statselect.fitting.settings import needs_full_model
from statselect.methods.catalogue import FIXED
from statselect.methods.term_tests import drop_tests, wald_tests
from statselect.resampling.halves import SPLITS, Half, Halving, combined_p_values
from statselect.resampling.loop import repeat

_LEAST_ROWS = 6
_LARGEST_SHARE = 0.75


def training_share(search: Search) -> float:
    """Half the rows, or more if the search needs the full model and half cannot carry it."""
    candidates = search.outcome.candidates
    needed = (1.5 * candidates.columns + 2) / candidates.rows
    needy = needs_full_model(search.options) or search.options.method == FIXED
    return min(max(0.5, needed), _LARGEST_SHARE) if needy else 0.5


def halves(search: Search, count: int) -> list[Half]:
    done: list[Half] = search.kept.setdefault("halves", [])
    if len(done) < count:
        procedure, design = search.procedure, search.design
        if design.n_rows < _LEAST_ROWS or (design.n_groups or _LEAST_ROWS) < 4:
            raise StatselectError(
                f"Halving the data needs at least {_LEAST_ROWS} rows, in at least 4 groups if grouped."
            )
        scheme = procedure.scheme if procedure.scheme.deals_at_random else replace(procedure.scheme, form=10)
        sample, rows = search.study.sample(scheme, search.inner_scheme, fine=True), None
        if isinstance(sample, CellSample) and search.options.cov_type != "nonrobust":
            rows = row_sample(design, search.options.seed, ranked=True)
        if not search.outcome.proved:
            procedure = procedure.sharing_time(count)
        done += repeat(Halving(procedure, sample, training_share(search), rows), range(len(done), count), "Subsampling")
    return done[:count]


def stability_table(search: Search, resamples: int, by: str) -> pd.DataFrame:
    design, results = search.design, halves(search, resamples)
    blocks = design.layout.blocks
    if by == "model":
        counts = Counter(design.labels(half.terms) for half in results).most_common()
        chosen = design.labels(search.outcome.terms)
        rows = [(terms, len(terms), count / resamples, terms == chosen) for terms, count in counts]
        return pd.DataFrame(rows, columns=["terms", "n_terms", "frequency", "chosen"])
    slopes = np.array([half.slopes for half in results])
    spread, ever = np.full((3, len(blocks.owner)), np.nan), slopes.any(axis=0)
    if ever.any():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)
            spread[:, ever] = np.nanquantile(np.where(slopes != 0, slopes, np.nan)[:, ever], [0.5, 0.05, 0.95], axis=0)
    if by == "column":
        table = {"term": [design.term_labels[term] for term in blocks.owner], "frequency": (slopes != 0).mean(axis=0)}
        index = pd.Index(design.column_names, name="column", dtype=object)
    else:
        table = {"frequency": np.mean([half.terms for half in results], axis=0), "chosen": search.outcome.terms.copy()}
        index = pd.Index(design.term_labels, name="term", dtype=object)
        spread = np.where(blocks.widths == 1, np.column_stack([spread, np.zeros(3)])[:, blocks.starts[:-1]], np.nan)
    return pd.DataFrame(table | dict(zip(["median", "low", "high"], spread, strict=True)), index=index)


def classical_p_values(search: Search, estimates: Estimates) -> np.ndarray:
    """For each chosen term, the test that agrees with the table of coefficients."""
    candidates, terms = search.outcome.candidates, search.outcome.terms
    if estimates.root is None or not terms.any():
        return np.full(np.count_nonzero(terms), np.nan)
    if candidates.family.least_squares and search.options.cov_type == "nonrobust":
        return drop_tests(candidates, terms, 1.0)
    owner = candidates.layout.blocks.owner
    p_values = wald_tests(estimates, owner, terms, estimates.test_df)
    # An infinite estimate has no Wald test, but the likelihood ratio still has its own.
    if (separated := np.isin(np.flatnonzero(terms), owner[estimates.runaway[estimates.runaway >= 0]])).any():
        p_values[separated] = drop_tests(candidates, terms, estimates.scale)[separated]
    return p_values


def inference_table(search: Search, estimates: Estimates) -> pd.DataFrame:
    terms = search.outcome.terms
    classical = adjusted = classical_p_values(search, estimates)
    if search.options.method != FIXED and terms.any():
        adjusted = combined_p_values(np.array([half.p_values for half in halves(search, SPLITS)]))[terms]
    index = pd.Index(search.design.labels(terms), name="term", dtype=object)
    return pd.DataFrame({"p_value": classical, "p_adjusted": adjusted}, index=index)
