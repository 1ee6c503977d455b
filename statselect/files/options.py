"""The choices that settle an ambiguous file. Each is a keyword and, with dashes, a flag."""

from dataclasses import dataclass, fields
from numbers import Integral

from statselect.errors import StatselectError, require_one_of

SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "pipe": "|", "space": " ", "tab": "\t", "\\t": "\t"}


@dataclass(frozen=True)
class ReadingOptions:
    sheet: str | int | None = None
    encoding: str = "utf-8-sig"
    sep: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    header_row: int | None = None
    skip_rows: int | None = None

    def __post_init__(self) -> None:
        try:
            "a".encode(self.encoding)
        except (LookupError, TypeError, ValueError):
            raise StatselectError(
                f"--encoding must be a text encoding such as utf-8, cp1252 or utf-16; got {self.encoding!r}."
            ) from None
        sep = self.separator
        if sep is not None and (len(sep) != 1 or not sep.isascii() or sep.isalnum() or sep in '"\r\n\0'):
            raise StatselectError(
                f"--sep must be one punctuation mark, or comma, semicolon, pipe, space or tab; got {self.sep!r}."
            )
        if self.decimal not in (None, ".", ","):
            raise StatselectError(f"--decimal must be '.' or ','; got {self.decimal!r}.")
        if self.date_order is not None:
            require_one_of("--date-order", self.date_order, ["dmy", "mdy", "ymd"])
        for flag, count, least in [("--header-row", self.header_row, 1), ("--skip-rows", self.skip_rows, 0)]:
            if count is not None and not (isinstance(count, Integral) and least <= count < 10**9):
                raise StatselectError(f"{flag} must be a whole number of rows, {least} or more; got {count!r}.")

    @property
    def separator(self) -> str | None:
        return None if self.sep is None else SEPARATOR_NAMES.get(str(self.sep), str(self.sep))

    def refuse(self, names: set[str], kind_of_file: str) -> None:
        """Raise if one of the named options is set, since ignoring it would hide a mistake."""
        for field in fields(self):
            if field.name in names and getattr(self, field.name) != field.default:
                raise StatselectError(f"--{field.name.replace('_', '-')} does not apply to {kind_of_file}. Remove it.")
