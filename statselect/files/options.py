"""The choices that settle an ambiguous file. Each is a keyword and, with dashes, a flag."""

from dataclasses import dataclass, field, fields
from numbers import Integral
from typing import Any

from statselect.errors import StatselectError, require_one_of

PARQUET_EXTENSIONS = (".parquet", ".pq", ".parq")
# The entry of a frame's `attrs` with the lines of Python that read it, for a report to show.
SOURCE_LINES = "statselect_source"
SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "pipe": "|", "space": " ", "tab": "\t", "\\t": "\t"}


def _option(default: Any, help_: str) -> Any:
    return field(default=default, metadata={"help": help_})


@dataclass(frozen=True)
class ReadingOptions:
    sheet: str | int | None = _option(None, "A workbook's sheet, by name or by position from 1.")
    encoding: str = _option("utf-8-sig", "The encoding of a file that is not UTF-8.")
    sep: str | None = _option(None, "The character between cells.")
    decimal: str | None = _option(None, "The decimal mark.")
    date_order: str | None = _option(None, "dmy, mdy or ymd.")
    header_row: int | None = _option(None, "The line that holds the column names, from 1.")
    skip_rows: int | None = _option(None, "Rows under the header to leave out, such as units.")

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

    @classmethod
    def checked(cls, **given: Any) -> "ReadingOptions":
        for name in given:
            require_one_of("A reading option", name, [option.name for option in fields(cls)])
        return cls(**given)

    @property
    def separator(self) -> str | None:
        return None if self.sep is None else SEPARATOR_NAMES.get(str(self.sep), str(self.sep))

    def refuse(self, names: set[str], kind_of_file: str) -> None:
        """Raise if one of the named options is set, since ignoring it would hide a mistake."""
        for option in fields(self):
            if option.name in names and getattr(self, option.name) != option.default:
                raise StatselectError(f"--{option.name.replace('_', '-')} does not apply to {kind_of_file}. Remove it.")
