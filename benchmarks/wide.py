"""Least squares on many levels and many columns, beside fixest, abess and leaps: python benchmarks/wide.py [--seed N]

Each is timed from a frame and a formula to the coefficients, in a warm process.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import USUAL, WIDE, duration, print_header, print_row, simulate, timed
from peers import Timing, in_r, run_peer
from run import chosen, compared
from shapes import with_factors

import statselect as ss

_PEER_LIMIT = 20


def levels(seed: int) -> None:
    text = with_factors(200_000, 10, 2000, 50, seed=seed)
    # R holds its factors as codes too.
    frame = text.astype({"g2000": "category", "g50": "category"})
    found = in_r("wide.R", frame)
    peer = None if found is None else Timing(**found)
    data = "200,000 rows, 10 numbers, 2,000 and 50 levels"
    fitting, fit = timed(partial(ss.fit, "y ~ .", frame))
    rss = float(np.sum((frame["y"] - fit.predict(frame)) ** 2))
    print_row(["`fit`", data, "fixest", *compared(fitting, rss, peer), "2×"])
    from_text = timed(partial(ss.fit, "y ~ .", text))[0]
    print_row(["`fit`, factors as text", data, "fixest, as factors", *compared(from_text, rss, peer), "none"])
    selecting = timed(partial(ss.select, "y ~ .", frame))[0]
    print_row(["`select`", data, "our `fit`", *compared(selecting, 0, Timing(fitting)), "0.5×"])


def forward(seed: int) -> None:
    frame = simulate(*WIDE, seed=seed)[0]
    ours, fit = timed(partial(ss.select, "y ~ .", frame, method="forward", criterion="ebic", max_terms=30))
    peer = run_peer("abess", frame, 0, _PEER_LIMIT)
    print_row(["forward, EBIC, 30 terms", WIDE, "abess", *compared(ours, chosen(fit)["rss"], peer), "2×"])
    frame = simulate(*USUAL, seed=seed)[0]
    ours, fit = timed(partial(ss.select, "y ~ .", frame, method="forward"))
    peer = run_peer("leaps", frame, 0, _PEER_LIMIT)
    print_row(["forward path", USUAL, "leaps", *compared(ours, fit.path["rss"][1:].sum(), peer), "3×"])


def reports(seed: int) -> None:
    shapes: list[tuple[str, Callable[[], pd.DataFrame], int]] = [
        ("20,000 rows, 10 numbers, 1,000 levels", lambda: with_factors(20_000, 10, 1000, seed=seed), 10),
        ("200 rows, 20,000 columns", lambda: simulate(200, 20_000, 5, 0.35, 1, seed=seed)[0], 30),
    ]
    for name, make, target in shapes:
        frame = make()
        with tempfile.TemporaryDirectory() as folder:
            begun = time.perf_counter()
            ss.select("y ~ .", frame, progress=False).report(Path(folder, "report.html"))
            print_row(["default `select` and report", name, duration(time.perf_counter() - begun), f"{target} s"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the simulated data")
    seed = parser.parse_args().seed
    print_header("work", "data", "peer", "statselect", "peer's time", "ratio", "agree", "target")
    levels(seed)
    forward(seed)
    print_header("work", "data", "time", "target, at most")
    reports(seed)
