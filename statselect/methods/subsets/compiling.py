"""Loading the kernel. Only best subset pays for numba, and it says so the one time that it must compile."""

import sys
from functools import cache
from typing import Any

import numpy as np

from statselect.methods.subsets.stack import Stack, Subproblem


@cache
def compiled_kernel() -> Any:
    from numba.core import event

    from statselect.methods.subsets.kernel import search

    class Announcer(event.Listener):
        said = False

        def on_start(self, _: Any) -> None:
            if not self.said:
                self.said = True
                print("statselect is compiling its best subset search. This happens once.", file=sys.stderr)

        def on_end(self, _: Any) -> None:
            pass

    one, flags, counts = np.ones(1), np.zeros((1, 1), dtype=bool), np.zeros(1, dtype=np.intp)
    stack = Stack(Subproblem(flags[0], counts, counts + 1, flags, np.eye(1), one, 0.0, 1))
    with event.install_listener("numba:compile", Announcer()):
        search(stack.arrays, -1, flags, counts, one, 0, 0, counts, (flags, one, counts))
    return search
