"""The one error that users see, and the phrases that its messages share."""

from collections.abc import Iterable
from difflib import SequenceMatcher, get_close_matches


class StatselectError(ValueError):
    """A problem with the input. The message says what to do next."""


class NoSuchMember(StatselectError, AttributeError):
    """A member that this result cannot have. As an AttributeError, it lets `hasattr` and notebooks' completion work."""


class StatselectWarning(UserWarning):
    """Some rows could not be scored, or lie outside the range that was fitted."""


def listing(names: Iterable[object], most: int = 8) -> str:
    """Join names as prose: "a, b and c", or "a, b and 5 more"."""
    words = [str(name) for name in names]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def lacking_extra(purpose: str, extra: str) -> StatselectError:
    return StatselectError(f'{purpose}, run: pip install "statselect[{extra}]"')


def nearest_name(name: object, known: Iterable[str]) -> str:
    """Return " Did you mean ...?" for the nearest of the user's own names, such as columns or files, or nothing."""
    by_folded = {option.casefold(): option for option in known}
    nearest = get_close_matches(str(name)[:200].casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def suggestion(name: object, known: Iterable[str]) -> str:
    """The same for our own words, where only a slip of typing counts: lag is near log, and means something else."""
    typed = _letters(str(name)[:200])
    return nearest_name(name, (option for option in known if _is_slip(typed, _letters(option))))


def _letters(word: str) -> str:
    return "".join(filter(str.isalnum, word.casefold()))


def _is_slip(typed: str, word: str) -> bool:
    if typed[:1] != word[:1] or list(filter(str.isdigit, typed)) != list(filter(str.isdigit, word)):
        return False
    shared = sum(block.size for block in SequenceMatcher(None, typed, word).get_matching_blocks())
    shorter, longer = sorted([len(typed), len(word)])
    if shorter < 5:
        # In a short word, one other letter makes another word. A swapped or a dropped one does not.
        return sorted(typed) == sorted(word) or 3 <= shared == len(typed) == len(word) - 1
    return longer - shared <= (1 if longer < 10 else 2)


def require_one_of(option: str, value: object, allowed: Iterable[str]) -> None:
    allowed = list(allowed)
    if not isinstance(value, str) or value not in allowed:
        raise StatselectError(
            f"{option} must be one of {', '.join(allowed)}; got {value!r}.{suggestion(value, allowed)}"
        )
