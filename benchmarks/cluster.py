"""Up to 20 million rows by 50 columns on two workers of 1 GB: python benchmarks/cluster.py [FOLDER]

It writes 8 GB of Parquet files in a temporary folder, inside FOLDER if one is given.
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client
from measuring import duration, print_header, print_row

import statselect as ss

ROWS_PER_FILE, FILES = 200_000, 100


def write(folder: str, number: int) -> str:
    rng, path = np.random.default_rng(number), str(Path(folder, f"{number:03}.parquet"))
    frame = pd.DataFrame(rng.standard_normal((ROWS_PER_FILE, 50))).add_prefix("x")
    frame["y"] = frame.iloc[:, ::5].sum(axis=1) + 2 * rng.standard_normal(ROWS_PER_FILE)
    frame.to_parquet(path, compression=None, use_dictionary=False)
    return path


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=next(iter(sys.argv[1:]), None)) as folder:
        files = [write(folder, number) for number in range(FILES)]
        with Client(
            n_workers=2, threads_per_worker=1, memory_limit="1GB", host="127.0.0.1", dashboard_address=None
        ) as client:
            ss.select("y ~ .", dd.read_parquet(files[:2]))
            print_header("rows", "search", "per million rows", "10-fold validation", "terms", "a worker's peak")
            for count in (FILES // 4, FILES // 2, FILES):
                begun = time.perf_counter()
                fit = ss.select("y ~ .", dd.read_parquet(files[:count]))
                searched = time.perf_counter()
                fit.validate()
                seconds = searched - begun, (searched - begun) / fit.n_rows * 1e6, time.perf_counter() - searched
                peak = max(client.run(peak_megabytes).values())
                print_row([f"{fit.n_rows:,}", *map(duration, seconds), len(fit.terms), f"{peak:.0f} MB"])
