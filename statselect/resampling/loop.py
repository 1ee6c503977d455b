"""The one resampling loop. Each repetition depends only on its number, so no result depends on the workers."""

import sys
from collections.abc import Callable, Sequence
from time import monotonic
from typing import TypeVar

from statselect.runtime import cores, progress_bar, working

Result = TypeVar("Result")

# Starting workers costs about a second; using ones that are running, far less.
_WORTH_STARTING, _WORTH_SENDING = 3.0, 0.5
_BATCHES_PER_WORKER = 5
_workers_running = False


def repeat(function: Callable[[int], Result], numbers: Sequence[int], description: str) -> list[Result]:
    """Begin here, and hand the rest to joblib once it is clear that they will take long."""
    results: list[Result] = []
    with progress_bar(description, len(numbers)) as show:
        seconds: list[float] = []
        while len(results) < len(numbers) and not _worth_sharing(seconds, len(numbers) - len(results)):
            begun = monotonic()
            with working(None, progress=False):
                results.append(function(numbers[len(results)]))
            seconds.append(monotonic() - begun)
            show(len(results))
        if len(results) < len(numbers):
            _share(function, numbers[len(results) :], results, show)
    return results


def _worth_sharing(seconds: list[float], left: int) -> bool:
    if _joblib_backend_is_set():
        return True
    # The first repetition may pay for imports and shared factors, so the faster of the last two is the guide.
    typical = min(seconds[-2:]) if len(seconds) > 1 else 0.0
    return cores() > 1 and left > 1 and typical * left > (_WORTH_SENDING if _workers_running else _WORTH_STARTING)


def _joblib_backend_is_set() -> bool:
    """Whether the caller has asked for a cluster, with joblib.parallel_config("dask")."""
    if "joblib" not in sys.modules or cores() < 2:
        return False
    return type(sys.modules["joblib"].parallel.get_active_backend()[0]).__name__ == "DaskDistributedBackend"


def _share(
    function: Callable[[int], Result], numbers: Sequence[int], results: list[Result], show: Callable[[float], None]
) -> None:
    from joblib import Parallel, delayed, effective_n_jobs

    global _workers_running
    on_cluster = _joblib_backend_is_set()
    workers = max(1, effective_n_jobs(-1)) if on_cluster else cores()
    size = -(-len(numbers) // (workers * _BATCHES_PER_WORKER))
    batches = (delayed(_batch)(function, numbers[start : start + size]) for start in range(0, len(numbers), size))
    for batch in Parallel(workers, return_as="generator", batch_size=1, mmap_mode="c")(batches):
        results.extend(batch)
        show(len(results))
    _workers_running = _workers_running or not on_cluster


def _batch(function: Callable[[int], Result], numbers: Sequence[int]) -> list[Result]:
    with working(1, progress=False):
        return [function(number) for number in numbers]
