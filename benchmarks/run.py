"""Every workload beside its peer: python benchmarks/run.py [--only subsets|others|averaging|startup] [--seed N]

Each is timed from a frame and a formula to the chosen model's coefficients, in a warm process.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import USUAL, duration, peak_bytes, print_header, print_row, simulate, timed
from peers import Timing, data_from_r, run_peer

import statselect as ss

SUBSET_PROBLEMS = [
    (1000, 40, 20, 0, 1),
    "innsbruck",
    (1000, 50, 10, 0.8, 5),
    (500, 50, 0, 0, 1),
    (1000, 60, 10, 0.8, 5),
    (1000, 60, 30, 0, 1),
    "diabetes64",
]
LARGE = (500_000, 100, 20, 0.35, 2)
MANY_TERMS = (1000, 150, 10, 0.5, 3)
AVERAGED = (1000, 14, 5, 0.35, 4)
# The work, its data, its options, the peer's task and name, and the target.
OTHERS = [
    ("mixed, BIC", USUAL, {"method": "mixed"}, "mixed", "R `step`", 25),
    ("backward, BIC", USUAL, {"method": "backward"}, "backward", "R `step`", 100),
    ("lasso, 10-fold CV", USUAL, {"method": "lasso"}, "glmnet", "`cv.glmnet`", 2),
    ("lasso, 10-fold CV", USUAL, {"method": "lasso"}, "LassoCV", "`LassoCV`", 2),
    ("PLS, 10-fold CV", USUAL, {"method": "pls"}, "plsr", "R `plsr`", 10),
    ("mixed, BIC", "Ames", {"method": "mixed"}, "mixed", "R `step`", 100),
    ("forward path", LARGE, {"method": "forward"}, "leaps", "leaps", 8),
    ("lasso, 10-fold CV", LARGE, {"method": "lasso"}, "glmnet", "`cv.glmnet`", 20),
    ("whole report", "Ames", {}, "mixed", "one R `step`", 2),
]
# Peers' times below this are mostly their overhead, and do not count towards the target.
SHORTEST_COUNTED = 0.1


def data(problem: tuple | str, seed: int) -> pd.DataFrame | None:
    if problem == "Ames":
        ames = ss.load_ames()
        return ames.drop(columns="Sale_Price").assign(y=np.log(ames["Sale_Price"]))
    return data_from_r(problem) if isinstance(problem, str) else simulate(*problem, seed=seed)[0]


def compared(ours: float, answer: float, peer: Timing | None, tolerance: float = 1e-8) -> list[str]:
    """The cells for our time, the peer's, their ratio, and whether the answers agree."""
    if peer is None:
        return [duration(ours), "not run", "", ""]
    over = "" if peer.finished else "over "
    agreed = "" if peer.answer is None else "yes" if abs(answer / peer.answer - 1) < tolerance else "NO"
    return [duration(ours), over + duration(peer.seconds), f"{over}{peer.seconds / ours:,.1f}×", agreed]


def chosen(fit: ss.Selection) -> pd.Series:
    return fit.path[fit.path["chosen"]].iloc[0]


def subsets(seed: int, limit: float) -> None:
    print_header("problem", "search", "statselect", "lmSubsets", "ratio", "agree")
    ratios = []
    # Another seed changes only the simulated problems.
    for problem in (each for each in SUBSET_PROBLEMS if not seed or isinstance(each, tuple)):
        frame = data(problem, seed)
        for name, task in (("every size", "lmSubsets"), ("BIC", "lmSelect")):
            # That takes five minutes, and the peer has never finished it.
            if (problem, task) == ("diabetes64", "lmSubsets"):
                continue
            if frame is None:
                print_row([problem, name, "not run", "not run", "", ""])
                continue
            options = {"method": "best_subset", "all_sizes": task == "lmSubsets", "time_limit": 10 * limit}
            ours, fit = timed(partial(ss.select, "y ~ .", frame, **options))
            if not fit.optimal or (options["all_sizes"] and not fit.path["proved"].all()):
                print_row([problem, name, f"unproved at {duration(ours)}", "", "", ""])
                continue
            # The peer always gets long enough to show whether the target of 2× is met.
            peer = run_peer(task, frame, 0, max(limit, 2.5 * ours))
            answer = fit.path["rss"][1:].sum() if options["all_sizes"] else chosen(fit)["rss"]
            print_row([problem, name, *compared(ours, answer, peer)])
            if peer and peer.seconds >= SHORTEST_COUNTED:
                ratios.append(peer.seconds / ours)
    frame = data(MANY_TERMS, seed)
    ours, fit = timed(partial(ss.select, "y ~ .", frame, method="best_subset"))
    print_row([MANY_TERMS, "BIC", duration(ours) if fit.optimal else "unproved", "not run", "", ""])
    if ratios:
        print(
            f"\nWhere the peer takes {SHORTEST_COUNTED} s or more, the least ratio is {min(ratios):.1f}× (target 2×) "
            f"and the geometric mean {statistics.geometric_mean(ratios):.1f}× (target 10×)."
        )


def whole_report(frame: pd.DataFrame) -> ss.Selection:
    with tempfile.TemporaryDirectory() as folder:
        fit = ss.select("y ~ .", frame)
        fit.report(Path(folder, "report.html"))
    return fit


def others(seed: int, limit: float) -> None:
    print_header(
        "work", "data", "peer", "statselect", "peer's time", "ratio", "agree", "target", "data size", "extra memory"
    )
    for name, problem, options, task, peer_name, target in OTHERS:
        frame = data(problem, seed)
        work = partial(ss.select, "y ~ .", frame, **options) if options else partial(whole_report, frame)
        # A first run of over five seconds would be the only one timed, with the report's imports in it.
        if not options:
            work()
        ours, fit = timed(work)
        row = chosen(fit)
        answer = fit.path["rss"][1:].sum() if task == "leaps" else row["rss"]
        peer = run_peer(task, frame, row.get("penalty", row.get("components", 0)), 3 * limit)
        cells = compared(ours, answer, peer, 1e-4 if task == "glmnet" else 1e-8)
        sizes = (f"{size / 1e6:,.0f} MB" for size in (frame.memory_usage(deep=True).sum(), peak_bytes(work)))
        print_row([name, problem, peer_name, *cells, f"{target}×", *sizes])
    frame = data(LARGE, seed)
    search = timed(lambda: ss.select("y ~ .", frame, method="forward"))[0]
    both = timed(lambda: ss.select("y ~ .", frame, method="forward").validate())[0]
    print(f"\nOn {LARGE[0]:,} rows, validation costs {both / search - 1:.1f} times the search (target 2 at most).")


def averaging(seed: int, limit: float) -> None:
    print_header("work", "data", "peer", "statselect", "peer's time", "ratio", "agree", "target")
    frame = data(AVERAGED, seed)
    ours, average = timed(lambda: ss.select("y ~ .", frame, criterion="aicc").average())
    peer = run_peer("dredge", frame, 0, 3 * limit)
    cells = compared(ours, average.coefficients["estimate"].abs().sum(), peer, 1e-6)
    print_row(["`select` and `average`", AVERAGED, "MuMIn's `dredge` and `model.avg`", *cells, "300×"])


def startup(seed: int, limit: float) -> None:
    print_header("work", "time", "yardstick", "its time", "times as long", "target, at most")
    program = str(Path(sys.executable).with_name("statselect"))
    with tempfile.TemporaryDirectory() as folder:
        small = Path(folder, "small.csv")
        large = Path(folder, "large.csv")
        simulate(200, 10, 3, seed=seed)[0].to_csv(small, index=False)
        simulate(1_000_000, 9, 3, seed=seed)[0].round(5).assign(g=["north", "south"] * 500_000).to_csv(
            large, index=False
        )

        def command(*words: object) -> partial:
            return partial(subprocess.run, list(map(str, words)), check=True, capture_output=True)

        for name, work, yardstick, other, target in [
            (
                "`statselect --help`",
                command(program, "--help"),
                "`import typer`",
                command(sys.executable, "-c", "import typer"),
                3,
            ),
            (
                "`statselect select`, 200 by 10",
                command(program, "select", small, "y ~ ."),
                "`import statsmodels.api`",
                command(sys.executable, "-c", "import statsmodels.api"),
                1.5,
            ),
            (
                "`read_table`, a million rows",
                partial(ss.read_table, large),
                "`pandas.read_csv`",
                partial(pd.read_csv, large),
                1.5,
            ),
        ]:
            ours = timed(work)[0]
            theirs = timed(other)[0]
            print_row([name, duration(ours), yardstick, duration(theirs), f"{ours / theirs:.2f}", target])
        later = command(program, "select", small, "y ~ .")
        first = timed(lambda: later(env={**os.environ, "NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=folder)}))[0]
        again = timed(later)[0]
        print_row(["the first `select`", duration(first), "a later one", duration(again), f"{first / again:.2f}", 2])


if __name__ == "__main__":
    groups = {each.__name__: each for each in (subsets, others, averaging, startup)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=groups)
    parser.add_argument(
        "--seed", type=int, default=0, help="of the simulated data; any but 0 skips the real subset problems"
    )
    parser.add_argument("--limit", type=float, default=100, help="seconds after which a best subset peer is stopped")
    arguments = parser.parse_args()
    for group in [groups[arguments.only]] if arguments.only else groups.values():
        group(arguments.seed, arguments.limit)
