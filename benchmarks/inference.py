"""False discoveries, power and coverage, by simulation: python benchmarks/inference.py [searches] [rows] [kept]"""

import argparse
import warnings
from collections.abc import Callable

import numpy as np
from joblib import Parallel, delayed
from measuring import print_header, print_row, simulate

import statselect as ss

from row_kinds import EFFECT, KINDS

LEVEL = 0.05
SEARCHES = [
    ((100, 30, 0, 0, 1), {"method": "mixed", "criterion": "aic"}),
    ((100, 30, 0, 0, 1), {"method": "mixed", "criterion": "bic"}),
    ((60, 200, 0, 0, 1), {"method": "forward", "criterion": "bic", "max_terms": 10}),
    ((200, 30, 5, 0.5, 2), {"method": "mixed", "criterion": "bic"}),
    ((200, 30, 5, 0.5, 4), {"method": "mixed", "criterion": "bic"}),
    ((100, 200, 5, 0.5, 1), {"method": "forward", "criterion": "ebic", "max_terms": 10}),
]


def one_search(problem: tuple, options: dict, seed: int) -> list[float]:
    """For each kind of p-value: whether any discovery is false, and the power."""
    frame, true = simulate(*problem, seed=seed)
    table = ss.select("y ~ .", frame, n_jobs=1, **options).inference()
    results = []
    for column in ("p_value", "p_adjusted"):
        found = set(table.index[table[column] < LEVEL])
        results += [bool(found - true), len(found & true) / len(true) if true else np.nan]
    return results


def one_kind(kind: Callable, seed: int) -> list[float]:
    """Under default options: any false discovery, the noise terms kept, the power, and an interval's coverage."""
    formula, frame, options = kind(np.random.default_rng(seed))
    fit = ss.select(formula, frame, n_jobs=1, progress=False, **options)
    table = fit.inference()
    found = set(table.index[table["p_adjusted"] < LEVEL])
    # A noise term that was fixed in advance has the coefficient zero in every family, which a real one need not keep.
    given = ss.fit(formula.replace(" .", " dose + x0", 1).replace(" - day", ""), frame, n_jobs=1, **options)
    low, high = given.coefficients.loc["x0", ["conf_low", "conf_high"]]
    return [bool(found - {"dose"}), len(set(fit.terms) - {"dose"}), "dose" in found, low < 0 < high]


def one_kept(confounding: float, seed: int) -> list[bool]:
    """Whether each adjustment's interval covers a kept term's effect, beside a confounder that is easily missed."""
    frame = simulate(200, 30, 0, seed=seed)[0]
    rng = np.random.default_rng(10_000 + seed)
    dose = frame.x0 + 0.5 * rng.standard_normal(200)
    frame = frame.assign(dose=dose, y=frame.y + EFFECT * dose + confounding * frame.x0)
    table = ss.select("y ~ .", frame, keep="dose", n_jobs=1, progress=False).sensitivity("dose")
    return list((table["conf_low"] < EFFECT) & (table["conf_high"] > EFFECT))


def means(runs: int, function: Callable, *arguments: object) -> np.ndarray:
    return np.mean(Parallel(-1)(delayed(function)(*arguments, seed) for seed in range(runs)), axis=0)


def share(value: float) -> str:
    return "" if np.isnan(value) else f"{value:.1%}"


def searches(runs: int) -> None:
    measures = [f"{kind}: {measure}" for kind in ("classical", "adjusted") for measure in ("any false", "power")]
    print_header("rows", "columns", "true terms", "ρ", "σ", "search", *measures)
    for problem, options in SEARCHES:
        search = f"{options['method']}, {options['criterion'].upper()}"
        print_row([*problem, search, *map(share, means(runs, one_search, problem, options))])


def rows(runs: int) -> None:
    print_header("rows", "any false", "noise terms kept", "power", "coverage")
    for name, kind in KINDS.items():
        false, kept, power, coverage = means(runs, one_kind, kind)
        print_row([name, share(false), f"{kept:.2f}", share(power), share(coverage)])


def kept(runs: int) -> None:
    print_header("the confounder's effect", "crude", "selected", "full", "double selection")
    for confounding in (0.0, 0.15, 0.3, 1.0):
        print_row([confounding, *map(share, means(runs, one_kept, confounding))])


if __name__ == "__main__":
    parts = {each.__name__: each for each in (searches, rows, kept)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--runs", type=int, default=200)
    chosen = parser.parse_args()
    warnings.simplefilter("ignore", ss.StatselectWarning)
    for name in chosen.parts:
        parts[name](chosen.runs)
