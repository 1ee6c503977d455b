"""A row of totals under the data, which would pass for one very influential observation."""

import re

import numpy as np
import pandas as pd

from statselect.errors import StatselectError

_LABEL = re.compile(r"((grand|sub)[- ]?)?(totals?|totale|totaal|sum|summe|somme|suma|gesamt)\b.*", re.IGNORECASE)


def refuse_totals(frame: pd.DataFrame) -> None:
    """Raise if the last row adds up the others. A label alone is not enough: Total is also a company."""
    if len(frame) < 3:
        return
    last = frame.iloc[-1].tolist()
    words = [cell for cell in last if isinstance(cell, str)]
    label = next(filter(_LABEL.fullmatch, words), None)
    filled = [at for at, dtype in enumerate(frame.dtypes) if dtype.kind in "iuf" and pd.notna(last[at])]
    if label:
        # Some columns may hold means, and the sums may be of values before rounding.
        is_totals = any(_ends_in_its_sum(frame.iloc[:, at], tolerance=0.01) for at in filled)
    else:
        all_sums = (_ends_in_its_sum(frame.iloc[:, at], tolerance=1e-9) for at in filled)
        is_totals = not words and len(frame) > 5 and len(filled) > 1 and all(all_sums)
    if is_totals:
        raise StatselectError(
            f"The last row ({label or last[filled[0]]!r}) holds the totals of the rows above it. "
            "Delete it from the file, or move it up if it is an observation."
        )


def _ends_in_its_sum(column: pd.Series, tolerance: float) -> bool:
    values = column.to_numpy(dtype=float)
    with np.errstate(all="ignore"):
        return bool(0 < abs(values[-1]) < np.inf and abs(np.nansum(values[:-1]) / values[-1] - 1) <= tolerance)
