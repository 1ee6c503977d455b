"""Running the kernel on every core. It returns often, to report models, share work and notice the time or Ctrl-C."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from statselect.methods.subsets.incumbents import Incumbents
from statselect.methods.subsets.stack import Stack, Subproblem
from statselect.runtime import cores

# In about the kernel's multiplications. The first turn settles most problems before a thread is worth starting.
_FIRST_TURN, _TURN = 1_000_000, 30_000_000


class Crew:
    def __init__(
        self, kernel: Any, subproblem: Subproblem, incumbents: Incumbents, in_time: Callable[[], bool]
    ) -> None:
        self.kernel, self.subproblem, self.incumbents, self.in_time = kernel, subproblem, incumbents, in_time
        self.needs = np.pad(subproblem.needs, (0, 1))
        self.depth, self.stacks = self.needs.sum(axis=1), [Stack(subproblem)]
        self.idle: list[Stack] = []
        self.hungry, self.changed, self.stopping = np.zeros(1, dtype=np.intp), threading.Condition(), False

    def run(self) -> list[Stack]:
        """Return the stacks that are unfinished, if time ran out."""
        (first,) = self.stacks
        first.begin(self.subproblem, len(self.incumbents.limits) - 1)
        while first.level >= 0 and self._turn(first, _FIRST_TURN):
            pass
        if first.level >= 0:
            self.stacks += [Stack(self.subproblem) for _ in range(cores() - 1)]
            with ThreadPoolExecutor(len(self.stacks)) as pool:
                helpers = [pool.submit(self._work, stack, lambda: True) for stack in self.stacks[1:]]
                self._work(first, self.in_time)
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
        """Search for a while, and return how many models were found. Under a criterion each one tightens all limits."""
        subproblem, incumbents = self.subproblem, self.incumbents
        room = 2 if incumbents.criterion else 16
        inside, rss, df = np.empty((room, len(self.depth)), dtype=bool), np.empty(room), np.empty(room, dtype=np.intp)
        most_terms = incumbents.candidates.max_terms
        stack.level, count = self.kernel(
            stack.arrays, stack.level, self.needs, self.depth, incumbents.limits, most_terms, budget, self.hungry,
            (inside, rss, df),
        )  # fmt: skip
        if count:
            models = np.tile(subproblem.fixed, (count, 1))
            models[:, subproblem.terms] = inside[:count, :-1]
            incumbents.offer(models, rss[:count].tolist(), df[:count].tolist())
        return count == room
