"""The one error that users see, and the phrases that its messages share."""

from collections.abc import Iterable
from difflib import get_close_matches


class StatselectError(ValueError):
    """A problem with the input. The message says what to do next."""


class StatselectWarning(UserWarning):
    """Some rows could not be scored."""


def listing(names: Iterable[object], most: int = 8) -> str:
    """Join names as prose: "a, b and c", or "a, b and 5 more"."""
    words = [str(name) for name in names]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def suggestion(name: object, known: Iterable[str]) -> str:
    """Return " Did you mean ...?" for the nearest known name, or nothing."""
    by_folded = {option.casefold(): option for option in known}
    nearest = get_close_matches(str(name)[:200].casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def require_one_of(option: str, value: object, allowed: Iterable[str]) -> None:
    allowed = list(allowed)
    if not isinstance(value, str) or value not in allowed:
        raise StatselectError(
            f"{option} must be one of {', '.join(allowed)}; got {value!r}.{suggestion(value, allowed)}"
        )
