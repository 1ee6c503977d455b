"""The lasso with 10-fold cross-validation, beside cv.glmnet: python benchmarks/penalised.py [--seed N]

Both are timed from a frame and a formula to the chosen model's coefficients, in a warm process. The answers agree if
glmnet, at the penalty that statselect chose, gives every slope to within a thousandth of the largest.
"""

import argparse

import numpy as np
import pandas as pd
from measuring import USUAL, WIDE, duration, print_header, print_row, simulate, timed
from peers import in_r

import statselect as ss

CORRELATED = (2000, 500, 10, 0.9, 2)
# The work, its family, its data and the target.
WORKLOADS = [
    ("logistic lasso", "binomial", USUAL, 2),
    ("logistic lasso", "binomial", WIDE, 2),
    ("Cox lasso", "cox", USUAL, 2),
    ("lasso", "gaussian", CORRELATED, 2),
    ("lasso", "gaussian", WIDE, None),
]


def data(family: str, shape: tuple, seed: int) -> tuple[str, pd.DataFrame]:
    frame = simulate(*shape, seed=seed)[0]
    if family == "cox":
        death, censoring = np.random.default_rng(seed).exponential(size=(2, len(frame)))
        death *= np.exp(-frame["y"] / frame["y"].std()) / 3
        return "Surv(y, event) ~ .", frame.assign(y=np.minimum(death, censoring), event=1.0 * (death < censoring))
    return "y ~ .", frame.assign(y=1.0 * (frame["y"] > 0)) if family == "binomial" else frame


def cells(family: str, shape: tuple, seed: int) -> list[str]:
    formula, frame = data(family, shape, seed)

    def work() -> tuple[ss.Selection, pd.DataFrame]:
        fit = ss.select(formula, frame, family=family, method="lasso")
        return fit, fit.coefficients

    work()
    ours, (fit, coefficients) = timed(work)
    peer = in_r("penalised.R", frame, family, float(fit.path["penalty"][fit.path["chosen"]].item()))
    if peer is None:
        return [duration(ours), "not run", "", "", ""]
    slopes = coefficients["estimate"].reindex(frame.columns[: shape[1]], fill_value=0).to_numpy()
    agreed = np.abs(slopes - peer["slopes"]).max() < 1e-3 * np.abs(slopes).max()
    ratios = [f"{peer[name] / ours:.1f}×" for name in ("seconds", "from_matrix")]
    return [duration(ours), duration(peer["seconds"]), *ratios, "yes" if agreed else "NO"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed = parser.parse_args().seed
    print_header("work", "data", "ours", "`cv.glmnet`", "ratio", "if R is given the matrix", "agree", "target")
    for name, family, shape, target in WORKLOADS:
        print_row([f"{name}, 10-fold CV", shape, *cells(family, shape, seed), f"{target}×" if target else ""])


if __name__ == "__main__":
    main()
