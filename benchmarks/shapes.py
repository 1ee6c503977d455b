"""Every feature through every interface, on awkward shapes: python benchmarks/shapes.py [SHAPE ...] [--only WORD]"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import duration, peak_bytes, print_header, print_row, simulate

import statselect as ss
from statselect.sklearn import FormulaClassifier, FormulaSelector

Task = tuple[str, Callable[[], object]]


def with_factors(rows: int, columns: int, *levels: int, seed: int = 0) -> pd.DataFrame:
    frame = simulate(rows, columns, 3, 0.35, 2, seed=seed)[0]
    rng = np.random.default_rng(seed + 1)
    for count in levels:
        codes = rng.integers(count, size=rows)
        frame[f"g{count}"] = np.array([f"level {code}" for code in range(count)], dtype=object)[codes]
        frame["y"] += rng.standard_normal(count)[codes]
    return frame


def ames() -> pd.DataFrame:
    houses = ss.load_ames()
    return houses.assign(y=np.log(houses.pop("Sale_Price")))


SHAPES: dict[str, Callable[[], pd.DataFrame]] = {
    "30 rows": lambda: simulate(30, 8, 3)[0],
    "Ames": ames,
    "3,000 rows, 4 factors": lambda: with_factors(3000, 12, 2, 5, 12, 40),
    "50,000 by 50": lambda: simulate(50_000, 50, 10, 0.35, 2)[0],
    "5,000 by 500": lambda: simulate(5000, 500, 10, 0.35, 2)[0],
    "a million rows, text factors": lambda: with_factors(1_000_000, 10, 3, 8, 20),
    "20,000 columns": lambda: simulate(200, 20_000, 5, 0.35, 1)[0],
    "1,000 levels": lambda: with_factors(20_000, 10, 1000),
}


def of_a_selection(frame: pd.DataFrame, folder: Path) -> Iterator[Task]:
    """In this order the reports reuse the validation and the subsamples."""
    select = partial(ss.select, "y ~ .", frame)
    fit = cache(select)
    yield "select", select
    number = next(name for name in fit().variables if frame[name].dtype.kind in "fi")
    yield "predict", partial(fit().predict, frame)
    yield "predict_intervals", partial(fit().predict_intervals, frame)
    for member in ("validate", "stability", "inference", "importance", "contrasts", "checks", "anova", "influence"):
        yield member, getattr(fit(), member)
    yield "effect", partial(fit().effect, number)
    yield "sensitivity", partial(fit().sensitivity, number)
    yield "average", lambda: fit().average().predict(frame)
    yield "to_sql", partial(fit().to_sql, "rows")
    yield "save and load", lambda: (fit().save(folder / "model.json"), ss.load(folder / "model.json"))
    for name, suffix in {"rest of the report": "html", "Word report": "docx", "Excel report": "xlsx"}.items():
        yield name, partial(fit().report, folder / f"report.{suffix}")
    for method in ("lasso", "group_lasso", "pls"):
        yield method, partial(select, method=method)


def of_each_family(frame: pd.DataFrame, folder: Path) -> Iterator[Task]:
    """Each response follows y."""
    rng = np.random.default_rng(0)
    x = frame.drop(columns="y")
    mean = np.exp(0.7 * (frame["y"] - frame["y"].mean()) / frame["y"].std())
    counts = rng.poisson(2 * mean * rng.gamma(2, 1 / 2, len(x)))
    lifetime = rng.exponential(1 / mean)
    responses = {
        "binomial": ("y", {"y": rng.random(len(x)) < mean**2 / (1 + mean**2)}),
        "poisson": ("y", {"y": rng.poisson(mean)}),
        "negative_binomial": ("y", {"y": counts}),
        "gamma": ("y", {"y": rng.gamma(2, mean)}),
        "tweedie": ("y", {"y": rng.gamma(rng.poisson(mean))}),
        "cox": ("Surv(y, died)", {"y": np.minimum(lifetime, 2), "died": lifetime < 2}),
    }
    for family, (response, columns) in responses.items():
        fit = cache(partial(ss.select, f"{response} ~ .", x.assign(**columns), family=family))
        yield family, fit
        if family in ("binomial", "cox"):
            yield f"{family} report", lambda fit=fit: fit().report(folder / "report.html")
    events = x.assign(**responses["binomial"][1])
    yield "binomial group_lasso", partial(ss.select, "y ~ .", events, family="binomial", method="group_lasso")
    grouped = events.assign(site=np.arange(len(x)) % 25)
    yield (
        "binomial inference, groups",
        lambda: ss.select("y ~ .", grouped, family="binomial", groups="site").inference(),
    )
    yield "FormulaClassifier", lambda: FormulaClassifier().fit(x, events["y"]).predict_proba(x)
    yield "FormulaSelector", lambda: FormulaSelector().fit(x, frame["y"]).predict(x)


def of_the_command(frame: pd.DataFrame, folder: Path) -> Iterator[Task]:
    def command(*arguments: object) -> Callable[[], object]:
        line = [sys.executable, "-m", "statselect", *map(str, arguments)]
        return partial(subprocess.run, line, check=True, capture_output=True, cwd=folder)

    frame.to_parquet(folder / "data.parquet")
    yield "command: select", command("select", "data.parquet", "y ~ .", "--save", "saved.json")
    yield "command: predict", command("predict", "saved.json", "data.parquet", "-o", "scored.parquet")
    yield "command: export", command("export", "saved.json", "--sql", "ansi")


def tasks(frame: pd.DataFrame, folder: Path) -> Iterator[Task]:
    for some in (of_a_selection, of_each_family, of_the_command):
        yield from some(frame, folder)


def seconds(work: Callable[[], object]) -> str:
    begun = time.perf_counter()
    try:
        work()
    except ss.StatselectError as error:
        return f"refused: {str(error).splitlines()[0]}"
    return duration(time.perf_counter() - begun)


def measure(shape: str, only: str) -> None:
    frame = SHAPES[shape]()
    print_header(shape, "time")
    with tempfile.TemporaryDirectory() as folder:
        for name, work in tasks(frame, Path(folder)):
            if only in name:
                print_row([name, seconds(work)])
    memory = peak_bytes(partial(ss.select, "y ~ .", frame))
    print_row(
        ["select's memory", f"{memory / 1e6:,.0f} MB, beside {frame.memory_usage(deep=True).sum() / 1e6:,.0f} MB"]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", help="; ".join(SHAPES))
    parser.add_argument("--only", default="", help="time only the work whose name holds this")
    given = parser.parse_args()
    ss.select("y ~ .", simulate(30, 3, 1)[0], method="lasso")
    for each in given.shapes or SHAPES:
        measure(each, given.only)
