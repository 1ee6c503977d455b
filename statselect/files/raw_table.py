"""A table as a reader hands it on: rows and names are settled, and the text is not yet understood."""

from dataclasses import dataclass

import pandas as pd

ROW_LABELS = ""


@dataclass(frozen=True)
class RawTable:
    frame: pd.DataFrame  # Empty cells are NaN. A first column called ROW_LABELS labels the rows.
    separator: str | None = None
    decimal: str | None = None  # The mark that the user gave, or that the first rows prove.
    gap_markers: frozenset[str] = frozenset()  # Words such as NA that the reader met among numbers.


def name_columns(frame: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Name the columns, which are labelled by position. An unnamed one goes if empty, and labels the rows if first."""
    named: dict[int, str] = {}
    for at in frame.columns:
        name = names[at] if at < len(names) else ""
        # "Unnamed: 0" is what pandas calls row labels that it has read and written again.
        if name and (named or name != "Unnamed: 0"):
            named[at] = name
        elif frame[at].notna().any():
            named[at] = unused_name(f"column_{at + 1}", names) if named else ROW_LABELS
    kept = frame if len(named) == frame.shape[1] else frame[list(named)].copy()
    kept.columns = list(named.values())
    return kept


def unused_name(name: str, taken: list[str]) -> str:
    """Return `name`, or else the first of name_2, name_3, ... that is free."""
    candidate = name
    number = 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate
