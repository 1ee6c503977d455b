"""Text to syntax tree, with R's precedence. Python's spellings (`**`, `and`, `[1, 2]`, `Q("a b")`) are read too."""

import re

from statselect.errors import StatselectError
from statselect.formula.syntax import (
    CONSTANTS,
    NAME_PATTERN,
    Call,
    Chain,
    Dot,
    Group,
    Literal,
    Name,
    Node,
    Unary,
    children,
)

MAX_LENGTH = 2_000_000
MAX_DEPTH = 60

_TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?L?)
    |(?P<operator>\*\*|%%|%/%|%in%|//|[<>=!]=|&&|\|\||(?:and|or|not)(?![\w.])|[-+*/^:~<>=!&|%(),\[\]])
    |(?P<name>(?:(?:splines|stats|base|rms|survival|lubridate)::)?{NAME_PATTERN})
    |(?P<quoted>`(?:[^`\\]|\\.)*+`)
    |(?P<string>"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')
    |(?P<stray>\S)""",
    re.VERBOSE | re.DOTALL,
)
_SYNONYMS = {"**": "^", "%": "%%", "//": "%/%", "&&": "&", "and": "&", "||": "|", "or": "|", "not": "!"}
_PRECEDENCE = {
    operator: level
    for level, operators in enumerate(["|", "&", "", "< > <= >= == !=", "+ -", "* /", "%% %/% %in%", ":", "", "^"], 1)
    for operator in operators.split()
}
_PREFIX_PRECEDENCE = {"!": 3, "-": 9, "+": 9, "~": 9}
# Python's `%` and `//` bind as `*` does; R's `%%` and `%/%` bind tighter.
_PYTHON_PRECEDENCE = {"%": _PRECEDENCE["*"], "//": _PRECEDENCE["*"]}
_TOO_DEEP = f"The formula is nested more than {MAX_DEPTH} deep. Compute part of it first."
_BACKTICKS = "Put a name with spaces, symbols or a leading digit in backticks: `net income`."
_ADVICE = {
    **dict.fromkeys("$[", f"Name a column alone, without its frame. {_BACKTICKS}"),
    "=": "Write == to compare.",
}


def parse_formula(source: str) -> tuple[Node, Node]:
    """Return the two sides of `y ~ x`."""
    parser = _Parser(source)
    if "~" not in parser.words or parser.word == "~":
        raise StatselectError(f'A formula needs a response, as in "y ~ x1 + x2" or "y ~ ."; got {source[:80]!r}.')
    left = parser.expression()
    parser.expect("~")
    right = parser.expression()
    parser.expect("")
    return _shallow(left), _shallow(right)


def parse_expression(source: str) -> Node:
    parser = _Parser(source)
    node = parser.expression()
    parser.expect("")
    return _shallow(node)


def _shallow(node: Node) -> Node:
    """Operators of falling precedence deepen the tree without deepening the parser's own recursion."""
    level = [node]
    for _ in range(MAX_DEPTH):
        level = [child for each in level for child in children(each)]
    if level:
        raise level[0].error(_TOO_DEEP)
    return node


class _Parser:
    def __init__(self, source: str) -> None:
        if not isinstance(source, str):
            raise StatselectError(f'The formula must be text, such as "y ~ ."; got a {type(source).__name__}.')
        if len(source) > MAX_LENGTH:
            raise StatselectError(f"The formula is longer than the limit of {MAX_LENGTH:,} characters. Use `.`.")
        self.source = source
        self.position = 0
        self.depth = 0
        self.tokens = [(match.lastgroup, *match.span()) for match in _TOKEN.finditer(source)]
        self.tokens.append(("end", len(source), len(source)))
        self.words = [source[start:end] for _, start, end in self.tokens]

    @property
    def word(self) -> str:
        return self.words[self.position]

    def expression(self, above: int = 0) -> Node:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise self._here().error(_TOO_DEEP)
        left = self._operand()
        while (level := self._precedence()) > above:
            operators = []
            operands = [left]
            while self._precedence() == level:
                operators.append(_SYNONYMS.get(self.word, self.word))
                self.position += 1
                operands.append(self.expression(level - 1 if operators[-1] == "^" else level))
            left = Chain(self.source, left.start, operands[-1].end, operators, operands)
        self.depth -= 1
        return left

    def expect(self, word: str) -> int:
        """Step over `word` and return where it ends."""
        if self.word != word:
            raise self._unexpected(repr(word) if word else "an operator such as +")
        self.position += 1
        return self.tokens[self.position - 1][2]

    def _precedence(self) -> int:
        word = self.word
        return _PYTHON_PRECEDENCE.get(word) or _PRECEDENCE.get(_SYNONYMS.get(word, word), 0)

    def _operand(self) -> Node:
        kind, start, end = self.tokens[self.position]
        word = self.word
        prefix = _SYNONYMS.get(word, word)
        if kind in ("stray", "end") or (kind == "operator" and prefix not in ("(", "[", *_PREFIX_PRECEDENCE)):
            raise self._unexpected("a name")
        self.position += 1
        if prefix in _PREFIX_PRECEDENCE:
            operand = self.expression(_PREFIX_PRECEDENCE[prefix])
            return Unary(self.source, start, operand.end, "!" if prefix == "~" else prefix, operand)
        if word == "(":
            inner = self.expression()
            return Group(self.source, start, self.expect(")"), inner)
        if word == "[":
            return self._call("c", start, "]")
        if kind == "number":
            return Literal(self.source, start, end, float(word.rstrip("L")))
        if kind in ("string", "quoted"):
            text = re.sub(r"\\([\\`'\"])", r"\1", word[1:-1])
            return (Literal if kind == "string" else Name)(self.source, start, end, text)
        if self.word == "(":
            self.position += 1
            return self._call(word.rpartition("::")[2], start, ")")
        if word in CONSTANTS:
            return Literal(self.source, start, end, CONSTANTS[word])
        return Dot(self.source, start, end) if word == "." else Name(self.source, start, end, word)

    def _call(self, function: str, start: int, closer: str) -> Node:
        arguments: list[Node] = []
        keywords: dict[str, Node] = {}
        while self.word != closer:
            if self.tokens[self.position][0] == "name" and self.words[self.position + 1] == "=":
                keyword = self.word
                if keyword in keywords:
                    raise self._here().error("This argument is given twice. Remove one.")
                self.position += 2
                keywords[keyword] = self.expression()
            else:
                arguments.append(self.expression())
            if self.word != ",":
                break
            self.position += 1
        call = Call(self.source, start, self.expect(closer), function, arguments, keywords)
        if function != "Q":
            return call
        match arguments:
            case [Literal(value=str(name))]:
                return Name(self.source, start, call.end, name)
        raise call.error('Q takes the name of a column in quotes, as in Q("net income").')

    def _here(self) -> Node:
        return Node(self.source, *self.tokens[self.position][1:])

    def _unexpected(self, wanted: str) -> StatselectError:
        if not self.word:
            return self._here().error(f"The formula ends where it needs {wanted}.")
        if self.word in ("`", '"', "'"):
            return self._here().error("This quote is never closed.")
        usual = "" if self.tokens[self.position][0] == "operator" else _BACKTICKS
        message = f"Expected {wanted} but found {self.word[:40]!r}. {_ADVICE.get(self.word, usual)}"
        return self._here().error(message.strip())
