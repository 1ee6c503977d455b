"""False discoveries and power of the classical and the adjusted p-values: python benchmarks/inference.py"""

import numpy as np
from joblib import Parallel, delayed
from measuring import print_header, print_row, simulate

import statselect as ss

RUNS, LEVEL = 200, 0.05
SETTINGS = [
    ((100, 30, 0, 0, 1), {"method": "mixed", "criterion": "aic"}),
    ((100, 30, 0, 0, 1), {"method": "mixed", "criterion": "bic"}),
    ((60, 200, 0, 0, 1), {"method": "forward", "criterion": "bic", "max_terms": 10}),
    ((200, 30, 5, 0.5, 2), {"method": "mixed", "criterion": "bic"}),
    ((200, 30, 5, 0.5, 4), {"method": "mixed", "criterion": "bic"}),
    ((100, 200, 5, 0.5, 1), {"method": "forward", "criterion": "ebic", "max_terms": 10}),
]


def one_run(problem: tuple, options: dict, seed: int) -> list[float]:
    """For each kind of p-value: whether any discovery is false, the false share of them, and the power."""
    frame, true = simulate(*problem, seed=seed)
    table, results = ss.select("y ~ .", frame, n_jobs=1, **options).inference(), []
    for column in ("p_value", "p_adjusted"):
        found = set(table.index[table[column] < LEVEL])
        results += [
            bool(found - true),
            len(found - true) / max(len(found), 1),
            len(found & true) / len(true) if true else np.nan,
        ]
    return results


if __name__ == "__main__":
    measures = ("any false", "false share", "power")
    print_header(
        "data", "search", *(f"{kind}: {measure}" for kind in ("classical", "adjusted") for measure in measures)
    )
    for problem, options in SETTINGS:
        means = np.mean(Parallel(-1)(delayed(one_run)(problem, options, seed) for seed in range(RUNS)), axis=0)
        search = f"{options['method']}, {options['criterion'].upper()}"
        print_row([problem, search, *("" if np.isnan(mean) else f"{mean:.1%}" for mean in means)])
