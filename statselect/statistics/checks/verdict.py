"""What a check returns."""

from typing import NamedTuple


class Verdict(NamedTuple):
    passed: bool
    message: str


def passed(message: str) -> Verdict:
    return Verdict(True, message)


def failed(message: str) -> Verdict:
    return Verdict(False, message)
