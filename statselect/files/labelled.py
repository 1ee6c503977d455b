"""Stata, SAS and SPSS files, whose numbers come with value labels and display formats that say what they mean."""

import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

_READERS = {
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
}
# pyreadstat converts only the commonest formats of dates. The rest count from 1960, in so many microseconds.
_COUNTS_FROM_1960 = {
    1e3: r"%-?t[cC].*",
    1e6: r"(DATETIME|DATEAMPM|MDYAMPM|NLDATM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|[BEI]S?8601D[NTXZ])[\d.]*",
    86_400e6: r"%-?t?d.*|(DATE|NLDATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MONYY|YYMON|JULIAN"
    r"|WEEKDAT[EX]|WORDDAT[EX]|[BEI]S?8601DA)[\d.]*",
}
# Stata's periods, by how many make a year.
_PERIODS = {"%tw": 52, "%tm": 12, "%tq": 4, "%th": 2}


def read_labelled(path: Path, encoding: str | None, is_factor: Callable[[str], bool] | None) -> pd.DataFrame:
    """Read the file. Codes that it declares to be missing, such as Stata's .a and SPSS's 99, are missing."""
    import pyreadstat

    read = getattr(pyreadstat, _READERS[path.suffix.lower()])
    frame, about = read(str(path), **({"encoding": encoding} if encoding else {}))
    columns = {}
    for name, column in frame.items():
        values = _stored_values(column, about.original_variable_types.get(name) or "")
        if about.readstat_variable_types.get(name) == "float" and values.dtype.kind == "f":
            values = values.astype(np.float32)  # So that a sum that was stored beside its parts is seen to be one.
        labels = about.variable_value_labels.get(name)
        if labels and (is_factor(name) if is_factor else _are_covered(values, labels)):
            values = _as_factor(values, labels)
        columns[name] = values
    return pd.DataFrame(columns, copy=False)


def _stored_values(column: pd.Series, display_format: str) -> pd.Series:
    held = pd.api.types.infer_dtype(column)
    if held == "string":
        return column.mask(column == "")  # These packages store missing text as an empty string.
    if held in ("date", "datetime"):
        return pd.Series(column.where(column.notna(), None).to_numpy().astype("datetime64[us]"))
    if held not in ("integer", "floating", "mixed-integer-float", "integer-na", "empty"):
        return column
    numbers = pd.to_numeric(column)
    for microseconds, formats in _COUNTS_FROM_1960.items():
        if re.fullmatch(formats, display_format):
            elapsed = numbers.to_numpy(dtype=float) * microseconds
            return pd.Series(np.datetime64("1960-01-01", "us") + elapsed.astype("timedelta64[us]"))
    if per_year := _PERIODS.get(display_format.replace("-", "")[:3]):
        years, period = np.divmod(numbers.to_numpy(dtype=float), per_year)
        start = np.datetime64("1960") + years.astype("timedelta64[Y]")
        within = period.astype("timedelta64[W]") if per_year == 52 else (period * 12 / per_year).astype("m8[M]")
        return pd.Series((start.astype("M8[D]" if per_year == 52 else "M8[M]") + within).astype("datetime64[us]"))
    return numbers


def _are_covered(values: pd.Series, labels: dict[Any, str]) -> bool:
    """An age with one label, "89 and over", is still a number."""
    present = values.dropna()
    return len(present) > 0 and bool(present.isin(list(labels)).all())


def _as_factor(values: pd.Series, labels: dict[Any, str]) -> pd.Categorical:
    """Levels in the order of their codes. Codes that share a label stay apart: "Other (7)" and "Other (8)"."""
    codes = pd.Categorical(values)
    spelled = [code if isinstance(code, str) else f"{code:.15g}" for code in codes.categories]
    names = [labels.get(code, "").strip() or text for code, text in zip(codes.categories, spelled, strict=True)]
    uses = Counter(text.strip() for text in labels.values())
    distinct = [name if uses[name] < 2 else f"{name} ({text})" for name, text in zip(names, spelled, strict=True)]
    return codes.rename_categories(distinct)
