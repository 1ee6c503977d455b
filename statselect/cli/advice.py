"""The library's messages name Python's keywords. On the command line they must name flags."""

import re
from collections.abc import Collection

_VALUE = r"""(?:"(?P<text>[^"\n]*)"|'(?P<other>[^'\n]*)'|(?P<word>\w+(?:\.\d+)?))?"""
_REWORDED = {
    "Pass your own functions with functions={'name': function}.": "Compute it as a column of the data.",
    'original_scale="mean"': "--mean",
    "Each of methods": "Each of --methods",
    "Each of sections": "Each of --sections",
    " of predict_intervals": "",
    'Convert the column with astype("category").': "Put a letter before each code.",
}


def naming_flags(message: str, keywords: Collection[str]) -> str:
    """Turn missing="impute" into --missing impute, and "max_terms must" into "--max-terms must"."""
    names = "|".join(sorted(keywords, key=len, reverse=True))
    for python, command_line in _REWORDED.items():
        message = message.replace(python, command_line)
    # A formula is quoted on indented lines that end in a row of carets, and stays as it was typed.
    quoted = re.search(r"\n {4}.*\n +\^+$", message)
    formula = quoted[0] if quoted else ""
    prose = message.removesuffix(formula)
    prose = re.sub(rf"(?<![^\s(])(?P<name>{names})={_VALUE}", _as_flag, prose)
    # Alone, a name may be a plain word or one of the user's columns, unless it opens a complaint or has an underscore.
    prose = re.sub(rf"^({names})(?= (must|takes|names|needs|does not|has no|is for|applies|cannot)\b)", _dashed, prose)
    return re.sub(rf"(?<![^\s(])(?=[a-z0-9]+_)({names})(?![\w'\"`(])", _dashed, prose) + formula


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
