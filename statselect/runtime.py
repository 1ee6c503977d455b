"""Cores, memory and progress bars. No result depends on anything here."""

import gc
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from time import monotonic
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_SECONDS_BEFORE_A_BAR = 1.0
_SECONDS_BEFORE_A_LINE = 15.0
_MOST_SECONDS_BETWEEN_LINES = 300.0
# Where a container shows its memory limit, under versions 2 and 1 of Linux's control groups.
_MEMORY_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


@dataclass
class _Status:
    """What the work is at, shared by everything inside one call."""

    draws_bars: bool
    has_bar: bool = False
    step: str = ""


@dataclass(frozen=True)
class _Allowance:
    cores: int = 1
    status: _Status | None = None  # None is silence.


_allowance: ContextVar[_Allowance | None] = ContextVar("allowance", default=None)


def cores() -> int:
    return (_allowance.get() or _Allowance()).cores


@cache
def available_cores() -> int:
    """The cores that this process may use, within a container's quota."""
    from joblib import cpu_count

    return cpu_count()


@cache
def total_memory() -> int:
    """Bytes of memory in this machine, or the container's limit if that is less."""
    import psutil

    limits = [psutil.virtual_memory().total]
    for path in _MEMORY_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(path.read_text()))
    return min(limits)


@contextmanager
def working(n_jobs: int | None, progress: bool | None) -> Iterator[None]:
    """Set the cores and the progress display for the work inside. Nested work never gets more than its parent."""
    available = 1 if n_jobs == 1 else available_cores()
    wanted = available if n_jobs is None else n_jobs if n_jobs > 0 else max(1, available + 1 + n_jobs)
    silent = progress is not None and not progress
    outer = _allowance.get()
    with ExitStack() as stack:
        if outer is None:
            outer = _Allowance(wanted, None if silent else stack.enter_context(_signs_of_life()))
        token = _allowance.set(_Allowance(min(wanted, outer.cores), None if silent else outer.status))
        stack.callback(_allowance.reset, token)
        stack.enter_context(_ONE_BLAS_THREAD)
        yield


@contextmanager
def _signs_of_life() -> Iterator[_Status]:
    """Print a plain line, ever more rarely, while long work shows no bar. A log file cannot show one."""
    status = _Status(draws_bars="ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty()))
    finished = threading.Event()

    def watch() -> None:
        begun = monotonic()
        pause = _SECONDS_BEFORE_A_LINE
        while not finished.wait(pause):
            if sys.stderr and not status.has_bar:
                line = f"statselect: still working after {monotonic() - begun:.0f} s. {status.step}"
                print(line.strip(), file=sys.stderr, flush=True)
            pause = min(2 * pause, _MOST_SECONDS_BETWEEN_LINES)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield status
    finally:
        finished.set()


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
        self.lock = threading.Lock()
        self.users = 0
        self.limit = ExitStack()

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
    begun = monotonic()
    status = (_allowance.get() or _Allowance()).status or _Status(draws_bars=False)
    bars: list[Any] = []
    with ExitStack() as display:
        display.callback(setattr, status, "step", status.step)

        def report(done: float) -> None:
            status.step = f"{description}: {done / (total or 1):.0%}."
            if status.draws_bars and not status.has_bar and monotonic() - begun > _SECONDS_BEFORE_A_BAR:
                from rich.console import Console
                from rich.progress import Progress

                status.has_bar = True
                display.callback(setattr, status, "has_bar", False)
                bars.append(display.enter_context(Progress(console=Console(stderr=True), transient=True)))
                bars[0].add_task(description, total=total)
            if bars:
                bars[0].update(bars[0].task_ids[0], completed=done)

        yield report
