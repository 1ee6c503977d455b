"""Cores, memory and progress bars. No result depends on anything here."""

import gc
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from time import monotonic
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_SECONDS_BEFORE_A_BAR = 1.0


@dataclass(frozen=True)
class _Allowance:
    cores: int = 1
    progress: bool = False


_allowance: ContextVar[_Allowance | None] = ContextVar("allowance", default=None)


def cores() -> int:
    return (_allowance.get() or _Allowance()).cores


def shows_progress() -> bool:
    return (_allowance.get() or _Allowance()).progress


def total_memory() -> int:
    """Bytes of memory in this machine; a common size where the system does not say."""
    if hasattr(os, "sysconf"):
        return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return 32 * 2**30


@contextmanager
def working(n_jobs: int | None, progress: bool | None) -> Iterator[None]:
    """Set the cores and the progress display for the work inside. Nested work never gets more than its parent."""
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    wanted = available if n_jobs is None else n_jobs if n_jobs > 0 else max(1, available + 1 + n_jobs)
    if progress is None:
        progress = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    outer = _allowance.get() or _Allowance(wanted, progress)
    token = _allowance.set(_Allowance(min(wanted, outer.cores), progress and outer.progress))
    try:
        with _ONE_BLAS_THREAD:
            yield
    finally:
        _allowance.reset(token)


@contextmanager
def collector_paused(wanted: bool) -> Iterator[None]:
    """Thousands of new objects that all survive set off full garbage collections, which cost more than making them."""
    pausing = wanted and gc.isenabled()
    if pausing:
        gc.disable()
    try:
        yield
    finally:
        if pausing:
            gc.enable()


class _OneBlasThread:
    """We divide the work ourselves. BLAS's own threads would compete with ours, and round by their number."""

    def __init__(self) -> None:
        self.lock, self.users, self.limit = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self.lock:
            if not self.users:
                self.limit.enter_context(_blas().limit(limits=1, user_api="blas"))
            self.users += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.users -= 1
            if not self.users:
                self.limit.close()


_ONE_BLAS_THREAD = _OneBlasThread()


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401 - it brings its own BLAS, which must be loaded to be found
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def in_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Map work that releases the interpreter lock."""
    if min(cores(), len(items)) < 2:
        return [function(item) for item in items]
    pool = ThreadPoolExecutor(cores())
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def progress_bar(description: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the amount done. The bar appears only if the work proves long."""
    begun, wanted = monotonic(), shows_progress()
    bars: list[Any] = []
    with ExitStack() as display:

        def report(done: float) -> None:
            if wanted and not bars and monotonic() - begun > _SECONDS_BEFORE_A_BAR:
                from rich.console import Console
                from rich.progress import Progress

                bars.append(display.enter_context(Progress(console=Console(stderr=True), transient=True)))
                bars[0].add_task(description, total=total)
            if bars:
                bars[0].update(bars[0].task_ids[0], completed=done)

        yield report
