"""Up to 20 million rows by 50 columns on two workers of 1 GB: python benchmarks/cluster.py [FOLDER] [--only logistic]

It writes 8 GB of Parquet files in a temporary folder, inside FOLDER if one is given.
"""

import argparse
import resource
import sys
import tempfile
import time
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, SchedulerPlugin
from measuring import duration, print_header, print_row

import statselect as ss

ROWS_PER_FILE = 200_000
FILES = 100


class PassCounter(SchedulerPlugin):
    """Each graph that the scheduler is given reads the files once."""

    count = 0

    def update_graph(self, *_: object, **__: object) -> None:
        self.count += 1


def write(folder: str, number: int) -> str:
    rng = np.random.default_rng(number)
    path = str(Path(folder, f"{number:03}.parquet"))
    frame = pd.DataFrame(rng.standard_normal((ROWS_PER_FILE, 50))).add_prefix("x")
    frame["y"] = frame.iloc[:, ::5].sum(axis=1) + 2 * rng.standard_normal(ROWS_PER_FILE)
    frame.to_parquet(path, compression=None, use_dictionary=False)
    return path


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def least_squares(client: Client, files: list[str]) -> None:
    print_header("rows", "search", "per million rows", "10-fold validation", "terms", "a worker's peak")
    for count in (len(files) // 4, len(files) // 2, len(files)):
        begun = time.perf_counter()
        fit = ss.select("y ~ .", dd.read_parquet(files[:count]))
        search = time.perf_counter() - begun
        fit.validate()
        validation = time.perf_counter() - begun - search
        seconds = map(duration, [search, search / fit.n_rows * 1e6, validation])
        print_row([f"{fit.n_rows:,}", *seconds, len(fit.terms), worker_peak(client)])


def logistic(client: Client, files: list[str]) -> None:
    print_header("rows", "logistic search", "per million rows", "passes", "terms", "a worker's peak")
    frame = dd.read_parquet(files)
    passes = PassCounter()
    client.register_plugin(passes, name="passes")
    begun = time.perf_counter()
    fit = ss.select("I(y > 0) ~ .", frame, family="binomial", method="mixed")
    search = time.perf_counter() - begun
    count = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.plugins["passes"].count)
    seconds = map(duration, [search, search / fit.n_rows * 1e6])
    print_row([f"{fit.n_rows:,}", *seconds, count, len(fit.terms), worker_peak(client)])


def worker_peak(client: Client) -> str:
    return f"{max(client.run(peak_megabytes).values()):.0f} MB"


if __name__ == "__main__":
    searches = {each.__name__: each for each in (least_squares, logistic)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", help="where to put the temporary files")
    parser.add_argument("--only", choices=searches)
    parser.add_argument("--files", type=int, default=FILES, help=f"of {ROWS_PER_FILE:,} rows each")
    arguments = parser.parse_args()
    cluster = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "1GB"}
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        files = [write(folder, number) for number in range(arguments.files)]
        with Client(**cluster, host="127.0.0.1", dashboard_address=None) as client:
            ss.select("y ~ .", dd.read_parquet(files[:2]))
            for search in [searches[arguments.only]] if arguments.only else searches.values():
                search(client, files)
