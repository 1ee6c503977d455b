"""How long an exact search may run: by the clock, or by a count of its work, which every machine makes alike."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf
from time import monotonic


@dataclass
class Allowance:
    """`work` is in about the kernel's multiplications, of which it does two thousand million in a second."""

    seconds: float
    work: float = inf
    show: Callable[[float], None] = lambda seconds: None
    begun: float = field(default_factory=monotonic)

    @property
    def is_counted(self) -> bool:
        """Then one thread does it all, since several would reach the limit at different places."""
        return self.work < inf

    def spend(self, work: float) -> None:
        self.work -= work

    def remains(self) -> bool:
        elapsed = monotonic() - self.begun
        self.show(elapsed)
        return self.work > 0 and elapsed < self.seconds
