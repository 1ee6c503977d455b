"""Rows of totals or subtotals among the data, which would pass for very influential observations."""

import re
from itertools import pairwise

import numpy as np
import pandas as pd

from statselect.errors import StatselectError

_WORD = r"((grand|sub|sous|zwischen)[- ]?)?(totals?|totale|totaal|sum|summe|somme|suma|gesamt|ergebnis)"
_is_label = re.compile(rf"\W*{_WORD}\b.*|.*\b{_WORD}\W*", re.IGNORECASE).fullmatch
# A file with subtotals has some in its first rows.
_ROWS_SEARCHED = 5000
# Under a label, the sums may be of values before rounding. Without one, only exact sums are evidence.
_ROUNDED = 0.01
_EXACT = 1e-9


def refuse_totals(frame: pd.DataFrame) -> None:
    """Raise if some rows add up others. A label alone is not enough: Total is also a company."""
    if len(frame) < 3:
        return
    kinds = np.array([dtype.kind for dtype in frame.dtypes])
    numeric = np.flatnonzero(np.isin(kinds, list("iuf")))
    texts = np.flatnonzero(kinds == "O")
    if _ends_in_totals(frame, numeric):
        words = [cell for cell in frame.iloc[-1].tolist() if pd.notna(cell)]
        label = next((cell for cell in words if isinstance(cell, str) and _is_label(cell)), words[0])
        raise StatselectError(
            f"The last row ({label!r}) holds the totals of the rows above it. Delete it from the file."
        )
    head = frame.iloc[:_ROWS_SEARCHED]
    for at in texts:
        column = head.iloc[:, at]
        labelled = column.isin([text for text in column.dropna().unique() if _is_label(str(text))])
        for marked, has_label in ((labelled, True), (column.isna(), False)):
            rows = np.flatnonzero(marked)
            if not 0 < len(rows) <= len(head) / 2:
                continue
            if _are_subtotals(head.iloc[:, numeric].to_numpy(dtype=float), rows, has_label):
                label = repr(column.iloc[rows[0]]) if has_label else f"with no {column.name}"
                raise StatselectError(
                    f"Row {rows[0] + 1} of the data ({label}) holds the totals of the rows beside it. "
                    "Delete the rows of totals and subtotals from the file."
                )


def _ends_in_totals(frame: pd.DataFrame, numeric: np.ndarray) -> bool:
    last = frame.iloc[-1].tolist()
    words = [cell for cell in last if isinstance(cell, str)]
    filled = [at for at in numeric if pd.notna(last[at])]
    if any(map(_is_label, words)):
        # Some columns may hold means.
        return any(_ends_in_its_sum(frame.iloc[:, at], _ROUNDED) for at in filled)
    all_sums = (_ends_in_its_sum(frame.iloc[:, at], _EXACT) for at in filled)
    return not words and len(frame) > 5 and len(filled) > 1 and all(all_sums)


def _ends_in_its_sum(column: pd.Series, tolerance: float) -> bool:
    values = column.to_numpy(dtype=float)
    return bool(_agree(np.nansum(values[:-1]), values[-1], tolerance))


def _are_subtotals(values: np.ndarray, rows: np.ndarray, has_label: bool) -> bool:
    """Whether most of these rows add up the run of rows above them, or else the run below."""
    edges = np.concatenate([[-1], rows, [len(values)]])
    runs = [values[start + 1 : stop] for start, stop in pairwise(edges)]
    # A lone row must match exactly, since among many columns one would come near by chance.
    tolerance = _ROUNDED if has_label and len(rows) > 1 else _EXACT
    for beside in (runs[:-1], runs[1:]):
        agree = _agree(np.array([np.nansum(run, axis=0) for run in beside]), values[rows], tolerance)
        if not has_label:
            agree &= (agree | np.isnan(values[rows])).all(axis=1, keepdims=True)
        # One value that is repeated, or stands among zeros, is no evidence of adding.
        telling = np.array([(np.abs(run) > 0).sum(axis=0) > 1 for run in beside])
        matches = (agree & telling).sum(axis=0).max(initial=0)
        if matches >= (1 if has_label else 2) and 3 * matches >= 2 * sum(len(run) > 1 for run in beside):
            return True
    return False


def _agree(sums: np.ndarray, totals: np.ndarray, tolerance: float) -> np.ndarray:
    with np.errstate(all="ignore"):
        return np.abs(sums / totals - 1) <= tolerance
