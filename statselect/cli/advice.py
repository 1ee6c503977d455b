"""The library's messages name Python's keywords. On the command line they must name flags."""

import re
from collections.abc import Collection

_VALUE = r"""(?:"(?P<text>[^"\n]*)"|'(?P<other>[^'\n]*)'|(?P<word>\w+(?:\.\d+)?))?"""
# Advice that has no flag, as patterns.
_REWORDED = {
    r"Pass your own functions with functions=\{.*\}": "Compute it as a column of the data",
    r'original_scale="mean"': "--mean",
    r"Each of (methods|sections)": r"Each of --\1",
    r" of predict_intervals": "",
    r'Convert the column with astype\("category"\)': "Put a letter before each code",
    r"([Pp]ass) frame\.compute\(\)": r"\1 one file",
    r"validate\(\) gives an honest error, and inference\(\)": "-o report.html gives an honest error, and",
    r"collinearity\(\) lists": "a report lists",
    r"leave it out with data\.drop\(columns=.*\)": "leave it out of the formula",
    r"refit on data\.drop\(index=\[[^]]*\]\)": "refit without them",
    r", or a splitter such as GroupKFold": "",
    r"(?<![\w'`-])cv(?= (can|gives|puts|must)\b)": "--cv",
    r"; for local time, use dt\.tz_localize\(None\)": "",
}


def naming_flags(message: str, keywords: Collection[str], columns: Collection[str] = ()) -> str:
    """Turn missing="impute" into --missing impute, and "max_terms must" into "--max-terms must"."""
    names = "|".join(sorted(keywords, key=len, reverse=True))
    for python, command_line in _REWORDED.items():
        message = re.sub(python.replace(" ", r"\s+"), command_line, message)  # A summary is wrapped.
    # A formula is quoted on indented lines that end in a row of carets, and stays as it was typed.
    quoted = re.search(r"\n {4}.*\n +\^+$", message)
    formula = quoted[0] if quoted else ""
    prose = message.removesuffix(formula)
    prose = re.sub(rf"(?<![^\s(])(?P<name>{names})={_VALUE}", _as_flag, prose)
    # Alone, a name may be a plain word or one of the user's columns, unless it opens a complaint or has an underscore.
    prose = re.sub(
        rf"^({names})(?= (must|takes|names|needs|does not|has no|is for|applies|cannot|can be)\b)", _dashed, prose
    )
    unmistakable = "|".join(name for name in keywords if "_" in name and name not in columns)
    return re.sub(rf"(?<![^\s(])({unmistakable})(?![\w'\"`(])", _dashed, prose) + formula


def _dashed(match: re.Match[str]) -> str:
    return "--" + match[1].replace("_", "-")


def _as_flag(match: re.Match[str]) -> str:
    flag = _dashed(match)
    if match["word"] == "True":
        return flag
    if match["word"] == "False":
        return f"--no-{flag[2:]}"
    value = match["text"] or match["other"] or match["word"]
    if not value:
        return flag
    return f'{flag} "{value}"' if re.search(r"[^\w.-]", value) else f"{flag} {value}"
