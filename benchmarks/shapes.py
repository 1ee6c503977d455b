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


def with_factors(rows: int, columns: int, *levels: int) -> pd.DataFrame:
    frame, rng = simulate(rows, columns, 3, 0.35, 2)[0], np.random.default_rng(1)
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


def measure(frame: pd.DataFrame, folder: Path) -> list[str]:
    frame.to_parquet(folder / "data.parquet")
    command = [Path(sys.executable).with_name("statselect"), "select", folder / "data.parquet", "y ~ ."]
    fit, x = ss.select("y ~ .", frame), frame.drop(columns="y")
    timings = [
        lambda: ss.select("y ~ .", frame),
        lambda: FormulaSelector().fit(x, frame["y"]),
        lambda: subprocess.run(command, check=True, capture_output=True),
        lambda: fit.predict(x),
        fit.validate,
        fit.stability,
        lambda: fit.report(folder / "report.html"),
        lambda: ss.select("y ~ .", frame, method="lasso"),
        lambda: ss.select("y ~ .", frame, method="pls"),
        lambda: ss.select("I(y > 0) ~ .", frame, family="binomial"),
    ]
    design = 8 * len(frame) * (len(fit.coefficient_path.columns))
    return [*map(seconds, timings), f"{design / 1e6:,.0f} MB", f"{peak_bytes(timings[0]) / 1e6:,.0f} MB"]


if __name__ == "__main__":
    ss.select("y ~ .", simulate(30, 3, 1)[0], method="lasso")
    work = [
        "select",
        "estimator",
        "command",
        "predict",
        "validate",
        "stability",
        "rest of report",
        "lasso",
        "pls",
        "logistic",
    ]
    print_header("shape", *work, "design", "select's memory")
    for name in sys.argv[1:] or SHAPES:
        with tempfile.TemporaryDirectory() as scratch:
            print_row([name, *measure(SHAPES[name](), Path(scratch))])
