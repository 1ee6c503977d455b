"""A tree as a spreadsheet's formulas, for one row. Null is any error, and levels are looked up on another sheet.

Only functions that Excel 2007, LibreOffice and Google Sheets all have are used, and none needs array entry.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from statselect.errors import StatselectError
from statselect.export import steps
from statselect.export.steps import ATOM, BREAK, SUM, Printed, built
from statselect.export.tree import COMPARISONS, Expr
from statselect.files.spreadsheet import MAX_COLUMNS, MAX_ROWS
from statselect.missing_words import MISSING_WORDS

# Excel allows 8,192 characters, 16,384 bytes once parsed, and 64 functions inside each other.
_MAX_LENGTH = 6_500
_MAX_DEPTH = 56
_MAX_TEXT = 255
# The number of 1 January 1970 among a spreadsheet's dates.
_EPOCH = 25_569
_SIGNS = {"==": "=", "!=": "<>"}
_FUNCTIONS = {"floor": "INT", "coalesce": "IFERROR", "is_null": "ISERROR"}
_GAPS = "|" + "|".join(sorted(MISSING_WORDS)) + "|"

Value = float | str | None


@dataclass(frozen=True)
class Places:
    """Where things are: each input's cell, the cell of the nth step, and the sheet that holds the lookup tables."""

    inputs: Mapping[str, str]
    step_cell: Callable[[int], str]
    lookup_sheet: str


@dataclass
class Formulas:
    result: str = ""
    # The working cells, as what each is about and its formula. There are none if one formula can hold everything.
    steps: list[tuple[str, str]] = field(default_factory=list)
    # Columns A to C of the lookup sheet, from its second row: a column's name, a key and its value.
    lookups: list[tuple[str, Value, Value]] = field(default_factory=list)


def formulas(prediction: Expr, layout: Places) -> Formulas:
    """One formula if it fits, since that is the safest to copy; otherwise a working cell for each shared value."""
    for sharing in (False, True):
        printer = _Spreadsheet(layout, sharing)
        printer.formulas.result = _one_line(printer.print(prediction).text)
        if not printer.formulas.steps:
            break
    found = printer.formulas
    longest = max(len(text) for text in [found.result, *(text for _, text in found.steps)])
    if (
        len(layout.inputs) + len(found.steps) > MAX_COLUMNS - 10
        or len(found.lookups) >= MAX_ROWS
        or longest > _MAX_LENGTH
    ):
        raise StatselectError(
            f"This model is too large for a sheet: it needs {len(layout.inputs) + len(found.steps):,} columns, "
            f"{len(found.lookups):,} rows of levels and a formula of {longest:,} characters. Score it with predict."
        )
    return found


def _one_line(text: str) -> str:
    return re.sub(f"{BREAK} *", "", text)


def _quoted(text: str) -> str:
    pieces = [text[at : at + _MAX_TEXT // 2] for at in range(0, len(text) or 1, _MAX_TEXT // 2)]
    joined = "&".join('"' + piece.replace('"', '""') + '"' for piece in pieces)
    return re.sub("[\x01-\x1f]", lambda found: f'"&CHAR({ord(found[0])})&"', joined)


class _Spreadsheet(steps.Printer):
    def __init__(self, layout: Places, sharing: bool) -> None:
        self.layout = layout
        self.sharing = sharing
        self.formulas = Formulas()
        self._first_rows: dict[Expr, int] = {}

    def show(self, expr: Expr, parts: Sequence[Printed]) -> Printed:
        op = expr.op
        texts = [part.text for part in parts]
        match op:
            case "number" | "estimate":
                return steps.signed_number(repr(expr.value).upper().removesuffix(".0"))
            case "text":
                return Printed(_quoted(expr.value))
            case "null":
                return Printed("NA()")
            case "read_number" | "read_text" | "read_date" | "is_blank":
                return Printed(_read(op, self.layout.inputs[expr.value]), ATOM, 5)
            case "step":
                return parts[0]
            case "sum" | "*" | "/" | "neg":
                return steps.arithmetic(op, parts)
            case "not_null":
                return built(f"NOT(ISERROR({texts[0]}))", ATOM, parts, 2)
            case "case":
                opened = [f"IF({when},{then}," for when, then in zip(texts[:-1:2], texts[1::2], strict=True)]
                return built("".join(opened) + texts[-1] + ")" * len(opened), ATOM, parts, len(opened))
            case "lookup":
                return built(self._lookup(expr, *texts), ATOM, parts, 6)
        if op in COMPARISONS:
            return built(f"IFERROR({_comparison(expr, parts)},FALSE)", ATOM, parts, 3)
        return built(f"{_FUNCTIONS.get(op, op.upper())}({','.join(texts)})", ATOM, parts)

    def _lookup(self, expr: Expr, key: str, otherwise: str) -> str:
        rows = self.formulas.lookups
        if expr not in self._first_rows:
            self._first_rows[expr] = len(rows) + 2
            about = steps.column_behind(expr)
            rows += [(about, each, value.core.value) for each, value in expr.value]
        first = self._first_rows[expr]
        keys, values = (f"{self.layout.lookup_sheet}!${c}${first}:${c}${first + len(expr.value) - 1}" for c in "BC")
        if isinstance(expr.value[0][0], str):
            # MATCH would ignore case, and read * and ? as wildcards.
            position = f"ROUND(1/(1/SUMPRODUCT(EXACT({keys},{key})*(ROW({keys})-ROW({keys.partition(':')[0]})+1))),0)"
        else:
            position = f"MATCH({key},{keys},0)"
        found = f"INDEX({values},{position})"
        if any(value.core.op == "null" for _, value in expr.value):
            return f"IF(ISERROR({position}),{otherwise},{found})"
        return found if otherwise == "NA()" else f"IFERROR({found},{otherwise})"

    def load(self, printed: Printed) -> float:
        return max(len(printed.text) / _MAX_LENGTH, printed.depth / _MAX_DEPTH)

    def deserves_step(self, expr: Expr, printed: Printed, uses: int) -> bool:
        return self.sharing and uses > 1 and printed.depth > 0

    def step(self, expr: Expr, printed: Printed) -> Printed:
        about = "score" if expr.op == "step" else steps.column_behind(expr)
        self.formulas.steps.append((about, _one_line(printed.text)))
        return Printed(self.layout.step_cell(len(self.formulas.steps) - 1))


def _read(op: str, cell: str) -> str:
    """An empty cell is a gap, and never the 0 that arithmetic would make of it."""
    if op == "read_text":
        return f'IF(ISLOGICAL({cell}),IF({cell},"True","False"),{cell}&"")'
    if op == "is_blank":
        return f'IFERROR(ISNUMBER(FIND("|"&LOWER(TRIM({cell}))&"|",{_quoted(_GAPS)}))+ISERROR({cell})>0,TRUE)'
    return f"IF(ISNUMBER({cell}),{cell}{f'-{_EPOCH}' if op == 'read_date' else ''},NA())"


def _comparison(expr: Expr, parts: Sequence[Printed]) -> str:
    left, right = (part.within(SUM) for part in parts)
    if not expr.args[0].is_text:
        return f"{left}{_SIGNS.get(expr.op, expr.op)}{right}"
    return f"EXACT({left},{right})" if expr.op == "==" else f"NOT(EXACT({left},{right}))"
