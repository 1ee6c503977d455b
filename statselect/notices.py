"""What was done to the data, and what deserves attention."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Notice:
    """One sentence. `serious` marks what could change a reader's conclusions."""

    kind: str
    text: str
    serious: bool = False

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return repr(self.text)
