"""The one resampling loop. Each repetition depends only on its number, so no result depends on the workers."""

import pickle
import sys
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from math import inf
from time import monotonic
from typing import TypeVar

from statselect.runtime import cores, progress_bar, working

Result = TypeVar("Result")

# Starting workers costs about a second; using ones that are running, far less.
_WORTH_STARTING = 3.0
_WORTH_SENDING = 0.5
# Every batch carries the data, so it must hold this many times more work than pickling that takes.
_WORK_PER_PICKLE = 10
_MOST_BATCHES_PER_WORKER = 5
_workers_running = False


def repeat(
    function: Callable[[int], Result], numbers: Sequence[int], description: str, here: bool = False
) -> list[Result]:
    """Begin here, and hand the rest to joblib once they prove slow, unless they must stay `here`."""
    results: list[Result] = []
    seconds: list[float] = []
    pickling = cache(lambda: _seconds_to_pickle(function))
    with progress_bar(description, len(numbers)) as show:
        for done, number in enumerate(numbers):
            if not here and (batches := _batches_per_worker(seconds, len(numbers) - done, pickling)):
                _share(function, numbers[done:], batches, results, show)
                break
            begun = monotonic()
            with working(None, progress=False):
                results.append(function(number))
            seconds.append(monotonic() - begun)
            show(len(results))
    return results


def _batches_per_worker(seconds: list[float], left: int, pickling: Callable[[], float]) -> int:
    """0 while the work is better done here."""
    if _joblib_backend_is_set():
        return _MOST_BATCHES_PER_WORKER
    # The first repetition may pay for imports and shared factors, so the faster of the last two is the guide.
    remaining = left * min(seconds[-2:]) if len(seconds) > 1 else 0.0
    if cores() < 2 or left < 2 or remaining <= (_WORTH_SENDING if _workers_running else _WORTH_STARTING):
        return 0
    share = remaining / min(cores(), left)
    return int(min(share / (_WORK_PER_PICKLE * pickling() + 1e-9), _MOST_BATCHES_PER_WORKER))


def _seconds_to_pickle(function: Callable[[int], Result]) -> float:
    """Infinite if it cannot be sent at all, as when a user's function holds a connection."""
    import cloudpickle

    begun = monotonic()
    try:
        cloudpickle.dumps(function, protocol=5, buffer_callback=lambda _: None)
    except (pickle.PicklingError, TypeError):
        return inf
    return monotonic() - begun


def _joblib_backend_is_set() -> bool:
    """Whether the caller has asked for a cluster, with joblib.parallel_config("dask")."""
    if "joblib" not in sys.modules or cores() < 2:
        return False
    return type(sys.modules["joblib"].parallel.get_active_backend()[0]).__name__ == "DaskDistributedBackend"


def _share(
    function: Callable[[int], Result],
    numbers: Sequence[int],
    batches_per_worker: int,
    results: list[Result],
    show: Callable[[float], None],
) -> None:
    from joblib import Parallel, delayed, effective_n_jobs

    global _workers_running
    on_cluster = _joblib_backend_is_set()
    workers = max(1, effective_n_jobs(-1)) if on_cluster else cores()
    size = -(-len(numbers) // (workers * batches_per_worker))
    batches = (delayed(_batch)(function, numbers[start : start + size]) for start in range(0, len(numbers), size))
    with warnings.catch_warnings():
        # joblib replaces a worker whose memory has grown. No work is lost; a crash would raise an error.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        for batch in Parallel(workers, return_as="generator", batch_size=1, mmap_mode="c")(batches):
            results.extend(batch)
            show(len(results))
    _workers_running = _workers_running or not on_cluster


def _batch(function: Callable[[int], Result], numbers: Sequence[int]) -> list[Result]:
    with working(1, progress=False):
        return [function(number) for number in numbers]
