"""Compiling a function with numba on its first call, through a cache that may be damaged or out of reach."""

import math
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])


OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": {"reassoc", "contract", "arcp", "nsz"}, "error_model": "numpy"}
_CACHE_LINE = 64
# Several entry points may share a purpose.
_announced_purposes: set[str] = set()


def aligned(shape: tuple[int, ...], dtype: type = float, fill: int = 0) -> np.ndarray:
    """An array that begins on a line of the cache, since a load across two lines takes twice as long."""
    size = math.prod(shape)
    room: np.ndarray = np.full(size + _CACHE_LINE, fill, dtype=dtype)
    start = -room.ctypes.data % _CACHE_LINE // room.itemsize
    return room[start : start + size].reshape(shape)


def step(function: Function) -> Function:
    """Decorate a part of a kernel that allocates nothing, and so is spared the counting of references to arrays."""
    import numba

    options: dict[str, Any] = OPTIONS | {"_nrt": False, "forceinline": True}
    return cast(Function, numba.njit(**options)(function))


def compiled(purpose: str, **options: Any) -> Callable[[Function], Function]:
    """Decorate an entry point. The steps that it calls are in the same file, and are cached as part of it.

    `purpose` names it to whoever waits for the compiler, and `options` are numba's.
    """

    def decorate(function: Function) -> Function:
        dispatcher = None

        @wraps(function)
        def call(*arguments: Any) -> Any:
            nonlocal dispatcher
            if dispatcher is None:
                dispatcher = _announced(purpose, lambda: _load(function, arguments, options))
            return dispatcher(*arguments)

        return cast(Function, call)

    return decorate


def _load(function: Callable[..., Any], arguments: tuple, options: dict[str, Any]) -> Any:
    import numba

    signature = tuple(map(numba.typeof, arguments))
    # Unpickling a damaged file can raise anything. A fault in the function itself is raised by the last attempt.
    for afresh in (False, True):
        with suppress(Exception):
            dispatcher = numba.njit(cache=True, **options)(function)
            if afresh:
                # With nothing compiled yet, this only empties the cache's index.
                dispatcher.recompile()
            dispatcher.compile(signature)
            return dispatcher
    dispatcher = numba.njit(**options)(function)
    dispatcher.compile(signature)
    return dispatcher


def _announced(purpose: str, load: Callable[[], Any]) -> Any:
    from numba.core import event

    class Announcer(event.Listener):
        def on_start(self, _: Any) -> None:
            if purpose not in _announced_purposes:
                _announced_purposes.add(purpose)
                print(f"statselect is compiling its {purpose}. This happens once.", file=sys.stderr)

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        return load()
