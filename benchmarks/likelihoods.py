"""Likelihood fits and searches beside R and glum: python benchmarks/likelihoods.py [--seed N]

Each is timed from a frame and a formula to the chosen model's coefficients, in a warm process.
"""

import argparse
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from measuring import USUAL, duration, print_header, print_row, simulate, timed
from peers import in_r

import statselect as ss

LONG_ROWS = 1_000_000
# A peer's time and its coefficients.
Peer = tuple[float, pd.Series]


def searches(seed: int) -> Iterator[tuple[str, str, pd.DataFrame, str, int]]:
    """The family, the response, the data, the peer and the target."""
    frame, true = simulate(*USUAL, seed=seed)
    rng = np.random.default_rng(seed + 1)
    x = frame.drop(columns="y")
    mean = np.exp(0.25 * frame[sorted(true)].sum(axis=1))
    lifetime = rng.exponential(1 / mean)
    censoring = rng.exponential(2, len(x))
    counts = rng.poisson(2 * mean * rng.gamma(2, 1 / 2, len(x)))
    followed = x.assign(time=np.minimum(lifetime, censoring), event=1 * (lifetime <= censoring))
    yield "binomial", "y", x.assign(y=1 * (frame["y"] > 0)), "`step` on `glm`", 10
    yield "cox", "Surv(time, event)", followed, "`step` on `coxph`", 30
    yield "negative_binomial", "y", x.assign(y=counts), "`stepAIC` on `glm.nb`", 50


def long_frame(seed: int) -> pd.DataFrame:
    """20 numbers, of which 10 matter, and factors of 30 and 8 levels."""
    frame = simulate(LONG_ROWS, 20, 10, 0.35, 2, seed=seed)[0]
    rng = np.random.default_rng(seed + 1)
    for name, levels in (("region", 30), ("kind", 8)):
        codes = rng.integers(levels, size=LONG_ROWS)
        frame[name] = pd.Categorical.from_codes(codes, [f"{name}{level:02}" for level in range(levels)])
        frame["y"] += rng.normal(0, 0.5, levels)[codes]
    return frame.assign(y=1.0 * (frame["y"] > 0))


def stepped_in_r(family: str, frame: pd.DataFrame) -> Peer | None:
    found = in_r("likelihoods.R", frame, family)
    return None if found is None else (found["seconds"], pd.Series(found["slopes"]))


def in_glum(frame: pd.DataFrame) -> Peer | None:
    try:
        from glum import GeneralizedLinearRegressor
    except ImportError:
        return None
    model = GeneralizedLinearRegressor(family="binomial", alpha=0, drop_first=True)
    seconds = timed(lambda: model.fit(frame.drop(columns="y"), frame["y"]))[0]
    return seconds, pd.Series(model.coef_, model.feature_names_)


def compared(seconds: float, fit: ss.Selection, peer: Peer | None, same_model: bool = True) -> list[str]:
    """The cells for our time, the peer's, their ratio, and whether the numbers' slopes agree."""
    if peer is None:
        return [duration(seconds), "not run", "", ""]
    ours, theirs = (slopes.filter(regex=r"^x\d+$") for slopes in (fit.coefficients["estimate"], peer[1]))
    agree = set(ours.index) == set(theirs.index) and (ours - theirs).abs().max() < 1e-3
    verdict = "yes" if agree else "NO"
    return [duration(seconds), duration(peer[0]), f"{peer[0] / seconds:,.1f}×", verdict if same_model else ""]


def main(seed: int) -> None:
    print_header("work", "data", "peer", "statselect", "peer's time", "ratio", "agree", "target")
    for family, response, frame, peer, target in searches(seed):
        search = partial(ss.select, f"{response} ~ .", frame, family=family, method="mixed", criterion="bic")
        cells = compared(*timed(search), stepped_in_r(family, frame))
        print_row([f"`{family}` mixed, BIC", USUAL, peer, *cells, f"{target}×"])
    frame = long_frame(seed)
    glum = in_glum(frame)
    shape = "a million rows, 20 numbers, factors of 30 and 8 levels"
    cells = compared(*timed(partial(ss.fit, "y ~ .", frame, family="binomial")), glum)
    print_row(["logistic `fit`", shape, "glum", *cells, "4×"])
    cells = compared(*timed(partial(ss.select, "y ~ .", frame, family="binomial")), glum, same_model=False)
    print_row(["logistic `select`", "the same", "one glum fit", *cells, "2×"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the simulated data")
    main(parser.parse_args().seed)
