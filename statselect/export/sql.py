"""A tree as a SELECT. sqlglot quotes every name and text, and spells the functions, for each database."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from types import ModuleType

from statselect.errors import StatselectError, lacking_extra, require_one_of
from statselect.export import steps
from statselect.export.dialects import DIALECTS, OTHER_NAMES, Dialect
from statselect.export.steps import AND, ATOM, BREAK, COMPARISON, OR, SUM, Printed, bracketed, built, indented, lines
from statselect.export.tree import COMPARISONS, PRIMITIVES, Expr

# SQL Server nests CASE ten deep, and SQLite's parser holds a hundred symbols.
_MAX_DEPTH = 9
# A repeated expression is written out again unless that would take more characters than this.
_WORTH_A_STEP = 70
_FEW_LEVELS = 10
_SIGNS = {"==": "=", "!=": "<>"}


def query(prediction: Expr, table: str | Sequence[str], dialect: str) -> str:
    """A SELECT of the columns of `table`, and `prediction`."""
    if isinstance(dialect, str):
        dialect = re.sub("[ _]", "", dialect.lower())
        dialect = OTHER_NAMES.get(dialect, dialect)
    require_one_of("dialect", dialect, DIALECTS)
    printer = _Sql(DIALECTS[dialect])
    source = ".".join(map(printer.identifier, _name_parts(table)))
    result = printer.dialect.result.format(x=printer.print(prediction).text)
    layers = printer.layers
    if sum(map(len, layers)) > printer.dialect.max_columns or len(layers) > printer.dialect.max_joins:
        raise StatselectError(
            f"This model needs {sum(map(len, layers)):,} working values in {len(layers):,} rounds, which is more "
            f"than one {dialect} query can hold. Choose fewer terms, or score it with predict."
        )
    return _laid_out(result, layers, source, printer.dialect).replace(BREAK, "\n")


def _name_parts(table: object) -> list[str]:
    parts = table.split(".") if isinstance(table, str) else list(table) if isinstance(table, list | tuple) else []
    if not parts or not all(isinstance(part, str) and part for part in parts):
        raise StatselectError(f'table must be a name, such as "cases" or "sales.cases"; got {repr(table)[:60]}.')
    return parts


def _sqlglot() -> ModuleType:
    try:
        import sqlglot
    except ImportError as error:
        raise lacking_extra("To write SQL", "sql") from error
    return sqlglot


@dataclass(frozen=True)
class _Step:
    name: str
    text: str


def _select(columns: Sequence[str], *clauses: str) -> str:
    listed = indented(BREAK + f",{BREAK}".join(columns))
    return BREAK.join([f"SELECT{listed}", *filter(None, clauses)])


def _defined(layer: Sequence[_Step]) -> list[str]:
    return [f"{step.text} AS {step.name}" for step in layer]


def _laid_out(result: str, layers: Sequence[Sequence[_Step]], source: str, dialect: Dialect) -> str:
    """The table's columns are unknown, so each layout has its own way to return them all, and no step."""
    if dialect.lateral or not layers:
        joins = [
            bracketed(f"{dialect.lateral} (", [_select(_defined(layer), dialect.fence)], f") AS ss_{number}")
            for number, layer in enumerate(layers, 1)
        ]
        return _select(["t.*", f"{result} AS prediction"], f"FROM {source} AS t", *joins)
    queries = []
    for number, layer in enumerate(layers, 1):
        if dialect.exclude:
            body = _select(["*", *_defined(layer)], f"FROM {f'ss_{number - 1}' if number > 1 else source} AS t")
        elif number > 1:
            body = _select(["*", *_defined(layer)], f"FROM ss_{number - 1}", dialect.fence)
        else:
            body = _select(_defined(layer), "FROM (VALUES (1)) AS ss_0", dialect.fence)
        queries.append(bracketed(f"ss_{number} AS (", [body], ")"))
    earlier = f"WITH {', '.join(queries)}"
    last = f"FROM ss_{len(layers)}"
    if not dialect.exclude:
        inner = bracketed("(", [earlier, _select([result], last)], ")")
        return _select(["t.*", f"{inner} AS prediction"], f"FROM {source} AS t")
    names = ", ".join(step.name for layer in layers for step in layer)
    return earlier + BREAK + _select([f"* {dialect.exclude} ({names})", f"{result} AS prediction"], f"{last} AS t")


class _Sql(steps.Printer):
    def __init__(self, dialect: Dialect) -> None:
        sqlglot = _sqlglot()
        self.dialect = dialect
        self.exp = sqlglot.exp
        self.generate = sqlglot.Dialect.get_or_raise(dialect.sqlglot_name).generator().generate
        self.functions = {name: self._spelling(name) for name in PRIMITIVES}
        self.layers: list[list[_Step]] = []

    def _spelling(self, name: str) -> str:
        arguments = [self.exp.column(each) for each in ("xy" if name == "power" else "x")]
        return self.generate(self.exp.func(name, *arguments)).partition("(")[0]

    def identifier(self, name: str) -> str:
        return self.generate(self.exp.to_identifier(_writable(name), quoted=True))

    def _literal(self, value: float | str, *, as_float: bool = False) -> str:
        if isinstance(value, str):
            quoted = self.generate(self.exp.Literal.string(_writable(value)))
            return self.dialect.text_prefix + quoted
        text = repr(value)
        if not as_float and value.is_integer() and abs(value) < 1e9:
            return str(int(value))
        text = text if "e" in text else text + self.dialect.float_suffix
        return self.dialect.literal.format(x=text) if as_float else text

    def show(self, expr: Expr, parts: Sequence[Printed]) -> Printed:
        op = expr.op
        texts = [part.text for part in parts]
        match op:
            case "number" | "estimate" | "text":
                return steps.signed_number(self._literal(expr.value, as_float=True))
            case "null":
                return Printed("NULL")
            case "read_number" | "read_text" | "read_date":
                return Printed(self._read(op, expr.value), ATOM, 2)
            case "is_blank":
                text = f"LOWER(TRIM(COALESCE({self._read('read_text', expr.value)}, '')))"
                words = ", ".join(map(self._literal, sorted(self.dialect.gap_words)))
                return Printed(f"{text} IN ({words})", COMPARISON, 3)
            case "step":
                return parts[0]
            case "sum" | "*" | "/" | "neg":
                return steps.arithmetic(op, parts)
            case "is_null" | "not_null":
                return built(
                    f"{parts[0].within(SUM)} IS {'NULL' if op == 'is_null' else 'NOT NULL'}", COMPARISON, parts
                )
            case "and" | "or":
                first, *others = (part.within(COMPARISON) for part in parts)
                return built(
                    lines([first, *(f"{op.upper()} {text}" for text in others)]), AND if op == "and" else OR, parts
                )
            case "case":
                branches = zip(texts[:-1:2], texts[1::2], strict=True)
                return _case("CASE", [f"WHEN {when} THEN {indented(then)}" for when, then in branches], parts)
            case "lookup":
                table = [
                    f"WHEN {self._literal(key)} THEN {self.show(value.core, []).text}" for key, value in expr.value
                ]
                return _case(f"CASE {texts[0]}", table, parts)
        if op in COMPARISONS:
            return built(f" {_SIGNS.get(op, op)} ".join(part.within(SUM) for part in parts), COMPARISON, parts, 0)
        return built(f"{self.functions.get(op, op.upper())}({', '.join(texts)})", ATOM, parts)

    def _read(self, op: str, name: str) -> str:
        return getattr(self.dialect, op).format(x=f"t.{self.identifier(name)}")

    def hidden_uses(self, expr: Expr) -> dict[Expr, int]:
        """DuckDB and SQL Server copy the subject of a CASE into every WHEN, so one inside another is squared."""
        if expr.op == "lookup" and (len(expr.value) > _FEW_LEVELS or expr.args[0].core.op == "lookup"):
            return {expr.args[0].core: len(expr.value)}
        return {}

    def load(self, printed: Printed) -> float:
        return printed.depth / _MAX_DEPTH

    def deserves_step(self, expr: Expr, printed: Printed, uses: int) -> bool:
        return printed.depth > 0 and (uses - 1) * len(printed.text) > _WORTH_A_STEP

    def step(self, expr: Expr, printed: Printed) -> Printed:
        if printed.layer == len(self.layers):
            self.layers.append([])
        layer = self.layers[printed.layer]
        hint = "score" if expr.op == "step" else re.sub("[^a-z0-9]+", "_", steps.column_behind(expr).lower())[:30]
        layer.append(_Step(f"ss_{printed.layer + 1}_{len(layer) + 1}_{hint}".rstrip("_"), printed.text))
        return Printed(layer[-1].name, layer=printed.layer + 1)


def _case(opening: str, branches: list[str], parts: Sequence[Printed]) -> Printed:
    otherwise = [] if parts[-1].text == "NULL" else [f"ELSE {indented(parts[-1].text)}"]
    return built(bracketed(opening, [*branches, *otherwise], "END", " "), ATOM, parts)


def _writable(text: str) -> str:
    if re.search("[\0\ud800-\udfff]", text):
        raise StatselectError(f"SQL cannot hold the text {text!a}. Remove that character from the data, and fit again.")
    return text
