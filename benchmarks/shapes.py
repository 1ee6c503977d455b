"""Every feature through every interface, on awkward shapes: python benchmarks/shapes.py [SHAPE ...]"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import duration, peak_bytes, print_header, print_row, simulate

import statselect as ss
from statselect.sklearn import FormulaSelector


def with_factors(rows: int, columns: int, *levels: int, seed: int = 0) -> pd.DataFrame:
    frame = simulate(rows, columns, 3, 0.35, 2, seed=seed)[0]
    rng = np.random.default_rng(seed + 1)
    for count in levels:
        codes = rng.integers(count, size=rows)
        frame[f"g{count}"] = np.array([f"level {code}" for code in range(count)], dtype=object)[codes]
        frame["y"] += rng.standard_normal(count)[codes]
    return frame


SHAPES: dict[str, Callable[[], pd.DataFrame]] = {
    "30 rows": lambda: simulate(30, 8, 3)[0],
    "50,000 by 50": lambda: simulate(50_000, 50, 10, 0.35, 2)[0],
    "5,000 by 500": lambda: simulate(5000, 500, 10, 0.35, 2)[0],
    "a million rows, text factors": lambda: with_factors(1_000_000, 10, 3, 8, 20),
    "20,000 columns": lambda: simulate(200, 20_000, 5, 0.35, 1)[0],
    "1,000 levels": lambda: with_factors(20_000, 10, 1000),
}


def seconds(work: Callable[[], object]) -> str:
    begun = time.perf_counter()
    work()
    return duration(time.perf_counter() - begun)


def tasks(frame: pd.DataFrame, folder: Path) -> dict[str, Callable[[], object]]:
    """In this order the report reuses the validation and the subsamples."""
    frame.to_parquet(folder / "data.parquet")
    command = [Path(sys.executable).with_name("statselect"), "select", folder / "data.parquet", "y ~ ."]
    fit = ss.select("y ~ .", frame)
    x = frame.drop(columns="y")
    return {
        "select": lambda: ss.select("y ~ .", frame),
        "estimator": lambda: FormulaSelector().fit(x, frame["y"]),
        "command": lambda: subprocess.run(command, check=True, capture_output=True),
        "predict": lambda: fit.predict(x),
        "validate": fit.validate,
        "stability": fit.stability,
        "importance": fit.importance,
        "contrasts": fit.contrasts,
        "checks": fit.checks,
        "rest of report": lambda: fit.report(folder / "report.html"),
        "lasso": lambda: ss.select("y ~ .", frame, method="lasso"),
        "pls": lambda: ss.select("y ~ .", frame, method="pls"),
        "logistic": lambda: ss.select("I(y > 0) ~ .", frame, family="binomial"),
    }


def measure(frame: pd.DataFrame) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as scratch:
        work = tasks(frame, Path(scratch))
        cells = {name: seconds(task) for name, task in work.items()}
    cells["data"] = f"{frame.memory_usage(deep=True).sum() / 1e6:,.0f} MB"
    cells["select's memory"] = f"{peak_bytes(work['select']) / 1e6:,.0f} MB"
    return cells


if __name__ == "__main__":
    ss.select("y ~ .", simulate(30, 3, 1)[0], method="lasso")
    for number, name in enumerate(sys.argv[1:] or SHAPES):
        cells = measure(SHAPES[name]())
        if not number:
            print_header("shape", *cells)
        print_row([name, *cells.values()])
