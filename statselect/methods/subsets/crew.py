"""Running the kernel on every core. It returns often, to report models, share work and notice the time or Ctrl-C."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from statselect.methods.subsets.allowance import Allowance
from statselect.methods.subsets.incumbents import Incumbents
from statselect.methods.subsets.stack import Stack, Subproblem
from statselect.runtime import cores

# In about the kernel's multiplications. The first turn settles most problems before a thread is worth starting.
_FIRST_TURN = 1_000_000
_TURN = 30_000_000
# What returning to Python costs, in the same units.
_PER_TURN = 100_000


class Crew:
    def __init__(self, subproblem: Subproblem, incumbents: Incumbents, allowance: Allowance) -> None:
        self.subproblem = subproblem
        self.incumbents = incumbents
        self.allowance = allowance
        self.needs = np.pad(subproblem.needs, (0, 1))
        self.depth = self.needs.sum(axis=1)
        self.stacks = [Stack(subproblem)]
        self.idle: list[Stack] = []
        # The number of idle threads, which the kernel reads as it runs.
        self.hungry = np.zeros(1, dtype=np.intp)
        self.changed = threading.Condition()
        self.stopping = False

    def run(self) -> list[Stack]:
        """Return the stacks that are unfinished, if the allowance ran out."""
        (first,) = self.stacks
        first.begin(self.subproblem, len(self.incumbents.limits) - 1)
        while first.level >= 0 and self._turn(first, _FIRST_TURN):
            pass
        if self.allowance.is_counted:
            while first.level >= 0 and self.allowance.remains():
                self._turn(first, int(min(_TURN, self.allowance.work)) + 1)
        elif first.level >= 0:
            self.stacks += [Stack(self.subproblem) for _ in range(cores() - 1)]
            with ThreadPoolExecutor(len(self.stacks)) as pool:
                helpers = [pool.submit(self._work, stack, lambda: True) for stack in self.stacks[1:]]
                self._work(first, self.allowance.remains)
                for helper in helpers:
                    helper.result()
        return [stack for stack in self.stacks if stack.level >= 0]

    def _work(self, stack: Stack, in_time: Callable[[], bool]) -> None:
        try:
            while not self.stopping and in_time():
                if stack.level >= 0:
                    self._turn(stack, _TURN)
                with self.changed:
                    self._trade(stack)
        finally:
            with self.changed:
                self.stopping = True
                self.changed.notify_all()

    def _trade(self, stack: Stack) -> None:
        """Give work to an idle thread, or wait to be given some."""
        if stack.level < 0 and stack not in self.idle:
            self.idle.append(stack)
        elif stack.level >= 0 and self.idle and stack.give(self.idle[-1]):
            self.idle.pop()
            self.changed.notify_all()
        self.hungry[0] = len(self.idle)
        self.stopping = self.stopping or len(self.idle) == len(self.stacks)
        if stack.level < 0 and not self.stopping:
            self.changed.wait(0.1)

    def _turn(self, stack: Stack, budget: int) -> int:
        """Search for a while, and return how many models were found.

        Under a criterion each one tightens all limits, and the more so the fewer are wanted.
        """
        subproblem = self.subproblem
        incumbents = self.incumbents
        # Only a search that gets this far pays for importing numba.
        from statselect.methods.subsets.kernel import search

        room = max(2, incumbents.count // 16) if incumbents.criterion else 16
        inside = np.empty((room, len(self.depth)), dtype=bool)
        rss = np.empty(room)
        df = np.empty(room, dtype=np.intp)
        most_terms = incumbents.candidates.max_terms
        stack.level, count, spent = search(
            stack.arrays, stack.level, self.needs, self.depth, incumbents.limits, most_terms, budget, self.hungry,
            (inside, rss, df),
        )  # fmt: skip
        self.allowance.spend(spent + _PER_TURN)
        if count:
            models = np.tile(subproblem.fixed, (count, 1))
            models[:, subproblem.terms] = inside[:count, :-1]
            incumbents.offer(models, rss[:count].tolist(), df[:count].tolist())
        return count == room
