"""Simulated data, timing, peak memory and tables, for every benchmark."""

import statistics
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).parent.parent / "tests"))

from support import simulate

__all__ = ["USUAL", "WIDE", "duration", "peak_bytes", "print_header", "print_row", "simulate", "timed"]

# Arguments of `simulate`: rows, columns, true terms, their correlation and the noise.
USUAL = (5000, 50, 10, 0.35, 2)
WIDE = (200, 5000, 10, 0.35, 1)


def timed(work: Callable[[], Any], warm: bool = True) -> tuple[float, Any]:
    """The median of up to 15 runs, as many as fit in two seconds, and the result. Work over 5 s is run once."""
    seconds: list[float] = []
    while len(seconds) < 15 + warm and sum(seconds[warm:]) < 2 and sum(seconds[:1]) < 5:
        begun = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - begun)
    return statistics.median(seconds[warm:] or seconds), result


def peak_bytes(work: Callable[[], Any]) -> int:
    """The most that Python and NumPy hold at once in this process, beyond what they held before."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def print_header(*names: str) -> None:
    print()
    print_row(names)
    print("|" + "---|" * len(names))


def print_row(cells: Iterable[object]) -> None:
    """A tuple stands for the arguments of `simulate`."""
    texts = (_described(*cell) if isinstance(cell, tuple) else str(cell) for cell in cells)
    print("| " + " | ".join(texts) + " |", flush=True)


def _described(rows: int, columns: int, true: int, rho: float, sigma: float) -> str:
    return f"{rows:,} by {columns:,}, {true} true, ρ {rho}, σ {sigma}"
